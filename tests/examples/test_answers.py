import re

import numpy as np
import pytest

from kernelpad.executable.binds import result_of
from kernelpad.executable.signature import ScalarParameter
from tests.examples import demos, kernels, simulations
from tests.examples.running import EXAMPLES, SMALLER, call, defaults, entry, parameters, program
from tests.programs import check_output
from tests.support.mlir_tools import mlir_opt

TOLERANCE = 1e-4  # Of an array's largest value.
LONG_AS_WRITTEN = ("heat-3d", "epidemic", "life")
# The share of pixels that may differ: those on an edge, where rounding decides.
ON_AN_EDGE = {"mandelbrot": 2e-3, "k-means": 2e-4, "newton": 2e-3, "ray-marcher": 2e-2}
# The second call comes later, and under a pointer that drags.
LATER = {"time": 2.5, "frame": 150, "pointer.x": 0.3, "pointer.y": 0.6, "pointer.down": True}
LATER |= {"pointer.dx": 0.02, "pointer.dy": -0.01}


def compare_with_numpy(name, before, after, result):
    function = name.replace("-", "_")
    version = (vars(simulations) | vars(kernels) | vars(demos)).get(function)
    assert version, f"add a NumPy version, {function}, to simulations.py, kernels.py or demos.py"
    exact = {
        key: v.astype(float if v.dtype.kind == "f" else int) if isinstance(v, np.ndarray) else v
        for key, v in before.items()
    }
    found = after | {"result": next(iter(result.results), None), "printed": result.stdout}
    found |= {f"result{at}": value for at, value in enumerate(result.results)}
    expected = version(**exact)
    assert expected
    for key, wanted in expected.items():
        expect_close(name, key, found[key], wanted)


def expect_close(name, key, found, wanted):
    actual, wanted = np.asarray(found, float), np.asarray(wanted)
    assert actual.shape == wanted.shape
    slack = TOLERANCE * abs(wanted).max() * (wanted.dtype.kind == "f")
    errors = abs(actual - wanted)
    assert np.mean(~(errors <= slack)) <= ON_AN_EDGE.get(name, 0), (key, errors.max())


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
    for at, each in enumerate(parameters(name)):
        assert each.declared
        if source := entry(name).binds.get(at):
            fed = result_of(source)
            first[each.name] = LATER[source] if fed is None else result.results[fed]
        elif isinstance(each, ScalarParameter):
            low, high = each.range
            assert low <= each.default < high
            far = max(each.range, key=lambda end, each=each: abs(end - each.default))
            if each.name not in SMALLER.get(name, {}):
                first[each.name] = type(each.default)(0.8 * each.default + 0.2 * far)
    compare_with_numpy(name, first, *call(name, first))


def without_locations(text):
    """They name whatever ran the script."""
    return re.sub(r"^(?://|#loc).*| loc\([^()]*\)", "", text, flags=re.MULTILINE).split()


@pytest.mark.parametrize("name", [name for name, each in EXAMPLES.items() if each.python])
@pytest.mark.thorough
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
