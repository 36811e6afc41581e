"""Shardy's annotations, which say how to spread arrays over devices. One device ignores them."""

from kernelpad.ir.dialects.stablehlo import syntax
from kernelpad.ir.dialects.table import define

OPS = [
    *define("sdy: mesh", syntax.mesh, 0, 0),
    *define("sdy: reshard sharding_constraint", syntax.sharded),
    *define("sdy: sharding_group", syntax.sharding_group, 1, 0),
]
