"""Programs with every complex op, and NumPy's answers to them."""

import itertools

import numpy as np

DTYPES = {"f32": np.complex64, "f64": np.complex128}
UNARY = {
    **{name: getattr(np, name) for name in "conj cos exp log sin sqrt tan tanh".split()},  # noqa: SIM905
    "neg": np.negative,
    "abs": np.abs,
    "angle": np.angle,
}
BINARY = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}
# NumPy lacks these, or their special values are not C's. They are judged at ordinary numbers.
ORDINARY = {
    "expm1": np.expm1,
    "log1p": lambda z: 2 * np.arctanh(z / (2 + z)),
    "rsqrt": lambda z: 1 / np.sqrt(z),
    "sign": lambda z: z / abs(z),
    "pow": np.power,
    "atan2": lambda y, x: np.where(
        abs(angle := -1j * np.log((x + 1j * y) / np.sqrt(x * x + y * y))) < 0.1,
        np.arctan(y / x),
        angle,
    ),
}
EVERY_OP = [*UNARY, *BINARY, *ORDINARY]


def source_of(names, part):
    """One kernel, with a result for each op."""
    number = f"complex<{part}>"
    array = f"tensor<?x{number}>"
    lines = []
    for name in names:
        operands = "%z, %w" if name in (*BINARY, "pow", "atan2") else "%z"
        lines.append(f"%{name} = complex.{name} {operands} : {number}")
    types = [part if name in ("abs", "angle") else number for name in names]
    arrays = ", ".join(f"tensor<?x{each}>" for each in types)
    maps = ", ".join(["affine_map<(i) -> (i)>"] * (2 + len(names)))
    body = "\n".join(lines)
    return f"""func.func @main(%a: {array}, %b: {array}) -> ({arrays}) {{
      %c0 = arith.constant 0 : index
      %n = tensor.dim %a, %c0 : {array}
      %real = tensor.empty(%n) : tensor<?x{part}>
      %both = tensor.empty(%n) : {array}
      %r:{len(names)} = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}
          ins(%a, %b : {array}, {array})
          outs({", ".join("%real" if each == part else "%both" for each in types)} : {arrays}) {{
      ^bb0(%z: {number}, %w: {number}, {", ".join(f"%o{n}: {t}" for n, t in enumerate(types))}):
        {body}
        linalg.yield {", ".join(f"%{name}" for name in names)} : {", ".join(types)}
      }} -> ({arrays})
      return {", ".join(f"%r#{n}" for n in range(len(names)))} : {arrays}
    }}"""


def pairs(values, part):
    return np.array([complex(*each) for each in itertools.product(values, values)], DTYPES[part])


def assert_close(name, got, wanted, inputs, ulps):
    """Finite parts are judged by the size of the whole number, and the others must be the same."""
    wanted = wanted.astype(got.dtype)
    parts = [np.stack([each.real, each.imag]).astype(np.longdouble) for each in (got, wanted)]
    size, limits = np.where(np.isfinite(parts[1]), abs(parts[1]), 0).max(0), np.finfo(got.dtype)
    is_right = abs(parts[0] - parts[1]) <= ulps * limits.eps * size + 4 * limits.tiny
    is_right |= (parts[0] == parts[1]) | (np.isnan(parts[0]) & np.isnan(parts[1]))
    is_wrong = ~is_right.all(0)
    shown = [each[is_wrong][:6] for each in (*inputs, got, wanted)]
    assert not is_wrong.any(), (name, shown)


def expected(name, z, w):
    function = (UNARY | BINARY | ORDINARY)[name]
    wide = [each.astype(np.clongdouble) for each in (z, w)]
    return function(*wide) if name in (*BINARY, "pow", "atan2") else function(wide[0])


def ordinary_numbers(part):
    z, w = (np.random.default_rng(0).normal(size=(2, 3000, 2)) @ [1, 1j]).astype(DTYPES[part])
    z[:500] *= 1e-7
    z[500:1000] *= 3
    return z, w


def extreme_numbers(part):
    limits = np.finfo(DTYPES[part])
    sizes = [0, 1, 2, np.inf, limits.max * 0.6, limits.tiny * 2**30, np.log(limits.max) + 0.2]
    return pairs([np.nan, *sizes, *(-float(each) for each in sizes)], part)


@np.errstate(all="ignore")
def assert_accurate(results, z, w):
    for name, got in zip(EVERY_OP, results, strict=True):
        assert_close(
            name, got, expected(name, z, w), (z, w), {"pow": 100, "atan2": 32}.get(name, 8)
        )


@np.errstate(all="ignore")
def assert_as_in_c(results, z):
    for name, got in zip(UNARY, results, strict=True):
        wanted, is_plain = expected(name, z, z), np.isfinite(z)
        for side in (np.real, np.imag):  # With an infinity or a NaN, C leaves some signs open.
            has_sign = is_plain & ~np.isnan(side(wanted))
            signs = [np.signbit(side(each))[has_sign] for each in (got, wanted)]
            assert not z[has_sign][signs[0] != signs[1]].size, name
        is_open = np.isnan(z.real) | np.isnan(z.imag) | np.isnan(wanted)
        unsigned = [np.where(is_open, without_signs(each), each) for each in (got, wanted)]
        assert_close(name, *unsigned, (z,), 8)


def without_signs(z):
    return np.abs(z.view(z.real.dtype)).view(z.dtype)
