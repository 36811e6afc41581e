"""From tensors and linalg to loops over memrefs."""

from kernelpad.ir.builder import walk
from kernelpad.ir.passes import Pass
from kernelpad.ir.unit import Unit, on_module
from kernelpad.lower.inline import inline_calls_in, inline_tensor_calls
from kernelpad.tensors.arrays import ALGORITHMS
from kernelpad.tensors.bufferize import bufferize
from kernelpad.tensors.fusion.emit import fuse_tensors
from kernelpad.tensors.generalize import generalize
from kernelpad.tensors.nests import lower_generics


def _fuse(unit: Unit) -> None:
    if not (ops := [op for op in walk(unit.module) if op.name in ALGORITHMS]):
        return fuse_tensors(unit)
    from kernelpad.tensors.algorithms_fusion import fuse_into_scatter, prepare_sort

    unit.uses.add("algorithm")
    inline_calls_in(ops)
    fuses = unit.options.rewrites_loops
    for op in ops:
        if fuses and op.name == "kernelpad.sort":
            prepare_sort(op)
    fuse_tensors(unit)
    for op in ops:
        if fuses and op.name == "kernelpad.scatter" and op.parent:
            fuse_into_scatter(op)


PASSES: list[Pass[Unit]] = [
    Pass(
        "inline-tensors",
        on_module(inline_tensor_calls),
        "Copies the functions that take or give tensors, or their elements, into their callers.",
    ),
    Pass(
        "generalize",
        on_module(generalize),
        "Spells out named linalg ops, and arithmetic on whole tensors, as linalg.generic.",
    ),
    Pass(
        "fuse-tensors",
        _fuse,
        "Folds views into their readers and fuses on indexing maps: each generic is a dispatch.",
    ),
    Pass(
        "bufferize",
        on_module(bufferize),
        "Gives each tensor memory, in place where its old value is dead, and frees it after use.",
    ),
    Pass(
        "linalg-to-loops",
        lower_generics,
        "Turns each linalg.generic into a loop nest, with its reductions innermost.",
    ),
]
