"""What the runtime has once in Python and once in JavaScript must agree."""

import random
from pathlib import Path

import numpy as np

import kernelpad.export
from kernelpad.executable.layout import LayoutPlan
from kernelpad.export.javascript import Code, literal
from kernelpad.export.linker import link
from kernelpad.ir.printf import format_values
from kernelpad.ir.scalars import fit, to_bits
from kernelpad.runtime.formatting import as_c

FILES = sorted(Path(kernelpad.export.__file__).with_name("runtime").glob("*.js"))
FLOATS = [0.0, -0.0, 0.5, 2.5, 1234565.0, 999999.5, 1e-5, 1e16, 1e22, 5e-324, 65520.0, 3e-8]
FLOATS += [float("inf"), float("-inf"), float("nan"), 0.0001, 100000.0, 1.7976931348623157e308]
FLOATS += (np.random.default_rng(0).standard_normal(40) * 10.0 ** np.arange(-20, 20)).tolist()


def results(modules, function, cases):
    script = f"return {literal(cases)}.map({function});"
    return modules.page.evaluate(f"() => {{ {link(FILES, script)}\n{script} }}")


def test_layouts(modules):
    shapes = [(rows, row) for rows in (1, 300, 5000) for row in (*range(70), 258, 399, 1000)]
    found = results(
        modules,
        "(shape) => ((l) => [...Object.values(l), layoutSize(l), distance(l, -1000)])"
        "(plannedLayout({ 258: 1, 7: 35, any: 0 }, shape))",
        [shape for shape in shapes if shape[1]],
    )
    layouts = [LayoutPlan({258: 1, 7: 35, None: 0}).layout(shape) for shape in shapes if shape[1]]
    assert found == [[*each, each.size, each.distance(-1000)] for each in layouts]


def test_printf(modules):
    choose, cases = random.Random(0).choice, []
    for _ in range(1500):
        start = "%" + choose(["", "-", "+", " ", "0", "#", "+0"]) + choose(["", "9", ".0", "12.3"])
        cases.append((start + choose("fFeEgG"), choose(FLOATS), "f64"))
        whole, type = choose([0, 65, -1, 300, -(2**31)]), choose(["i32", "i64"])
        cases.append((start + choose(["", "h", "hh", "l"]) + choose("diuoxXc"), whole, type))
    sent = [(f, Code(f"{x}n") if type[0] == "i" else x, type) for f, x, type in cases]
    found = results(modules, "([format, x, type]) => formatValues(format, [x], [type])", sent)
    assert found == [format_values(format, [x], [type]) for format, x, type in cases]


def test_floats(modules):
    found = results(
        modules, '(x) => [asC(x, "f64"), asPython(x, "f64"), F16.encode(x), BF16.encode(x)]', FLOATS
    )
    assert found == [
        [as_c(x, "f64"), str(x), *(to_bits(fit(type)(x), type) for type in ("f16", "bf16"))]
        for x in FLOATS
    ]
