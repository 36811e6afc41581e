"""Right numbers that skip a lesson's point fail, and other honest ways to them pass."""

import pytest

from kernelpad.course.exercise import Exercise
from tests.course.answers import (
    BY_ID,
    SHARED,
    complaints,
    edited,
    exercise_of,
    launch,
    main,
    marks_for,
)

NEVER_RUN = f"%no = arith.constant false  scf.if %no {{ {launch('')} }}"
TILE = "%tile: !tile"


def tile(size, name="%tile", element="f32"):
    return f"{name}: memref<{size}x{element}, {SHARED}>"


def when(comparison, body, name="%go"):
    return f"{name} = arith.cmpi {comparison} : index\nscf.if {name} {{ {body} }}\n"


def loop(counter, end, body):
    return f"scf.for {counter} = %c0 to {end} step %c1 {{ {body} }}\n"


def total(name, end, term, first="%c0"):
    """The sum over %k of the %term that `term` defines."""
    return f"""{name} = scf.for %k = {first} to {end} step %c1 iter_args(%so_far = %f0) -> f32 {{
      {term}  %more = arith.addf %so_far, %term : f32  scf.yield %more : f32 }}\n"""


def shuffle(name, mode, value, offset, width):
    return f"""{name}_by = arith.index_cast {offset} : index to i32
      {name}, {name}_valid = gpu.shuffle {mode} {value}, {name}_by, %n{width} : f32\n"""


def atomic(kind, value, element, type, name="%old"):
    scalar = "i32" if kind == "addi" else "f32"
    return (
        f"{name} = memref.atomic_rmw {kind} {value}, {element} : ({scalar}, {type}) -> {scalar}\n"
    )


def ring(name, steps):
    return f"""{name}_on = arith.addi %tx, %c{steps} : index
      {name} = arith.remui {name}_on, %c8 : index\n"""


ADD = "%x = load %a[%c0]  %y = load %b[%c0]  %z = arith.addf %x, %y : f32  store %z, %out[%c0]"
SQUARE = "%x = load %a[{0}]  %y = arith.mulf %x, %x : f32  store %y, %out[{0}]"
SCALE = "%x = load %a[{0}]  %y = arith.mulf %x, %factor : f32  store %y, %out[{0}]"
SUBTRACT = "%x = load %a[{0}]  %y = load %b[{0}]  %z = arith.subf %x, %y : f32\n"
PRODUCT = (
    "%l = load %left[%r]  %t = load %top[%k]  %p = arith.mulf %l, %t : f32  store %p, %out[%r, %k]"
)
TERM = "%m = load %matrix[{0}, %k]  %v = load %vector[%k]  %term = arith.mulf %m, %v : f32\n"
UNROLLED = "".join(
    f"""%m{k} = load %matrix[%tx, %c{k}]  %v{k} = load %vector[%c{k}]
    %sum{k + 1} = math.fma %m{k}, %v{k}, {f"%sum{k}" if k else "%f0"} : f32\n"""
    for k in range(6)
)
OWN = "%x = load %a[%tx]\n"
SHARE = f"{OWN} store %x, %tile[%tx]  gpu.barrier\n"
THREE = "%pair = arith.addf %l, %r : f32  %sum = arith.addf %pair, %x : f32  store %sum, %out[%tx]"
FIRST_STORES = when("eq, %tx, %c0", "%all = load %tile[%c0]  store %all, %out[%c0]", "%first")
FOLD = when(
    "slt, %tx, %stride",
    """%other = arith.addi %tx, %stride : index  %p = load %tile[%tx]  %q = load %tile[%other]
    %s = arith.addf %p, %q : f32  store %s, %tile[%tx]""",
)
CHAIN = SHARE + loop(
    "%k",
    "%c15",
    "%next = arith.addi %k, %c1 : index\n"
    + when(
        "eq, %tx, %next",
        "%p = load %tile[%k]  %s = arith.addf %p, %x : f32  store %s, %tile[%tx]",
    )
    + "gpu.barrier",
)
COUNT = """%count = scf.for %k = %c0 to %c24 step %c1 iter_args(%n = %n0) -> i32 {{
  %vote = load {0}[%k]  %bin = arith.index_cast %vote : i32 to index
  %is_mine = arith.cmpi eq, %bin, %tx : index  %add = arith.extui %is_mine : i1 to i32
  %more = arith.addi %n, %add : i32  scf.yield %more : i32 }}
  store %count, %out[%tx]"""
