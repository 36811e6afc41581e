"""The programs that test the runtime, through exported modules. KERNELPAD_EXPORT_ALL=1 runs all."""

import os
import re

import numpy as np
import pytest
from playwright.sync_api import Error

import kernelpad
from kernelpad.benchmark.cases import Case
from kernelpad.benchmark.mlir import program
from kernelpad.executable.target import Adapter, Limits
from kernelpad.export.targets import ANY, Audience, with_subgroups
from tests.cases.atomics import ATOMIC_CASES
from tests.cases.endless import ENDLESS, STUCK, marked_line
from tests.cases.kernels import CASES
from tests.cases.limits import LIMIT_CASES
from tests.cases.strays import STRAYS
from tests.generators.attentions import make_attention
from tests.generators.nests import make_nest
from tests.programs import PROGRAMS, check_output, name_of

KERNELS = CASES | LIMIT_CASES | ATOMIC_CASES
FUSED = "fused steps=2 threads=4x4 rows=1 chunk=16 prefetch=1 unroll=3 subgroups=yes"


def sample(cases, one_in):
    return [*cases][:: 1 if os.environ.get("KERNELPAD_EXPORT_ALL") else one_in]


HELPED = [path for path in PROGRAMS if re.search("print|helpers|runtime", path.stem)]


@pytest.mark.parametrize("path", sorted({*sample(PROGRAMS, 6), *HELPED}), ids=name_of)
def test_prints_what_a_run_does(modules, path):
    program = kernelpad.compile(source := path.read_text())
    printed = modules.script(modules.export(program), "return (await program.run()).stdout")
    check_output(source, printed)
    if path.parent.name == "host":  # Two GPUs may differ in a last digit.
        assert re.sub(r"0x\w+", "", printed) == re.sub(r"0x\w+", "", program.run().stdout)


@pytest.mark.parametrize("name", sample(KERNELS, 8))
def test_a_lone_kernel_gives_numpys_answer(modules, name):
    case = KERNELS[name]
    case.check(modules.call(case.source, case.inputs(), grid=case.grid, block=case.block)[0])


@pytest.mark.parametrize("name", sample(STRAYS, 6))
def test_a_stray_access_fails_on_its_line(modules, name):
    case = STRAYS[name]
    with pytest.raises(Error, match=f"line {case.line}: .*{re.escape(case.says)}"):
        modules.call(case.source, case.inputs)


@pytest.mark.parametrize("name", sample(STUCK | ENDLESS, 100))
def test_a_loop_that_would_never_end_fails_on_its_line(modules, name):
    case = (STUCK | ENDLESS)[name]
    with pytest.raises(Error, match=f"line {marked_line(case)}: this loop"):
        modules.call(case.source, case.inputs(), grid=case.grid, block=case.block)


@pytest.mark.parametrize("seed", sample(range(60), 15))
def test_any_nest_gives_numpys_answer(modules, seed):
    nest = make_nest(seed)
    arrays, _ = modules.call(nest.source, nest.arguments, is_fixed=bool(seed % 2))
    np.testing.assert_array_equal(arrays[0], nest.expected)


def test_the_schedules_of_a_gpu_run_at_the_default_limits(modules):
    source, arrays, expected = make_attention(6)
    _, (found,) = modules.call(source, arrays, audiences=[ANY])
    np.testing.assert_allclose(found, expected, 1e-4, 1e-5)


def test_subgroups_are_used_only_where_they_exist(modules):
    """SwiftShader's have four lanes. The shared device was asked for no feature."""
    case, adapter = Case.parse("heat-40x200-o2"), Adapter("", Limits())
    source = program(case).replace("  %end:2", f"// kernelpad.schedule: {FUSED}\n  %end:2")
    audiences = [Audience(with_subgroups(adapter, lanes)) for lanes in (32, 4)] + [ANY]
    arrays = case.random_arrays()
    path = modules.write(source, audiences=audiences)
    found = modules.script(
        path,
        """const own = await module.load(), outcomes = [];
        const real = GPUDevice.prototype.createShaderModule;
        for (const each of [program, own]) {
          const arrays = given.map((values) => new Float32Array(values));
          let shuffles = false;
          each.device.createShaderModule = function (source) {
            shuffles ||= source.code.includes("subgroupShuffle");
            return real.call(this, source);
          };
          await each.run(...arrays, 13);
          delete each.device.createShaderModule;
          outcomes.push([shuffles, arrays.map(list)]);
        }
        own.dispose();
        return outcomes;""",
        [array.ravel().tolist() for array in arrays],
    )
    assert [shuffles for shuffles, _ in found] == [False, True]
    for _, values in found:
        np.testing.assert_allclose(values, np.reshape(case.reference(arrays, 13), (2, -1)), 1e-4)
