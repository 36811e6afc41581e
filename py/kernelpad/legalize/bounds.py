"""Proves that a legal kernel needs none of the clamps that WebGPU puts on each subscript."""

from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.facts import Facts, Unknowns
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.ranges import Given, Ranges, Slice
from kernelpad.ir.builder import constant_of, walk
from kernelpad.ir.traits import element_access
from kernelpad.ir.types import DEVICE_INTEGERS, LANES, shape_of
from kernelpad.legalize.kernel import Kernel


def stays_in_bounds(kernel: Kernel) -> bool:
    """In its vectors and its own arrays. Buffers are not judged, for the hardware guards those."""
    subscripts = {op: [*_subscripts(op)] for op in walk(kernel.function)}
    wanted = {op: [at for at, _ in pairs] for op, pairs in subscripts.items() if pairs}
    variant, unknowns = kernel.variant, Unknowns()
    if not wanted or None in variant.block or variant.invocations or variant.is_padded:
        return not wanted
    grid = [unknowns.add(1, DEVICE_INTEGERS[-1]) for _ in variant.block]
    block = [Polynomial.of(size or 1) for size in variant.block]
    given = Given([None] * len(kernel.function.body.block.args), Facts(unknowns), grid, block)
    ranges = Ranges(Slice(kernel.function, wanted), given)
    return all(
        facts.shows_within(ranges.integers.read(at), Polynomial.of(size))
        for op in wanted
        if (facts := ranges.facts.get(op.parent)) is not None
        for at, size in subscripts[op]
    )


def _subscripts(op: Operation) -> Iterator[tuple[SSAValue, int]]:
    """Those that are not constant, each with the size that it must stay below."""
    pairs: list[tuple[SSAValue, int | None]] = []
    if access := element_access(op):
        pairs += zip(access[1], (*shape_of(access[0].type), LANES), strict=False)
    elif op.name == "vector.extract":
        pairs.append((op.operands[-1], LANES))
    return ((at, size) for at, size in pairs if size is not None and constant_of(at) is None)
