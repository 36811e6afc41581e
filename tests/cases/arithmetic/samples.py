"""The operands that each op is tried on: edge values, then seeded ones."""

import itertools
import math
import re

import numpy as np

from tests.cases.arithmetic import oracle
from tests.cases.arithmetic.formats import FLOATS


def width(type, index_bits):
    return index_bits if type == "index" else oracle.bit_width(type)


def fits_device(op, operands, answer):
    """An index acts as if it had 64 bits, as long as it needs only 32."""
    if "addui_extended" in op.text and "index" in op.operands:
        return -(2**31) <= sum(operands) < 2**31
    if op.result != "index":
        return True
    is_huge = re.search("remu|shru", op.text) and operands[0] < 0
    return not is_huge and -(2**31) <= oracle.signed(answer, 64) < 2**31


def may_flush(op, options, numbers):
    """True if the GPU's own f32 instruction does the op, and one of the numbers is subnormal."""
    is_own = op.result in ("f32", "bf16") or (op.result == "f64" and options.get("f64") == "f32")
    is_loose = op.result != "bf16" and options.get("float") != "strict"
    names = "addf|subf|mulf|divf|fma" if is_loose else "addf|subf|mulf"
    tiny = FLOATS["f32"].smallest_normal
    return is_own and re.search(names, op.text) and any(0 < abs(x) < tiny for x in numbers)


def overflows_f32(value):
    """Such an argument is refused if f64 is computed as f32."""
    is_finite = isinstance(value, float) and math.isfinite(value)
    return is_finite and math.isinf(FLOATS["f32"].rounded(value))


def edge_values(type, index_bits):
    if type in FLOATS:
        format = FLOATS[type]
        sizes = [0, 1, math.inf, 0.5, 2.5, 3, format.largest, format.smallest_normal]
        sizes += [format.smallest]
        return [sign * float(size) for size in sizes for sign in (1, -1)] + [math.nan]
    bits = width(type, index_bits)
    values = [0, 1, -1, 2, -2, 7, -7, bits - 1, 2 ** (bits // 2), 2 ** (bits - 1) - 1]
    values += [-(2 ** (bits - 1)), 1 - 2 ** (bits - 1)]
    # Just past a tie in bf16 and in f32, by less than a wider float would keep.
    values += [2 ** (bits - 2) + 2 ** (bits - 2 - kept) + 1 for kept in (8, 24) if bits > kept + 8]
    return list(dict.fromkeys(oracle.signed(value, bits) for value in values))


def random_values(type, index_bits, count, generator):
    if type not in FLOATS:
        bits = width(type, index_bits)
        values = generator.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), count)
        return (values >> generator.integers(0, bits, count)).tolist()
    format = FLOATS[type]
    signs = generator.choice([-1, 1], count)
    lowest = format.min_exponent - format.precision
    # A tie in a narrower format, or next to one: where rounding twice goes wrong.
    kept = 2.0 ** generator.choice([8, 11, 24], count)
    ties = (np.floor(generator.uniform(1, 2, count) * kept / 2) * 2 + 1) / kept
    ties += generator.integers(-1, 2, count) * format.unit(1.0)
    spreads = [
        signs * 2 ** generator.uniform(lowest, format.max_exponent + 1, count),
        signs * 2 ** generator.uniform(lowest, format.min_exponent + 2, count),
        signs * 2 ** generator.uniform(-30, 66 if type == "f64" else 34, count),
        signs
        * (1 + generator.normal(size=count) * 2 ** generator.uniform(-format.precision, 0, count)),
        generator.uniform(-1, 1, count),
        generator.uniform(-10, 10, count),
        generator.uniform(lowest - 2, format.max_exponent + 2, count),
        generator.integers(-40, 40, count) / 2,
        signs * (0.5 - format.unit(0.25)) + generator.integers(0, 2, count) / format.unit(1.0),
        signs * ties * 2.0 ** generator.integers(-16, 16, count),
    ]
    shares = np.array([3, 1, 3, 2, 3, 3, 2, 2, 1, 2]) / 22
    chosen = np.choose(generator.choice(len(spreads), count, p=shares), spreads)
    return format.nearest(chosen).tolist()


def samples(op, index_bits, options, count, generator):
    """Operands and answers where the op is defined: all pairs of edge values, then random ones."""
    edges = list(itertools.product(*(edge_values(type, index_bits) for type in op.operands)))
    if len(op.operands) > 2:
        edges = [edges[i] for i in generator.permutation(len(edges))[: count // 2]]
    drawn = zip(*(random_values(t, index_bits, count, generator) for t in op.operands), strict=True)
    rows = [(*operands, op.meaning(*operands)) for operands in [*edges, *drawn]]
    defined = [row for row in rows if row[-1] is not None]
    if options.get("f64") == "f32":
        defined = [row for row in defined if not any(map(overflows_f32, row[:-1]))]
    if index_bits == 32:
        defined = [row for row in defined if fits_device(op, row[:-1], row[-1])]
        defined = [row for row in defined if not may_flush(op, options, (*row, *op.constants))]
    return list(itertools.islice(itertools.cycle(defined), count))
