"""xDSL's own printing ops."""

from xdsl.dialects.printf import Printf

OPS = list(Printf.operations)
