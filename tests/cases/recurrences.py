"""Plain loops that are scans, histograms and wavefronts, with what they leave in their arrays."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from tests.cases.algorithms import NAMES, normal, numbers


@dataclass
class Case:
    source: str
    inputs: list
    expected: list  # Of the arguments, afterwards.
    says: str

    def check(self, arrays):
        for found, wanted in zip(arrays, self.expected, strict=True):
            assert np.asarray(found).tobytes() == wanted.tobytes()


def case(says, body, model, is_dynamic=False, **arrays):
    """The body names each array's type `!name`, and has the first one's sizes as %n and %m."""
    types, first = {}, next(iter(arrays))
    for name, array in arrays.items():
        sizes = "".join("?x" if is_dynamic else f"{size}x" for size in array.shape)
        types[name] = f"memref<{sizes}{NAMES[array.dtype]}>"
    aliases = " ".join(f"!{name} = {type}" for name, type in types.items())
    sizes = " ".join(
        f"%{size} = memref.dim %{first}, %c{axis} : !{first}"
        for axis, size in enumerate("nm"[: arrays[first].ndim])
    )
    source = f"""{aliases} func.func @main({", ".join(f"%{name}: !{name}" for name in arrays)}) {{
      %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  {sizes}{body}
      return
    }}"""
    expected = [array.copy() for array in arrays.values()]
    model(*expected)
    return Case(source, [*arrays.values()], expected, says)


def offsets(count=5003, says="a scan", is_dynamic=False):
    def model(x, before, total):
        before[:], total[0] = np.cumsum(x * x) - x * x + 7, np.sum(x * x) + 7

    body = """  %start = arith.constant 7 : i32
      %end = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %start) -> i32 {
        memref.store %sum, %before[%i] : !before
        %v = memref.load %x[%i] : !x
        %square = arith.muli %v, %v : i32
        %next = arith.addi %sum, %square : i32
        scf.yield %next : i32
      }
      memref.store %end, %total[%c0] : !total"""
    x = numbers(count, "i32")
    return case(says, body, model, is_dynamic, x=x, before=x * 0, total=numbers(1, "i32"))


def in_place():
    def model(a):
        a[:] = np.cumsum(a[::-1])[::-1]

    body = """
      affine.for %i = 1 to 2051 {
        %after = affine.load %a[2051 - %i] : !a
        %own = affine.load %a[2050 - %i] : !a
        %sum = arith.addf %after, %own : f32
        affine.store %sum, %a[2050 - %i] : !a
      }"""
    return case("a scan", body, model, a=numbers(2051, "f32"))


def records(predicate, says="a scan"):
    """A select decides which zero stays, and what a NaN does."""

    def model(x, best):
        running, wins = np.float32(-9), {"ogt": np.greater, "oge": np.greater_equal}.get(predicate)
        for at, v in enumerate(x):
            best[at] = running = v if (wins(v, running) if wins else not v <= running) else running

    body = f"""  %start = arith.constant -9.0 : f32
      scf.for %i = %c0 to %n step %c1 iter_args(%best_yet = %start) -> f32 {{
        %v = memref.load %x[%i] : !x
        %wins = arith.cmpf {predicate}, %v, %best_yet : f32
        %next = arith.select %wins, %v, %best_yet : f32
        memref.store %next, %best[%i] : !best
        scf.yield %next : f32
      }}"""
    x = -abs(normal(1300))
    x[0::97], x[300::31], x[310::31], x[1200] = np.nan, -0.0, 0.0, 3
    return case(says, body, model, x=x, best=np.zeros_like(x))


def counts_if(is_dynamic=False):
    def model(x, h):
        np.add.at(h, x[x > 20] >> 2, 1)

    body = """  %one = arith.constant 1 : i32  %two = arith.constant 2 : i32
      scf.for %i = %c0 to %n step %c1 { scf.for %j = %c0 to %m step %c1 {
        %v = memref.load %x[%i, %j] : !x  %least = arith.constant 20 : i32
        %counts = arith.cmpi sgt, %v, %least : i32
        scf.if %counts {
          %bin = arith.shrsi %v, %two : i32  %k = arith.index_cast %bin : i32 to index
          %old = memref.load %h[%k] : !h
          %new = arith.addi %old, %one : i32
          memref.store %new, %h[%k] : !h
        }
      } }"""
    return case(
        "scatter", body, model, is_dynamic, x=numbers((67, 71), "i32"), h=numbers(25, "i32")
    )


def in_order():
    """Neither update commutes."""

    def model(x, hashes, last):
        for v in x:
            hashes[v % 8], last[v % 8] = (hashes[v % 8] * 3 + v) % 1009, v

    body = """  %three = arith.constant 3 : i32  %prime = arith.constant 1009 : i32
      affine.for %i = 0 to 1501 {
        %v = affine.load %x[%i] : !x  %wide = arith.index_cast %v : i32 to index
        %c8 = arith.constant 8 : index  %k = arith.remui %wide, %c8 : index
        %old = memref.load %hashes[%k] : !hashes
        %more = arith.muli %old, %three : i32  %sum = arith.addi %more, %v : i32
        %new = arith.remsi %sum, %prime : i32
        memref.store %new, %hashes[%k] : !hashes
        memref.store %v, %last[%k] : !last
      }"""
    eight = numbers(8, "i32")
    return case("scatter", body, model, x=numbers(1501, "i32"), hashes=eight, last=eight + 1)


def sweeps(shape, reads, says, is_dynamic=False):
    """Twice over the inner points, each of which mixes those at these offsets."""
    edge = max(abs(offset) for pair in reads for offset in pair)

    def model(a):
        rows = a.tolist()
        for _, i, j in np.ndindex(2, shape[0] - 2 * edge, shape[1] - 2 * edge):
            mixed = rows[i + edge][j + edge]
            for di, dj in reads:
                mixed = (mixed * 3 + rows[i + edge + di][j + edge + dj]) & 0xFFFF
            rows[i + edge][j + edge] = mixed
        a[:] = rows

    steps = "".join(
        f"""
        %v{k} = affine.load %a[%i + {di}, %j + {dj}] : !a  %t{k} = arith.muli %s{k}, %three : i32
        %u{k} = arith.addi %t{k}, %v{k} : i32  %s{k + 1} = arith.andi %u{k}, %mask : i32"""
        for k, (di, dj) in enumerate(reads)
    )
    end = f"affine_map<()[size] -> (size - {edge})>()"
    body = f"""  %three = arith.constant 3 : i32  %mask = arith.constant 65535 : i32
      affine.for %t = 0 to 2 {{
      affine.for %i = {edge} to {end}[%n] {{
      affine.for %j = {edge} to {end}[%m] {{
        %s0 = affine.load %a[%i, %j] : !a{steps}
        affine.store %s{len(reads)}, %a[%i, %j] : !a
      }} }} }}"""
    return case(says, body, model, is_dynamic, a=numbers(shape, "i32"))


def edit_distance():
    def model(d, p, q):
        for i, j in np.ndindex(len(p), len(q)):
            d[i + 1, j + 1] = min(d[i, j + 1] + 1, d[i + 1, j] + 1, d[i, j] + (p[i] != q[j]))

    body = """  %one = arith.constant 1 : i32
      affine.for %i = 0 to 37 {
        %x = affine.load %p[%i] : !p
        affine.for %j = 0 to 53 {
          %y = affine.load %q[%j] : !q  %differ = arith.cmpi ne, %x, %y : i8
          %cost = arith.extui %differ : i1 to i32  %both = affine.load %d[%i, %j] : !d
          %above = affine.load %d[%i, %j + 1] : !d  %left = affine.load %d[%i + 1, %j] : !d
          %gap = arith.minsi %above, %left : i32  %skip = arith.addi %gap, %one : i32
          %swap = arith.addi %both, %cost : i32  %best = arith.minsi %skip, %swap : i32
          affine.store %best, %d[%i + 1, %j + 1] : !d
        }
      }"""
    d = np.add.outer(np.arange(38), np.arange(54)).astype("i4")
    words = {"p": numbers(37, "i8", 4), "q": numbers(53, "i8", 4, seed=1)}
    return case("wavefronts of %i + %j", body, model, d=d, **words)


CROSS = [(-1, 0), (0, -1), (0, 1), (1, 0)]
CASES = {
    "offsets": offsets,
    "offsets of any size": partial(offsets, 1100, is_dynamic=True),
    "sums in place, backwards": in_place,
    "first records": partial(records, "ogt"),
    "last records": partial(records, "oge"),
    "a histogram": counts_if,
    "a histogram of any size": partial(counts_if, True),
    "updates in order": in_order,
    "a sweep of several bands": partial(sweeps, (263, 35), CROSS, "wavefronts of %i + %j"),
    "a sweep with corners": partial(sweeps, (140, 21), [(-1, 1), *CROSS], "of 2 * %i + %j", True),
    "edit distance": edit_distance,
}
# These must stay as they are.
SERIAL = {
    "few offsets": partial(offsets, 100, "passes %sum on"),
    "records that a NaN resets": partial(records, "ugt", "passes %best_yet on"),
    "a sweep that is too steep": partial(sweeps, (44, 44), [(-1, 3), (0, -1)], "reads what"),
}
