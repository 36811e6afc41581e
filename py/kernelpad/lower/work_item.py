"""Runs a function written for one work item, as SYCL converters emit it, over a range."""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, i64
from xdsl.ir import Operation, Region, SSAValue

from kernelpad.ir.builder import Builder, body_of, constant_of, find, named, replace
from kernelpad.ir.passes import Pass
from kernelpad.ir.symbols import callee_of
from kernelpad.ir.types import INDEX
from kernelpad.ir.unit import Unit
from kernelpad.lower.gpu import launcher_name
from kernelpad.read.entries import id_argument


def launch_work_items(unit: Unit) -> None:
    unit.uses.add("scf")
    calls = find(unit.module, func.CallOp)
    called = {callee for call in calls if not (callee := callee_of(call)).is_ancestor(call)}
    for function in list(unit.module.ops):
        if not isinstance(function, func.FuncOp) or function.is_declaration or function in called:
            continue
        if id := id_argument(function):
            _add_launcher(unit.module, function, id)


def _add_launcher(module: ModuleOp, function: func.FuncOp, id: SSAValue) -> None:
    """It takes the other arguments, then a grid and a block, whose product is the range."""
    others = [argument for argument in function.args if argument is not id]
    outer = Builder(module.body.block, function)
    body = outer.inside(*(argument.type for argument in others), *[INDEX] * 6)
    parameters = body.block.args[:-6]
    for old, new in zip(others, parameters, strict=True):
        old.replace_all_uses_with(named(new, old.name_hint))

    loads = [use.operation for use in id.uses]
    read = {constant_of(load.operands[1]) for load in loads}
    rank = 1 + max(read, default=0) if read <= {0, 1, 2} else 3
    grid, block = body.block.args[-6:-3], body.block.args[-3:]
    sizes = [body.compute("arith.muli", *pair) for pair in zip(grid, block, strict=True)]
    for size in sizes[rank:]:  # Items that differ along an axis that none reads do the same work.
        sizes[0] = body.compute("arith.muli", sizes[0], body.compute("arith.minsi", size, 1))
    item = body.parallel([0] * rank, sizes[:rank][::-1])
    ids = list(item.block.args[::-1])
    for counter, axis in zip(ids, "xyz", strict=False):
        counter.name_hint = axis
    for op in body_of(function.body):
        op.detach()
        item.keep(op)
    for load in loads:
        _read_id(load, ids)

    body.op("func.return")
    function.body.detach_block(0).drop_all_references()
    outer.insert(
        func.FuncOp(launcher_name(function), (body.block.arg_types, []), Region(body.block))
    )


def _read_id(load: Operation, ids: Sequence[SSAValue]) -> None:
    """The id stays an index where it can: the GPU has to emulate i64."""
    builder, axis = Builder.before(load), load.operands[1]
    if (known := constant_of(axis)) in range(len(ids)):
        id = ids[known]
    else:
        id = ids[0]
        for other in range(1, len(ids)):
            id = builder.compute("arith.select", builder.compare("eq", axis, other), ids[other], id)
    for user in [use.operation for use in load.results[0].uses]:
        if user.name in ("arith.index_cast", "arith.index_castui"):
            replace(user, [id])
        elif user.name == "arith.trunci":
            narrow = Builder.before(user).compute("arith.index_cast", id, type=user.results[0].type)
            replace(user, [narrow])
    replace(load, [builder.compute("arith.index_cast", id, type=i64)])


PASSES: list[Pass[Unit]] = [
    Pass(
        "launch-work-items",
        launch_work_items,
        "Puts a function that is written for one work item in a parallel loop over the range.",
    )
]
