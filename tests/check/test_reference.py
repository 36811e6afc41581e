"""The CPU reference gives MLIR's answers."""

import asyncio
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import kernelpad
from kernelpad.calls.local import LocalRun
from kernelpad.calls.opening import open_session
from kernelpad.check.reference import kernel as reference_kernel
from kernelpad.compiler import lower_text
from kernelpad.runtime.cpu import Cpu
from tests.programs import PROGRAMS, check_output, name_of
from tests.support.event_loop import run_async
from tests.support.kernels import function, kernel, line_of


def run(text, *arguments):
    program = lower_text(text)
    with LocalRun(program, program.entry(None), arguments, where="cpu") as local:
        local.call()
        local.update()
        assert local.dispatches == 0
        return local.output.take()


@pytest.fixture(params=[16, None], ids=["small chunks", "one chunk"])
def any_chunks(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(reference_kernel, "CHUNK", request.param)
        monkeypatch.setattr(reference_kernel.control, "CHUNK", request.param)


@pytest.mark.parametrize("path", [p for p in PROGRAMS if p.parent.name != "host"], ids=name_of)
def test_programs_print_what_they_check(path):
    check_output(source := path.read_text(), run(source))


def test_lanes_leave_loops_and_take_branches_one_by_one(any_chunks):
    body = """
    %n0 = arith.addi %id, %i1 : i32
    %end, %steps = scf.while (%n = %n0, %k = %i0) : (i32, i32) -> (i32, i32) {
      %more = arith.cmpi ne, %n, %i1 : i32
      scf.condition(%more) %n, %k : i32, i32
    } do {
    ^bb0(%n: i32, %k: i32):
      %odd = arith.trunci %n : i32 to i1
      %next = scf.if %odd -> i32 {
        %thrice = arith.muli %n, %i3 : i32
        %up = arith.addi %thrice, %i1 : i32
        scf.yield %up : i32
      } else {
        %half = arith.divsi %n, %i2 : i32
        scf.yield %half : i32
      }
      %k1 = arith.addi %k, %i1 : i32
      scf.yield %next, %k1 : i32, i32
    }
    %stride = arith.addi %t, %c1 : index
    %sum = scf.for %j = %t to %g step %stride iter_args(%s = %steps) -> i32 {
      %term = scf.index_switch %j -> i32
      case 3 { scf.yield %i32 : i32 }
      case 9 { scf.yield %id : i32 }
      default { scf.yield %i1 : i32 }
      %s1 = arith.addi %s, %term : i32
      scf.yield %s1 : i32
    }
    memref.store %sum, %a[%g] : !a"""

    def collatz(n):
        return 0 if n == 1 else 1 + collatz(3 * n + 1 if n % 2 else n // 2)

    run(kernel(body, blocks=5), found := np.zeros(40, np.int32))
    terms = ([{3: 32, 9: g}.get(j, 1) for j in range(g % 8, g, g % 8 + 1)] for g in range(40))
    assert found.tolist() == [collatz(g + 1) + sum(each) for g, each in enumerate(terms)]


def test_each_lane_has_its_own_memref_view_and_private_memory(any_chunks):
    body = """
    %odd = arith.trunci %id : i32 to i1
    %chosen = arith.select %odd, %a, %other : !a
    %from, %to = scf.for %j = %c0 to %b step %c1 iter_args(%x = %chosen, %y = %a) -> (!a, !a) {
      scf.yield %y, %x : !a, !a
    }
    %first = arith.muli %g, %c2 : index
    %pair = memref.subview %from[%first] [2] [1] : !a to memref<2xi32, strided<[1], offset: ?>>
    %own = memref.alloca() : memref<2xi32>
    memref.copy %pair, %own : memref<2xi32, strided<[1], offset: ?>> to memref<2xi32>
    %second = memref.load %own[%c1] : memref<2xi32>
    memref.store %second, %out[%g] : !a"""
    a, found = np.arange(48, dtype=np.int32), np.zeros(24, np.int32)
    run(kernel(body, 3, arguments="%a: !a, %other: !a, %out: !a"), a, -a, found)
    assert found.tolist() == [(2 * g + 1) * (1 if g % 2 or g // 8 == 1 else -1) for g in range(24)]


def test_nested_parallel_loops_reduce(any_chunks):
    text = function("""
    %total = scf.parallel (%i, %k) = (%c1, %c0) to (%c32, %c4) step (%c3, %c2) init (%i8) -> i32 {
      %row = scf.parallel (%j) = (%k) to (%i) step (%c1) init (%i1) -> i32 {
        %x = memref.load %a[%j] : !a
        scf.reduce(%x : i32) {
        ^bb0(%p: i32, %q: i32):
          %r = arith.xori %p, %q : i32
          scf.reduce.return %r : i32
        }
      }
      // PRINT
      scf.reduce(%row : i32) {
      ^bb0(%p: i32, %q: i32):
        %r = arith.addi %p, %q : i32
        scf.reduce.return %r : i32
      }
    }
    vector.print %total : i32""")
    a = np.random.default_rng(0).integers(0, 1000, 32, np.int32)
    rows = [1 ^ np.bitwise_xor.reduce(a[k:i]) for i in range(1, 32, 3) for k in (0, 2)]
    assert run(text, a).split() == [str(8 + sum(rows))]
    in_turn = run(text.replace("// PRINT", "vector.print %row : i32"), a)
    assert in_turn.split() == [*map(str, rows), str(8 + sum(rows))]


@pytest.mark.parametrize(
    ("update", "combine"),
    [
        ("memref.atomic_rmw addi %x, %bins[%bin] : (i32, !a) -> i32", lambda a, b: a + b),
        ("memref.atomic_rmw maxs %x, %bins[%bin] : (i32, !a) -> i32", max),
        ("memref.atomic_rmw assign %x, %bins[%bin] : (i32, !a) -> i32", lambda a, b: b),
        (
            """memref.generic_atomic_rmw %bins[%bin] : !a {
            ^bb0(%was: i32):
              %new = arith.subi %x, %was : i32
              memref.atomic_yield %new : i32
            }""",
            lambda a, b: b - a,
        ),
    ],
    ids=["add", "max", "assign", "generic"],
)
def test_colliding_atomics_take_turns(any_chunks, update, combine):
    body = f"""
    %x = memref.load %a[%g] : !a
    %wide = arith.index_cast %x : i32 to index
    %bin = arith.remui %wide, %c3 : index
    %old = {update}
    memref.store %old, %a[%g] : !a"""
    a = np.random.default_rng(1).integers(0, 99, 40, np.int32)
    expected, olds = [5, 6, 7], []
    for x in a.tolist():
        olds.append(expected[x % 3])
        expected[x % 3] = combine(expected[x % 3], x)
    run(kernel(body, 5, arguments="%a: !a, %bins: !a"), a, bins := np.int32([5, 6, 7]))
    assert (a.tolist(), bins.tolist()) == (olds, expected)


def test_collectives_and_printing_order(any_chunks):
    body = r"""
    %down, %valid = gpu.shuffle down %id, %i1, %i4 : i32
    %all = gpu.all_reduce add %id uniform {} : (i32) -> i32
    gpu.printf "%d:%d,%d ", %id, %down, %valid : i32, i32, i1
    %few = arith.cmpi ult, %t, %c3 : index
    scf.if %few {
      %some = gpu.subgroup_reduce add %id cluster(size = 2) : (i32) -> i32
      gpu.printf "s%d ", %some : i32
    }
    gpu.barrier
    gpu.printf "a%d ", %all : i32"""
    expected = []
    for first in (0, 6, 12):
        for t in range(6):
            expected.append(f"{first + t}:{first + t + (t not in (3, 5))},{int(t != 3)}")
            expected += [f"s{2 * first + 1 if t < 2 else first + 2}"] * (t < 3)
        expected += [f"a{6 * first + 15}"] * 6
    assert run(kernel(body, 3, 6)).split() == expected


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (
            "%x = memref.load %a[%g] : !a  memref.store %x, %a[%t] : !a",
            r"\(1, 0, 0\) reads %a\[8\]",
        ),
        ("%x = arith.divsi %i1, %id : i32  memref.store %x, %a[%t] : !a", "division by zero"),
        ('%x = arith.cmpi ne, %g, %c3 : index  cf.assert %x, "no"', r"thread \(3, 0, 0\).*: no"),
    ],
)
def test_undefined_behaviour_is_an_error_on_its_line(body, words):
    with pytest.raises(kernelpad.KernelpadError, match=words) as failure:
        run(text := kernel(body, 2), np.zeros(8, np.int32))
    assert failure.value.diagnostic.line == line_of(text, "%x = ")


def test_an_endless_kernel_can_be_stopped():
    endless = """
    scf.while : () -> () {
      %x = memref.load %a[%t] : !a
      %zero = arith.cmpi eq, %x, %i0 : i32
      scf.condition(%zero)
    } do { scf.yield }"""

    async def stop():
        raise asyncio.CancelledError

    program = lower_text(kernel(endless))
    session = open_session(program, program.entry(None), [np.zeros(8, np.int32)], Cpu(stop), print)
    with pytest.raises(asyncio.CancelledError):
        run_async(session.call())


def test_it_runs_what_the_gpu_is_refused_and_without_wgpu():
    text = kernel(
        '%f = func.call @factorial(%id) : (i32) -> i32  gpu.printf "%d ", %f : i32', 1, 5, ""
    )
    text += """
    func.func @factorial(%n: i32) -> i32 {
      %one = arith.constant 1 : i32
      %is_small = arith.cmpi sle, %n, %one : i32
      %result = scf.if %is_small -> i32 { scf.yield %one : i32 } else {
        %less = arith.subi %n, %one : i32
        %rest = func.call @factorial(%less) : (i32) -> i32
        %product = arith.muli %n, %rest : i32
        scf.yield %product : i32
      }
      return %result : i32
    }"""
    script = """
import sys
from kernelpad.cli import main
sys.modules["wgpu"] = None
print(main(["run", "-", "--device", "cpu"]))"""
    package = Path(kernelpad.__file__).parents[1]
    printed = subprocess.check_output(
        [sys.executable, "-c", script], input=text, text=True, cwd=package
    )
    assert printed == "1 1 2 6 24 0\n"
    with pytest.raises(kernelpad.KernelpadError, match="recursive"):
        kernelpad.compile(text)
