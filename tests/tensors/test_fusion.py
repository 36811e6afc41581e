"""What the tensor level makes of whole programs: few launches, shared kernels, little memory."""

import numpy as np
import pytest

import kernelpad
from kernelpad.executable.text import as_text
from kernelpad.tensors.fusion.expand import Expander
from tests.support.choices import choices_of, executable_of

MAPS = """
#same = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>
"""


def floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def run(text, *arguments, **options):
    return kernelpad.compile(MAPS + text).run(*arguments, **options)


def product(name, left, right, type="!t"):
    return f"""%{name}_e = tensor.empty() : {type}
      %{name}_0 = linalg.fill ins(%zero : f32) outs(%{name}_e : {type}) -> {type}
      %{name} = linalg.matmul ins(%{left}, %{right} : {type}, {type})
                              outs(%{name}_0 : {type}) -> {type}
    """


def layers(count, size=8):
    body = "".join(
        product(f"p{n}", f"x{n}", "w") + f"%x{n + 1} = math.tanh %p{n} : !t\n" for n in range(count)
    )
    return f"""!t = tensor<{size}x{size}xf32>
    func.func @main(%x0: !t, %w: !t) -> !t {{
      %zero = arith.constant 0.0 : f32
      {body} return %x{count} : !t
    }}"""


def test_a_broadcast_that_is_only_reduced_never_exists():
    text = """func.func @main(%x: tensor<600xf32>) -> tensor<600xf32> {
      %all = tensor.empty() : tensor<600x600xf32>
      %a = linalg.broadcast ins(%x : tensor<600xf32>) outs(%all : tensor<600x600xf32>)
           dimensions = [0]
      %b = linalg.transpose ins(%a : tensor<600x600xf32>) outs(%all : tensor<600x600xf32>)
           permutation = [1, 0]
      %d = arith.subf %a, %b : tensor<600x600xf32>
      %s = arith.mulf %d, %d : tensor<600x600xf32>
      %zeros = arith.constant dense<0.0> : tensor<600xf32>
      %r = linalg.reduce { arith.addf } ins(%s : tensor<600x600xf32>)
           outs(%zeros : tensor<600xf32>) dimensions = [1]
      return %r : tensor<600xf32>
    }"""
    result = run(text, x := floats(600), memory=16 << 10)
    np.testing.assert_allclose(result.results[0], ((x - x[:, None]) ** 2).sum(1), 1e-4)
    assert result.dispatches == 1


def test_views_fold_into_their_reader():
    text = """func.func @main(%x: tensor<4x6xf32>, %y: tensor<3x5xf32>) -> tensor<3x12xf32> {
      %zero = arith.constant 0.0 : f32
      %flat = tensor.collapse_shape %x [[0, 1]] : tensor<4x6xf32> into tensor<24xf32>
      %r = tensor.expand_shape %flat [[0, 1]] output_shape [3, 8]
           : tensor<24xf32> into tensor<3x8xf32>
      %s = tensor.extract_slice %r[0, 1] [3, 4] [1, 2] : tensor<3x8xf32> to tensor<3x4xf32>
      %p = tensor.pad %s low[0, 1] high[0, 2] {
      ^bb0(%i: index, %j: index):
        tensor.yield %zero : f32
      } : tensor<3x4xf32> to tensor<3x7xf32>
      %c = tensor.concat dim(1) %p, %y : (tensor<3x7xf32>, tensor<3x5xf32>) -> tensor<3x12xf32>
      %e = math.exp %c : tensor<3x12xf32>
      return %e : tensor<3x12xf32>
    }"""
    result = run(text, x := floats(4, 6), y := floats(3, 5))
    padded = np.pad(x.reshape(3, 8)[:, 1::2], [(0, 0), (1, 2)])
    np.testing.assert_allclose(result.results[0], np.exp(np.hstack([padded, y])), 1e-5)
    assert result.dispatches == 1


def test_two_products_of_one_input_each_stay_a_contraction():
    text = f"""!t = tensor<64x64xf32>
    func.func @main(%x: !t, %a: !t, %b: !t) -> !t {{
      %zero = arith.constant 0.0 : f32
      {product("p", "x", "a")} {product("q", "x", "b")}
      %gate = math.tanh %p : !t
      %r = arith.mulf %gate, %q : !t
      return %r : !t
    }}"""
    x, a, b = (floats(64, 64, seed=n) / 8 for n in range(3))
    result = run(text, x, a, b)
    np.testing.assert_allclose(result.results[0], np.tanh(x @ a) * (x @ b), atol=1e-6)
    kinds = [type(choice.problems[0]).__name__ for choice in choices_of(text)]
    assert (kinds, result.dispatches) == (["Tiles", "Tiles"], 2)


