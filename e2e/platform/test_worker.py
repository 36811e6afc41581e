"""The worker as `client.ts` offers it: requests, Stop, and what happens when a part of it dies."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import Browser, Error, Page

from e2e.harness.hosting import CuttingServer, serving
from e2e.harness.tint import Tint
from e2e.platform.programs import COUNT, ENDLESS, SQUARES

FOREVER = {"value": str(1 << 60)}


@pytest.fixture
def started(page: Page, harness_url: str) -> Page:
    """A worker of this test's own, to break."""
    page.goto(harness_url)
    page.evaluate("startClient()")
    assert Tint(page)(SQUARES).outcome["stdout"] == "49\n"
    return page


def start_endless_run(page: Page, source: str = ENDLESS, inputs: object = ()) -> None:
    """Leaves in `ended` a promise of the message that the run is rejected with."""
    page.evaluate(
        """async ([source, inputs]) => {
          await client.open({ source, entry: null, inputs });
          const running = new Promise((resolve) => client.on("progress", resolve));
          const call = client.call({ scalars: {}, timeline: true });
          globalThis.ended = call.catch((error) => error.message);
          await Promise.race([running, ended]);
        }""",
        [source, inputs],
    )


def test_arrays_go_in_and_come_back(tint: Tint):
    field = np.arange(32, dtype=np.float32).reshape(4, 8)
    ran = tint(COUNT, field, 0.5, 6)
    assert ran.outcome["dispatches"] == 6
    np.testing.assert_array_equal(ran.arrays["arg0"], field + 3)
    assert all(e["ms"] >= 0 for e in ran.outcome["timeline"] if e["kind"] == "launch")


def test_start_up_tells_its_progress_and_the_adapter(tint: Tint):
    tint(SQUARES)
    events = tint.page.evaluate("events")
    for part in ("compiler", "numpy"):
        fractions = [e["fraction"] for e in events["loading"] if e["part"] == part]
        assert fractions == sorted(fractions)
        assert fractions[-1] == 1
    [gpu] = events["gpu"]
    assert "swiftshader" in gpu["name"].lower()
    assert gpu["limits"]["maxComputeInvocationsPerWorkgroup"] >= 256


def test_only_the_newest_text_is_answered(client_page: Page):
    answers = client_page.evaluate(
        "sources => Promise.all(sources.map((source) => client.compile({ source })))",
        ["first", "second", SQUARES],
    )
    assert answers[:2] == [None, None]
    assert "@compute" in answers[2]["wgsl"]["text"]


def test_a_refused_request_is_rejected_with_words_for_the_user(tint: Tint):
    tint(SQUARES)
    message = tint.page.evaluate("client.save({ array: 'arg9' }).catch((error) => error.message)")
    assert message == "That array is gone. Run the program again."


def test_stop_ends_endless_loops_and_keeps_the_worker(started: Page):
    # With the page's timers frozen the worker cannot be replaced, however slow the machine is.
    started.evaluate("() => { globalThis.setTimeout = () => 0; }")
    for source, inputs in [(ENDLESS, []), (COUNT, [None, None, FOREVER])]:
        start_endless_run(started, source, inputs)
        assert started.evaluate("source => client.compile({ source })", SQUARES)["ok"]
        started.evaluate("client.stop()")
        assert started.evaluate("ended") == "Stopped."
        assert Tint(started)(SQUARES).outcome["stdout"] == "49\n"
    assert started.evaluate("events.progress.at(-1).ms") > 0
    assert started.evaluate("events.restart") == []


def test_stop_replaces_a_worker_that_does_not_answer(started: Page):
    started.workers[0].evaluate("addEventListener('message', () => { for (;;); })")
    started.evaluate("() => { client.operations().catch(() => {}); return client.stop(); }")
    assert [restart["cause"] for restart in started.evaluate("events.restart")] == ["stop"]
    assert Tint(started)(SQUARES).outcome["stdout"] == "49\n"


