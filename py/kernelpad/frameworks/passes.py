"""From StableHLO and TOSA to the tensor level."""

from importlib import import_module

from kernelpad.frameworks.translator import Rule, translate
from kernelpad.ir.passes import Pass
from kernelpad.ir.unit import Unit

_FOLDERS = {
    "stablehlo": ("stablehlo", "chlo", "sdy"),
    "tosa": ("tosa",),
}  # With the rules for these dialects.


def lower_frameworks(unit: Unit) -> None:
    rules: dict[str, Rule] = {}
    for folder, dialects in _FOLDERS.items():
        if not unit.uses.isdisjoint(dialects):
            rules |= import_module(f"kernelpad.frameworks.{folder}").RULES
    translate(unit, rules)


PASSES = [
    Pass(
        "lower-frameworks",
        lower_frameworks,
        "Rewrites StableHLO and TOSA as linalg.generic and views, and keeps counters on the host.",
    )
]
