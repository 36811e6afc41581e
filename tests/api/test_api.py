import gc
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from xdsl.context import Context
from xdsl.dialects import arith, builtin, func, memref, scf
from xdsl.parser import Parser

import kernelpad
from kernelpad.page.inspection import references, stages
from kernelpad.runtime.native import native_device
from kernelpad.runtime.queue import Queue
from tests.programs import EXAMPLES
from tests.support.event_loop import run_async
from tests.support.kernels import function
from tests.support.mlir_tools import mlir_opt

LONE_KERNEL = next(path for path in EXAMPLES if path.stem.endswith("kernel"))

AXPY = """\
func.func @axpy(%y: memref<?xf32>, %x: memref<?xf32>, %scale: f32) -> (index, memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %y, %c0 : memref<?xf32>
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %0 = memref.load %x[%i] : memref<?xf32>
    %1 = memref.load %y[%i] : memref<?xf32>
    %scaled = arith.mulf %scale, %0 : f32
    %sum = arith.addf %scaled, %1 : f32
    memref.store %sum, %y[%i] : memref<?xf32>
  }
  return %n, %y : index, memref<?xf32>
}"""


@pytest.fixture(scope="module")
def axpy():
    return kernelpad.compile(AXPY)


@pytest.mark.parametrize("size", [0, 1, 3, 4, 5, 1027])
def test_arrays_are_updated_in_place(axpy, size):
    y, x = np.ones(size, np.float32), np.arange(size, dtype=np.float32)
    count, returned = axpy.run(y, x, 2).results
    assert count == size
    np.testing.assert_array_equal([y, returned], [1 + 2 * x] * 2)


def test_one_array_may_be_passed_twice(axpy):
    y = np.arange(9, dtype=np.float32)
    axpy.run(y, y, 2.0)
    np.testing.assert_array_equal(y, 3 * np.arange(9))


def test_other_dtypes_and_strides_are_converted_and_inputs_left_unrounded(axpy):
    whole, x = np.zeros(6), np.full(3, 0.1)
    axpy.run(whole[::2], x, np.float32(1))
    np.testing.assert_array_equal(whole, np.tile([np.float32(0.1), 0], 3))
    assert (x == 0.1).all()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((np.zeros((2, 2)),), r"shape \[\?\], not \[2, 2\]"),
        ((1.0,), "needs an array"),
        ((np.array(["a"]),), "Convert it"),
        ((None, None, np.zeros(2)), "%scale is an f32"),
        ((None, None, 1, 2), "takes 3 arguments"),
        ((ramp := np.zeros(4, np.float32), ramp[::-1]), "overlap"),
    ],
)
def test_wrong_arguments_are_explained(axpy, arguments, words):
    with pytest.raises(kernelpad.KernelpadError, match=words):
        axpy.run(*arguments)


def test_left_out_arguments_are_seeded_and_noted(axpy):
    first, second = axpy.run(), axpy.run()
    np.testing.assert_array_equal(first.results[1], second.results[1])
    assert [re.search(r"%\w+", note.message)[0] for note in first.diagnostics] == [
        "%y",
        "%x",
        "%scale",
    ]


def test_a_lone_kernel_takes_a_grid_and_a_block():
    signal = np.zeros(512, np.float32)
    kernelpad.compile(LONE_KERNEL.read_text()).run(signal, 0.1, 0, grid=[3], block=[5])
    np.testing.assert_allclose(signal, np.sin(0.1 * np.arange(512)) * (np.arange(512) < 15), 1e-5)


def test_wgsl_keeps_the_sources_names_and_lines():
    listing = stages(AXPY)[-1]["listing"]
    lines = dict(zip(map(str.strip, listing["text"].split("\n")), listing["origins"], strict=True))
    assert next(o for line, o in lines.items() if line.startswith("let scaled = ")) == [6, 8]


