"""`kernelpad.view` on arguments and results."""

import pytest

from kernelpad.compiler import lower_text
from kernelpad.ir.diagnostics import KernelpadError


def views_of(type: str, declared: str) -> dict:
    source = f"""func.func @main(%n: f32, %a: {type} {{{declared}}})
        -> (f32, {type} {{kernelpad.view = "table"}}) {{ return %n, %a : f32, {type} }}"""
    return lower_text(source).entry(None).views


@pytest.mark.parametrize("type", ["tensor<4x?xf32>", "memref<4x4xi8>", "tensor<4x4xcomplex<f32>>"])
def test_views_are_known_by_position(type):
    assert views_of(type, 'kernelpad.view = "image", kernelpad.range = [-1, 2.5]') == {
        "arg1": {"kind": "image", "range": [-1, 2.5]},
        "result1": {"kind": "table"},
    }


@pytest.mark.parametrize(
    ("shape", "declared", "message"),
    [
        ("4x4", '"photo"', 'must be one of "image"'),
        ("4", '"image"', "takes two axes or more"),
        ("9x9", '"points"', "Nx2 or Nx3"),
        ("4", '"bars", kernelpad.range = [1, 1]', "lowest, highest"),
    ],
)
def test_a_view_that_cannot_be_shown_is_refused(shape, declared, message):
    with pytest.raises(KernelpadError, match=message):
        views_of(f"tensor<{shape}xf32>", f"kernelpad.view = {declared}")