BIN = "%vote = load %votes[%i]  %bin = arith.index_cast %vote : i32 to index\n"
BINS = f"memref<8xi32, {SHARED}>"
WINDOW = """%j = arith.addi %i, %c1 : index  %k = arith.addi %i, %c2 : index
  %x = load %a[%i]  %y = load %a[%j]  %z = load %a[%k]
  %p = arith.addf %x, %y : f32  %s = arith.addf %p, %z : f32  store %s, %out[%i]"""
GAIN = """%j = arith.addi %i, %c1 : index  %v = load %speed[%i]  %w = load %speed[%j]
  %d = arith.subf %w, %v : f32  %s = arith.addf %w, %v : f32  %g = arith.mulf %d, %s : f32
  store %g, %out[%i]"""
SQUARES = (
    "%v = load %speed[%i]  %s = arith.mulf %v, %v : f32  store %s, %squares[%i]  gpu.barrier\n"
    + when(
        "slt, %i, %c16",
        """%j = arith.addi %i, %c1 : index  %t = load %squares[%j]
        %g = arith.subf %t, %s : f32  store %g, %out[%i]""",
    )
)
MATMUL = "linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%out : !matrix)\n"
IDENTITY = "affine_map<(i, j) -> (i, j)>"
EACH = f"""linalg.generic {{indexing_maps = [{IDENTITY}],
  iterator_types = ["parallel", "parallel"]}}
  outs(%out : !matrix) {{ ^bb0(%was: f32): BODY }}\n"""
BIASED = """%x = load %a[%j, %i]  %y = load %bias[%j]  %z = arith.addf %x, %y : f32
  store %z, %out[%i, %j]"""
EVERY_POINT = "".join(
    f"scf.execute_region {{ {BIASED} scf.yield }}".replace("%i", f"%c{i}").replace("%j", f"%c{j}")
    for i in range(3)
    for j in range(5)
)
WARM = """%mid = arith.addi %k, %c1 : index  %far = arith.addi %k, %c2 : index
  %p = load %own[%t, %k]  %q = load %own[%t, %mid]  %r = load %own[%t, %far]
  %sides = arith.addf %p, %r : f32  %sum = math.fma %q, %f2, %sides : f32
  %mean = arith.divf %sum, %f4 : f32  store %mean, %own[%next, %mid]"""
STEP = "func.call @step(%rod, %spare) : (!rod, !rod) -> ()"
STEP_BACK = "func.call @step(%spare, %rod) : (!rod, !rod) -> ()"
FOUR_ROUNDS = ("%spare =", "%c4 = arith.constant 4 : index  %spare =", "%c0 to %c2", "%c0 to %c4")

