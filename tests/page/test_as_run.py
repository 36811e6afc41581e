"""The shaders that the page shows as run."""

import json

import pytest

from kernelpad.page.door import Page
from kernelpad.runtime.native import native_device
from tests.support.event_loop import run_async
from tools.paths import STATIC


async def connect():
    return native_device()


@pytest.mark.parametrize("example", ["01-heat", "03-matmul", "06-pi", "07-kernel", "40-softmax"])
def test_they_are_the_kernels_of_a_call_with_origins_line_for_line(example):
    source = (STATIC / f"examples/{example}.mlir").read_text(encoding="utf-8")
    setup, page = {"source": source, "entry": None, "inputs": []}, Page(connect)

    async def do(method, **request):
        return json.loads(await page.do(method, json.dumps(request)))

    async def work():
        await do("open", **setup)
        shown, staged = [await do("asRun", **setup, stages=each) for each in (False, True)]
        outcome = await do("call", scalars={}, timeline=True)
        await native_device().finish()
        return shown, staged, outcome

    shown, staged, outcome = run_async(work())
    assert (shown["ok"], outcome["ok"]) == (True, True)
    assert shown["wgsl"] == staged["wgsl"] == staged["stages"][-1]["listing"]
    assert {"schedule", "legalize"} <= {stage["phase"] for stage in staged["stages"]}

    lines, origins = shown["wgsl"]["text"].split("\n"), shown["wgsl"]["origins"]
    assert len(lines) == len(origins)
    assert any(origins)
    assert not any(origin for line, origin in zip(lines, origins, strict=True) if not line.strip())
    launched = {event["kernel"] for event in outcome["timeline"] if event["kind"] == "launch"}
    assert launched
    assert all(f"fn {kernel}(" in shown["wgsl"]["text"] for kernel in launched)
