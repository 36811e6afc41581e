"""Dissolves `vector.mask` into the op that it holds. Tensors are bufferized after this."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from kernelpad.ir.builder import Builder, find, move_before, replace, terminator_of
from kernelpad.ir.dialects.vector_ops import MaskOp
from kernelpad.ir.dialects.vector_syntax import Parts
from kernelpad.ir.dialects.vector_typing import combiner
from kernelpad.ir.passes import Pass
from kernelpad.ir.types import element_of
from kernelpad.ir.unit import Unit, on_module
from kernelpad.lower.vectors.reductions import neutral


def dissolve_masks(module: ModuleOp) -> None:
    for mask in find(module, MaskOp):
        values, otherwise = list(terminator_of(mask.body).operands), mask.otherwise
        if op := mask.masked:
            move_before(mask, [op])
            _apply(mask, op)
            if op.name == "vector.outerproduct":
                otherwise = otherwise or Parts.of(op).acc
        if otherwise:
            values = [Builder.before(mask).compute("arith.select", mask.mask, *values, otherwise)]
        for value, result in zip(values, mask.results, strict=True):
            value.name_hint = value.name_hint or result.name_hint
        replace(mask, values)


def _apply(mask: MaskOp, op: Operation) -> None:
    builder = Builder.before(op)
    match op.name.removeprefix("vector."):
        case "transfer_read" | "transfer_write" | "contract":
            op.operands = [*op.operands, mask.mask]
        case "gather":
            op.operands[-2] = builder.compute("arith.andi", op.operands[-2], mask.mask)
        case "reduction" | "multi_reduction":
            source = op.operands[0]
            idle = neutral(builder, combiner(Parts.of(op), source.type), element_of(source.type))
            idle = builder.compute("vector.broadcast", idle, type=source.type)
            op.operands[0] = builder.compute("arith.select", mask.mask, source, idle)


PASSES: list[Pass[Unit]] = [
    Pass(
        "dissolve-masks",
        on_module(dissolve_masks),
        "Hands each vector.mask to the op inside it, as an operand or a select.",
    )
]
