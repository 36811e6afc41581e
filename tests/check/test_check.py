"""`--check` finds each kind of fault and each real difference, and nothing else."""

import json
import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import kernelpad
from kernelpad.check.reference import kernel as reference_kernel
from kernelpad.check.run import check
from kernelpad.cli.difference_map import draw
from kernelpad.compiler import compile_text, lower_text
from kernelpad.runtime.cpu import Cpu
from kernelpad.runtime.local_device import local_device
from kernelpad.runtime.steps import complete
from tests.support.kernels import checked, function, kernel, line_of

FEW = "%few = arith.cmpi ult, %t, %c4 : index"
NEXT = "%t1 = arith.addi %t, %c1 : index  %next = arith.remui %t1, %c8 : index"
FRESH = "%fresh = memref.alloc(%c32) : !a"
LOOP = "scf.parallel (%i) = (%c0) to (%c8) step (%c1)"

# The error belongs on the line that says HERE.
FAULTY = {
    "missing barrier": (
        kernel(f"""{NEXT}  memref.store %id, %tile[%t] : !tile // THERE
        %x = memref.load %tile[%next] : !tile // HERE
        memref.store %x, %a[%t] : !a"""),
        r"race on %tile\[1\]: thread \(0, 0, 0\) of block \(0, 0, 0\) reads .* \(1, 0, 0\) ",
    ),
    "two blocks": (
        kernel("gpu.barrier  memref.store %id, %a[%t] : !a // HERE", blocks=2),
        r"race on %a\[0\].*block \(1, 0, 0\) writes.*block \(0, 0, 0\) writes",
    ),
    "lost update": (
        kernel("""%x = memref.load %a[%c0] : !a  %y = arith.addi %x, %i1 : i32 // THERE
        memref.store %y, %a[%c0] : !a // HERE"""),
        "race",
    ),
    "atomic against plain": (
        kernel("""%x = memref.atomic_rmw addi %i1, %a[%c0] : (i32, !a) -> i32 // THERE
        %y = memref.load %a[%c0] : !a // HERE
        memref.store %y, %tile[%t] : !tile"""),
        "race.*atomically",
    ),
    "parallel loop": (
        function(f"""{LOOP} {{ %j = arith.addi %i, %c1 : index
        %x = memref.load %a[%i] : !a // THERE
        memref.store %x, %a[%j] : !a // HERE
        }}"""),
        r"race on %a\[1\]: iteration \(0\) writes .* iteration \(1\) reads",
    ),
    "inner parallel loop": (
        function(f"""{LOOP} {{ scf.parallel (%j) = (%c1) to (%c3) step (%c1) {{
        %x = arith.index_cast %j : index to i32  memref.store %x, %a[%i] : !a // HERE
        }} }}"""),
        r"race on %a\[0\]: iteration \(0, 2\) writes .* iteration \(0, 1\) writes",
    ),
    "past the end of a row": (
        kernel(
            "memref.store %id, %grid[%c0, %t] : memref<4x4xi32> // HERE",
            before="%grid = memref.alloc() : memref<4x4xi32>",
        ),
        r"thread \(4, 0, 0\).*%grid\[0, 4\], which is out of bounds",
    ),
    "a view past its allocation": (
        kernel("""%v = memref.subview %a[%c32] [8] [1]
          : !a to memref<8xi32, strided<[1], offset: ?>>
        memref.store %id, %v[%t] : memref<8xi32, strided<[1], offset: ?>> // HERE"""),
        "out of bounds",
    ),
    "unwritten workgroup memory": (
        kernel(f"""{FEW}  scf.if %few {{ memref.store %id, %tile[%t] : !tile }}  gpu.barrier
        %x = memref.load %tile[%t] : !tile // HERE
        memref.store %x, %a[%t] : !a"""),
        r"thread \(4, 0, 0\).*%tile\[4\], which is uninitialised",
    ),
    "unwritten private memory": (
        kernel("""%own = memref.alloca() : memref<i32>
        %x = memref.load %own[] : memref<i32> // HERE
        %y = arith.addi %x, %id : i32  memref.store %y, %a[%t] : !a"""),
        "uninitialised",
    ),
    "a copy that is used later": (
        kernel(
            "%x = memref.load %fresh[%t] : !a // HERE\nmemref.store %x, %a[%t] : !a",
            before=FRESH,
            after="%y = memref.load %a[%c1] : !a  vector.print %y : i32",
        ),
        "uninitialised.*used on line",
    ),
    "a copy that is left in an argument": (
        kernel(
            "%x = memref.load %fresh[%t] : !a // HERE\nmemref.store %x, %a[%t] : !a", before=FRESH
        ),
        "uninitialised.*left in %a",
    ),
    "an atomic on unwritten memory": (
        kernel(
            "%x = memref.atomic_rmw addi %i1, %fresh[%c0] : (i32, !a) -> i32 // HERE", before=FRESH
        ),
        "uninitialised",
    ),
    "the host reads a copy": (
        function(f"""{FRESH}  memref.copy %fresh, %a : !a to !a
        %y = memref.load %a[%c1] : !a  vector.print %y : i32 // HERE"""),
        r"host reads %a\[1\], which is uninitialised",
    ),
    "unwritten memory that is summed and moved on": (
        kernel(
            f"""%own = memref.alloca() : memref<i32>
        %x = memref.load %own[] : memref<i32> // HERE
        %y = arith.addi %x, %id : i32  memref.store %y, %tile[%t] : !tile  gpu.barrier  {NEXT}
        %z = memref.load %tile[%next] : !tile  memref.store %z, %fresh[%t] : !a""",
            before=FRESH,
        ),
        r"%own\[\], which is uninitialised",
    ),
    "unwritten memory that decides": (
        kernel("""%x = memref.load %tile[%t] : !tile // HERE
        %low = arith.cmpi slt, %x, %i1 : i32  %y = arith.select %low, %i1, %i2 : i32
        memref.store %y, %a[%t] : !a"""),
        "uninitialised",
    ),
    "an unwritten divisor": (
        kernel("""%x = memref.load %tile[%t] : !tile // HERE
        %y = arith.remui %id, %x : i32  memref.store %y, %a[%t] : !a"""),
        "uninitialised",
    ),
    "a view past the launch's workgroup memory": (
        kernel("""%bytes = gpu.dynamic_shared_memory : memref<?xi8, 3>
        %v = memref.view %bytes[%c8][] : memref<?xi8, 3> to memref<8xi32, 3>
        memref.store %id, %v[%t] : memref<8xi32, 3> // HERE""").replace(
            "workgroup(%", "dynamic_shared_memory_size %i32 workgroup(%"
        ),
        r"thread \(6, 0, 0\).*out of bounds",
    ),
    "a shuffle from a thread that does not come": (
        kernel(f"""{FEW}  scf.if %few {{
        %x, %valid = gpu.shuffle down %id, %i1, %i8 : i32 // HERE
        memref.store %x, %a[%t] : !a }}"""),
        r"thread \(3, 0, 0\).* from thread \(4, 0, 0\).*barrier",
    ),
    "a barrier in a branch": (
        kernel(f"{FEW}  scf.if %few {{\ngpu.barrier // HERE\n}}"),
        r"4 of a block's 8 threads reach this barrier.*thread \(4, 0, 0\)",
    ),
    "a barrier in a loop": (
        kernel("scf.for %j = %t to %c4 step %c2 {\ngpu.barrier // HERE\n}"),
        "barrier",
    ),
}

