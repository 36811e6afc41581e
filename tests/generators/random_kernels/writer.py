"""Writes a kernel and its serial twin side by side.

The twin runs each *stretch*, the code from one barrier to the next, in a loop over the threads. A
value `%v` that outlives its stretch lives in the array `%v.all`. A branch or loop around a barrier
becomes a condition on the stretches inside it.
"""

import re
from contextlib import contextmanager
from dataclasses import dataclass, field

WORKGROUP = ", #gpu.address_space<workgroup>"


@dataclass(frozen=True)
class Value:
    name: str
    type: str

    def __str__(self):
        return self.name

    @property
    def element(self):
        return re.search(r"index|b?f\d+|i\d+", self.type)[0]

    @property
    def size(self):
        """The lanes of a vector or the elements of a memref; 0 for a scalar."""
        found = re.search(r"<(\d+)x", self.type)
        return int(found[1]) if found else 0

    def like(self, element):
        return f"vector<{self.size}x{element}>" if self.size else element


def names(values):
    return ", ".join(value.name for value in values)


def types(values):
    return ", ".join(value.type for value in values)


def typed(values):
    return f"{names(values)} : {types(values)}"


def declared(values):
    return ", ".join(f"{value}: {value.type}" for value in values)


@dataclass
class Stretch:
    conditions: tuple[Value, ...]
    lines: list[str] = field(default_factory=list)


class Writer:
    def __init__(self, threads):
        self.threads = threads
        self.constants = []
        self.kernel = []
        self._twin = [Stretch(())]
        self._values = {}
        self._is_twin_only = False

    def new(self, type, hint="v"):
        value = Value(f"%{hint}{len(self._values)}", type)
        self._values[value.name] = value
        return value

    def line(self, text):
        self._twin[-1].lines.append(text)
        if not self._is_twin_only:
            self.kernel.append(text)

    def define(self, type, text):
        self.line(f"{(value := self.new(type))} = {text}")
        return value

    @contextmanager
    def twin_only(self):
        self._is_twin_only = True
        yield
        self._is_twin_only = False

    @property
    def conditions(self):
        return self._twin[-1].conditions

    def split(self, conditions=None, between=""):
        """Starts a stretch. `between` runs once for the block."""
        self._twin += [between, Stretch(self.conditions if conditions is None else conditions)]

    def of_thread(self, value, thread="%thread"):
        return f"{value}.all[{thread}] : memref<{self.threads}x{value.type}>"

    def assign(self, targets, sources):
        """In the twin, from the next stretch on."""
        for target, source in zip(targets, sources, strict=True):
            self._twin[-1].lines.append(f"memref.store {source}, {self.of_thread(target)}")

    def twin(self):
        """The arrays, and the code that runs one block."""
        stretches = [each for each in self._twin if isinstance(each, Stretch)]
        kept = {value for each in stretches for value in (*each.conditions, *self._inputs(each))}
        for each in stretches:
            kept.update(self._named(r"(%\w+)\.all", each.lines))
        arrays = [
            f"{value}.all = memref.alloca() : memref<{self.threads}x{value.type}>"
            for value in self._values.values()
            if value in kept
        ]
        code = [[each] if isinstance(each, str) else self._loop(each, kept) for each in self._twin]
        return arrays, [line for lines in code for line in lines]

    def _named(self, pattern, lines):
        found = dict.fromkeys(re.findall(pattern, "\n".join(lines)))
        return [self._values[name] for name in found if name in self._values]

    def _outputs(self, stretch):
        """What it defines, as a result or as an argument of a region or block."""
        return self._named(r"(%\w+)(?=: | = |(?:, %\w+)+ = [a-z])", stretch.lines)

    def _inputs(self, stretch):
        own = self._outputs(stretch)
        return [v for v in self._named(r"(%\w+)(?![\w.])", stretch.lines) if v not in own]

    def _loop(self, stretch, kept):
        if not stretch.lines:
            return []
        lines = ["scf.for %thread = %zero to %threads step %one {"]
        for value in stretch.conditions:
            lines += [
                f"{value}.own = memref.load {self.of_thread(value)}",
                f"scf.if {value}.own {{",
            ]
        lines += [f"{v} = memref.load {self.of_thread(v)}" for v in self._inputs(stretch)]
        lines += stretch.lines
        outputs = [value for value in self._outputs(stretch) if value in kept]
        lines += [f"memref.store {value}, {self.of_thread(value)}" for value in outputs]
        return lines + ["}"] * (1 + len(stretch.conditions))
