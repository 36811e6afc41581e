"""Scans, scatters, sorts, FFTs and attention, each way that one is run, with NumPy's answers."""

from dataclasses import dataclass
from functools import partial

import numpy as np

TYPES = {"i1": "?", "i8": "i1", "i32": "i4", "i64": "i8", "f16": "f2", "f32": "f4", "f64": "f8"}
NAMES = {np.dtype(code): name for name, code in TYPES.items()}


@dataclass
class Case:
    source: str
    inputs: list
    expected: list
    says: str  # In its explanation.
    tolerance: float = 0  # As a share of the largest element.

    def check(self, results):
        for found, wanted in zip(results, self.expected, strict=True):
            assert np.shape(found) == np.shape(wanted)
            if self.tolerance:
                room = self.tolerance * np.abs(wanted).max()
                np.testing.assert_allclose(found, wanted, rtol=0, atol=room)
            else:
                np.testing.assert_array_equal(found, wanted)


def numbers(shape, item, below=100, seed=0):
    return np.random.default_rng(seed).integers(0, below, shape).astype(TYPES[item])


def normal(shape, item="f32", seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(TYPES[item])


def type_of(array, is_dynamic=False):
    sizes = "".join("?x" if is_dynamic else f"{size}x" for size in array.shape)
    return f"tensor<{sizes}{NAMES[array.dtype]}>"


def program(op, ins, outs, arguments="", body="", is_dynamic=False):
    """One op of torch-mlir's or IREE's, on the function's arguments."""
    types = [type_of(each, is_dynamic) for each in (*ins, *outs)]
    names = [f"%x{at}" for at in range(len(types))]
    results = ", ".join(types[len(ins) :])

    def group(word, part):
        return f"{word}({', '.join(names[part])} : {', '.join(types[part])})" * bool(types[part])

    dialect = op.partition(".")[0]
    region = f"{{\n^bb0({arguments}):\n{body.replace('yield', f'{dialect}.yield')}\n}}"
    return f"""func.func @main({", ".join(map(": ".join, zip(names, types, strict=True)))})
        -> ({results}) {{
      %r:{len(outs)} = {op} {group("ins", slice(len(ins)))} {group("outs", slice(len(ins), None))}
        {region * bool(body)} -> {results}
      return {", ".join(f"%r#{at}" for at in range(len(outs)))} : {results}
    }}"""


COMBINERS = {
    "addi": np.add,
    "addf": np.add,
    "subi": np.subtract,
    "maxsi": np.maximum,
    "maximumf": np.maximum,
    "xori": np.bitwise_xor,
    "ori": np.bitwise_or,
}


def scan(says, shape, axis, item="i32", step="addi", inclusive=True, is_dynamic=False):
    terms, start = numbers(shape, item), numbers(np.delete(shape, axis), item, seed=1)
    lines = np.moveaxis(terms, axis, 0)
    lines = lines if inclusive else np.concatenate([start[None], lines])[:-1]
    sums = COMBINERS[step].accumulate(lines, dtype=terms.dtype)
    source = program(
        f"tm_tensor.scan dimension({axis}) inclusive({str(inclusive).lower()})",
        [terms],
        [terms, start],
        f"%sum: {item}, %term: {item}",
        f"%next = arith.{step} %sum, %term : {item}\nyield %next : {item}",
        is_dynamic,
    )
    expected = [np.moveaxis(sums, 0, axis), sums[-1] if len(sums) > 1 else start]
    return Case(source, [terms, terms, start], expected, says)


def sort(says, shape, axis, item="f32", order="olt", is_dynamic=False):
    keys, others = numbers(shape, item, below=50), numbers(shape, "i32", 1 << 30, seed=1)
    ranks = keys.astype(float)
    if item.startswith("f"):
        keys.flat[3::17], ranks.flat[3::17] = np.nan, np.inf
    places = np.argsort(-ranks if order[1] == "g" else ranks, axis, kind="stable")
    source = program(
        f"iree_linalg_ext.sort dimension({axis})",
        [],
        [keys, others],
        f"%a: {item}, %b: {item}, %p: i32, %q: i32",
        f"%before = arith.cmp{item[0]} {order}, %a, %b : {item}\nyield %before : i1",
        is_dynamic,
    )
    expected = [np.take_along_axis(each, places, axis) for each in (keys, others)]
    return Case(source, [keys, others], expected, says)


def topk(says, shape, count, op="iree_linalg_ext.topk", is_dynamic=False):
    values = numbers(shape, "f32", below=shape[-1] // 3)
    values.flat[5::29] = np.nan
    outs = [np.full((*shape[:-1], count), *each) for each in ((-np.inf, "f4"), (0, "i4"))]
    places = np.argsort(-values, kind="stable")[..., :count]
    body = "%better = arith.cmpf ogt, %a, %b : f32\nyield %better : i1"
    op = f"{op} dimension({len(shape) - 1})"
    source = program(op, [values], outs, "%a: f32, %b: f32", body, is_dynamic)
    return Case(source, [values, *outs], [np.take_along_axis(values, places, -1), places], says)


def scatter(says, shape, count, step, item="i32", is_unique=False, is_dynamic=False):
    """Of rows. A `step` of None overwrites."""
    whole, rows = numbers(shape, item), numbers((count, *shape[1:]), item, seed=1)
    places = numbers(count, "i32", shape[0], seed=2)
    if is_unique:
        places = np.random.default_rng(2).permutation(shape[0])[:count].astype("i4")
    expected = whole.copy()
    for place, row in zip(places, rows, strict=True):
        expected[place] = COMBINERS[step](row, expected[place]) if step else row
    body = f"%next = arith.{step} %new, %old : {item}\nyield %next : {item}"
    source = program(
        f"iree_linalg_ext.scatter dimension_map = [0] unique_indices({str(is_unique).lower()})",
        [rows, places],
        [whole],
        f"%new: {item}, %old: {item}",
        body if step else f"yield %new : {item}",
        is_dynamic,
    )
    return Case(source, [rows, places, whole], [expected], says)


def fft(says, shape, is_inverse=False, item="f32", rank=1):
    """Along the last `rank` axes."""
    signal = normal(shape, item) + 1j * normal(shape, item, seed=1)
    transform = np.fft.ifftn if is_inverse else np.fft.fftn
    expected = transform(signal.astype(complex), axes=range(-rank, 0))
    type = type_of(signal.real).replace(item, f"complex<{item}>")
    source = f"""func.func @main(%signal: {type}) -> {type} {{
      %spectrum = stablehlo.fft %signal, type = {"I" * is_inverse}FFT,
          length = {list(shape[-rank:])} : ({type}) -> {type}
      return %spectrum : {type}
    }}"""
    return Case(source, [signal], [expected], says, 1e-6 if item == "f32" else 1e-14)


def backwards(says, shape):
    """A cumulative sum from the end, as JAX spells it."""
    terms, length = numbers(shape, "i32"), shape[0]
    type = type_of(terms)
    source = f"""func.func @main(%terms: {type}) -> {type} {{
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %sums = "stablehlo.reduce_window"(%terms, %zero) <{{
        padding = dense<[[0, {length - 1}], [0, 0]]> : tensor<2x2xi64>,
        window_dimensions = array<i64: {length}, 1>}}> ({{
      ^bb0(%a: tensor<i32>, %b: tensor<i32>):
        %sum = stablehlo.add %a, %b : tensor<i32>
        stablehlo.return %sum : tensor<i32>
      }}) : ({type}, tensor<i32>) -> {type}
      return %sums : {type}
    }}"""
    return Case(source, [terms], [np.cumsum(terms[::-1], 0)[::-1]], says)


def attention(settings="", mask=None, item="f32", is_dynamic=False):
    queries, keys = normal((2, 5, 8), item), normal((2, 7, 8), item, seed=1)
    values, out = normal((2, 7, 3), item, seed=2), normal((2, 5, 3), item)
    scores = queries.astype(float) @ keys.swapaxes(1, 2) * (0.5 if "scale" in settings else 8**-0.5)
    masks = [normal((2, 5, 7), item, seed=3)] * bool(mask)
    if mask == "flags":
        masks = [masks[0] > 0]
        masks[0][1, 2] = False
        scores = np.where(masks[0], scores, -np.inf)
    elif mask:
        scores += masks[0]
    weights = np.exp(np.where(np.tri(5, 7) + ("causal" not in settings), scores, -np.inf))
    expected = weights @ values / np.maximum(weights.sum(-1, keepdims=True), 1e-300)
    ins = [queries, keys, values, *masks]
    source = program(f"tm_tensor.attention {settings}", ins, [out], is_dynamic=is_dynamic)
    return Case(source, [*ins, out], [expected], "", 1e-3 if item == "f16" else 1e-5)


def _cases(make, *rows):
    return {f"{make.__name__} {name}": partial(make, *row) for name, *row in rows}


# Each gives a `Case`.
CASES = {
    **_cases(
        scan,
        ("of one", "one thread", (3, 1), 1),
        ("of none", "", (0, 4), 1),
        ("of short bytes", "one thread", (7, 3), 0, "i8", "addi", False),
        ("of flags", "by workgroups", (2, 130), 1, "i1", "xori"),
        ("in several tiles", "by workgroups", (3, 5001), 1, "f32", "maximumf", False),
        ("in several groups", "by workgroups", (9301, 2), 0, "i64"),
        ("of a long row", "by workgroups", (16391,), 0),
        ("of columns", "by chunks", (4500, 33), 0),
        ("in order", "one thread", (66000,), 0, "i32", "subi"),
        ("of any size", "by workgroups", (2, 7001), 1, "i32", "addi", False, True),
        ("of any columns", "by chunks", (131, 5), 0, "f32", "addf", True, True),
    ),
    **_cases(
        sort,
        ("of one", "one workgroup", (2, 1), 1),
        ("of short lines", "one workgroup", (2, 13, 3), 1, "f16", "oge"),
        ("of a power of two", "within tiles", (2, 2048), 1, "i64", "sle"),
        ("of several tiles", "within tiles", (5003,), 0, "f32", "ogt"),
        ("of a long line", "radix", (66001,), 0, "i32", "slt"),
        ("of long columns", "radix", (8200, 2), 0, "f16", "ole"),
        ("of wide keys", "radix", (4099,), 0, "i64", "sge"),
        ("of many rows", "one workgroup", (1301, 51), 1, "i32", "sgt"),
        ("of many columns", "one workgroup", (5, 13200), 0, "f32", "olt"),
        ("of any size", "radix", (2100, 2), 0, "i8", "sgt", True),
    ),
    **_cases(
        topk,
        ("of few", "one workgroup", (3, 20), 4, "tm_tensor.topk"),
        ("of many", "keeps 256", (2, 9000), 200),
        ("of many rows", "one workgroup", (1100, 60), 2),
        ("of one", "keeps 1", (4100,), 1, "iree_linalg_ext.topk_v2"),
        ("of any size", "radix", (2, 40), 3, "iree_linalg_ext.topk", True),
    ),
    **_cases(
        scatter,
        ("of none", "", (4,), 0, "addi"),
        ("of unique rows", "place of their own", (9, 5), 6, "subi", "i8", True),
        ("of few", "one thread", (4, 2), 11, "subi"),
        ("where the last wins", "last point", (50, 3), 301, None, "f16"),
        ("by atomics", "by atomics", (31, 2), 500, "addf", "f32"),
        ("of bytes by atomics", "by atomics", (31,), 500, "maxsi", "i8"),
        ("of flags by atomics", "by atomics", (300,), 200, "ori", "i1"),
        ("as a histogram", "own copy", (10, 3), 9001, "addi"),
        ("as a histogram of floats", "own copy", (300,), 9001, "addf", "f32"),
        ("of halves", "sorted by place", (7,), 1500, "addf", "f16"),
        ("of a long run", "sorted by place", (2,), 31000, "subi"),
        ("of any size", "by atomics", (5, 2), 40, "addi", "i64", False, True),
    ),
    **_cases(
        backwards, ("by tiles", "by workgroups", (9301, 1)), ("by chunks", "chunks", (70, 32))
    ),
    **_cases(
        fft,
        ("of one", "factor of 1", (3, 1)),
        ("of a small prime", "factor of 13", (2, 13), True, "f64"),
        ("of mixed factors", "factor of 210 x 23", (4830,), True),
        ("of a plane", "in workgroup memory", (32, 256), False, "f32", 2),
        ("of the longest rows", "in one launch", (2, 4096), True),
        ("of a long line", "factor of 120 x 90", (10800,)),
        ("of odd columns", "in one launch", (135, 7), False, "f32", 2),
        ("of a large prime", "convolution", (2, 131)),
    ),
    **_cases(
        attention,
        ("plain", ""),
        ("with flags", "{scale = 0.5 : f64}", "flags", "f16"),
        ("of any size", "{is_causal = true}", "added", "f32", True),
    ),
}
