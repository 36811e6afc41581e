"""Functions, as xDSL defines them."""

from xdsl.dialects.func import CallOp, Func, FuncOp, ReturnOp
from xdsl.traits import NoMemoryEffect

from kernelpad.ir.traits import CALLS, declare

OPS = list(Func.operations)
declare([CallOp], CALLS)
declare([FuncOp, ReturnOp], NoMemoryEffect())
