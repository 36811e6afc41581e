"""Plans for GPUs that are not here, and holds the plans to those GPUs' budgets."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest

import kernelpad
from kernelpad.benchmark.noise import Noise
from kernelpad.benchmark.problems import parse
from kernelpad.runtime.device import for_metal, vendor_in
from kernelpad.runtime.native import native_device
from kernelpad.schedule.profiles import CAUTIOUS, profile_of
from kernelpad.schedule.schedules import Fused, Tiled, Tree, as_text
from kernelpad.schedule.situation import Capacity
from kernelpad.schedule.steps import cost as fusion_cost
from kernelpad.schedule.steps.exchange import Exchange
from tests.cases.kernels import CASES
from tests.cases.limits import LIMIT_CASES
from tests.cases.schedules import vector_times_matrix
from tests.examples.running import EXAMPLES
from tests.support.choices import choices_of

H100 = Capacity(1024, 48 << 10, 32, profile_of("nvidia"))
# In Chrome, with subgroups and all its threads, and in Safari.
M1S = [
    Capacity(1024, 32 << 10, 32, profile_of("apple")),
    Capacity(256, 32 << 10, 0, profile_of("apple")),
]
BENCHMARKS = {
    "heat-2048x2048-o2": [
        "fused steps=10 threads=32x4 rows=1 chunk=26 prefetch=3 unroll=3 subgroups=yes"
    ],
    "heat-2048x2048-o8": [
        "fused steps=3 threads=32x4 rows=1 chunk=26 prefetch=2 unroll=9 subgroups=yes"
    ],
    "heat-8192x8192-o2": [
        "fused steps=10 threads=128x1 rows=1 chunk=357 prefetch=3 unroll=3 subgroups=no"
    ],
    "heat-8192x8192-o4": [
        "fused steps=6 threads=128x1 rows=1 chunk=357 prefetch=2 unroll=5 subgroups=no"
    ],
    "heat-8192x8192-o8": [
        "fused steps=3 threads=128x1 rows=1 chunk=357 prefetch=2 unroll=9 subgroups=no"
    ],
    "heat-512x512x512-o2": [
        "fused steps=4 threads=16x16 rows=3 chunk=512 prefetch=1 unroll=3 subgroups=yes"
    ],
    "heat-512x512x512-o8": [],
    "wave-2048x2048-o2": [
        "fused steps=8 threads=32x4 rows=1 chunk=40 prefetch=2 unroll=8 subgroups=yes"
    ],
    "wave-2048x2048-o8": [
        "fused steps=3 threads=32x4 rows=1 chunk=40 prefetch=2 unroll=9 subgroups=yes"
    ],
    "wave-512x512x512-o8": [],
    "matmul-4096": ["tiled threads=16x8 outputs=8x8 depth=16"],
    "sum-67108864": ["tree threads=256 groups=1024 unroll=8"],
}


def picks(loops, target):
    offers = ([(p, s) for p in w.problems for s in [*p.worthwhile(target)][:1]] for w in loops)
    return [each[0] for each in offers if each]


def check_on_an_m1(loops):
    for problem, schedule in (pick for m1 in M1S for pick in picks(loops, m1)):
        if isinstance(schedule, Fused):
            for dispatch in problem.round(schedule.steps):
                pipeline = problem.pipeline(dispatch.start, schedule.steps, schedule.prefetch)
                assert fusion_cost.registers(pipeline, schedule) <= 128
                assert Exchange(pipeline, schedule).bytes <= 16 << 10
        elif isinstance(schedule, Tiled):
            assert problem.layout(schedule).registers <= 128
        assert np.prod(schedule.threads) <= 256


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_benchmark_fits_an_m1_and_keeps_its_schedule_on_an_h100(name):
    problem = parse(name)
    loops = choices_of(problem.text, [*map(Noise, range(len(problem.shapes))), 1200])
    check_on_an_m1(loops)
    assert [as_text(schedule) for _, schedule in picks(loops, H100)] == BENCHMARKS[name]
    if name in ("heat-8192x8192-o2", "matmul-4096"):
        assert all(picks(loops, m1) for m1 in M1S)


@pytest.mark.parametrize("side", [64, 127, 255, 256, 513])
def test_a_small_product_gets_tiles_too_and_shares_out_its_terms(side):
    problem = parse(f"matmul-{side}")
    loops = choices_of(problem.text, [*map(Noise, range(len(problem.shapes))), 1])
    check_on_an_m1(loops)
    ((_, schedule),) = picks(loops, H100)
    assert isinstance(schedule, Tiled) and schedule.slices * schedule.groups > 1


@pytest.mark.parametrize(
    ("terms", "columns", "launches"), [(768, 2304, 1), (3072, 768, 1), (16384, 64, 2)]
)
def test_columns_take_a_second_launch_only_if_they_are_long(terms, columns, launches):
    loops = choices_of(vector_times_matrix(terms, columns).source)
    for target in (H100, *M1S):
        ((_, schedule),) = picks(loops, target)
        assert isinstance(schedule, Tree) and 1 + (schedule.groups > 1) == launches


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_fits_an_m1(name):
    check_on_an_m1(choices_of(EXAMPLES[name].source))


@pytest.mark.parametrize(
    ("description", "vendor"),
    [
        ("Apple M1 (IntegratedGPU) via Metal", "apple"),
        ("NVIDIA H100 80GB HBM3 (DiscreteGPU) via Vulkan", "nvidia"),
        ("Radeon RX 580 Series", "amd"),
        ("Intel(R) UHD Graphics 620", "intel"),
        ("qualcomm adreno-7xx", ""),
    ],
)
def test_only_an_unknown_vendor_gets_the_cautious_profile(description, vendor):
    assert vendor_in(description) == vendor
    assert (profile_of(vendor) is CAUTIOUS) == (not vendor)


LARGE = {n: c for n, c in (CASES | LIMIT_CASES).items() if 256 < math.prod(c.block) <= 1024}


@pytest.mark.parametrize("name", [*LARGE][::3])
def test_a_large_block_runs_in_256_threads_on_metal(name, monkeypatch):
    case, device, sizes = LARGE[name], native_device(), []
    make = device._do_pipeline

    def note(id, code, entry_point, constants, kinds):
        fixed = re.findall(r"\b\d+", re.search(r"@workgroup_size\((.*?)\)", code)[1])
        sizes.append(math.prod([*map(int, fixed), *constants.values()]))
        make(id, code, entry_point, constants, kinds)

    limits = for_metal(device.adapter.limits)
    monkeypatch.setattr(device, "adapter", replace(device.adapter, limits=limits))
    monkeypatch.setattr(device, "_do_pipeline", note)
    kernelpad.compile(case.source).run(*(arrays := case.inputs()), grid=case.grid, block=case.block)
    case.check(arrays)
    assert 128 < max(sizes) <= 256
