"""Time loops that only launch kernels are recorded for one period, then replayed in bulk.

Interpreting a step costs more, in a browser, than dispatching it.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from xdsl.dialects import scf

from kernelpad.compiler import Compiled
from kernelpad.runtime.queue import Dispatch
from kernelpad.runtime.steps import Body, Env, Task
from kernelpad.schedule.steps.time_loops import FUSIBLE

if TYPE_CHECKING:
    from kernelpad.runtime.machine import Machine

_MAX_PERIOD = 6
_ATTEMPTS = 3  # The first periods also upload the arrays and make the pipelines.


class PeriodicLoop:
    def __init__(
        self,
        machine: "Machine",
        compiled: Compiled,
        op: scf.ForOp,
        body: Body,
        state: Callable[[Env], Sequence[Any]],
    ) -> None:
        """`state` gives the arrays that the loop carries."""
        self._machine, self._compiled, self._op = machine, compiled, op
        self._body, self._state = body, state

    def run(self, env: Env, steps: int) -> Task:
        queue, chooser = self._machine.queue, self._machine.chooser
        may_fuse = FUSIBLE in self._op.attributes and chooser.may_differ(self._compiled, self._op)
        for _ in range(_ATTEMPTS):
            start, period = self._state(env), 0
            queue.recording, chooser.trace = [], [] if may_fuse else None
            while period < min(steps, _MAX_PERIOD) and (period == 0 or self._state(env) != start):
                yield self._body.run(env)
                period += 1
            steps -= period
            recording, uses = queue.recording, chooser.trace
            queue.recording = chooser.trace = None
            if recording is not None and period and self._state(env) == start:
                times, steps = divmod(steps, period)
                if uses and (times or chooser.tuner):
                    yield self._fuse(uses, recording, times)
                else:
                    yield queue.replay(recording, times)
                break
        yield self._body.run(env, None, range(steps))

    async def _fuse(self, uses: Sequence[Any], recording: Sequence[Dispatch], times: int) -> None:
        machine = self._machine
        await machine.chooser.run(
            self._compiled,
            self._op,
            uses,
            lambda _, count: machine.queue.replay(recording, count),
            times,
        )
