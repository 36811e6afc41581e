"""Has a kernel report an access out of bounds or a division by zero, where a launch may have one.

The first thread to fault writes a record: which check failed, then each index as two words and
the size of its axis. A store, an update or a copy that would stray is left out. A stray load is
harmless in WebGPU, and its value no longer matters.
"""

import zlib
from collections.abc import Sequence
from functools import reduce
from itertools import groupby
from typing import Any

from xdsl.dialects import memref
from xdsl.dialects.builtin import i32, i64
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.faults import Check, divisor_in, indices_of
from kernelpad.analysis.slices import must_fit, points_behind
from kernelpad.analysis.views import base_of
from kernelpad.executable.shaders import CLAIM, FAULTS, MAX_AXES, Stray
from kernelpad.ir.builder import Builder, Index, move_before, producer, walk
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.dialects.device_ops import AllocationOp
from kernelpad.ir.traits import may_overflow
from kernelpad.ir.types import INDEX, shape_of
from kernelpad.legalize.atomic_words import update
from kernelpad.legalize.kernel import Kernel
from kernelpad.lower.bits import to_pieces

_MAX_DEPTH = 32


def check_faults(kernel: Kernel) -> None:
    ops = walk(kernel.function) if kernel.variant.checks else []
    for number, checks in groupby(kernel.variant.checks, lambda check: check.op):
        op = ops[number]
        builder = Builder.before(op)
        if (divisor := divisor_in(op)) is not None:
            is_wrong = builder.compare("eq", op.operands[divisor], 0)
            if op.name == "math.ipowi":
                is_wrong = _all(builder, [is_wrong, builder.compare("slt", op.operands[1], 0)])
            _record(kernel, builder.when(is_wrong), Stray(line_of(op), "zero"))
        elif must_fit(op):
            builder, (view,) = Builder.after(op), op.results
            last, happens = _last_of(builder, view)
            _check_sources(kernel, builder, view, [[0] * len(last), last], happens, [0])
        else:
            strays = [each for check in checks for each in _check_access(kernel, op, check)]
            if not isinstance(op, memref.LoadOp):
                _skip(op, _any(builder, strays))


def _check_access(kernel: Kernel, op: Operation, check: Check) -> list[SSAValue]:
    """Gives the conditions under which it strays."""
    builder, array = Builder.before(op), op.operands[check.operand]
    sizes, happens = _sizes(builder, array), []
    if (indices := indices_of(op)) is None:
        indices, happens = _last_of(builder, op.operands[0])
    exact = [*indices]
    tests: dict[Any, SSAValue] = {}
    outside = []
    for axis in check.axes:
        if check.is_wide:
            exact[axis] = _in_64_bits(builder, indices[axis], {})
        type = i64 if check.is_wide else i32
        index, size = (builder.resize(each, type) for each in (exact[axis], sizes[axis]))
        outside.append(builder.compare("uge", index, size))
    if outside:
        tests["index"] = _any(builder, outside)
    if check.may_stray:
        tests["view"] = _leaves_allocation(builder, array, indices, is_box=bool(happens))
    strays = [_all(builder, [*happens, test]) for test in tests.values()]
    for kind, is_wrong in zip(tests, strays, strict=True):
        stray = Stray(line_of(op), kind, _name_of(array), min(len(sizes), MAX_AXES))
        _record(kernel, builder.when(is_wrong), stray, [*zip(exact, sizes, strict=True)])
    corners = [[0] * len(indices), indices] if happens else [indices]
    return strays + _check_sources(kernel, builder, array, corners, happens, check.sources)


def _last_of(builder: Builder, array: SSAValue) -> tuple[list[SSAValue], list[SSAValue]]:
    """The indices of its last element, and the conditions under which it has one."""
    counts = _sizes(builder, array)
    last = builder.values(builder.sub(count, 1) for count in counts)
    return last, [builder.compare("sgt", count, 0) for count in counts]


