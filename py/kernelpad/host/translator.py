"""Writes the WebAssembly function for a host function, or for one loop of it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from kernelpad.executable import faults
from kernelpad.executable.code import ArrayType, Block, Function, Instruction
from kernelpad.executable.serial import FREE, GLOBALS, HEADER, ROOM, WORD
from kernelpad.host.arrays import ArrayOp
from kernelpad.host.log import Log
from kernelpad.host.numbers.arithmetic import INEXACT, compute, holder
from kernelpad.host.numbers.integers import widened, wrapped
from kernelpad.host.survey import ACCESSES, LOOPS, PRINTS
from kernelpad.host.views import (
    ORIGIN,
    Held,
    Kind,
    View,
    dense_strides,
    exchanged,
    index,
    joined,
    part_types,
    parts,
)
from kernelpad.host.wasm.resumable import Resumable
from kernelpad.host.wasm.values import I32, I64, Local, Value, constant, least, select
from kernelpad.ir.scalars import DIVISION_BY_ZERO, Arithmetic

_COSTS = dict.fromkeys(ACCESSES, 3) | {f"math.{name}": 40 for name in INEXACT}  # In fuel, if not 1.


class Callee(NamedTuple):
    function: Resumable
    parameters: Sequence[Kind]
    results: Sequence[Kind]
    is_recursive: bool = False


class Surroundings(Protocol):
    """What the functions of a module share."""

    log: Log
    has_loose_views: bool
    stack_bottom: Value
    is_exact: bool

    def callee(self, op: Instruction) -> Callee: ...

    def outlined(self, op: Instruction) -> tuple[Callee, Sequence[int]] | None:
        """The function of a loop, and what it captures, unless it is to be written in place."""
        ...

    def name_number(self, name: str) -> int: ...


class Translator:
    def __init__(self, around: Surroundings, source: Function, callee: Callee) -> None:
        self._around, self._source, self._callee, self._f = around, source, callee, callee.function
        self._values: dict[int, Any] = {}
        self._has_printed = False

    def function(self) -> None:
        body = self._source.body
        self._f.enter(_cost([body]))
        self._finish(self._block(body, joined(self._f.arguments, self._callee.parameters)))

    def loop(self, op: Instruction, captured: Sequence[int]) -> None:
        """The caller may have taken some turns, so the start need not be the one written."""
        self._f.enter(1)
        given = joined(self._f.arguments, self._callee.parameters)
        self._values |= zip(captured, given[len(op.operands) :], strict=True)
        operands, rank = given[: len(op.operands)], _rank(op)
        for at in range(1, 3 * rank):
            if self._source.registers[op.operands[at]] is not None:
                operands[at] = self._get(op.operands[at])
        self._finish(self._loop(op, operands))

    def _finish(self, results: Sequence[Held]) -> None:
        if self._has_printed:  # The way out of a recursion passes no other point.
            self._f.checkpoint()
        self._f.finish(parts(results, self._callee.results))

    def _get(self, register: int) -> Any:
        if (number := self._source.registers[register]) is None:
            return self._values[register]
        return constant(holder(self._scalar(register)), number)

    def _scalar(self, register: int) -> str:
        return str(self._source.types[register])

    def _kinds(self, registers: Iterable[int]) -> list[Kind]:
        return [self._source.types[each] for each in registers]

    def _block(self, block: Block, arguments: Sequence[Held] = ()) -> list[Any]:
        f = self._f
        self._values |= zip(block.arguments, arguments, strict=True)
        has_scratch = any(op.name == "memref.alloc" for op in block.instructions)
        marks = {at: f.let(ORIGIN.load(I64, at)) for at in (FREE, ROOM) * has_scratch}
        for op in block.instructions:
            results = self._instruction(op, [*map(self._get, op.operands)])
            self._values |= zip(op.results, results or (), strict=True)
        for address, mark in marks.items():
            f.store(ORIGIN, mark, address)
        return [*map(self._get, block.end.operands)]

    def _instruction(self, op: Instruction, operands: list[Any]) -> Sequence[Held] | None:
        f, around = self._f, self._around
        if op.is_arithmetic:
            return self._arithmetic(op, operands)
        if op.name in LOOPS:
            if not (outlined := around.outlined(op)):
                return self._loop(op, operands)
            return self._call(op, outlined[0], [*operands, *map(self._get, outlined[1])])
        if op.name in PRINTS:
            around.log.print(f, op, operands, [*map(self._scalar, op.operands)])
            self._has_printed = True
            return [f.let(operands[0] & 255) for _ in op.results]  # As `putchar` gives it.
        match op.name:
            case "func.call":
                return self._call(op, around.callee(op), operands)
            case "scf.if" | "scf.index_switch":
                return self._branch(op, operands[0])
            case "fail":
                return around.log.fail(f, op, (), ())
            case "cf.assert":
                with f.when(~operands[0]):
                    types = [*map(self._scalar, op.operands[1:])]
                    return around.log.fail(f, replace(op, name="fail"), operands[1:], types)
        return self._memory(op, operands)

    def _arithmetic(self, op: Instruction, operands: list[Any]) -> Sequence[Held]:
        if not isinstance(operands[-1], View):
            return self._compute(op, Arithmetic(**op.details), operands)
        condition, kinds = operands[0], self._kinds(op.results)
        pairs = zip(*(parts([view], kinds) for view in operands[1:]), strict=True)
        return joined([self._f.let(select(condition, *pair)) for pair in pairs], kinds)

    def _compute(
        self, op: Instruction, meaning: Arithmetic, operands: Sequence[Value]
    ) -> list[Value]:
        def refuse(test: Value) -> None:
            self._around.log.refuse(self._f, op, test, lambda: DIVISION_BY_ZERO)

        self._around.is_exact &= meaning.source != "f64" or meaning.mnemonic not in INEXACT
        return [*map(self._f.let, compute(self._f, meaning, operands, refuse))]

    def _memory(self, op: Instruction, operands: list[Any]) -> Sequence[Held] | None:
        f, around = self._f, self._around
        arrays = ArrayOp(f, op, around.log, around.has_loose_views)
        if op.name in ACCESSES:
            view, *indices = operands[op.details["array"] :]
            address = arrays.locate(view, indices, to_store=op.name != "memref.load")
            old = [f.let(view.load(address)) for _ in op.results]
            if op.name != "memref.load":
                f.store(address, self._stored(op, old, operands[0]), HEADER, view.width)
            return old
        match op.name:
            case "memref.alloc":
                return [arrays.allocate(operands, around.name_number(op.details["name"]))]
            case "memref.dealloc":
                return arrays.free(*operands)
            case "memref.copy":
                return arrays.copy(*operands)
            case "memref.get_global":
                (kind,), place = self._kinds(op.results), GLOBALS + WORD * op.details["global"]
                assert isinstance(kind, ArrayType)
                header = f.let(ORIGIN.load(I32, place))
                sizes = [index(size or 0) for size in kind.shape or ()]
                return [View(kind.element, header, index(0), sizes, dense_strides(f, sizes))]
        return arrays.derive(*operands)

    def _stored(self, op: Instruction, old: list[Value], given: Value) -> Value:
        if op.blocks:
            return self._block(op.blocks[0], old)[0]
        if combiner := op.details.get("combiner"):
            return self._compute(op, Arithmetic(**combiner), [*old, given])[0]
        return given

    def _call(self, op: Instruction, callee: Callee, operands: Sequence[Held]) -> list[Held]:
        f, around = self._f, self._around
        if callee.is_recursive:
            around.log.refuse(f, op, f.frame < around.stack_bottom, lambda: faults.TOO_DEEP)
        arguments = parts(operands, callee.parameters)
        return joined(
            f.invoke(callee.function, arguments, exchanged(callee.results)), callee.results
        )

    def _branch(self, op: Instruction, selector: Value) -> list[Held]:
        """A block for each case, then perhaps one for any other value."""
        f, kinds, cases = self._f, self._kinds(op.results), op.details["cases"]
        results = [*map(f.local, part_types(kinds))]

        def take(*blocks: Block) -> None:
            for block in blocks:
                f.set_all(results, parts(self._block(block), kinds))

        def search(arms: Sequence[tuple[int, Block]]) -> None:
            if half := len(arms) // 2:
                with f.when(selector < arms[half][0]) as test:
                    search(arms[:half])
                    f.otherwise(test)
                    return search(arms[half:])
            for case, block in arms:
                with f.when(selector.eq(case)):
                    take(block)
                    f.jump(whole)

        with f.when(selector) if op.name == "scf.if" else f.block() as whole:
            if op.name == "scf.if":
                take(op.blocks[0])
                f.otherwise(whole)
            else:
                search(sorted(zip(cases, op.blocks, strict=False), key=lambda arm: arm[0]))
            take(*op.blocks[len(cases) :])
        return joined(results, kinds)

    def _loop(self, op: Instruction, operands: list[Any]) -> list[Held]:
        f, rank = self._f, _rank(op)
        first = op.blocks[0]
        kinds = self._kinds(op.results if rank else first.arguments)
        state = [*map(f.variable, parts(operands[3 * rank :], kinds))]
        carried = joined(state, kinds)
        if not rank:
            with f.block() as end, f.metered_loop(_cost(op.blocks)) as loop:
                goes_on, *passed = self._block(first, carried)
                f.jump(end, ~goes_on)
                f.set_all(state, parts(self._block(op.blocks[1], passed), kinds))
                f.jump(loop)
            return passed

        def turn(counters: Sequence[Value]) -> None:
            if op.name == "scf.for":
                following = self._block(first, [*counters, *carried])
            else:
                sums = zip(op.blocks[1:], carried, self._block(first, counters), strict=True)
                following = [self._block(block, pair)[0] for block, *pair in sums]
            f.set_all(state, parts(following, kinds))

        self._count(op, operands[: 3 * rank], turn)
        return carried

    def _count(
        self, op: Instruction, bounds: Sequence[Value], turn: Callable[[Sequence[Value]], None]
    ) -> None:
        f, rank, is_unsigned = self._f, _rank(op), "unsigned_bits" in op.details
        type, below = self._scalar(op.operands[0]), "lt_u" if is_unsigned else "lt"
        bounds = [f.let(widened(each, type, is_unsigned or type == "i1")) for each in bounds]
        smallest = bounds[-1]
        for step in bounds[2 * rank : -1]:
            smallest = f.let(least(smallest, step))
        is_stuck = smallest.eq(0) if is_unsigned else smallest <= 0
        self._around.log.refuse(f, op, is_stuck, faults.bad_step, smallest)

        def nest(counters: list[Value]) -> None:
            if len(counters) == rank:
                return turn(counters)
            lower, upper, step = bounds[len(counters) :: rank]
            with f.when(lower.op(below, upper)):
                count: Local = f.variable(lower)
                with f.metered_loop(_cost(op.blocks)) as loop:
                    nest([*counters, f.let(wrapped(count, type))])
                    if step.constant == 1:
                        f.set(count, count + 1)
                        f.jump(loop, count.ne(upper))
                    else:  # The sum may wrap.
                        goes_on = f.let((upper - count).op("gt_u", step))
                        f.set(count, count + step)
                        f.jump(loop, goes_on)

        nest([])


def _rank(op: Instruction) -> int:
    """How many counters a loop has."""
    return {"scf.while": 0, "scf.for": 1}.get(op.name, len(op.blocks[0].arguments))


def own_instructions(blocks: Iterable[Block]) -> list[Instruction]:
    """Without those inside their loops."""
    ops = [op for block in blocks for op in block.instructions]
    return ops + [x for op in ops if op.name not in LOOPS for x in own_instructions(op.blocks)]


def _cost(blocks: Iterable[Block]) -> int:
    return 1 + sum(_COSTS.get(op.name, 1) for op in own_instructions(blocks))
