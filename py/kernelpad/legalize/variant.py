"""What a launch knows about a kernel that its text does not. One shader is made per variant."""

from dataclasses import dataclass

from kernelpad.analysis.faults import Check


@dataclass(frozen=True)
class Placement:
    """Where an array argument lies in its device buffer, in elements; None is known at launch."""

    owner: int  # The first argument in the same allocation. WebGPU forbids binding it twice.
    offset: int | None
    strides: tuple[int | None, ...]
    # The offset modulo 4, if the kernel has vectors and each row starts at that same remainder.
    phase: int | None
    shared: int | None = None  # For workgroup memory, the elements of the allocation.


@dataclass(frozen=True)
class Variant:
    arrays: tuple[Placement | None, ...]  # By argument position.
    block: tuple[int | None, ...]  # None is set by an override when the pipeline is made.
    # For a block that the device cannot run as it is: the invocations that share out its threads.
    invocations: int | None = None
    split_grid: bool = False
    watch_loops: bool = False
    check_indices: bool = False  # And the steps of loops.
    workgroup_excess: int = 0  # The bytes of workgroup memory that must move to a buffer.
    spill_indexed: bool = False  # Whether a thread's long arrays move there too.
    loop_ops: int | None = None  # After so many in one while loop, a thread gives up.
    checks: tuple[Check, ...] = ()
    wrap_indices: bool = False  # Whether index arithmetic may overflow on its way to an address.
    # Whether `block` is only a row of threads with room for the real block, whose sizes come in
    # the uniform struct. Where threads do not wait for each other, the real block may be larger.
    is_padded: bool = False
    has_f16: bool = False  # Whether it may bind `array<f16>`.

    @property
    def known_block(self) -> tuple[int | None, ...]:
        """The sizes that the kernel sees, where they are known when compiling."""
        return (None,) * 3 if self.is_padded else self.block
