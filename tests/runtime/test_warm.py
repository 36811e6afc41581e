"""A second call finds everything made, and gives the same answer."""

import json

import numpy as np
import pytest

import kernelpad
from kernelpad.analysis.proof import Proof
from kernelpad.calls.local import LocalRun
from kernelpad.cli.commands import run_command
from kernelpad.compiler import compile_text
from kernelpad.executable.text import as_json, as_text, from_json
from kernelpad.runtime.launcher import Launcher
from kernelpad.runtime.native import native_device
from tests.support.choices import executable_of
from tests.tensors.test_fusion import floats, layers

LOOP = """!t = tensor<64xf32>
func.func @main(%x0: !t, %steps: index) -> !t {
  %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index
  %zero = arith.constant dense<0.0> : tensor<f32>
  %r = scf.for %t = %c0 to %steps step %c1 iter_args(%x = %x0) -> !t {
    %sum = linalg.reduce { arith.addf } ins(%x : !t) outs(%zero : tensor<f32>) dimensions = [0]
    %i = arith.index_cast NUMBER : index to i32
    %k = arith.sitofp %i : i32 to f32
    %e = tensor.empty() : !t
    %y = linalg.generic {indexing_maps = [affine_map<(i) -> (63 - i)>, affine_map<(i) -> ()>,
                                          affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
        ins(%x, %sum : !t, tensor<f32>) outs(%e : !t) {
    ^bb0(%a: f32, %s: f32, %o: f32):
      %q = arith.divf %a, %s : f32
      %v = arith.addf %q, %k : f32
      linalg.yield %v : f32
    } -> !t
    scf.yield %y : !t
  }
  return %r : !t
}"""


@pytest.fixture
def commands(monkeypatch):
    device, seen = native_device(), []
    submit = device.submit
    monkeypatch.setattr(device, "submit", lambda batch: seen.extend(batch) or submit(batch))
    return seen


def test_a_warm_call_makes_clears_and_proves_nothing(commands, monkeypatch):
    program = kernelpad.compile(layers(4))
    arguments = [kernelpad.to_device(floats(8, 8, seed=n)) for n in range(2)]
    expected = program.run(*arguments, keep=True).results[0].numpy()
    commands.clear()
    monkeypatch.delattr(Proof, "verdict")
    for _ in range(3):
        np.testing.assert_array_equal(
            program.run(*arguments, keep=True).results[0].numpy(), expected
        )
    assert {command[0] for command in commands} == {"run"}


def test_a_result_that_is_kept_is_not_overwritten_by_the_next_call():
    program, weights = kernelpad.compile(layers(2)), floats(8, 8)
    inputs = [floats(8, 8, seed=n) for n in range(3)]
    results = [program.run(x, weights, keep=True).results[0] for x in inputs]
    for x, result in zip(inputs, results, strict=True):
        np.testing.assert_allclose(
            result.numpy(), np.tanh(np.tanh(x @ weights) @ weights), atol=1e-5
        )


def test_memory_that_is_read_before_it_is_written_starts_as_zeros_every_time():
    program = kernelpad.compile("""func.func @main(%a: memref<8xi32>) {
      %t = memref.alloc() : memref<8xi32>
      linalg.add ins(%t, %a : memref<8xi32>, memref<8xi32>) outs(%t : memref<8xi32>)
      memref.copy %t, %a : memref<8xi32> to memref<8xi32>
      memref.dealloc %t : memref<8xi32>
      return
    }""")
    for _ in range(3):
        program.run(a := np.arange(8, dtype=np.int32))
        assert a.tolist() == [*range(8)]


@pytest.mark.parametrize("number", ["%c1", "%t"])
def test_a_loop_that_carries_a_tensor_is_replayed(number, monkeypatch):
    program, launches, launch = (
        kernelpad.compile(LOOP.replace("NUMBER", number)),
        [],
        Launcher.launch,
    )
    monkeypatch.setattr(Launcher, "launch", lambda *call: launches.append(1) or launch(*call))
    for seed in range(3):
        launches.clear()
        result = program.run(x := abs(floats(64, seed=seed)), 51)
        for step in range(51):
            x = x[::-1] / x.sum() + (step if number == "%t" else 1)
        np.testing.assert_allclose(result.results[0], x, 1e-4)
        assert result.dispatches == 102
    assert len(launches) < 10