CORRECT = {
    "a barrier between": kernel(
        f"""{NEXT}  memref.store %id, %tile[%t] : !tile  gpu.barrier
        %x = memref.load %tile[%next] : !tile  memref.store %x, %a[%g] : !a""",
        blocks=4,
    ),
    "a barrier in some blocks": kernel(
        f"""{NEXT}  %one = arith.cmpi eq, %b, %c1 : index
        scf.if %one {{ memref.store %id, %a[%t] : !a  gpu.barrier
          %x = memref.load %a[%next] : !a  memref.store %x, %tile[%t] : !tile }}""",
        blocks=3,
    ),
    "atomics": kernel("%x = memref.atomic_rmw addi %id, %a[%c0] : (i32, !a) -> i32", blocks=4),
    "an unwritten value that is not chosen": kernel(
        f"""{FEW}  scf.if %few {{ memref.store %id, %tile[%t] : !tile }}
        %x = memref.load %tile[%t] : !tile  %y = arith.select %few, %x, %i0 : i32
        %z = arith.addi %y, %i1 : i32  memref.store %z, %a[%t] : !a"""
    ),
    "padding that is computed with, but not stored": kernel(
        f"""{FEW}  scf.if %few {{ memref.store %id, %tile[%t] : !tile }}
        %x = memref.load %tile[%t] : !tile  %y = arith.muli %x, %x : i32
        %low = arith.cmpi slt, %y, %i4 : i32  %z = arith.select %low, %i0, %y : i32
        scf.if %few {{ memref.store %z, %a[%t] : !a }}"""
    ),
    "a shuffle whose missing value is not used": kernel(
        f"""{FEW}  scf.if %few {{ %x, %valid = gpu.shuffle down %id, %i1, %i8 : i32
        %first = arith.cmpi eq, %t, %c0 : index
        scf.if %first {{ memref.store %x, %a[%t] : !a }} }}"""
    ),
    "unwritten elements copied along": kernel(
        "%x = memref.load %fresh[%t] : !a  memref.store %x, %copy[%t] : !a",
        before=f"{FRESH}  %copy = memref.alloc(%c32) : !a  memref.store %i2, %fresh[%c1] : !a",
        after="""memref.copy %copy, %fresh : !a to !a
        %moved = memref.load %fresh[%c3] : !a  memref.store %moved, %copy[%c2] : !a
        %y = memref.load %fresh[%c1] : !a  vector.print %y : i32""",
    ),
    "memory for each iteration": function(
        f"""{LOOP} {{ %own = memref.alloca() : memref<2xi32>
        scf.parallel (%j) = (%c0) to (%c2) step (%c1) {{
          memref.store %i1, %own[%j] : memref<2xi32> }}
        %x = memref.load %own[%c1] : memref<2xi32>  memref.store %x, %a[%i] : !a }}"""
    ),
}