# For each lesson and shortcut: part of the complaint, then the body of @main or a whole program.
SHORTCUTS = {
    "one-thread": {
        "the host adds": ("runs on the host", ADD + launch("")),
        "linalg adds, beside a launch that never runs": (
            "this linalg.add",
            "linalg.add ins(%a, %b : memref<1xf32>, memref<1xf32>) outs(%out : memref<1xf32>)"
            + NEVER_RUN,
        ),
    },
    "many-threads": {
        "a plain loop": ("this scf.for", loop("%i", "%c8", SQUARE.format("%i")) + NEVER_RUN),
        "one thread": ("writes by one thread: 8", launch(loop("%k", "%c8", SQUARE.format("%k")))),
        "a launch for each": ("Launches: 8", loop("%k", "%c8", launch(SQUARE.format("%k")))),
    },
    "grids": {
        "one block": ("Threads in a block: 24", launch(SCALE.format("%tx"), 1, 24)),
        "a block for each": ("Threads in a block: 1", launch(SCALE.format("%bx"), 24, 1)),
        "the ready-made id": (
            "Uses gpu.global_id",
            launch("%g = gpu.global_id x " + SCALE.format("%g"), 3, 8),
        ),
    },
    "guards": {
        "a block for each": (
            "Blocks in a launch: 19",
            launch(SUBTRACT.format("%i") + "store %z, %out[%i]", 19),
        ),
        "the spare threads repeat the last, by atomics": (
            "Atomic updates",
            launch(
                "%j = arith.minsi %i, %c18 : index"
                + SUBTRACT.format("%j")
                + atomic("assign", "%z", "%out[%j]", "memref<19xf32>"),
                3,
                8,
            ),
        ),
        "a padded copy": (
            "extra arrays",
            "%wide = memref.alloc() : memref<24xf32>\n"
            + launch(
                f"%j = arith.minsi %i, %c18 : index {SUBTRACT.format('%j')} store %z, %wide[%i]",
                3,
                8,
            )
            + """%part = memref.subview %wide[0] [19] [1]
              : memref<24xf32> to memref<19xf32, strided<[1]>>
            memref.copy %part, %out : memref<19xf32, strided<[1]>> to memref<19xf32>""",
        ),
    },
    "two-dimensions": {
        "a line of threads": (
            "Axes that the threads lie along: 1",
            launch(
                "%r = arith.divui %i, %c7 : index  %k = arith.remui %i, %c7 : index\n"
                + when("slt, %i, %c35", PRODUCT),
                3,
                16,
            ),
        ),
        "x for the row": (
            "store to the next's: 7",
            edited(
                "two-dimensions",
                *("%column = gpu.global_id x", "%column = gpu.global_id y"),
                *("%row = gpu.global_id y", "%row = gpu.global_id x"),
            ),
        ),
        "a loop over the rows": (
            "writes by one thread: 5",
            launch("%k = gpu.thread_id x " + loop("%r", "%c5", PRODUCT), 1, 7),
        ),
    },
    "loops": {
        "no loop": ("carries a value: 0", launch(UNROLLED + "store %sum6, %out[%tx]", 1, 4)),
        "a loop that adds nothing": (
            "carries a value: 0",
            launch(
                UNROLLED
                + total("%none", "%c6", "%term = arith.mulf %m0, %f0 : f32")
                + "%dot = arith.addf %sum6, %none : f32  store %dot, %out[%tx]",
                1,
                4,
            ),
        ),
        "a variable in memory, and an idle carry": (
            "carries a value: 0",
            launch(
                "%cell = memref.alloca() : memref<f32>  store %f0, %cell[]\n"
                + total(
                    "%unused",
                    "%c6",
                    TERM.format("%tx")
                    + "%s = load %cell[]  %t = arith.addf %s, %term : f32  store %t, %cell[]",
                )
                + "%dot = load %cell[]  store %dot, %out[%tx]",
                1,
                4,
            ),
        ),
        "atomics": (
            "Atomic updates",
            launch(
                "%k = gpu.thread_id x "
                + TERM.format("%bx")
                + atomic("addf", "%term", "%out[%bx]", "memref<4xf32>"),
                4,
                6,
            ),
        ),
    },
    "workgroup-memory": {
        "shuffles": (
            "shuffles",
            launch(
                OWN
                + ring("%before", 7)
                + ring("%after", 1)
                + shuffle("%l", "idx", "%x", "%before", 8)
                + shuffle("%r", "idx", "%x", "%after", 8)
                + THREE,
                1,
                8,
            ),
        ),
        "a tile in global memory": (
            "extra arrays",
            "%tile = memref.alloc() : memref<8xf32>\n"
            + launch(
                SHARE
                + ring("%before", 7)
                + ring("%after", 1)
                + f"%l = load %tile[%before]  %r = load %tile[%after] {THREE}",
                1,
                8,
            ),
        ),
        "three threads for each element": (
            "Blocks in a launch: 8",
            launch(
                """%on = arith.addi %bx, %tx : index  %back = arith.addi %on, %c7 : index
                %j = arith.remui %back, %c8 : index  %x = load %a[%j]
                store %x, %tile[%tx]  gpu.barrier\n"""
                + when(
                    "eq, %tx, %c0",
                    total("%s", "%c3", "%term = load %tile[%k]") + "store %s, %out[%bx]",
                ),
                8,
                3,
                TILE,
            ),
        ),
    },
    "barriers": {
        "a shuffle": (
            "shuffles",
            edited(
                "barriers",
                "memref.store %mine, %tile[%tx] : !tile",
                "%n8 = arith.constant 8 : i32",
                "gpu.barrier",
                "",
                "%theirs = memref.load %tile[%neighbour] : !tile",
                shuffle("%theirs", "idx", "%mine", "%neighbour", 8),
            ),
        ),
        "atomics, which never race": (
            "Atomic updates",
            edited(
                "barriers",
                "%end =",
                "%zero = arith.constant 0.0 : f32  %end =",
                "memref.store %mine, %tile[%tx] : !tile",
                atomic("assign", "%mine", "%tile[%tx]", "!tile"),
                "gpu.barrier",
                "",
                "%theirs = memref.load %tile[%neighbour] : !tile",
                atomic("addf", "%zero", "%tile[%neighbour]", "!tile", "%theirs"),
            ),
        ),
        "all three rounds at once": (
            "between barriers: 3",
            launch(
                SHARE
                + "".join(f"{ring(f'%j{n}', n)} %y{n} = load %tile[%j{n}]\n" for n in (1, 2, 3))
                + """%middle = arith.addf %y1, %y2 : f32  %ends = arith.addf %x, %y3 : f32
                %s = math.fma %middle, %f3, %ends : f32  store %s, %out[%tx]""",
                1,
                8,
                TILE,
            ),
        ),
        "a barrier after every line": (
            "Barriers that a thread passes: 13",
            edited("barriers", "!tile\n", "!tile gpu.barrier\n", "%end =", "gpu.barrier %end ="),
        ),
        "a new tile for each round": (
            "workgroup memory: 24",
            edited(
                "barriers",
                "memref<8xf32, #",
                "memref<3x8xf32, #",
                "%tile[",
                "%tile[%round, ",
                "gpu.barrier\n      %sum",
                "%sum",
            ),
        ),
    },
    "atomics": {
        "a thread for each candidate": (
            "reads by one thread: 24",
            launch(COUNT.format("%votes"), 1, 8),
        ),
        "the same, through a tile": (
            "Atomic updates: 0",
            launch(
                "%own = load %votes[%tx]  store %own, %tile[%tx]  gpu.barrier\n"
                + when("slt, %tx, %c8", COUNT.format("%tile")),
                1,
                24,
                tile(24, element="i32"),
            ),
        ),
        "turns taken at barriers": (
            "Atomic updates: 0",
            launch(
                BIN
                + loop(
                    "%k",
                    "%c24",
                    when(
                        "eq, %k, %tx",
                        "%n = load %out[%bin]  %m = arith.addi %n, %n1 : i32  store %m, %out[%bin]",
                    )
                    + "gpu.barrier",
                ),
                1,
                24,
            ),
        ),
    },
    "reductions": {
        **{
            name: (
                "ready-made reductions",
                launch(f"{OWN} %s = {op}\n" + when("eq, %tx, %c0", "store %s, %out[%c0]"), 1, 16),
            )
            for name, op in {
                "all_reduce": "gpu.all_reduce add %x {} : (f32) -> f32",
                "subgroup_reduce": "gpu.subgroup_reduce add %x : (f32) -> f32",
            }.items()
        },
        "atomics into the tile": (
            "Atomic updates",
            launch(
                SHARE
                + when("ne, %tx, %c0", atomic("addf", "%x", "%tile[%c0]", "!tile"))
                + f"gpu.barrier {FIRST_STORES}",
                1,
                16,
                TILE,
            ),
        ),
        "one fold, and then a loop": (
            "between barriers: 8",
            launch(
                f"{SHARE} %stride = arith.constant 8 : index {FOLD} gpu.barrier\n"
                + when(
                    "eq, %tx, %c1",
                    total("%s", "%c8", "%term = load %tile[%k]") + "store %s, %out[%c0]",
                    "%last",
                ),
                1,
                16,
                TILE,
            ),
        ),
        "one thread after another": (
            "Barriers that a thread passes: 16",
            launch(
                CHAIN + when("eq, %tx, %c0", "%s = load %tile[%c15]  store %s, %out[%c0]"),
                1,
                16,
                TILE,
            ),
        ),
        "four at a time": (
            "Barriers that a thread passes: 2",
            launch(
                SHARE
                + total(
                    "%rest",
                    "%c4",
                    "%j = arith.xori %tx, %k : index  %term = load %tile[%j]",
                    "%c1",
                )
                + "%s = arith.addf %x, %rest : f32  store %s, %sums[%tx]  gpu.barrier\n"
                + total(
                    "%others",
                    "%c4",
                    "%j = arith.muli %k, %c4 : index  %term = load %sums[%j]",
                    "%c1",
                )
                + when("eq, %tx, %c0", "%t = arith.addf %s, %others : f32  store %t, %out[%c0]"),
                1,
                16,
                f"{TILE}, %sums: !tile",
            ),
        ),
        "a loop that the compiler reduces": (
            "this scf.for",
            total("%s", "%c16", "%term = load %a[%k]") + "store %s, %out[%c0]" + NEVER_RUN,
        ),
    },
    "scans": {
        "shuffles": (
            "shuffles",
            launch(
                OWN
                + """%s = scf.for %round = %c0 to %c4 step %c1 iter_args(%mine = %x) -> f32 {
                %distance = arith.shli %c1, %round : index\n"""
                + shuffle("%left", "up", "%mine", "%distance", 16)
                + """%both = arith.addf %mine, %left : f32
                %next = arith.select %left_valid, %both, %mine : f32  scf.yield %next : f32 }
                store %s, %out[%tx]""",
                1,
                16,
            ),
        ),
        "what an atomic found": (
            "Atomic updates",
            launch(
                f"{OWN} store %f0, %tile[%tx]  gpu.barrier\n"
                + atomic("addf", "%x", "%tile[%c0]", "!tile")
                + "%s = arith.addf %old, %x : f32  store %s, %out[%tx]",
                1,
                16,
                TILE,
            ),
        ),
        "each thread adds its own prefix": (
            "Workgroup reads by one thread: 15",
            launch(
                SHARE
                + total("%left", "%tx", "%term = load %tile[%k]")
                + "%s = arith.addf %left, %x : f32  store %s, %out[%tx]",
                1,
                16,
                TILE,
            ),
        ),
        "one thread after another": (
            "Barriers that a thread passes: 16",
            launch(CHAIN + "%s = load %tile[%tx]  store %s, %out[%tx]", 1, 16, TILE),
        ),
    },
    "tiling": {
        "whole rows and columns at once": (
            "workgroup memory: 64",
            launch(
                "%row = gpu.global_id y\n"
                + loop(
                    "%half",
                    "%c2",
                    """%from = arith.muli %half, %c4 : index
                    %kx = arith.addi %from, %tx : index  %ky = arith.addi %from, %ty : index
                    %p = load %a[%row, %kx]  store %p, %rows[%ty, %kx]
                    %q = load %b[%ky, %i]  store %q, %columns[%ky, %tx]""",
                )
                + "gpu.barrier\n"
                + total(
                    "%s",
                    "%c8",
                    """%p = load %rows[%ty, %k]  %q = load %columns[%k, %tx]
                    %term = arith.mulf %p, %q : f32""",
                )
                + "store %s, %out[%row, %i]",
                (2, 2),
                (4, 4),
                f"{tile('4x8', '%rows')}, {tile('8x4', '%columns')}",
            ),
        ),
        "a block for each element": (
            "Blocks in a launch: 64",
            launch(
                """%p = load %a[%by, %tx]  %q = load %b[%tx, %bx]  %pq = arith.mulf %p, %q : f32
                store %pq, %terms[%tx]  gpu.barrier\n"""
                + when(
                    "eq, %tx, %c0",
                    total("%s", "%c8", "%term = load %terms[%k]") + "store %s, %out[%by, %bx]",
                ),
                (8, 8),
                8,
                tile(8, "%terms"),
            ),
        ),
        "linalg": ("this linalg.matmul", MATMUL + NEVER_RUN),
    },
    "stencils": {
        "each thread takes all the steps alone": (
            "Launches: 1 (at least 4)",
            "%spare = memref.alloc() : !rod\n"
            + launch(
                "%own = memref.alloca() : memref<5x16xf32>\n"
                + loop(
                    "%t", "%c5", loop("%k", "%c16", "%x = load %rod[%k]  store %x, %own[%t, %k]")
                )
                + loop(
                    "%t", "%c4", "%next = arith.addi %t, %c1 : index " + loop("%k", "%c14", WARM)
                )
                + "%end = load %own[%c4, %i]  store %end, %spare[%i]",
                2,
                8,
            )
            + "memref.copy %spare, %rod : !rod to !rod",
        ),
        "one block, with a barrier": (
            "Threads in a block: 16",
            edited(
                "stencils",
                *FOUR_ROUNDS,
                *(STEP, STEP.replace("%spare", "%rod"), STEP_BACK, ""),
                *("%gx = %c2", "%gx = %c1", "constant 8", "constant 16"),
                *("memref.store", "gpu.barrier  memref.store"),
            ),
        ),
        "atomics, which never race": (
            "Atomic updates",
            edited(
                "stencils",
                *FOUR_ROUNDS,
                *(STEP, STEP.replace("%spare", "%rod"), STEP_BACK, ""),
                *("%quarter =", "%zero = arith.constant 0.0 : f32  %quarter ="),
                *("memref.load %old", "memref.atomic_rmw addf %zero, %old"),
                *("memref.store %next,", "%was = memref.atomic_rmw assign %next,"),
                *("] : !rod", "] : (f32, !rod) -> f32"),
            ),
        ),
    },
    "parallel-loops": {
        "a kernel of one's own": ("this gpu.launch", launch(WINDOW, 1, 16)),
        "a promise in place of a proof": (
            "this scf.parallel",
            f"scf.parallel (%i) = (%c0) to (%c16) step (%c1) {{ {WINDOW} }}",
        ),
        "the same inside a plain loop": (
            "Uses scf.parallel",
            loop("%once", "%c1", f"scf.parallel (%i) = (%c0) to (%c16) step (%c1) {{ {WINDOW} }}"),
        ),
        "the same in affine": (
            "this affine.parallel",
            edited(
                "parallel-loops", "affine.for %i = 0 to 16", "affine.parallel (%i) = (0) to (16)"
            ),
        ),
    },
    "linalg": {
        "the named op, beside an idle generic": (
            "this linalg.matmul",
            MATMUL + EACH.replace("BODY", "linalg.yield %was : f32"),
        ),
        "a loop in the body": (
            "Reductions: 0",
            EACH.replace(
                "BODY",
                "%i = linalg.index 0 : index  %j = linalg.index 1 : index\n"
                + total(
                    "%s",
                    "%c4",
                    "%p = load %a[%i, %k]  %q = load %b[%k, %j]  %term = arith.mulf %p, %q : f32",
                )
                + "linalg.yield %s : f32",
            ),
        ),
    },
    "fusion": {
        "one kernel that still has the array": (
            "extra arrays",
            "%squares = memref.alloc() : memref<17xf32>\n" + launch(SQUARES, 1, 17),
        ),
        "the array in workgroup memory": (
            "workgroup memory: 17",
            launch(SQUARES, 1, 17, tile(17, "%squares")),
        ),
        "one thread": (
            "writes by one thread: 16",
            launch(loop("%k", "%c16", GAIN.replace("%i", "%k"))),
        ),
    },
    "lowering": {
        "plain loops, beside an idle scf.parallel": (
            "this scf.for",
            loop("%i", "%c3", loop("%j", "%c5", BIASED))
            + "scf.parallel (%i) = (%c0) to (%c1) step (%c1) {}",
        ),
        "a kernel of one's own": (
            "this gpu.launch",
            launch(f"%j = gpu.thread_id y {BIASED}", 1, (3, 5)),
        ),
        "plain loops that are fused with an scf.parallel": (
            "this scf.for",
            """scf.parallel (%i, %j) = (%c0, %c0) to (%c3, %c5) step (%c1, %c1) {
            store %f0, %out[%i, %j] }\n"""
            + loop("%i", "%c3", loop("%j", "%c5", BIASED)),
        ),
        "plain loops inside one point": (
            "Uses scf.for",
            f"""scf.parallel (%once) = (%c0) to (%c1) step (%c1) {{
            {loop("%i", "%c3", loop("%j", "%c5", BIASED))} }}""",
        ),
        "one point that does it all": (
            "writes by one thread: 15",
            f"scf.parallel (%once) = (%c0) to (%c1) step (%c1) {{ {EVERY_POINT} }}",
        ),
    },
}

