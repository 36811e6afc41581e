"""Programs with a schedule pinned, their inputs, and NumPy's answers."""

from dataclasses import dataclass

import numpy as np

from kernelpad.benchmark.cases import Case as Equation
from kernelpad.benchmark.mlir import program


@dataclass
class Case:
    source: str
    arguments: list
    expected: list  # For the first arguments.
    most_dispatches: int

    def inputs(self):
        return [np.copy(each) if isinstance(each, np.ndarray) else each for each in self.arguments]

    def check(self, finals, dispatches):
        assert dispatches <= self.most_dispatches
        for found, wanted in zip(finals, self.expected, strict=False):
            np.testing.assert_allclose(found, wanted, rtol=0, atol=2e-5 * np.abs(wanted).max())


def pinned(source, marker, schedule):
    """Pins the first line that has the marker."""
    lines = source.split("\n")
    at = next(number for number, line in enumerate(lines) if marker in line)
    return "\n".join([*lines[:at], f"// kernelpad.schedule: {schedule}", *lines[at:]])


def fused(steps, threads, rows=1, chunk=7, prefetch=1, unroll=2, subgroups="no"):
    return " ".join(["fused", *(f"{name}={value}" for name, value in locals().items())])


def equation(name, schedule, steps=41):
    case = Equation.parse(name)
    arrays = case.random_arrays()
    source = pinned(program(case), "scf.for", schedule)
    return Case(source, [*arrays, steps], case.reference(arrays, steps), steps - 5)


def random_stencils(seed, shape, schedule, steps=23):
    """Affine nests over three arrays, with lopsided and diagonal reads, and the point's index."""
    random, rank = np.random.default_rng(seed), len(shape)
    reach = [1] * (rank - 1) + [int(random.integers(1, 6)) if "subgroups=no" in schedule else 1]
    sizes = [n + 2 * r for n, r in zip(shape, reach, strict=True)]
    type = f"memref<{'x'.join(map(str, sizes))}xf32>"
    stages = []
    for target, sources in (("b", "ac"), ("a", "bca")):
        taps = [
            (name, [int(random.integers(-r, r + 1)) * (name != target) for r in reach])
            for name in sources * 2
        ]
        stages.append((target, taps))

    def at(offsets):
        return ", ".join(f"%i{axis} + {offset}" for axis, offset in enumerate(offsets))

    text = f"func.func @f(%a: {type}, %b: {type}, %c: {type}, %w: f32, %steps: index) {{\n"
    text += "affine.for %t = 0 to %steps {\n"
    for target, taps in stages:
        for axis, (n, r) in enumerate(zip(shape, reach, strict=True)):
            text += f"affine.for %i{axis} = {r} to {r + n} {{\n"
        text += f"""%place = affine.apply affine_map<(i, j) -> ((i + 2 * j) mod 3)>
                      (%i0, %i{rank - 1})
                    %word = arith.index_cast %place : index to i32
                    %s0 = arith.sitofp %word : i32 to f32\n"""
        for n, (name, offsets) in enumerate(taps):
            text += f"""%v{n} = affine.load %{name}[{at(offsets)}] : {type}
                        %p{n} = arith.mulf %v{n}, %w : f32
                        %s{n + 1} = arith.addf %s{n}, %p{n} : f32\n"""
        text += f"affine.store %s{len(taps)}, %{target}[{at([0] * rank)}] : {type}\n" + "}\n" * rank
    text += "}\nreturn }"

    arrays = [random.random(sizes, np.float32) for _ in "abc"]
    final = dict(zip("abc", (array.astype(float) for array in arrays), strict=True))

    def window(offsets):
        return tuple(slice(r + o, r + o + n) for n, r, o in zip(shape, reach, offsets, strict=True))

    indices = np.indices(sizes)
    place = ((indices[0] + 2 * indices[-1]) % 3)[window([0] * rank)]
    for target, taps in stages * steps:
        terms = (0.25 * final[name][window(offsets)] for name, offsets in taps)
        final[target][window([0] * rank)] = place + sum(terms)
    source = pinned(text, "%t = 0", schedule)
    return Case(source, [*arrays, 0.25, steps], [*final.values()], 2 * steps - 5)


def contraction(op, subscripts, shapes, schedule, element="f32"):
    random, dtype = np.random.default_rng(0), np.float32 if element == "f32" else np.int32
    a, b, c = arrays = [random.integers(-9, 9, shape).astype(dtype) for shape in shapes]
    types = [f"memref<{'x'.join(map(str, shape))}x{element}>" for shape in shapes]
    source = f"""func.func @f(%a: {types[0]}, %b: {types[1]}, %c: {types[2]}) {{
        {op} ins(%a, %b : {types[0]}, {types[1]}) outs(%c : {types[2]})
        return }}"""
    if "conv" in op:
        a = np.lib.stride_tricks.sliding_window_view(a, b.shape[:2], (1, 2))
    expected = [*arrays[:2], c + np.einsum(subscripts, a, b)]
    return Case(pinned(source, "linalg.", schedule), arrays, expected, 1)


