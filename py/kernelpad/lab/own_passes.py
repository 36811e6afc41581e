"""Those of the compiler's own passes that leave a program, for a pipeline to name."""

from dataclasses import dataclass
from functools import cache
from typing import cast

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import (
    FunctionType,
    MemRefType,
    ModuleOp,
    UnitAttr,
)
from xdsl.ir import Attribute
from xdsl.passes import ModulePass

from kernelpad import pipeline
from kernelpad.ir.builder import find, walk
from kernelpad.ir.diagnostics import error
from kernelpad.ir.pass_registry import unit_of
from kernelpad.ir.symbols import callee_of
from kernelpad.ir.types import element_of, shape_of
from kernelpad.ir.unit import Unit, run_passes
from kernelpad.lab.stages import Side, declare
from kernelpad.lower import snapshots
from kernelpad.read.entries import TENSOR

_BLOCKS = ("lower-branches", "flatten")
_TENSORS = (
    *("lower-frameworks", "drop-signs", "lower-branches", "lower-poison", "flatten"),
    *("lower-tm-tensor", "lower-foreign", "lower-async", "lower-affine", "lower-gpu"),
    *("lower-matrices", "dissolve-masks", "lower-stencil", "lower-ownership", "inline-tensors"),
)
_LOOPS = (*_TENSORS, "generalize", "fuse-tensors", "bufferize", "linalg-to-loops", "forall")
_CORE = (
    *_LOOPS,
    "split-complex",
    "scalarize-vectors",
    "lower-arithmetic",
    "widen-integers",
    "inline",
    "simplify",
)

# Each with those that must run before it, if the program has any work for them.
NEEDS: dict[str, tuple[str, ...]] = {
    "simplify": _CORE,
    "flatten": ("lower-branches",),
    "lower-branches": (),
    "lower-affine": _BLOCKS,
    "lower-frameworks": (),
    "lower-stencil": _TENSORS,
    "generalize": _TENSORS,
    "fuse-tensors": _LOOPS,
    "bufferize": _LOOPS,
    "linalg-to-loops": _LOOPS,
    "forall": _LOOPS,
    "scalarize-vectors": _CORE,
    "lower-arithmetic": _CORE,
    "inline-in-loops": _CORE,
    "promote-variables": (*_CORE, "inline-in-loops"),
    "count-loops": (*_CORE, "inline-in-loops", "promote-variables"),
    "privatize": (*_CORE, "inline-in-loops", "promote-variables", "count-loops"),
}


@cache
def _summaries() -> dict[str, str]:
    return {step.name: step.summary for step in pipeline.every_pass()}


def lower(unit: Unit, name: str) -> None:
    """Runs one pass after those that it needs, in the compiler's order."""
    wanted = {name, *NEEDS[name]}
    order = [*_summaries()]
    for step in pipeline.passes_for(unit):
        if order.index(step.name) > order.index(name):
            break
        if step.name in wanted:
            step.run(unit)
    if "stencil" in unit.uses and "lower-stencil" in wanted:
        run_passes(snapshots.PASSES, unit)


@dataclass(frozen=True)
class _Lowering(ModulePass):
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        types = {function: function.function_type for function in find(op, func.FuncOp)}
        lower(unit_of(ctx, op), self.name)
        if left := next((each for each in walk(op) if each.name.startswith("kernelpad.")), None):
            why = f"this op would become {left.name}, which no program can hold"
            raise error(left, f"{self.name} is refused: {why}. Leave it to the compiler.")
        called = {callee_of(call) for call in find(op, func.CallOp)}
        for function, old in types.items():
            if function.parent and function.body.blocks and function.function_type != old:
                self._keep_interface(function, old, is_root=function not in called)

    def _keep_interface(self, function: func.FuncOp, old: FunctionType, *, is_root: bool) -> None:
        """A caller still passes a tensor where a memref now stands."""
        new = function.function_type
        for key, was, now in (
            ("arg_attrs", old.inputs, new.inputs),
            ("res_attrs", old.outputs, new.outputs),
        ):
            if len(was) != len(now) or not all(map(_is_held_as, was, now)):
                if not is_root:
                    continue
                raise error(
                    function,
                    f"{self.name} is refused: it would change what @{function.sym_name.data} "
                    f"takes and gives, from {old} to {new}. Convert inside the function.",
                )
            for position in (
                at for at, type in enumerate(was) if type != now.data[at] and type.name == "tensor"
            ):
                declare(function, cast(Side, key), position, TENSOR, UnitAttr())


def _is_held_as(old: Attribute, new: Attribute) -> bool:
    if old.name in ("tensor", "stencil.field") and isinstance(new, MemRefType):
        return (shape_of(old), element_of(old)) == (shape_of(new), element_of(new))
    return old == new


@cache
def own_pass(name: str) -> type[ModulePass]:
    members = {"name": name, "__doc__": _summaries()[name]}
    return type(name, (_Lowering,), {**members, "__module__": __name__})