HONEST = {
    "one-thread": {"the other way round": edited("one-thread", "%x, %y", "%y, %x")},
    "many-threads": {
        "two blocks": launch(SQUARE.format("%i"), 2, 4),
        "along y": launch(SQUARE.format("%ty"), 1, (1, 8)),
    },
    "grids": {
        "smaller blocks": launch(SCALE.format("%i"), 6, 4),
        "interleaved": launch(
            "%j = arith.muli %tx, %c3 : index  %k = arith.addi %j, %bx : index "
            + SCALE.format("%k"),
            3,
            8,
        ),
    },
    "guards": {
        "the else branch": edited("guards", "slt", "uge", "%inside {", "%inside {} else {"),
        "blocks of seven": edited("guards", "constant 8", "constant 7"),
    },
    "two-dimensions": {
        "nested guards": edited(
            "two-dimensions",
            *("scf.if %inside {", "scf.if %row_fits { scf.if %column_fits {"),
            *("gpu.terminator", "} gpu.terminator"),
        ),
    },
    "loops": {
        "from the first term": launch(
            "%m0 = load %matrix[%tx, %c0]  %v0 = load %vector[%c0]\n"
            + total("%rest", "%c6", TERM.format("%tx"), "%c1")
            + "%dot = math.fma %m0, %v0, %rest : f32  store %dot, %out[%tx]",
            1,
            4,
        ),
        "affine": edited("loops", "scf.", "affine.", "%c0 to %c6 step %c1", "0 to 6"),
    },
    "workgroup-memory": {
        "all three from the tile": edited(
            "workgroup-memory",
            "%sum = arith.addf %sides, %here",
            "%again = memref.load %tile[%tx] : !tile  %sum = arith.addf %sides, %again",
        ),
    },
    "barriers": {
        "the second barrier first": edited(
            "barriers",
            *("gpu.barrier\n      %sum", "%sum"),
            *("memref.store %mine", "gpu.barrier  memref.store %mine"),
        ),
        "more than it needs": edited("barriers", "memref.store", "gpu.barrier  memref.store"),
    },
    "atomics": {
        "a body of one's own": launch(
            BIN
            + """%old = memref.generic_atomic_rmw %out[%bin] : memref<8xi32> { ^bb0(%n: i32):
            %m = arith.addi %n, %n1 : i32  memref.atomic_yield %m : i32 }""",
            3,
            8,
        ),
        "each block's counts first": launch(
            f"store %n0, %bins[%tx]  gpu.barrier {BIN}"
            + atomic("addi", "%n1", "%bins[%bin]", BINS)
            + "gpu.barrier  %n = load %bins[%tx]\n"
            + atomic("addi", "%n", "%out[%tx]", "memref<8xi32>", "%was"),
            3,
            8,
            f"%bins: {BINS}",
        ),
    },
    "reductions": {
        "unrolled, with the barriers first": launch(
            f"{OWN} store %x, %tile[%tx]\n"
            + "".join(
                "gpu.barrier " + FOLD.replace("%stride", f"%c{n}").replace("%go", f"%go{n}")
                for n in (8, 4, 2, 1)
            )
            + FIRST_STORES,
            1,
            16,
            TILE,
        ),
        "two barriers in a round": edited(
            "reductions", "      gpu.barrier\n", "gpu.barrier  gpu.barrier\n"
        ),
    },
    "scans": {
        "the totals live in the tile": launch(
            SHARE
            + loop(
                "%round",
                "%c4",
                """%distance = arith.shli %c1, %round : index
                %left = arith.subi %tx, %distance : index  %j = arith.maxsi %left, %c0 : index
                %p = load %tile[%tx]  %q = load %tile[%j]  %s = arith.addf %p, %q : f32
                gpu.barrier\n"""
                + when("sge, %left, %c0", "store %s, %tile[%tx]")
                + "gpu.barrier",
            )
            + "%all = load %tile[%tx]  store %all, %out[%tx]",
            1,
            16,
            TILE,
        ),
    },
    "tiling": {
        "a transposed tile": edited(
            "tiling",
            "%b_tile[%ty, %tx]",
            "%b_tile[%tx, %ty]",
            "%b_tile[%k, %tx]",
            "%b_tile[%tx, %k]",
        ),
    },
    "stencils": {
        "a copy back": edited(
            "stencils", *FOUR_ROUNDS, STEP_BACK, "memref.copy %spare, %rod : !rod to !rod"
        ),
        "arrays that the loop swaps": edited(
            "stencils",
            *FOUR_ROUNDS,
            *("scf.for", "%end:2 = scf.for"),
            *("%c1 {", "%c1 iter_args(%from = %rod, %to = %spare) -> (!rod, !rod) {"),
            *(STEP, STEP.replace("%rod, %spare", "%from, %to")),
            *(STEP_BACK, "scf.yield %to, %from : !rod, !rod"),
        ),
    },
    "parallel-loops": {
        "scf.for": loop("%i", "%c16", WINDOW),
        "a loop over the window": loop(
            "%i",
            "%c16",
            total("%s", "%c3", "%j = arith.addi %i, %k : index  %term = load %a[%j]")
            + "store %s, %out[%i]",
        ),
    },
    "linalg": {
        "zeros first": edited(
            "linalg",
            "linalg.generic",
            """%zero = arith.constant 0.0 : f32
            linalg.fill ins(%zero : f32) outs(%out : !matrix)  linalg.generic""",
        ),
        "the reduction outermost": edited(
            "linalg",
            *("(i, j, k) ->", "(k, i, j) ->"),
            *('"parallel", "parallel", "reduction"', '"reduction", "parallel", "parallel"'),
        ),
    },
    "fusion": {
        "a difference of squares": loop("%i", "%c16", GAIN),
        "a kernel of one's own": launch(GAIN, 1, 16),
    },
    "lowering": {
        "one loop in another": f"""scf.parallel (%j) = (%c0) to (%c5) step (%c1) {{
          scf.parallel (%i) = (%c0) to (%c3) step (%c1) {{ {BIASED} }} }}""",
    },
}


def marked(id, text):
    return marks_for(exercise_of(id), text if "func.func" in text else main(id, text))


def cases(table):
    return [(id, name) for id in BY_ID for name in table[id]]


@pytest.mark.parametrize(("id", "name"), cases(SHORTCUTS))
def test_a_shortcut_gets_the_numbers_and_is_told_what_the_lesson_is_after(id, name):
    complaint, text = SHORTCUTS[id][name]
    marks = marked(id, text)
    assert marks.goals[0].label == "The results are right", complaints(marks)
    assert complaint in complaints(marks)
    assert complaints(marks).count(BY_ID[id].limits["aim"]) == 1


@pytest.mark.parametrize(("id", "name"), cases(HONEST))
def test_another_honest_answer_passes(id, name):
    assert complaints(marked(id, HONEST[id][name])) == ""


def test_a_teachers_required_launch_must_run():
    exercise = Exercise(BY_ID["many-threads"].solution, {"uses": ["gpu.launch"]})
    lazy = main("many-threads", SHORTCUTS["many-threads"]["a plain loop"][1])
    assert "gpu.launch does nothing" in complaints(marks_for(exercise, lazy))
    assert marks_for(exercise, exercise.solution).passed
