"""IREE's scan, sort, top-k and scatter, which torch-mlir's `tm_tensor` was copied from."""

from kernelpad.ir.dialects.syntax import define_ops
from kernelpad.ir.dialects.tm_tensor import TopkOp, ops_shared_with

OPS = [*ops_shared_with("iree_linalg_ext"), *define_ops(TopkOp, "iree_linalg_ext", "topk_v2")]
