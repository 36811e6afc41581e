"""Functions, as xDSL defines them."""

from xdsl.dialects.func import Func

OPS = list(Func.operations)
