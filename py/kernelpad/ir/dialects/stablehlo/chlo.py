"""CHLO: the special functions, and the ops that broadcast as NumPy does."""

from kernelpad.ir.dialects.stablehlo import syntax
from kernelpad.ir.dialects.stablehlo.syntax import plain
from kernelpad.ir.dialects.table import define

_UNARY = """acos acosh asin asinh atan atanh bessel_i1e conj constant_like cosh digamma erf erf_inv
erfc is_inf is_neg_inf is_pos_inf lgamma sinh square tan"""
_BROADCASTING = """add and atan2 compare complex divide maximum minimum multiply next_after or
polygamma power remainder shift_left shift_right_arithmetic shift_right_logical subtract xor zeta"""

OPS = [
    *define(f"chlo: {_UNARY}", plain()),
    *define("chlo: mulhi next_after polygamma zeta", plain(), 2),
    *define("chlo: " + " ".join(f"broadcast_{each}" for each in _BROADCASTING.split()), plain(), 2),
    *define("chlo: broadcast_select", plain(), 3),
    *define("chlo: constant", syntax.constant, 0),
    *define("chlo: top_k", syntax.top_k, 1, 2),
]
