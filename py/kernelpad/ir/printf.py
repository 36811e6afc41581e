"""C's `printf`, for `gpu.printf`."""

import math
import re
from collections.abc import Sequence

from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.scalars import Scalar
from kernelpad.ir.types import FLOAT_BITS, INTEGER_BITS

PUNCTUATION = {"no_punctuation": "", "newline": "\n", "comma": ", ", "open": "( ", "close": " )"}
_CONVERSION = re.compile(
    r"%(?P<flags>[-+ #0]*)(?P<size>\d{0,3}(?:\.\d{0,3})?)(?P<length>hh?|ll?|[zjtL])?(?P<letter>.?)",
    re.DOTALL,
)
_FOR_INTEGERS, _FOR_FLOATS = tuple("diuoxXc"), tuple("fFeEgG")
_SHORT_BITS = {"h": 16, "hh": 8}


def check_format(format: str, types: Sequence[str]) -> None:
    """Raises `Fault` where C would print garbage. Values beyond the format's are ignored."""
    conversions = [match for match in _CONVERSION.finditer(format) if match["letter"] != "%"]
    if len(conversions) > len(types):
        raise Fault(f"its format takes {len(conversions)} values, and it is given {len(types)}")
    for match, type in zip(conversions, types, strict=False):
        if match["letter"] not in (_FOR_FLOATS if type in FLOAT_BITS else _FOR_INTEGERS):
            fitting = "%f or %g" if type in FLOAT_BITS else "%d or %x"
            raise Fault(f"{match[0]!r} cannot print an {type}. Use {fitting}")


def format_values(format: str, values: Sequence[Scalar], types: Sequence[str]) -> str:
    """The format must have passed `check_format`."""
    pending = zip(values, types, strict=True)

    def convert(match: re.Match[str]) -> str:
        flags, letter = match["flags"], match["letter"]
        if letter == "%":
            return "%"
        value, type = next(pending)
        if type in FLOAT_BITS:
            flags = flags if math.isfinite(value) else flags.replace("0", "")
        elif letter == "c":
            value = int(value) % 256
        else:
            bits = _SHORT_BITS.get(match["length"]) or max(32, INTEGER_BITS[type])
            half = (1 << bits - 1) * (letter in "di")
            value = (int(value) + half) % (1 << bits) - half
        return f"%{flags}{match['size']}{letter}" % value

    return _CONVERSION.sub(convert, format.partition("\0")[0])