def _check_sources(
    kernel: Kernel,
    builder: Builder,
    array: SSAValue,
    corners: Sequence[Sequence[Index]],
    happens: Sequence[SSAValue],
    which: Sequence[int],
) -> list[SSAValue]:
    """Gives the conditions under which a subview puts one of the corners outside its source."""
    strays = []
    for corner in corners if which else ():
        behind = points_behind(array, corner, lambda index: index, builder.add, builder.mul)
        for number, (source, point) in enumerate(behind):
            if number in which:
                axes = [*zip(builder.values(point), _sizes(builder, source), strict=True)]
                words = ([builder.resize(each, i32) for each in axis] for axis in axes)
                is_outside = _any(builder, [builder.compare("uge", *pair) for pair in words])
                strays.append(_all(builder, [*happens, is_outside]))
                line, rank = line_of(builder.origin), min(len(axes), MAX_AXES)
                stray = Stray(line, "index", _name_of(source), rank)
                _record(kernel, builder.when(strays[-1]), stray, axes)
    return strays


def _name_of(array: SSAValue) -> str | None:
    return array.name_hint or base_of(array).name_hint


def _sizes(builder: Builder, array: SSAValue) -> list[SSAValue]:
    """The true ones, whatever a cast has claimed. A negative size counts as 0."""
    axes = builder.values(range(len(shape_of(array.type))))
    return [
        builder.compute("arith.maxsi", builder.compute("memref.dim", array, a), 0) for a in axes
    ]


def _in_64_bits(
    builder: Builder, index: SSAValue, made: dict[SSAValue, SSAValue], depth: int = _MAX_DEPTH
) -> SSAValue:
    """In 32 bits, an index far outside its array could wrap back into it."""
    if index not in made:
        conversion = producer(index, "arith.index_cast", "arith.index_castui")
        if depth and isinstance(op := index.owner, Operation) and may_overflow(op):
            operands = (_in_64_bits(builder, each, made, depth - 1) for each in op.operands)
            made[index] = builder.compute(op.name, *operands)
        elif conversion and conversion.operands[0].type == i64:
            made[index] = conversion.operands[0]
        elif conversion and conversion.name.endswith("ui"):
            made[index] = builder.compute("arith.extui", conversion.operands[0], type=i64)
        else:
            made[index] = builder.resize(index, i64)
    return made[index]


def _leaves_allocation(
    builder: Builder, array: SSAValue, indices: Sequence[SSAValue], is_box: bool
) -> SSAValue:
    """A box has every element from the first to the one at the indices."""
    question = AllocationOp(operands=[array], result_types=[INDEX, INDEX, [INDEX] * len(indices)])
    length, offset, *strides = builder.insert(question).results
    terms = builder.values(map(builder.mul, indices, strides))
    ends = [terms]
    if is_box:
        ends = [[builder.compute(f"arith.{end}si", t, 0) for t in terms] for end in ("min", "max")]
    positions = builder.values(reduce(builder.add, end, offset) for end in ends)
    limit, *words = (builder.resize(each, i32) for each in (length, *positions))
    return _any(builder, [builder.compare("uge", word, limit) for word in words])


def _record(
    kernel: Kernel, builder: Builder, stray: Stray, axes: Sequence[tuple[SSAValue, SSAValue]] = ()
) -> None:
    faults, key = (
        kernel.runtime_buffer(FAULTS, "faults"),
        zlib.crc32(repr(stray).encode()) >> 1 or 1,
    )
    kernel.strays[key] = stray
    claimed = update(builder, "assign", builder.constant(1, i32), faults, CLAIM)
    first = builder.when(builder.compare("eq", claimed, 0))
    words = [first.constant(key, i32)]
    for index, size in axes[: stray.rank]:
        if index.type == INDEX:
            low = first.resize(index, i32)
            words += [low, first.compute("arith.shrsi", low, 31)]
        else:
            words += to_pieces(first, index, i32)
        words.append(first.resize(size, i32))
    for position, word in enumerate(words, CLAIM + 1):
        first.store(word, faults, [position])


def _skip(op: Operation, condition: SSAValue) -> None:
    builder = Builder.before(op)
    used = [result for result in op.results if result.first_use]
    skipped, done = builder.inside(), builder.inside()
    skipped.op("scf.yield", [skipped.constant(0, result.type) for result in used])
    branch = builder.op("scf.if", [condition], [r.type for r in used], [skipped.block, done.block])
    for old, new in zip(used, branch.results, strict=True):
        old.replace_all_uses_with(new)
    move_before(done.op("scf.yield", used), [op])


def _any(builder: Builder, conditions: Sequence[SSAValue]) -> SSAValue:
    return reduce(lambda a, b: builder.compute("arith.ori", a, b), conditions)


def _all(builder: Builder, conditions: Sequence[SSAValue]) -> SSAValue:
    return reduce(lambda a, b: builder.compute("arith.andi", a, b), conditions)