def test_equal_layers_share_a_kernel_and_two_buffers():
    program = kernelpad.compile(text := layers(9))
    expected, weights = floats(8, 8), floats(8, 8, seed=1) / 3
    result = program.run(expected, weights)
    for _ in range(9):
        expected = np.tanh(expected @ weights)
    np.testing.assert_allclose(result.results[0], expected, atol=1e-5)
    assert (program.wgsl.count("@compute"), result.dispatches) == (1, 9)
    executable = executable_of(text)
    assert (len(executable.shaders), len(executable.slots)) == (1, 2)
    lines = [n for n, line in enumerate(text.split("\n"), 1) if "linalg.matmul" in line]
    assert {*lines} <= {line for each in executable.shaders[0].origins for line in each}
    assert len({each.text for each in program.explanations if each.line in lines}) == 1


def test_a_fault_in_a_shared_kernel_is_on_its_own_line():
    loop = """scf.parallel (%i) = (%c0) to (%c4) step (%c1) {{
        %at = memref.load %{0}[%i] : memref<4xindex>
        memref.store %i, %out[%at] : memref<4xindex>
      }}
      vector.print %c0 : index"""
    program = kernelpad.compile(f"""
    func.func @main(%a: memref<4xindex>, %b: memref<4xindex>, %out: memref<4xindex>) {{
      %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %c4 = arith.constant 4 : index
      {loop.format("a")}
      {loop.format("b")}
      return
    }}""")
    assert program.wgsl.count("@compute") == 1
    with pytest.raises(kernelpad.KernelpadError, match=r"^11:.*out of bounds"):
        program.run(np.arange(4), np.arange(4) + 1, np.zeros(4, np.int64))


@pytest.mark.parametrize("first", [True, False])
def test_a_rank_0_tensor_gets_no_launch_of_its_own(first):
    lines = ["%n = arith.addi %count, %one : tensor<i32>", "%y = math.sin %x : tensor<40x8xf32>"]
    text = f"""func.func @main(%x0: tensor<40x8xf32>, %start: tensor<i32>)
        -> (tensor<40x8xf32>, tensor<i32>) {{
      %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %c7 = arith.constant 7 : index
      %one = arith.constant dense<1> : tensor<i32>
      %r:2 = scf.for %t = %c0 to %c7 step %c1 iter_args(%x = %x0, %count = %start)
          -> (tensor<40x8xf32>, tensor<i32>) {{
        {lines[not first]}
        {lines[first]}
        scf.yield %y, %n : tensor<40x8xf32>, tensor<i32>
      }}
      return %r#0, %r#1 : tensor<40x8xf32>, tensor<i32>
    }}"""
    result = run(text, x := floats(40, 8), np.array(5, np.int32))
    for _ in range(7):
        x = np.sin(x)
    np.testing.assert_allclose(result.results[0], x, atol=1e-5)
    assert (result.results[1], result.dispatches) == (12, 7)


def test_a_check_finds_a_fault_in_fusion(monkeypatch):
    text = """!t = tensor<4x4xf32>
    func.func @main(%x: !t) -> !t {
      %e = math.exp %x : !t
      %t = linalg.transpose ins(%e : !t) outs(%x : !t) permutation = [1, 0]
      %r = arith.subf %e, %t : !t
      return %r : !t
    }"""
    run(text, floats(4, 4), check=True)
    monkeypatch.setattr(Expander, "alike", lambda self, node, reads: [reads] if reads else [])
    with pytest.raises(kernelpad.KernelpadError, match="fault in Kernelpad"):
        run(text, floats(4, 4), check=True)


def test_a_call_in_a_body_does_not_stop_fusion():
    text = f"""!t = tensor<8x8xf32>
    func.func private @squash(%x: f32) -> f32 {{ %y = math.tanh %x : f32  return %y : f32 }}
    func.func @main(%x: !t, %w: !t) -> !t {{
      %zero = arith.constant 0.0 : f32
      {product("p", "x", "w")}
      %y = linalg.map {{ func.call {{callee = @squash}} }} ins(%p : !t) outs(%p : !t)
      return %y : !t
    }}"""
    result = run(text, x := floats(8, 8), w := floats(8, 8, seed=1))
    np.testing.assert_allclose(result.results[0], np.tanh(x @ w), atol=1e-5)
    assert result.dispatches == 1


def test_a_tensor_that_a_loop_updates_keeps_its_known_sizes():
    text = """!t = tensor<?x8xf32>
    func.func @main(%start: tensor<4x8xf32>, %a: tensor<4x8xf32>, %w: tensor<8x8xf32>) -> !t {
      %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %c3 = arith.constant 3 : index
      %x0 = tensor.cast %start : tensor<4x8xf32> to !t
      %r = scf.for %t = %c0 to %c3 step %c1 iter_args(%x = %x0) -> !t {
        %p = linalg.matmul ins(%a, %w : tensor<4x8xf32>, tensor<8x8xf32>)
                           outs(%a : tensor<4x8xf32>) -> tensor<4x8xf32>
        %update = tensor.cast %p : tensor<4x8xf32> to !t
        %y = linalg.add ins(%x, %update : !t, !t) outs(%x : !t) -> !t
        scf.yield %y : !t
      }
      return %r : !t
    }"""
    assert "cf.assert" not in as_text(executable_of(text))
    result = run(text, x := floats(4, 8), a := floats(4, 8, seed=1), w := floats(8, 8, seed=2))
    np.testing.assert_allclose(result.results[0], x + 3 * (a + a @ w), atol=1e-4)
