"""Tests on the host what a rewrite takes for granted, and runs the loops as written if it is false.

    scf.if (no sum or product is too large) { loops, to be rewritten } else { a serial copy }

Sizes are bounded by their magnitudes, in f64, so that the test itself cannot wrap.
"""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple, cast

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import IntegerAttr, f64, i1, i64
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from kernelpad.analysis.algebra import RING
from kernelpad.analysis.aliases import Aliases
from kernelpad.analysis.integers import (
    bits_of,
    is_cast,
    is_number,
    is_unsigned_cast,
    promise_no_wrap,
)
from kernelpad.analysis.reader import maker_of
from kernelpad.analysis.trips import is_unsigned, range_of
from kernelpad.ir.builder import (
    Builder,
    captured_by,
    constant_of,
    find,
    move_before,
    terminator_of,
    walk,
)
from kernelpad.ir.dialects import gpu_launch
from kernelpad.ir.origins import Origin, origin_of, set_origin
from kernelpad.ir.traits import may_fault
from kernelpad.ir.types import INDEX, INTEGER_BITS, name_of
from kernelpad.loops.constraints import is_never_negative
from kernelpad.loops.dependence import Dependences
from kernelpad.loops.edits import slice_for
from kernelpad.loops.effects import is_timeless, ordered_effect
from kernelpad.loops.integers import LoopIntegers
from kernelpad.loops.shapes import Loop, ancestors
from kernelpad.lower.serial import serialize

_SHRINKING = [f"arith.{n}" for n in ("divsi", "floordivsi", "ceildivsi", "remsi", "shrsi")]
_CHOOSING = ("arith.minsi", "arith.maxsi", "arith.select")
_USUAL = 1 << 7  # A test that sizes like this would fail is not worth making.
_LARGEST = {32: (1 << 31) - 1, 64: 1 << 62}  # The second leaves room for f64's rounding.
_OLE = IntegerAttr(5, i64)
_MAX_DEPTH = 32


class _Magnitude(NamedTuple):
    usual: int
    value: SSAValue


