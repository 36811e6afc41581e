"""Makes a dispatch of each parallel loop that the device takes. Equal ones share a nest."""

from collections.abc import Hashable, Sequence
from typing import cast

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Block, Operation, Region, SSAValue

from kernelpad.analysis.aliases import root_of
from kernelpad.ir.builder import (
    Builder,
    captured_by,
    constant_of,
    find,
    move_before,
    named,
    producer,
    replace,
    walk,
)
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.dialects.dispatch import DispatchOp, NestOp
from kernelpad.ir.source_loops import SourceLoops, place_of
from kernelpad.ir.symbols import fresh_symbol, resolve
from kernelpad.ir.unit import Unit
from kernelpad.loops.shapes import function_of
from kernelpad.lower.eligibility import find_obstacle
from kernelpad.schedule.nests import host_loops
from kernelpad.schedule.outline import name_of_view
from kernelpad.schedule.riders import is_rider, with_riders

_NAMES_ITS_LINE = ("gpu.printf", "cf.assert", "scf.while")  # In what the device reports.


def nest_of(dispatch: DispatchOp) -> NestOp:
    return cast(NestOp, resolve(dispatch, dispatch.nest))


def form_dispatches(unit: Unit) -> None:
    nests: dict[Hashable, NestOp] = {}
    loops = [op for op in host_loops(unit.module) if not is_rider(op) and find_obstacle(op) is None]
    for loop in sorted(loops, key=unit.loops.is_superseded):
        group = with_riders(loop)
        move_before(loop, [op for each in group for op in find(each, memref.GetGlobalOp)])
        used = [*dict.fromkeys(v for each in group for v in (*captured_by(each), *each.operands))]
        inputs = [value for value in used if not producer(value, "arith.constant")]
        key = _content(_ops_of(loop), inputs) if loops[1:] else None
        function = cast(func.FuncOp, function_of(loop))
        if twin := nests.get(key):
            name = twin.sym_name.data
            unit.loops.share(name, _ops_of(twin.loop), _ops_of(loop))
        else:
            name = fresh_symbol(unit.module, f"{function.sym_name.data}_kernel")
        reference = {"nest": SymbolRefAttr(name)}
        Builder.before(loop).insert(DispatchOp.create(operands=inputs, properties=reference))
        if twin:
            for each in group:
                replace(each)
        else:
            nests[key] = Builder.before(function).keep(_outline(group, used, name))


def _ops_of(loop: Operation) -> list[Operation]:
    return [op for each in with_riders(loop) for op in walk(each)]


def _content(ops: Sequence[Operation], inputs: Sequence[SSAValue]) -> Hashable:
    """All that a kernel depends on: not names, nor lines."""
    numbers: dict[object, int] = {value: at for at, value in enumerate(inputs)}
    roots = [root_of(value) for value in inputs]
    parts: list[Hashable] = [
        (value.type, roots.index(root)) for value, root in zip(inputs, roots, strict=True)
    ]
    for op in ops:
        blocks = [block for region in op.regions for block in region.blocks]
        for each in (*op.results, *blocks, *(a for block in blocks for a in block.args)):
            numbers[each] = len(numbers)
        operands = (
            numbers[value] if value in numbers else (repr(constant_of(value)), value.type)
            for value in op.operands
        )
        is_constant = op.name == "arith.constant"  # As attributes, 0.0 would equal -0.0.
        details = [repr(constant_of(op.results[0]))] if is_constant else op.properties.items()
        parts += (op.name, numbers.get(op.parent), *operands, *details, *op.attributes.items())
        parts += (op.result_types, op.name in _NAMES_ITS_LINE and line_of(op))
    return tuple(parts)


def _outline(loops: Sequence[Operation], used: Sequence[SSAValue], name: str) -> NestOp:
    body, mapping = Builder(Block(), loops[0]), dict[SSAValue, SSAValue]()
    for value in used:
        if constant := producer(value, "arith.constant"):
            body.keep(constant.clone(mapping))
        else:
            argument = body.block.insert_arg(value.type, len(body.block.args))
            mapping[value] = named(argument, name_of_view(value))
    for loop in loops:
        loop.detach()
        for op in walk(body.keep(loop)):
            op.operands = [mapping.get(operand, operand) for operand in op.operands]
    nest = NestOp.create(properties={"sym_name": StringAttr(name)}, regions=[Region(body.block)])
    nest.location = loops[0].location
    return nest


def expand_dispatches(unit: Unit) -> None:
    """The first dispatch of each nest becomes its loop again, to be given the default schedule."""
    users: dict[NestOp, list[DispatchOp]] = {}
    for dispatch in find(unit.module, DispatchOp):
        users.setdefault(nest_of(dispatch), []).append(dispatch)
    for nest, dispatches in users.items():
        first = next((each for each in dispatches if not unit.loops.is_superseded(each)), None)
        if first is not None:
            if dispatches[1:]:
                Builder.before(nest).keep(nest.clone())
            for parameter, value in zip(nest.body.block.args, first.inputs, strict=True):
                parameter.replace_all_uses_with(value)
            move_before(first, [*nest.body.ops])
            replace(first)
            replace(nest)


def relined(dispatch: DispatchOp, loops: SourceLoops) -> NestOp:
    """Its nest, with the lines and names that its own loop had. A fault is reported with those."""
    nest = nest_of(dispatch)
    if (twin := loops.twins.get((nest.sym_name.data, place_of(dispatch)))) is None:
        return nest
    copy = nest.clone()
    for parameter, value in zip(copy.body.block.args, dispatch.inputs, strict=True):
        parameter.name_hint = name_of_view(value)
    for op, location in zip(_ops_of(copy.loop), twin.locations, strict=True):
        op.location = location
    copy.location = dispatch.location
    return copy
