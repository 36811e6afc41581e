"""Seeded parallel loop nests, each with NumPy's answer, for the scheduler to get right."""

import random
from dataclasses import dataclass

import numpy as np

HALO = 3


@dataclass(frozen=True)
class Nest:
    source: str
    arguments: list
    expected: np.ndarray  # What the first argument ends as.


def listed(items):
    return ", ".join(map(str, items))


def make_nest(seed):
    """out[i + a] = sum of weight * in[i + b], plus one of several terms that are hard to widen."""
    choose = random.Random(seed)
    rank = choose.choice([1, 2, 2, 3, 3, 4])
    ranges = {1: [(16, 70000)], 2: [(1, 300), (14, 300)], 3: [(1, 45), (1, 45), (14, 75)]}
    counts = [choose.randint(*ends) for ends in ranges.get(rank, [(1, 5)] * 3 + [(14, 40)])]
    lower = [choose.randint(HALO, HALO + 2) for _ in counts]
    steps = [choose.choice([1] * 9 + [2]) for _ in counts]
    upper = [a + n * s for a, n, s in zip(lower, counts, steps, strict=True)]
    shape = [end + HALO + choose.randint(0, 4) for end in upper]
    is_dynamic, is_view = choose.random() < 0.35, choose.random() < 0.3
    element = choose.choice(["f32", "f32", "i32"])
    kind, dtype = ("f", np.float32) if element == "f32" else ("i", np.int32)
    generator = np.random.default_rng(seed)
    out, source = (generator.integers(-9, 10, shape).astype(dtype) for _ in range(2))

    whole = f"memref<{'x'.join('?' if is_dynamic else str(n) for n in shape)}x{element}>"
    head = [f"%c{n} = arith.constant {n} : index" for n in {0, 1, 2, 11, *lower, *upper}]
    array, view_type, shift = "%in", whole, [0] * rank
    if is_view:
        shift = [choose.randint(0, 2) for _ in shape]
        strides = "?, " * (rank - 1) + "1"
        sizes = [n - s for n, s in zip(shape, shift, strict=True)]
        view_type = (
            f"memref<{'x'.join(map(str, sizes))}x{element}, strided<[{strides}], offset: ?>>"
        )
        loose = f"memref<{'?x' * rank}{element}, strided<[{strides}], offset: ?>>"
        head += [
            f"%loose = memref.cast %in : {whole} to {loose}",
            f"%view = memref.subview %loose[{listed(shift)}] [{listed(sizes)}] "
            f"[{listed([1] * rank)}] : {loose} to {view_type}",
        ]
        array = "%view"

    body, names = [], iter(f"%v{n}" for n in range(10**6))
    counters = np.ix_(*map(np.arange, lower, upper, steps))

    def emit(text):
        body.append(f"{(name := next(names))} = {text}")
        return name

    def at(offsets):
        constants = [emit(f"arith.constant {by} : index") for by in offsets]
        return [emit(f"arith.addi %i{axis}, {by} : index") for axis, by in enumerate(constants)]

    def window(offsets):
        return tuple(counter + by for counter, by in zip(counters, offsets, strict=True))

    def number(value):
        return emit(f"arith.constant {dtype(value)} : {element}")

    def add(a, b):
        return emit(f"arith.add{kind} {a}, {b} : {element}")

    total, expected = number(0), np.zeros(counts, dtype)
    for _ in range(choose.randint(1, 6)):
        offsets, weight = [0] * rank, choose.randint(1, 5)
        offsets[choose.randrange(rank)] = choose.randint(-HALO, HALO)
        offsets = [by - s for by, s in zip(offsets, shift, strict=True)] if is_view else offsets
        offsets = [max(by, -a) for by, a in zip(offsets, lower, strict=True)]
        value = emit(f"memref.load {array}[{listed(at(offsets))}] : {view_type}")
        total = add(total, emit(f"arith.mul{kind} {value}, {number(weight)} : {element}"))
        expected += weight * source[window(np.add(offsets, shift))]

    target = [choose.randint(-2, 2) for _ in shape]
    own = [f"%i{axis}" for axis in range(rank)]
    extra = choose.choice(["none", "none", "counter", "in place", "still", "gather", "loop", "max"])
    if extra == "counter":
        value = emit(f"arith.index_cast {at([1] * rank)[-1]} : index to i32")
        total = add(total, emit(f"arith.sitofp {value} : i32 to f32") if kind == "f" else value)
        expected += (counters[-1] + 1).astype(dtype)
    elif extra == "in place":
        total = add(total, emit(f"memref.load %out[{listed(at(target))}] : {whole}"))
        expected += out[window(target)]
    elif extra == "still":
        total = add(total, emit(f"memref.load %in[{listed([*own[:-1], '%c2'])}] : {whole}"))
        expected += source[(*counters[:-1], 2)]
    elif extra == "gather":
        half = emit(f"arith.divui {own[-1]}, %c2 : index")
        total = add(total, emit(f"memref.load %in[{listed([*own[:-1], half])}] : {whole}"))
        expected += source[(*counters[:-1], counters[-1] // 2)]
    elif extra == "loop":
        total = emit(f"""scf.for %k = %c0 to %c11 step %c1 iter_args(%sum = {total}) -> {element} {{
            %column = arith.remui %k, %c2 : index
            %a = memref.load %in[{listed([*own[:-1], "%column"])}] : {whole}
            %b = memref.load %in[{listed(own)}] : {whole}
            %product = arith.mul{kind} %a, %b : {element}
            %next = arith.add{kind} %sum, %product : {element}
            scf.yield %next : {element}
        }}""")
        expected += sum(source[(*counters[:-1], k % 2)] for k in range(11)) * source[counters]
    elif extra == "max":
        name = "maximumf" if kind == "f" else "maxsi"
        total, expected = emit(f"arith.{name} {total}, {number(1)} : {element}"), expected.clip(1)
    body.append(f"memref.store {total}, %out[{listed(at(target))}] : {whole}")
    final = out.copy()
    final[window(target)] = expected

    order = choose.sample(range(rank), rank)
    ends = [f"%n{axis}" if is_dynamic else f"%c{upper[axis]}" for axis in range(rank)]
    columns = (own, [f"%c{n}" for n in lower], ends, [f"%c{n}" for n in steps])
    ivs, starts, stops, strides = (listed(column[axis] for axis in order) for column in columns)
    bounds = listed(f"%n{axis}: index" for axis in range(rank))
    lines = [
        f"func.func @nest(%out: {whole}, %in: {whole}, {bounds}) {{",
        *head,
        f"scf.parallel ({ivs}) = ({starts}) to ({stops}) step ({strides}) {{",
        *body,
        "}\nreturn\n}",
    ]
    return Nest("\n".join(lines), [out, source, *upper], final)
