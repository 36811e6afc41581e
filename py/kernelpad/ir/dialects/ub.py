"""Poison values, as xDSL defines them."""

from xdsl.dialects.ub import UB, UnreachableOp

from kernelpad.ir.traits import ASSERTS, declare

OPS = list(UB.operations)
ATTRIBUTES = list(UB.attributes)
declare([UnreachableOp], ASSERTS)
