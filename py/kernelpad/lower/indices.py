"""Between a position on several axes and its number in row-major order."""

from collections.abc import Sequence

from kernelpad.ir.builder import Builder, Index


def flatten(builder: Builder, at: Sequence[Index], sizes: Sequence[Index]) -> Index:
    flat: Index = 0
    for index, size in zip(at, sizes, strict=True):
        flat = builder.add(0 if flat == 0 else builder.mul(flat, size), index)
    return flat


def unflatten(builder: Builder, flat: Index, sizes: Sequence[Index]) -> tuple[Index, ...]:
    at: list[Index] = []
    for size in reversed(sizes[1:]):
        flat, index = divide(builder, flat, size)
        at.append(index)
    return (flat, *reversed(at))[: len(sizes)]


def divide(builder: Builder, a: Index, b: Index) -> tuple[Index, Index]:
    """The quotient and the remainder, of numbers that are not negative."""
    if isinstance(a, int) and isinstance(b, int) and b:
        return divmod(a, b)
    if b == 1:
        return a, 0
    return builder.compute("arith.divui", a, b), builder.compute("arith.remui", a, b)
