import { promptly } from "./promptly";

/**
 * Lends `use` the bytes of `source` as they are after everything submitted so far. The copy is
 * submitted before this returns, so an error scope around the call covers it.
 */
export async function readBack<T>(
  device: GPUDevice,
  source: GPUBuffer,
  offset: number,
  size: number,
  use: (bytes: ArrayBuffer) => T,
): Promise<T> {
  const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
  const staging = device.createBuffer({ size, usage });
  try {
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(source, offset, staging, 0, size);
    device.queue.submit([encoder.finish()]);
    await promptly(device.queue, staging.mapAsync(GPUMapMode.READ));
    return use(staging.getMappedRange());
  } finally {
    staging.destroy();
  }
}
