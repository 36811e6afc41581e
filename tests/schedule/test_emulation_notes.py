"""The note that i64 is emulated comes only of the author's own arithmetic on the device."""

import pytest

import kernelpad

ARGMAX = """func.func @main(%x: tensor<9x99xf32>, %n: tensor<9xi64>)
    -> (tensor<9xi32>, tensor<9xi64>) {
  %at = tosa.argmax %x {axis = 1 : i32} : (tensor<9x99xf32>) -> tensor<9xi32>
  %m = OTHER : tensor<9xi64>
  return %at, %m : tensor<9xi32>, tensor<9xi64>
}"""


@pytest.mark.parametrize(
    ("other", "lines"),
    [
        ("arith.constant dense<7>", []),
        ("stablehlo.reverse %n, dims = [0]", []),
        ("arith.muli %n, %n", [4]),
        ("stablehlo.multiply %n, %n", [4]),
    ],
)
def test_the_keys_of_an_argmax_get_no_note(other, lines):
    notes = kernelpad.compile(ARGMAX.replace("OTHER", other)).diagnostics
    assert [each.line for each in notes if "no i64" in each.message] == lines
