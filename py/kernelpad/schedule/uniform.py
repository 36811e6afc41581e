"""Moves work across a launch: the host's constants in, and what every thread repeats out."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from kernelpad.ir.builder import Builder, constant_of, is_outside, named, walk
from kernelpad.ir.dialects import gpu
from kernelpad.ir.dialects.gpu_launch import FuncOp, LaunchFuncOp
from kernelpad.ir.launches import launches_in, set_arguments
from kernelpad.ir.passes import Pass
from kernelpad.ir.simplify import remove_dead_code, simplify
from kernelpad.ir.traits import is_arithmetic
from kernelpad.ir.types import DEVICE_INTEGERS, FLOAT_BITS, HOST_SCALARS, INDEX, name_of, shape_of
from kernelpad.ir.unit import Unit, on_module

_MAX_HOISTED = 64  # Each costs the host a little at every launch.
# So many cheap ops in a chain are work. Mesa takes exponential time over a hash of uniforms alone.
_COSTLY = 16
_DIVISIONS = {
    f"arith.{name}"
    for name in ("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui")
}
# On a GPU these are free, or nearly: an argument for one would only make the shader harder to read.
_TRIVIAL = {
    *(f"arith.{name}" for name in ("negf", "cmpf", "bitcast", "select")),
    "math.absf",
}


def _size_at(launch: LaunchFuncOp, op: Operation) -> SSAValue | None:
    """What a `gpu.block_dim` or a `gpu.grid_dim` is, at this launch."""
    if op.name not in ("gpu.block_dim", "gpu.grid_dim"):
        return None
    return (launch.block if op.name == "gpu.block_dim" else launch.grid)[cast(gpu.IdOp, op).axis]


def _drop_unused_scalars(kernel: FuncOp, launches: Sequence[LaunchFuncOp]) -> None:
    parameters = kernel.body.block.args
    kept = [p.index for p in parameters if p.first_use or name_of(p.type) not in HOST_SCALARS]
    for launch in launches:
        set_arguments(launch, [launch.arguments[position] for position in kept])
    for parameter in [each for each in parameters if each.index not in kept]:
        kernel.body.block.erase_arg(parameter)
    kernel.update_type()


def fold_constants(module: ModuleOp) -> None:
    for kernel, launches in launches_in(module).items():
        given = {p: [launch.arguments[p.index] for launch in launches] for p in kernel.parameters}
        sources = dict[SSAValue, list[SSAValue]](given.items())
        for op in walk(kernel):
            if _size_at(launches[0], op):
                sources[op.results[0]] = [cast(SSAValue, _size_at(each, op)) for each in launches]
        builder, is_changed = Builder.at_start(kernel.body.block, kernel), False
        for value, passed in sources.items():
            number = constant_of(passed[0])
            is_same = len({repr(constant_of(each)) for each in passed}) == 1  # -0.0 is not 0.0.
            if number is None or not is_same or value.first_use is None:
                continue
            if value.type != INDEX or number in DEVICE_INTEGERS:
                builder.origin = cast(Operation, passed[0].owner)
                name = value.name_hint if value in given else None
                value.replace_all_uses_with(named(builder.constant(number, value.type), name))
                is_changed = True
        if is_changed:
            simplify(kernel)
            _drop_unused_scalars(kernel, launches)


def hoist_uniform_work(module: ModuleOp) -> None:
    for kernel, launches in launches_in(module).items():
        if not _hoistable(kernel)[1]:
            continue
        simplify(kernel)  # Each row of a tile has its own copy of the work.
        ops, results = _hoistable(kernel)
        for launch in launches:
            set_arguments(launch, [*launch.arguments, *_compute_at(launch, kernel, ops, results)])
        block = kernel.body.block
        names = [_name_for(result) for result in results]
        for result, name in zip(results, names, strict=True):
            result.replace_all_uses_with(
                named(block.insert_arg(result.type, len(block.args)), name)
            )
        remove_dead_code(kernel)
        _drop_unused_scalars(kernel, launches)


def _hoistable(kernel: FuncOp) -> tuple[list[Operation], list[SSAValue]]:
    """The values worth passing, and the ops that make them, in order."""
    # For each value that is the same in all threads, the longest chain of cheap ops behind it.
    costs: dict[SSAValue, int] = dict.fromkeys(kernel.parameters, 0)
    uniform: list[Operation] = []
    for op in walk(kernel):
        if all(operand in costs for operand in op.operands) and _runs_anywhere(op):
            uniform.append(op)
            own = _COSTLY if _is_work(op) else bool(op.operands)
            before = max((costs[operand] for operand in op.operands), default=0)
            costs |= dict.fromkeys(op.results, own + before)
    needed: set[SSAValue] = set()
    gone: set[Operation] = set()
    results: list[SSAValue] = []
    for op in reversed(uniform):
        for result in op.results:
            is_used = any(use.operation not in gone for use in result.uses)
            # An index stays: it might not fit the GPU's 32 bits, and addresses are proved from it.
            if (
                is_used
                and costs[result] >= _COSTLY
                and result.type != INDEX
                and len(results) < _MAX_HOISTED
            ):
                results.append(result)
        if all(r in results or all(use.operation in gone for use in r.uses) for r in op.results):
            gone.add(op)
        if any(result in needed or result in results for result in op.results):
            needed.update(op.operands)
    needed.update(results)
    return [op for op in uniform if not needed.isdisjoint(op.results)], results[::-1]


def _runs_anywhere(op: Operation) -> bool:
    """True if it cannot fault on the host, even where no thread would have reached it."""
    if not all(name_of(type) in HOST_SCALARS for type in op.result_types):
        return False
    if op.name in _DIVISIONS:
        return bool(constant_of(op.operands[1]))
    if op.name == "memref.dim":
        return constant_of(op.operands[1]) in range(len(shape_of(op.operands[0].type)))
    return op.name in ("gpu.block_dim", "gpu.grid_dim") or (
        is_arithmetic(op) and op.name != "math.ipowi"
    )


def _is_work(op: Operation) -> bool:
    types = {name_of(operand.type) for operand in op.operands}
    if not is_arithmetic(op) or op.name in _TRIVIAL or all(map(_is_constant, op.operands)):
        return False
    is_binary = len(op.operands) > 1
    return (
        not types.isdisjoint(FLOAT_BITS) or op.name in _DIVISIONS or (is_binary and "i64" in types)
    )


def _is_constant(value: SSAValue) -> bool:
    return constant_of(value) is not None


def _compute_at(
    launch: LaunchFuncOp, kernel: FuncOp, ops: Sequence[Operation], results: Sequence[SSAValue]
) -> list[SSAValue]:
    mapping = dict[SSAValue, SSAValue](zip(kernel.parameters, launch.arguments, strict=True))
    for op in ops:
        if size := _size_at(launch, op):
            if size.type != INDEX:
                size = Builder.before(launch).compute("arith.index_cast", size, type=INDEX)
            mapping[op.results[0]] = size
            continue
        new, anchor = op.clone_without_regions(mapping), launch
        while (loop := anchor.parent_op()) and loop.name in ("scf.for", "scf.while"):
            if not all(is_outside(operand, loop) for operand in new.operands):
                break
            anchor = loop
        Builder.before(anchor).keep(new)
    return [mapping[result] for result in results]


def _name_for(value: SSAValue) -> str:
    """Its own, or else the nearest name that it comes from, and the op that makes it."""
    op, source = cast(Operation, value.owner), value
    while source.name_hint is None and isinstance(source.owner, Operation):
        if (first := next((v for v in source.owner.operands if not _is_constant(v)), None)) is None:
            break
        source = first
    if source is value and value.name_hint:
        return value.name_hint
    return f"{source.name_hint or 'uniform'}_{op.name.partition('.')[2]}"


PASSES: list[Pass[Unit]] = [
    Pass(
        "fold-constants",
        on_module(fold_constants),
        "Builds into a kernel each argument and size that is one constant at all its launches.",
    ),
    Pass(
        "hoist-uniform-work",
        on_module(hoist_uniform_work),
        "Has the host compute what is the same for all threads, once, and pass it as an argument.",
    ),
]