@pytest.mark.thorough
def test_wgsl_has_only_the_helpers_and_bindings_that_it_uses():
    for path in EXAMPLES:
        wgsl = kernelpad.compile(path.read_text()).wgsl
        for name in re.findall(r"(?:let|const|var(?:<.*?>)?|(?<!\)\n)fn) (\w+)", wgsl):
            assert len(re.findall(rf"\b{name}\b", wgsl)) > 1, (path.name, name)


def test_references_give_each_values_type_and_definition():
    (use,) = [r for r in references(AXPY + " oops") if (r["line"], r["column"]) == (9, 23)]
    assert (use["type"], use["definition"]) == ("f32", {"line": 8, "column": 5})


def test_compiling_imports_neither_numpy_nor_a_device():
    script = """
import json, sys
from kernelpad.page.door import Page
assert json.loads(Page(None).ask("compile", json.dumps({"source": sys.stdin.read()})))["ok"]
print({"numpy", "wgpu"} & set(sys.modules))"""
    package = Path(kernelpad.__file__).parents[1]
    printed = subprocess.check_output(
        [sys.executable, "-c", script], input=AXPY, text=True, cwd=package
    )
    assert printed == "set()\n"


def test_overlapping_slices_are_views_of_one_allocation():
    strided = "memref<?xi32, strided<[?], offset: ?>>"
    body = """%n = memref.dim %a, %c0 : !a
    scf.for %i = %c0 to %n step %c1 {
      %x = memref.load %a[%i] : !a
      %y = arith.addi %x, %i1 : i32
      memref.store %y, %b[%i] : TYPE
    }"""
    plain, general = (
        kernelpad.compile(function(body.replace("TYPE", type), f"%a: !a, %b: {type}"))
        for type in ("!a", strided)
    )
    for options in ({}, {"device": "cpu"}, {"check": True}):
        plain.run((line := np.zeros(300, np.int32))[:-1], line[1:], **options)
        np.testing.assert_array_equal(line, np.arange(300))
        general.run((line := np.int64([10, 20, 30, 40])), line[::-1], **options)
        assert line.tolist() == [12, 22, 21, 11]


def test_an_xdsl_module_is_compiled_and_left_as_it_was():
    context = Context()
    for dialect in (builtin.Builtin, func.Func, arith.Arith, memref.MemRef, scf.Scf):
        context.load_dialect(dialect)
    module = Parser(context, mlir_opt(["--mlir-print-op-generic"], AXPY)).parse_module()
    before, y = str(module), np.ones(3, np.float32)
    assert kernelpad.compile(module).run(y, 2 * y, 3).dispatches == 1
    assert (y.tolist(), str(module)) == ([7, 7, 7], before)


def test_option_values_are_validated(axpy):
    for wrong in ({"float": "fast"}, {"f64": "f16"}):
        with pytest.raises(ValueError, match="must be"):
            kernelpad.compile(AXPY, **wrong)
    with pytest.raises(ValueError, match="'gpu' or 'cpu'"):
        axpy.run(device="cuda")
    with pytest.raises(TypeError, match="not a bytes"):
        kernelpad.compile(AXPY.encode())
    for grid in (3, ["3"], [1.5]):
        with pytest.raises(kernelpad.KernelpadError, match="whole numbers"):
            kernelpad.compile(LONE_KERNEL.read_text()).run(grid=grid, block=[1])


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_it_runs_inside_an_event_loop_as_in_a_notebook(axpy):
    async def cell():
        return axpy.run(np.ones(2, np.float32), np.ones(2, np.float32), 2, check=True)

    assert run_async(cell()).results[1].tolist() == [3, 3]
    axpy.run()  # Nothing may be left that would call back into the closed loop.


