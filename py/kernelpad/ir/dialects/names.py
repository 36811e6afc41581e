"""The name of every op. The page's build writes out the list, so there it loads no dialect."""

from kernelpad.ir.dialects.registry import DIALECTS, ops_of

OP_NAMES = sorted(name for dialect in DIALECTS for name in ops_of(dialect))
