"""Has the threads of a block copy a tile to workgroup memory together, and read it there."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import ClassVar, cast

from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import IntegerAttr, MemRefType, ModuleOp, StringAttr
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.polynomial import Polynomial
from kernelpad.ir.builder import (
    Builder,
    Index,
    body_of,
    children,
    constant_of,
    find,
    is_outside,
    move_before,
    named,
    replace,
    terminator_of,
    walk,
)
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.dialects.gpu_launch import WORKGROUP_COUNT, LaunchOp
from kernelpad.ir.traits import may_fault, meets_threads
from kernelpad.ir.types import (
    SCALAR_BITS,
    WORKGROUP,
    element_of,
    in_space,
    in_workgroup_space,
    name_of,
)
from kernelpad.lab.loops.choice import LoopPass
from kernelpad.lab.loops.footprints import Block, Scope, Tile
from kernelpad.lab.loops.forms import (
    Values,
    add_loop,
    advanced,
    all_of,
    bounds_of,
    carried_in,
    guarded,
    name_of_loop,
)
from kernelpad.loops.constraints import is_never_negative
from kernelpad.loops.dependence import Dependences
from kernelpad.loops.edits import zero_of
from kernelpad.loops.effects import is_timeless
from kernelpad.loops.proof import Prover
from kernelpad.loops.shapes import ancestors
from kernelpad.lower.indices import unflatten

_ROOM = 16 << 10  # Bytes of workgroup memory that every device has.


@dataclass(frozen=True, kw_only=True)
class ShareTiles(LoopPass):
    """Copies what a block's threads read again and again to workgroup memory, between barriers."""

    name = "share-tiles"
    NEEDS_LOOP: ClassVar[bool] = False

    def transform(self, prover: Prover, module: ModuleOp) -> None:
        if not (launches := find(module, LaunchOp)):
            self.refuse(None, "there is no gpu.launch. Run gpu-map first")
        refusals = [(launch, why) for launch in launches if (why := self._share(prover, launch))]
        if len(refusals) == len(launches):
            self.refuse(*max(refusals, key=lambda refusal: refusal[1] != _NO_REUSE))

    def _share(self, prover: Prover, launch: LaunchOp) -> str | None:
        """Why it has left this kernel as it was."""
        if not all(constant_of(size) for size in launch.block):
            return "the shape of this kernel's blocks is not a constant"
        for op in walk(launch):
            if meets_threads(op) or isinstance(op, func.CallOp):
                return f"this kernel already has a {op.name}, on line {line_of(op)}"
        loads, clashes = _steady_loads(prover, launch)
        loops = [loop for loop in find(launch, scf.ForOp) if self.chooses(loop)]
        count, room, why = len(loads), _ROOM, next(iter(clashes), _NO_REUSE)
        for scope in loops if self.is_choosing else [launch, *loops]:
            if obstacle := _why_apart(Block(launch), scope):
                why = obstacle if self.is_choosing or why == _NO_REUSE else why
                continue
            size = sum(tile.bytes for tile in Block(launch).tiles(scope, loads))
            if size > room and not self.is_choosing:
                why = (
                    f"its tiles would take {size:,} bytes, of {_ROOM:,}. Tile the loop in it first"
                )
            elif size:
                for guard in _guards(Block(launch), scope):
                    _leave(guard, cast(scf.ForOp, scope))
                shared = _stage(Block(launch), scope, loads)
                loads, room = [load for load in loads if load not in shared], room - size
        return why if len(loads) == count else None


_NO_REUSE = "this kernel reads no tile of a known size more than once"