GRID = "memref<5x35xf32>"
DOUBLE = (
    function(
        f"""%c5 = arith.constant 5 : index  %c35 = arith.constant 35 : index
    %twice = memref.alloc() : {GRID}
    scf.parallel (%i, %j) = (%c0, %c0) to (%c5, %c35) step (%c1, %c1) {{
      %x = memref.load %u[%i, %j] : {GRID}
      %y = arith.mulf %x, %f2 : f32
      memref.store %y, %twice[%i, %j] : {GRID}
    }}""",
        f"%u: {GRID}",
    )
    .replace("return", f"return %twice : {GRID}")
    .replace(f"{GRID}) {{", f"{GRID}) -> {GRID} {{")
)
NUMBER = function(
    f"""%flat = memref.collapse_shape %u [[0, 1]] : {GRID} into memref<175xf32>
    %n = arith.constant 175 : index
    scf.parallel (%i) = (%c0) to (%n) step (%c1) {{
      %x = memref.load %flat[%i] : memref<175xf32>
      %k = arith.index_cast %i : index to i32  %place = arith.sitofp %k : i32 to f32
      %y = arith.addf %x, %place : f32
      memref.store %y, %flat[%i] : memref<175xf32>
    }}""",
    f"%u: {GRID}",
)


def test_device_arrays_cross_between_calls_and_programs_with_no_transfer(monkeypatch):
    double, number = kernelpad.compile(DOUBLE), kernelpad.compile(NUMBER)
    start = np.random.default_rng(0).integers(0, 9, (5, 35)).astype(np.float32)
    (u,) = double.run(first := kernelpad.to_device(start), keep=True).results
    assert u._resident.buffer.layout.pitch > 35  # The other program cannot take padded rows.
    moves = []
    monkeypatch.setattr(Queue, "note", lambda self, kind, *_: moves.append(kind))
    for _ in range(2):
        number.run(u)
        (u,) = double.run(u, keep=True).results
    assert set(moves) == {"copy"}
    ramp = np.arange(175).reshape(5, 35)
    np.testing.assert_array_equal(u.numpy(), 8 * start + 6 * ramp)
    np.testing.assert_array_equal(first.numpy(), start)
    for options in ({"device": "cpu"}, {"check": True}, {}):
        number.run(u, **options)
    np.testing.assert_array_equal(u.numpy(), 8 * start + 9 * ramp)
    assert (u.shape, u.dtype) == ((5, 35), np.float32)


def test_device_arrays_outlive_failures_and_are_freed_when_dropped(axpy):
    use_and_drop_an_array(axpy)
    before = len(native_device()._resources)
    use_and_drop_an_array(axpy)
    assert len(native_device()._resources) <= before


def use_and_drop_an_array(axpy):
    y = kernelpad.to_device(np.ones(9, np.float32))
    assert axpy.run(y, y, 2, keep=True).results[1] is y
    with pytest.raises(kernelpad.KernelpadError, match="Convert it to float32"):
        axpy.run(y, kernelpad.to_device(np.ones(9)), 2)
    returned = axpy.run(y, np.ones(9, np.float32), 1).results[1]
    axpy.run(y, y, 1)
    assert (returned.tolist(), y.numpy().tolist()) == ([4] * 9, [8] * 9)
    del y
    gc.collect()
    axpy.run()


def test_tensor_arguments_are_values():
    program = kernelpad.compile("""
    func.func @square(%t: tensor<6xf32>) -> tensor<6xf32> {
      %r = linalg.mul ins(%t, %t : tensor<6xf32>, tensor<6xf32>) outs(%t : tensor<6xf32>)
          -> tensor<6xf32>
      return %r : tensor<6xf32>
    }""")
    held = kernelpad.to_device(ramp := np.arange(6, dtype=np.float32))
    assert np.asarray(held).tolist() == ramp.tolist()
    for options in ({}, {"device": "cpu"}, {"check": True}):
        for given in (ramp, held):
            assert program.run(given, **options).results[0].tolist() == [0, 1, 4, 9, 16, 25]
    assert ramp.tolist() == held.numpy().tolist() == [0, 1, 2, 3, 4, 5]
