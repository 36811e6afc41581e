"""Picks the schedule for each choice that a run reaches, and runs it.

A pin comes first, then what the tuner found on this adapter, then the cost model. The schedules
other than the default are built here, when the sizes are known, and kept with the program.
"""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from xdsl.dialects import scf
from xdsl.ir import Operation

from kernelpad.compiler import Compiled
from kernelpad.ir.builder import children
from kernelpad.ir.diagnostics import Fault, diagnose, line_of
from kernelpad.runtime.steps import Body, Env, Step, drive
from kernelpad.runtime.target import target_of
from kernelpad.schedule.choice import ChoiceOp, loop_of
from kernelpad.schedule.schedules import Schedule, as_text, from_text

if TYPE_CHECKING:
    from kernelpad.runtime.machine import Machine
    from kernelpad.runtime.work import Plainly, Use, Work
    from kernelpad.tune.tuner import Tuner


_MAX_SITUATIONS = 8  # For one op. A loop whose sizes keep changing is not worth a kernel for each.


@dataclass
class Chooser:
    machine: "Machine"
    tuner: "Tuner | None" = None
    trace: "list[Use] | None" = None  # While a list, it gets each choice that runs.
    _picks: dict[Operation, dict[Hashable, Schedule]] = field(default_factory=dict)

    def may_differ(self, compiled: Compiled, op: ChoiceOp | scf.ForOp) -> bool:
        """False where the default is sure to be picked, which spares most loops the thought."""
        if self.tuner or self.machine.queue.device.tunings or line_of(op) in compiled.pins:
            return True
        if self.machine.queue.device.adapter.is_software:
            return False
        return not isinstance(op, ChoiceOp) or bool(
            (loop := loop_of(op)) and any(inner.regions for inner in children(loop))
        )

    def step(
        self,
        compiled: Compiled,
        op: ChoiceOp,
        bodies: Sequence[Body],
        inputs: Callable[[Env], Sequence[Any]],
    ) -> Step:
        queue, may_differ = self.machine.queue, self.may_differ(compiled, op)

        def choose(env: Env) -> Any:
            if self.trace is not None:
                self.trace.append((op, inputs(env)))
            if not may_differ:
                return bodies[0].run(env)

            def plainly(number: int, times: int) -> Awaitable[None]:
                return queue.do_over(
                    lambda: drive(bodies[number].run(env), queue.device.pause), times
                )

            return self.run(compiled, op, [(op, inputs(env))], plainly)

        return choose

    async def run(
        self,
        compiled: Compiled,
        op: Operation,
        uses: "Sequence[Use]",
        plainly: "Plainly",
        times: int = 1,
    ) -> None:
        from kernelpad.runtime.work import Work, describe  # Few runs need the other schedules.

        situation, arguments = describe(compiled, uses)
        picks, key = self._picks.setdefault(op, {}), (situation, min(times, 64))
        if key not in picks and len(picks) >= _MAX_SITUATIONS:
            return await plainly(0, times)
        target = await target_of(self.machine.queue)
        work = Work(self.machine, compiled, op, situation, arguments, plainly, target)
        if key not in picks:
            picks[key] = await self._pick(work, times)
        await work.run(picks[key], times)

    async def _pick(self, work: "Work", times: int) -> Schedule:
        if (pinned := work.compiled.pins.get(line_of(work.op))) is not None:
            if work.allows(pinned):
                return pinned
            message = (
                f"'{as_text(pinned)}' does not suit this loop on this device, "
                "so it is not used. Tune the loop again."
            )
            self.machine.notes.append(diagnose("warning", work.op, message))
        if self.tuner:
            return await self.tuner(work, work.situation.fingerprint())
        if tunings := self.machine.queue.device.tunings:
            with suppress(Fault):  # None is stored, or a newer release stored it.
                if work.allows(known := from_text(str(tunings.get(work.situation.fingerprint())))):
                    return known
        return work.modelled(times)
