"""Formulas whose value depends on the order of their ops, as programs and as NumPy's answers.

A formula is a Python function. On arrays it computes in float32, and on `Value`s it writes MLIR.
"""

import inspect
import itertools
import operator
import random
from dataclasses import dataclass
from functools import partialmethod

import numpy as np

from tests.cases.schedules import fused, pinned

COUNT = 64
MAGIC = 12582912.0
# Formulas take these by name. The parameters are the kernel's; each formula has its own arrays.
PARAMETERS = {"magic": MAGIC, "same": MAGIC, "big": 1e30, "small": 1e-30, "thousand": 1000.0}
PARAMETERS |= {"third": 1 / 3, "high": 3.140625, "low": 9.67653589793e-4}
_ARRAYS = {
    "x": lambda noise: 10 * noise - 5,
    "y": lambda noise: 0.5 + noise,
    "tiny": lambda noise: 1e-9 + 1e-9 * noise,
    "large": lambda noise: 1e8 + 1e8 * noise,
    "huge": lambda noise: 2e38 + 1e38 * noise,
    "vast": lambda noise: 3e38 - 1e38 * noise,
    "near_one": lambda noise: 1 + np.floor(8 * noise) * 2.0**-23,
    "near_thousand": lambda noise: 1000 + np.floor(8 * noise) * 2.0**-14,
    "k": lambda noise: np.arange(1000, 1000 + COUNT),
    "angle": lambda noise: np.arange(1000, 1000 + COUNT) * np.pi + 0.01,
}


class Writer:
    def __init__(self, flags):
        self.lines, self.flags, self._numbers = [], flags, itertools.count()

    def fresh(self):
        return f"%{next(self._numbers)}"

    def emit(self, text):
        self.lines.append(f"{(name := self.fresh())} = {text}")
        return Value(self, name)

    def value(self, x):
        if isinstance(x, Value):
            return x
        return self.emit(f"arith.constant 0x{np.float32(x).view(np.uint32):08X} : f32")

    def op(self, name, *operands):
        return self.emit(f"{name} {_list(map(self.value, operands))} {self.flags} : f32")


@dataclass(eq=False)
class Value:
    writer: Writer
    name: str

    def _apply(self, name, other):
        return self.writer.op(name, self, other)

    def _reflect(self, name, other):
        return self.writer.op(name, other, self)

    def __neg__(self):
        return self.writer.op("arith.negf", self)

    def __abs__(self):
        return self.writer.op("math.absf", self)

    __add__, __radd__ = (partialmethod(f, "arith.addf") for f in (_apply, _reflect))
    __sub__, __rsub__ = (partialmethod(f, "arith.subf") for f in (_apply, _reflect))
    __mul__, __rmul__ = (partialmethod(f, "arith.mulf") for f in (_apply, _reflect))
    __truediv__ = partialmethod(_apply, "arith.divf")
    __gt__ = partialmethod(_apply, "arith.cmpf ogt,")
    __eq__ = partialmethod(_apply, "arith.cmpf oeq,")


def _list(values):
    return ", ".join(value.name for value in values)


def where(test, a, b):
    if not isinstance(test, Value):
        return np.where(test, np.float32(a), np.float32(b))
    return test.writer.emit(f"arith.select {_list(map(test.writer.value, (test, a, b)))} : f32")


def fma(a, b, c):
    if isinstance(a, Value):
        return a.writer.op("math.fma", a, b, c)
    return (a.astype(float) * np.float32(b) + c).astype(np.float32)


def log1p(x):
    return x.writer.op("math.log1p", x) if isinstance(x, Value) else np.log1p(x)


def reloaded(x):
    """Stored to the formula's result, and loaded back."""
    if not isinstance(x, Value):
        return x
    x.writer.lines.append(f"memref.store {x.name}, {x.writer.result}")
    return x.writer.emit(f"memref.load {x.writer.result}")


def again(x):
    """Loaded a second time."""
    if not isinstance(x, Value):
        return x
    return x.writer.emit(
        next(s for s in x.writer.lines if s.startswith(f"{x.name} ")).split("=")[1]
    )


