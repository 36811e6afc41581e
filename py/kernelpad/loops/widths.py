"""Computes in i64 the index arithmetic that may outgrow the 32 bits that an index has on the GPU.

An index that only ever becomes an address needs none of this: if it is too large, it is wrong.
"""

from typing import cast

from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import i64
from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue
from xdsl.rewriter import Rewriter

from kernelpad.analysis.algebra import RING
from kernelpad.analysis.flow import channels_of, flows_into
from kernelpad.analysis.integers import bits_of
from kernelpad.analysis.intervals import Interval, hull, is_within, signed
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.reader import Reader, maker_of
from kernelpad.analysis.trips import Counted, range_of, ranges_of
from kernelpad.ir.builder import (
    Builder,
    captured_by,
    constant_of,
    find,
    is_outside,
    producer,
    replace,
    walk,
)
from kernelpad.ir.scalars import predicate_of
from kernelpad.ir.source_loops import place_of
from kernelpad.ir.symbols import callee_of
from kernelpad.ir.traits import element_access, is_arithmetic, shares_memory
from kernelpad.ir.types import DEVICE_INTEGERS, INDEX
from kernelpad.ir.unit import Unit
from kernelpad.loops.candidates import Candidates
from kernelpad.loops.edits import functions_of, tidy

_SIZE = 1 << 24  # What a size that is left open is taken to be: two of them make a wide product.
_CARRIED = 1 << 26  # A carried index is taken to stay within this, if it moves by one at most.
_ANY = signed(64)
# The low bits of their results come from the low bits of their operands.
_WRAPPING = {f"arith.{name}" for name in ("addi", "subi", "muli", "andi", "ori", "xori", "select")}
_CASTS = ("arith.index_cast", "arith.index_castui")


class _Ranges(Reader):
    """Estimates, in which each size that is left open is taken to be a usual one."""

    MAX_DEGREE = 0  # Ranges are all that is asked for.

    def __init__(self, root: Operation) -> None:
        super().__init__()
        self._root = root

    def of(self, value: SSAValue) -> Interval:
        return self.interval(self.read(value))

    def is_wide(self, value: SSAValue) -> bool:
        return value.type == INDEX and not self.fits(self.read(value), 32)

    def _expand(self, value: SSAValue) -> Polynomial | None:
        if (guess := self._estimate(value)) is None:
            return super()._expand(value)
        return self.between(*guess) if is_within(guess, self.limits(value)) else None

    def _estimate(self, value: SSAValue) -> Interval | None:
        op = maker_of(value)
        if isinstance(value, BlockArgument) and (bounds := range_of(value)):
            lower, upper = map(constant_of, bounds[:2])
            low = max(self.of(bounds[0])[0], -_SIZE) if lower is None else lower
            high = min(self.of(bounds[1])[1], max(low, 0) + _SIZE) if upper is None else upper
            return low, max(low, high - 1)
        if isinstance(op, func.FuncOp):
            return None if value.type == i64 else _passed(op, cast(BlockArgument, value).index)
        if isinstance(op, scf.ForOp) or (isinstance(op, scf.WhileOp) and _is_carried(value)):
            is_watched = value.type == INDEX and self._root.is_ancestor(op)
            return (-_CARRIED, _CARRIED) if is_watched else None
        if sources := flows_into(value):
            return hull([*map(self.of, sources)])
        if isinstance(op, memref.DimOp | memref.RankOp | memref.ExtractStridedMetaDataOp):
            return 0, _SIZE
        is_loaded = isinstance(op, memref.LoadOp) and not is_outside(value, self._root)
        return (-_SIZE, _SIZE) if is_loaded and value.type == INDEX else None


def _is_carried(value: SSAValue) -> bool:
    block = value.owner
    return (
        isinstance(block, Block) and block.parent is cast(Operation, block.parent_op()).regions[0]
    )


def _passed(function: func.FuncOp, position: int) -> Interval:
    calls = find(cast(Operation, function.parent_op()), func.CallOp)
    numbers = (
        constant_of(call.operands[position]) for call in calls if callee_of(call) is function
    )
    return hull([(0, _SIZE), *((n, n) for n in numbers if n is not None)])


def widen_indices(unit: Unit) -> None:
    changed = []
    for root in Candidates(unit).roots():
        source = unit.loops.get(place_of(root))
        if source is None or source.name not in ("scf.parallel", "scf.forall", "stencil.apply"):
            retyped = False
            while _widen_passed_values(root):
                retyped = True
            if _widen_arithmetic(root) or retyped:
                changed.append(root)
    for function in functions_of(changed):
        tidy(function)


def _widen_passed_values(root: Operation) -> bool:
    ranges = _Ranges(root)
    wide = [
        (senders, receivers)
        for op in walk(root)
        if op.regions
        for senders, receivers in channels_of(op)
        if receivers[0].type == INDEX
        and max(abs(n) for user, at in senders for n in ranges.of(user.operands[at])) > _CARRIED + 1
    ]
    for senders, receivers in wide:
        for user, at in senders:
            user.operands[at] = Builder.before(user).compute(_CASTS[0], user.operands[at], type=i64)
        for receiver in receivers:
            value = Rewriter.replace_value_with_new_type(receiver, i64)
            uses = list(value.uses)
            narrow = _after(value).compute(_CASTS[0], value, type=INDEX)
            for use in uses:
                use.operation.operands[use.index] = narrow
    return bool(wide)


