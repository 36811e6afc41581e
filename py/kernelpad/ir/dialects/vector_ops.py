"""The vector dialect as programs write it, with the ops that recent releases have dropped."""

from typing import Self

from xdsl.dialects.arith import FastMathFlagsAttr
from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, BoolAttr, VectorType, i1
from xdsl.dialects.utils import AbstractYieldOperation
from xdsl.ir import Attribute, Block, Operation
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    region_def,
    traits_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.traits import IsTerminator, NoMemoryEffect, Pure, RecursiveMemoryEffect

from kernelpad.ir.dialects import vector_typing as typing
from kernelpad.ir.dialects.builtin import booleans_like
from kernelpad.ir.dialects.syntax import parse_names, parse_result_types
from kernelpad.ir.dialects.vector_syntax import IteratorAttr, KindAttr, Parts, declared_type, define
from kernelpad.ir.traits import Reads, SharesMemory, Writes, declare


@irdl_op_definition
class YieldOp(AbstractYieldOperation[Attribute]):
    name = "vector.yield"
    traits = traits_def(IsTerminator(), Pure())


@irdl_op_definition
class MaskOp(IRDLOperation):
    name = "vector.mask"
    mask = operand_def(VectorType)
    otherwise = opt_operand_def(VectorType)
    outputs = var_result_def()
    body = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        mask, *rest = parse_names(parser)
        operands = [parser.resolve_operand(name, declared_type(parser, name)) for name in rest]
        body = parser.parse_region()
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        operands.insert(0, parser.resolve_operand(mask, parser.parse_type()))
        if not body.blocks:
            body.add_block(Block())
        last = body.block.last_op
        if not isinstance(last, YieldOp):
            body.block.add_op(YieldOp(*(last.results if last else ())))
        types = parse_result_types(parser)
        return cls.create(
            operands=operands, result_types=types, regions=[body], attributes=attributes
        )

    @property
    def masked(self) -> Operation | None:
        first = self.body.block.first_op
        return None if isinstance(first, YieldOp) else first

    def verify_(self) -> None:
        *inner, end = self.body.block.ops
        fits = len(inner) <= 1 and isinstance(end, YieldOp) and not self.body.block.args
        fits &= end.operand_types == self.result_types
        fits &= not inner or tuple(end.operands) == inner[0].results
        typing.need(fits, "it must hold one op, and give that op's results")
        if self.masked:
            wanted = _mask_for(self.masked)
            typing.need(self.mask.type == wanted, f"its mask must have the type {wanted}")
        if self.otherwise:
            fits = self.result_types == (self.otherwise.type,)
            fits &= booleans_like(self.otherwise.type) == self.mask.type
            typing.need(fits, "its mask and its pass-through vector must be shaped as its result")


def _mask_for(op: Operation) -> Attribute:
    match op.name.removeprefix("vector."):
        case "transfer_read" | "transfer_write":
            typing.need(Parts.of(op).mask is None, "the op in it has a mask of its own")
            return typing.transfer_mask(Parts.of(op))
        case "contract":
            typing.need(Parts.of(op).mask is None, "the op in it has a mask of its own")
            return VectorType(i1, typing.iteration_space(Parts.of(op)))
        case "reduction" | "multi_reduction":
            return booleans_like(op.operands[0].type)
    fits = op.name in ("vector.gather", "vector.outerproduct")
    typing.need(fits, f"{op.name} cannot be masked. Use arith.select on its result")
    return booleans_like(op.results[0].type)


def _transfer_axes(op: Operation) -> list[int | None]:
    parts = Parts.of(op)
    return typing.transfer_axes(parts, len(typing.transfer_shape(parts)))


def _permutation_map(op: Operation) -> Attribute:
    axes = _transfer_axes(op)
    results = (AffineExpr.constant(0) if a is None else AffineExpr.dimension(a) for a in axes)
    return AffineMapAttr(AffineMap(len(Parts.of(op).indices), 0, tuple(results)))


def _in_bounds(op: Operation) -> Attribute:
    unknown = ArrayAttr(BoolAttr.from_bool(False) for _ in _transfer_axes(op))
    return op.properties.get("in_bounds", unknown)


def _transfer(mnemonic: str, syntax: str) -> type[Operation]:
    """xDSL's accessors give these two also where the text leaves them out."""
    return define(
        mnemonic, syntax, typing.transfer, permutation_map=_permutation_map, in_bounds=_in_bounds
    )


