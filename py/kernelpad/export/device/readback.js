import { COPY_DST, MAP_READ } from "./flags.js";
import { promptly } from "./promptly.js";

/**
 * Lends `use` the bytes of `source` as they are after everything submitted so far. The copy is
 * submitted before this returns, so an error scope around the call covers it.
 * @type {<T>(device: GPUDevice, source: GPUBuffer, offset: number, size: number,
 *   use: (bytes: ArrayBuffer) => T) => Promise<T>}
 */
export async function readBack(device, source, offset, size, use) {
  const staging = device.createBuffer({ size, usage: MAP_READ | COPY_DST });
  try {
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(source, offset, staging, 0, size);
    device.queue.submit([encoder.finish()]);
    await promptly(device.queue, staging.mapAsync(MAP_READ));
    return use(staging.getMappedRange());
  } finally {
    staging.destroy();
  }
}
