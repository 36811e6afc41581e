"""Compiled host code against the stepper, and when the runtime takes which."""

# ruff: noqa: E501

from pathlib import Path

import numpy as np
import pytest

import kernelpad
from kernelpad.host import serial
from kernelpad.runtime import shortcuts
from kernelpad.runtime.memory import Memory
from kernelpad.runtime.serial import SerialCode
from tests.programs import FOLDER, check_output

BENCH = (Path(__file__).parents[2] / "bench/serial/programs.mlir").read_text()
CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(9))


@pytest.fixture
def entries(monkeypatch):
    """The numbers of the routines that have been entered."""
    found, run = [], SerialCode.run
    monkeypatch.setattr(
        SerialCode, "run", lambda code, *rest: found.append(rest[0]) or run(code, *rest)
    )
    return found


@pytest.fixture
def every_way(monkeypatch, entries):
    """Gives what a run comes to, which must be the same however much of it is compiled."""

    def outcome(program, arguments, options):
        arguments = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
        try:
            result = program.run(*arguments, device="cpu", **options)
        except kernelpad.KernelpadError as failure:
            return str(failure.diagnostic)
        values = (*result.results, *(x for x in arguments if isinstance(x, np.ndarray)))
        return result.stdout, *(np.asarray(each).tolist() for each in values)

    def run(source, *arguments, **options):
        monkeypatch.setattr(
            serial, "FUEL", 300
        )  # So it stops, and goes on, at every kind of point.
        program = kernelpad.compile(source)
        with monkeypatch.context() as patch:
            patch.setattr(shortcuts.Shortcut, "can_run", lambda *_: False)
            stepped = outcome(program, arguments, options)
        for patience in (0, 12):
            with monkeypatch.context() as patch:
                patch.setattr(shortcuts, "ENTRY_OPS", -1)
                patch.setattr(shortcuts.Shortcut, "_pays", lambda *x, n=patience: x[2] >= n)
                entries.clear()
                assert outcome(program, arguments, options) == stepped
                assert entries or patience
        return stepped

    return run


def loop(body, before="", parameters=""):
    """Each turn prints, so the loop is serial. `%grid` holds 0 to 23."""
    return f"""memref.global constant @fixed : memref<4xi32> = dense<7>
    func.func @main(%grid: memref<?x?xi32>, %n: index{parameters}) {{
      {CONSTANTS}
      {before}
      scf.for %i = %c0 to %n step %c1 {{
        vector.print %i : index
        %word = arith.index_cast %i : index to i32
        {body}
      }}
      return
    }}"""


