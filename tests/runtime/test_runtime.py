"""Watches what reaches the real device, through the page's front door."""

import io
import json

import numpy as np
import pytest

import kernelpad
from kernelpad.benchmark.cases import Case
from kernelpad.benchmark.mlir import program
from kernelpad.page.door import Page
from kernelpad.runtime import pacing
from kernelpad.runtime.device import DeviceError
from kernelpad.runtime.native import native_device
from tests.programs import EXAMPLES, FOLDER
from tests.support.event_loop import run_async

COUNTER = """
func.func @count(%a: memref<100x70xi32>, %steps: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c70 = arith.constant 70 : index
  %c100 = arith.constant 100 : index
  scf.for %t = %c0 to %steps step %c1 {
    %by = arith.index_cast %t : index to i32
    memref.store %by, %a[%c0, %c1] : memref<100x70xi32>
    scf.parallel (%i, %j) = (%c1, %c0) to (%c100, %c70) step (%c1, %c1) {
      %0 = memref.load %a[%i, %j] : memref<100x70xi32>
      %1 = memref.load %a[%c0, %c1] : memref<100x70xi32>
      %2 = arith.addi %0, %1 : i32
      %3 = arith.addi %2, %by : i32
      memref.store %3, %a[%i, %j] : memref<100x70xi32>
    }
  }
  %last = memref.load %a[%c1, %c1] : memref<100x70xi32>
  return %last : i32
}"""


class Client:
    def __init__(self, source, *inputs):
        async def connect():
            return native_device()

        self.page = Page(connect)
        self.opened = self.do("open", source=source, entry=None, inputs=inputs)

    def do(self, method, **request):
        async def work():
            answer = await self.page.do(method, json.dumps(request))
            await native_device().finish()  # wgpu would call back into this loop once it is closed.
            return answer

        answer = run_async(work())
        return np.load(io.BytesIO(answer)) if method == "save" else json.loads(answer)

    def call(self, **scalars):
        scalars = {key.removeprefix("arg"): str(value) for key, value in scalars.items()}
        outcome = self.do("call", scalars=scalars, timeline=True)
        assert outcome["ok"], outcome["diagnostics"]
        return outcome


def transfers(outcome):
    return [(e["kind"], e["name"], e["bytes"]) for e in outcome["timeline"] if "bytes" in e]


def test_a_time_loop_is_a_few_submits_and_moves_nothing_between_steps(monkeypatch):
    monkeypatch.setattr(pacing, "BATCH_SECONDS", 60)  # However busy this machine is.
    client = Client(program(Case.parse("heat-16x16-o2")))
    first = client.call(arg2=2500)
    assert (first["dispatches"], first["submits"]) == (2500, 3)
    assert [kind for kind, _, _ in transfers(first)] == ["upload", "upload"]
    assert [event["count"] for event in first["timeline"] if "count" in event] == [2500]
    assert transfers(client.call(arg2=2)) == []


@pytest.mark.parametrize("steps", [0, 1, 2, 3, 7, 8, 9, 1100])
@pytest.mark.parametrize("name", ["heat-9x17-o2", "wave-9x17-o2"])
def test_a_replayed_loop_makes_every_step(name, steps):
    case = Case.parse(name)
    arrays = case.random_arrays()
    expected = case.reference(arrays, steps)
    assert kernelpad.compile(program(case)).run(*arrays, steps).dispatches == steps
    np.testing.assert_allclose(arrays, expected, atol=2e-3)


def test_a_loop_that_copies_on_every_step_is_not_replayed_without_its_copies():
    case = Case.parse("heat-9x17-o2")
    array = case.random_arrays()[0]
    expected = array.astype(np.float64)
    for _ in range(20):
        expected[case.window()] = case.next_interior([expected, expected])
    kernelpad.compile(program(case)).run(array, array, 20)
    np.testing.assert_allclose(array, expected, atol=1e-5)


def test_single_elements_cross_alone():
    outcome = Client(COUNTER, {"preset": "zeros"}).call(arg1=3)
    assert outcome["results"] == [{"type": "i32", "text": "6"}]
    assert transfers(outcome) == [
        ("upload", "%a", 28000),
        ("upload", "%a", 4),
        ("upload", "%a", 4),
        ("download", "%a", 4),
    ]


def test_every_launch_gets_its_own_scalars_however_many_there_are():
    array = np.zeros((100, 70), np.int32)
    result = kernelpad.compile(COUNTER).run(array, 5000)
    assert result.results == (4999 * 5000,)
    assert (array[1:] == 4999 * 5000).all()


