"""xDSL's own printing ops."""

from xdsl.dialects.printf import Printf

from kernelpad.ir.traits import PRINTS, declare

OPS = declare(Printf.operations, PRINTS)
