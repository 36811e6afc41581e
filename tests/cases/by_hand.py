"""Drives the WGSL that is shown as its reader would: by its comments, on buffers of plain bytes."""

import math
import re
import struct
from itertools import count

import numpy as np

import kernelpad
from kernelpad.benchmark.cases import Case
from kernelpad.benchmark.mlir import program
from kernelpad.runtime.steps import complete
from tests.programs import EXAMPLES

_ids = count(1 << 30)


def dispatch(device, wgsl, arrays, **scalars):
    """Runs the first kernel once. `arrays` has its buffers by name, and gets their contents."""

    def evaluate(formula):
        known = {
            "ceil": math.ceil,
            "size": lambda array, axis: array.shape[axis],
            "stride": lambda array, axis: array.strides[axis] // array.itemsize,
        }
        return eval(formula.replace("%", ""), known | arrays | scalars)

    name, grid = re.search(r"// (\w+): dispatch (.*) workgroups", wgsl).groups()
    names = re.findall(r"//   binding \d+, (\w+): ", wgsl)
    data = [arrays[each].tobytes() for each in names]
    modes = re.findall(r"var<storage, (\w+)>", wgsl)
    kinds = ["storage" if mode == "read_write" else "read-only-storage" for mode in modes]
    if members := re.findall(r"//     (\w+) = (.*)", wgsl):
        formats = ["f" if f"  {member}: f32," in wgsl else "i" for member, _ in members]
        words = struct.pack("".join(formats), *(evaluate(formula) for _, formula in members))
        data, kinds = [*data, words + bytes(-len(words) % 16)], [*kinds, "uniform"]

    pipeline, group, launch, *buffers = (next(_ids) for _ in range(3 + len(data)))
    commands = [("pipeline", pipeline, wgsl, name, {}, kinds)]
    for buffer, contents in zip(buffers, data, strict=True):
        commands += [("buffer", buffer, len(contents)), ("write", buffer, 0, memoryview(contents))]
    commands += [
        ("group", group, pipeline, list(zip(buffers, map(len, data), strict=True))),
        ("launch", launch, pipeline, group, [0] * bool(members), *map(evaluate, grid.split(" x "))),
        ("run", [launch], None),
    ]
    complete(device.submit(commands))
    for buffer, each in zip(buffers, names, strict=False):
        complete(device.read(buffer, 0, arrays[each].data.cast("B")))
    complete(device.submit([("destroy", each) for each in (pipeline, group, launch, *buffers)]))


def noise(*shape):
    return np.random.default_rng(math.prod(shape)).random(shape, np.float32)


def heat_example(device):
    now, after = noise(258, 258), np.zeros((258, 258), np.float32)
    wgsl = kernelpad.compile(EXAMPLES[0].read_text()).wgsl
    dispatch(device, wgsl, {"now": now, "next": after}, rate=0.2)
    around = now[:-2, 1:-1] + now[2:, 1:-1] + now[1:-1, :-2] + now[1:-1, 2:]
    inner = now[1:-1, 1:-1] + 0.2 * (around - 4 * now[1:-1, 1:-1])
    np.testing.assert_allclose(after, np.pad(inner, 1), atol=1e-6)


def stencils(device):
    for name in ("heat-35x61-o2", "heat-32x56-o8", "heat-9x10x17-o2"):
        case = Case.parse(name)
        now, after = case.random_arrays()
        expected = case.reference([now, after], 1)
        dispatch(device, kernelpad.compile(program(case)).wgsl, {"now": now, "next": after})
        np.testing.assert_allclose([now, after], expected, atol=1e-5)


def odd_and_open_sizes(device):
    for type, shape in [("37x21", (37, 21)), ("3x64", (3, 64)), ("?x?", (5, 23))]:
        wgsl = kernelpad.compile(f"""
            !a = memref<{type}xf32>
            func.func @scale(%x: !a, %y: !a, %gain: f32) {{
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %rows = memref.dim %x, %c0 : !a
              %columns = memref.dim %x, %c1 : !a
              scf.parallel (%i, %j) = (%c0, %c0) to (%rows, %columns) step (%c1, %c1) {{
                %twice = arith.addf %gain, %gain : f32
                %0 = memref.load %x[%i, %j] : !a
                %1 = arith.mulf %0, %twice : f32
                memref.store %1, %y[%i, %j] : !a
              }}
              return
            }}""").wgsl
        x, y = noise(*shape), np.zeros(shape, np.float32)
        dispatch(device, wgsl, {"x": x, "y": y}, gain=1.5)
        np.testing.assert_array_equal(y, 3 * x)


CASES = [heat_example, stencils, odd_and_open_sizes]
