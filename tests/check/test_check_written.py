"""`--check` holds a run against the program as written: its loops, its loads and its async work."""

import gc
import tracemalloc

import numpy as np
import pytest

import kernelpad
from kernelpad.check import as_written
from kernelpad.ir.builder import Builder, walk
from kernelpad.loops import parallelize
from tests.support.kernels import function, kernel, line_of


def check(text, *given, device="cpu"):
    return kernelpad.compile(text).run(*given, device=device, check=True).diagnostics


def failure(text, *given, **options):
    with pytest.raises(kernelpad.KernelpadError) as caught:
        kernelpad.compile(text).run(*given, **options)
    return caught.value.diagnostic


@pytest.fixture
def loops_start_late(monkeypatch):
    """Breaks a loop pass: each loop that it makes parallel skips its first iteration."""

    def broken(unit, sound=parallelize.parallelize):
        sound(unit)
        for op in walk(unit.module):
            if op.name == "scf.parallel":
                op.operands[0] = Builder.before(op).constant(1)

    monkeypatch.setattr(parallelize, "parallelize", broken)


@pytest.fixture
def little_work(monkeypatch):
    monkeypatch.setattr(as_written, "MOST_WORK", 100)


LARGE = "%n = arith.constant 262144 : index  %m = memref.alloc(%n) : !a"
FILL = function("""%n = memref.dim %a, %c0 : !a
scf.for %i = %c0 to %n step %c1 {
  memref.store %i3, %a[%i] : !a // HERE
}""")
SUM = function(
    """%n = memref.dim %f, %c0 : !f
%sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %f0) -> f32 {
  %x = memref.load %f[%i] : !f  %next = arith.addf %s, %x : f32  scf.yield %next : f32
}
vector.print %sum : f32 // HERE""",
    "%f: !f",
)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_a_wrong_loop_pass_is_caught(loops_start_late, device):
    found = failure(FILL, np.zeros(500, "i4"), device=device, check=True)
    assert found.line == line_of(FILL, "HERE")
    assert "%a[0]: the source gives 3 and the rewritten program 0" in found.message
    assert "fault in Kernelpad" in found.message


def test_a_term_that_a_loop_pass_loses_is_caught(loops_start_late):
    found = failure(SUM, np.full(500, 0.1, "f4"), device="cpu", check=True)
    assert (found.line, "the source prints 49.9998" in found.message) == (
        line_of(SUM, "HERE"),
        True,
    )


def test_a_loop_pass_may_regroup_a_sum():
    terms = np.full(20_000, 0.1, "f4")
    assert abs(np.cumsum(terms)[-1] - 2000) > 0.1
    assert check(SUM, terms) == ()


def test_a_note_says_that_a_run_was_too_large(little_work):
    assert check(FILL, np.zeros(50, "i4")) == ()
    (note,) = check(FILL, np.zeros(500, "i4"))
    assert (note.severity, "too large" in note.message) == ("note", True)
    has_no_loop = kernel("memref.store %id, %a[%g] : !a", 64, 256)
    assert check(has_no_loop, np.zeros(1 << 14, "i4")) == ()


@pytest.mark.parametrize(
    "text",
    [
        function("%x = memref.load %a[%c8] : !a // HERE"),
        function("affine.for %i = 0 to 9 {\n%x = affine.load %a[%i] : !a // HERE\n}"),
        kernel("%x = memref.load %a[%t] : !a // HERE\n%y = arith.addi %x, %x : i32", threads=9),
    ],
    ids=["host", "loop", "kernel"],
)
def test_a_stray_load_is_found_though_nothing_uses_it(text):
    found = failure(text, np.zeros(8, "i4"), device="cpu", check=True)
    assert (found.line, "out of bounds" in found.message) == (line_of(text, "HERE"), True)
    assert check(text, np.zeros(9, "i4")) == ()


GLOBALS = """!t = memref<8xi32>
memref.global constant @table : !t = dense<7>
func.func private @set(%to: !a, %x: i32) {
  %c0 = arith.constant 0 : index
  memref.store %x, %to[%c0] : !a // IN A CALL
  return
}"""
TABLE = "%table = memref.get_global @table : !t  %k = memref.cast %table : !t to !a"
HALF = "memref<4xi32, strided<[2]>>"
CALL = "func.call @set(%k, %i1) : (!a, i32) -> ()"


def with_globals(text):
    return text.replace("func.func @main", f"{GLOBALS}\nfunc.func @main")