_AT = "%base [ %indices* ]"
_CAST = "%source {} : source to result"
_MASKED_LOAD = f"{_AT}, %mask, %otherwise {{}} : base, mask, otherwise into result"
_MASKED_STORE = f"{_AT}, %mask, %value {{}} : base, mask, value"

_MEMORY_OPS = [
    define("load", f"{_AT} {{}} : base, result", typing.access),
    define("store", f"%value, {_AT} {{}} : base, value", typing.access),
    define("maskedload", _MASKED_LOAD, typing.access),
    define("maskedstore", _MASKED_STORE, typing.access),
    define("expandload", _MASKED_LOAD, typing.access),
    define("compressstore", _MASKED_STORE, typing.access),
    define(
        "gather",
        f"{_AT} [ %offsets ], %mask, %otherwise {{}} : base, offsets, mask, otherwise into result",
        typing.access,
    ),
    define(
        "scatter",
        f"{_AT} [ %offsets ], %mask, %value {{}} : base, offsets, mask, value -> result"
        " | base, offsets, mask, value",
        typing.access,
    ),
    _transfer("transfer_read", f"{_AT}, %padding %mask? {{}} : base, result"),
    _transfer("transfer_write", f"%value, {_AT} %mask? {{}} : value, base"),
]
_VALUE_OPS = [
    define("broadcast", _CAST, typing.broadcast),
    define("splat", "%source {} : result", typing.broadcast, "vector.broadcast"),
    define("extract", "%source @static_position {} : result from source | source", typing.extract),
    define("insert", "%value, %dest @static_position {} : value into dest", typing.insert),
    define(
        "extractelement", "%source [ %lane: ] {} : source", typing.extractelement, "vector.extract"
    ),
    define(
        "insertelement", "%value, %dest [ %lane: ] {} : dest", typing.insertelement, "vector.insert"
    ),
    define("extract_strided_slice", _CAST, typing.extract_strided_slice),
    define(
        "insert_strided_slice", "%value, %dest {} : value into dest", typing.insert_strided_slice
    ),
    define("shuffle", "%lhs, %rhs #mask {} : lhs, rhs", typing.shuffle),
    define("interleave", "%lhs, %rhs {} : lhs -> result | lhs", typing.interleave),
    define("deinterleave", "%source {} : source -> result", typing.deinterleave),
    define("transpose", "%source, #permutation {} : source to result", typing.transpose),
    define("flat_transpose", "%source {} : source -> result", typing.flat_transpose),
    define("shape_cast", _CAST, typing.shape_cast),
    define("bitcast", _CAST, typing.bitcast),
    define("from_elements", "%elements* {} : result", typing.from_elements),
    define("to_elements", "%source {} : source", typing.to_elements),
    define("step", "{} : result", typing.step),
    define("create_mask", "%ends* {} : result", typing.make_mask),
    define("constant_mask", "#mask_dim_sizes {} : result", typing.make_mask),
    define("fma", "%a, %b, %c {} : a", typing.fma),
    define(
        "reduction",
        "<>, %source %acc? {} : source into result",
        typing.reduction,
        fastmath=lambda op: FastMathFlagsAttr("none"),
    ),
    define(
        "multi_reduction",
        "<>, %source %acc? {} #reduction_dims : source to result",
        typing.reduction,
    ),
    define("scan", "<>, %source, %acc {} : source, acc", typing.scan),
    define("contract", "{{}} %lhs, %rhs, %acc %mask? {} : lhs, rhs into result", typing.contract),
    define("outerproduct", "%lhs, %rhs %acc? {} : lhs, rhs", typing.outerproduct),
    define("matrix_multiply", "%lhs, %rhs {} : (lhs, rhs) -> result", typing.matrix_multiply),
]
_WRITERS = "store", "scatter", "write"

OPS: list[type[Operation]] = [
    MaskOp,
    YieldOp,
    *declare((op for op in _MEMORY_OPS if not op.name.endswith(_WRITERS)), Reads("base")),
    *declare((op for op in _MEMORY_OPS if op.name.endswith(_WRITERS)), Writes("base")),
    *declare([define("type_cast", _CAST, typing.type_cast)], NoMemoryEffect(), SharesMemory()),
    *declare(_VALUE_OPS, NoMemoryEffect()),
]
ATTRIBUTES = [KindAttr, IteratorAttr]
