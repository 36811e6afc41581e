"""Holds a device, or the CPU reference, to what mlir-runner makes of a program's twin."""

from collections import defaultdict
from functools import cache, partial

import numpy as np

from kernelpad.calls.opening import open_session
from kernelpad.check.run import check
from kernelpad.compiler import Lowered, compile_text
from kernelpad.ir.unit import Options
from kernelpad.read.entries import find_entries
from kernelpad.runtime.cpu import Cpu
from kernelpad.runtime.steps import complete
from tests.generators.random_kernels.expressions import FLOATS
from tests.generators.random_kernels.program import generate
from tests.support.mlir_tools import mlir_opt, mlir_runner

STRICT = Options(float="strict")
_TO_LLVM = [  # Without --arith-expand, whose maximumf and minimumf miss the sign of zero.
    *(
        "--convert-arith-to-llvm",
        "--convert-scf-to-cf",
        "--expand-strided-metadata",
        "--lower-affine",
    ),
    *("--convert-vector-to-llvm", "--convert-to-llvm", "--reconcile-unrealized-casts"),
]


def _printer(element):
    """Prints each element as an i64: a float as the bits of an f64."""
    steps = {"i64": [], "i1": [("extui", "i64")], "index": [("index_cast", "i64")]}
    steps |= dict.fromkeys(FLOATS, (("extf", "f64"), ("bitcast", "i64")))
    lines, type = [], element
    for name, target in steps.get(element, [("extsi", "i64")]):
        if target != type:
            lines.append(f"%{target} = arith.{name} %{type} : {type} to {(type := target)}")
    return f"""func.func @print_{element}(%array: memref<?x{element}>) {{
        %zero = arith.constant 0 : index
        %one = arith.constant 1 : index
        %size = memref.dim %array, %zero : memref<?x{element}>
        scf.for %at = %zero to %size step %one {{
          %{element} = memref.load %array[%at] : memref<?x{element}>
          {" ".join(lines)}
          vector.print %i64 : i64
        }}
        return
    }}"""


def answers(programs):
    """The results of each program, from one run of mlir-runner."""
    elements = sorted({array.element for program in programs for array in program.results})
    calls = [f"func.call @seed{program.seed}() : () -> ()" for program in programs]
    parts = [*map(_printer, elements), *(program.twin for program in programs)]
    text = "\n".join([*parts, "func.func @main() {", *calls, "return }"])
    numbers = iter(mlir_runner(mlir_opt(_TO_LLVM, text)).split())
    found = [
        [np.array([int(next(numbers)) for _ in range(a.size)], np.int64) for a in program.results]
        for program in programs
    ]
    assert next(numbers, None) is None
    return found


def compiled(program):
    """For the reference, and for a device. Parsing is costly, so they share that and lowering."""
    lowered = []

    def observe(phase, name, summary, module):
        if (phase, name) == ("lower", "simplify"):
            lowered.append(module.clone())

    shaders = compile_text(program.text, STRICT, observe)
    (module,) = lowered
    entries = find_entries(module, defaultdict(str))
    return Lowered(program.text, STRICT, module, entries, [], []), shaders


def on_device(compiled, device):
    async def run():
        session = open_session(compiled, compiled.entry(None), [], device, print)
        try:
            await session.call()
            await session.finish()
            assert session.machine.queue.dispatches
            return [await session.read(view) for view in session.results]
        finally:
            await session.close()

    return complete(run())


def on_reference(lowered):
    """With the search for faults, which must find none."""
    report = complete(check(lowered, lowered.entry(None), [], Cpu()))
    assert not report.diagnostics, report.diagnostics
    return report.values


def faults(program, expected, devices):
    """For each engine, by its name. The reference has None for a device."""
    forms = cache(partial(compiled, program))
    for engine, device in devices.items():
        try:
            lowered, shaders = forms()
            actual = on_device(shaders, device) if device else on_reference(lowered)
            yield engine, differences(program, expected, actual)
        except Exception as failure:  # A crash is a finding, and the other engines still count.
            yield engine, [repr(failure)]


def check_seeds(seeds, **devices):
    programs = [generate(seed) for seed in seeds]
    for program, expected in zip(programs, answers(programs), strict=True):
        for engine, found in faults(program, expected, devices):
            assert not found, f"seed {program.seed}, {engine}"


def differences(program, expected, actual):
    """Bit for bit, but that any NaN will do for another."""
    found = []
    for array, wanted, got in zip(program.results, expected, actual, strict=True):
        if array.element in FLOATS:
            wanted, got = wanted.view(np.float64), got.astype(np.float64)
            wrong = (wanted.view(np.int64) != got.view(np.int64)) & ~(
                np.isnan(wanted) & np.isnan(got)
            )
        else:
            wrong = wanted != got
        if wrong.any():
            at = wrong.argmax()
            found.append(f"{array}[{at}] is {got[at]}, not {wanted[at]} ({wrong.sum()} differ)")
    return found
