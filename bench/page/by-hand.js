// Drives a heat kernel as a person would without Kernelpad: two buffers, two bind groups, one pass.
globalThis.prepareByHand = async ({ code, constants, grid, field, steps }) => {
  const device = await (await navigator.gpu.requestAdapter()).requestDevice();
  const module = device.createShaderModule({ code });
  const pipeline = device.createComputePipeline({ layout: "auto", compute: { module, constants } });
  const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  const size = 4 * field.length;
  const buffers = [0, 1].map(() =>
    device.createBuffer({ size, usage: STORAGE | COPY_SRC | COPY_DST }),
  );
  for (const buffer of buffers) device.queue.writeBuffer(buffer, 0, new Float32Array(field));
  const groups = [buffers, buffers.toReversed()].map((pair) =>
    device.createBindGroup({
      layout: pipeline.getBindGroupLayout(0),
      entries: pair.map((buffer, binding) => ({ binding, resource: { buffer } })),
    }),
  );
  return {
    async run() {
      const start = performance.now();
      const encoder = device.createCommandEncoder();
      const pass = encoder.beginComputePass();
      pass.setPipeline(pipeline);
      for (let step = 0; step < steps; step++) {
        pass.setBindGroup(0, groups[step % 2]);
        pass.dispatchWorkgroups(...grid);
      }
      pass.end();
      device.queue.submit([encoder.finish()]);
      await device.queue.onSubmittedWorkDone();
      return performance.now() - start;
    },
    async read() {
      const staging = device.createBuffer({ size, usage: MAP_READ | COPY_DST });
      const encoder = device.createCommandEncoder();
      encoder.copyBufferToBuffer(buffers[0], 0, staging, 0, size);
      device.queue.submit([encoder.finish()]);
      await staging.mapAsync(GPUMapMode.READ);
      return [...new Float32Array(staging.getMappedRange())];
    },
  };
};
