"""i8, i16, f16 and bf16 arrays, on their way to and from a device that packs them."""

import json

import ml_dtypes
import numpy as np
import pytest

import kernelpad
from kernelpad.cli import main
from kernelpad.runtime import memory
from kernelpad.runtime.native import native_device
from tests.cases.storage import DTYPES, NUMBERS, add, numbers, shifted_rows
from tests.legalize.test_storage import run

BF16 = ml_dtypes.bfloat16


def doubling(element, size=77):
    return f"""!t = tensor<{size}x{element}>
        func.func @f(%x: !t) -> !t {{
          %y = {add(element)} %x, %x : !t
          return %y : !t
        }}"""


def model(element):
    """Two layers, each with a square of weights."""
    layers = "".join(
        f"""%p{n} = linalg.matmul ins(%x{n}, %w{n} : !x, !w) outs(%zero : !x) -> !x
            %x{n + 1} = {add(element)} %p{n}, %x{n} : !x\n"""
        for n in range(2)
    )
    return f"""!x = tensor<4x256x{element}>
        !w = tensor<256x256x{element}>
        func.func @f(%x0: !x, %w0: !w, %w1: !w) -> !x {{
          %zero = arith.constant dense<{0 if element[0] == "i" else 0.0}> : !x
          {layers}
          return %x2 : !x
        }}"""


@pytest.fixture
def report(tmp_path, capsys):
    def call(command, source, *options):
        (file := tmp_path / "in.mlir").write_text(source)
        assert main([command, str(file), *options]) == 0
        return capsys.readouterr().out

    return call


@pytest.mark.parametrize(("element", "share"), [("f16", 2), ("bf16", 2), ("i16", 2), ("i8", 4)])
def test_a_narrow_model_takes_its_share_of_the_memory(report, element, share):
    narrow, full = (
        json.loads(report("run", model(each), "--json"))["device_bytes"]
        for each in (element, "f32")
    )
    assert narrow == pytest.approx(full / share, rel=0.01)


@pytest.mark.parametrize("element", DTYPES)
def test_a_map_stores_whole_words(element):
    assert "atomic" not in kernelpad.compile(doubling(element, 1024)).wgsl


@pytest.mark.parametrize("element", ["i8", "i16", "f16"])
def test_views_of_one_array_may_start_anywhere_in_a_word(element):
    type = f"memref<?x{element}, strided<[1], offset: ?>>"
    program = kernelpad.compile(f"""func.func @f(%x: {type}, %y: {type}, %whole: {type}) {{
          linalg.add ins(%x, %x : {type}, {type}) outs(%y : {type})
          return
        }}""")
    for start in range(100, 104):
        after = (x := numbers(element, 301)).copy()
        after[start : start + 99] = 2 * x[1:100]
        program.run(x[1:100], x[start : start + 99], x)
        np.testing.assert_array_equal(x, after)


def test_shader_f16_is_used_only_where_the_adapter_has_it(report, request):
    source = doubling("f16")
    assert "enable f16" not in report("compile", source)
    assert (
        "enable f16" in report("compile", source, "--as-run")
    ) == native_device().adapter.has_f16
    request.getfixturevalue("default_limits")
    assert "enable f16" not in report("compile", source, "--as-run")


@pytest.mark.parametrize("shape", ["9x70", "1x70", "601x21"])
@pytest.mark.parametrize("element", ["i8", "bf16"])
def test_an_array_that_moves_in_chunks_which_end_within_a_word(monkeypatch, element, shape):
    monkeypatch.setattr(memory, "_CHUNK", 27 if shape != "601x21" else 1001)
    shifted_rows(element, shape, run)


@pytest.mark.parametrize("element", DTYPES)
def test_a_source_in_a_time_loop_moves_no_array(monkeypatch, element):
    source = f"""!a = memref<5001x{element}>
        func.func @f(%x: !a, %pulse: {element}) {{ {NUMBERS}
          %n = arith.constant 5001 : index
          scf.for %t = %c0 to %c4 step %c1 {{
            scf.parallel (%i) = (%c0) to (%n) step (%c1) {{
              %v = memref.load %x[%i] : !a
              %w = {add(element)} %v, %pulse : {element}
              memref.store %w, %x[%i] : !a
            }}
            %seen = memref.load %x[%c7] : !a
            memref.store %seen, %x[%t] : !a
          }}
          return
        }}"""
    device, sizes = native_device(), []
    read = device.read
    monkeypatch.setattr(device, "read", lambda *a: (sizes.append(a[2].nbytes), read(*a))[1])
    x = numbers(element, 5001)
    after = x + 4
    after[:4] = after[7]
    kernelpad.compile(source).run(x, 1)
    np.testing.assert_array_equal(x, after)
    assert sizes.count(4) == 4 and sum(5001 <= size < 11000 for size in sizes) == 1


@pytest.mark.parametrize("element", DTYPES)
def test_a_device_array_passes_from_run_to_run(element):
    x, program = numbers(element, 77) // 4, kernelpad.compile(doubling(element))
    (twice,) = program.run(kernelpad.to_device(x), keep=True).results
    (found,) = program.run(twice, keep=True).results
    np.testing.assert_array_equal(found.numpy(), 4 * x, strict=True)


@pytest.mark.parametrize("element", ["bf16", "f16", "f32"])
def test_a_float_tensor_takes_bfloat16(element):
    x, program = numbers("bf16", 77) / 8, kernelpad.compile(doubling(element))
    (found,) = program.run(x.astype(BF16)).results
    assert found.dtype == (np.float16 if element == "f16" else np.float32)
    np.testing.assert_array_equal(found, 2 * x)


def test_bfloat16_is_updated_in_place_and_stays_on_the_device():
    program = kernelpad.compile("""func.func @f(%x: memref<77xbf16>) {
          linalg.add ins(%x, %x : memref<77xbf16>, memref<77xbf16>) outs(%x : memref<77xbf16>)
          return
        }""")
    start = (numbers("bf16", 77) / 8).astype(BF16)
    x, resident = start.copy(), kernelpad.to_device(start)
    for given in (x, resident):
        program.run(given)
    for found in (x, resident.numpy()):
        assert found.dtype == BF16 and found.tobytes() == (start + start).tobytes()


def test_bfloat16_is_refused_where_it_does_not_fit():
    with pytest.raises(kernelpad.KernelpadError, match="holds i16, and the array given holds bfl"):
        kernelpad.compile(doubling("i16")).run(np.ones(77, BF16))
    with pytest.raises(kernelpad.KernelpadError, match="does not fit"):
        kernelpad.compile(doubling("f16")).run(np.full(77, 1e6, BF16))