def _steady_loads(prover: Prover, launch: LaunchOp) -> tuple[list[memref.LoadOp], list[str]]:
    """Those of arrays that the kernel leaves alone, and what keeps out each of the others."""
    dependences, loads, clashes = Dependences(prover.aliases, launch), [], []
    stores = [access for access in dependences.accesses if access.writes]
    for load in find(launch, memref.LoadOp):
        array = load.memref
        if not is_outside(array, launch) or in_workgroup_space(array.type) or not load.indices:
            continue
        if store := next((s for s in stores if dependences.may_share(array, s.array)), None):
            writer = f"line {line_of(store.op)} may write the array"
            clashes.append(f"{writer} that line {line_of(load)} reads, and no other is read twice")
        elif _is_scalar(load.res):
            loads.append(load)
    return loads, clashes


def _is_scalar(value: SSAValue) -> bool:
    return name_of(value.type) in SCALAR_BITS


def _around(block: Block, scope: Scope) -> list[Operation]:
    """The scope and what holds it, within the kernel."""
    return list(takewhile(lambda op: op is not block.launch, (scope, *ancestors(scope))))


def _guards(block: Block, scope: Scope) -> list[scf.IfOp]:
    """The `if`s directly around it, as far as the last that may part the threads."""
    ifs = takewhile(lambda op: isinstance(op, scf.IfOp), _around(block, scope)[1:])
    guards = cast(list[scf.IfOp], list(ifs))
    while guards and block.is_uniform(guards[-1].cond):
        guards.pop()
    return guards


def _why_apart(block: Block, scope: Scope) -> str | None:
    """Why not all threads of a block can be brought to each iteration, to meet at a barrier."""
    around, guards = _around(block, scope), _guards(block, scope)
    for inner, op in zip([scope, *around], around, strict=False):
        if isinstance(op, scf.ForOp):
            if not all(map(block.is_uniform, bounds_of(op))):
                return f"{name_of_loop(op)} may have other bounds in each thread"
        elif not isinstance(op, scf.IfOp) or not (
            _can_leave(op, inner) if op in guards else block.is_uniform(op.cond)
        ):
            return f"not all threads may reach {name_of_loop(cast(scf.ForOp, scope))}"
    return None


def _can_leave(guard: scf.IfOp, inner: Operation) -> bool:
    early = takewhile(lambda op: op is not inner, children(guard))
    results = (each for op in early if not _is_free(op) for each in op.results)
    return not guard.results and not guard.false_region.blocks and all(map(_is_scalar, results))


def _is_free(op: Operation) -> bool:
    return is_timeless(op) and not may_fault(op)


def _leave(guard: scf.IfOp, loop: scf.ForOp) -> None:
    """Moves a loop out of an `if`, whose test then stands before it, in it and after it."""
    early = list(takewhile(lambda op: op is not loop, children(guard)))
    waiting: list[Operation] = []
    for op in early:
        if _is_free(op):
            if any(value.owner in waiting for value in op.operands):
                _put_under(guard, waiting)
                waiting = []
            move_before(guard, [op])
        else:
            waiting.append(op)
    _put_under(guard, waiting)
    move_before(guard, [loop])
    work, end = body_of(loop.body), terminator_of(loop.body)
    end.operands = guarded(
        Builder.before(end),
        [guard.cond],
        carried_in(loop),
        lambda then: _moved(then, work, list(end.operands)),
    )
    if not body_of(guard.true_region):
        replace(guard)


def _put_under(guard: scf.IfOp, ops: list[Operation]) -> None:
    """Moves them to a copy of the `if` before it. Where the test fails, their values are zero."""
    if not ops:
        return
    uses = [
        (use, value)
        for op in ops
        for value in op.results
        for use in value.uses
        if not any(each.is_ancestor(use.operation) for each in ops)
    ]
    builder, values = Builder.before(guard), list(dict.fromkeys(value for _, value in uses))
    zeros = [zero_of(builder, value.type) for value in values]
    results = guarded(builder, [guard.cond], zeros, lambda then: _moved(then, ops, values))
    for use, value in uses:
        use.operation.operands[use.index] = results[values.index(value)]


def _moved(builder: Builder, ops: Sequence[Operation], results: Values) -> Values:
    for op in ops:
        op.detach()
        builder.keep(op)
    return results


