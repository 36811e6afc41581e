"""Writes host code with the launches that each dispatch's schedule comes to."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.aliases import Aliases
from kernelpad.analysis.proof import Verdict
from kernelpad.analysis.ranges import Given
from kernelpad.executable import code
from kernelpad.executable.shaders import Shader
from kernelpad.executable.target import Target
from kernelpad.host.writer import HostCode, Writer
from kernelpad.ir.builder import captured_by
from kernelpad.ir.diagnostics import Diagnostic, Fault, OwnFault
from kernelpad.ir.dialects.dispatch import DispatchOp
from kernelpad.ir.dialects.gpu_launch import LaunchFuncOp
from kernelpad.ir.dialects.host_ops import AlternativesOp, OrderOp, RowsOp
from kernelpad.ir.scalars import Arithmetic
from kernelpad.ir.types import scalar_of
from kernelpad.schedule.reduction.rows import is_private
from kernelpad.schedule.schedules import Default, Fused, Region, Schedule
from kernelpad.schedule.steps.time_loops import is_period_loop
from kernelpad.schedule.temporaries import is_filled_first
from kernelpad.specialize.builds import Builds
from kernelpad.specialize.choices import Choice
from kernelpad.specialize.frame import Frame
from kernelpad.specialize.launches import LaunchSite
from kernelpad.specialize.lifetimes import assign_slots, without_arrays
from kernelpad.specialize.replays import is_repeatable, mark_replays
from kernelpad.specialize.scope import Scope


class Assembly:
    """What the functions of one executable have in common."""

    def __init__(self, builds: Builds, target: Target, aliases: Aliases) -> None:
        self.builds, self.target, self._aliases = builds, target, aliases
        self.host = HostCode(self._general_writer, builds.globals)
        self.shaders: dict[Shader, int] = {}
        self.notes: list[Diagnostic] = []
        self.sizes: dict[code.Instruction, int] = {}  # Of allocations, in bytes.
        self.choices: list[Choice] | None = None  # If a list, they are left to a tuner.

    def _general_writer(self, host: HostCode, function: Any) -> Writer:
        """For a function that is recursive, or too large to inline. Its arguments may be any."""
        unknown = [None] * len(function.args)
        scope = Scope(self.builds.part(function), Given(unknown), unknown, self.builds.plan)
        return DeviceWriter(self, Frame(scope, self._aliases, {}))

    def finish(self, entry: code.Function) -> code.Executable:
        executable = self.host.finish(entry)
        shaders, slots = tuple(self.shaders), assign_slots(entry, self.sizes)
        for function in executable.functions:
            mark_replays(function.body, shaders)
        return replace(
            executable,
            shaders=shaders,
            slots=slots,
            notes=(*dict.fromkeys(self.notes),),
            is_repeatable=is_repeatable(executable.functions),
        )


class DeviceWriter(Writer):
    def __init__(self, assembly: Assembly, frame: Frame) -> None:
        super().__init__(assembly.host)
        self._assembly, self._builds, self._frame = assembly, assembly.builds, frame
        self._vouched: Verdict | None = None
        self._spared: set[int] = set()  # The registers of arrays that a schedule does without.

    def function(self, function: Any) -> code.Function:
        written = super().function(function)
        return (
            replace(written, body=without_arrays(written.body, self._spared))
            if self._spared
            else written
        )

    def write(self, op: Operation) -> None:
        is_choice = isinstance(op, DispatchOp | AlternativesOp) or (
            is_period_loop(op) and op.regions[0].block in self._frame.scope.facts
        )
        if isinstance(op, memref.AllocOp | memref.AllocaOp):
            self._allocate(op)
        elif isinstance(op, OrderOp):
            self.define(op.results)
        elif not is_choice and not isinstance(op, LaunchFuncOp):
            super().write(op)
        elif op.parent not in self._frame.scope.facts:
            self._fail(op, OwnFault("this was proved not to run").diagnostic.message)
        elif isinstance(op, LaunchFuncOp):
            self._launch(op)
        else:
            self._choose(Choice(op, self._frame, self._builds, self._assembly.target))

    def _fail(self, op: Operation, message: str) -> None:
        self.emit(op, "fail", details={"message": message})

    def _allocate(self, op: memref.AllocOp | memref.AllocaOp) -> None:
        instruction, limits = self.translate(op), self._assembly.target.adapter.limits
        if instruction.details["is_zeroed"] and is_filled_first(op):
            instruction.add(is_zeroed=False)
        if layout := self._frame.scope.layout(op.memref):
            size = layout.size * self._builds.plan.width(scalar_of(op.memref))
            if size <= limits.largest_buffer:
                self._assembly.sizes[instruction] = size

    def _launch(self, op: LaunchFuncOp) -> None:
        assembly, builds = self._assembly, self._builds
        site = LaunchSite(op, builds.kernel(op), self._frame, assembly.target.adapter, builds.plan)
        try:
            shaders = site.shaders(self._vouched)
        except Fault as fault:  # It may never run.
            return self._fail(op, str(fault))
        numbers = [assembly.shaders.setdefault(each, len(assembly.shaders)) for each in shaders]
        operands = self.use([*op.grid, *op.block, *op.arguments])
        self.emit(op, "launch", operands, self.define(op.results), {"shaders": tuple(numbers)})

    def _choose(self, choice: Choice) -> None:
        op, choices = choice.op, self._assembly.choices
        times = self.use(op.operands[1:2])[0] if choice.is_time_loop else self.register(1)
        if choices is None or not choice.can_be_tuned:
            return self._scheduled(choice, choice.pick(self._assembly.notes), times)
        if choice.is_time_loop:  # Its stencils are tuned first, each on its own.
            self.contents(op.regions[0])
            times = self._compute(op, "subi", times, self.register(1))
        choices.append(choice)
        self.emit(op, "callback", [*self.use(_inputs(op)), times], (), {"choice": len(choices) - 1})

    def trial(self, choice: Choice, schedule: Schedule) -> code.Function:
        """It takes what the choice's callback is given: its inputs, and how often to do it."""
        op, arguments = choice.op, [*self.define(_inputs(choice.op)), times := self.register()]

        def body() -> None:
            if choice.is_time_loop:
                self._scheduled(choice, schedule, times)
            else:
                self._repeat(op, times, lambda: self._scheduled(choice, schedule, times))

        return self.finish("trial", self.block(op, arguments, body), (), (), ())

    def _scheduled(self, choice: Choice, schedule: Schedule, times: int) -> None:
        op = choice.op
        if isinstance(op, AlternativesOp) and isinstance(schedule, Region | Default):
            self.contents(op.bodies[schedule.number if isinstance(schedule, Region) else 0])
        elif not choice.is_time_loop:
            self._splice(choice, schedule)
        else:
            if isinstance(schedule, Fused):
                times = self._fuse(choice, schedule, times)
            self._repeat(op, times, lambda: self.contents(op.regions[0]))

    def _fuse(self, choice: Choice, schedule: Fused, periods: int) -> int:
        """Gives the periods that are left. The last is never fused, so it writes every array."""
        op, one, granule = choice.op, self.register(1), self.register(choice.granule(schedule))
        rounds = self._compute(op, "divsi", self._compute(op, "subi", periods, one), granule)
        arms = [
            self.block(op, (), list),
            self.block(op, (), lambda: self._splice(choice, schedule, rounds)),
        ]
        self.emit(op, "scf.index_switch", [rounds], (), {"cases": (0,)}, arms)
        return self._compute(op, "subi", periods, self._compute(op, "muli", rounds, granule))

    def _splice(self, choice: Choice, schedule: Schedule, *more: int) -> None:
        function, values = choice.build(schedule)
        is_safe, outer = not choice.verdict.checks, (self._frame, self._vouched)
        self.host.registers |= dict(zip(function.args, [*self.use(values), *more], strict=True))
        unused = (v for p, v in zip(function.args, values, strict=False) if p.first_use is None)
        if isinstance(choice.op, RowsOp):
            self._spared.update(self.use([each for each in unused if is_private(each, choice.op)]))
        part = self._builds.part(function, is_safe)
        self._frame = self._frame.enter(part, choice.dispatches[0], values, self._builds.plan)
        self._vouched = choice.verdict if is_safe else None
        with self.standing_for(choice.op):
            self.contents(function.body)
        self._frame, self._vouched = outer

    def _repeat(self, op: Operation, times: int, fill: Callable[[], Sequence[int] | None]) -> None:
        body = self.block(op, [self.register()], fill)
        bounds = [self.register(0), times, self.register(1)]
        self.emit(op, "scf.for", bounds, (), {"is_periodic": True}, [body])

    def _compute(self, op: Operation, mnemonic: str, *operands: int) -> int:
        details = Arithmetic(mnemonic, "index", ("index",))._asdict()
        return self.emit(op, f"arith.{mnemonic}", operands, [self.register()], details).results[0]


def _inputs(op: Operation) -> Sequence[SSAValue]:
    return op.operands if isinstance(op, DispatchOp) else captured_by(op)
