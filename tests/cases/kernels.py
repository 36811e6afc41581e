"""Lone kernels that need what WGSL lacks, each with its inputs and NumPy's answer."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

DTYPES = {
    **{f"i{bits}": np.dtype(f"i{bits // 8}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"f{bits // 8}") for bits in (16, 32, 64)},
    "index": np.dtype("i8"),
}
SHARED = "#gpu.address_space<workgroup>"
PRELUDE = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %tx = gpu.thread_id x
  %ty = gpu.thread_id y
  %tz = gpu.thread_id z
  %nx = gpu.block_dim x
  %ny = gpu.block_dim y
  %nz = gpu.block_dim z
  %b = gpu.block_id x
  %t = affine.apply affine_map<(x, y, z)[w, h] -> (x + (y + z * h) * w)>(%tx, %ty, %tz)[%nx, %ny]
  %nxy = arith.muli %nx, %ny : index
  %n = arith.muli %nxy, %nz : index
  %g = affine.apply affine_map<(b, t)[n] -> (b * n + t)>(%b, %t)[%n]
"""


@dataclass
class Case:
    """`arrays` has each argument's element type, its contents before, and its contents after."""

    body: str
    arrays: dict[str, tuple[str, np.ndarray, np.ndarray]]
    grid: tuple[int, ...]
    block: tuple[int, ...]
    header: str = "kernel"
    unordered: tuple[str, ...] = ()

    @property
    def source(self):
        types = {
            name: f"memref<{''.join(f'{n}x' for n in np.shape(before))}{element}>"
            for name, (element, before, _) in self.arrays.items()
        }
        aliases = "".join(f"!{name} = {type}\n" for name, type in types.items())
        arguments = ", ".join(f"%{name}: !{name}" for name in types)
        return (
            f"{aliases}gpu.module @m {{ gpu.func @k({arguments}) {self.header} {{"
            f"{PRELUDE}{self.body}\n gpu.return }} }}"
        )

    def inputs(self):
        return [np.array(before, DTYPES[element]) for element, before, _ in self.arrays.values()]

    def check(self, finals):
        for (name, (element, _, after)), found in zip(self.arrays.items(), finals, strict=True):
            order = np.sort if name in self.unordered else np.asarray
            np.testing.assert_array_equal(order(found), order(after).astype(DTYPES[element]), name)


def unsigned(pick):
    return lambda a, b: pick(*(x.view(f"u{x.itemsize}") for x in (a, b))).view(a.dtype)


INTEGER_UPDATES = {
    **{"addi": np.add, "muli": np.multiply, "maxs": np.maximum, "mins": np.minimum},
    **{"andi": np.bitwise_and, "ori": np.bitwise_or, "xori": np.bitwise_xor},
    **{"maxu": unsigned(np.maximum), "minu": unsigned(np.minimum)},
}
FLOAT_UPDATES = {
    **{"addf": np.add, "mulf": np.multiply, "maximumf": np.maximum, "minimumf": np.minimum},
    **{"maxnumf": np.fmax, "minnumf": np.fmin},
}


def atomics(element):
    """Every kind on one array, 4 cells each; then tickets, and sums that nothing reads."""
    random, dtype, is_float = np.random.default_rng(1), DTYPES[element], element[0] == "f"
    updates = dict(FLOAT_UPDATES if is_float else INTEGER_UPDATES)
    add = next(iter(updates))
    if is_float:  # Any order gives these the same sum and product.
        values = random.choice([-2, -1, -0.5, 0.5, 1, 2], (10, 4)).astype(dtype)
    elif element == "index":
        values = random.integers(-3, 4, (10, 4), dtype)
    else:
        values = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (10, 4), dtype) | 1
    body = f"""
      %v = memref.load %values[%g] : !values
      %cell = arith.remui %g, %c4 : index
      %one = arith.constant {"1.0" if is_float else 1} : {element}
      %ticket = memref.generic_atomic_rmw %counter[] : !counter {{
      ^bb0(%now: {element}):
        %next = arith.{add} %now, %one : {element}
        memref.atomic_yield %next : {element}
      }}
      memref.store %ticket, %tickets[%g] : !tickets
      %was = memref.atomic_rmw assign %v, %swapped[%g] : ({element}, !swapped) -> {element}
      %s = memref.atomic_rmw {add} %v, %sums[%cell] : ({element}, !sums) -> {element}
    """
    for row, kind in enumerate(updates):
        body += f"""
          %row{row} = arith.constant {row} : index
          %{kind} = memref.atomic_rmw {kind} %v, %cells[%row{row}, %cell]
            : ({element}, !cells) -> {element}"""
    start = np.ones((len(updates), 4), dtype)
    ends = np.array([reduce(update, values, start[0]) for update in updates.values()])
    arrays = {
        "values": (values.ravel(), values.ravel()),
        "cells": (start, ends),
        "counter": (np.array(0), np.array(40)),
        "tickets": (np.zeros(40), np.arange(40)),
        "swapped": (np.zeros(40), values.ravel()),
        "sums": (start[0], ends[0]),
    }
    typed = {name: (element, *pair) for name, pair in arrays.items()}
    return Case(body, typed, (4,), (10,), unordered=("tickets",))


