"""Describes a device to the compiler, which takes running a shader for each optional feature."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from kernelpad.executable.target import Target
from kernelpad.runtime.buffers import Array
from kernelpad.runtime.device import Device
from kernelpad.runtime.queue import Queue

_THREADS = 128
_SUBGROUP_PROBE = f"""
@group(0) @binding(0) var<storage, read_write> found: array<vec2u>;

@compute @workgroup_size({_THREADS})
fn probe(
  @builtin(local_invocation_index) thread: u32,
  @builtin(subgroup_size) size: u32,
) {{
  found[thread] = vec2u(size, subgroupShuffleDown(thread, 1u));
}}
"""
_F16_PROBE = f"""enable f16;
@group(0) @binding(0) var<storage, read_write> halves: array<f16>;
@group(0) @binding(1) var<storage, read_write> floats: array<f32>;

@compute @workgroup_size({_THREADS})
fn probe(@builtin(global_invocation_id) id: vec3u) {{
  let other = floats[id.x];
  floats[id.x] = f32(halves[id.x]);
  halves[id.x] = f16(other);
}}
"""
_subgroup_sizes: WeakKeyDictionary[Device, int] = WeakKeyDictionary()
_exact_f16: WeakKeyDictionary[Device, bool] = WeakKeyDictionary()


async def target_of(device: Device, *, subgroups: bool, f16: bool) -> Target:
    """A feature that is not asked for is not probed, and the device is described as lacking it."""
    adapter, size, has_f16 = device.adapter, 0, False
    if subgroups and adapter.subgroups:
        if device not in _subgroup_sizes:
            _subgroup_sizes[device] = min(adapter.subgroups, await _subgroup_size(device))
        size = _subgroup_sizes[device]
    if f16 and adapter.has_f16:
        if device not in _exact_f16:
            _exact_f16[device] = await _converts_f16_exactly(device)
        has_f16 = _exact_f16[device]
    return Target(replace(adapter, has_f16=has_f16), size, frozenset(device.tunings.items()))


async def _probe(device: Device, code: str, blocks: int, *arrays: Array) -> None:
    """Runs a shader on the arrays, in place."""
    queue = Queue(device)
    entries = [(queue.create("buffer", array.nbytes), array.nbytes) for array in arrays]
    for (buffer, _), array in zip(entries, arrays, strict=True):
        queue.add("write", buffer, 0, array.data.cast("B"))
    pipeline = queue.create("pipeline", code, "probe", {}, ["storage"] * len(arrays))
    group = queue.create("group", pipeline, entries)
    queue.add("run", [queue.create("launch", pipeline, group, [], blocks, 1, 1)], None)
    for (buffer, _), array in zip(entries, arrays, strict=True):
        await queue.read(buffer, 0, array.data.cast("B"))
    await queue.close()


async def _converts_f16_exactly(device: Device) -> bool:
    """Every f16, both ways. WGSL lets a device flush the subnormals, and lose the infinities."""
    bits = np.arange(1 << 16, dtype=np.uint16)
    with np.errstate(invalid="ignore"):
        every = bits.view(np.float16).astype(np.float32)
        floats = every[::-1].copy()
        await _probe(device, _F16_PROBE, len(bits) // _THREADS, bits, floats)
        narrowed = bits[::-1].view(np.float16).astype(np.float32)
    return all(
        np.where(np.isnan(every), np.isnan(found), found.view("u4") == every.view("u4")).all()
        for found in (floats, narrowed)
    )


async def _subgroup_size(device: Device) -> int:
    """0 unless each subgroup is that many consecutive threads."""
    found = np.zeros((_THREADS, 2), np.uint32)
    await _probe(device, device.adapter.enable_subgroups + _SUBGROUP_PROBE, 1, found)
    size, following = int(found[0, 0]), np.arange(1, _THREADS + 1)
    is_right = (found[:, 0] == size) & (
        (found[:, 1] == following) | (following % max(1, size) == 0)
    )
    return size if is_right.all() else 0