CONSTANT_STORES = {
    "host": function(f"{TABLE}\nmemref.store %i1, %k[%c0] : !a // HERE"),
    "copy": function(f"{TABLE}\nmemref.copy %a, %k : !a to !a // HERE"),
    "call": function(f"{TABLE}  {CALL}"),
    "loop": function(
        f"{TABLE}  scf.for %i = %c0 to %c8 step %c1 {{\nmemref.store %i1, %k[%i] : !a // HERE\n}}"
    ),
    "kernel": kernel(f"{TABLE}\nmemref.store %id, %k[%t] : !a // HERE"),
    "call in a kernel": kernel(CALL, threads=1, before=TABLE),
    "atomic on a view": kernel(
        f"%x = memref.atomic_rmw addi %i1, %v[%c0] : (i32, {HALF}) -> i32 // HERE",
        before=f"{TABLE}  %v = memref.subview %table[0] [4] [2] : !t to {HALF}",
    ),
}


@pytest.mark.parametrize("options", [{}, {"device": "cpu"}, {"check": True}], ids=str)
@pytest.mark.parametrize("name", CONSTANT_STORES)
def test_a_store_to_a_constant_is_an_error(name, options):
    text = with_globals(CONSTANT_STORES[name])
    found = failure(text, np.zeros(8, "i4"), **options)
    assert found.line == line_of(text, "/ HERE" if "/ HERE" in text else "IN A CALL")
    assert "@table, which is a constant" in found.message


def test_a_store_to_a_constant_that_never_runs_is_no_error():
    body = """%x = memref.load %k[%t] : !a  memref.store %x, %a[%t] : !a
    scf.if %flag { memref.store %id, %k[%t] : !a }"""
    text = with_globals(kernel(body, arguments="%a: !a, %flag: i1", before=TABLE))
    assert check(text, a := np.zeros(8, "i4"), False, device="gpu") == ()
    assert (a == 7).all()


WRITE = "memref.store %i1, %a[%c0] : !a"
READ = "%x = memref.load %a[%c0] : !a  vector.print %x : i32"
EVERY = "%n = memref.dim %a, %c0 : !a  scf.for %i = %c0 to %n step %c1"


def launch(head, body):
    return f"""{head} blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
    threads(%t, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) {{
    {body}
    gpu.terminator }}"""


def task(head, body):
    return f"{head} {{\n{body}\nasync.yield }}\n"


# Each is sound as it stands, and a race without what is between << and >>.
ASYNC = {
    "two regions": task("%p = async.execute", f"{WRITE} // THERE")
    + task("%q = async.execute <<[%p]>>", f"{READ} // HERE")
    + "async.await %q : !async.token",
    "a region and the host": task("%p = async.execute", f"{READ} // THERE")
    + f"<<async.await %p : !async.token>>\n{WRITE} // HERE",
    "the first of two readers": task("%p = async.execute", f"{READ} // THERE")
    + task("%q = async.execute", READ)
    + f"async.await %q : !async.token  <<async.await %p : !async.token>>\n{WRITE} // HERE",
    "a value": f"""%p, %v = async.execute -> !async.value<i32> {{
      {WRITE} // THERE
      async.yield %i1 : i32 }}
    %q, %w = async.execute -> !async.value<i32> {{ async.yield %i1 : i32 }}
    %one = async.await %w : !async.value<i32>  <<%two = async.await %v : !async.value<i32>>>
    {READ} // HERE""",
    "a group": "%g = async.create_group %c8 : !async.group  scf.for %i = %c0 to %c8 step %c1 {"
    + task("%p = async.execute", "memref.store %i1, %a[%i] : !a // THERE")
    + "%rank = async.add_to_group %p, %g : !async.token }  <<async.await_all %g>>\n"
    + f"{READ} // HERE",
    "a chain in a loop": task("%first = async.execute", "")
    + "%last = scf.for %i = %c0 to %c8 step %c1 iter_args(%p = %first) -> !async.token {"
    + task("%q = async.execute <<[%p]>>", f"{WRITE} // HERE // THERE")
    + "scf.yield %q : !async.token }  async.await %last : !async.token",
    "a dealloc": "%m = memref.alloc(%c8) : !a\n"
    + task("%p = async.execute", "memref.store %i1, %m[%c0] : !a // THERE")
    + "<<async.await %p : !async.token>>\nmemref.dealloc %m : !a // HERE",
    "two launches": launch("%p = gpu.launch async", "memref.store %i1, %a[%t] : !a // THERE")
    + launch("%q = gpu.launch async <<[%p]>>", "memref.store %i2, %a[%t] : !a // HERE")
    + "gpu.wait [%p, %q]",
    "a copy and the host": """%m = memref.alloc(%c8) : !a  %p = gpu.wait async
    %q = gpu.memcpy async [%p] %m, %a : !a, !a // THERE
    gpu.wait [%p]  <<gpu.wait [%q]>>
    memref.store %i1, %a[%c0] : !a // HERE""",
    "two loops": task(
        "%p = async.execute", f"{EVERY} {{\nmemref.store %i1, %a[%i] : !a // THERE\n}}"
    )
    + task("%q = async.execute <<[%p]>>", f"{EVERY} {{\nmemref.store %i2, %a[%i] : !a // HERE\n}}"),
}


