"""Poison values, as xDSL defines them."""

from xdsl.dialects.ub import UB

OPS = list(UB.operations)
ATTRIBUTES = list(UB.attributes)
