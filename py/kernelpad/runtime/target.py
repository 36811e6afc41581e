"""Describes a device to the compiler, which takes running a shader where it has subgroups."""

from weakref import WeakKeyDictionary

import numpy as np

from kernelpad.executable.target import Target
from kernelpad.runtime.device import Device
from kernelpad.runtime.memory import WORD
from kernelpad.runtime.queue import Queue

_THREADS = 128
_PROBE = f"""
@group(0) @binding(0) var<storage, read_write> found: array<vec2u>;

@compute @workgroup_size({_THREADS})
fn probe(
  @builtin(local_invocation_index) thread: u32,
  @builtin(subgroup_size) size: u32,
) {{
  found[thread] = vec2u(size, subgroupShuffleDown(thread, 1u));
}}
"""
_known: WeakKeyDictionary[Device, int] = WeakKeyDictionary()


async def target_of(device: Device, *, probes: bool) -> Target:
    """Unless it `probes`, the device is described as having no subgroups."""
    adapter, size = device.adapter, 0
    if probes and adapter.subgroups:
        if device not in _known:
            _known[device] = min(adapter.subgroups, await _subgroup_size(Queue(device)))
        size = _known[device]
    return Target(adapter, size, frozenset(device.tunings.items()))


async def _subgroup_size(queue: Queue) -> int:
    """0 unless each subgroup is that many consecutive threads."""
    found = np.zeros((_THREADS, 2), np.uint32)
    code = queue.device.adapter.enable_subgroups + _PROBE
    buffer = queue.create("buffer", found.size * WORD)
    pipeline = queue.create("pipeline", code, "probe", {}, ["storage"])
    group = queue.create("group", pipeline, [(buffer, found.size * WORD)])
    queue.add("run", [queue.create("launch", pipeline, group, [], 1, 1, 1)], None)
    await queue.read(buffer, 0, found.data.cast("B"))
    await queue.close()
    size, following = int(found[0, 0]), np.arange(1, _THREADS + 1)
    is_right = (found[:, 0] == size) & (
        (found[:, 1] == following) | (following % max(1, size) == 0)
    )
    return size if is_right.all() else 0
