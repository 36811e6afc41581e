import re

import numpy as np
import pytest

from kernelpad.executable.signature import ScalarParameter
from tests.examples import kernels, simulations
from tests.examples.running import EXAMPLES, call, defaults, parameters, program
from tests.programs import check_output
from tests.support.mlir_tools import mlir_opt

TOLERANCE = 1e-4  # Of an array's largest value.
# The share of pixels that may differ: those on an edge, where rounding decides.
LONG_AS_WRITTEN = ("heat-3d", "epidemic", "life", "tiling-a-matmul")
ON_AN_EDGE = {"mandelbrot": 2e-3, "k-means": 2e-4, "newton": 2e-3}


def compare_with_numpy(name, before, after, result):
    function = name.replace("-", "_")
    version = vars(simulations).get(function) or vars(kernels).get(function)
    assert version, f"add a NumPy version, {function}, to simulations.py or kernels.py"
    exact = {
        key: v.astype(float if v.dtype.kind == "f" else int) if isinstance(v, np.ndarray) else v
        for key, v in before.items()
    }
    found = after | {"result": next(iter(result.results), None), "printed": result.stdout}
    expected = version(**exact)
    assert expected
    for key, wanted in expected.items():
        expect_close(name, key, found[key], wanted)


def expect_close(name, key, found, wanted):
    actual, wanted = np.asarray(found, float), np.asarray(wanted)
    assert actual.shape == wanted.shape
    if wanted.dtype.kind == "f":
        slack = TOLERANCE * abs(wanted).max()
        np.testing.assert_allclose(actual, wanted, rtol=0, atol=slack, err_msg=key)
    else:
        assert np.mean(actual != wanted) <= ON_AN_EDGE.get(name, 0), key


@pytest.mark.parametrize("name", [name for name, each in EXAMPLES.items() if not each.python])
def test_passes_its_check_and_agrees_with_numpy(name):
    start = defaults(name)
    first, result = call(name, start, check=True)
    assert result.dispatches
    told = [each.message.split(",")[0] for each in program(name).diagnostics + result.diagnostics]
    assert told == ["this run is too large to repeat as written"] * (name in LONG_AS_WRITTEN)
    if "CHECK" in (source := EXAMPLES[name].source):
        check_output(source, result.stdout)
    compare_with_numpy(name, start, first, result)

    # The next frame of Play, with every slider moved a fifth of the way to its far end.
    for each in parameters(name):
        assert each.declared
        if isinstance(each, ScalarParameter):
            low, high = each.range
            assert low <= each.default <= high
            far = max(each.range, key=lambda end, each=each: abs(end - each.default))
            first[each.name] = type(each.default)(0.8 * each.default + 0.2 * far)
    compare_with_numpy(name, first, *call(name, first))


def without_locations(text):
    """They name whatever ran the script."""
    return re.sub(r"^(?://|#loc).*| loc\([^()]*\)", "", text, flags=re.MULTILINE).split()


@pytest.mark.parametrize("name", [name for name, each in EXAMPLES.items() if each.python])
def test_is_what_its_python_prints_and_agrees_with_jax(name, capsys):
    script = {}
    exec(EXAMPLES[name].python, script)
    assert without_locations(capsys.readouterr().out) == without_locations(EXAMPLES[name].source)

    start = defaults(name)
    result = call(name, start, check=True)[1]
    assert result.dispatches
    assert [each for each in program(name).diagnostics if each.severity != "note"] == []
    expect_close(name, "result", result.value, script[name](*start.values()))


def test_mlir_22_reads_all_but_the_stencils_and_stablehlo():
    foreign = re.compile(r"!stencil\.|stablehlo\.")
    sources = [each.source for each in EXAMPLES.values() if not foreign.search(each.source)]
    printed = mlir_opt(["--split-input-file"], "// -----\n".join(sources))
    assert printed.count("// -----") == len(sources) - 1