def through_integers(x):
    """x * 2^24 + 1 as an integer, made a float and an integer again, less x * 2^24."""
    if not isinstance(x, Value):
        whole = x.astype(np.int32) << 24
        return ((whole + 1).astype(np.float32).astype(np.int32) - whole).astype(np.float32)
    emit = x.writer.emit
    one, shift = emit("arith.constant 1 : i32"), emit("arith.constant 24 : i32")
    whole = emit(
        f"arith.shli {emit(f'arith.fptosi {x.name} : f32 to i32').name}, {shift.name} : i32"
    )
    value = emit(f"arith.addi {whole.name}, {one.name} : i32")
    value = emit(f"arith.sitofp {value.name} : i32 to f32")
    value = emit(f"arith.fptosi {value.name} : f32 to i32")
    value = emit(f"arith.subi {value.name}, {whole.name} : i32")
    return emit(f"arith.sitofp {value.name} : i32 to f32")


def repeat(count, step, *carried):
    if not isinstance(carried[0], Value):
        for _ in range(count):
            carried = step(*carried)
        return carried
    writer, types = carried[0].writer, ", ".join(["f32"] * len(carried))
    end, starts = writer.emit(f"arith.constant {count} : index"), [*map(writer.value, carried)]
    inner, results = ([Value(writer, writer.fresh()) for _ in carried] for _ in range(2))
    pairs = ", ".join(f"{a.name} = {b.name}" for a, b in zip(inner, starts, strict=True))
    writer.lines.append(
        f"{_list(results)} = scf.for {writer.fresh()} = %c0 to {end.name} step %c1 "
        f"iter_args({pairs}) -> ({types}) {{"
    )
    writer.lines.append(f"scf.yield {_list(step(*inner))} : {types} }}")
    return results


def kahan(large, x):
    def step(total, lost):
        term = x - lost
        new = total + term
        return new, (new - total) - term

    total, lost = repeat(100, step, large, 0.0)
    return (total - large) - lost


def neumaier(large, x):
    def step(total, lost):
        new, is_larger = total + x, abs(total) > abs(x)
        return new, lost + ((where(is_larger, total, x) - new) + where(is_larger, x, total))

    return repeat(6, step, large, 0.0)[1]


def two_sum(x, large):
    total = x + large
    part = total - x
    return (x - (total - part)) + (large - part)


def _split(x):
    scaled = x * 4097.0
    high = scaled - (scaled - x)
    return high, x - high


def dekker(x, y):
    (a, b), (c, d) = _split(x), _split(y)
    return ((a * c - x * y) + a * d + b * c) + b * d


