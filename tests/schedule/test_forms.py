"""The forms of scans, scatters, sorts and FFTs: pinned, tuned, and passed over."""

import jax
import jax.numpy as jnp
import pytest

import kernelpad
from kernelpad.runtime import native
from kernelpad.tune import tuner
from tests.cases.algorithms import Case, fft, normal, scan, scatter, sort, topk
from tests.cases.forms import PINS, forced, with_pin
from tests.support.choices import executable_of, tuned

pytestmark = pytest.mark.usefixtures("default_limits")


def run(case, **options):
    """Gives the warnings, having checked the result and what is said of the op."""
    program = kernelpad.compile(case.source, **options)
    assert case.says in " ".join(each.text for each in program.explanations)
    case.check((result := program.run(*case.inputs)).results)
    return [e for e in (*program.diagnostics, *result.diagnostics) if e.severity == "warning"]


@pytest.mark.parametrize("pin", PINS)
def test_a_pinned_form_agrees_with_numpy(pin):
    assert not run(forced(pin, 0))


@pytest.mark.parametrize(
    ("case", "pin", "float"),
    [
        (scan("one thread", (300,), 0, "i32", "subi"), "scan by=tiles", "relaxed"),
        (scan("one thread", (300,), 0, "f32", "addf"), "scan by=chunks", "strict"),
        (scan("by workgroups", (300,), 0), "scan by=tiles threads=48", "relaxed"),
        (scan("by workgroups", (300,), 0), "sort by=radix", "relaxed"),
        (scatter("one thread", (3,), 99, "addf", "f32"), "scatter by=cache", "strict"),
        (scatter("one thread", (3,), 99, "subi"), "scatter by=points", "relaxed"),
        (scatter("by atomics", (5000,), 99, "addi"), "scatter by=copies", "relaxed"),
        (sort("one workgroup", (9,), 0), "sort by=bitonic tile=4096", "relaxed"),
        (fft("factor of 6", (6,)), "fft by=tiles tile=8", "relaxed"),
    ],
)
def test_a_pin_that_does_not_suit_is_passed_over(case, pin, float):
    (warning,) = run(with_pin(case, pin), float=float)
    assert f"'{pin}' does not suit" in warning.message


def test_a_malformed_pin_lists_the_ways():
    with pytest.raises(kernelpad.KernelpadError, match=r"by=lines\|chunks\|tiles \[threads=N\]"):
        kernelpad.compile(with_pin(scan("", (9,), 0), "scan by=luck").source)


@pytest.mark.parametrize("way", ["cache", "buckets", "rows"])
def test_a_place_outside_is_an_error_though_terms_are_combined(way):
    case = with_pin(scatter("", (4, 2), 99, "addf", "f32"), f"scatter by={way}")
    case.inputs[1][3] = 4
    with pytest.raises(kernelpad.KernelpadError, match=r"4:\d+: error: the index \[4, \d\] is out"):
        kernelpad.compile(case.source).run(*case.inputs)


@pytest.mark.parametrize("way", ["cache", "rows"])
def test_a_size_that_is_left_open_may_be_none_or_one(way):
    def make(shape, count):
        return scatter("", shape, count, "addf", "f32", is_dynamic=True)

    program = kernelpad.compile(with_pin(make((1, 1), 1), f"scatter by={way}").source)
    for case in (make((3, 2), 0), make((3, 0), 5), make((1, 1), 1)):
        case.check(program.run(*case.inputs).results)


@pytest.mark.parametrize(
    ("says", "shape"), [("cache", (70_000,)), ("of rows", (9000, 256)), ("buckets", (5_000_000,))]
)
def test_many_floats_are_combined_before_they_are_added_to_memory(says, shape):
    function = jax.jit(lambda terms, at: jax.ops.segment_sum(terms, at, 5000))
    types = jax.ShapeDtypeStruct(shape, "f4"), jax.ShapeDtypeStruct(shape[:1], "i4")
    explanations = kernelpad.compile(function.lower(*types).as_text()).explanations
    assert says in " ".join(each.text for each in explanations)


def test_rows_whose_count_is_left_open_are_not_sorted_for_they_may_be_few():
    source = scatter("", (50, 16), 99, "addf", "f32", is_dynamic=True).source
    (said,) = kernelpad.compile(source.replace("?x?x", "?x16x")).explanations
    assert "cache" in said.text


def test_many_lines_with_large_primes_are_convolved():
    text = jax.jit(jnp.fft.fft).lower(jax.ShapeDtypeStruct((99_999, 31), "c8")).as_text()
    assert "convolution" in " ".join(each.text for each in kernelpad.compile(text).explanations)


def shaders_of(case):
    return [shader.code for shader in executable_of(case.source, *case.inputs).shaders]


def between_maps():
    x, function = normal((3, 201)), jax.jit(lambda x: jnp.cumsum(x * x, 1) / 2 + x)
    return Case(function.lower(x).as_text(), [x], [function(x)], "", 1e-5)


def tuning_of(case, most, ways):
    (tuning,) = (t for t in tuned(case.source, case.inputs, most) if "by=" in t.trials[1].schedule)
    assert [trial.failure for trial in tuning.trials if not trial.seconds] == []
    assert {trial.schedule.split()[1][3:] for trial in tuning.trials[1:]} >= ways
    return tuning


@pytest.fixture
def brief_timings(monkeypatch):
    monkeypatch.setattr(tuner, "_SECONDS", 1e-4)


@pytest.mark.usefixtures("brief_timings")
@pytest.mark.parametrize(
    ("case", "most", "ways"),
    [
        (scatter("", (9, 3), 301, "addf", "f32"), 4, {"thread", "copies"}),
        (sort("", (2100,), 0, "i8", "slt"), 2, {"radix"}),
        (topk("", (1, 12), 2), 2, {"bitonic"}),
    ],
)
def test_candidates_are_timed(case, most, ways):
    tuning_of(case, most, ways)


@pytest.mark.usefixtures("brief_timings")
@pytest.mark.parametrize(
    ("make", "most", "ways"),
    [(between_maps, 3, {"lines", "chunks"}), (lambda: fft("", (2, 6)), 3, {"passes", "tiles"})],
)
def test_a_winner_is_used(make, most, ways, monkeypatch):
    tuning, case = tuning_of(make(), most, ways), make()
    winner = next(t.schedule for t in tuning.trials[::-1] if "tiles" not in t.schedule)
    program = kernelpad.compile(case.source)
    usual = shaders_of(case)
    case.check(program.run(*case.inputs).results)
    monkeypatch.setattr(native.native_device(), "tunings", {tuning.key: winner})
    assert shaders_of(case) != usual
    case.check(program.run(*case.inputs).results)
