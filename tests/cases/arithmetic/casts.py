"""What each cast means, in the manner of `arithmetic_oracle`."""

import itertools
import math
from fractions import Fraction
from functools import partial

from tests.cases.arithmetic.formats import FLOATS
from tests.cases.arithmetic.oracle import Op, bit_width, unsigned


def cast_meanings(source, target):
    """The casts that exist from one type to another, by name."""
    narrow, wide = bit_width(source), bit_width(target)

    def zero_extend(a):
        return unsigned(a, narrow)

    def truncate_within(low, high):
        return lambda a: int(a) if math.isfinite(a) and low <= int(a) < high else None

    def bits_of(a):
        return None if math.isnan(a) else FLOATS[source].to_bits(a)

    def from_bits(bits):
        return None if bits is None else FLOATS[target].from_bits(bits)

    if "index" in (source, target):
        if source in FLOATS or target in FLOATS:
            return {}
        names = ["arith.index_cast", "index.casts", "arith.index_castui", "index.castu"]
        return dict(zip(names, [int, int, zero_extend, zero_extend], strict=True))
    if source in FLOATS and target in FLOATS:
        if narrow == wide:
            return {"arith.bitcast": lambda a: from_bits(bits_of(a))}
        return {"arith.extf" if narrow < wide else "arith.truncf": float}
    if source in FLOATS:
        return {
            "arith.fptosi": truncate_within(-(2 ** (wide - 1)), 2 ** (wide - 1)),
            "arith.fptoui": truncate_within(0, 2**wide),
        } | ({"arith.bitcast": bits_of} if narrow == wide else {})
    if target in FLOATS:
        return {
            "arith.sitofp": FLOATS[target].rounded,
            "arith.uitofp": lambda a: FLOATS[target].rounded(zero_extend(a)),
        } | ({"arith.bitcast": from_bits} if narrow == wide else {})
    if narrow < wide:
        return {"arith.extsi": int, "arith.extui": zero_extend}
    return {"arith.trunci": int}


ROUNDING_MODES = {
    "to_nearest_even": round,
    "downward": math.floor,
    "upward": math.ceil,
    "toward_zero": math.trunc,
    "to_nearest_away": lambda x: math.trunc(x + Fraction(1 if x > 0 else -1, 2)),
}


def directed_truncations():
    for source, target in itertools.permutations(FLOATS, 2):
        for mode, to_whole in ROUNDING_MODES.items():
            if bit_width(source) > bit_width(target):
                text = f"%r = arith.truncf %a {mode} : {source} to {target}"
                yield Op(
                    text, (source,), target, partial(FLOATS[target].rounded, to_whole=to_whole)
                )


def cast_ops(types):
    for source, target in itertools.permutations(types, 2):
        for name, meaning in cast_meanings(source, target).items():
            yield Op(f"%r = {name} %a : {source} to {target}", (source,), target, meaning)
