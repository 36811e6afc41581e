"""The passes from what was read to the core. A dialect's are loaded only if a program uses it."""

import dataclasses
from collections.abc import Iterable, Iterator
from importlib import import_module

from kernelpad.ir.passes import Pass
from kernelpad.ir.simplify import simplify
from kernelpad.ir.unit import Unit, on_module
from kernelpad.loops import passes as loops
from kernelpad.lower.arithmetic import lower_arithmetic
from kernelpad.lower.gpu import add_launchers, lower_gpu
from kernelpad.lower.inline import inline_device_calls
from kernelpad.lower.structure import flatten


def every_pass() -> Iterator[Pass[Unit]]:
    return passes_for(None)


def passes_for(unit: Unit | None) -> Iterator[Pass[Unit]]:
    """Lazy, so that a pass that brings in another dialect can add it to `unit.uses`."""

    def if_used(file: str, *dialects: str) -> list[Pass[Unit]]:
        if unit and unit.uses.isdisjoint(dialects):
            return []
        return import_module(f"kernelpad.{file}").PASSES

    is_watched = unit is None or unit.options.is_watched
    watch = import_module("kernelpad.lower.watch") if is_watched else None
    yield from if_used("frameworks.passes", "stablehlo", "chlo", "sdy", "tosa", "tuple")
    yield from if_used("lower.signs", "signs")
    yield from if_used("lower.branches", "cf")
    yield from if_used("lower.poison", "ub")
    yield Pass(
        "flatten",
        on_module(flatten),
        "Dissolves inner modules and regions that only group their ops.",
    )
    yield from if_used("frameworks.tm_tensor.passes", "tm_tensor", "iree_linalg_ext", "util")
    yield from if_used("lower.foreign", "llvm", "libm")
    yield from [watch.MARK_ORDER] if watch else []
    yield from if_used("lower.asynchronous", "async")
    yield from if_used("lower.affine", "affine", "memref.dma_start", "memref.dma_wait")
    yield from if_used("lower.polygeist", "polygeist")
    yield from if_used("lower.work_item", "work item")
    yield Pass(
        "lower-gpu",
        lower_gpu,
        "Makes device memory plain memrefs and drops tokens: the runtime moves data in order.",
    )
    yield from [watch.MARK_MEMORY] if watch else []
    yield from if_used("lower.matrices", "matrix")
    yield from if_used("lower.vectors.masks", "vector")
    yield from if_used("lower.stencil", "stencil")
    yield from if_used("lower.ownership", "bufferization.dealloc")
    yield from _in("tensors", if_used("tensors.passes", "tensor", "linalg", "bufferization"))
    yield from if_used("lower.forall", "scf")
    yield from if_used("lower.complex", "complex")
    yield from if_used("lower.vectors.passes", "vector")
    yield Pass(
        "lower-arithmetic",
        on_module(lower_arithmetic),
        "Rewrites index and affine ops as plain arith ops.",
    )
    yield from if_used("lower.widths", "odd widths")
    yield Pass(
        "inline",
        on_module(inline_device_calls),
        "Copies called functions into kernels and parallel loops.",
    )
    yield from if_used("lower.device", "gpu", "memref.view")
    yield Pass(
        "add-launchers",
        on_module(add_launchers),
        "Gives each kernel that nothing launches a host function.",
    )
    yield Pass(
        "simplify",
        on_module(simplify),
        "Folds constants, merges repeated ops and removes dead ones.",
    )
    yield from if_used("lower.snapshots", "stencil")
    if unit is None:
        yield from loops.every_pass()
    elif unit.options.rewrites_loops:
        yield from _in("loops", loops.passes_for(unit))
    yield from if_used("lower.alternatives", "polygeist")
    yield from if_used("lower.spaces", "workgroup space")


def _in(phase: str, passes: Iterable[Pass[Unit]]) -> Iterator[Pass[Unit]]:
    return (dataclasses.replace(step, phase=phase) for step in passes)