class Guard:
    """For one outermost loop. Each question that gets a yes may add to the test.

    The test is written as it grows. Unless it is enforced, it is left behind as dead code.
    A root that holds a parallel loop is guarded only if the serial copy `may_serialize` that.
    """

    def __init__(self, aliases: Aliases, root: Operation, *, may_serialize: bool = False) -> None:
        self.integers = LoopIntegers()
        self.exact: list[Operation] = []  # Ops that the test so far keeps from wrapping.
        self._aliases, self._root, self._may_serialize = aliases, root, may_serialize
        self._tests: list[SSAValue] = []
        self._limited: dict[int, list[SSAValue]] = {}
        self._magnitudes: dict[SSAValue, _Magnitude] = {}
        self._early: dict[SSAValue, SSAValue] = {}

    def fits(self, bits: int, number: int, *values: SSAValue) -> bool:
        """True if the magnitudes of these add up to a signed number of so many bits."""
        if self._scope is None or bits not in _LARGEST:
            return False
        parts = [*map(self._magnitude, values), *[self._constant(number)] * bool(number)]
        return self._limit(bits, reduce(lambda a, b: self._combined("addf", a, b), parts))

    def rules_out_wrapping(self, op: Operation) -> bool:
        """For a sum, a product, a shift or a cast."""
        source, bits = op.operands[0], bits_of(op.results[0])
        if self._scope is None or bits not in _LARGEST:
            return False
        if is_unsigned_cast(op) and not self.at_least(op, source, 0):
            return False
        if is_cast(op):
            is_exact = bits >= bits_of(source) or self.fits(bits, 0, source)
        else:
            is_exact = (found := self._grown(op, 0)) is not None and self._limit(bits, found)
        self.exact += [op] * is_exact
        return is_exact

    def at_least(self, user: Operation, value: SSAValue, number: int, depth: int = 0) -> bool:
        """True if the value is not less than the number, where this op runs."""
        margin = self.integers.read(value) - number
        if is_never_negative(self.integers, cast(Block, user.parent), margin):
            return True
        is_number = abs(number) < 1 << bits_of(value) - 1
        if not is_number or self.integers.interval(margin)[1] < 0 or depth == _MAX_DEPTH:
            return False
        if early := self._before(value):
            self._tests.append(self._builder.compare("sge", early, number))
            return True
        if bounds := _signed_range(value):
            return self.at_least(user, bounds[0], number, depth + 1)
        op = value.owner
        if not isinstance(op, Operation) or not _keeps_signs(op):
            return False
        if self.integers.is_opaque(value) and op not in self.exact:
            return False
        if op.name == "arith.addi" and (offset := constant_of(op.operands[1])) is not None:
            return self.at_least(user, op.operands[0], number - offset, depth + 1)
        return all(self.at_least(user, each, max(number, 0), depth + 1) for each in op.operands)

    def exceeds(self, user: Operation, high: SSAValue, low: SSAValue, gap: int) -> bool:
        """True if `high >= low + gap` where this op runs, given that one side takes the gap."""
        if (number := constant_of(low)) is not None:
            return self.at_least(user, high, number + gap)
        margin = self.integers.read(high) - self.integers.read(low) - gap
        if is_never_negative(self.integers, cast(Block, user.parent), margin):
            return True
        a, b = self._before(high), self._before(low)
        if not (a and b and self.fits(bits_of(low), gap, low)):
            return False
        least = self._builder.compute("arith.addi", b, gap)
        self._tests.append(self._builder.compare("sge", a, least))
        return True

    def enforce(self) -> Block | None:
        """Gives the block that now runs only if the test holds, unless there is nothing to test."""
        if not (self._tests or self._limited):
            return None
        builder, scope = self._builder, cast(Operation, self._scope)
        for bits, values in self._limited.items():
            most = reduce(lambda a, b: builder.compute("arith.maximumf", a, b), values)
            limit = builder.constant(float(_LARGEST[bits]), f64)
            self._tests.append(builder.compute("arith.cmpf", most, limit, type=i1, predicate=_OLE))
        guard = scope if _is_guard(scope) else _join_previous(scope) or _split(scope)
        both = Builder.before(guard)
        for test in self._tests:
            guard.operands[0] = both.compute("arith.andi", guard.operands[0], test)
        return guard.regions[0].block

    def is_invariant(self, value: SSAValue) -> bool:
        return slice_for([value], self._root) is not None

    @cached_property
    def _scope(self) -> Operation | None:
        """What the test stands before: the outermost loop that it can, to leave time loops bare."""
        root, around = self._root, list(ancestors(self._root))
        if any(isinstance(op, scf.ParallelOp) for op in (root, *around)):
            return None
        if not (self._may_serialize or _is_plain(root)):
            return None
        used = [v for v in (*root.operands, *captured_by(root)) if name_of(v.type) in INTEGER_BITS]
        for op in reversed(around):
            is_open = _is_guard(op) or (isinstance(op, Loop) and _is_plain(op))
            is_open = is_open and slice_for(used, op) is not None
            if is_open and (not self._loads or self._loads <= _steady_loads(self._aliases, op)):
                return op
        return root

    @cached_property
    def _loads(self) -> set[Operation]:
        return _steady_loads(self._aliases, self._root)

    @property
    def _builder(self) -> Builder:
        return Builder.before(cast(Operation, self._scope))

    def _before(self, value: SSAValue) -> SSAValue | None:
        """The same value where the test stands, if it is known there."""
        if self._scope is None:
            return None
        if (ops := slice_for([value], self._scope, loads=self._loads)) is None:
            return None
        for op in (op for op in ops if op.results[0] not in self._early):
            if op in self._loads:
                address = (self._early.get(operand, operand) for operand in op.operands)
                self._early[op.results[0]] = _peek(self._builder, *address)
            else:
                promise_no_wrap(self._builder.keep(op.clone_without_regions(self._early)), False)
        return self._early.get(value, value)

    def _limit(self, bits: int, magnitude: _Magnitude) -> bool:
        if magnitude.usual > _LARGEST[bits]:
            return False
        self._limited.setdefault(bits, []).append(magnitude.value)
        return True

    def _magnitude(self, value: SSAValue, depth: int = 0) -> _Magnitude:
        """No less than the value's own, in any iteration. Wrapping only makes a value smaller."""
        if value not in self._magnitudes:
            most = max(map(abs, self.integers.interval(self.integers.read(value))))
            found = (
                self._measured(value, depth + 1) if most > _USUAL and depth < _MAX_DEPTH else None
            )
            is_telling = found is not None and found.usual < most
            self._magnitudes[value] = found if found and is_telling else self._constant(most)
        return self._magnitudes[value]

    def _measured(self, value: SSAValue, depth: int) -> _Magnitude | None:
        if constant_of(value) is not None:
            return None
        if early := self._before(value):
            builder = self._builder
            if early.type == INDEX:
                early = builder.compute("arith.index_cast", early, type=i64)
            number = builder.compute("arith.sitofp", early, type=f64)
            return _Magnitude(_USUAL, builder.compute("math.absf", number))
        if bounds := _signed_range(value):
            return self._largest(bounds[:2], depth)
        if not isinstance(op := value.owner, Operation):
            return None
        is_signed_cast = is_cast(op) and (op in self.exact or not is_unsigned_cast(op))
        if is_signed_cast or op.name in _SHRINKING:
            return self._magnitude(op.operands[0], depth) if bits_of(op.operands[0]) > 1 else None
        if op.name in _CHOOSING:
            return self._largest(op.operands[-2:], depth)
        return self._grown(op, depth)

    def _grown(self, op: Operation, depth: int) -> _Magnitude | None:
        if op.name in RING:
            a, b = (self._magnitude(operand, depth) for operand in op.operands)
            return self._combined("mulf" if op.name == "arith.muli" else "addf", a, b)
        if op.name == "arith.shli" and (shift := constant_of(op.operands[1])) in range(64):
            a = self._magnitude(op.operands[0], depth)
            return self._combined("mulf", a, self._constant(1 << shift))
        return None

    def _largest(self, values: Sequence[SSAValue], depth: int) -> _Magnitude:
        return self._combined("maximumf", *(self._magnitude(value, depth) for value in values))

    def _constant(self, number: int) -> _Magnitude:
        return _Magnitude(
            abs(number), self._builder.constant(float(min(abs(number), 1 << 64)), f64)
        )

    def _combined(self, name: str, a: _Magnitude, b: _Magnitude) -> _Magnitude:
        usual = {"addf": int.__add__, "mulf": int.__mul__, "maximumf": max}[name](a.usual, b.usual)
        return _Magnitude(usual, self._builder.compute(f"arith.{name}", a.value, b.value))


