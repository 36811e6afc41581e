"""Unrolling, which keeps the order of the iterations and so is always legal."""

from dataclasses import dataclass
from functools import partial

from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp

from kernelpad.analysis.trips import Counted, length, trip_count
from kernelpad.ir.builder import Builder, Index, as_index, constant_of, walk
from kernelpad.ir.limits import MAX_UNROLLED
from kernelpad.ir.origins import keep
from kernelpad.lab.loops.choice import LoopPass, option
from kernelpad.lab.loops.forms import (
    Values,
    add_loop,
    advanced,
    bounds_of,
    copy_body,
    counter_of,
    guarded,
    initial_of,
    loops_in,
    name_of_loop,
    normalised,
    replace_loop,
)
from kernelpad.lab.loops.headroom import assert_headroom
from kernelpad.loops.integers import LoopIntegers
from kernelpad.loops.proof import Prover
from kernelpad.loops.shapes import ancestors
from kernelpad.loops.sizes import most_along


@dataclass(frozen=True, kw_only=True)
class Unroll(LoopPass):
    """Repeats the body of the innermost loops, or of those chosen, for several iterations."""

    name = "unroll"
    factor: int | None = option(
        None,
        "Copies of the body. A second loop takes any remainder. Without it, the loop is unrolled "
        "whole.",
    )

    def __post_init__(self) -> None:
        if self.factor is not None and self.factor < 1:
            raise ValueError("factor must be 1 or more")

    def transform(self, prover: Prover, module: ModuleOp) -> None:
        is_taken = self.chooses if self.is_choosing else lambda loop: len(loops_in(loop)) == 1
        room = MAX_UNROLLED
        for loop in map(normalised, [*filter(is_taken, reversed(loops_in(module)))]):
            if (copies := self.factor or _most_trips(loop)) is None:
                self.refuse(loop, f"the length of {name_of_loop(loop)} is not known. Give a factor")
            if (room := room - copies * len(walk(loop))) < 0:
                self.refuse(
                    loop,
                    f"{copies:,} copies of {name_of_loop(loop)} would pass the limit of "
                    f"{MAX_UNROLLED:,} ops. Give a smaller factor",
                )
            around = [op for op in ancestors(loop) if isinstance(op, Counted)][:1]
            for each in (*around, *loops_in(loop)):
                keep(each)
            assert_headroom(Builder.before(loop), loop, *bounds_of(loop)[1:])
            replace_loop(loop, (_by_factor if self.factor else _wholly)(loop, copies))


def _exact_trips(loop: Counted) -> int | None:
    integers, (lower, upper, step) = LoopIntegers(), bounds_of(loop)
    span, stride = integers.read(upper) - integers.read(lower), constant_of(step)
    return length(range(0, span.constant, stride)) if span.is_constant and stride else None


def _most_trips(loop: Counted) -> int | None:
    exact = _exact_trips(loop)
    return most_along(counter_of(loop)) if exact is None else exact


def _copies(
    builder: Builder,
    loop: Counted,
    start: Index,
    count: int,
    carried: Values,
    *,
    is_ragged: bool = False,
) -> Values:
    _, upper, step = bounds_of(loop)
    for number in range(count):
        at = builder.value(advanced(builder, start, number, step))
        tests = [builder.compare("slt", at, upper)] if is_ragged else []
        carried = guarded(
            builder, tests, carried, partial(copy_body, loop=loop, at=at, carried=carried)
        )
    return carried


def _wholly(loop: Counted, count: int) -> Values:
    lower, is_ragged = bounds_of(loop)[0], _exact_trips(loop) is None
    return _copies(Builder.before(loop), loop, lower, count, initial_of(loop), is_ragged=is_ragged)


def _by_factor(loop: Counted, factor: int) -> Values:
    builder, (lower, upper, step) = Builder.before(loop), map(as_index, bounds_of(loop))
    if (trips := _exact_trips(loop)) is not None:
        whole, has_rest = trips - trips % factor, bool(trips % factor)
    else:
        trips = builder.value(trip_count(builder, lower, upper, step))
        whole, has_rest = builder.sub(trips, builder.compute("arith.remui", trips, factor)), True
    middle, carried = advanced(builder, lower, whole, step), initial_of(loop)
    parts = [(lower, middle, factor)] * (whole != 0) + [(middle, upper, 1)] * has_rest
    for start, end, copies in parts:
        carried = add_loop(
            builder,
            (start, end, advanced(builder, 0, copies, step)),
            carried,
            lambda inner, at, carried, copies=copies: _copies(inner, loop, at, copies, carried),
            counter_of(loop).name_hint,
            is_parallel=isinstance(loop, scf.ParallelOp),
        ).results
    return carried
