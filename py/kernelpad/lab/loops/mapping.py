"""Lays loops over the GPU's blocks and threads in the order that they stand in."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, Region

from kernelpad.analysis.trips import Counted, trip_count
from kernelpad.ir.builder import (
    Builder,
    Index,
    as_index,
    body_of,
    children,
    find,
    move_before,
    named,
    replace,
)
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects.gpu_launch import LaunchOp
from kernelpad.ir.origins import keep
from kernelpad.ir.symbols import callee_of
from kernelpad.ir.types import INDEX
from kernelpad.lab.loops.bands import Band, band_at, why_it_ends
from kernelpad.lab.loops.choice import LoopPass, is_in_kernel, option
from kernelpad.lab.loops.forms import (
    add_loop,
    advanced,
    all_of,
    bounds_of,
    copy_body,
    counter_of,
    loops_in,
    name_of_loop,
)
from kernelpad.lab.loops.headroom import assert_headroom
from kernelpad.loops.edits import slice_for
from kernelpad.loops.effects import ordered_effect
from kernelpad.loops.proof import Prover
from kernelpad.loops.shapes import ancestors, function_of
from kernelpad.loops.sizes import most_along
from kernelpad.lower.indices import unflatten
from kernelpad.lower.spaces import make_plain

_MAX_THREADS = 1024
_FEWEST_IN_A_BLOCK = 64  # A smaller tile is the work of one thread.
_SHAPES = {1: (64,), 2: (8, 16), 3: (1, 8, 16)}


@dataclass(frozen=True)
class Plan:
    """The first `blocks` loops take a block for each iteration, and the next a thread. With no
    `blocks`, the threads of all blocks are laid end to end."""

    blocks: int
    threads: tuple[int, ...]  # Along each of those next loops, outermost first.

    @property
    def depth(self) -> int:
        return self.blocks + len(self.threads)

    def place_of(self, axis: int) -> str:
        inside = (self.blocks if axis < self.blocks else self.depth) - 1 - axis
        kind = (
            "" if not self.blocks else "blocks along " if axis < self.blocks else "threads along "
        )
        return f"{kind}{'xyz'[min(inside, 2)]}"


def why_serial(prover: Prover, loop: Counted) -> str | None:
    if why := prover.verdict(loop).obstacle:
        return why
    if loop.results:
        return "it is a reduction, whose iterations all add to one result"
    return ordered_effect(loop, but_asserts=True)


def parallel_band(prover: Prover, outer: Counted) -> list[Counted]:
    band = band_at(prover, outer)
    return band[: next((at for at, loop in enumerate(band) if why_serial(prover, loop)), None)]


def default_plan(band: Sequence[Counted]) -> Plan:
    """A thread for each point of the loops that make a box; or a block, if that is a large tile."""
    moving = (at for at, loop in enumerate(band) if slice_for(bounds_of(loop), band[0]) is None)
    depth = next(moving, len(band))
    tile = [most_along(counter_of(loop)) or 0 for loop in band[depth : depth + min(depth, 3)]]
    if _FEWEST_IN_A_BLOCK <= math.prod(tile) <= _MAX_THREADS:
        return Plan(depth, tuple(tile))
    return Plan(0, (1,) * (depth - 3) + _SHAPES[min(depth, 3)])


def launch(prover: Prover, outer: Counted, plan: Plan) -> LaunchOp:
    """Puts a launch in the place of a nest whose first loops are parallel."""
    make_plain(outer)
    band = Band(prover, outer, plan.depth)
    loops, host = band.loops, Builder.before(band.loops[0])
    for loop in loops:
        assert_headroom(Builder.before(loop), loop, *bounds_of(loop)[1:])
    # How often each loop goes round, if the grid must cover it, and whether it may do so less.
    counts = [_count(band, host, loop) for loop in loops[: plan.blocks or None]]
    groups = [
        count if plan.blocks else host.ceil_div(count, size)
        for (count, _), size in zip(counts, [1] * plan.blocks or plan.threads, strict=True)
    ]
    grid, block = _along_xyz(host, groups), _along_xyz(host, plan.threads)
    if tests := [
        host.compare("sgt", size, 0) for size in grid if not isinstance(size, int) or not size
    ]:
        host = host.when(all_of(host, tests))
    body = host.inside(*[INDEX] * 12)
    end = body.op("gpu.terminator")
    op = keep(host.insert(LaunchOp.of(host.values([*grid, *block]), Region(body.block))))
    kernel = Builder.before(end)
    blocks = _ids(kernel, "block_id", groups)
    threads = _ids(kernel, "thread_id", plan.threads)
    if plan.blocks:
        numbers, is_exact = [*blocks, *threads], [exact for _, exact in counts]
        is_exact += [
            _span(band, loop) == size
            for loop, size in zip(loops[plan.blocks :], plan.threads, strict=True)
        ]
    else:
        numbers = [
            advanced(kernel, t, b, size)
            for t, b, size in zip(threads, blocks, plan.threads, strict=True)
        ]
        is_exact = [
            exact and (size == 1 or (isinstance(n, int) and n % size == 0))
            for (n, exact), size in zip(counts, plan.threads, strict=True)
        ]
    strides = [None] * len(counts) + [
        None if (most_along(counter_of(loop)) or math.inf) <= size else size
        for loop, size in zip(loops[len(counts) :], plan.threads, strict=False)
    ]
    move_before(end, loops[:1])
    for each in reversed([*zip(loops, numbers, is_exact, strides, strict=True)]):
        _run_one(*each)
    return op


def _span(band: Band, loop: Counted) -> int | None:
    """How often it goes round, if that is always the same."""
    lower, upper, step = map(band.integers.read, bounds_of(loop))
    span = upper - lower
    return -(-span.constant // step.constant) if span.is_constant and step.is_constant else None


def _count(band: Band, host: Builder, loop: Counted) -> tuple[Index, bool]:
    lower, upper, step = bounds_of(loop)
    if not band.needs(bounds_of(loop)):
        return trip_count(host, *map(as_index, (lower, upper, step))), True
    span = band.highest(host, band.integers.read(upper) - band.integers.read(lower))
    if span is None or band.needs([step]):
        raise error(
            loop,
            f"{name_of_loop(loop)} has no greatest length that is known before the launch. Map "
            "only the loops around it.",
        )
    return trip_count(host, 0, span, as_index(step)), _span(band, loop) is not None


def _along_xyz(builder: Builder, sizes: Sequence[Index]) -> list[Index]:
    """The innermost is x, and all that are outside y share z."""
    *outer, y, x = 1, 1, *sizes
    return [x, y, reduce(builder.mul, outer) if outer else 1]


def _ids(builder: Builder, name: str, sizes: Sequence[Index]) -> list[Index]:
    x, y, z = (builder.id(name, axis) for axis in range(3))
    along = [*unflatten(builder, z, sizes[:-2]), y, x][-len(sizes) :] if sizes else []
    return [0 if size == 1 else id for id, size in zip(along, sizes, strict=True)]


def _run_one(loop: Counted, number: Index, is_exact: bool, stride: int | None) -> None:
    """Replaces a loop by its iteration of that number, and with a stride by later ones too."""
    builder, counter, (lower, upper, step) = Builder.before(loop), counter_of(loop), bounds_of(loop)
    at = builder.value(advanced(builder, lower, number, step))
    if stride is not None:
        bounds = at, upper, advanced(builder, 0, stride, step)
        add_loop(
            builder,
            bounds,
            (),
            lambda inner, at, _: copy_body(inner, loop, at, ()),
            counter.name_hint,
        )
    else:
        if not is_exact:
            builder = builder.when(builder.compare("slt", at, upper))
        counter.replace_all_uses_with(named(at, counter.name_hint) if number != 0 else at)
        for op in body_of(loop.body):
            op.detach()
            builder.keep(op)
    replace(loop)


def host_loops(root: Operation) -> Iterator[Counted]:
    """The outermost loops that a launch could stand in for."""
    for op in children(root):
        if isinstance(op, Counted):
            yield op
        elif op.name.startswith(("scf.", "func.", "builtin.")):
            yield from host_loops(op)


def _called_by_kernels(module: ModuleOp) -> list[Operation]:
    calls = find(module, func.CallOp)
    inner = (
        call
        for call in calls
        if is_in_kernel(call) or any(isinstance(op, scf.ParallelOp) for op in ancestors(call))
    )
    found = list[Operation](dict.fromkeys(map(callee_of, inner)))
    for function in found:
        found += {*map(callee_of, find(function, func.CallOp))}.difference(found)
    return found


@dataclass(frozen=True, kw_only=True)
class GpuMap(LoopPass):
    """Makes a gpu.launch of the outermost parallel loops. The innermost of them goes to x."""

    name = "gpu-map"
    blocks: int | None = option(
        None,
        "So many outer loops take a block for each iteration, and those inside its threads.",
    )
    threads: tuple[int, ...] = option(
        (), "The threads of a block along each loop, outermost first."
    )

    def __post_init__(self) -> None:
        if self.blocks is not None and self.blocks < 1:
            raise ValueError("blocks must be 1 or more")
        if min(self.threads, default=1) < 1 or math.prod(self.threads) > _MAX_THREADS:
            raise ValueError(f"a block has from 1 to {_MAX_THREADS} threads")

    def transform(self, prover: Prover, module: ModuleOp) -> None:
        on_device = _called_by_kernels(module)
        roots = [loop for loop in host_loops(module) if function_of(loop) not in on_device]
        refusals: list[tuple[Operation | None, str]] = []
        nests = [loop for root in roots for loop in self._nests(prover, root, refusals)]
        if not nests:
            self.refuse(*(refusals or [(None, "no loop is left outside the kernels")])[0])
        for loop, plan in [(loop, self._plan(prover, loop)) for loop in nests]:
            launch(prover, loop, plan)

    def _nests(
        self, prover: Prover, loop: Counted, refusals: list[tuple[Operation | None, str]]
    ) -> Iterator[Counted]:
        if self.chooses(loop):
            if not (why := why_serial(prover, loop)):
                yield loop
                return
            refusals.append((loop, f"{name_of_loop(loop)} is not parallel: {why}"))
            if self.is_choosing:
                self.refuse(*refusals[-1])
        if isinstance(loop, scf.ForOp):
            for inner in host_loops(loop):
                yield from self._nests(prover, inner, refusals)
        elif self.is_choosing and any(map(self.chooses, loops_in(loop)[1:])):
            self.refuse(loop, f"{name_of_loop(loop)} is an scf.parallel, and so a kernel itself")

    def _plan(self, prover: Prover, outer: Counted) -> Plan:
        band = parallel_band(prover, outer)
        if self.blocks is None and not self.threads:
            return default_plan(band)
        blocks = self.blocks or 0
        if len(band) < (depth := blocks + len(self.threads)):
            if len(whole := band_at(prover, outer)) == len(band):
                self.refuse(outer, f"it needs {depth} parallel loops, but {why_it_ends(band[-1])}")
            serial = whole[len(band)]
            self.refuse(
                serial, f"{name_of_loop(serial)} is not parallel: {why_serial(prover, serial)}"
            )
        if self.threads:
            return Plan(blocks, self.threads)
        inner = band[blocks : blocks + min(blocks, 3)]
        lengths = tuple(most_along(counter_of(loop)) or 0 for loop in inner)
        fits = 0 < math.prod(lengths) <= _MAX_THREADS
        return Plan(blocks, lengths if fits else _SHAPES[len(inner)])