FORMULAS = {
    **{formula.__name__: formula for formula in (kahan, neumaier, two_sum, dekker)},
    "fast two sum": lambda large, x: x - ((large + x) - large),
    "veltkamp": lambda x: _split(x)[1],
    "product's error": lambda x, y: fma(x, y, -(y * x)),
    "absorbed": lambda large, x: (large + x) - large,
    "absorbed earlier": lambda large, x, y: ((x + large) + y) - large,
    "negated": lambda large, x: -(large + x) + large,
    "doubled": lambda large, x: (large + large + x) - large * 2.0,
    "weighted": lambda large, x, y: ((large + x) * 0.25 - large * 0.25) + y,
    "chosen": lambda large, x, y: where(x > 0.0, large + x, large + y) - large,
    "stored": lambda large, x: reloaded(large + x) - large,
    "loaded twice": lambda large, x: (large + x) - again(large),
    "carried": lambda large, x: repeat(12, lambda a, b, _: (a + x, a, a - b), large, large, x)[2],
    "magic constant": lambda x: (x + MAGIC) - MAGIC,
    "magic parameter": lambda x, magic: (x + magic) - magic,
    "magic parameters": lambda x, magic, same: (x + magic) - same,
    "magic stored": lambda x: reloaded(x + MAGIC) - MAGIC,
    "magic with a sign": lambda x: (x + (c := where(x > 0.0, MAGIC, -MAGIC))) - c,
    "complement": lambda tiny: 1.0 - (1.0 - tiny),
    "counted": lambda large: repeat(12, lambda a: (a + 1.0,), large)[0] - large,
    "rescaled": lambda near_one: (near_one - 1.0) * 3.0 + 3e-8,
    "rescaled by data": lambda near_one, y, tiny: (near_one - 1.0) * y + tiny,
    "rescaled by parameters": lambda near_thousand, thousand, third: (
        (near_thousand - thousand) * third
    ),
    "offset": lambda near_one, tiny: (near_one - 1.0) + tiny,
    "offset argument": lambda tiny: log1p(tiny - 1.0),
    "cody-waite": lambda angle, k: angle - k * 3.140625 - k * 2.0**-10 - k * -8.908910e-6,
    "cody-waite with parameters": lambda angle, k, high, low: angle - k * high - k * low,
    "overflow": lambda large: (large * 1e32) * 1e-32,
    "overflow by parameters": lambda huge, big, small: (huge * big) * small,
    "no underflow": lambda huge: (huge * 1e-30) * 1e-30,
    "no overflow": lambda huge, large: (huge * 1e-20) * large,
    "product": lambda huge, tiny, large: (huge * tiny) * large,
    "times and over": lambda huge, large: (huge * large) / large,
    "halved": lambda huge: repeat(12, lambda a: (a * 1e-5,), huge)[0],
    "midpoint": lambda huge, vast: 0.5 * huge + 0.5 * vast,
    "doubled, less itself": lambda huge: (huge + huge) - huge,
    "tripled, less itself": lambda huge: huge * 3.0 - huge,
    "blend": lambda large, y, near_one: large * (1.0 - near_one) + y * near_one,
    "extrapolated": lambda near_one, near_thousand, large: (
        near_one + large * (near_thousand / near_thousand - near_one)
    ),
    "unchanged": lambda large, x: where(large + x * 0.1 == large, 1.0, 0.0),
    "threshold": lambda tiny: where(tiny + 1.0 > 1.0, 1.0, 0.0),
    "vanished": lambda tiny: where(tiny * 1e-37 > 0.0, 1.0, 0.0),
    "times a subnormal": lambda tiny: tiny * 1e-38,
    "infinity less itself": lambda huge, large: huge * large - large * again(huge),
    "integers": lambda x: through_integers(x),
}


def random_chain(seed):
    """Adds terms to a value, passes it on in various ways, and takes the terms away again.

    What is left is mostly rounding error. Products are by powers of two, so fusing changes nothing.
    """

    def chain(x, y, large, magic, thousand):
        choose = random.Random(seed).choice
        terms = [large, magic, thousand, MAGIC, -1e8, 4096.0, 1e6 + 0.5]
        passages = [
            reloaded,
            lambda v: where(y > 0.75, v, x),
            lambda v: repeat(10, lambda a, _: (a, a), v, x)[1],
            lambda v: v + y,
        ]
        value, pending = x, []
        for step in ["add", *(choose(["add", "take", "scale", "pass"]) for _ in range(4))]:
            if step == "scale":
                factor = choose([2.0, -0.25, 4096.0, -1.0])
                value = -value if factor == -1 else value * factor
                pending = [term * factor for term in pending]
            elif step == "pass":
                value = choose(passages)(value)
            elif step == "take" and pending:
                value = value - pending.pop(choose(range(len(pending))))
            else:
                pending.append(choose(terms))
                value = choose([operator.add, lambda a, b: b + a])(value, pending[-1])
        for term in pending:
            value = choose([operator.sub, lambda a, b: -b + a, lambda a, b: -(b - a)])(value, term)
        return value

    return chain


PLACES = {
    "parallel": ("scf.parallel (%i) = (%c0) to (%count) step (%c1) {", "}"),
    "launch": (
        "gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)"
        " threads(%i, %ty, %tz) in (%nx = %count, %ny = %c1, %nz = %c1) {",
        "gpu.terminator }",
    ),
}