def scaled_loops(schedule):
    """A matmul written as loops, with a factor that is an expression and a tail."""
    random = np.random.default_rng(0)
    a, b, c = (random.normal(size=shape).astype("f") for shape in ((37, 50), (44, 50), (37, 44)))
    source = """
      func.func @f(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %c: memref<?x?xf32>, %alpha: f32) {
        %zero = arith.constant 0.0 : f32
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %rows = memref.dim %c, %c0 : memref<?x?xf32>
        %columns = memref.dim %c, %c1 : memref<?x?xf32>
        %terms = memref.dim %a, %c1 : memref<?x?xf32>
        scf.parallel (%i, %j) = (%c0, %c0) to (%rows, %columns) step (%c1, %c1) {
          %total = scf.for %k = %c1 to %terms step %c1 iter_args(%sum = %alpha) -> f32 {
            %x = memref.load %a[%i, %k] : memref<?x?xf32>
            %y = memref.load %b[%j, %k] : memref<?x?xf32>
            %scaled = arith.mulf %alpha, %x : f32
            %more = math.fma %y, %scaled, %sum : f32
            scf.yield %more : f32
          }
          %positive = arith.maximumf %total, %zero : f32
          memref.store %positive, %c[%i, %j] : memref<?x?xf32>
        }
        return
      }"""
    expected = [a, b, np.maximum(0, 0.5 + 0.5 * a[:, 1:] @ b[:, 1:].T)]
    return Case(pinned(source, "scf.parallel", schedule), [a, b, c, 0.5], expected, 1)


def row_sums(shape, schedule, dispatches):
    values = np.random.default_rng(0).integers(-9, 9, shape).astype("f")
    rows, total = np.ones(shape[0], "f"), np.array(2, "f")
    type = f"memref<{shape[0]}x{shape[1]}xf32>"
    source = f"""func.func @f(%a: {type}, %rows: memref<{shape[0]}xf32>, %total: memref<f32>) {{
      // kernelpad.schedule: {schedule}
      linalg.reduce {{ arith.addf }} ins(%a : {type}) outs(%rows : memref<{shape[0]}xf32>)
        dimensions = [1]
      // kernelpad.schedule: {schedule}
      linalg.reduce {{ arith.maximumf }} ins(%a : {type}) outs(%total : memref<f32>)
        dimensions = [0, 1]
      return }}"""
    expected = [values, 1 + values.sum(1), values.max()]
    return Case(source, [values, rows, total], expected, dispatches)


def vector_times_matrix(terms, columns, schedule=""):
    numbers = np.random.default_rng(0)
    x, w, y = (numbers.integers(-9, 9, s).astype("f") for s in (terms, (terms, columns), columns))
    a, b, c = f"memref<{terms}xf32>", f"memref<{terms}x{columns}xf32>", f"memref<{columns}xf32>"
    source = f"""func.func @f(%x: {a}, %w: {b}, %y: {c}) {{
      {schedule and f"// kernelpad.schedule: {schedule}"}
      linalg.vecmat ins(%x, %w : {a}, {b}) outs(%y : {c})
      return }}"""
    return Case(source, [x, w, y], [x, w, y + x @ w], 1)


SMALL_TILES = "tiled threads=4x4 outputs=4x4 depth=8"
CASES = {
    "heat-o2-even": lambda: equation("heat-37x70-o2", fused(4, "8x2")),
    "heat-o8-odd": lambda: equation("heat-30x64-o8", fused(3, "16x1", prefetch=0)),
    "heat-shuffled": lambda: equation("heat-20x33-o2", fused(3, "4x4", subgroups="yes")),
    "heat-3d": lambda: equation("heat-9x21x34-o2", fused(3, "8x6", rows=2, unroll=1)),
    "wave-2d": lambda: equation("wave-31x45-o4", fused(3, "8x1", prefetch=2)),
    "wave-3d": lambda: equation("wave-8x9x18-o2", fused(2, "4x8", subgroups="yes", unroll=1), 47),
    "random-2d": lambda: random_stencils(1, (19, 41), fused(2, "16x2", unroll=1)),
    "random-3d": lambda: random_stencils(2, (6, 9, 16), fused(2, "8x4", rows=2, unroll=1)),
    "matmul": lambda: contraction(
        "linalg.matmul",
        "ik,kj",
        [(70, 48), (48, 136), (70, 136)],
        "tiled threads=16x8 outputs=8x8 depth=16",
    ),
    "batched-i32": lambda: contraction(
        "linalg.batch_matmul",
        "bik,bkj->bij",
        [(3, 17, 13), (3, 13, 22), (3, 17, 22)],
        SMALL_TILES,
        "i32",
    ),
    "convolution": lambda: contraction(
        "linalg.conv_2d_nhwc_hwcf",
        "nyxchw,hwcf->nyxf",
        [(2, 7, 8, 4), (3, 3, 4, 20), (2, 5, 6, 20)],
        SMALL_TILES,
    ),
    "loops-with-tail": lambda: scaled_loops(SMALL_TILES),
    "trees": lambda: row_sums((3, 9001), "tree threads=24 groups=29 unroll=5", 4),
    "one-tree-each": lambda: row_sums((2, 8192), "tree threads=64 groups=1 unroll=4", 2),
    "narrow-strips": lambda: vector_times_matrix(701, 20, "tree threads=128 groups=1 unroll=8"),
    "direct": lambda: scaled_loops("direct threads=8x2x1 points=1x1x1"),
}
