import re

import numpy as np
import pytest

import kernelpad
from kernelpad.benchmark.cases import Case
from kernelpad.benchmark.mlir import program
from tests.generators.nests import make_nest
from tests.support.choices import executable_of

STENCILS = [
    "heat-1x1-o2",
    "heat-61x19-o2",
    "heat-263x258-o4",
    "heat-259x301-o8",
    "heat-35x33x67-o2",
    "heat-33x37x70-o8",
    "wave-128x256-o8",
    "wave-7x5x3-o4",
    "wave-32x36x64-o8",
]


@pytest.mark.parametrize("seed", range(80))
def test_any_nest_gives_numpys_answer(seed):
    nest = make_nest(seed)
    assert kernelpad.compile(nest.source).run(*nest.arguments).dispatches == 1
    np.testing.assert_array_equal(nest.arguments[0], nest.expected)


@pytest.mark.parametrize("case", [Case.parse(name) for name in STENCILS], ids=STENCILS)
def test_stencils_match_float64_halos_included(case):
    arrays = case.random_arrays()
    expected = case.reference(arrays, 5)
    assert kernelpad.compile(program(case)).run(*arrays, 5).dispatches == 5
    np.testing.assert_allclose(arrays, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", ["heat-8192x8192-o2", "heat-8191x8189-o8", "wave-512x512x512-o8"])
def test_large_stencils_read_and_write_vectors_several_rows_at_a_time(name):
    wgsl = kernelpad.compile(program(Case.parse(name))).wgsl
    assert "vec4f" in wgsl
    assert len(re.findall(r"next\[[^]]*\] =", wgsl)) >= 2
    assert "for (" not in wgsl


def test_rows_of_an_odd_length_are_padded_so_that_a_run_binds_vectors():
    (shader,) = executable_of(program(Case.parse("heat-63x61-o8"))).shaders
    assert shader.code.count("array<vec4f>") == 2


def test_x_goes_to_the_contiguous_axis_wherever_the_loop_has_it():
    wgsl = kernelpad.compile("""
        func.func @main(%a: memref<8x8xi32>, %v: i32) {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c8 = arith.constant 8 : index
          scf.parallel (%column, %row) = (%c0, %c0) to (%c8, %c8) step (%c1, %c1) {
            memref.store %v, %a[%row, %column] : memref<8x8xi32>
          }
          return
        }""").wgsl
    assert "let column = i32(global.x);" in wgsl


def test_a_matrix_product_shares_its_inner_loop_between_rows():
    compiled = kernelpad.compile("""
        func.func @main(%a: memref<259x37xf32>, %b: memref<37x514xf32>, %c: memref<259x514xf32>) {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %m = arith.constant 259 : index
          %n = arith.constant 514 : index
          %depth = arith.constant 37 : index
          %zero = arith.constant 0.0 : f32
          scf.parallel (%i, %j) = (%c0, %c0) to (%m, %n) step (%c1, %c1) {
            %dot = scf.for %k = %c0 to %depth step %c1 iter_args(%sum = %zero) -> f32 {
              %0 = memref.load %a[%i, %k] : memref<259x37xf32>
              %1 = memref.load %b[%k, %j] : memref<37x514xf32>
              %2 = math.fma %0, %1, %sum : f32
              scf.yield %2 : f32
            }
            memref.store %dot, %c[%i, %j] : memref<259x514xf32>
          }
          return
        }""")
    generator = np.random.default_rng(0)
    a, b, c = (generator.random(shape, np.float32) for shape in [(259, 37), (37, 514), (259, 514)])
    compiled.run(a, b, c)
    np.testing.assert_allclose(c, a @ b, rtol=1e-5)
    assert compiled.wgsl.count("for (") == 1
    assert len(re.findall(r"var \w+ = vec4f", compiled.wgsl)) == 4


def test_a_loop_that_the_gpu_cannot_run_stays_on_the_host_and_says_so():
    compiled = kernelpad.compile("""func.func @main(%a: memref<3xf32>) {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c3 = arith.constant 3 : index
          scf.parallel (%i) = (%c0) to (%c3) step (%c1) {
            %0 = memref.load %a[%i] : memref<3xf32>
            vector.print %0 : f32
          }
          return
        }""")
    (warning,) = compiled.diagnostics
    assert (warning.severity, warning.line) == ("warning", 5)
    assert "CPU" in warning.message and "vector.print" in warning.message
    result = compiled.run(np.array([2, 3, 5], np.float32))
    assert (result.dispatches, result.stdout) == (0, "2\n3\n5\n")
