"""What a sort compares. Most comparisons are an order on keys, which unsigned words can stand for.

A key is a value that comes of one element alone, such as the integer that JAX makes of a float. If
a comparison only holds keys against their like and joins the answers by logic, then a few samples
of each key tell all that it does, however it is spelled.
"""

import math
import operator
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import permutations, product
from typing import cast

from xdsl.dialects.builtin import IntegerType, i1, i32
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import Builder, body_of, constant_of, terminator_of
from kernelpad.ir.dialects.algorithms import SortOp
from kernelpad.ir.scalars import evaluators, predicate_of, to_bits
from kernelpad.ir.traits import is_arithmetic
from kernelpad.ir.types import FLOAT_BITS, INDEX, name_of
from kernelpad.schedule.algorithms.code import Values, as_words, width_of

_MOST_SAMPLES = 32
_LOGIC = ("arith.andi", "arith.ori", "arith.xori", "arith.select", "arith.cmpi")

Sample = tuple[float, ...]  # For each key 0, 1 or NaN.


@dataclass(frozen=True)
class _Key:
    value: SSAValue  # In the comparison, for either element.
    is_signed: bool
    is_descending: bool
    nan_is_first: bool

    def rank_of(self, sample: float) -> float:
        if math.isnan(sample):
            return -math.inf if self.nan_is_first else math.inf
        return -sample if self.is_descending else sample

    def rank(self, b: Builder, key: SSAValue) -> SSAValue:
        """An unsigned integer of its width, which is less for a key that goes first."""
        name, type = name_of(key.type), IntegerType(width_of(key.type))
        sign, flip = -1 << width_of(type) - 1, -self.is_descending
        if name not in FLOAT_BITS:
            return b.compute("arith.xori", key, sign * self.is_signed ^ flip)
        bits = b.compute("arith.bitcast", key, type=type)
        size = b.compute("arith.andi", bits, ~sign)
        ranks = [b.compute(step, sign, size) for step in ("arith.subi", "arith.addi")]
        rank = b.compute("arith.select", b.compare("slt", bits, 0), *ranks[:: flip or 1])
        is_nan = b.compare("sgt", size, to_bits(math.inf, name))
        return b.compute("arith.select", is_nan, self.nan_is_first - 1, rank)