def _with_and_without(body):
    before, _, rest = body.partition("<<")
    order, _, after = rest.rpartition(">>")
    return function(before + order + after), function(before + after)


@pytest.mark.parametrize("name", ASYNC)
def test_async_work_races_unless_a_token_orders_it(name):
    sound, racy = _with_and_without(ASYNC[name])
    assert check(sound, np.zeros(8, "i4")) == ()
    found = failure(racy, np.zeros(8, "i4"), device="cpu", check=True)
    assert (found.line, found.message[:10]) == (line_of(racy, "/ HERE"), "a race on ")
    assert f"on line {line_of(racy, 'THERE')}," in found.message


def test_async_races_are_found_in_a_run_of_any_size(little_work):
    sound, racy = _with_and_without(ASYNC["two loops"])
    assert [each.severity for each in check(sound, np.zeros(5000, "i4"))] == ["note"]
    assert "race" in failure(racy, np.zeros(5000, "i4"), device="cpu", check=True).message


PARTLY_WRITTEN = """!v = vector<{lanes}xf32>
!m = memref<{lanes}xf32>
func.func private @half() -> !v {{
  %c0 = arith.constant 0 : index  %one = arith.constant 1.0 : f32  %m = memref.alloc() : !m
  memref.store %one, %m[%c0] : !m
  %v = vector.load %m[%c0] : !m, !v // HERE
  return %v : !v
}}
func.func @main() -> !v {{
  %v = call @half() : () -> !v
  %twice = arith.addf %v, %v : !v
  %x = vector.extract %twice[{lane}] : f32 from !v  vector.print %x : f32
  return %twice : !v
}}"""


@pytest.mark.parametrize("lanes", [4, 256])
def test_a_partly_unwritten_vector_may_be_returned_but_not_printed(lanes):
    result = kernelpad.compile(PARTLY_WRITTEN.format(lanes=lanes, lane=0)).run(check=True)
    assert (result.stdout, result.diagnostics) == ("2\n", ())
    found = failure(text := PARTLY_WRITTEN.format(lanes=lanes, lane=1), check=True)
    assert (found.line, "uninitialised" in found.message) == (line_of(text, "HERE"), True)


@pytest.mark.parametrize(
    "use",
    [
        "%y = arith.addi %x, %i1 : i32  memref.store %y, %a[%c0] : !a",
        "%y = arith.cmpi eq, %x, %i1 : i32  scf.if %y { vector.print %i1 : i32 }",
        "%y = arith.divsi %i1, %x : i32  vector.print %y : i32",
        "scf.for %i = %c0 to %c8 step %c1 { memref.store %x, %a[%i] : !a }  "
        + READ.replace("%x", "%y"),
    ],
)
def test_the_host_may_not_depend_on_an_unwritten_number(use):
    text = function(f"%m = memref.alloc(%c8) : !a\n%x = memref.load %m[%c0] : !a // HERE\n{use}")
    found = failure(text, np.zeros(8, "i4"), device="cpu", check=True)
    assert (found.line, "uninitialised" in found.message) == (line_of(text, "HERE"), True)


def test_a_check_frees_its_tables_without_the_cycle_collector():
    text = kernel("memref.store %id, %m[%g] : !a", 1024, 256, before=LARGE)
    program, a = kernelpad.compile(text), np.zeros(8, "i4")
    program.run(a, device="cpu", check=True)
    gc.disable()
    tracemalloc.start()
    try:
        program.run(a, device="cpu", check=True)
        assert tracemalloc.get_traced_memory()[0] < 1 << 20
    finally:
        tracemalloc.stop()
        gc.enable()
