"""The affine dialect. xDSL's has few of its ops, and little of their custom syntax."""

from xdsl.ir import Operation

from kernelpad.ir.dialects.affine import control, dma, indices, parallel

OPS: list[type[Operation]] = [*control.OPS, *indices.OPS, *dma.OPS, parallel.ParallelOp]