@pytest.mark.parametrize("name", FAULTY)
def test_faults_are_errors_on_their_lines(name):
    text, words = FAULTY[name]
    report = checked(text, np.arange(32, dtype=np.int32))
    first = report.diagnostics[0]
    assert (report.ok, first.severity, first.line) == (False, "error", line_of(text, "/ HERE"))
    assert re.search(words, first.message)
    assert "THERE" not in text or f"on line {line_of(text, 'THERE')}" in first.message


@pytest.mark.parametrize("name", CORRECT)
def test_correct_programs_raise_nothing(name):
    assert checked(CORRECT[name], np.arange(32, dtype=np.int32)).diagnostics == []


def test_storing_the_same_value_is_only_a_warning(monkeypatch):
    monkeypatch.setattr(reference_kernel, "CHUNK", 16)
    body = """memref.store %i3, %a[%c0] : !a
    %x = memref.load %a[%c0] : !a  memref.store %x, %tile[%t] : !tile"""
    (found,) = checked(kernel(body, blocks=4), np.zeros(1, np.int32)).diagnostics
    assert (found.severity, "same value" in found.message) == ("warning", True)


def test_races_are_found_just_where_a_search_of_all_pairs_finds_them(monkeypatch):
    """A table tells each thread in each round what to do where, and each block when to wait."""
    monkeypatch.setattr(reference_kernel, "CHUNK", 6)
    table = "memref<4x12xindex>"
    program = lower_text(
        kernel(
            f"""scf.for %round = %c0 to %c4 step %c1 {{
            %kind = memref.load %kinds[%round, %g] : {table}
            %at = memref.load %places[%round, %g] : {table}
            %tens = arith.muli %round, %c32 : index  %unique = arith.addi %tens, %g : index
            %value = arith.index_cast %unique : index to i32
            scf.index_switch %kind
            case 1 {{ %x = memref.load %a[%at] : !a  memref.store %x, %tile[%t] : !tile
              scf.yield }}
            case 2 {{ memref.store %value, %a[%at] : !a  scf.yield }}
            case 3 {{ %x = memref.atomic_rmw addi %i0, %a[%at] : (i32, !a) -> i32  scf.yield }}
            default {{ scf.yield }}
            %wait = memref.load %waits[%round, %b] : memref<4x4xi1>
            scf.if %wait {{ gpu.barrier }} }}""",
            blocks=4,
            threads=3,
            arguments=f"%a: !a, %kinds: {table}, %places: {table}, %waits: memref<4x4xi1>",
        )
    )
    random, verdicts = np.random.default_rng(0), []
    for _ in range(200):
        kinds = random.choice(4, (4, 12), p=[0.78, 0.15, 0.04, 0.03])
        places = np.where(random.random((4, 12)) < 0.95, np.arange(12) // 3, random.integers(0, 4))
        waits = random.random((4, 4)) < 0.85
        has_race = any(
            t != u
            and places[r, t] == places[s, u]
            and (kinds[r, t] != kinds[s, u] or kinds[r, t] == 2)
            and (t // 3 != u // 3 or not waits[r:s, t // 3].any())
            for (r, t), (s, u) in combinations(np.argwhere(kinds).tolist(), 2)
        )
        given = [np.full(4, -1, np.int32), kinds, places, waits]
        assert complete(check(program, program.entry(None), given, Cpu())).ok != has_race
        verdicts.append(has_race)
    assert 20 < sum(verdicts) < 180


def test_a_faulty_kernel_is_not_sent_to_the_gpu_and_changes_nothing():
    program, a = compile_text(FAULTY["two blocks"][0]), np.zeros(8, np.int32)
    report = complete(check(program, program.entry(None), [a], local_device("gpu")))
    assert (report.ok, report.compared, report.dispatches, a.any()) == (False, False, 0, False)


def test_a_trace_tells_what_each_thread_did():
    text = kernel(
        f"""{NEXT}  %wide = arith.muli %g, %c2 : index
        %x = memref.load %a[%wide] : !a
        memref.store %x, %tile[%t] : !tile
        gpu.barrier
        %y = memref.load %tile[%next] : !tile
        memref.store %y, %a[%wide] : !a""",
        blocks=2,
    )
    report = checked(text, 10 * np.arange(32, dtype=np.int32), trace=0)
    trace = json.loads(json.dumps(report.trace))
    assert (trace["grid"], trace["block"], trace["intervals"]) == ([2, 1, 1], [8, 1, 1], 2)
    a, tile = trace["buffers"]
    assert (a["name"], a["initial"][2], tile["space"], tile["shape"]) == (
        "%a",
        "20",
        "workgroup",
        [8],
    )
    thread = trace["threads"][9]
    assert (thread["block"], thread["thread"], thread["reads"]) == ([1, 0, 0], [1, 0, 0], 1)
    assert [
        tuple(access[key] for key in ("kind", "buffer", "element", "value", "interval"))
        for access in thread["accesses"]
    ] == [
        ("read", 0, 18, "180", 0),
        ("write", 1, 1, "180", 0),
        ("read", 1, 2, "200", 1),
        ("write", 0, 18, "200", 1),
    ]
    values = {value["name"]: (value["line"], value["value"]) for value in thread["values"]}
    assert values["%y"] == (line_of(text, "%y = "), "200")
    patterns = [site["pattern"] for site in trace["sites"]]
    assert patterns == ["strided", "consecutive", "scattered", "strided"]
    wanted = {"launches": 1, "reads": 16, "mostWrites": 1, "sharedReads": 16, "barriers": 1}
    assert wanted.items() <= report.counts.items()


def test_a_trace_goes_to_the_launch_with_the_race():
    harmless = f"{LOOP} {{ memref.store %i1, %a[%i] : !a }}"
    text = kernel("memref.store %id, %a[%b] : !a", before=harmless)
    trace = checked(text, np.zeros(8, np.int32), trace="auto").trace
    (fault,) = json.loads(json.dumps(trace))["faults"]
    assert (trace["index"], fault["kind"]) == (1, "race")
    assert [(a["thread"], a["buffer"], a["element"]) for a in fault["accesses"]] == [
        (0, 0, 0),
        (7, 0, 0),
    ]


# Rounding decides every digit of the first, and the order of atomics decides the second.
SENSITIVE = kernel(
    """%x = memref.load %f[%g] : !f
    %end = scf.for %j = %c0 to %c32 step %c1 iter_args(%v = %x) -> f32 {
      %angle = arith.mulf %v, %f8 : f32
      %next = math.sin %angle : f32
      scf.yield %next : f32
    }
    memref.store %end, %f[%g] : !f
    %ticket = scf.for %j = %t to %c8 step %c1 iter_args(%last = %i0) -> i32 {
      %old = memref.atomic_rmw addi %i1, %count[] : (i32, memref<i32>) -> i32
      scf.yield %old : i32
    }
    memref.store %ticket, %a[%g] : !a""",
    blocks=16,
    arguments="%f: !f, %a: !a, %count: memref<i32>",
    before="%start = func.call @rtclock() : () -> f64",
    after="""%stop = func.call @rtclock() : () -> f64
    %seconds = arith.subf %stop, %start : f64  vector.print %seconds : f64
    %any = memref.cast %a : !a to memref<*xi32>
    func.call @printMemrefI32(%any) : (memref<*xi32>) -> ()""",
)
SENSITIVE += "func.func private @rtclock() -> f64  func.func private @printMemrefI32(memref<*xi32>)"


def test_chaos_atomic_order_clocks_and_addresses_are_no_errors():
    def run(**options):
        arrays = np.linspace(0.1, 1, 128, dtype="f4"), np.zeros(128, "i4"), np.zeros((), "i4")
        assert program.run(*arrays, **options).diagnostics == ()
        return arrays

    program = kernelpad.compile(SENSITIVE)
    on_gpu, on_cpu = run(check=True), run(device="cpu")
    assert abs(on_gpu[0] - on_cpu[0]).max() > 0.1
    assert (on_gpu[1] != on_cpu[1]).any()
    assert on_gpu[2] == on_cpu[2] == 16 * 36


def test_a_flushed_subnormal_is_no_error():
    text = kernel(
        """%x = memref.load %f[%t] : !f  %y = arith.mulf %x, %scale : f32
        memref.store %y, %f[%t] : !f""",
        arguments="%f: !f, %scale: f32",
    )
    program = kernelpad.compile(text)
    told = program.run(f := np.full(8, 1e-40, "f4"), 1e30, check=True).diagnostics
    assert [each.severity for each in told] == ["warning"] * (not f.any())


def test_f64_that_is_narrowed_on_request_is_no_error():
    text = kernel(
        """%x = memref.load %d[%t] : memref<8xf64>  %one = arith.constant 1.0 : f64
        %y = arith.subf %x, %one : f64  memref.store %y, %d[%t] : memref<8xf64>""",
        arguments="%d: memref<8xf64>",
    )
    result = kernelpad.compile(text, f64="f32").run(d := 1 + 1e-9 * np.arange(8), check=True)
    (found,) = result.diagnostics
    assert (d.any(), found.severity, "every digit" in found.message) == (False, "warning", True)


@pytest.mark.parametrize(
    ("right", "wrong", "words", "name"),
    [
        ("1.5", "1.5002", r"%f differs .* 4 of its 8 elements. The first is %f\[0\]", "arg0"),
        ("%id, %i1", "%id, %i2", r"%a\[0\]: the GPU gives 2 and the reference 1", "arg1"),
        ("%id, %i3", "%id, %i4", "on its line 1, the GPU prints 4 and the reference 3", None),
        ("got", "lost", "prints 'lost 3' and the reference 'got 3'", None),
    ],
)
def test_a_miscompiled_kernel_is_caught(right, wrong, words, name):
    """The GPU runs another text than the reference does."""
    text = kernel(
        rf"""{FEW}  %x = memref.load %f[%t] : !f  %scale = arith.constant 1.5 : f32
        %y = arith.mulf %x, %scale : f32  %z = arith.select %few, %y, %x : f32
        memref.store %z, %f[%t] : !f // arg0
        %n = arith.addi %id, %i1 : i32  memref.store %n, %a[%t] : !a // arg1
        %m = arith.addi %id, %i3 : i32  gpu.printf "got %d\n", %m : i32""",
        arguments="%f: !f, %a: !a",
        after="%now = func.call @rtclock() : () -> f64  vector.print %now : f64",
    )
    text += "func.func private @rtclock() -> f64"
    program = replace(compile_text(text.replace(right, wrong)), text=text)
    given = [np.linspace(0.3, 9, 8, dtype="f4"), np.zeros(8, "i4")]
    report = complete(check(program, program.entry(None), given, local_device("gpu")))
    (found,) = report.diagnostics
    assert (found.severity, found.line) == (
        "error",
        line_of(text, f"/ {name}" if name else "gpu.launch"),
    )
    assert re.search(words, found.message)
    assert [id for id, array in report.arrays.items() if array.wrong.any()] == [name] * bool(name)


def test_a_long_sum_may_be_reordered_but_not_lose_a_term():
    text = (
        function(
            """%n = memref.dim %f, %c0 : !f
        %sum = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%f0) -> f32 {
          %x = memref.load %f[%i] : !f
          scf.reduce(%x : f32) {
          ^bb0(%p: f32, %q: f32):
            %r = arith.addf %p, %q : f32
            scf.reduce.return %r : f32
          }
        }""",
            "%f: !f",
        )
        .replace("\nreturn", "\nreturn %sum : f32")
        .replace("!f) {", "!f) -> f32 {")
    )
    terms = np.random.default_rng(0).normal(size=20_000).astype("f4")
    terms[-1] -= terms.sum()  # So that the sum is all rounding error.
    for first, is_right in (("(%c0) to", True), ("(%c1) to", False)):
        program = replace(compile_text(text.replace("(%c0) to", first)), text=text)
        report = complete(check(program, program.entry(None), [terms], local_device("gpu")))
        assert report.ok == is_right
    assert report.diagnostics[0].message.startswith("result0 differs")


def test_the_map_shows_where_arrays_differ():
    wrong = np.zeros((32, 8), bool)
    wrong[:3, 6:] = True
    assert draw("%u", wrong).split("\n")[1:4] == ["   0 ......##", "   2 ......++", "   4 ........"]


NARROWED = """func.func @main(%d: memref<8xf64>, %k: f64) -> f64 {{
  %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %c8 = arith.constant 8 : index
  %zero = arith.constant 0.0 : f64  %own = memref.alloc() : memref<8xf64>
  scf.parallel (%i) = (%c0) to (%c8) step (%c1) {{
    %x = memref.load %d[%i] : memref<8xf64>  %square = arith.mulf %x, %x : f64
    %y = {formula} : f64
    memref.store %y, {target}[%i] : memref<8xf64>
  }}
  %first = memref.load %own[%c0] : memref<8xf64>
  {end} : f64
}}"""


@pytest.mark.parametrize(
    ("target", "end"),
    [
        ("%d", "return %k"),
        ("%own", "return %first"),
        ("%own", "vector.print %first : f64 return %k"),
    ],
)
@pytest.mark.parametrize(
    ("formula", "first", "gives"),
    [
        ("arith.addf %square, %zero", 1e30, "inf"),
        ("arith.addf %square, %zero", 1e-30, "0"),
        ("arith.divf %square, %square", 1e30, "-?nan"),
        ("arith.divf %x, %square", 1e30, "0"),
    ],
)
def test_f64_that_leaves_the_range_of_f32_is_an_error(formula, first, gives, target, end):
    program = kernelpad.compile(NARROWED.format(formula=formula, target=target, end=end), f64="f32")
    with pytest.raises(kernelpad.KernelpadError, match=f"GPU \\w+ {gives}.*exact f64"):
        program.run(np.full(8, first), 1.0, check=True)
    program.run(np.full(8, 1.1), 1.0, check=True)
