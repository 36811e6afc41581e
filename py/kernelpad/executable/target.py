"""What a program is compiled for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from kernelpad.ir.limits import MAX_LOOP_OPS, MAX_SMALL_LOOP_OPS, MAX_SOFTWARE_LOOP_OPS

LONG_SECONDS = 0.2  # A launch that takes longer runs in slices, and nothing queues behind it.
MAX_SLOWNESS = 16  # Against the assumed rate. Beyond it, work was held up by something else.


@dataclass(frozen=True)
class Limits:
    """WebGPU's limits under their own names; the defaults are what every adapter promises."""

    max_buffer_size: int = 256 << 20
    max_storage_buffer_binding_size: int = 128 << 20
    max_storage_buffers_per_shader_stage: int = 8
    max_compute_workgroup_storage_size: int = 16 << 10
    max_compute_invocations_per_workgroup: int = 256
    max_compute_workgroup_size_x: int = 256
    max_compute_workgroup_size_y: int = 256
    max_compute_workgroup_size_z: int = 64
    max_compute_workgroups_per_dimension: int = 65535

    @property
    def threads(self) -> int:
        """The most in a workgroup of one row."""
        return min(self.max_compute_invocations_per_workgroup, self.max_compute_workgroup_size_x)

    @property
    def largest_buffer(self) -> int:
        return min(self.max_buffer_size, self.max_storage_buffer_binding_size)

    def fit(self, block: Sequence[int]) -> bool:
        axes = (
            self.max_compute_workgroup_size_x,
            self.max_compute_workgroup_size_y,
            self.max_compute_workgroup_size_z,
        )
        is_few = math.prod(block) <= self.max_compute_invocations_per_workgroup
        return is_few and all(map(int.__le__, block, axes))


@dataclass(frozen=True)
class Adapter:
    name: str
    limits: Limits
    is_software: bool = False
    subgroups: int = 0  # The most lanes that any subgroup can be trusted to have; 0 without them.
    enable_subgroups: str = ""  # What a shader that uses them must start with.
    vendor: str = ""  # As `vendor_in` gives it.
    is_large: bool = False  # A card of its own, as far as can be told.
    has_f16: bool = False  # `shader-f16`. In a `Target`, only if its conversions proved exact.
    may_drop_clamps: bool = False  # From the subscripts of a shader that is proved to need none.

    @property
    def cuts_long_loops(self) -> bool:
        return "llvmpipe" in self.name

    @property
    def loop_ops(self) -> int | None:
        """What one thread may spend in a while loop, unless the driver has a limit of its own."""
        if self.cuts_long_loops:
            return None
        if self.is_software:
            return MAX_SOFTWARE_LOOP_OPS
        return MAX_LOOP_OPS if self.is_large else MAX_SMALL_LOOP_OPS

    @property
    def assumed_rate(self) -> float:
        """Ops a second until a kernel is measured: those of a weak GPU, or of one CPU core."""
        return 2e9 if self.is_software else 2e11

    @property
    def waking_seconds(self) -> float:
        """Of work, before a timing. An idle H100 stays at a sixth of its clock for 0.25 s."""
        return 0 if self.is_software else 0.4

    def fewest_blocks(self, threads: int) -> int:
        """That fill it, given the threads of a block. Fewer would finish no sooner."""
        return -(-(1 << 15 if self.is_large else 1 << 11) // threads)


@dataclass(frozen=True)
class Target:
    adapter: Adapter
    subgroup_size: int = 0  # 0 unless it has subgroups of one size, made of consecutive threads.
    tunings: frozenset[tuple[str, str]] = frozenset()  # Fingerprints, with the tuner's winners.
