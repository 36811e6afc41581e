"""Complex ops in Chromium, whose compiler is Tint."""

from tests.cases.complex import (
    EVERY_OP,
    UNARY,
    assert_accurate,
    assert_as_in_c,
    extreme_numbers,
    ordinary_numbers,
    source_of,
)


def results_of(tint, names, z, w):
    ran = tint(source_of(names, "f32"), z, w)
    assert ran.outcome["ok"] and ran.outcome["dispatches"], ran.outcome["diagnostics"]
    return [ran.arrays[f"result{number}"] for number in range(len(names))]


def test_every_op_is_accurate(tint):
    z, w = ordinary_numbers("f32")
    assert_accurate(results_of(tint, EVERY_OP, z, w), z, w)


def test_special_and_extreme_values_are_cs(tint):
    z = extreme_numbers("f32")
    assert_as_in_c(results_of(tint, [*UNARY], z, z), z)