def test_a_size_that_keeps_changing_is_left_open_and_still_checked():
    program = kernelpad.compile("""func.func @main(%a: memref<40xindex>, %n: index) {
      affine.for %i = 0 to %n { affine.store %n, %a[%i] : memref<40xindex> }
      return
    }""")
    for n in range(0, 40, 3):
        program.run(a := np.zeros(40, np.int64), n)
        assert a.tolist() == [n] * n + [0] * (40 - n)
    with pytest.raises(kernelpad.KernelpadError, match=r"^2:.*out of bounds"):
        program.run(a, 41)


def test_an_executable_runs_from_its_json_and_prints():
    executable, compiled = executable_of(text := layers(3)), compile_text(text)
    again = from_json(json.loads(json.dumps(as_json(executable))))
    assert as_text(again) == as_text(executable)
    assert as_text(again).count("launch") == 3
    with LocalRun(compiled, compiled.entry(None), []) as run:
        run.session.specialize = lambda *_: again
        run.call()
        np.testing.assert_array_equal(run.results(), kernelpad.compile(text).run().results)


def test_as_run_prints_the_very_shaders_that_the_device_gets(commands, tmp_path, capsys):
    (file := tmp_path / "a.mlir").write_text(text := LOOP.replace("NUMBER", "%t"))
    assert run_command(["compile", str(file), "--as-run", "--arg", "steps=3"]) == 0
    commands.clear()
    kernelpad.compile(text).run(None, 3)
    shaders = [command[2] for command in commands if command[0] == "pipeline"]
    assert capsys.readouterr().out == "\n".join(shaders)


def test_a_replayed_loop_does_not_write_a_buffer_that_it_gave_back():
    program = kernelpad.compile("""!a = memref<65xf32>
    func.func @main(%a: !a) -> memref<64xf32> {
      %lo = memref.subview %a[0] [64] [1] : !a to memref<64xf32, strided<[1]>>
      %hi = memref.subview %a[1] [64] [1] : !a to memref<64xf32, strided<[1], offset: 1>>
      affine.for %t = 0 to 4 {
        %whole = arith.index_cast %t : index to i32
        %x = arith.sitofp %whole : i32 to f32
        affine.parallel (%i) = (0) to (32) { affine.store %x, %a[%i] : !a }
        memref.copy %lo, %hi
          : memref<64xf32, strided<[1]>> to memref<64xf32, strided<[1], offset: 1>>
      }
      %r = memref.alloc() : memref<64xf32>
      linalg.square ins(%lo : memref<64xf32, strided<[1]>>) outs(%r : memref<64xf32>)
      return %r : memref<64xf32>
    }""")
    (kept,) = program.run(floats(65), keep=True).results
    program.run(floats(65, seed=1), keep=True)
    np.testing.assert_array_equal(kept.numpy(), program.run(floats(65), device="cpu").results[0])


def test_pipelines_for_past_shapes_do_not_pile_up(monkeypatch):
    monkeypatch.setattr("kernelpad.runtime.host._MAX_LOADED", 2)
    monkeypatch.setattr("kernelpad.runtime.launcher._MOST_PIPELINES", 2)
    program = kernelpad.compile("""func.func @main(%a: memref<?xindex>) {
      %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index
      %n = memref.dim %a, %c0 : memref<?xindex>
      gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                 threads(%t, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
        memref.store %t, %a[%t] : memref<?xindex>
        gpu.terminator
      }
      return
    }""")
    counts = []
    for size in (*range(1, 11), 1):
        program.run(a := np.zeros(size, np.int64))
        assert a.tolist() == [*range(size)]
        counts.append(sum(isinstance(each, tuple) for each in native_device()._resources.values()))
    assert counts[-1] <= counts[4]


def test_a_block_whose_size_is_data_may_be_as_large_as_any():
    program = kernelpad.compile("""func.func @main(%size: memref<index>, %a: memref<?xi32>) {
      %c1 = arith.constant 1 : index  %one = arith.constant 1 : i32
      %n = memref.load %size[] : memref<index>
      gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                 threads(%t, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
        %count = gpu.all_reduce add %one uniform {} : (i32) -> i32
        memref.store %count, %a[%t] : memref<?xi32>
        gpu.terminator
      }
      return
    }""")
    for size in (5, 200, 2000):
        program.run(np.array(size), a := np.zeros(2000, np.int32))
        assert a.tolist() == [size] * size + [0] * (2000 - size)
