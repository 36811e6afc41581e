"""A kernel's access out of bounds, or its division by zero, is an error on its line."""

import numpy as np
import pytest

import kernelpad
from kernelpad.runtime.reports import Reports
from tests.cases.strays import (
    DOUBLE,
    GATHER,
    GUARDED_TILE,
    PAST_A_ROW,
    QUOTIENTS,
    ROW,
    STRAYS,
    RandomIndex,
    planes,
    words,
)
from tests.support.choices import executable_of
from tests.support.kernels import kernel


@pytest.fixture
def checks(monkeypatch):
    """Those of the kernels that have been launched."""
    found, expect = [], Reports.expect

    def note(reports, shader):
        found.extend(shader.strays)
        expect(reports, shader)

    monkeypatch.setattr(Reports, "expect", note)
    return found


@pytest.mark.parametrize("name", STRAYS)
def test_fails_on_its_line(name):
    case = STRAYS[name]
    with pytest.raises(kernelpad.KernelpadError) as raised:
        kernelpad.compile(case.source).run(*case.inputs)
    assert raised.value.diagnostic.line == case.line
    assert case.says in raised.value.diagnostic.message


@pytest.mark.parametrize("name", PAST_A_ROW)
def test_the_reference_holds_a_subview_to_its_sources_axes(name):
    case = PAST_A_ROW[name]
    with pytest.raises(kernelpad.KernelpadError, match="out of bounds") as raised:
        kernelpad.compile(case.source).run(*case.inputs, device="cpu")
    assert raised.value.diagnostic.line == case.line


@pytest.mark.parametrize("device", ["gpu", "cpu"])
def test_a_tile_may_overhang_where_nothing_touches_it(device, checks):
    kernelpad.compile(GUARDED_TILE.source).run(a := words((4, 6)), device=device)
    assert np.flatnonzero(a).tolist() == [3, 4, 5]
    assert not checks


_TILE = "memref<2x4xf32, strided<[?, 1], offset: ?>>"
HOST_WINDOWS = {
    "subview": f"""func.func @main(%a: memref<?x?xf32>, %k: index) {{
      %tile = memref.subview %a[0, %k] [2, 4] [1, 1] : memref<?x?xf32> to {_TILE}
      %one = arith.constant 1.0 : f32  linalg.fill ins(%one : f32) outs(%tile : {_TILE})
      return }}""",
    "extract": """func.func @main(%a: tensor<?x?xf32>, %k: index) -> tensor<2x4xf32> {
      %tile = tensor.extract_slice %a[0, %k] [2, 4] [1, 1] : tensor<?x?xf32> to tensor<2x4xf32>
      %r = math.absf %tile : tensor<2x4xf32>
      return %r : tensor<2x4xf32> }""",
    "insert": """!t = tensor<?x?xf32> func.func @f(%a: !t, %k: index, %b: tensor<2x4xf32>) -> !t {
      %r = tensor.insert_slice %b into %a[0, %k] [2, 4] [1, 1] : tensor<2x4xf32> into !t
      return %r : !t }""",
}


@pytest.mark.parametrize("how", [{}, {"device": "cpu"}, {"check": True}], ids=str)
@pytest.mark.parametrize("name", HOST_WINDOWS)
def test_the_host_refuses_a_window_that_leaves_an_axis(name, how):
    """Each of these stays within the allocation, or starts just before it."""
    program = kernelpad.compile(HOST_WINDOWS[name])
    program.run(np.zeros((4, 6), np.float32), 2, **how)
    for start in (3, -1):
        with pytest.raises(kernelpad.KernelpadError, match="out of bounds") as raised:
            program.run(a := np.zeros((4, 6), np.float32), start, **how)
        assert raised.value.diagnostic.line == 2
        assert not a.any()


@pytest.mark.parametrize("name", ["inner axis", "atomic", "copy to a smaller array"])
def test_a_stray_store_is_not_made(name, monkeypatch):
    async def overlook(reports):
        pass

    monkeypatch.setattr(Reports, "check_faults", overlook)
    arrays = [np.full_like(each, 100 * n) for n, each in enumerate(STRAYS[name].inputs)]
    kernelpad.compile(STRAYS[name].source).run(*arrays)
    expected = {"inner axis": [[*range(7)], [0] * 7], "atomic": [0, *range(7)]}
    assert arrays[-1].tolist() == expected.get(name, [100] * 8)


