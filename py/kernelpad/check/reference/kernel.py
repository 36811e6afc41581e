"""Runs one kernel or one outermost parallel loop, a chunk of threads at a time."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects import memref, scf
from xdsl.ir import Operation, OpResult, SSAValue

from kernelpad.check.reference import control, memory, threads, views
from kernelpad.check.reference.arithmetic import DTYPES
from kernelpad.check.reference.checker import Checker
from kernelpad.check.reference.frames import (
    CHUNK,
    Chunk,
    Frame,
    Launch,
    Task,
    Touch,
    coordinates,
    unflatten,
)
from kernelpad.check.reference.groups import Groups
from kernelpad.check.reference.regions import StepMaker, Translator, known
from kernelpad.check.reference.shake import Disturbance
from kernelpad.check.reference.values import Ref, Storage, spread
from kernelpad.ir.builder import captured_by, terminator_of, walk
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.dialects import gpu_launch
from kernelpad.ir.symbols import resolve, symbol_name
from kernelpad.ir.traits import (
    accesses_of,
    allocated_by,
    is_arithmetic,
    is_structure,
    is_view,
    shares_memory,
)
from kernelpad.ir.types import in_workgroup_space, is_memref, scalar_of, shape_of

MAX_THREADS = 1 << 32
MAX_BLOCK = 1 << 22
_OWN_ELEMENTS = 1 << 24  # Of private or workgroup memory, in one chunk.
_LIKELY_SIZE = 256

_IN_LOOPS = {**control.STEPS, **views.STEPS, **memory.STEPS}
_IN_KERNELS = {**_IN_LOOPS, **threads.STEPS}


@dataclass(frozen=True)
class Host:
    """What kernels need of the program that launches them."""

    find_global: Callable[[Operation], Ref]
    print: Callable[[str], object]
    checker: Checker | None = None
    shake: Disturbance | None = None
    spend: Callable[[int], None] | None = None  # Hears of the work done, in ops of host code.
    touch: Touch | None = None


def _maker_of(makers: Mapping[str, StepMaker], op: Operation) -> StepMaker | None:
    return views.view_step if is_view(op) else makers.get(op.name)


def can_run(loop: scf.ParallelOp) -> bool:
    """False for one that prints, calls or launches: the host takes its iterations in turn."""
    return all(
        is_arithmetic(op)
        or is_structure(op)
        or (_maker_of(_IN_LOOPS, op) and op.name != "func.call")
        for op in walk(loop)
    )


class Kernel:
    """Its `inputs` are the parameters of a `gpu.func`, or what a launch or a loop captures."""

    def __init__(self, op: Operation, host: Host) -> None:
        self._op, self._host = op, host
        is_kernel = not isinstance(op, scf.ParallelOp)
        self._translator = Translator(
            partial(_maker_of, _IN_KERNELS if is_kernel else _IN_LOOPS),
            host.shake,
            host.spend,
            is_kernel,
        )
        self._body = self._translator.body(op.regions[0])
        self.inputs = list(op.parameters) if isinstance(op, gpu_launch.FuncOp) else captured_by(op)
        self._slots = self._translator.slots(self.inputs)
        self._targets = _targets(op, self.inputs)
        self._name = _name(op)
        self._own = _own_elements(op)

    def launch(
        self, site: Operation, grid: tuple[int, ...], block: tuple[int, ...], inputs: Sequence[Any]
    ) -> Task:
        if min(*grid, *block) < 0:
            raise Fault(
                f"a grid of {grid} and a block of {block} cannot run. Sizes must not be negative."
            )
        if math.prod(block) > MAX_BLOCK:
            raise Fault(f"a block of {block} is over the limit of {MAX_BLOCK} threads.")

        def describe(thread: int) -> str:
            which, within = divmod(thread, math.prod(block))
            return f"thread {coordinates(within, block)} of block {coordinates(which, grid)}"

        host = self._host
        launch = Launch(
            "kernel",
            self._name,
            site,
            grid,
            block,
            describe,
            host.find_global,
            host.checker,
            host.touch,
        )
        with self._running(launch, inputs) as frames:
            for frame in frames:
                for value, slot in zip(self.inputs, self._slots, strict=True):
                    if in_workgroup_space(value.type) and frame.values[slot] is not None:
                        frame.values[slot] = views.for_each_block(frame, frame.values[slot])
                yield from self._body.run(frame)
                yield

    def loop(self, operands: Sequence[Any], inputs: Sequence[Any]) -> Task:
        """Ends with the loop's results."""
        op, host = self._op, self._host
        assert isinstance(op, scf.ParallelOp)
        numbers = [*map(_number, op.operands, operands)]
        lower, upper, steps, totals = control.split_bounds(op, numbers)
        extents, totals = [*map(control.trip_count, lower, upper, steps)], list(totals)

        def counters(iterations: Any) -> list[Any]:
            return control.counters_at(unflatten(iterations, extents), lower, steps)

        def describe(thread: int) -> str:
            return f"iteration ({', '.join(map(str, counters(np.int64(thread))))})"

        *outer, y, x = [1, *map(int, extents)]
        block, end = (x, y, math.prod(outer)), terminator_of(op.body)
        launch = Launch(
            "parallel",
            self._name,
            op,
            (1, 1, 1),
            block,
            describe,
            host.find_global,
            host.checker,
            host.touch,
        )
        with self._running(launch, inputs) as frames:
            for frame in frames:
                terms = yield from self._body.run(frame, counters(frame.threads))
                for number, (term, region) in enumerate(zip(terms, end.regions, strict=True)):
                    combine = self._translator.combiner(region, end)(frame)
                    groups = Groups(np.zeros(frame.count, np.int8))
                    term = spread(known(frame, term, end), frame.count)
                    total = yield from groups.reduce(combine, term)
                    totals[number] = yield from combine(groups.firsts, totals[number], total)
                yield
        return [total.item() for total in totals]

    @contextmanager
    def _running(self, launch: Launch, inputs: Sequence[Any]) -> Iterator[Iterator[Frame]]:
        """Gives a frame for each chunk."""
        if launch.threads > MAX_THREADS:
            raise Fault(f"{launch.threads} threads are over the CPU's limit of 2^32. Use fewer.")
        values, checker = self._translator.initial.copy(), self._host.checker
        for slot, value, given in zip(self._slots, self.inputs, inputs, strict=True):
            values[slot] = _number(value, given)

        def frames() -> Iterator[Frame]:
            size = self._chunk_size(launch, inputs) if launch.threads else 1
            starts = range(0, launch.threads, size)
            shake = self._host.shake
            for first in reversed(starts) if shake and shake.reorders else starts:
                chunk = Chunk(launch, first, min(size, launch.threads - first))
                if checker:
                    checker.start_chunk(chunk)
                yield Frame(chunk, chunk.threads, values.copy())

        if checker:
            checker.start_launch(launch, self._written(inputs))
        try:
            yield frames()
        finally:
            launch.printed.sort(key=lambda printed: printed[:3])
            if launch.printed:
                self._host.print("".join(printed[3] for printed in launch.printed))
            if checker:
                checker.finish_launch()

    def _chunk_size(self, launch: Launch, inputs: Sequence[Any]) -> int:
        pairs = zip(self.inputs, inputs, strict=True)
        shared = sum(
            ref.storages[0].size for value, ref in pairs if ref and in_workgroup_space(value.type)
        )
        each_block = 1 + shared + self._own[0] + self._own[1] * launch.block_size
        blocks = min(CHUNK // launch.block_size, _OWN_ELEMENTS // each_block)
        return max(1, blocks) * launch.block_size

    def _written(self, inputs: Sequence[Any]) -> set[Storage] | None:
        if self._targets is None:
            return None
        given = dict(zip(self.inputs, inputs, strict=True))
        refs = (given.get(each) or self._host.find_global(each) for each in self._targets)
        return {storage for ref in refs for storage in ref.storages}


def _number(value: SSAValue, given: Any) -> Any:
    return given if given is None or isinstance(given, Ref) else DTYPES[scalar_of(value)](given)


def _name(op: Operation | None) -> str:
    while op is not None and symbol_name(op) is None:
        op = op.parent_op()
    return (op and symbol_name(op)) or "kernel"


def _own_elements(kernel: Operation) -> tuple[int, int]:
    """About how much memory it allocates for each block, and for each thread."""
    totals = [0, 0]
    for op in walk(kernel):
        for array in allocated_by(op):
            sizes = (_LIKELY_SIZE if size is None else size for size in shape_of(array.type))
            totals[not in_workgroup_space(array.type)] += math.prod(sizes)
    return totals[0], totals[1]


def _targets(kernel: Operation, inputs: Sequence[SSAValue]) -> set[Any] | None:
    """The inputs and the globals that it might write, or None if that could be any."""
    pending: list[SSAValue] = []
    for op in walk(kernel):
        if op.name == "func.call":
            return None
        if op.name in memory.STEPS:
            pending += [access.array for access in accesses_of(op) if access.writes]
    found: set[Any] = set()
    outer, seen = set(inputs), set(pending)
    while pending:
        value = pending.pop()
        op = value.op if isinstance(value, OpResult) else None
        if value in outer:
            found.add(value)
        elif isinstance(op, memref.GetGlobalOp):
            found.add(resolve(op, op.name_))
        elif op and (shares_memory(op) or op.name == "arith.select"):
            pending += (sources := set(filter(is_memref, op.operands)) - seen)
            seen |= sources
        elif not (op and allocated_by(op)):
            return None
    return found
