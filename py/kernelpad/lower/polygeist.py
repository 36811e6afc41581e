"""Turns Polygeist's GPU ops into launches.

Polygeist writes a kernel as a parallel loop over blocks around one over threads. A nest that needs
its blocks, for a barrier or because it marks them, becomes a launch. Any other is only a parallel
loop, and is left to the scheduler.
"""

from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import BlockArgument, Operation, Region, SSAValue

from kernelpad.ir.builder import Builder, body_of, find, move_before, replace, walk
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects import gpu_launch, polygeist
from kernelpad.ir.dialects.host_ops import AlternativesOp
from kernelpad.ir.passes import Pass
from kernelpad.ir.traits import accesses_of, element_access
from kernelpad.ir.types import INDEX, shape_of
from kernelpad.ir.unit import Unit
from kernelpad.lower.block_nests import BlockNest, enclosing


def lower_polygeist(unit: Unit) -> None:
    module = unit.module
    _lower_neighbours(module)
    threads = _thread_counters(module)
    nests: dict[scf.ParallelOp, None] = {}
    for loop in threads:
        outer = enclosing(loop, scf.ParallelOp)
        if outer in threads:
            raise error(
                loop,
                "the threads of a block are spread over two nested loops. Give one scf.parallel "
                "all of their axes.",
            )
        nests[outer or loop] = None
    for scope in find(module, polygeist.Scope):
        _dissolve(scope)
    for root in nests:
        BlockNest(unit, root, threads.get(root)).launch()
    unit.uses.add("gpu")


def _lower_alternatives(op: Operation) -> None:
    builder = Builder.before(op)
    blocks = [builder.inside().block for _ in op.regions]
    for block, region in zip(blocks, op.regions, strict=True):
        move_before(Builder(block, op).op("scf.yield"), body_of(region))
    builder.insert(AlternativesOp.create(regions=[*map(Region, blocks)]))
    replace(op)


def _lower_neighbours(module: ModuleOp) -> None:
    for op in reversed(walk(module)):
        if isinstance(op, polygeist.Alternatives):
            _lower_alternatives(op)
        elif isinstance(op, polygeist.UndefOp):
            replace(op, [Builder.before(op).constant(0, op.result.type)])
        elif isinstance(op, polygeist.CacheLoadOp):
            replace(op, [Builder.before(op).load(op.memref, op.indices)])
        elif isinstance(op, polygeist.TrivialUseOp):
            replace(op)
        elif isinstance(op, polygeist.SubIndexOp):
            _fold_into_users(op, op.result)
            replace(op, [op.source])


def _fold_into_users(op: polygeist.SubIndexOp, view: SSAValue) -> None:
    """Its type says that it starts at offset 0, so it cannot be a subview."""
    for use in list(view.uses):
        user, first = use.operation, use.index + 1
        if user.name == "memref.cast":
            _fold_into_users(op, user.results[0])
            replace(user, [view])
            continue
        if not _takes_element_of(user, view):
            raise error(
                user,
                f"{user.name} cannot take the result of {op.name}: only loads and stores can. "
                "Use memref.subview, or pass the whole array and the index.",
            )
        indices = user.operands[first:]
        if len(indices) == len(shape_of(op.source.type)):
            indices = [
                Builder.before(user).compute("arith.addi", op.index, indices[0]),
                *indices[1:],
            ]
        else:
            indices = [op.index, *indices]
        user.operands = [*user.operands[: use.index], op.source, *indices]


def _takes_element_of(op: Operation, array: SSAValue) -> bool:
    """Then the indices are its last operands."""
    is_indexed = element_access(op) or op.name in ("vector.load", "vector.store")
    return bool(is_indexed) and accesses_of(op)[0].array is array


def _thread_counters(module: ModuleOp) -> dict[scf.ParallelOp, set[SSAValue]]:
    """The loops over a block's threads, with the counters that are named as threads' ids.

    Barriers become `gpu.barrier` on the way, and the other markers go.
    """
    named: dict[scf.ParallelOp, set[SSAValue]] = {}
    needed: dict[scf.ParallelOp, None] = {}
    for op in walk(module):
        is_barrier, is_marker = op.name == "polygeist.barrier", isinstance(op, polygeist.Marker)
        if not is_marker and op.name != "polygeist.gpu_thread":
            continue
        loop = enclosing(op, scf.ParallelOp)
        in_kernel = enclosing(op, gpu_launch.KernelBody) is not None
        role = op.attributes.get("polygeist.noop_type", StringAttr("thread"))
        if loop and not in_kernel and "thread" in str(role):
            counters = _counters_in(op, loop)
            named.setdefault(loop, set()).update(counters)
            if is_barrier and not counters and not named[loop]:
                replace(op)  # A block of one thread, whose loop has been folded away.
                continue
            if is_barrier or (counters and enclosing(loop, scf.ParallelOp)):
                needed[loop] = None
        elif is_barrier and not in_kernel:
            raise error(op, f"{op.name} has no threads to wait for. Put it in their scf.parallel.")
        if is_barrier:
            Builder.before(op).op("gpu.barrier")
        if is_marker:
            replace(op)
    return {loop: named[loop] for loop in needed}


def _counters_in(op: Operation, loop: scf.ParallelOp) -> list[SSAValue]:
    """A barrier that names none is over its whole loop."""
    counters = [
        value
        for value in op.operands
        if isinstance(value, BlockArgument) and isinstance(value.block.parent_op(), scf.ParallelOp)
    ]
    if op.name == "polygeist.barrier" and any(
        each.block is not loop.body.block for each in counters
    ):
        raise error(
            op,
            "this barrier names the counter of an outer parallel loop. Give the innermost "
            "scf.parallel all the axes of the block's threads, and name only those.",
        )
    own: list[SSAValue] = [each for each in counters if each.block is loop.body.block]
    return own if op.operands else list(loop.body.block.args)


def _dissolve(scope: polygeist.Scope) -> None:
    """A wrapper with no parallel work in it is a kernel of one thread. Errors stop the run."""
    builder, ops = Builder.before(scope), body_of(scope.body)
    is_serial = not any(isinstance(op, scf.ParallelOp | gpu_launch.Launch) for op in walk(scope))
    if scope.name == "polygeist.gpu_wrapper" and is_serial and ops:
        body = builder.inside(*[INDEX] * 12)
        move_before(body.op("gpu.terminator"), ops)
        builder.insert(gpu_launch.LaunchOp.of([builder.constant(1)] * 6, Region(body.block)))
    else:
        move_before(scope, ops)
    replace(scope, [builder.constant(0) for _ in scope.results])


PASSES: list[Pass[Unit]] = [
    Pass(
        "lower-polygeist",
        lower_polygeist,
        "Makes each loop over blocks, with its loops over threads, a launch.",
    )
]
