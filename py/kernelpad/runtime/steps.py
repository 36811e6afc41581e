"""What host code is turned into, and the loop that runs it.

Each instruction becomes a closure over a list of values. A step that cannot finish at once returns
the rest of its work: a generator for a region, or an awaitable for the device. One loop drives them
all from a stack of its own, so that recursion in MLIR takes none of Python's, which is small in a
browser.
"""

from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterable, Sequence
from operator import itemgetter
from time import monotonic
from types import GeneratorType
from typing import Any, TypeVar

from kernelpad.executable import faults
from kernelpad.executable.code import Instruction
from kernelpad.ir.diagnostics import Fault, error
from kernelpad.ir.limits import MAX_OPEN_BLOCKS

Env = list[Any]
Task = Generator[Any, None, None]
Step = Callable[[Env], Task | Awaitable[None] | None]
Value = TypeVar("Value")

PAUSE_SECONDS = 0.03
_DONE = object()


class Registers:
    """Those of one function: where each of its values lives in its `Env`."""

    def __init__(self, initial: Iterable[Any]) -> None:
        self.initial: Env = list(initial)

    def spare(self) -> int:
        self.initial.append(None)
        return len(self.initial) - 1

    @staticmethod
    def getter(numbers: Sequence[int]) -> Callable[[Env], Sequence[Any]]:
        if len(numbers) > 1:
            return itemgetter(*numbers)
        return (lambda env: (env[numbers[0]],)) if numbers else (lambda env: ())

    def mover(self, sources: Sequence[int], targets: Iterable[int]) -> Callable[[Env], None]:
        """Reads all the sources before it writes any target."""
        get, numbers = self.getter(sources), list(targets)

        def move(env: Env) -> None:
            for number, value in zip(numbers, get(env), strict=False):
                env[number] = value

        return move


class Body:
    """The steps of one block."""

    def __init__(self, steps: dict[Step, Instruction]) -> None:
        self._steps = list(steps)
        self._ops = steps

    def run(
        self, env: Env, counter: int | None = None, counts: Iterable[int] | None = None
    ) -> Task:
        """Once, or once for each of the counts, with that in the register `counter`."""
        steps, step = self._steps, None
        try:
            for done, count in enumerate((0,) if counts is None else counts):
                if counter is not None:
                    env[counter] = count
                for step in steps:
                    if (rest := step(env)) is not None:
                        yield rest
                if done & 15 == 15:
                    yield None
        except Fault as fault:
            raise error(step and self._ops[step], str(fault)) from None
        except MemoryError:
            raise error(step and self._ops[step], faults.NO_MEMORY) from None


def trips_of(counts: range) -> int:
    """`len` overflows, and in a browser already at 2^31."""
    return max(0, -((counts.start - counts.stop) // counts.step))


async def drive(task: Task, pause: Callable[[], Awaitable[None]]) -> None:
    stack, turns, deadline = [task], 0, monotonic() + PAUSE_SECONDS
    while stack:
        rest: Any = next(stack[-1], _DONE)
        if rest is _DONE:
            stack.pop()
        elif type(rest) is GeneratorType:
            if len(stack) == MAX_OPEN_BLOCKS:
                _throw(stack, Fault(faults.TOO_DEEP))
            stack.append(rest)
        elif rest is not None:
            try:
                await rest
            except (Fault, MemoryError) as failure:
                _throw(stack, failure)
        turns += 1
        if not turns & 31 and monotonic() > deadline:
            await pause()
            deadline = monotonic() + PAUSE_SECONDS


def complete(work: Coroutine[Any, Any, Value]) -> Value:
    """A native device never suspends, so this needs no event loop and works inside one."""
    try:
        work.send(None)
    except StopIteration as done:
        return done.value
    raise AssertionError("a native device suspended")


def _throw(stack: list[Task], failure: Exception) -> None:
    """Hands a failure up the stack until a block puts it on its op's line."""
    for task in reversed(stack):
        try:
            task.throw(failure)
        except (Fault, MemoryError):
            continue
    raise failure
