"""The worker's memory: when the GPU has none left, and after a long afternoon of edits."""

import pytest
from playwright.sync_api import Page

from e2e.harness.tint import Tint
from e2e.platform.programs import SQUARES

# A real allocation of 128 GiB, which is within WebGPU's limits, made beside the next buffer.
EXHAUST_ONCE = """() => {
  const { createBuffer } = GPUDevice.prototype;
  GPUDevice.prototype.createBuffer = function (descriptor) {
    GPUDevice.prototype.createBuffer = createBuffer;
    const usage = GPUTextureUsage.COPY_DST;
    this.createTexture({ size: [8192, 8192, 128], format: "rgba32float", usage });
    return this.createBuffer(descriptor);
  };
}"""
# Sets `usage`. The heap is found through a view that Python lends.
KEEP_ACCOUNTS = """() => {
  const buffers = new Set();
  let heap;
  const before = (type, name, note) => {
    const original = type.prototype[name];
    type.prototype[name] = function (...given) {
      const result = original.apply(this, given);
      note(this, given, result);
      return result;
    };
  };
  before(GPUDevice, "createBuffer", (_, __, buffer) => buffers.add(buffer));
  before(GPUBuffer, "destroy", (buffer) => buffers.delete(buffer));
  before(GPUQueue, "writeBuffer", (_, [, , view]) => { heap = view.buffer.byteLength; });
  globalThis.usage = () => ({ buffers: buffers.size, heap });
}"""
EDIT_AND_RUN = """async ([first, last]) => {
  for (let edit = first; edit < last; edit++) {
    const source = `func.func @main(%a: memref<4096xi32>) -> i32 {
      %x = arith.constant ${edit} : i32
      %at = arith.constant 9 : index
      affine.for %i = 1 to 4096 { affine.store %x, %a[%i] : memref<4096xi32> }
      %y = memref.load %a[%at] : memref<4096xi32>
      return %y : i32
    }`;
    await client.compile({ source });
    await client.open({ source, entry: null, inputs: [] });
    const { results, dispatches } = await client.call({ scalars: {}, timeline: true });
    if (results[0].text !== `${edit}` || !dispatches) throw new Error(`Edit ${edit} went wrong.`);
  }
}"""


def test_a_gpu_out_of_memory_is_said_and_the_next_run_works(client_page: Page, tint: Tint):
    client_page.evaluate("client.operations()")
    client_page.workers[0].evaluate(EXHAUST_ONCE)
    message = tint(SQUARES).outcome["diagnostics"][-1]["message"]
    assert "limit of the GPU's memory. Use smaller ones" in message
    assert tint(SQUARES).outcome["stdout"] == "49\n"


@pytest.mark.thorough
def test_500_edits_and_runs_leave_memory_and_buffers_level(client_page: Page):
    client_page.evaluate("client.operations()")
    (worker,) = client_page.workers
    worker.evaluate(KEEP_ACCOUNTS)
    client_page.evaluate(EDIT_AND_RUN, [0, 100])
    early = worker.evaluate("usage()")
    client_page.evaluate(EDIT_AND_RUN, [100, 500])
    late = worker.evaluate("usage()")
    assert late["buffers"] == early["buffers"] > 0
    assert late["heap"] < 1.25 * early["heap"]  # It grows by a fifth at a time, so once at most.
