"""Compiles an executable's serial work to one WebAssembly module."""

from collections.abc import Sequence

from kernelpad.executable.code import Executable, Function, Instruction, Serial
from kernelpad.executable.serial import GLOBALS, LOG_END, RESUME, WORD, Routine, Status
from kernelpad.host.log import Log
from kernelpad.host.survey import LOOSE_VIEWS, Survey, written_arrays
from kernelpad.host.translator import Callee, Translator, own_instructions
from kernelpad.host.views import ORIGIN, exchange, exchanged, joined, part_types
from kernelpad.host.wasm import module as wasm
from kernelpad.host.wasm.resumable import FUNCTION, PARENT, POINT, Resumable, Stack
from kernelpad.host.wasm.values import I32, Value, constant
from kernelpad.ir.limits import MAX_OPEN_BLOCKS

FUEL = 1 << 23  # For one `run`: a few milliseconds.
_ENGINE_STACK = 16 << 10  # Bytes of frames that may be on it. A browser's worker has little.
_MOST_STACK = 256 << 20


def compile_serial(executable: Executable, survey: Survey) -> Serial:
    """Gives each instruction that it compiles the number of its routine."""
    return _Compiler(executable, survey).compile()


class _Compiler:
    def __init__(self, executable: Executable, survey: Survey) -> None:
        self._executable, self._survey = executable, survey
        self._module = wasm.Module()
        self._stack, self.log = Stack(self._module), Log(self._module)
        self._names: dict[str, int] = {}
        self._functions: dict[int, Callee] = {}
        self._loops: dict[Instruction, tuple[Callee, Sequence[int]]] = {}
        self._stack_bottom = 0
        self.stack_bottom = Value(I32, (lambda: self._stack_bottom,))
        self.has_loose_views = any(not each.names.isdisjoint(LOOSE_VIEWS) for each in survey.bodies)
        self.is_exact = True

    def callee(self, op: Instruction) -> Callee:
        return self._functions[op.details["function"]]

    def outlined(self, op: Instruction) -> tuple[Callee, Sequence[int]] | None:
        """An innermost loop may be short, so it is also written into the one around it."""
        return self._loops.get(op) if self._survey.facts[op].height > 1 else None

    def name_number(self, name: str) -> int:
        return self._names.setdefault(name, len(self._names))

    def compile(self) -> Serial:
        survey, functions = self._survey, self._executable.functions
        routines = tuple(self._declare(at, *each) for at, each in enumerate(survey.routines))
        for number, callee in self._functions.items():
            Translator(self, functions[number], callee).function()
        for function, op in survey.routines:
            if op in self._loops:
                callee, captured = self._loops[op]
                Translator(self, function, callee).loop(op, captured)
        log = GLOBALS + WORD * len(self._executable.globals)
        top = self._lay_out_stack(log + self.log.most_bytes(FUEL))
        module = self._module.encode({"run": self._run(log, top)}, top)
        return Serial(
            module, routines, (*self.log.events,), (*self._names,), log, top, self.is_exact
        )

    def _declare(self, number: int, function: Function, op: Instruction) -> Routine:
        survey = self._survey
        facts, captured = survey.facts[op], survey.captured(function, op)
        arguments = [*op.operands, *captured]
        op.add(routine=number)
        if op.blocks:
            self._loops[op] = self._new(function, arguments, op.results), captured
        for at in sorted(survey.callees(facts) - {*self._functions}):
            called = self._executable.functions[at]
            callee = self._new(called, called.body.arguments, called.body.end.operands)
            self._functions[at] = callee._replace(is_recursive=survey.is_recursive(at))
        globals = set[int]().union(*(each.globals for each in survey.with_callees(facts)))
        written = written_arrays(function, op)
        return Routine(
            tuple(captured),
            tuple(sorted(globals)),
            tuple(at for at, each in enumerate(arguments) if written is None or each in written),
            1 + len(own_instructions(op.blocks or [self._called(op).body])),
            facts.height == 1 and not facts.callees if op.blocks else not survey.has_loops(facts),
        )

    def _called(self, op: Instruction) -> Function:
        return self._executable.functions[op.details["function"]]

    def _new(self, function: Function, *registers: Sequence[int]) -> Callee:
        parameters, results = ([function.types[n] for n in each] for each in registers)
        resumable = Resumable(self._stack, part_types(parameters), part_types(results))
        return Callee(resumable, parameters, results)

    @property
    def _callees(self) -> list[Callee]:
        return [*self._functions.values(), *(callee for callee, _ in self._loops.values())]

    def _lay_out_stack(self, start: int) -> int:
        """Gives its top. Only recursive calls are checked, so each function has room besides."""
        frames = [(each.function.frame_bytes, each.is_recursive) for each in self._callees]
        once = sum(size for size, _ in frames)
        repeated = max(size * is_recursive for size, is_recursive in frames) * MAX_OPEN_BLOCKS
        self._stack_bottom = start + once
        top = self._stack_bottom + min(repeated, _MOST_STACK) + once
        return top + -top % 16

    def _run(self, log: int, top: int) -> wasm.Function:
        """Starts a routine, or goes on with the innermost frame and then its parents."""
        f, stack = wasm.Function(self._module, [I32], [I32]), self._stack
        (routine,), fuel = f.parameters, f.variable(constant(I32, FUEL))
        parent, number, point = place = [f.variable(constant(I32, each)) for each in (top, 0, 0)]
        window = _ENGINE_STACK + max(each.function.frame_bytes for each in self._callees)
        f.store(ORIGIN, constant(I32, log), LOG_END)
        f.set(self.log.has_failed, 0)
        for at, (_, op) in enumerate(self._survey.routines):
            with f.when(routine.eq(at)):
                f.set(
                    number, (self._loops[op][0] if op.blocks else self.callee(op)).function.number
                )
        with f.loop() as loop:
            with f.when(routine.eq(RESUME)):
                f.set_all(
                    place, [stack.innermost.load(I32, at) for at in (PARENT, FUNCTION, POINT)]
                )
            f.set(routine, RESUME)
            f.set(stack.innermost, 0)
            f.set(stack.spare_fuel, 0)
            f.set(stack.limit, parent - window)
            for function, parameters, results, _ in self._callees:
                with f.when(number.eq(function.number)):
                    left, *values = f.call(function, fuel, parent, point, *exchanged(parameters))
                    f.set(fuel, left)
                    exchange(f, joined(values, results))
            with f.when(fuel >= 0):
                f.give_if(parent.eq(top), constant(I32, Status.DONE))
                f.set(stack.innermost, parent)
                f.jump(loop)
            f.give_if(self.log.has_failed, constant(I32, Status.FAILED))
            f.set(fuel, stack.spare_fuel)
            f.jump(loop, fuel > 0)
        f.give(constant(I32, Status.PAUSED))
        return f