GRID = np.arange(24, dtype=np.int32).reshape(4, 6)
ANY = "strided<[?, ?], offset: ?>"
WINDOW = f"""%w = memref.subview %grid[%i, 1] [2, %c2] [1, %c2] : memref<?x?xi32> to memref<2x?xi32, {ANY}>
"""
FAULTS = {
    "the index [4, 1] is out of bounds for %grid, whose shape is [4, 6]": """
        memref.store %word, %grid[%i, %c1] : memref<?x?xi32> // here""",
    "the index [3] is out of bounds for %spare": """%spare = memref.alloca() : memref<3xi32>
        %v = memref.load %spare[%i] : memref<3xi32> // here
        vector.print %v : i32""",
    "the indices 3 to 4 along axis 0": f"""{WINDOW.strip()} // here
        memref.store %word, %w[%c1, %c1] : memref<2x?xi32, {ANY}>""",
    "this view reaches elements 21 to 24 of %grid": """%at = arith.muli %i, %c7 : index
        %v = memref.reinterpret_cast %grid to offset: [%at], sizes: [4], strides: [1]
          : memref<?x?xi32> to memref<4xi32, strided<[1], offset: ?>>
        memref.store %word, %v[%c3] : memref<4xi32, strided<[1], offset: ?>> // here""",
    "is not a memref<?xi32, strided<[1], offset: 1>>": """%any = memref.reinterpret_cast %grid to
          offset: [%i], sizes: [%i], strides: [1] : memref<?x?xi32> to memref<?xi32, strided<[1], offset: ?>>
        %v = memref.cast %any : memref<?xi32, strided<[1], offset: ?>> to memref<?xi32, strided<[1], offset: 1>> // here
        %size = memref.dim %v, %c0 : memref<?xi32, strided<[1], offset: 1>>
        %is_filled = arith.cmpi ne, %size, %c0 : index
        scf.if %is_filled { memref.store %word, %v[%c0] : memref<?xi32, strided<[1], offset: 1>> }""",
    "has no axis 2": """%size = memref.dim %grid, %i : memref<?x?xi32> // here
        vector.print %size : index
        memref.store %word, %grid[%c0, %c0] : memref<?x?xi32>""",
    "integer division by zero": """%left = arith.subi %c5, %i : index
        %q = arith.divui %c8, %left : index // here
        vector.print %q : index""",
    "assertion failed: {0} </script>": """%holds = arith.cmpi slt, %i, %c6 : index
        cf.assert %holds, "{0} </script>" // here""",
    "this loop has a step of 0": """%step = arith.subi %c3, %i : index
        scf.for %j = %c0 to %c4 step %step { vector.print %j : index } // here""",
    "this writes to @fixed": """%fixed = memref.get_global @fixed : memref<4xi32>
        %own = memref.alloca() : memref<4xi32>
        %is_late = arith.cmpi sgt, %i, %c4 : index
        %either = arith.select %is_late, %fixed, %own : memref<4xi32>
        memref.store %word, %either[%c0] : memref<4xi32> // here
        %v = memref.load %own[%c0] : memref<4xi32>
        vector.print %v : i32""",
    "cannot have the shape [-1]": """%size = arith.subi %c4, %i : index
        %spare = memref.alloc(%size) : memref<?xi32> // here
        %is_filled = arith.cmpi ne, %size, %c0 : index
        scf.if %is_filled {
          %v = memref.load %spare[%c0] : memref<?xi32>
          vector.print %v : i32
        }""",
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_keeps_its_line_and_its_words(every_way, words):
    source = loop(FAULTS[words])
    line = source[: source.index("// here")].count("\n") + 1
    message = every_way(source, GRID, 9)
    assert message.startswith(f"{line}:")
    assert words in message


def test_scratch_counts_against_the_memory_limit_while_it_lives(every_way):
    source = loop("""%size = arith.shli %c1, %i : index
        %spare = memref.alloc(%size) : memref<?xf16>
        %v = memref.load %spare[%c0] : memref<?xf16>
        vector.print %v : f16
        memref.dealloc %spare : memref<?xf16>""")
    assert every_way(source, GRID, 19, memory=600_000)[0].endswith("18\n0\n")
    assert "with %spare the program's arrays take 1 MiB" in every_way(
        source, GRID, 21, memory=600_000
    )


def test_views_and_overlapping_copies(every_way):
    source = loop(
        f"""{WINDOW}
        %next = memref.subview %grid[%i, 0] [2, %c2] [1, %c1] : memref<?x?xi32> to memref<2x?xi32, {ANY}>
        %turned = memref.transpose %next (a, b) -> (b, a) : memref<2x?xi32, {ANY}> to memref<?x2xi32, {ANY}>
        memref.copy %turned, %w : memref<?x2xi32, {ANY}> to memref<2x?xi32, {ANY}>
        %flat = memref.collapse_shape %grid [[0, 1]] : memref<?x?xi32> into memref<?xi32>
        %pairs = memref.expand_shape %flat [[0, 1]] output_shape [%c8, 3] : memref<?xi32> into memref<?x3xi32>
        %old = memref.atomic_rmw muli %word, %pairs[%c7, %i] : (i32, memref<?x3xi32>) -> i32
        gpu.printf "%5d|%x\\n", %old, %word : i32, i32"""
    )
    wanted = GRID.copy()
    for i in range(3):
        wanted[i : i + 2, 1:4:2] = wanted[i : i + 2, :2].T.copy()
        wanted.reshape(8, 3)[7, i] *= i
    assert every_way(source, GRID, 3)[1] == wanted.tolist()


def test_carried_arrays_switches_and_narrow_counters(every_way):
    source = f"""func.func @main(%a: memref<5xi16>, %b: memref<5xi16>) -> (memref<5xi16>, i16) {{
      {CONSTANTS}
      %from = arith.constant 100 : i8
      %to = arith.constant 255 : i8
      %by = arith.constant 7 : i8
      %one = arith.constant 1 : i16
      %end:3 = scf.for unsigned %i = %from to %to step %by iter_args(%x = %a, %y = %b, %sum = %one)
          -> (memref<5xi16>, memref<5xi16>, i16) : i8 {{
        %wide = arith.index_castui %i : i8 to index
        %at = arith.remui %wide, %c5 : index
        %old = memref.load %x[%at] : memref<5xi16>
        %new = scf.index_switch %at -> i16
        case 3 {{
          %product = arith.muli %old, %sum : i16
          scf.yield %product : i16
        }}
        case 0 {{
          vector.print %i : i8
          scf.yield %old : i16
        }}
        case 1 {{ scf.yield %one : i16 }}
        default {{ scf.yield %sum : i16 }}
        memref.store %new, %y[%at] : memref<5xi16>
        %total = arith.addi %sum, %new : i16
        scf.yield %y, %x, %total : memref<5xi16>, memref<5xi16>, i16
      }}
      return %end#0, %end#2 : memref<5xi16>, i16
    }}"""
    a = np.array([900, -3, 77, 12345, 5], np.int16)
    assert every_way(source, a, a[::-1].copy())[0] == "100\n-121\n-86\n-51\n-16\n"


def test_a_parallel_loop_that_prints_runs_in_order(every_way):
    source = f"""func.func @main() -> index {{
      {CONSTANTS}
      %sum = scf.parallel (%i, %j) = (%c1, %c0) to (%c8, %c5) step (%c1, %c2) init (%c3) -> index {{
        %term = arith.muli %i, %j : index
        vector.print %term : index
        scf.reduce(%term : index) {{
        ^bb0(%a: index, %b: index):
          %both = arith.addi %a, %b : index
          scf.reduce.return %both : index
        }}
      }}
      return %sum : index
    }}"""
    terms = [i * j for i in range(1, 8) for j in (0, 2, 4)]
    assert every_way(source) == ("".join(f"{term}\n" for term in terms), 3 + sum(terms))


@pytest.mark.parametrize(
    ("entry", "size", "wanted"),
    [
        ("sieve", 100, 25),
        ("fibonacci", 15, 610),
        ("queens", 6, 4),
        ("collatz", 12, None),
        ("insertion_sort", 40, None),
    ]
    + [(entry, 3, None) for entry in ("gauss_seidel", "rows", "logistic_f16", "printing")],
)
def test_the_benchmarks(every_way, entry, size, wanted):
    assert wanted in (None, every_way(BENCH, size, entry=entry)[1])


def test_short_work_is_only_stepped(entries):
    program = kernelpad.compile(BENCH)
    assert program.run(10, entry="fibonacci").value == 55
    assert program.run(50, entry="sieve").value == 15
    assert not entries
    assert program.run(32, entry="fibonacci").value == 2178309
    assert 0 < len(entries) <= 64


def test_printing_on_the_way_out_of_a_deep_recursion():
    source = """func.func @main(%n: i32) {
      %one = arith.constant 1 : i32
      %goes_on = arith.cmpi sgt, %n, %one : i32
      scf.if %goes_on {
        %fewer = arith.subi %n, %one : i32
        func.call @main(%fewer) : (i32) -> ()
      }
      vector.print %n : i32
      return
    }"""
    program = kernelpad.compile(source)
    assert program.run(99_000).stdout.split() == [*map(str, range(1, 99_001))]
    with pytest.raises(
        kernelpad.KernelpadError, match=r"6:\d+: error: calls are nested too deeply"
    ):
        program.run(2**31 - 1)


def test_arguments_that_overlap_stay_one_array(entries):
    source = f"""func.func @main(%from: memref<?xi64>, %to: memref<?xi64>, %idle: memref<1xi64>) {{
      {CONSTANTS}
      %n = memref.dim %to, %c0 : memref<?xi64>
      %three = arith.constant 3 : i64
      scf.for %i = %c0 to %n step %c1 {{
        %old = memref.load %from[%i] : memref<?xi64>
        %square = arith.muli %old, %old : i64
        %new = arith.addi %square, %three : i64
        memref.store %new, %to[%i] : memref<?xi64>
        %never = arith.cmpi eq, %new, %three : i64
        scf.if %never {{ memref.store %new, %idle[%c0] : memref<1xi64> }}
      }}
      return
    }}"""
    array, idle = np.ones(100_001, np.int64), np.zeros(1, np.int64)
    idle.flags.writeable = False
    kernelpad.compile(source).run(array[:-1], array[1:], idle)
    assert entries
    np.testing.assert_array_equal(array[1:], array[:-1] * array[:-1] + 3)


TIME_LOOP = f"""func.func @main(%field: memref<20000xi32>, %inner: index) -> i32 {{
  {CONSTANTS}
  %n = arith.constant 20000 : index
  %one = arith.constant 1 : i32
  %last = scf.for %t = %c0 to %c8 step %c1 iter_args(%outer = %one) -> i32 {{
    scf.parallel (%i) = (%c0) to (%n) step (%c1) {{
      %old = memref.load %field[%i] : memref<20000xi32>
      %new = arith.addi %old, %one : i32
      memref.store %new, %field[%i] : memref<20000xi32>
    }}
    %end = scf.for %k = %c0 to %inner step %c1 iter_args(%state = %outer) -> i32 {{
      %wide = arith.index_castui %state : i32 to index
      %at = arith.remui %wide, %n : index
      memref.store %state, %field[%at] : memref<20000xi32>
      %square = arith.muli %state, %state : i32
      %next = arith.addi %square, %one : i32
      scf.yield %next : i32
    }}
    scf.yield %end : i32
  }}
  return %last : i32
}}"""


@pytest.mark.parametrize("inner", [60, 9000])
def test_a_serial_loop_between_launches_is_compiled_if_it_is_long(monkeypatch, entries, inner):
    downloads, read = [], Memory.read_span
    monkeypatch.setattr(Memory, "read_span", lambda *given: downloads.append(1) or read(*given))
    field, wanted, state = np.zeros(20000, np.int32), np.zeros(20000, np.uint32), 1
    for _ in range(8):
        wanted += 1
        for _ in range(inner):
            wanted[state % 20000], state = state, (state * state + 1) % 2**32
    result = kernelpad.compile(TIME_LOOP).run(field, inner)
    np.testing.assert_array_equal(field.view(np.uint32), wanted)
    assert result.dispatches == 8
    assert (len(downloads), len(entries)) == (1, 0) if inner == 60 else len(entries) >= 5


def test_no_text_of_the_program_is_in_the_module(entries, monkeypatch):
    modules, start = [], SerialCode.__init__
    monkeypatch.setattr(SerialCode, "__init__", lambda *x: modules.append(x[2].module) or start(*x))
    source = (FOLDER / "host/serial_work.mlir").read_text()
    check_output(source, kernelpad.compile(source).run().stdout)
    assert len({*entries}) >= 3
    assert not any(name in modules[0] for name in (b"ackermann", b"weights", b"kept", b"bounds"))