def _after(value: SSAValue) -> Builder:
    if isinstance(value, OpResult):
        return Builder.after(value.op)
    block = cast(Block, value.owner)
    return Builder.at_start(block, cast(Operation, block.parent_op()))


def _shows_high_bits(op: Operation, ranges: _Ranges) -> bool:
    indices = [operand for operand in op.operands if operand.type == INDEX]
    for operand in filter(ranges.is_wide, indices):
        # A constant or a value from the host must fit, even if only its low bits count.
        is_foreign = ranges.of(operand) == _ANY and operand.owner.parent is not op.parent
        if is_foreign or constant_of(operand) is not None:
            return True
    if not indices or op.name in _WRAPPING or (op.name in _CASTS and bits_of(op.results[0]) <= 32):
        return False
    if op.name.startswith("arith.sh") and ranges.of(indices[1])[1] >= 32:
        return True
    is_unsigned = op.name.endswith("ui") or (op.name == "arith.cmpi" and predicate_of(op)[0] == "u")
    if is_unsigned and op.name != "arith.cmpi" and any(ranges.of(each)[0] < 0 for each in indices):
        return True
    return op.name.startswith("math.ct") or (
        op.name != "arith.shli" and any(map(ranges.is_wide, indices))
    )


def _widen_arithmetic(root: Operation) -> bool:
    ranges = _Ranges(root)
    ops = [op for op in walk(root) if is_arithmetic(op) and op.operands]
    showing = {op for op in ops if _shows_high_bits(op, ranges)}
    wanted: set[SSAValue] = set()
    for op in reversed(ops):
        if op in showing or not wanted.isdisjoint(op.results):
            showing.add(op)
            wanted.update(filter(ranges.is_wide, op.operands))
    for op in filter(showing.__contains__, ops):
        _redo_in_i64(op)
    return bool(showing)


def _twin(value: SSAValue, builder: Builder) -> SSAValue:
    if value.type != INDEX:
        return value
    if (number := constant_of(value)) is not None:
        return builder.constant(number, i64)
    if (narrowing := producer(value, *_CASTS)) and narrowing.operands[0].type == i64:
        return narrowing.operands[0]
    return _after(value).compute(_CASTS[0], value, type=i64)


def _redo_in_i64(op: Operation) -> None:
    builder = Builder.before(op)
    operands = [_twin(operand, builder) for operand in op.operands]
    types = [i64 if type == INDEX else type for type in op.result_types]
    if op.name not in _CASTS:
        values = builder.op(op.name, operands, types, (), **op.properties).results
    elif operands[0].type == types[0]:
        values = operands
    else:
        extend = "arith.extui" if op.name.endswith("ui") else "arith.extsi"
        values = [
            builder.compute(extend if types[0] == i64 else "arith.trunci", *operands, type=types[0])
        ]
    replace(
        op,
        [
            builder.compute(_CASTS[0], value, type=INDEX) if result.type == INDEX else value
            for value, result in zip(values, op.results, strict=True)
        ],
    )


def needs_wide_indices(loop: Counted) -> bool:
    """True if the loop counts, keeps or finds in memory indices that may need over 32 bits."""
    ranges = _Ranges(loop)
    for bound in (b for bounds in ranges_of(loop) for b in bounds if b.type == INDEX):
        low, high = ranges.of(bound)
        if low > DEVICE_INTEGERS[-1] or high < DEVICE_INTEGERS[0]:
            return True
    for op in walk(loop):
        if isinstance(op, memref.StoreOp) and ranges.is_wide(op.value):
            return True
        if isinstance(op, memref.LoadOp) and op.res.type == INDEX and not is_address(op.res, loop):
            return True
    return False


def taken_to_be_narrow(root: Operation) -> list[SSAValue]:
    """The indices from outside a loop that it will not get in i64."""
    ranges = _Ranges(root)
    used = dict.fromkeys((*root.operands, *captured_by(root)))
    return [value for value in used if value.type == INDEX and not ranges.is_wide(value)]


def is_address(index: SSAValue, within: Operation) -> bool:
    """True if, in this op, it only goes into subscripts and bounds."""
    values = [index]
    for use in (use for value in values for use in value.uses):
        if not within.is_ancestor(user := use.operation):
            continue
        if user.name in RING:
            values += {*user.results}.difference(values)
        elif isinstance(user, scf.ForOp):
            if use.index >= 3:
                return False
        elif not (shares_memory(user) or (use.index > 0 and _takes_subscripts(user))):
            return False
    return True


def _takes_subscripts(op: Operation) -> bool:
    return element_access(op) is not None or isinstance(op, memref.DimOp)
