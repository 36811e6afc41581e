import re
from itertools import takewhile

import numpy as np
import pytest

import kernelpad
from kernelpad.calls.local import LocalRun
from kernelpad.compiler import compile_text
from kernelpad.ir.unit import Options, run_passes
from kernelpad.pipeline import passes_for
from kernelpad.read.program import read
from tests.generators.tensor_programs import TensorProgram
from tests.support.mlir_tools import mlir_opt

T = "tensor<8x8xf32>"


def bufferized(text):
    unit = read(text, Options())[0]
    run_passes(takewhile(lambda step: step.name != "linalg-to-loops", passes_for(unit)), unit)
    return str(unit.module)


def floats(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(np.float32)


@pytest.mark.parametrize(("seed", "device"), [(n, "gpu" if n < 2 else "cpu") for n in range(9)])
def test_random_programs_agree_with_numpy(seed, device):
    program = TensorProgram(seed)
    arguments = [np.copy(argument)[()] for argument in program.arguments]
    results = kernelpad.compile(program.text).run(*arguments, device=device).results
    wanted = [*program.expected(), *program.arguments]
    for found, expected in zip([*results, *arguments], wanted, strict=True):
        np.testing.assert_array_equal(found, expected)


def test_mlir_finds_the_bufferized_programs_valid():
    programs = (bufferized(TensorProgram(seed).text) for seed in range(30, 34))
    assert "tensor<" not in mlir_opt(
        ["--split-input-file", "--allow-unregistered-dialect"], "\n// -----\n".join(programs)
    )


def test_a_chain_of_dead_values_shares_one_buffer():
    text = bufferized(f"""
    func.func @main(%a: {T}, %x: f32, %i: index) -> {T} {{
      %0 = linalg.fill ins(%x : f32) outs(%a : {T}) -> {T}
      %1 = linalg.matmul ins(%a, %a : {T}, {T}) outs(%0 : {T}) -> {T}
      %2 = linalg.exp ins(%1 : {T}) outs(%1 : {T}) -> {T}
      %3 = scf.for %j = %i to %i step %i iter_args(%t = %2) -> {T} {{
        %row = tensor.extract_slice %t[%j, 0][1, 8][1, 1] : {T} to tensor<8xf32>
        %new = tensor.insert %x into %row[%j] : tensor<8xf32>
        %whole = tensor.insert_slice %new into %t[%j, 0][1, 8][1, 1] : tensor<8xf32> into {T}
        scf.yield %whole : {T}
      }}
      %4 = scf.while (%t = %3) : ({T}) -> {T} {{
        %first = tensor.extract %t[%i, %i] : {T}
        %differs = arith.cmpf one, %first, %x : f32
        scf.condition(%differs) %t : {T}
      }} do {{
      ^bb0(%t: {T}):
        %new = tensor.insert %x into %t[%i, %i] : {T}
        scf.yield %new : {T}
      }}
      return %4 : {T}
    }}""")
    assert (text.count("memref.alloc"), text.count("linalg.generic")) == (1, 1)
    assert not re.search(r"memref.copy|dealloc|(iter_args|yield).*memref", text)


def test_a_tensor_keeps_its_value_whatever_happens_to_a_memref():
    row, memory = "tensor<3xi32>", "memref<3xi32>"
    program = kernelpad.compile(f"""
    memref.global @shared : {memory} = dense<[1, 2, 3]>
    func.func private @spoil() {{
      %nine = arith.constant 9 : i32
      %0 = memref.get_global @shared : {memory}
      linalg.fill ins(%nine : i32) outs(%0 : {memory})
      return
    }}
    func.func @main(%t: {row}, %m: {memory}) -> ({row}, {row}, {row}) {{
      %0 = memref.get_global @shared : {memory}
      %before = bufferization.to_tensor %0 restrict : {memory} to {row}
      call @spoil() : () -> ()
      %mine = bufferization.to_buffer %t : {row} to {memory}
      linalg.add ins(%mine, %0 : {memory}, {memory}) outs(%mine : {memory})
      %sum = bufferization.to_tensor %mine restrict : {memory} to {row}
      %out = bufferization.to_tensor %m restrict writable : {memory} to {row}
      %1 = bufferization.materialize_in_destination %t in %out : ({row}, {row}) -> {row}
      return %before, %sum, %1 : {row}, {row}, {row}
    }}""")
    tensor, memref = np.int32([4, 5, 6]), np.zeros(3, np.int32)
    found = [*program.run(tensor, memref).results, tensor, memref]
    assert [each.tolist() for each in found] == [[1, 2, 3], [13, 14, 15], *[[4, 5, 6]] * 3]


def test_a_splat_takes_no_memory():
    huge = "tensor<40000x40000xf32>"
    program = kernelpad.compile(f"""
    func.func @main(%i: index) -> tensor<2xf32> {{
      %all = arith.constant dense<3.0> : {huge}
      %two = tensor.extract_slice %all[%i, 7][1, 2][1, 1] : {huge} to tensor<2xf32>
      %square = arith.mulf %two, %two : tensor<2xf32>
      return %square : tensor<2xf32>
    }}""")
    assert program.run(30000).results[0].tolist() == [9, 9]


def test_a_loop_frees_each_temporary():
    text = f"""
    func.func private @step(%u: {T}) -> {T} {{
      %0 = tensor.empty() : {T}
      %1 = linalg.transpose ins(%u : {T}) outs(%0 : {T}) permutation = [1, 0]
      %2 = linalg.matmul ins(%1, %u : {T}, {T}) outs(%1 : {T}) -> {T}
      %3 = math.tanh %2 : {T}
      return %3 : {T}
    }}
    func.func @main(%u: {T}, %steps: index) -> {T} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %last = scf.for %t = %c0 to %steps step %c1 iter_args(%now = %u) -> {T} {{
        %next = func.call @step(%now) : ({T}) -> {T}
        scf.yield %next : {T}
      }}
      return %last : {T}
    }}"""
    compiled, peaks = compile_text(text), []
    for steps in (3, 40):
        with LocalRun(compiled, compiled.entry(None), [floats(8, 8), steps]) as run:
            run.call()
            peaks.append(run.session.machine.memory.peak_bytes)
    assert 0 < peaks[0] == peaks[1]


def test_softmax_pack_bitcast_and_reshape_agree_with_numpy():
    plain, packed = "tensor<?x7xf32>", "tensor<?x?x3x?xf32>"
    tiling = "outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [3, %tile]"
    program = kernelpad.compile(f"""
    func.func @main(%x: {plain}, %room: {packed}, %tile: index, %m: memref<5x7xf32>)
        -> ({packed}, {plain}, tensor<?x5xi32>) {{
      %zero = arith.constant 0.0 : f32
      %soft = linalg.softmax dimension(0) ins(%x : {plain}) outs(%x : {plain}) -> {plain}
      linalg.softmax dimension(1) ins(%m : memref<5x7xf32>) outs(%m : memref<5x7xf32>)
      %tiles = linalg.pack %soft padding_value(%zero : f32) {tiling}
          into %room : {plain} -> {packed}
      %back = linalg.unpack %tiles {tiling} into %x : {packed} -> {plain}
      %words = tensor.bitcast %x : {plain} to tensor<?x7xi32>
      %c5 = arith.constant 5 : index
      %seven = arith.addi %c5, %tile : index
      %shape = tensor.from_elements %seven, %c5 : tensor<2xindex>
      %bits = tensor.reshape %words(%shape) : (tensor<?x7xi32>, tensor<2xindex>) -> tensor<?x5xi32>
      return %tiles, %back, %bits : {packed}, {plain}, tensor<?x5xi32>
    }}""")
    x = floats(5, 7) + np.float32(200)  # Its exponentials would overflow.
    weights, memory = np.exp(x.astype(np.float64)), x.copy()
    tiles, back, bits = program.run(x, floats(3, 3, 3, 2), 2, memory).results
    soft = weights / weights.sum(axis=0)
    wanted = np.pad(soft, [(0, 1), (0, 2)]).reshape(3, 2, 3, 3).transpose(2, 0, 3, 1)
    np.testing.assert_allclose(tiles, wanted, rtol=1e-4)
    np.testing.assert_allclose(back, soft, rtol=1e-4)
    np.testing.assert_allclose(memory, weights / weights.sum(axis=1, keepdims=True), rtol=1e-4)
    np.testing.assert_array_equal(bits, x.view(np.int32).reshape(7, 5))


LAYER = """
func.func @main(%a: tensor<10x7xf32>, %b: tensor<7x9xf32>) -> tensor<10x9xf32> {
  %zero = arith.constant 0.0 : f32
  %0 = tensor.empty() : tensor<10x9xf32>
  %1 = linalg.fill ins(%zero : f32) outs(%0 : tensor<10x9xf32>) -> tensor<10x9xf32>
  %2 = linalg.matmul ins(%a, %b : tensor<10x7xf32>, tensor<7x9xf32>)
                     outs(%1 : tensor<10x9xf32>) -> tensor<10x9xf32>
  %3 = linalg.abs ins(%2 : tensor<10x9xf32>) outs(%0 : tensor<10x9xf32>) -> tensor<10x9xf32>
  return %3 : tensor<10x9xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %abs = transform.structured.match ops{["linalg.abs"]} in %root : (!op) -> !op
    SCRIPT
    transform.yield
  }
}"""
TILED = "%t, %l:3 = tile_using_for %matmul tile_sizes [4, 4, 3] : (!op) -> (!op, !op, !op, !op)\n"
SCRIPTS = {
    "vectorized": TILED + "vectorize %t vector_sizes [4, 4, 3] : !op",
    "padded": TILED + "%p:3 = pad %t pad_to_multiple_of [4, 4, 3] {padding_dimensions = [0, 1, 2], "
    "padding_values = [0.0 : f32, 0.0 : f32, 0.0 : f32]} : (!op) -> (!op, !op, !op)",
    "fused": "%t, %l = tile_using_forall %abs tile_sizes [5, 4] : (!op) -> (!op, !op)\n"
    "%f:2 = fuse_into_containing_op %matmul into %l : (!op, !op) -> (!op, !op)",
    "packed": "%p = pack %matmul packed_sizes = [4, 2, 3] : (!op) -> !op",
    "split": "%r:4 = tile_reduction_using_forall %matmul by num_threads = [0, 0, 3] "
    "tile_sizes = [] : (!op) -> (!op, !op, !op, !op)",
}


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_runs_what_mlirs_transforms_make_of_a_layer(script):
    script = re.sub(r"(?m)^(%.*? = )?(?=\w)", r"\g<0>transform.structured.", script)
    text = LAYER.replace("SCRIPT", script).replace("!op", "!transform.any_op")
    a, b = floats(10, 7), floats(7, 9)
    result = kernelpad.compile(mlir_opt(["--transform-interpreter"], text)).run(a, b)
    np.testing.assert_allclose(result.results[0], abs(a @ b), atol=1e-5)
    assert result.dispatches
