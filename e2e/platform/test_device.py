"""The browser's `Device`: `runtime/browser.py` in Pyodide, over the executor, on real WebGPU."""

import json
import textwrap
from collections.abc import Callable
from typing import Any

import pytest
from playwright.sync_api import Page

PRELUDE = '''
import json, numpy as np
from kernelpad.runtime.browser import Connector
from kernelpad.runtime.device import DeviceError

connect = Connector(connect_port)
ADD = """
@id(0) override scale: i32;
@group(0) @binding(0) var<storage, read_write> values: array<i32>;
@group(0) @binding(1) var<uniform> amount: i32;
@compute @workgroup_size(1) fn add(@builtin(global_invocation_id) id: vec3u) {
  values[id.x] += scale * amount;
}"""

def data(*values):
    return memoryview(np.int32(values)).cast("B")

async def read(device, buffer, count, offset=0):
    values = np.empty(count, np.int32)
    await device.read(buffer, offset, memoryview(values).cast("B"))
    return values.tolist()

async def failure(device, *commands):
    try:
        await device.submit(list(commands))
        await device.finish()
    except DeviceError as error:
        return {"message": str(error), "pipeline": error.pipeline, "line": error.line}

# Launch 5 adds 10 to the first three values of buffer 1, and launch 6 adds 200 to the first.
ADDERS = [
    ("buffer", 1, 16),
    ("buffer", 2, 512),
    ("write", 2, 0, data(1)),
    ("write", 2, 256, data(20)),
    ("pipeline", 3, ADD, "add", {0: 10}, ["storage", "uniform"]),
    ("group", 4, 3, [(1, 16), (2, 16)]),
    ("launch", 5, 3, 4, [0], 3, 1, 1),
    ("launch", 6, 3, 4, [256], 1, 1, 1),
]
'''

Python = Callable[[str], Any]


@pytest.fixture(scope="module")
def python(python_page: Page) -> Python:
    """Runs code with a `device`, and gives what it leaves in `result`."""
    python_page.evaluate("code => pyodide.runPython(code)", PRELUDE)

    def run(code: str) -> Any:
        script = f"device = await connect()\n{textwrap.dedent(code)}\njson.dumps(result)"
        return json.loads(python_page.evaluate("code => pyodide.runPythonAsync(code)", script))

    return run


def test_commands_take_effect_in_order(python: Python):
    result = python("""
        await device.submit([
            *ADDERS,
            ("buffer", 7, 32),
            ("run", [5, 5, 6, 5], None),
            ("copy", 1, 0, 7, 0, 16),
            ("write", 1, 4, data(-1, -2)),
            ("run", [6], None),
            ("copy", 1, 0, 7, 16, 16),
            ("clear", 1),
            ("destroy", 2),
        ])
        result = [await read(device, 7, 8), await read(device, 1, 4), await read(device, 7, 1, 20)]
    """)
    assert result == [[230, 30, 30, 0, 430, -1, -2, 0], [0, 0, 0, 0], [-1]]


def test_an_array_larger_than_the_staging_buffer_comes_back_whole(python: Python):
    assert python("""
        sent = np.arange(10_000_001, dtype=np.int32)
        await device.submit([("buffer", 1, sent.nbytes), ("write", 1, 0, sent.data.cast("B"))])
        received = np.zeros_like(sent)
        await device.read(1, 0, memoryview(received).cast("B"))
        await device.submit([("destroy", 1)])
        result = bool((received == sent).all())
    """)


def test_the_device_has_the_adapters_own_limits(python: Python, python_page: Page):
    offered = python_page.evaluate(
        "async () => (await navigator.gpu.requestAdapter()).limits.maxBufferSize"
    )
    assert python("result = device.adapter.limits.max_buffer_size") == offered
    assert python_page.evaluate("gpu.current.executor.device.limits.maxBufferSize") == offered


def test_each_timer_is_reported_once(python: Python):
    first, second = python("""
        await device.submit([*ADDERS, *(("run", [5], timer % 300) for timer in range(600))])
        result = [await device.finish(), await device.finish()]
    """)
    assert sorted(map(int, first)) == list(range(300))
    assert min(first.values()) >= 0 < sum(first.values())
    assert second == {}


def test_timers_use_the_wall_clock_on_a_device_without_timestamps(python_page: Page):
    laps = python_page.evaluate("""async () => {
      const executor = new Executor(await (await navigator.gpu.requestAdapter()).requestDevice());
      await executor.submit([
        ["pipeline", 1, "@compute @workgroup_size(1) fn main() {}", "main", {}, []],
        ["group", 2, 1, []],
        ["launch", 3, 1, 2, [], 1, 1, 1],
        ["run", [3], 7], ["run", [3], null], ["run", [3], 8],
      ]);
      return executor.finish();
    }""")
    assert [timer for timer, _ in laps] == [7, 8]
    assert all(milliseconds >= 0 for _, milliseconds in laps)


def test_a_shader_error_names_its_pipeline_and_line(python: Python):
    error = python("""
        code = ADD.replace("scale * amount", "missing")
        result = await failure(device, ("pipeline", 9, code, "add", {0: 1}, ["storage", "uniform"]))
    """)
    assert (error["pipeline"], error["line"]) == (9, 6)
    assert "missing" in error["message"]


@pytest.mark.parametrize(
    ("command", "says", "pipeline"),
    [
        ('("pipeline", 9, ADD, "other", {0: 1}, ["storage", "uniform"])', "other", 9),
        ('("copy", 1, 0, 2, 0, 64)', "does not fit", None),
        ('("buffer", 9, 2 * device.adapter.limits.max_buffer_size)', "limit", None),
        ('("launch", 9, 3, 4, [0], 1 << 20, 1, 1), ("run", [9], 0)', "workgroup", None),
        ('("run", [99], None)', "No GPU resource 99", None),
    ],
)
def test_a_refused_command_is_an_error_that_the_device_outlives(
    python: Python, command: str, says: str, pipeline: int | None
):
    error, after = python(f"""
        error = await failure(device, *ADDERS, {command})
        await device.submit([*ADDERS, ("run", [5], None)])
        result = [error, await read(device, 1, 1)]
    """)
    assert says in error["message"]
    assert error["pipeline"] == pipeline
    assert after == [10]


def test_an_error_outside_every_scope_is_reported(python: Python, python_page: Page):
    python("result = None")
    message = python_page.evaluate("""async () => {
      const { executor } = gpu.current;
      const { device } = executor;
      const reported = new Promise((done) => device.addEventListener("uncapturederror", done));
      device.createBuffer({ size: 4, usage: 0 });
      device.queue.submit([]);
      await reported;
      return executor.finish().catch((error) => error.message);
    }""")
    assert message.startswith("WebGPU error")


def test_a_lost_device_is_reported_and_replaced(python: Python, python_page: Page):
    assert python("old = device; result = device is await connect()")
    python_page.evaluate("""async () => {
      gpu.current.executor.device.destroy();
      await gpu.current.executor.device.lost;
    }""")
    error, replaced, values = python("""
        await device.submit([*ADDERS, ("run", [5], None)])
        result = [await failure(old, *ADDERS), device is not old, await read(device, 1, 1)]
    """)
    assert "device was lost" in error["message"]
    assert replaced
    assert values == [10]


def test_it_knows_how_many_batches_are_running(python: Python) -> None:
    assert python("""
        await device.submit([*ADDERS, ("run", [5], None)])
        result = [device.running > 0]
        await device.wait()
        result.append(device.running)
    """) == [True, 0]