def test_copies_between_device_arrays_stay_on_the_device():
    outcome = Client((FOLDER / "loops/halo_exchange.mlir").read_text()).call()
    moved = transfers(outcome)
    assert [size for kind, _, size in moved if kind == "upload"] == [4] * 4
    assert [name for kind, name, _ in moved if kind == "download"] == ["%a"] * 4  # The probe's.


def test_steps_continue_from_the_arrays_as_they_were_left():
    stepped, whole = (Client(EXAMPLES[0].read_text()) for _ in "ab")
    for _ in range(3):
        stepped.call(arg3=2)
    whole.call(arg3=6)
    np.testing.assert_array_equal(stepped.do("save", array="arg0"), whole.do("save", array="arg0"))


def test_returned_arrays_are_passed_back_in_their_new_order():
    client = Client(
        """func.func @swap(%a: memref<i32>, %b: memref<i32>) -> (memref<i32>, memref<i32>) {
          %0 = memref.load %a[] : memref<i32>
          %one = arith.constant 1 : i32
          %1 = arith.addi %0, %one : i32
          memref.store %1, %b[] : memref<i32>
          return %b, %a : memref<i32>, memref<i32>
        }""",
        {"preset": "zeros"},
    )
    for _ in range(3):
        client.call()
    assert client.do("save", array="result0") == 3


def test_painting_and_reading_a_window_agree_with_the_whole_array():
    client = Client(EXAMPLES[0].read_text(), {"preset": "zeros"})
    client.do("paint", array="arg0", at=[1, 100], axes=[0, 1], radius=3, value=0.25)
    window = client.do("read", array="arg0", box={"start": [1, 102], "size": [2, 3]})
    assert window == ["0.25", "0.25", "0.0", "0.25", "0.0", "0.0"]
    y, x = np.ogrid[:258, :258]
    disc = (y - 1) ** 2 + (x - 100) ** 2 <= 9
    np.testing.assert_array_equal(client.do("save", array="arg0"), 0.25 * disc)


@pytest.mark.parametrize("array", ["result0", "arg1"])
def test_paint_reaches_every_argument_that_a_result_is_fed_to(array):
    row = "tensor<8xf32>"
    fed = f'{row} {{kernelpad.bind = "result0", kernelpad.default = "zeros"}}'
    client = Client(f"""func.func @main(%a: {fed}, %b: {fed}) -> {row} {{
      %sum = arith.addf %a, %b : {row}
      return %sum : {row}
    }}""")
    client.call()
    client.do("paint", array=array, at=[2], axes=[0], radius=0, value=1)
    client.call()
    np.testing.assert_array_equal(client.do("save", array="result0"), 2 * np.eye(8)[2])


def test_a_loop_that_the_driver_cuts_short_is_never_a_wrong_answer():
    compiled = kernelpad.compile("""func.func @main(%out: memref<1xi32>, %n: i32) {
      %c1 = arith.constant 1 : index
      gpu.launch blocks(%x, %y, %z) in (%a = %c1, %b = %c1, %c = %c1)
                 threads(%i, %j, %k) in (%d = %c1, %e = %c1, %f = %c1) {
        %one = arith.constant 1 : i32
        %end:2 = scf.while (%at = %one, %mix = %one) : (i32, i32) -> (i32, i32) {
          %more = arith.cmpi slt, %at, %n : i32
          scf.condition(%more) %at, %mix : i32, i32
        } do {
        ^bb0(%at: i32, %mix: i32):
          %next = arith.addi %at, %one : i32
          %mixed = arith.xori %mix, %at : i32
          scf.yield %next, %mixed : i32, i32
        }
        memref.store %end#1, %out[%i] : memref<1xi32>
        gpu.terminator
      }
      return
    }""")
    out = np.zeros(1, np.int32)
    if native_device().adapter.cuts_long_loops:
        with pytest.raises(kernelpad.KernelpadError, match=r"^6:.*cut short"):
            compiled.run(out, 100_001)
    count = 30_001 if native_device().adapter.cuts_long_loops else 100_001
    compiled.run(out, count)
    assert out[0] == 1 ^ np.bitwise_xor.reduce(np.arange(1, count))


def test_webgpu_errors_are_raised_with_the_shaders_line():
    code = "@compute @workgroup_size(1)\nfn main() {\n  let a: i32 = 1.5;\n}"
    with pytest.raises(DeviceError) as failure:
        run_async(native_device().submit([("pipeline", -1, code, "main", {}, [])]))
    assert (failure.value.pipeline, failure.value.line) == (-1, 3)
    commands = [("buffer", -2, 16), ("copy", -2, 0, -2, 8, 64), ("destroy", -2)]
    with pytest.raises(DeviceError, match=r"(?i)buffer"):
        run_async(native_device().submit(commands))
