// The GPU as Python sees it, in JSON and Python's own buffers. `runtime/browser.py` is the caller.

import type { PyBuffer, PySequence } from "pyodide/ffi";
import { emit } from "./emit";
import type { Lend } from "./executor";
import type { Gpu } from "./gpu";

export async function connectPort(gpu: Gpu) {
  const { executor, limits, ...adapter } = await gpu.connect();
  executor.reset();
  return {
    executor,
    ...adapter,
    limits: JSON.stringify(limits),
    async submit(commands: string, blobs: PySequence): Promise<void> {
      await executor.submit(JSON.parse(commands), (index) => (use) => {
        const blob: PyBuffer = blobs.get(index);
        try {
          lend(blob)(use);
        } finally {
          blob.destroy();
        }
      });
    },
    read: (buffer: number, offset: number, size: number, into: PyBuffer) =>
      executor.read(buffer, offset, size, lend(into)),
    running: () => executor.pacer.running,
    wait: () => executor.wait(),
    finish: async () => JSON.stringify(await executor.finish()),
    tell: (event: "tuning", detail: string) => emit(event, JSON.parse(detail)),
    pause: () => new Promise((resolve) => setTimeout(resolve)),
  };
}

/** The view is into WebAssembly's memory, so it is only good until Python next allocates. */
function lend(buffer: PyBuffer): Lend {
  return (use) => {
    const view = buffer.getBuffer("u8");
    try {
      use(view.data as Uint8Array<ArrayBuffer>);
    } finally {
      view.release();
    }
  };
}
