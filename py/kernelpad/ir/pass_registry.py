"""Every pass as an xDSL `ModulePass`, by name. Compiling does not come through here.

pipeline = PassPipeline.parse_spec(all_passes(), "lower-affine,simplify")
pipeline.apply(context_for(unit), unit.module)
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from kernelpad.ir.dialects.registry import register_dialects
from kernelpad.ir.passes import Pass
from kernelpad.ir.unit import Options, Unit

# The `every_pass` of each gives its passes, in order.
STAGES = "pipeline", "schedule.passes", "legalize.passes"


@dataclass
class _UnitContext(Context):
    unit: Unit | None = None


def context_for(unit: Unit, register: Callable[[Context], Context] = register_dialects) -> Context:
    """Through it passes get the unit's options, and leave their notes for later ones."""
    return register(_UnitContext(allow_unregistered=True, unit=unit))


def unit_of(ctx: Context, module: ModuleOp) -> Unit:
    unit = ctx.unit if isinstance(ctx, _UnitContext) else None
    if unit is None or unit.module is not module:
        return Unit(module, unit.options if unit else Options(), set())
    return unit


@dataclass(frozen=True)
class RegisteredPass(ModulePass):
    """Its docstring is its sentence."""

    STEP: ClassVar[Pass[Unit]]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        self.STEP.run(unit_of(ctx, op))


def _register(step: Pass[Unit]) -> type[ModulePass]:
    members = {"name": step.name, "STEP": step, "__doc__": step.summary}
    return type(step.name, (RegisteredPass,), members)


@cache
def all_passes() -> dict[str, Callable[[], type[ModulePass]]]:
    """In the form of xDSL's `get_all_passes`, and in the order in which they run."""
    stages = (import_module(f"kernelpad.{stage}") for stage in STAGES)
    return {
        step.name: cache(partial(_register, step))
        for stage in stages
        for step in stage.every_pass()
    }