def local_atomics():
    values = np.random.default_rng(2).integers(-9, 10, (3, 100))
    body = f"""
      %v = memref.load %values[%b, %t] : !values
      %mine = memref.alloca() : memref<f32>
      memref.store %v, %mine[] : memref<f32>
      %old = memref.atomic_rmw addf %v, %mine[] : (f32, memref<f32>) -> f32
      %twice = memref.load %mine[] : memref<f32>
      %first = arith.cmpi eq, %t, %c0 : index
      scf.if %first {{
        %zero = arith.constant 0.0 : f32
        memref.store %zero, %sum[] : memref<f32, {SHARED}>
      }}
      gpu.barrier
      %seen = memref.atomic_rmw addf %twice, %sum[] : (f32, memref<f32, {SHARED}>) -> f32
      gpu.barrier
      scf.if %first {{
        %total = memref.load %sum[] : memref<f32, {SHARED}>
        memref.store %total, %out[%b] : !out
      }}"""
    arrays = {"values": ("f32", values, values), "out": ("f32", np.zeros(3), 2 * values.sum(1))}
    return Case(body, arrays, (3,), (100,), f"workgroup(%sum: memref<f32, {SHARED}>) kernel")


def shuffles(element, width, block):
    count = int(np.prod(block))
    values = np.random.default_rng(3).integers(-99, 99, count)
    thread = np.arange(count)
    lane = thread % (1 << (width - 1).bit_length())
    sources = {"xor": lane ^ 5, "up": lane - 5, "down": lane + 5, "idx": lane * 0 + 5}
    body = f"""
      %v = memref.load %values[%t] : !values
      %width = arith.constant {width} : i32
      %five = arith.constant 5 : i32
      %none = arith.constant {"-100.0" if element[0] == "f" else -100} : {element}"""
    expected = []
    for row, (mode, source) in enumerate(sources.items()):
        body += f"""
          %row{row} = arith.constant {row} : index
          %got{row}, %ok{row} = gpu.shuffle {mode} %v, %five, %width : {element}
          %kept{row} = arith.select %ok{row}, %got{row}, %none : {element}
          memref.store %kept{row}, %out[%row{row}, %t] : !out"""
        partner = np.clip(thread - lane + source, 0, count - 1)
        expected.append(np.where((source >= 0) & (source < width), values[partner], -100))
    out = (element, np.zeros((4, count)), np.array(expected))
    return Case(body, {"values": (element, values, values), "out": out}, (1,), block)


def reductions(count):
    values = np.random.default_rng(4).integers(1, 999, count)
    thread = np.arange(count)
    warp, is_odd = thread // 32, values % 2 == 1

    def within(same, fold=np.sum, among=True):
        return np.array([fold(values[(same == key) & among]) for key in same])

    rows = {
        "gpu.all_reduce add %v uniform {} : (i32) -> i32": within(thread * 0),
        """gpu.all_reduce %v {
           ^bb0(%l: i32, %r: i32):
             %x = arith.xori %l, %r : i32
             gpu.yield %x : i32
           } : (i32) -> i32""": within(thread * 0, np.bitwise_xor.reduce),
        "gpu.subgroup_reduce maxsi %v : (i32) -> i32": within(warp, np.max),
        "gpu.subgroup_reduce add %v cluster(size = 4, stride = 2) : (i32) -> i32": within(
            thread // 8 * 2 + thread % 2
        ),
        """scf.if %odd -> i32 {
             %some = gpu.subgroup_reduce add %v : (i32) -> i32
             scf.yield %some : i32
           } else {
             scf.yield %v : i32
           }""": np.where(is_odd, within(warp, among=is_odd), values),
        "gpu.subgroup_broadcast %v, first_active_lane : i32": values[warp * 32],
        "arith.index_cast %ids : index to i32": thread % 32 + 100 * warp + 32 + warp[-1] + 1,
    }
    body = """
      %v = memref.load %values[%t] : !values
      %odd = arith.trunci %v : i32 to i1
      %lane = gpu.lane_id
      %warp = gpu.subgroup_id : index
      %size = gpu.subgroup_size : index
      %warps = gpu.num_subgroups : index
      %ids = affine.apply affine_map<(a, b, c, d) -> (a + 100 * b + c + d)>
        (%lane, %warp, %size, %warps)
    """
    for row, op in enumerate(rows):
        body += f"""
          %row{row} = arith.constant {row} : index
          %r{row} = {op}
          memref.store %r{row}, %out[%row{row}, %t] : !out"""
    out = ("i32", np.zeros((len(rows), count)), np.array([*rows.values()]))
    return Case(body, {"values": ("i32", values, values), "out": out}, (1,), (count,))