def _stage(block: Block, scope: Scope, loads: list[memref.LoadOp]) -> set[memref.LoadOp]:
    """Gives the loads that now read workgroup memory."""
    tiles, start = list(block.tiles(scope, loads)), Builder.at_start(scope.body.block, scope)
    thread: Index = 0
    for axis in (2, 1, 0):
        own = start.id("thread_id", axis) if block.shape[axis] > 1 else 0
        thread = advanced(start, own, thread, block.shape[axis])
    for tile in tiles:
        start.origin = tile.loads[0]
        shared = _allocate(block.launch, tile)
        _copy(block, start, tile, shared, thread)
        for load in tile.loads:
            _redirect(block, load, tile.corner, shared)
    start.origin = scope
    start.wait()
    if isinstance(scope, scf.ForOp):  # The next copy must wait for the last reader.
        Builder(scope.body.block, scope, terminator_of(scope.body)).wait()
    return {load for tile in tiles for load in tile.loads}


def _allocate(launch: LaunchOp, tile: Tile) -> SSAValue:
    type = in_space(MemRefType(element_of(tile.array.type), tile.shape), WORKGROUP)
    count = len(launch.workgroup)
    launch.attributes[WORKGROUP_COUNT] = IntegerAttr(count + 1, 64)
    shared = launch.body.block.insert_arg(type, len(launch.parameters) + count)
    return named(shared, f"{tile.array.name_hint or 'array'}_shared")


def _copy(block: Block, start: Builder, tile: Tile, shared: SSAValue, thread: Index) -> None:
    """Neighbouring threads take neighbouring elements. Those outside the array are left out."""
    total, threads = math.prod(tile.shape), math.prod(block.shape)
    ends = [(low, low + (size - 1)) for low, size in zip(tile.corner, tile.shape, strict=True)]
    doubtful = list(_doubtful_axes(block, start, tile.array, ends))
    corner = [block.write(start, each) for each in tile.corner]

    def body(inner: Builder, first: Index, _: Values = ()) -> Values:
        number = advanced(inner, first, 1, thread)
        within = unflatten(inner, number, tile.shape)
        at = [advanced(inner, low, 1, by) for low, by in zip(corner, within, strict=True)]
        tests = [inner.compare("slt", number, total)] if total % threads else []
        if tests := tests + _in_array(inner, tile.array, at, doubtful):
            inner = inner.when(all_of(inner, tests))
        inner.store(inner.load(tile.array, at), shared, within)
        return ()

    if total <= threads:
        body(start, 0)
    else:
        add_loop(start, (0, total, threads), (), body, "copied")


def _redirect(
    block: Block, load: memref.LoadOp, corner: list[Polynomial], shared: SSAValue
) -> None:
    """A load outside its array is still a fault, though it would lie within the tile."""
    builder = Builder.before(load)
    subscripts = [*map(block.read, load.indices)]
    doubtful = list(_doubtful_axes(block, builder, load.memref, [(at, at) for at in subscripts]))
    if tests := _in_array(builder, load.memref, load.indices, doubtful):
        message = StringAttr("this load is out of bounds.")
        builder.op("cf.assert", [all_of(builder, tests)], msg=message)
    within = (block.write(builder, at - low) for at, low in zip(subscripts, corner, strict=True))
    load.operands = [shared, *builder.values(within)]


def _doubtful_axes(
    block: Block, builder: Builder, array: SSAValue, ends: list[tuple[Polynomial, Polynomial]]
) -> Iterator[int]:
    for axis, (low, high) in enumerate(ends):
        sides = low, block.size(array, axis) - high - 1
        if not all(is_never_negative(block, builder.block, side) for side in sides):
            yield axis


def _in_array(
    builder: Builder, array: SSAValue, at: Sequence[Index], axes: list[int]
) -> list[SSAValue]:
    sizes = builder.sizes(array) if axes else []
    return [builder.compare("ult", at[axis], sizes[axis]) for axis in axes]
