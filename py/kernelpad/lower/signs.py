"""Makes `ui8`, `si8` and their like signless. The ops that remain say how they read the bits."""

from xdsl.dialects.builtin import ModuleOp, VectorType

from kernelpad.ir.builder import Builder, walk
from kernelpad.ir.passes import Pass
from kernelpad.ir.retype import retype, without_sign
from kernelpad.ir.types import INDEX, is_unsigned
from kernelpad.ir.unit import Unit, on_module


def drop_signs(module: ModuleOp) -> None:
    for op in walk(module):
        if op.name == "vector.print" and op.operands and is_unsigned(type := op.operand_types[0]):
            # An index prints without a sign.
            wide = VectorType(INDEX, type.shape) if isinstance(type, VectorType) else INDEX
            op.operands = [
                Builder.before(op).compute("arith.index_castui", *op.operands, type=wide)
            ]
    retype(module, without_sign)


PASSES: list[Pass[Unit]] = [
    Pass("drop-signs", on_module(drop_signs), "Makes signed and unsigned integer types signless.")
]
