"""What each op of TOSA computes, by its specification."""

from kernelpad.frameworks.tosa import (
    control,
    elementwise,
    images,
    moves,
    products,
    reductions,
    scaling,
    sizes,
)
from kernelpad.frameworks.translator import Rule

_FILES = (control, elementwise, images, moves, products, reductions, scaling, sizes)
RULES: dict[str, Rule] = {
    f"tosa.{name}": rule for file in _FILES for name, rule in file.RULES.items()
}
