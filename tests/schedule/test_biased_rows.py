"""A sum that starts from a value of its row is read along memory, as one from zero is."""

from kernelpad.schedule.reduction.phases import Phases
from tests.support.choices import choices_of


def test_the_columns_of_a_biased_product_are_read_side_by_side():
    (choice,) = choices_of("""
    func.func @main(%x: tensor<256xf32>, %w: tensor<256x128xf32>, %b: tensor<128xf32>)
        -> tensor<128xf32> {
      %y = linalg.vecmat ins(%x, %w : tensor<256xf32>, tensor<256x128xf32>)
                         outs(%b : tensor<128xf32>) -> tensor<128xf32>
      return %y : tensor<128xf32>
    }""")
    assert Phases(choice.situation).is_across
