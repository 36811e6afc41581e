"""Follows a kernel's values as a driver can: lane by lane, through memory and round its loops."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import VectorType
from xdsl.ir import Block, Operation, Region, SSAValue

from kernelpad.ir.builder import constant_of, producer, walk
from kernelpad.ir.dialects.device_ops import StoreLaneOp
from kernelpad.ir.dialects.vector import ShuffleOp
from kernelpad.ir.traits import is_arithmetic
from kernelpad.ir.types import LANES, in_workgroup_space, is_vector, memref_type, scalar_of
from kernelpad.legalize.guards import forms
from kernelpad.legalize.guards.forms import Form, Names, Rank
from kernelpad.legalize.guards.hazards import Hazards

_SHORT_LOOP = 200  # Ops. Four turns of such a loop are followed, and two of a longer one.
_CHOICES = {
    *(f"arith.{name}" for name in ("select", "maximumf", "minimumf", "maxnumf", "minnumf")),
    "math.clampf",
}
_WHOLE = {f"math.{name}" for name in ("floor", "ceil", "trunc", "round", "roundeven")}


class Integer(NamedTuple):
    """Anything that is no f32. Two addresses are compared as these."""

    name: int  # 0 for a constant.
    offset: int = 0


Lane = Form | Integer
Lanes = Sequence[Lane]


def find_hazards(function: Operation) -> Hazards:
    return _Trace(function.regions[0]).hazards


class _Trace:
    def __init__(self, body: Region) -> None:
        self._names = Names()
        self.hazards = hazards = Hazards(self._names)
        self._rules: dict[str, Callable[..., Form]] = {
            "arith.addf": hazards.add,
            "arith.subf": hazards.subtract,
            "arith.mulf": hazards.multiply,
            "arith.divf": hazards.divide,
            "math.fma": hazards.fma,
        }
        self._lanes: dict[SSAValue, Lanes] = {}
        self._stored: dict[SSAValue, dict[Integer, tuple[Lane, Block | None]]] = {}
        self._barriers = 0
        self._is_repeating = False
        for argument in body.block.args:
            is_float = scalar_of(argument) == "f32"
            name = self._names.of(argument)
            self._lanes[argument] = [
                forms.leaf(name, Rank.PARAMETER) if is_float else Integer(name)
            ]
        self._run(body, self._read(body.block.args))

    def _read(self, values: Sequence[SSAValue]) -> list[Lanes]:
        return [
            [forms.guarded(x) if isinstance(x, Form) else x for x in self._lanes[value]]
            if value in self.hazards.values
            else self._lanes[value]
            for value in values
        ]

    def _run(self, region: Region, arguments: Sequence[Lanes] = ()) -> list[Lanes]:
        """Gives what the terminator takes."""
        self._lanes.update(zip(region.block.args, arguments, strict=True))
        *ops, end = region.block.ops
        for op in ops:
            self._lanes.update(zip(op.results, self._step(op), strict=True))
        return self._read(end.operands)

    def _step(self, op: Operation) -> Sequence[Lanes]:
        operands = self._read(op.operands)
        if op.name == "arith.constant":
            number, type = constant_of(op.results[0]), scalar_of(op.results[0])
            if type == "f32":
                return [[forms.constant(self._names, number)]]
            return [[Integer(0, number) if isinstance(number, int) else self._fresh(number)]]
        if is_arithmetic(op) and len(op.results) == 1:
            count = LANES if is_vector(op.results[0]) else 1
            lanes = zip(*([*x] * (count // len(x)) for x in operands), strict=True)
            return [[self._compute(op, each) for each in lanes]]
        if op.regions:
            return self._control(op, operands)
        match op.name:
            case "vector.broadcast":
                return [[operands[0][0]] * LANES]
            case "vector.from_elements":
                return [[lanes[0] for lanes in operands]]
            case "vector.extract":
                lane = constant_of(op.operands[1])
                vector = operands[0]
                return [[vector[lane] if lane in range(LANES) else self._choose(vector)]]
            case "gpu.barrier":
                self._barriers += 1
                self._stored = {
                    a: each for a, each in self._stored.items() if not in_workgroup_space(a.type)
                }
        if isinstance(op, ShuffleOp):
            return [[*operands[0], *operands[1]][op.start.value.data :][:LANES]]
        if isinstance(op, memref.LoadOp):
            places = self._places(op.memref, operands[1:])
            return [[self._load(op, place) for place in places]]
        if isinstance(op, memref.StoreOp | StoreLaneOp):
            for place, x in zip(self._places(op.memref, operands[2:]), operands[0], strict=True):
                self._store(op, place, x)
        key = op, *(_identity(x) for lanes in operands for x in lanes)
        return [
            [self._fresh(result, lane, *key) for lane in range(LANES if is_vector(result) else 1)]
            for result in op.results
        ]

    def _fresh(self, *key: Hashable) -> Integer:
        return Integer(self._names.of(*key))

    def _form(self, x: Lane) -> Form:
        if isinstance(x, Form):
            return x
        return forms.leaf(x.name if x.name and not x.offset else self._names.of(x))

    def _choose(self, options: Lanes, *key: Hashable) -> Lane:
        if all(option is options[0] for option in options):
            return options[0]
        name = self._names.of("choice", *key, *map(_identity, options))
        if not any(isinstance(option, Form) for option in options):
            return Integer(name)
        return forms.one_of(name, [*map(self._form, options)])

    def _compute(self, op: Operation, operands: Lanes) -> Lane:
        if op.name == "arith.bitcast":
            return operands[0]
        if op.name == "arith.select":
            return self._choose(operands[1:], _identity(operands[0]))
        if scalar_of(op.operands[0]) == "f32":
            return self._compute_float(op, [*map(self._form, operands)])
        a, b = operands[0], operands[-1]
        if isinstance(a, Integer) and isinstance(b, Integer) and (sum := self._affine(op, a, b)):
            return sum
        result = self._fresh(op.name, *map(_identity, operands))
        if op.name not in ("arith.sitofp", "arith.uitofp") or scalar_of(op.results[0]) != "f32":
            return result
        if producer(op.operands[0], "arith.fptosi", "arith.fptoui"):  # Or -0.5 would give -0.
            self.hazards.values[op.operands[0]] = None
        return replace(self._form(result), traits=forms.CONVERSION | forms.ORDERED)

    def _compute_float(self, op: Operation, operands: Sequence[Form]) -> Lane:
        if rule := self._rules.get(op.name):
            return rule(op, *operands)
        x = operands[0]
        if op.name == "arith.negf":
            return forms.negated(x)
        if op.name in _CHOICES:
            return self._choose(operands, op.name)
        result = forms.leaf(self._names.of(op.name, *map(_identity, operands)))
        if op.name in _WHOLE:  # It is nearly x, so x - floor(x) leaves a residue.
            result.terms |= forms.whole_terms(x)
            result.traits = x.traits & (forms.CONVERSION | forms.ORDERED)
        elif op.name in ("math.absf", "math.copysign"):
            result.traits, result.rank = x.traits, x.rank
            if forms.FIXED in x.terms:
                result.terms[forms.FIXED] = x.terms[forms.FIXED]
        elif op.name in ("arith.fptosi", "arith.fptoui"):
            self.hazards.to_integer(op, x)
        elif op.name == "arith.cmpf":
            self.hazards.compare(op, *operands)
        elif op.name.startswith("math.") and scalar_of(op.results[0]) == "f32":
            self.hazards.call(op, operands)
        return result

    def _affine(self, op: Operation, a: Integer, b: Integer) -> Integer | None:
        match op.name:
            case "arith.index_cast":
                return a
            case "arith.addi":
                name = self._names.of_sum(a.name, b.name) if a.name and b.name else a.name + b.name
                return Integer(name, a.offset + b.offset)
            case "arith.subi" if not b.name:
                return Integer(a.name, a.offset - b.offset)
            case "arith.muli" if not a.name or not b.name:
                return self._times(a, b.offset) if a.name else self._times(b, a.offset)
        return None

    def _times(self, x: Integer, factor: int) -> Integer:
        return Integer(x.name and self._names.of(x.name, factor), x.offset * factor % 2**32)

    def _places(self, array: SSAValue, indices: Sequence[Lanes]) -> list[Integer]:
        """An array of vectors takes a second index for one lane."""
        first = indices[0][0]
        start = first if isinstance(first, Integer) else self._fresh(first.name)
        if not isinstance(memref_type(array).element_type, VectorType):
            return [start]
        start = self._times(start, LANES)
        lanes = [_identity(indices[1][0])[1]] if indices[1:] else range(LANES)
        return [Integer(start.name, start.offset + lane) for lane in lanes]

    def _load(self, op: memref.LoadOp, place: Integer) -> Lane:
        array, stored = op.memref, self._stored.get(op.memref, {})
        if place in stored:
            return stored[place][0]
        is_shared = in_workgroup_space(array.type)
        x = self._fresh(array, place, is_shared and self._barriers)
        if stored and not is_shared and producer(array, "memref.alloca"):
            # A driver that unrolls further than we do may find any element's store.
            return self._choose([x, next(reversed(stored.values()))[0]])
        return x if place.name or scalar_of(op.res) != "f32" else forms.leaf(x.name, Rank.TABLE)

    def _store(self, op: memref.StoreOp | StoreLaneOp, place: Integer, x: Lane) -> None:
        stored = self._stored.setdefault(op.memref, {})
        old, block = stored.pop(place, (x, op.parent))
        is_conditional = block is not op.parent and not isinstance(op.parent_op(), scf.ForOp)
        stored[place] = self._choose([old, x]) if is_conditional else x, op.parent

    def _control(self, op: Operation, operands: Sequence[Lanes]) -> Sequence[Lanes]:
        if isinstance(op, scf.ForOp | scf.WhileOp):
            return self._loop(op, operands)
        arms = [self._run(region) for region in op.regions if region.blocks]
        return [
            [self._choose(options, op) for options in zip(*values, strict=True)]
            for values in zip(*arms, strict=True)
        ]

    def _loop(self, op: scf.ForOp | scf.WhileOp, operands: Sequence[Lanes]) -> Sequence[Lanes]:
        """Unrolls a few turns, of which only the first unrolls the loops within."""
        first = 3 if isinstance(op, scf.ForOp) else 0
        carried = [
            [self._enter(op, value, x) for x in lanes]
            for value, lanes in zip(op.operands[first:], operands[first:], strict=True)
        ]
        was_repeating, results = self._is_repeating, carried
        for turn in range(1 if was_repeating else 4 if len(walk(op)) < _SHORT_LOOP else 2):
            if isinstance(op, scf.ForOp):
                name, offset = _identity(operands[0][0])
                step = constant_of(op.step)
                counter = Integer(name, offset + turn * step) if step else self._fresh(op, turn)
                results = carried = self._run(op.body, [[counter], *carried])
            else:
                results = self._run(op.before_region, carried)[1:]
                carried = self._run(op.after_region, results)
            self._is_repeating = True
        self._is_repeating = was_repeating
        return results

    def _enter(self, loop: Operation, value: SSAValue, x: Lane) -> Lane:
        """A first value stands for later ones too. Its guard is cheaper here than in each turn."""
        if not isinstance(x, Form):
            return x
        if x.number == 0:  # Values that all start at zero have no more in common than that.
            return forms.leaf(self._names.fresh())
        if x.traits & forms.SUM and x.traits & forms.LITERAL and x.traits & forms.ORDERED:
            x = self.hazards.hide(loop, value, x)
        return replace(x, rank=Rank.VARYING, number=None)


def _identity(x: Lane) -> tuple[int, int]:
    return x if isinstance(x, Integer) else (x.name, 0)