def _steady_loads(aliases: Aliases, scope: Operation) -> set[Operation]:
    """The loads of integers that would give the same just before the scope."""
    loads = [op for op in find(scope, memref.LoadOp) if is_number(op.res)]
    if not loads or ordered_effect(scope, but_asserts=True):
        return set()
    varying = Dependences(aliases, scope).varying
    return {op for op in loads if op.res not in varying}


def _peek(builder: Builder, array: SSAValue, *indices: SSAValue) -> SSAValue:
    """Loads an element if there is one: the loop that would load it may not run."""
    is_inside = builder.constant(1, i1)
    for index, size in zip(indices, builder.sizes(array), strict=True):
        is_inside = builder.compute("arith.andi", is_inside, builder.compare("ult", index, size))
    then, otherwise = builder.inside(), builder.inside()
    then.op("scf.yield", [element := then.load(array, indices)])
    otherwise.op("scf.yield", [otherwise.constant(0, element.type)])
    blocks = [then.block, otherwise.block]
    return builder.op("scf.if", [is_inside], [element.type], blocks).results[0]


def _keeps_signs(op: Operation) -> bool:
    """True if, unless it wraps, it is not negative where its operands are not."""
    return op.name in ("arith.addi", "arith.muli") or (is_cast(op) and not is_unsigned_cast(op))


def _signed_range(value: SSAValue) -> Sequence[SSAValue] | None:
    if not isinstance(value, BlockArgument):
        return None
    return None if is_unsigned(maker_of(value)) else range_of(value)


def _is_plain(loop: Operation) -> bool:
    """True if a copy of it would make no kernel."""
    kinds = scf.ParallelOp | gpu_launch.LaunchOp | gpu_launch.LaunchFuncOp
    return not any(isinstance(op, kinds) for op in walk(loop))


def _is_guard(op: Operation) -> bool:
    """True for a test of a run's sizes: its second arm holds the serial copies."""
    copies = op.false_region.ops if isinstance(op, scf.IfOp) and op.false_region.blocks else ()
    return any(origin_of(each) is Origin.FALLBACK for each in copies)


def _serial_copy(loop: Operation) -> Operation:
    copy = loop.clone()
    for inner in reversed(find(copy, scf.ParallelOp)):
        serialize(inner)
    set_origin(copy, Origin.FALLBACK)
    return copy


def _split(loop: Operation) -> Operation:
    """Puts a loop under a guard that has no test yet."""
    builder = Builder.before(loop)
    then, otherwise = builder.inside(), builder.inside()
    otherwise.op("scf.yield", otherwise.keep(_serial_copy(loop)).results)
    guard = builder.op(
        "scf.if", [builder.constant(1, i1)], loop.result_types, [then.block, otherwise.block]
    )
    for old, new in zip(loop.results, guard.results, strict=True):
        old.replace_all_uses_with(new)
    move_before(then.op("scf.yield", loop.results), [loop])
    return guard


def _join_previous(loop: Operation) -> Operation | None:
    """Puts a loop under its neighbour's guard, where the two may still fuse."""
    between, op = list[Operation](), loop.prev_op
    while op is not None and is_timeless(op) and not may_fault(op):
        between.insert(0, op)
        op = op.prev_op
    if op is None or not _is_guard(op) or op.results or loop.results:
        return None
    move_before(op, between)
    Builder.before(terminator_of(op.regions[1])).keep(_serial_copy(loop))
    move_before(terminator_of(op.regions[0]), [loop])
    return op
