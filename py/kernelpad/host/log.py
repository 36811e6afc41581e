"""How compiled code prints and fails: by records of numbers. No text enters the module."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from kernelpad.executable.code import Event, Instruction
from kernelpad.executable.serial import LOG_END, WORD
from kernelpad.host.views import ORIGIN, Name, as_word, index
from kernelpad.host.wasm.module import Function, Module
from kernelpad.host.wasm.resumable import Resumable
from kernelpad.host.wasm.values import I32, Value, constant

_WORD_COST = 512  # In fuel, so a run's fuel bounds its log.


class _Placeholder(str):
    __repr__ = str.__str__  # In a list too.


class Log:
    def __init__(self, module: Module) -> None:
        self.events: list[Event] = []
        self.has_failed = module.global_()

    def most_bytes(self, fuel: int) -> int:
        """Once the fuel is spent, no event happens twice before the next point that can stop."""
        return WORD * (fuel // _WORD_COST + sum(1 + len(each.types) for each in self.events))

    def print(
        self, f: Resumable, op: Instruction, values: Sequence[Value], types: Sequence[str]
    ) -> None:
        self._record(f, op, values, types)
        f.spend(constant(I32, _WORD_COST * (1 + len(values))))

    def fail(
        self, f: Resumable, op: Instruction, values: Sequence[Value], types: Sequence[str]
    ) -> None:
        self._record(f, op, values, types)
        f.set(self.has_failed, 1)
        f.abandon()

    def refuse(
        self, f: Resumable, op: Instruction, test: Value, words: Callable[..., str], *given: Any
    ) -> None:
        """Fails if the test holds. `words` is called with a placeholder for each value or name."""
        if test.constant == 0:
            return
        values: list[Value | Name] = []

        def held(each: Any) -> Any:
            if isinstance(each, list | tuple):
                return [*map(held, each)]
            if isinstance(each, Value) and each.constant is not None:
                return each.constant
            if isinstance(each, Value | Name):
                values.append(each)
                return _Placeholder(f"{{{len(values) - 1}}}")
            return each

        failure = replace(op, name="fail", details={"message": words(*held(given))})
        types = ["array" if isinstance(each, Name) else "i64" for each in values]
        with f.when(test):
            self.fail(f, failure, [v.number if isinstance(v, Name) else v for v in values], types)

    def _record(
        self, f: Function, op: Instruction, values: Sequence[Value], types: Sequence[str]
    ) -> None:
        for word in (index(len(self.events)), *map(as_word, values)):
            f.use(_append, word)
        op = replace(op, operands=tuple(range(len(values))), results=(), blocks=())
        self.events.append(Event(op, tuple(types)))


def _append(f: Function, word: Value) -> None:
    end = f.let(ORIGIN.load(I32, LOG_END))
    f.store(end, word)
    f.store(ORIGIN, end + WORD, LOG_END)
