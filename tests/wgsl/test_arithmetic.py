"""Every arith, math and index op gives MLIR's answer, in kernels on wgpu and in host code."""

import numpy as np
import pytest

import kernelpad
from tests.cases.arithmetic import mlir_runner
from tests.cases.arithmetic.cases import DTYPES, LOOPS, Program
from tests.cases.arithmetic.suites import HOST_SUITES, KERNEL_SUITES, suites


def run(program):
    return kernelpad.compile(program.text).run(*program.arrays.values())


@pytest.mark.parametrize(("suite", "place"), KERNEL_SUITES)
def test_kernels(suite, place):
    program = Program.of_suite(suite, place)
    compiled = kernelpad.compile(program.text, **program.options)
    assert ("array<vec4" in compiled.wgsl) == (place == "parallel")
    assert compiled.run(*program.arrays.values()).dispatches > 0
    assert program.faults() == []


@pytest.mark.parametrize("type", ["f32", "f64"])
def test_accuracy(type):
    program = Program.of_many_samples(type)
    assert run(program).dispatches > 0
    print(program.report())
    assert program.faults() == []


@pytest.mark.parametrize("suite", [name for name in HOST_SUITES if "constants" not in name])
def test_the_reference(suite):
    """In a launch, but held to the host's standard: a 64-bit index, subnormals and fused fma."""
    program = Program(*suites("host")[suite], "reference")
    kernelpad.compile(program.text).run(*program.arrays.values(), device="cpu")
    assert program.faults() == []


@pytest.mark.parametrize("suite", HOST_SUITES)
def test_host_code(suite):
    program = Program.of_suite(suite, "host")
    assert run(program).dispatches == 0
    assert program.faults() == []


@pytest.mark.parametrize(
    ("type", "operands", "answer"),
    [
        ("f64", (1 + 2**-30, 1 - 2**-30, -1.0), -(2**-60)),
        # Halfway between two floats but for an addend that f64 would lose.
        ("f32", (1 + 2**-12, 1 + 2**-12, 2**-80), 1 + 2**-11 + 2**-23),
    ],
)
def test_the_host_rounds_fma_once(type, operands, answer):
    text = f"""
    func.func @fused(%a: {type}, %b: {type}, %c: {type}) -> {type} {{
      %r = math.fma %a, %b, %c : {type}
      func.return %r : {type}
    }}"""
    assert list(kernelpad.compile(text).run(*operands).results) == [answer]


# MLIR's CPU code ignores the rounding mode.
@pytest.mark.parametrize(
    "suite", [name for name in HOST_SUITES if " constants" not in name and "modes" not in name]
)
def test_mlir_agrees_with_the_oracle(suite):
    ops, count = suites("host")[suite]
    program = Program(filter(mlir_runner.can_run, ops), count, "host")
    mlir_runner.run(program, libm="functions" in suite)
    assert program.faults() == []


@pytest.mark.parametrize("f64", ["exact", "f32"])
def test_scalars_of_every_type_reach_a_kernel(f64):
    scalars = {"i8": -100, "f64": 0.1, "i16": -300, "i64": -(2**40), "f16": -1.5, "bf16": 2.0**100}
    parameters = ", ".join(f"%x_{t}: {t}, %out_{t}: memref<1x{t}>" for t in scalars)
    body = "\n".join(
        f"""%twice_{t} = arith.add{"f" if "f" in t else "i"} %x_{t}, %x_{t} : {t}
        memref.store %twice_{t}, %out_{t}[%i] : memref<1x{t}>"""
        for t in scalars
    )
    text = f"""func.func @double({parameters}) {{
      %one = arith.constant 1 : index
      %count = arith.constant 1 : index
      {LOOPS["launch"].format(body=body)}
      func.return
    }}"""
    outputs = [np.zeros(1, DTYPES[t]) for t in scalars]
    arguments = [each for pair in zip(scalars.values(), outputs, strict=True) for each in pair]
    assert kernelpad.compile(text, f64=f64).run(*arguments).dispatches == 1
    fifth = 0.2 if f64 == "exact" else float(np.float32(0.2))
    assert [each.item() for each in outputs] == [56, fifth, -600, -(2**41), -3.0, 2.0**101]
