"""Lets a kernel use more arrays than the device binds: the smallest travel in shared buffers."""

from collections.abc import Sequence

from kernelpad.ir.diagnostics import Fault, format_bytes
from kernelpad.runtime.buffers import Buffer


def pack(buffers: Sequence[Buffer], bindings: int, largest: int) -> list[list[Buffer]]:
    """The groups of two or more that bring the buffers down to that many bindings."""
    groups = [[buffer] for buffer in buffers]
    while len(groups) > bindings:
        groups.sort(key=_bytes)
        smallest = ([g for g in groups if g[0].width == width][:2] for width in (4, 8))
        merged = [a + b for a, b in (pair for pair in smallest if len(pair) == 2)]
        if not (fitting := [group for group in merged if _bytes(group) <= largest]):
            raise Fault(
                f"this kernel needs {len(buffers)} arrays of {format_bytes(_bytes(buffers))} in "
                f"all, which do not fit this device's limit of {bindings} buffers of "
                f"{format_bytes(largest)} each. Split the kernel."
            )
        group = min(fitting, key=_bytes)
        groups = [each for each in groups if each[0] not in group] + [group]
    return [group for group in groups if len(group) > 1]


def _bytes(buffers: Sequence[Buffer]) -> int:
    return sum(buffer.device_bytes for buffer in buffers)