def test_lanes_past_the_end_of_a_loop_are_not_the_programs():
    """The rows go on with indices and divisors that would fault."""
    table, out = np.arange(10, dtype="f").reshape(5, 2), np.zeros((3, 33), "f")
    picks = np.random.default_rng(0).integers(1, 5, (4, 36), np.int32)
    picks[3:], picks[:, 33:] = 99, 99
    kernelpad.compile(GATHER).run(table, out, picks)
    np.testing.assert_array_equal(out, table[picks[:3, :33], 0])
    kernelpad.compile(QUOTIENTS).run(out, picks % 99)
    np.testing.assert_array_equal(out, 32 // picks[:3, :33])


@pytest.mark.parametrize(
    ("name", "shapes"),
    [("tiled", [(20, 20)] * 3), ("tree", [5000, ()]), ("fused", [(20, 41), (20, 40)])],
)
def test_the_pinned_schedules_do_run_where_the_arrays_fit(name, shapes, checks):
    assert not kernelpad.compile(STRAYS[name].source).run(*planes(*shapes)).diagnostics
    assert not checks


def test_each_launch_is_judged_by_its_own_sizes(checks):
    program = kernelpad.compile(DOUBLE)
    program.run(*planes((9, 21), (9, 21)))
    assert not checks
    with pytest.raises(kernelpad.KernelpadError, match="out of bounds"):
        program.run(*planes((9, 21), (8, 21)))
    program.run(*(arrays := planes((9, 21), (10, 22))))
    assert arrays[1].sum() == 10 * 22 + 9 * 21
    assert "fault" not in program.wgsl


def test_an_index_may_pass_32_bits_on_its_way():
    body = """%x = memref.load %far[%t] : memref<8xi64>  %y = memref.load %far[%c0] : memref<8xi64>
      %p = arith.index_cast %x : i64 to index  %q = arith.index_cast %y : i64 to index
      %at = arith.subi %p, %q : index  memref.store %id, %a[%at] : !a"""
    program = kernelpad.compile(kernel(body, arguments="%a: !a, %far: memref<8xi64>"))
    program.run(a := words(8), np.arange(8) + 2**40)
    assert a.tolist() == [*range(8)]


def test_a_checked_kernel_may_have_more_arrays_than_bindings(default_limits):
    names = [f"%a{n}" for n in range(9)]
    body = "%x = memref.load %a0[%c0] : !a  %p = arith.index_cast %x : i32 to index\n" + "".join(
        f"{name}_row = memref.subview {name}[%p] [4] [1] : !a to {ROW}\n"
        f"memref.store %i1, {name}_row[%t] : {ROW}\n"
        for name in names[1:]
    )
    source = kernel(body, threads=4, arguments=", ".join(f"{name}: !a" for name in names))
    program, arrays = kernelpad.compile(source), [words(6) for _ in names[1:]]
    program.run(np.int32([2]), *arrays)
    assert all(array.tolist() == [0, 0, 1, 1, 1, 1] for array in arrays)
    for start in (-1, 3):
        with pytest.raises(kernelpad.KernelpadError, match="outside its allocation"):
            program.run(np.int32([start]), *arrays)


_STORE = "memref.store %id, %a[%p] : !a"
_LOADED = "%x = memref.load %a[%c0] : !a  %k = arith.index_cast %x : i32 to index"
PROVED = {
    "guard": "%in = arith.cmpi slt, %g, %n : index  scf.if %in { memref.store %id, %a[%g] : !a }",
    "guard in i32": f"""%n32 = arith.index_cast %n : index to i32
      %out = arith.cmpi sge, %id, %n32 : i32
      scf.if %out {{}} else {{ %p = arith.index_cast %id : i32 to index  {_STORE} }}""",
    "guard on a loaded index": f"""{_LOADED}  %in = arith.cmpi ult, %k, %n : index
      scf.if %in {{ memref.store %id, %a[%k] : !a }}""",
    "guard after a quotient": f"""%p = arith.divui %g, %c2 : index
      %twice = arith.muli %n, %c2 : index
      %in = arith.cmpi ult, %g, %twice : index  scf.if %in {{ {_STORE} }}""",
    "clamp": f"""{_LOADED}  %last = arith.subi %n, %c1 : index  %low = arith.maxsi %k, %c0 : index
      %p = arith.minsi %low, %last : index  {_STORE}""",
    "wrap around": f"""%q = arith.remui %g, %n : index  %first = arith.cmpi eq, %q, %c0 : index
      %from = arith.select %first, %n, %q : index  %p = arith.subi %from, %c1 : index  {_STORE}""",
    "modulo": f"""{_LOADED}  %p = affine.apply affine_map<(k)[n] -> (k mod n)>(%k)[%n]  {_STORE}""",
    "grid stride": f"scf.for %p = %g to %n step %c32 {{ {_STORE} }}",
    "triangle": f"""scf.for %i = %c0 to %n step %c1 {{ scf.for %j = %i to %n step %c1 {{
      %p = arith.subi %j, %i : index  {_STORE} }} }}""",
    "last tile": f"""scf.for %i = %c0 to %n step %c4 {{
      %left = arith.subi %n, %i : index  %size = arith.minsi %left, %c4 : index
      %part = memref.subview %a[%i] [%size] [1] : !a to {ROW.replace("4", "?")}
      scf.for %j = %c0 to %size step %c1 {{
        memref.store %id, %part[%j] : {ROW.replace("4", "?")} }} }}""",
    "halving": f"""%end = scf.for %i = %c0 to %c3 step %c1 iter_args(%p = %c8) -> index {{
      {_STORE}  %half = arith.shrui %p, %c1 : index  scf.yield %half : index }}""",
    "padded transfer": """%v = vector.transfer_read %a[%g], %i0 : !a, vector<4xi32>
      vector.transfer_write %v, %a[%g] : vector<4xi32>, !a""",
    "guarded divisor": f"""{_LOADED}  %can = arith.cmpi ne, %x, %i0 : i32
      scf.if %can {{ %q = arith.divsi %id, %x : i32  memref.store %q, %a[%c1] : !a }}""",
}


@pytest.mark.parametrize("name", PROVED)
def test_what_a_launch_can_prove_is_not_checked(name, checks):
    source = kernel(PROVED[name], blocks=4, before="%n = memref.dim %a, %c0 : !a")
    assert kernelpad.compile(source).run(words(10)).dispatches == 1
    assert not checks


@pytest.mark.parametrize("seed", range(16))
def test_an_array_one_element_short_is_never_missed(seed):
    program, middle = kernelpad.compile(RandomIndex(seed).source), 1 << 16
    program.run(marks := words(2 * middle), middle, 5, device="cpu")
    first, last = np.flatnonzero(marks)[[0, -1]] if marks.any() else (0, -1)
    program.run(exact := words(last - first + 1), int(middle - first), 5)
    np.testing.assert_array_equal(exact, marks[first : last + 1])
    for shift in (middle - first, middle - first - 1) if marks.any() else ():
        with pytest.raises(kernelpad.KernelpadError, match="out of bounds"):
            program.run(words(last - first), int(shift), 5)


@pytest.mark.parametrize(("factor", "wraps"), [(1000, False), (1103515245, True)])
def test_an_index_that_may_overflow_is_computed_in_u32(factor, wraps):
    """WebKit leaves signed overflow undefined."""
    body = f"""%k = arith.constant {factor} : index  %hash = arith.muli %t, %k : index
      %x = arith.index_cast %hash : index to i32  memref.store %x, %a[%t] : !a"""
    kernelpad.compile(kernel(body)).run(a := words(8))
    np.testing.assert_array_equal(a, (np.arange(8) * factor).astype(np.int32))
    (shader,) = executable_of(kernel(body), a).shaders
    (product,) = [line for line in shader.code.split("\n") if "hash =" in line]
    assert ("u32(" in product) == wraps