def rotating_block(block):
    """Barriers in a loop and a switch that depend on loaded values, and values kept across them."""
    count = int(np.prod(block))
    values = np.random.default_rng(5).integers(0, 99, (2, count))
    tile = f"memref<{count}xi32, {SHARED}>"
    body = f"""
      %v = memref.load %values[%b, %t] : !values
      %rounds = memref.load %turns[%b] : !turns
      %after = arith.addi %t, %c1 : index
      %next = arith.remui %after, %n : index
      %last = scf.for %round = %c0 to %rounds step %c1 iter_args(%held = %v) -> i32 {{
        memref.store %held, %tile[%t] : {tile}
        %got = scf.index_switch %round -> i32
        case 1 {{
          scf.yield %held : i32
        }}
        default {{
          gpu.barrier
          %theirs = memref.load %tile[%next] : {tile}
          gpu.barrier
          scf.yield %theirs : i32
        }}
        scf.yield %got : i32
      }}
      %sum = arith.addi %last, %v : i32
      memref.store %sum, %values[%b, %t] : !values
      %once = arith.cmpi eq, %t, %c0 : index
      scf.if %once {{
        memref.store %c0, %turns[%b] : !turns
      }}"""
    after = values + np.array([np.roll(values[0], -2), np.roll(values[1], -4)])
    arrays = {"values": ("i32", values, after), "turns": ("index", np.array([3, 5]), np.zeros(2))}
    return Case(body, arrays, (2,), block, f"workgroup(%tile: {tile}) kernel")


def many_arrays():
    """Three of each type, read and written, which is more than any adapter here binds."""
    body, arrays = "", {}
    for number, element in enumerate([*DTYPES] * 3):
        before = np.arange(5 + number)
        add = "addf" if element[0] == "f" else "addi"
        body += f"""
          %x{number} = memref.load %a{number}[%t] : !a{number}
          %y{number} = arith.{add} %x{number}, %x{number} : {element}
          memref.store %y{number}, %a{number}[%t] : !a{number}"""
        arrays[f"a{number}"] = element, before, np.where(before < 5, 2 * before, before)
    return Case(body, arrays, (1,), (5,))


def punned_bytes():
    """Floats are written to dynamic workgroup memory, and read back as halves and as doubles."""
    values = np.random.default_rng(6).random(16, np.float32)
    view = f"memref<?xi8, {SHARED}> to memref"
    body = f"""
      %c64 = arith.constant 64 : index
      %bytes = gpu.dynamic_shared_memory : memref<?xi8, {SHARED}>
      %floats = memref.view %bytes[%c0][] : {view}<16xf32, {SHARED}>
      %shorts = memref.view %bytes[%c0][] : {view}<16x2xi16, {SHARED}>
      %longs = memref.view %bytes[%c0][] : {view}<8xi64, {SHARED}>
      %apart = memref.view %bytes[%c64][] : {view}<16xf32, {SHARED}>
      %v = memref.load %values[%t] : !values
      memref.store %v, %floats[%t] : memref<16xf32, {SHARED}>
      %minus = arith.negf %v : f32
      memref.store %minus, %apart[%t] : memref<16xf32, {SHARED}>
      gpu.barrier
      %high = memref.load %shorts[%t, %c1] : memref<16x2xi16, {SHARED}>
      memref.store %high, %highs[%t] : !highs
      %half = arith.divui %t, %c2 : index
      %pair = memref.load %longs[%half] : memref<8xi64, {SHARED}>
      memref.store %pair, %pairs[%t] : !pairs
      %kept = memref.load %apart[%t] : memref<16xf32, {SHARED}>
      memref.store %kept, %values[%t] : !values"""
    arrays = {
        "values": ("f32", values, -values),
        "highs": ("i16", np.zeros(16), values.view("i2")[1::2]),
        "pairs": ("i64", np.zeros(16), values.view("i8").repeat(2)),
    }
    return Case(body, arrays, (1,), (16,))


CASES = {
    **{f"atomics-{element}": atomics(element) for element in DTYPES},
    "local-atomics": local_atomics(),
    "shuffles-32": shuffles("f32", 32, (8, 4, 3)),
    "shuffles-64": shuffles("i64", 64, (512,)),
    "shuffles-13": shuffles("f16", 13, (13,)),
    "reductions-75": reductions(75),
    "reductions-1024": reductions(1024),
    "block-1024": rotating_block((32, 32)),
    "block-517": rotating_block((517,)),
    "block-deep": rotating_block((1, 1, 128)),
    "many-arrays": many_arrays(),
    "punned-bytes": punned_bytes(),
}
