"""An op's settings, which TOSA 1.0 passes as operands and earlier releases as attributes."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import i32
from xdsl.ir import Attribute

from kernelpad.frameworks.arrays import Array, full, sizes_in
from kernelpad.frameworks.attributes import Attributes
from kernelpad.frameworks.conversions import widened
from kernelpad.frameworks.numbers import (
    Kind,
    Number,
    Size,
    bits_of,
    compute,
    constant,
    kind_of,
    maximum,
    minimum,
)
from kernelpad.frameworks.shapes import require_axes, reshape
from kernelpad.ir.dialects.shaped import require


class Settings(Attributes):
    def sizes(self, name: str, operand: Array | None, count: int | None = None) -> list[Size]:
        found: list[Size] = [*self.integers(name)] if operand is None else sizes_in(operand)
        require(count in (None, len(found)), f"its {name} must have {count} numbers")
        return found

    def constants(self, name: str, count: int, operand: Array | None = None) -> list[int]:
        found = self.sizes(name, operand, count)
        require(all(isinstance(each, int) for each in found), f"its {name} must be constant")
        return [each for each in found if isinstance(each, int)]

    def pairs(self, name: str, count: int) -> list[tuple[int, int]]:
        ends = self.constants(name, 2 * count)
        return [*zip(ends[::2], ends[1::2], strict=True)]

    def axis(self, array: Array) -> int:
        require_axes([axis := self.integer("axis")], array.rank)
        return axis

    def zero_point(self, name: str, operand: Array | None) -> Array:
        """With no axes."""
        if operand is not None:
            return single(operand, name)
        number = self.integer(name, self.fields("quantization_info").integer(name))
        return full((), constant(number, i32))

    @property
    def ignores_nan(self) -> bool:
        return self.word("nan_mode", ("PROPAGATE", "IGNORE"), "PROPAGATE") == "IGNORE"

    def extreme(self, end: str) -> Callable[[Number, Number], Number]:
        """The "max" or the "min" of two numbers, by the op's `nan_mode`."""
        plain, ignores_nan = maximum if end == "max" else minimum, self.ignores_nan

        def choose(a: Number, b: Number) -> Number:
            if ignores_nan and a.kind is Kind.FLOAT and a.type == b.type:
                return compute(f"arith.{end}numf", a.type, a, b)
            return plain(a, b)

        return choose


def single(array: Array, name: str) -> Array:
    require(array.count == 1, f"its {name} must be one number")
    return reshape(array, ())


def is_zero(array: Array) -> bool:
    return array.is_uniform and array.at(*[0] * array.rank).known == 0


def accumulator(type: Attribute) -> Attribute:
    """In which sums of this type are taken."""
    return widened(type) if kind_of(type) is Kind.FLOAT or bits_of(type) >= 32 else i32


def require_ranks(arrays: Sequence[Array], ranks: Sequence[int]) -> None:
    found = [array.rank for array in arrays]
    require(found == [*ranks], f"its operands must have {[*ranks]} axes, not {found}")


def require_integers(*types: Attribute) -> None:
    for type in types:
        require(kind_of(type) in (Kind.SIGNED, Kind.UNSIGNED), f"it needs integers, not {type}")
