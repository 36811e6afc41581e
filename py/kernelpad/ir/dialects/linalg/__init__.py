"""The linalg dialect."""

from xdsl.ir import Operation

from kernelpad.ir.dialects.linalg import composite, named, regions, structured

OPS: list[type[Operation]] = [*structured.OPS, *regions.OPS, *named.OPS, *composite.OPS]
