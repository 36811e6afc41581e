"""Reads an op's attributes, in the spellings of any release."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    DictionaryAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    UnregisteredAttr,
)
from xdsl.ir import Attribute, Operation
from xdsl.utils.exceptions import VerifyException

from kernelpad.frameworks.translator import Step
from kernelpad.ir.dialects.builtin import SplatAttr
from kernelpad.ir.dialects.shaped import require
from kernelpad.ir.limits import MAX_RANK
from kernelpad.ir.symbols import resolve

_FIELD = re.compile(r"(\w+)\s*=\s*(?:\[([^\]]*)\]|([-\w]+))")


class Attributes:
    """One that is absent takes the default that is given; without one, it is an error."""

    def __init__(self, step: Step, found: Mapping[str, Attribute] | None = None) -> None:
        self._step = step
        self._found = step.op.attributes if found is None else found

    def __contains__(self, name: str) -> bool:
        return name in self._found

    def get(self, name: str, *kinds: type, noun: str) -> Any:
        if name not in self._found:
            raise VerifyException(f"it lacks the attribute {name}")
        require(isinstance(self._found[name], kinds), f"its {name} must be {noun}")
        return self._found[name]

    def integer(self, name: str, default: int | None = None) -> int:
        if default is not None and name not in self:
            return default
        return self.get(name, IntegerAttr, noun="an integer").value.data

    def flag(self, name: str) -> bool:
        return bool(self.integer(name, 0))

    def real(self, name: str) -> float:
        return self.get(name, FloatAttr, noun="a float").value.data

    def integers(self, name: str, default: Sequence[int] | None = None) -> list[int]:
        if default is not None and name not in self:
            return list(default)
        kinds = DenseArrayBase, DenseIntOrFPElementsAttr, SplatAttr, ArrayAttr
        found, noun = self.get(name, *kinds, noun="a list"), "a list of integers, one for each axis"
        if isinstance(found, SplatAttr):
            count = getattr(found.type, "element_count", int)()
            number = found.value.value.data if isinstance(found.value, IntegerAttr) else None
            numbers = [number] * min(count, 2 * MAX_RANK + 1)
        elif isinstance(found, ArrayAttr):
            numbers = [x.value.data if isinstance(x, IntegerAttr) else None for x in found]
        else:
            numbers = list(found.get_values())
        require(all(isinstance(each, int) for each in numbers), f"its {name} must be {noun}")
        require(default is None or len(numbers) in (0, len(default)), f"its {name} must be {noun}")
        return numbers or list(default or ())  # pyright: ignore

    def margins(self, name: str, count: int) -> list[tuple[int, int]]:
        ends = self.integers(name, [0] * 2 * count)
        return [*zip(ends[::2], ends[1::2], strict=True)]

    def text(self, name: str) -> str:
        found = self.get(name, StringAttr, UnregisteredAttr, noun="one of StableHLO's attributes")
        return (found if isinstance(found, StringAttr) else found.value).data.strip()

    def word(self, name: str, choices: Sequence[str], default: str | None = None) -> str:
        if default is not None and name not in self:
            return default
        require((found := self.text(name)) in choices, f"its {name} must be {' or '.join(choices)}")
        return found

    def fields(self, name: str) -> "Fields":
        return Fields(self.text(name) if name in self else "")

    def inside(self, *names: str) -> "Attributes":
        """Those of the first of these that is a dictionary."""
        found = (self._found.get(name) for name in names)
        return Attributes(
            self._step, next((x.data for x in found if isinstance(x, DictionaryAttr)), {})
        )

    def function(self, name: str) -> Operation:
        """The one that it names, alone or in a list."""
        found = self.get(name, SymbolRefAttr, ArrayAttr, noun="a function's name")
        found = found.data[0] if isinstance(found, ArrayAttr) else found
        require(isinstance(found, SymbolRefAttr), f"its {name} must be a function's name")
        return resolve(self._step.op, found)


class Fields:
    """Those of one such as `#stablehlo.gather<offset_dims = [1], index_vector_dim = 1>`."""

    def __init__(self, text: str) -> None:
        self.words = {name: listed or word for name, listed, word in _FIELD.findall(text)}

    def integers(self, name: str) -> list[int]:
        return [int(each) for each in self.words.get(name, "").replace(",", " ").split()]

    def integer(self, name: str) -> int:
        return int(self.words.get(name, 0))
