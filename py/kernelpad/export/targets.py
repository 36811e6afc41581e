"""The devices that a module is specialized for, and how it tells them apart when it loads."""

import re
from dataclasses import asdict, replace
from typing import NamedTuple

from kernelpad.executable.code import Executable
from kernelpad.executable.target import Adapter, Limits, Target
from kernelpad.export.javascript import Code, call

_ENABLE = "enable subgroups; "
_LARGE_LIMITS = Limits(
    max_buffer_size=1 << 30,
    max_storage_buffer_binding_size=1 << 30,
    max_compute_workgroup_storage_size=48 << 10,
    max_compute_invocations_per_workgroup=1024,
    max_compute_workgroup_size_x=1024,
    max_compute_workgroup_size_y=1024,
)


class Audience(NamedTuple):
    target: Target
    test: str = ""  # Of the device, besides its limits and its subgroups.

    def suits(self, executable: Executable) -> Code | None:
        """A JavaScript function of a device's description. None if every device will do."""
        least, tests = asdict(Limits()), [self.test]
        limits = {
            re.sub("_(.)", lambda match: match[1].upper(), name): limit
            for name, limit in asdict(self.target.adapter.limits).items()
            if limit > least[name]
        }
        if limits:
            tests.append(call("hasLimits", Code("gpu"), limits))
        if any(shader.code.startswith(_ENABLE) for shader in executable.shaders):
            tests.append(call("hasSubgroups", Code("gpu"), self.target.subgroup_size))
        return Code(f"(gpu) => {' && '.join(filter(None, tests))}") if any(tests) else None


def with_subgroups(adapter: Adapter, lanes: int) -> Target:
    return Target(replace(adapter, subgroups=lanes, enable_subgroups=_ENABLE), lanes)


# It silently cuts long loops short, so its shaders watch for that.
MESA = Audience(Target(Adapter("llvmpipe", Limits(), True)), "/llvmpipe/.test(gpu.name)")
SOFTWARE = Audience(Target(Adapter("software", Limits(), True)), "gpu.isSoftware")
NVIDIA = Audience(
    with_subgroups(Adapter("nvidia", _LARGE_LIMITS, vendor="nvidia", is_large=True), 32),
    "/nvidia|geforce/.test(gpu.name)",
)
ANY = Audience(Target(Adapter("any", Limits())))
SUBGROUPS = Audience(with_subgroups(ANY.target.adapter, 32))
AUDIENCES = MESA, SOFTWARE, NVIDIA, SUBGROUPS, ANY
