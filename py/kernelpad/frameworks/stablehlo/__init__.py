"""What each op of StableHLO and CHLO computes, by StableHLO's specification."""

from kernelpad.frameworks.stablehlo import (
    contractions,
    control,
    custom_calls,
    elementwise,
    indexing,
    moves,
    norms,
    random,
    reductions,
    transforms,
)
from kernelpad.frameworks.translator import Rule

_FILES = (
    *(contractions, control, custom_calls, elementwise, indexing),
    *(moves, norms, random, reductions, transforms),
)
RULES: dict[str, Rule] = {
    name if "." in name else f"stablehlo.{name}": rule
    for file in _FILES
    for name, rule in file.RULES.items()
}
