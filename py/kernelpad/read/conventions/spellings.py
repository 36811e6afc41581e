"""The names that ops had in older releases of MLIR, where the meaning has not changed."""

from typing import NamedTuple

from xdsl.ir import Operation

from kernelpad.ir.dialects.registry import op_named

# The ops of the standard dialect, which were written with `std.` or with no prefix.
_KEPT = {
    "arith": """addf addi subf subi mulf muli divf remf negf cmpf cmpi constant select index_cast
        sitofp uitofp fptosi fptoui trunci bitcast maxsi maxui minsi minui""",
    "cf": "assert br cond_br switch",
    "func": "call func return",
    "math": """absf atan atan2 copysign cos exp exp2 expm1 log log10 log1p log2 powf rsqrt sin sqrt
        tanh""",
    "memref": """alloc alloca assume_alignment atomic_rmw atomic_yield dealloc dim dma_start
        dma_wait generic_atomic_rmw load prefetch rank store subview transpose view""",
}
_MOVED = {
    "and": "arith.andi",
    "or": "arith.ori",
    "xor": "arith.xori",
    "divis": "arith.divsi",
    "diviu": "arith.divui",
    "remis": "arith.remsi",
    "remiu": "arith.remui",
    "divi_signed": "arith.divsi",
    "divi_unsigned": "arith.divui",
    "remi_signed": "arith.remsi",
    "remi_unsigned": "arith.remui",
    "ceildivi_signed": "arith.ceildivsi",
    "floordivi_signed": "arith.floordivsi",
    "shift_left": "arith.shli",
    "shift_right_signed": "arith.shrsi",
    "shift_right_unsigned": "arith.shrui",
    "sexti": "arith.extsi",
    "zexti": "arith.extui",
    "fpext": "arith.extf",
    "fptrunc": "arith.truncf",
    "maxf": "arith.maximumf",
    "minf": "arith.minimumf",
    "ceilf": "math.ceil",
    "floorf": "math.floor",
    "fmaf": "math.fma",
    "memref_cast": "memref.cast",
    "memref_reinterpret_cast": "memref.reinterpret_cast",
    "memref_reshape": "memref.reshape",
    "global_memref": "memref.global",
    "get_global_memref": "memref.get_global",
    "splat": "vector.splat",
    "extract_element": "tensor.extract",
    "tensor_cast": "tensor.cast",
    "tensor_from_elements": "tensor.from_elements",
    "dynamic_tensor_from_elements": "tensor.generate",
    "subtensor": "tensor.extract_slice",
    "subtensor_insert": "tensor.insert_slice",
    "tensor_load": "bufferization.to_tensor",
    "tensor_to_memref": "bufferization.to_buffer",
}
STANDARD = {n: f"{dialect}.{n}" for dialect, names in _KEPT.items() for n in names.split()} | _MOVED

RENAMED = {
    "affine.terminator": "affine.yield",
    "arith.maxf": "arith.maximumf",
    "arith.minf": "arith.minimumf",
    "bufferization.to_memref": "bufferization.to_buffer",
    "builtin.func": "func.func",
    "linalg.init_tensor": "tensor.empty",
    "linalg.pad_tensor": "tensor.pad",
    "linalg.tensor_collapse_shape": "tensor.collapse_shape",
    "linalg.tensor_expand_shape": "tensor.expand_shape",
    "linalg.tensor_reshape": "tensor.collapse_shape",
    "loop.terminator": "scf.yield",
    "math.abs": "math.absf",
    "memref.buffer_cast": "bufferization.to_buffer",
    "memref.tensor_load": "bufferization.to_tensor",
    "scf.foreach_thread": "scf.forall",
    "scf.foreach_thread.perform_concurrently": "scf.forall.in_parallel",
    "tensor.pack": "linalg.pack",
    "tensor.unpack": "linalg.unpack",
}

# Ops that are gone and cannot be read as another, with what to write.
REPLACED = {
    "call_indirect": "func.call with the function's name",
    "func.call_indirect": "func.call with the function's name",
    "func.constant": "func.call with the function's name",
    "linalg.conv": "linalg.conv_2d_nhwc_hwcf, or its like for another layout",
    "linalg.indexed_generic": "linalg.generic, with linalg.index for the indices",
    "linalg.pooling_max": "linalg.pooling_nhwc_max",
    "linalg.pooling_min": "linalg.pooling_nhwc_min",
    "linalg.pooling_sum": "linalg.pooling_nhwc_sum",
    "linalg.range": "the offsets, sizes and strides of memref.subview",
    "linalg.reshape": "memref.collapse_shape or memref.expand_shape",
    "linalg.slice": "memref.subview",
    "linalg.tiled_loop": "scf.forall",
    "memref.tensor_store": "bufferization.materialize_in_destination",
    "tensor_store": "bufferization.materialize_in_destination",
    "stencil.reduce": "scf.parallel with scf.reduce: stencil.reduce has no result to keep",
}


class Spelling(NamedTuple):
    op: type[Operation]
    family: str  # Names of one family share a note.
    note: str


def older_op(name: str) -> Spelling | None:
    prefix, _, rest = name.partition(".")
    if name in RENAMED:
        new, family, others = RENAMED[name], name, ""
    elif name in STANDARD:
        new, family, others = STANDARD[name], "", ", and likewise other ops with no dialect prefix"
    elif prefix == "std" and rest in STANDARD:
        new, family, others = STANDARD[rest], prefix, ", and likewise other std ops"
    elif prefix == "loop":
        new, family, others = f"scf.{rest}", prefix, ", and likewise other loop ops"
    else:
        return None
    op = op_named(new)
    return op and Spelling(op, family, f"{name} is an older spelling. It is read as {new}{others}.")