class Order:
    """Sorts by the arrays in `sources`. It has no `keys` unless the comparison is such an order."""

    def __init__(self, op: SortOp) -> None:
        self._region = op.is_before
        self.sources = sorted(
            {each.index // 2 for each in op.is_before.block.args if each.first_use}
        )
        self.keys = _Comparison(op).keys()
        widths = [width_of(key.value.type) for key in self.keys]
        self.widths = [min(each, 32) for each in widths for _ in range(0, each, 32)]  # Of words.
        self.items = [i32] * len(self.widths) or [op.items[at] for at in self.sources]

    def compared(self, b: Builder, elements: Values) -> Values:
        """What `decide` needs of the sources' elements: any keys' words, the weightiest first."""
        if not self.keys:
            return elements
        mapping = self._arguments(elements, elements)
        b.clone(self._region, mapping)
        ranks = [key.rank(b, mapping[key.value]) for key in self.keys]
        return [word for rank in ranks for word in as_words(b, rank)]

    def decide(self, b: Builder, x: Values, y: Values, if_tied: SSAValue) -> SSAValue:
        """Whether x goes before y."""
        if not self.keys:  # A tie is two noes from a strict order, and two ayes from another.
            ahead, behind = (
                b.clone(self._region, self._arguments(*p))[0] for p in ((x, y), (y, x))
            )
            return b.compute("arith.select", b.compute("arith.xori", ahead, behind), ahead, if_tied)
        for pair in reversed([*zip(x, y, strict=True)]):
            tests = b.compare("eq", *pair), if_tied, b.compare("ult", *pair)
            if_tied = b.compute("arith.select", *tests)
        return if_tied

    def _arguments(self, *pair: Values) -> dict[SSAValue, SSAValue]:
        return {
            self._region.block.args[2 * at + side]: element[n]
            for n, at in enumerate(self.sources)
            for side, element in enumerate(pair)
        }


class _Comparison:
    def __init__(self, op: SortOp) -> None:
        region = op.is_before
        self._answer, self._ops = terminator_of(region).operands[0], body_of(region)
        self._sides: dict[SSAValue, set[int]] = {a: {a.index % 2} for a in region.block.args}
        self._recipes: dict[SSAValue, Hashable] = {a: a.index // 2 for a in region.block.args}
        numbers: dict[Hashable, Hashable] = {}
        for each in self._ops:
            operands = tuple(self._recipes.get(value, value) for value in each.operands)
            for result in each.results:
                how = each.name, repr(each.properties), result.index, result.type, operands
                self._recipes[result] = numbers.setdefault(how, result)
                self._sides[result] = {n for v in each.operands for n in self._sides.get(v, ())}

    def _is_test(self, op: Operation) -> bool:
        """True if it holds a key against its like, and each is made of one element throughout."""
        return (
            op.name in ("arith.cmpi", "arith.cmpf", "math.isnan")
            and op.operands[0].type != INDEX
            and all(len(self._sides.get(value, ())) == 1 for value in op.operands)
            and len({self._recipes[value] for value in op.operands}) == 1
        )

    def _steps(self) -> list[Operation] | None:
        """The tests that the answer comes of, and the logic that joins them."""
        needed, steps = {self._answer}, list[Operation]()
        for op in reversed(self._ops):
            if not is_arithmetic(op):
                return None
            if needed.isdisjoint(op.results) or op.name == "arith.constant":
                continue
            if not self._is_test(op):
                if op.name not in _LOGIC or any(value.type != i1 for value in op.operands):
                    return None
                needed.update(op.operands)
            needed.difference_update(op.results)
            steps.append(op)
        return steps[::-1] if all(constant_of(each) is not None for each in needed) else None

    def keys(self) -> list[_Key]:
        """The weightiest first. None at all, unless they decide as the comparison does."""
        steps = self._steps() or []
        tests: dict[Hashable, list[Operation]] = {}
        for op in filter(self._is_test, steps):
            tests.setdefault(self._recipes[op.operands[0]], []).append(op)
        ranges = [(0, 1, math.nan)[: 2 + (ops[0].name != "arith.cmpi")] for ops in tests.values()]
        if not tests or math.prod(map(len, ranges)) > _MOST_SAMPLES:
            return []
        samples = [*product(*ranges)]
        says = self._table(steps, [*tests], samples)

        def precedence(x: Sample, y: Sample) -> int:
            return says[y, x] - says[x, y]

        keys: list[_Key] = []
        for at, ops in enumerate(tests.values()):
            zero, one, nan = (
                (*samples[0][:at], n, *samples[0][at + 1 :]) for n in (0, 1, math.nan)
            )
            signs = {predicate_of(op)[0] for op in ops if op.name == "arith.cmpi"} & {"s", "u"}
            if len(signs) > 1:
                return []
            nan_goes = precedence(nan, zero) if (nan, zero) in says else 0
            if (nan, zero) in says and nan_goes == precedence(nan, one) == 0:
                # It ties with all, so has no place in any order: let it go last.
                samples = [each for each in samples if not math.isnan(each[at])]
            keys.append(
                _Key(ops[0].operands[0], "s" in signs, precedence(one, zero) < 0, nan_goes < 0)
            )
        for ranking in permutations(range(len(keys))):
            ranks = {x: [keys[at].rank_of(x[at]) for at in ranking] for x in samples}
            if all(
                precedence(x, y) == (ranks[x] > ranks[y]) - (ranks[x] < ranks[y])
                for x, y in product(samples, samples)
            ):
                return [keys[at] for at in ranking]
        return []

    def _table(
        self, steps: Sequence[Operation], keys: list[Hashable], samples: Sequence[Sample]
    ) -> dict[tuple[Sample, Sample], bool]:
        """Its answer for each two samples."""
        pairs = [*product(samples, samples)]
        columns: dict[SSAValue, list[float]] = {}

        def column(value: SSAValue) -> list[float]:
            return columns.get(value) or [constant_of(value)] * len(pairs)

        for op in steps:
            (function,), operands = evaluators(op), map(column, op.operands)
            if self._is_test(op):
                key, sides = keys.index(self._recipes[op.operands[0]]), self._sides
                operands = ([pair[min(sides[v])][key] for pair in pairs] for v in op.operands)
                if op.name == "arith.cmpi":  # The samples are ranks, whatever the type.
                    function = getattr(operator, predicate_of(op)[-2:])
            columns[op.results[0]] = cast(list[float], [*map(function, *operands)])
        return dict(zip(pairs, map(bool, column(self._answer)), strict=True))
