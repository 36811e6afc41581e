"""Complex numbers against NumPy's."""

import numpy as np
import pytest

import kernelpad
from kernelpad import KernelpadError
from kernelpad.compiler import compile_text
from kernelpad.read.dump import dump, parse_dump
from tests.cases.complex import (
    EVERY_OP,
    UNARY,
    assert_accurate,
    assert_as_in_c,
    assert_close,
    expected,
    extreme_numbers,
    ordinary_numbers,
    pairs,
    source_of,
)

PLACES = pytest.mark.parametrize(
    ("part", "device"), [("f32", "gpu"), ("f32", "cpu"), ("f64", "cpu")]
)


def mapping(names, part):
    return kernelpad.compile(source_of(names, part))


@PLACES
def test_every_op_is_accurate(part, device):
    z, w = ordinary_numbers(part)
    assert_accurate(mapping(EVERY_OP, part).run(z, w, device=device).results, z, w)


@PLACES
def test_special_and_extreme_values_are_cs(part, device):
    z = extreme_numbers(part)
    assert_as_in_c(mapping([*UNARY], part).run(z, z, device=device).results, z)


@pytest.mark.parametrize("device", ["gpu", "cpu"])
@np.errstate(all="ignore")
def test_nothing_overflows_on_the_way(device):
    z = pairs([3e38, -2e38, 1e38], "f32")
    z, w = (
        np.concatenate([z, z * 1e-34 * 1e-34]),
        np.concatenate([z[::-1], z[::-1] * 1e-34 * 1e-34]),
    )
    names = ["div", "sign", "rsqrt", "atan2"]
    for name, got in zip(
        names, mapping(names, "f32").run(z, w, device=device).results, strict=True
    ):
        is_regular = np.isfinite(wanted := expected(name, z, w))
        assert_close(name, got[is_regular], wanted[is_regular], (z[is_regular],), 64)


@pytest.mark.parametrize("device", ["gpu", "cpu"])
def test_zeros_and_infinities_of_quotients_and_powers(device):
    inf, nan, program = np.inf, np.nan, mapping(["div", "pow", "sign"], "f32")
    z = np.complex64([1 - 2j, 0, 1 + 1j, 0, 0, complex(inf, 1)])
    w = np.complex64([0, 0, complex(inf, -inf), 2 + 1j, -1, 0])
    quotients, powers, signs = program.run(z, w, device=device).results
    np.testing.assert_equal(quotients[:4], [complex(inf, -inf), complex(nan, nan), 0, 0])
    np.testing.assert_equal(powers[[0, 1, 3, 4, 5]], [1, 1, 0, complex(nan, nan), 1])
    assert signs[[1, 5]].tolist() == [0, 1]


def test_f64_on_the_gpu():
    z, w = np.random.default_rng(1).normal(size=(2, 50, 2)) @ [1, 1j]
    results = mapping(["mul", "div"], "f64").run(z, w, check=True).results
    assert [each.dtype for each in results] == [np.complex128] * 2
    np.testing.assert_allclose(results, [z * w, z / w], rtol=1e-15)


SCALE = """func.func @main(%a: memref<?x?xcomplex<f32>>, %by: complex<f32>, %n: i32)
    -> (complex<f32>, i32, complex<f32>) {
  %factor = complex.powi %by, %n : complex<f32>, i32
  linalg.map outs(%a : memref<?x?xcomplex<f32>>) (%old: complex<f32>) {
    %new = complex.mul %old, %factor : complex<f32>
    linalg.yield %new : complex<f32>
  }
  return %factor, %n, %by : complex<f32>, i32, complex<f32>
}"""


@pytest.mark.parametrize("how", [{}, {"device": "cpu"}, {"check": True}], ids=str)
@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_arguments_and_results_are_numpys(how, dtype):
    whole = (np.arange(24) * (1 + 2j)).astype(dtype).reshape(4, 6)
    wanted = whole.copy()
    wanted.T[::2] *= -0.5j
    found = kernelpad.compile(SCALE).run(whole.T[::2], 1 + 1j, -2, **how).results
    assert found == (-0.5j, -2, 1 + 1j)
    np.testing.assert_equal(whole, wanted)


def test_real_numbers_are_taken_but_cannot_hold_complex_ones():
    program = kernelpad.compile(SCALE)
    assert program.run(None, 2, 3).results[0] == 8
    with pytest.raises(KernelpadError, match="Pass an array of complex64"):
        program.run(np.ones((2, 2)), 1j, 1)
    with pytest.raises(KernelpadError, match="does not fit"):
        program.run(np.full((1, 1), 1e300j), 1j, 1)


PRODUCT = """func.func @main(%a: tensor<5x7xcomplex<f32>>, %b: tensor<7x3xcomplex<f32>>)
    -> tensor<15xcomplex<f32>> {
  %start = arith.constant dense<(1.0, -2.0)> : tensor<5x3xcomplex<f32>>
  %c = linalg.matmul ins(%a, %b : tensor<5x7xcomplex<f32>>, tensor<7x3xcomplex<f32>>)
      outs(%start : tensor<5x3xcomplex<f32>>) -> tensor<5x3xcomplex<f32>>
  %flat = tensor.collapse_shape %c [[0, 1]]
      : tensor<5x3xcomplex<f32>> into tensor<15xcomplex<f32>>
  return %flat : tensor<15xcomplex<f32>>
}"""


def test_a_product_of_matrices_stays_on_the_device():
    random = np.random.default_rng(2)
    a, b = (random.integers(-4, 5, (*shape, 2)) @ [1, 1j] for shape in ((5, 7), (7, 3)))
    run = kernelpad.compile(PRODUCT).run(kernelpad.to_device(np.complex64(a)), b, keep=True)
    (kept,) = run.results
    assert (run.dispatches, kept.shape, kept.dtype) == (1, (15,), np.complex64)
    np.testing.assert_equal(kept.numpy(), (a @ b + 1 - 2j).ravel())


def test_every_stage_parses_back():
    def observe(phase, name, summary, module):
        assert dump(parse_dump(text := dump(module))) == text, name

    compile_text(PRODUCT, observe=observe)


def test_the_real_part_is_the_low_bits():
    program = kernelpad.compile("""func.func @f(%z: complex<f32>, %x: f64) -> (i64, complex<f32>) {
      %bits = complex.bitcast %z : complex<f32> to i64
      %w = complex.bitcast %x : f64 to complex<f32>
      return %bits, %w : i64, complex<f32>
    }""")
    z = np.complex64([1.5 - 2j])
    assert program.run(z[0], z.view(np.float64)[0]).results == (z.view(np.int64)[0], z[0])


def test_a_vast_splat_is_not_written_out():
    array = "<30000x30000xcomplex<f32>>"
    kernelpad.compile(f"""func.func private @use(tensor{array})
    func.func @main() {{
      %c = arith.constant dense<(1.0, 0.0)> : tensor{array}
      call @use(%c) : (tensor{array}) -> ()
      return
    }}""")
    with pytest.raises(KernelpadError, match="whose parts differ"):
        kernelpad.compile(f"""memref.global @g : memref{array} = dense<(1.0, 0.0)>
        func.func @main() {{ return }}""")
