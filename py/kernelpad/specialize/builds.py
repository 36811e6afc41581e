"""What serves all the calls of an entry: its code, its schedules and their kernels."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.proof import Proof
from kernelpad.analysis.ranges import Slice
from kernelpad.compiler import Compiled
from kernelpad.executable import code
from kernelpad.executable.shaders import Shader
from kernelpad.ir.builder import Builder, captured_by, find, walk
from kernelpad.ir.diagnostics import Fault, line_of
from kernelpad.ir.dialects.dispatch import DispatchOp, NestOp
from kernelpad.ir.dialects.gpu_launch import LaunchFuncOp
from kernelpad.ir.dialects.host_ops import AlternativesOp
from kernelpad.ir.passes import Observer
from kernelpad.ir.symbols import kernel_of
from kernelpad.ir.types import INDEX, is_memref, scalar_of
from kernelpad.ir.unit import Unit, run_passes
from kernelpad.legalize.passes import legalize
from kernelpad.lower.inline import inline_host_calls, keep_only_called
from kernelpad.read.entries import Entry
from kernelpad.schedule import passes
from kernelpad.schedule.dispatches import nest_of, relined
from kernelpad.schedule.map.choose import choose_schedules, lane_types
from kernelpad.schedule.schedules import Schedule, as_text
from kernelpad.schedule.situation import Problem, Situation, function_of
from kernelpad.schedule.steps.time_loops import is_period_loop
from kernelpad.specialize.kernels import KernelShaders


class Builds:
    def __init__(self, program: Compiled, entry: Entry, observe: Observer | None = None) -> None:
        self.options, self.plan, self.loops = program.options, program.plan, program.loops
        self.pins, self.observe = program.pins, observe
        self.module = program.planned.clone()
        name = program.host_function(entry).sym_name
        functions = (op for op in self.module.ops if isinstance(op, func.FuncOp))
        self.function = next(op for op in functions if op.sym_name == name)
        keep_only_called(self.module, [self.function])
        self.unit = Unit(self.module, self.options, set())
        run_passes([*passes.MAPPING, *passes.FLATTENING], self.unit, observe, "schedule")
        self.globals: dict[Operation, code.Global] = {}
        self._kernels: dict[Operation, KernelShaders] = {}
        self.proof = cache(Proof[NestOp])
        self.relined = cache(lambda dispatch: relined(dispatch, self.loops))
        self.default = cache(self._default)
        self.problems = cache(_problems)
        self.scheduled = cache(self._scheduled)
        self.part = cache(self._part)
        self.has_time_loops = any(map(is_period_loop, find(self.module, scf.ForOp)))
        self.has_f16 = any(
            scalar_of(each) == "f16" for op in walk(self.module) for each in op.results
        )
        self.uses = 0

    def kernel(self, launch: LaunchFuncOp) -> KernelShaders:
        if (function := kernel_of(launch)) not in self._kernels:
            self._kernels[function] = KernelShaders(launch, self.options, self.loops)
        return self._kernels[function]

    def show_legalizing(self, shaders: Sequence[Shader]) -> None:
        """Does it again for the observer, all at once: each was legalized alone, some in vain."""
        made = {
            shader: (kernel.function, variant)
            for kernel in self._kernels.values()
            for shader, variant in kernel.variants.items()
        }
        legalize([made[shader] for shader in shaders], self.options, self.observe)

    def _part(self, function: func.FuncOp, is_safe: bool = False) -> Slice:
        """What its launches, dispatches and allocations depend on."""
        wanted: dict[Operation, Sequence[SSAValue]] = {}
        for op in walk(function):
            if isinstance(op, DispatchOp):
                wanted[op] = _telling(op.inputs, self.proof(nest_of(op)))
            elif isinstance(op, LaunchFuncOp):
                proof = self.kernel(op).proof(not is_safe)
                wanted[op] = [*op.grid, *op.block, *_telling(op.arguments, proof)]
            elif isinstance(op, memref.AllocOp | memref.AllocaOp):
                wanted[op] = [*op.operands, op.memref]
            elif isinstance(op, AlternativesOp):
                wanted[op] = [*filter(is_memref, captured_by(op))]
        return Slice(function, wanted)

    def _default(self, nest: NestOp, is_safe: bool) -> func.FuncOp:
        """For any sizes that its types allow."""
        body = Builder(nest.body.clone().detach_block(0), nest)
        unit = Unit(ModuleOp([function_of(body, nest.sym_name.data)]), self.options, set())
        run_passes(passes.SHAPING, unit)
        choose_schedules(unit.module, lane_types(self.options) if is_safe else ())
        return self._finish(unit.module, nest, "default" if is_safe else "checked default")

    def _scheduled(self, situation: Situation, problem: Problem, schedule: Schedule) -> func.FuncOp:
        return self._finish(problem.build(schedule), situation.uses[0][0], as_text(schedule))

    def _finish(self, module: ModuleOp, nest: NestOp, schedule: str) -> func.FuncOp:
        function = find(module, func.FuncOp)[0]
        run_passes(passes.MAPPING, Unit(module, self.options, set()))
        inline_host_calls(module)
        if self.observe:
            summary = (
                f"Gives the loop of line {line_of(nest)} its kernels, in the schedule: {schedule}."
            )
            self.observe(
                "schedule", f"{schedule.split()[0]}, line {line_of(nest)}", summary, module
            )
        return function


def _telling(values: Sequence[SSAValue], proof: Proof[Any]) -> list[SSAValue]:
    telling = proof.telling
    return [v for at, v in enumerate(values) if at in telling or is_memref(v) or v.type == INDEX]


def _problems(situation: Situation, is_time_loop: bool) -> list[Problem]:
    """The kinds of schedule that suit it. Each is loaded only when it is asked."""
    kinds: list[Callable[[Situation], Problem]]
    if is_time_loop:
        from kernelpad.schedule.steps.time_steps import TimeSteps

        kinds = [TimeSteps]
    elif situation.uses[1:]:
        from kernelpad.schedule.attention.choose import Attentions
        from kernelpad.schedule.reduction.trees import Trees

        kinds = [Attentions, Trees]
    else:
        from kernelpad.schedule.contraction.tiles import Tiles
        from kernelpad.schedule.map.direct import Mapped
        from kernelpad.schedule.map.flat import Flats
        from kernelpad.schedule.map.transposes import Transposes
        from kernelpad.schedule.reduction.trees import Trees

        kinds = [Tiles, Trees, Transposes, Flats, Mapped]
    found: list[Problem] = []
    for kind in kinds:
        with suppress(Fault):  # It is of another kind.
            found.append(kind(situation))
    return found
