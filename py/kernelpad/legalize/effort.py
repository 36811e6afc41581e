"""Estimates the work of one thread of a kernel, in ops of about the cost of an f32 addition."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.dialects import memref, scf
from xdsl.ir import Operation, SSAValue

from kernelpad.executable.effort import FUNCTIONS, GUESSED_TRIPS, Effort, Formula, Loop, Tally
from kernelpad.ir.builder import children, constant_of, walk
from kernelpad.ir.dialects import gpu
from kernelpad.ir.dialects.gpu_collectives import Collective
from kernelpad.ir.dialects.gpu_launch import FuncOp
from kernelpad.ir.types import LANES, is_vector, scalar_of, shape_of
from kernelpad.ir.unit import Options
from kernelpad.legalize.tally import tallies_of

_ACCESS, _ATOMIC, _BARRIER, _COLLECTIVE = 8, 64, 32, 128
# Of plain arithmetic, a division and a math function. The wide types are done in software.
_WEIGHTS = {"f64": (64, 512, 2048), "i64": (4, 256, 256)}
_NATIVE_WEIGHTS = 1, 8, 32


def effort_of(function: FuncOp, options: Options) -> Effort:
    ops = walk(function)
    needed: set[SSAValue] = set()
    for op in reversed(ops):
        if is_loop(op):
            needed.update(_bounds(op))
        elif op.results and op.results[0] in needed:
            needed.update(_inputs(op))
    formulas: list[Formula] = [("constant", None)]
    places: dict[SSAValue, int] = {}

    def define(value: SSAValue, *formula: Any) -> None:
        if value in needed:
            places[value] = len(formulas)
            formulas.append(formula)

    for parameter in function.parameters:
        define(parameter, "argument", parameter.index)
    for op in ops:
        if isinstance(op, scf.ForOp):
            define(op.body.block.args[0], "counter", places.get(op.lb, 0), places.get(op.ub, 0))
        elif isinstance(op, gpu.IdOp):
            define(op.results[0], op.name, op.axis)
        elif op.name == "arith.constant" and op.results[0] in needed:
            define(op.results[0], "constant", constant_of(op.results[0]))
        elif inputs := _inputs(op):
            define(op.results[0], op.name, *(places.get(value, 0) for value in inputs))
    tallies = tallies_of(function)
    loops = _loops_in(function, places, tallies, options)
    return Effort(tuple(formulas), own_ops(function, options), loops, tallies[function])


def is_loop(op: Operation) -> bool:
    return isinstance(op, scf.ForOp | scf.WhileOp)


def _bounds(loop: Operation) -> Sequence[SSAValue]:
    if isinstance(loop, scf.ForOp):
        return loop.operands[:3]
    compared = (value for op in _own(loop) if op.name == "arith.cmpi" for value in op.operands)
    return [value for value in compared if not is_vector(value)]


def _inputs(op: Operation) -> Sequence[SSAValue]:
    if op.name == "arith.select":
        return op.operands[1:]
    return op.operands if op.name in FUNCTIONS or op.name == "memref.dim" else ()


def _own(op: Operation) -> list[Operation]:
    """The ops inside it, down to and with the next loops. Every branch counts."""
    found = children(op)
    for each in found:
        if each.regions and not is_loop(each):
            found += children(each)
    return found


def _loops_in(
    op: Operation,
    places: Mapping[SSAValue, int],
    tallies: Mapping[Operation, Tally],
    options: Options,
) -> tuple[Loop, ...]:
    return tuple(
        Loop(
            isinstance(loop, scf.ForOp),
            tuple(places.get(value, 0) for value in _bounds(loop)),
            own_ops(loop, options),
            _loops_in(loop, places, tallies, options),
            tallies[loop],
        )
        for loop in filter(is_loop, _own(op))
    )


def own_ops(op: Operation, options: Options) -> int:
    """In going once through its regions, without the loops in them."""
    return sum(_weight(each, options) for each in _own(op))


def _weight(op: Operation, options: Options) -> int:
    name = op.name
    if "atomic_rmw" in name:
        return _ATOMIC
    if name == "gpu.barrier" or isinstance(op, Collective):
        return _BARRIER if name == "gpu.barrier" else _COLLECTIVE
    if isinstance(op, memref.CopyOp):
        return 2 * _ACCESS * math.prod(n or GUESSED_TRIPS for n in shape_of(op.source.type))
    values = [*op.operands, *op.results]
    lanes = LANES if any(map(is_vector, values)) else 1
    if name.endswith((".load", ".store")):
        return lanes * _ACCESS
    if not name.startswith(("arith.", "math.")) or name in ("arith.constant", "arith.select"):
        return int(name != "arith.constant")
    types = {scalar_of(value) for value in values} - ({"f64"} if options.f64 == "f32" else set())
    plain, division, function = next(
        (w for t, w in _WEIGHTS.items() if t in types), _NATIVE_WEIGHTS
    )
    is_division = "div" in name or "rem" in name
    return lanes * (function if name.startswith("math.") else division if is_division else plain)
