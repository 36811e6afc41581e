"""A 512-step loop through the worker, beside the same shader driven by hand-written JavaScript."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.page.bench import Bench, Row, compare, medians
from e2e.harness.hosting import serving
from e2e.harness.tint import Tint
from kernelpad.benchmark.cases import Case
from kernelpad.benchmark.mlir import program

STEPS = 512
BY_HAND = Path(__file__).with_name("by-hand.js").read_text()

# Notes what the worker gives WebGPU, so that the other side can use the very same.
RECORD = """() => {
  globalThis.seen = {};
  const note = (prototype, name, keep) => {
    const original = prototype[name];
    prototype[name] = function (...given) {
      keep(...given);
      return original.apply(this, given);
    };
    return () => { prototype[name] = original; };
  };
  const device = GPUDevice.prototype;
  globalThis.restore = [
    note(device, "createShaderModule", ({ code }) => { seen.code = code; }),
    note(device, "createComputePipeline", ({ compute }) => { seen.constants = compute.constants; }),
    note(device, "createBindGroup", ({ entries }) => { seen.bytes = entries[0].resource.size; }),
    note(GPUComputePassEncoder.prototype, "dispatchWorkgroups", (...grid) => { seen.grid = grid; }),
  ];
}"""

CALL = """async () => {
  const start = performance.now();
  const outcome = await client.call({ scalars: {}, timeline: true });
  if (!outcome.ok) throw new Error(JSON.stringify(outcome.diagnostics));
  return performance.now() - start;
}"""


def measure(bench: Bench) -> Iterator[Row]:
    # On the small grid the GPU has little to do, which lays bare what the host adds.
    for size in (256, 8):
        ours, by_hand = _time(bench, Case.parse(f"heat-{size}x{size}-o2"))
        what = f"{STEPS} steps on a {size}² grid"
        yield compare(what, ours, "hand-written JavaScript", by_hand)


def _time(bench: Bench, case: Case) -> list[float]:
    field = np.random.default_rng(0).random(case.padded_shape, np.float32)
    with serving(bench.harness) as server, bench.fresh_page() as page:
        page.goto(server.url)
        page.evaluate("startClient(), client.operations()")
        worker = page.workers[0]
        worker.evaluate(RECORD)
        ran = Tint(page)(program(case), field, field, STEPS)
        kernel = worker.evaluate("restore.forEach((undo) => undo()), seen")

        # The shader expects the rows where Kernelpad puts them.
        placed = page.evaluate("client.place({ array: 'arg0' })")
        rows, columns = np.indices(field.shape)
        positions = placed["offset"] + rows * placed["strides"][0] + columns * placed["strides"][1]
        laid_out = np.zeros(kernel["bytes"] // field.itemsize)
        laid_out[positions] = field
        given = {**kernel, "field": laid_out.tolist(), "steps": STEPS}
        worker.evaluate(f"() => {{ {BY_HAND} }}")
        worker.evaluate("async (given) => { self.byHand = await prepareByHand(given); }", given)
        worker.evaluate("byHand.run()")
        answer = np.array(worker.evaluate("byHand.read()"))[positions]
        np.testing.assert_array_equal(answer, ran.arrays["arg0"])

        return medians(21, lambda: page.evaluate(CALL), lambda: worker.evaluate("byHand.run()"))
