"""Runs on the real device, under a clock that gives each workgroup the time that a test chooses."""

import math
from dataclasses import replace

import numpy as np
import pytest

import kernelpad
from kernelpad.compiler import compile_text
from kernelpad.executable.target import Adapter
from kernelpad.ir.launches import launches_in
from kernelpad.legalize.effort import effort_of
from kernelpad.runtime import native
from kernelpad.runtime.grids import next_box
from kernelpad.runtime.pacing import BATCH_SECONDS, pacer_of
from tests.cases.kernels import Case
from tests.cases.schedules import CASES


class Clocked:
    """As in the page, three batches may still be running when a submit returns."""

    def __init__(self, device):
        self.adapter = replace(device.adapter, is_software=False, name="a small GPU", subgroups=0)
        self.tunings, self.pause, self._device = {}, device.pause, device
        self.seconds = lambda groups: 0  # Of a dispatch.
        self.now, self._ends, self._groups = 0, [], {}
        self.start_counting()
        pacer_of(self).clock = lambda: self.now

    def start_counting(self):
        self.batches, self.queued, self.waits = [], 0, 0

    @property
    def running(self):
        return sum(end > self.now for end in self._ends)

    async def submit(self, commands):
        await self._device.submit(commands)
        self._groups |= {c[1]: math.prod(c[-3:]) for c in commands if c[0] == "launch"}
        self.now += 2 * sum(c[0] == "pipeline" and not self._ends for c in commands)  # Compiling.
        times = [self.seconds(self._groups[n]) for c in commands if c[0] == "run" for n in c[1]]
        self.batches += [sum(times)] * bool(times)
        self._ends = [*self._ends[-3:], max([self.now, *self._ends]) + sum(times)]
        self.queued = max(self.queued, self._ends[-1] - self.now)
        self.now = max([self.now, *self._ends[:-3]])

    async def wait(self):
        self.waits += 1
        await self.finish()

    async def finish(self):
        self.now = max([self.now, *self._ends])
        return await self._device.finish()

    async def read(self, *where):
        await self.finish()
        await self._device.read(*where)


@pytest.fixture
def device(monkeypatch):
    clocked = Clocked(native.native_device())
    monkeypatch.setattr(native, "native_device", lambda: clocked)
    return clocked


COUNTED = "scf.for %k = %c0 to %trips step %c1 iter_args(%z = %x) -> f32 {"
LOADED = """memref.load %ends[%c0] : memref<1xindex>
      %y = scf.for %k = %c0 to %end step %c1 iter_args(%z = %x) -> f32 {"""


def counting(grid, loop=COUNTED):
    """Each step adds its own number to each block's element. The loop is there for its cost."""
    shape = "x".join(map(str, grid[::-1]))
    return kernelpad.compile(f"""!a = memref<{shape}xi32>
func.func @main(%a: !a, %steps: index, %trips: index, %ends: memref<1xindex>, %x: f32) {{
  %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %c64 = arith.constant 64 : index
  {"  ".join(f"%n{axis} = arith.constant {n} : index" for axis, n in enumerate(grid))}
  scf.for %t = %c0 to %steps step %c1 {{
    gpu.launch blocks(%i, %j, %l) in (%gx = %n0, %gy = %n1, %gz = %n2)
               threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {{
      %first = arith.cmpi eq, %tx, %c0 : index
      scf.if %first {{
        %number = affine.apply affine_map<(i, j, l)[w, h] -> (i + w * (j + h * l))>
          (%i, %j, %l)[%gx, %gy]
        %own = arith.index_cast %number : index to i32
        %old = memref.atomic_rmw addi %own, %a[%l, %j, %i] : (i32, !a) -> i32
      }}
      %never = arith.cmpf olt, %x, %x : f32
      scf.if %never {{
        {"%y" if loop == COUNTED else "%end"} = {loop}
          %w = arith.mulf %z, %z : f32
          scf.yield %w : f32
        }}
        %whole = arith.fptosi %y : f32 to i32
        memref.store %whole, %a[%c0, %c0, %c0] : !a
      }}
      gpu.terminator
    }}
  }}
  return
}}""")


def count(program, grid, steps, trips):
    counts = np.zeros(grid[::-1], np.int32)
    result = program.run(counts, steps, trips, np.zeros(1, np.int64), 1.0)
    assert counts.ravel().tolist() == [steps * n for n in range(counts.size)]
    assert result.dispatches == steps


@pytest.mark.parametrize("each", [4e-4, 2e-3, 3e-2, 0.15])
def test_a_time_loop_starts_small_and_settles_on_short_submits(device, each):
    device.seconds = lambda _: each
    count(counting(grid := (4, 1, 1)), grid, 1000, max(10**6, int(each * 3e8)))
    assert device.batches[0] < 4 * BATCH_SECONDS + each
    assert BATCH_SECONDS / 4 <= np.median(device.batches) <= 2 * BATCH_SECONDS + each
    assert device.queued < 1


def test_a_loop_whose_trips_are_data_is_tried_once_before_more_are_sent(device):
    device.seconds = lambda _: 0.4
    count(counting(grid := (4, 1, 1), LOADED), grid, 20, 0)
    assert device.batches == [0.4] * 20
    assert device.queued < 1