@pytest.mark.thorough
def test_a_crash_of_python_is_reported_and_the_worker_replaced(started: Page, problems: list[str]):
    start_endless_run(started)
    # An exception that unwinds through the interpreter kills it, as a stack overflow does.
    started.workers[0].evaluate("""() => {
      const now = performance.now.bind(performance);
      performance.now = () => {
        if (new Error().stack.includes("wasm-function")) throw new RangeError("stack overflow");
        return now();
      };
    }""")
    assert "crashed" in started.evaluate("ended")
    assert [restart["cause"] for restart in started.evaluate("events.restart")] == ["crash"]
    assert Tint(started)(SQUARES).outcome["stdout"] == "49\n"
    assert any("fatal error" in problem for problem in problems)
    problems.clear()


def test_a_run_that_loses_its_device_says_so_and_the_next_gets_a_new_one(started: Page):
    started.workers[0].evaluate("""() => {
      const { createCommandEncoder } = GPUDevice.prototype;
      GPUDevice.prototype.createCommandEncoder = function () {
        GPUDevice.prototype.createCommandEncoder = createCommandEncoder;
        this.destroy();
        return this.createCommandEncoder();
      };
    }""")
    outcome = Tint(started)(SQUARES).outcome
    assert not outcome["ok"]
    assert "device was lost" in outcome["diagnostics"][-1]["message"]
    assert Tint(started)(SQUARES).outcome["stdout"] == "49\n"
    assert started.evaluate("[events.lost.length, events.gpu.length]") == [1, 2]


def test_a_shader_that_the_browser_refuses_fails_the_run(started: Page):
    started.workers[0].evaluate("""() => {
      const { createShaderModule } = GPUDevice.prototype;
      GPUDevice.prototype.createShaderModule = function ({ code }) {
        return createShaderModule.call(this, { code: `${code}\nconst a = undeclared;` });
      };
    }""")
    outcome = Tint(started)(COUNT, None, 1, 1).outcome
    assert not outcome["ok"]
    assert "undeclared" in outcome["diagnostics"][-1]["message"]


def test_without_webgpu_it_says_why_and_runs_on_the_cpu(
    new_page: Callable[..., Page], browser_without_webgpu: Browser, harness_url: str
):
    page = new_page(browser_without_webgpu)
    page.goto(harness_url)
    page.evaluate("startClient()")
    assert (
        "@compute" in page.evaluate("s => client.compile({ source: s })", SQUARES)["wgsl"]["text"]
    )
    outcome = Tint(page)(SQUARES).outcome
    assert (outcome["ok"], outcome["onCpu"], outcome["dispatches"]) == (True, True, 0)
    assert "Firefox" in page.evaluate("events.gpu[0].reason")
    assert page.evaluate("events.gpu[0].available") is False


@pytest.mark.parametrize("lacking", ["worker-*.js", "*/*.wasm", "*/*.mjs", "libraries-*"])
def test_a_failed_download_is_reported(
    page: Page, harness: Path, tmp_path: Path, problems: list[str], lacking: str
):
    site = shutil.copytree(harness, tmp_path / "site")
    next((site / "assets").glob(lacking)).unlink()
    with serving(site) as server:
        page.goto(server.url)
        message = page.evaluate("startClient(), client.operations().catch((e) => e.message)")
    assert "did not load" in message
    assert page.evaluate("events.failed") == [{"message": message}]
    page.close()
    problems.clear()


@pytest.mark.parametrize("cut", ["*/*.wasm", "libraries-*", "numpy-*"])
@pytest.mark.thorough
def test_a_half_finished_download_is_reported_and_not_kept(
    page: Page, harness: Path, problems: list[str], cut: str
):
    with serving(harness, CuttingServer) as server:
        server.cut = next((harness / "assets").glob(cut)).name
        page.goto(server.url)
        page.evaluate("startClient()")
        with pytest.raises(Error, match=r"did not load.*(Reload the page|Try again)"):
            Tint(page)(SQUARES)
        server.cut = None
        if not cut.startswith("numpy"):
            page.reload()
            page.evaluate("startClient()")
        assert Tint(page)(SQUARES).outcome["stdout"] == "49\n"
    page.close()
    problems.clear()
