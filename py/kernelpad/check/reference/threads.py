"""Steps that need a kernel around them: ids, barriers, collectives and `gpu.printf`."""

import math
from typing import Any

import numpy as np
from xdsl.ir import Operation

from kernelpad.check.reference.frames import Frame, Step, Task
from kernelpad.check.reference.groups import Groups
from kernelpad.check.reference.regions import StepMaker, Translator
from kernelpad.check.reference.values import ZERO, Array, Lanes, spread
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.dialects.gpu import ID_OPS
from kernelpad.ir.printf import format_values
from kernelpad.ir.types import scalar_of

MAX_PRINTS = 1 << 21


def _coordinate(numbers: Array, sizes: tuple[int, ...], axis: int, scale: int) -> Lanes:
    if sizes[axis] == 1:
        return ZERO
    above = numbers // (scale * math.prod(sizes[:axis]))
    if above[0] == above[-1]:
        return above[0] % sizes[axis]
    return above - above // sizes[axis] * sizes[axis]


def _id(translator: Translator, op: Any) -> Step:
    axis, result = op.axis, translator.slot(op.results[0])

    def thread_id(frame: Frame) -> Lanes:
        return _coordinate(frame.threads, frame.chunk.launch.block, axis, 1)

    def block_id(frame: Frame) -> Lanes:
        launch = frame.chunk.launch
        return _coordinate(frame.threads, launch.grid, axis, launch.block_size)

    def block_dim(frame: Frame) -> Lanes:
        return np.int64(frame.chunk.launch.block[axis])

    compute = {
        "gpu.thread_id": thread_id,
        "gpu.block_id": block_id,
        "gpu.block_dim": block_dim,
        "gpu.grid_dim": lambda frame: np.int64(frame.chunk.launch.grid[axis]),
        "gpu.global_id": lambda frame: block_id(frame) * block_dim(frame) + thread_id(frame),
    }[op.name]

    def step(frame: Frame) -> None:
        frame.values[result] = compute(frame)

    return step


def _barrier(translator: Translator, op: Operation) -> Step:
    """Lanes run in step, so there is nothing to wait for."""

    def barrier(frame: Frame) -> None:
        chunk = frame.chunk
        is_everyone = frame.count == len(chunk.threads)
        blocks = slice(None) if is_everyone else chunk.block_of(frame.threads)
        if checker := chunk.launch.checker:
            checker.barrier(frame, op, blocks)
        chunk.passed[blocks] += 1

    return barrier


def _shuffle(translator: Translator, op: Any) -> Step:
    get, put, mode = translator.getter(op.operands, op), translator.setter(op), op.mode.data

    def shuffle(frame: Frame) -> None:
        value, offset, width = get(frame)
        threads, size = frame.threads, frame.chunk.launch.block_size
        within = threads % size
        lane = within % (np.int64(1) << np.frexp(np.maximum(width, 1) - 1)[1].astype(np.int64))
        source = {"xor": lane ^ offset, "up": lane - offset, "down": lane + offset}.get(
            mode, offset
        )
        valid = (source >= 0) & (source < width)
        wanted = threads - lane + source
        found = np.minimum(np.searchsorted(threads, wanted), frame.count - 1)
        exists, is_here = valid & (within - lane + source < size), threads[found] == wanted
        result = np.where(exists & is_here, spread(value, frame.count)[found], value)
        if checker := frame.chunk.launch.checker:
            checker.exchanged(frame, op)
            if (is_away := exists & ~is_here).any():
                result = checker.shuffled_from_away(frame, op, result, is_away, wanted)
        put(frame, [result, valid])

    return shuffle


def _reduce(translator: Translator, op: Any) -> Step:
    get, put = translator.getter(op.operands, op), translator.setter(op)
    function = op.combiner and translator.binary(op.combiner, op.value.type)
    by_region = None if function else translator.combiner(op.body, op)

    def by_name(lanes: Array, a: Lanes, b: Lanes) -> Task:
        yield
        return function(a, b)

    def reduce(frame: Frame) -> Task:
        (value,), launch = get(frame), frame.chunk.launch
        within = frame.threads % launch.block_size
        if launch.checker:
            launch.checker.exchanged(frame, op)
        if op.name == "gpu.all_reduce":
            firsts = frame.threads - within
            if launch.checker:
                launch.checker.require_everyone(frame, op)
        else:
            firsts = frame.threads - within % (op.size * op.stride) + within % op.stride
        groups, combine = Groups(firsts), by_region(frame) if by_region else by_name
        totals = yield from groups.reduce(combine, spread(value, frame.count))
        put(frame, [groups.unsort(totals[groups.group])])

    return reduce


def _printf(translator: Translator, op: Any) -> Step:
    get, types = translator.getter(op.operands, op), [scalar_of(value) for value in op.operands]

    def printf(frame: Frame) -> None:
        chunk, launch = frame.chunk, frame.chunk.launch
        if len(launch.printed) + frame.count > MAX_PRINTS:
            raise Fault(f"one launch prints over the limit of {MAX_PRINTS} times. Print less.")
        columns = (
            frame.threads // launch.block_size,
            chunk.passed[chunk.block_of(frame.threads)],
            frame.threads,
            *(spread(value, frame.count) for value in get(frame)),
        )
        for block, passed, thread, *values in zip(*(c.tolist() for c in columns), strict=True):
            text = format_values(op.format.data, values, types)
            launch.printed.append((block, passed, thread, text))

    return printf


STEPS: dict[str, StepMaker] = {
    **{op.name: _id for op in ID_OPS},
    "gpu.barrier": _barrier,
    "gpu.shuffle": _shuffle,
    "gpu.all_reduce": _reduce,
    "gpu.subgroup_reduce": _reduce,
    "gpu.printf": _printf,
}
