"""Brings each parsed op to the one spelling that the rest of Kernelpad knows.

The generic form has drifted between releases of MLIR and xDSL, and files of every age get pasted.
"""

from typing import cast

from xdsl.dialects import arith, func, memref, scf, stencil
from xdsl.dialects.builtin import (
    AnyFloat,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    ModuleOp,
    StringAttr,
    VectorType,
    f64,
    i32,
    i64,
)
from xdsl.ir import Operation
from xdsl.irdl import IRDLOperation, irdl_op_definition
from xdsl.rewriter import Rewriter
from xdsl.utils.hints import isa

from kernelpad.ir.builder import Builder
from kernelpad.ir.dialects import gpu, gpu_launch
from kernelpad.ir.dialects.builtin import SplatAttr
from kernelpad.ir.dialects.scf import ReduceOp
from kernelpad.ir.dialects.syntax import terminate

_SEGMENTS = "operandSegmentSizes"
_RENAMED = {
    "operand_segment_sizes": _SEGMENTS,
    "gpu.known_block_size": "known_block_size",
    "gpu.known_grid_size": "known_grid_size",
}


@irdl_op_definition
class ModuleEndOp(IRDLOperation):
    name = "gpu.module_end"
    assembly_format = "attr-dict"


@irdl_op_definition
class ModuleTerminatorOp(IRDLOperation):
    name = "builtin.module_terminator"
    assembly_format = "attr-dict"


OLD_TERMINATORS: dict[str, type[Operation]] = {
    "gpu.module_end": ModuleEndOp,
    "module_terminator": ModuleTerminatorOp,
}


def upgrade(op: Operation) -> None:
    _sort_properties(cast(IRDLOperation, op))
    match op:
        case gpu.IdOp() if isinstance(axis := op.properties.get("dimension"), StringAttr):
            op.dimension = gpu.dimension_of(axis.data)
        case gpu_launch.FuncOp() if "kernel" in op.attributes:
            op.attributes[gpu_launch.KERNEL] = op.attributes.pop("kernel")
        case gpu_launch.ModuleOp() | ModuleOp():
            for end in [each for region in op.regions for b in region.blocks for each in b.ops]:
                if isinstance(end, ModuleEndOp | ModuleTerminatorOp):
                    Rewriter.erase_op(end)
        case Operation(name="cf.switch", properties={"case_values": SplatAttr() as splat}):
            type = cast(VectorType[IntegerType], splat.type)
            cases = [splat.integer] * len(op.successors[1:])
            op.properties["case_values"] = DenseIntOrFPElementsAttr.from_list(type, cases)
        case func.FuncOp():  # JAX ends the function of a composite as it would a region.
            for end in (block.last_op for block in op.body.blocks):
                if end and end.name == "stablehlo.return":
                    Builder.before(end).insert(func.ReturnOp(*end.operands))
                    Rewriter.erase_op(end)
        case Operation(name="affine.for"):
            for end in ("lower", "upper"):
                if bound := op.properties.pop(f"{end}_bound", None):
                    op.properties.setdefault(f"{end}BoundMap", bound)
        case gpu_launch.Launch():
            _widen_segments(op)
        case memref.AllocOp() | memref.AllocaOp() if not op.alignment:
            op.properties.pop("alignment", None)  # Zero once meant none.
        case arith.ConstantOp():
            _type_literal(op)
        case scf.ParallelOp():
            _gather_reductions(op)
        case stencil.ApplyOp() if _SEGMENTS not in op.properties:
            op.properties[_SEGMENTS] = DenseArrayBase.from_list(i32, [len(op.operands), 0])
        case stencil.StoreOp() if {"lb", "ub"} <= op.attributes.keys():
            ends = (cast(stencil.IndexAttr, op.attributes.pop(end)) for end in ("lb", "ub"))
            op.bounds = stencil.StencilBoundsAttr(*ends)


def _sort_properties(op: IRDLOperation) -> None:
    """Makes properties of what the op defines as such, and attributes of all the rest."""
    defined = op.get_irdl_definition().properties
    if not op.attributes and op.properties.keys() <= defined.keys():
        return
    entries = {_RENAMED.get(k, k): v for k, v in (op.properties | op.attributes).items()}
    if "function_type" in defined and "type" in entries:
        entries.setdefault("function_type", entries.pop("type"))
    if isinstance(sizes := entries.get(_SEGMENTS), DenseIntOrFPElementsAttr):
        entries[_SEGMENTS] = DenseArrayBase.from_list(i32, list(map(int, sizes.get_values())))
    elif isinstance(sizes, SplatAttr):
        count = len(op.get_irdl_definition().operands)
        entries[_SEGMENTS] = DenseArrayBase.from_list(i32, [sizes.integer] * count)
    op.properties = {name: value for name, value in entries.items() if name in defined}
    op.attributes = {name: value for name, value in entries.items() if name not in defined}


def _type_literal(op: arith.ConstantOp) -> None:
    """A bare `5.0` or `4` once took the type of the op's result."""
    value, type = op.properties.get("value"), op.results[0].type
    if isinstance(value, FloatAttr) and value.type == f64 and isinstance(type, AnyFloat):
        op.value = FloatAttr(value.value.data, type)
    elif (
        isinstance(value, IntegerAttr) and value.type == i64 and isa(type, IntegerType | IndexType)
    ):
        op.value = IntegerAttr(value.value.data, type)


def _widen_segments(op: gpu_launch.Launch) -> None:
    """Launches gained shared memory, then a stream, then clusters."""
    found = op.properties.get(_SEGMENTS)
    sizes = list(map(int, found.get_values())) if isinstance(found, DenseArrayBase) else None
    is_call = isinstance(op, gpu_launch.LaunchFuncOp)
    if sizes is None:
        sizes = [0, 1, 1, 1, 1, 1, 1] + [len(op.operands) - 6] * is_call
    head, tail = sizes[:7], sizes[7:]
    if is_call:
        tail = {1: [0, *tail, 0], 2: [*tail, 0]}.get(len(tail), tail)
    width = 6 if is_call else 4
    op.properties[_SEGMENTS] = DenseArrayBase.from_list(
        i32, head + [0] * (width - len(tail)) + tail
    )


def _gather_reductions(loop: scf.ParallelOp) -> None:
    """The body once ended in `scf.yield`, with an `scf.reduce` for each result before it."""
    block = loop.regions[0].block
    if isinstance(block.last_op, scf.YieldOp):
        Rewriter.erase_op(block.last_op)
    parts = [op for op in block.ops if isinstance(op, scf.ReduceOp)]
    if parts and parts != [block.last_op]:
        values = [value for part in parts for value in part.operands]
        regions = [part.detach_region(region) for part in parts for region in part.regions]
        whole = ReduceOp(values, regions)
        whole.location = parts[0].location
        for part in parts:
            Rewriter.erase_op(part)
        block.add_op(whole)
    terminate(loop.regions[0], ReduceOp)