@pytest.mark.parametrize("grid", [(2000, 1, 1), (50, 7, 6), (3, 5, 150)])
def test_a_first_launch_of_seconds_is_sliced(device, grid):
    device.seconds = lambda groups: 1e-3 * groups
    count(counting(grid), grid, 2, 2 * 10**6)
    assert max(device.batches) < 2 * BATCH_SECONDS
    assert len(device.batches) < 200


def test_a_first_launch_whose_trips_are_data_is_sliced(device):
    device.seconds = lambda groups: 1e-3 * groups
    count(counting(grid := (2000, 1, 1), LOADED), grid, 2, 0)
    assert max(device.batches) < 2 * BATCH_SECONDS


def test_a_launch_that_turns_out_slow_is_sliced_from_then_on(device):
    device.seconds = lambda groups: 1e-3 * groups
    count(counting(grid := (900, 1, 1)), grid, 3, 10**5)
    assert device.batches[0] > 0.5
    assert max(device.batches[1:]) < 2 * BATCH_SECONDS


def test_slices_widen_until_they_fill_a_large_device(device):
    device.seconds = lambda groups: 0.08 * math.ceil(groups / 1000)
    count(program := counting(grid := (8000, 1, 1)), grid, 1, 10**7)
    assert sum(device.batches) < 3 * device.seconds(8000)
    device.start_counting()
    count(program, grid, 1, 10**7)
    assert sum(device.batches) < 2 * device.seconds(8000)


@pytest.mark.parametrize(("steps", "trips"), [(1, 10**6), (30, 10**4)])
def test_a_warm_call_of_milliseconds_is_one_submit_and_no_wait(device, steps, trips):
    device.seconds = lambda groups: 2e-6 * groups / steps
    count(counting(grid := (2000, 1, 1)), grid, steps, trips)
    assert len(device.batches) > 1
    device.start_counting()
    count(counting(grid), grid, steps, trips)
    assert (len(device.batches), device.waits) == (1, 0)


@pytest.mark.parametrize("name", ["heat-o2-even", "matmul", "trees"])
def test_a_schedule_still_runs_where_every_launch_is_sliced(device, name, monkeypatch):
    monkeypatch.setattr(Adapter, "fewest_blocks", lambda *_: 1)
    monkeypatch.setattr(Adapter, "assumed_rate", 1)
    pacer_of(device).__init__(device.adapter, lambda: device.now)
    device.seconds, case = lambda groups: groups, CASES[name]()
    result = kernelpad.compile(case.source).run(*(arguments := case.inputs()))
    case.check(arguments, result.dispatches)
    assert len(device.batches) > result.dispatches


def test_a_sliced_kernel_need_not_know_its_block(device):
    body = """%end = memref.load %a[%c0] : !a
      %one = arith.constant 1 : i32
      scf.for %k = %one to %end step %one : i32 {
        %old = memref.atomic_rmw addi %end, %a[%c1] : (i32, !a) -> i32
      }"""
    case = Case(body, {"a": ("i32", [2, 0], [2, 2 * 6400])}, (100,), (64,))
    kernelpad.compile(case.source).run(*(arrays := case.inputs()), grid=case.grid, block=case.block)
    case.check(arrays)
    assert len(device.batches) > 1


@pytest.mark.parametrize("seed", range(20))
def test_slices_cover_a_grid_once(seed):
    random = np.random.default_rng(seed)
    grid, largest = (random.integers(1, 9, 3).tolist() for _ in range(2))
    visits, done = np.zeros(grid, int), 0
    while done < visits.size:
        base, shape = next_box(grid, done, wanted := int(random.integers(1, 90)), largest)
        assert math.prod(shape) <= wanted and all(map(int.__le__, shape, largest))
        visits[tuple(slice(at, at + n) for at, n in zip(base, shape, strict=True))] += 1
        done += math.prod(shape)
    assert (visits == 1).all()


def effort(bounds, type="f32", grid=1, length=1000):
    body = f"""%x = memref.load %a[%c0] : !a
      %length = memref.dim %a, %c0 : !a
      %y = scf.for %k = {bounds} iter_args(%z = %x) -> {type} {{
        %w = arith.mulf %z, %z : {type}
        scf.yield %w : {type}
      }}
      memref.store %y, %a[%c0] : !a"""
    source = Case(body, {"a": (type, [0], None)}, (), ()).source.replace("<1x", "<?x")
    compiled = compile_text(source)
    found = effort_of(next(iter(launches_in(compiled.module))), compiled.options)
    return found.of_a_thread((grid, 1, 1), (10, 1, 1), [(length,)])


def test_the_estimate_counts_run_time_trips_and_the_cost_of_f64():
    whole, is_guessed = effort("%c0 to %length step %c1", length=10**6)
    assert not is_guessed and 10**6 < whole < 4 * 10**6
    assert effort("%t to %length step %n", length=10**6)[0] == pytest.approx(whole / 10, 0.01)
    assert effort("%c0 to %g step %c1", grid=10**5)[0] == pytest.approx(whole, 0.01)
    assert effort("%c0 to %length step %c1", "f64", length=10**6)[0] > 20 * whole