class Formulas:
    """One program, with a kernel for each few formulas."""

    def __init__(self, formulas, place, flags="", per_kernel=8):
        noise, writer = np.random.default_rng(0), Writer(flags)
        self._expected, rows = {}, []
        for number, (name, formula) in enumerate(formulas.items()):
            if number % per_kernel == 0:
                writer.lines += PLACES[place][::-1] if number else PLACES[place][:1]
            row = writer.emit(f"arith.constant {number} : index")
            writer.result = f"%out[{row.name}, %i] : !out"
            values, arrays = [], []
            for argument in inspect.signature(formula).parameters:
                if argument in PARAMETERS:
                    values.append(Value(writer, f"%{argument}"))
                    arrays.append(np.float32(PARAMETERS[argument]))
                else:
                    row = writer.emit(f"arith.constant {len(rows)} : index")
                    rows.append(_ARRAYS[argument](noise.random(COUNT)).astype(np.float32))
                    values.append(writer.emit(f"memref.load %in[{row.name}, %i] : !in"))
                    arrays.append(rows[-1])
            writer.lines.append(f"memref.store {formula(*values).name}, {writer.result}")
            with np.errstate(all="ignore"):
                self._expected[name] = formula(*arrays)
        results = np.zeros((len(formulas), COUNT), np.float32)
        self.arguments = [results, np.array(rows), *PARAMETERS.values()]
        body = "\n".join([*writer.lines, PLACES[place][1]])
        self.source = f"""
            !in = memref<{len(rows)}x{COUNT}xf32>
            !out = memref<{len(formulas)}x{COUNT}xf32>
            func.func @main(%out: !out, %in: !in, {", ".join(f"%{p}: f32" for p in PARAMETERS)}) {{
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %count = arith.constant {COUNT} : index
              {body}
              return
            }}"""

    def wrong(self, results):
        """The names of the formulas that are off by more than a few roundings."""
        pairs = zip(self._expected.items(), results, strict=True)
        return [
            name
            for (name, wanted), found in pairs
            if not np.allclose(found, wanted, rtol=1e-5, atol=0, equal_nan=True)
        ]


SUITES = {
    "idioms": FORMULAS,
    "random": {seed: random_chain(seed) for seed in range(48)},
}


# Two steps, each the lines that make %y of %x and %c.
FUSED_STEPS = {
    "across steps": ("%y = arith.addf %x, %c : f32", "%y = arith.subf %x, %c : f32"),
    "among like terms": (
        """%half = arith.constant 0.5 : f32
           %p = arith.mulf %half, %x : f32
           %again = affine.load %a[%i, %j] : !a
           %q = arith.mulf %again, %half : f32
           %sum = arith.addf %c, %p : f32
           %less = arith.negf %c : f32
           %whole = arith.addf %sum, %less : f32
           %y = arith.addf %whole, %q : f32""",
        "%y = arith.negf %x : f32",
    ),
}


def fused_steps(name):
    """The program, its arguments, and what the first holds in the end."""
    roles = zip("ab", FUSED_STEPS[name], "ba", strict=True)
    steps = "".join(
        f"""
        affine.parallel (%i, %j) = (0, 0) to (8, 32) {{
          %x = affine.load %{source}[%i, %j] : !a
          %c = affine.load %large[%i, %j] : !a
          {lines}
          affine.store %y, %{target}[%i, %j] : !a
        }}"""
        for source, lines, target in roles
    )
    source = f"""
        !a = memref<8x32xf32>
        func.func @main(%a: !a, %b: !a, %large: !a) {{
          affine.for %t = 0 to 16 {{ {steps} }}
          return
        }}"""
    a = np.linspace(-9, 9, 256, dtype=np.float32).reshape(8, 32)
    arguments = [a.copy(), np.zeros_like(a), np.full_like(a, MAGIC)]
    for _ in range(16):
        a = np.rint(a) if name == "across steps" else -(np.rint(a / 2) + a / 2)
    return pinned(source, "affine.for", fused(4, "8x1")), arguments, a
