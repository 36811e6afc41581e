"""The tiny loop in wgpu-py alone: two dispatches a step, all in one pass."""

from typing import Any, cast

import numpy as np
import wgpu

from bench.overheads.programs import STEPS
from kernelpad.benchmark.cases import Array

SHADER = f"""
@group(0) @binding(0) var<storage, read_write> x: array<f32, 1024>;
@group(0) @binding(1) var<storage, read_write> total: f32;
var<workgroup> parts: array<f32, 64>;

@compute @workgroup_size(64) fn sum(@builtin(local_invocation_index) i: u32) {{
  var part = 0.0;
  for (var at = i; at < 1024; at += 64) {{ part += x[at]; }}
  parts[i] = part;
  for (var half = 32u; half > 0; half /= 2) {{
    workgroupBarrier();
    if i < half {{ parts[i] += parts[i + half]; }}
  }}
  if i == 0 {{ total = parts[0]; }}
}}

@compute @workgroup_size(64) fn map(@builtin(global_invocation_id) id: vec3u) {{
  x[id.x] -= total / 1024 / {STEPS};
}}
"""


class ByHand:
    def __init__(self, x: Array) -> None:
        adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
        self._device = device = adapter.request_device_sync()
        self._x = device.create_buffer_with_data(data=x + 1, usage="STORAGE|COPY_SRC")
        buffers = [self._x, device.create_buffer(size=4, usage="STORAGE")]
        entries: Any = [{"binding": n, "resource": {"buffer": b}} for n, b in enumerate(buffers)]
        module = device.create_shader_module(code=SHADER)
        self._launches: list[tuple[Any, Any, int]] = []
        for name, groups in (("sum", 1), ("map", 16)):
            compute: Any = {"module": module, "entry_point": name}
            pipeline = device.create_compute_pipeline(layout="auto", compute=compute)
            layout = pipeline.get_bind_group_layout(0)
            group = device.create_bind_group(layout=layout, entries=entries)
            self._launches.append((pipeline, group, groups))

    def call(self) -> None:
        encoder = self._device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        for pipeline, group, groups in self._launches * STEPS:
            compute.set_pipeline(pipeline)
            compute.set_bind_group(0, group)
            compute.dispatch_workgroups(groups)
        compute.end()
        self._device.queue.submit([encoder.finish()])
        self._device.queue.on_submitted_work_done_sync()

    def read(self) -> Array:
        return np.frombuffer(cast(memoryview, self._device.queue.read_buffer(self._x)), np.float32)
