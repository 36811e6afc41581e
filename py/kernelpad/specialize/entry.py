"""`specialize`: from a program, a signature and a target to an `Executable`."""

from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import combinations
from typing import Any

from xdsl.ir import BlockArgument

from kernelpad.analysis.aliases import Aliases, Root
from kernelpad.analysis.facts import Facts, Unknowns
from kernelpad.analysis.integers import is_number
from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.ranges import Array, Given
from kernelpad.compiler import Compiled
from kernelpad.executable.code import Executable
from kernelpad.executable.layout import Layout
from kernelpad.executable.signature import Extent, Signature
from kernelpad.executable.target import Target
from kernelpad.ir.diagnostics import reporting
from kernelpad.schedule.schedules import Schedule
from kernelpad.specialize.builds import Builds
from kernelpad.specialize.choices import Choice
from kernelpad.specialize.frame import Frame
from kernelpad.specialize.scope import Scope
from kernelpad.specialize.writer import Assembly, DeviceWriter

_MOST_EXECUTABLES = 16  # For one program.
_MOST_USES = 64  # Then what was built for an entry, much of it for past sizes, is dropped.
_MOST_VALUES = 8  # A scalar that has had more, with the same arrays, is left open.


def specialize(program: Compiled, signature: Signature, target: Target) -> Executable:
    """Pure, and cached."""
    known: dict[Hashable, Executable] = program.cache.setdefault(specialize, {})
    if (executable := known.pop((signature, target), None)) is None:
        builds = builds_of(program, signature.entry)
        executable = Specialization(builds, signature, target).executable()
        builds.uses += 1
        if builds.uses == _MOST_USES:
            del program.cache[Builds, signature.entry]
        if len(known) == _MOST_EXECUTABLES:
            del known[next(iter(known))]
    known[signature, target] = executable
    return executable


def builds_of(program: Compiled, entry: int) -> Builds:
    if (Builds, entry) not in program.cache:
        with reporting():
            program.cache[Builds, entry] = Builds(program, program.entries[entry])
    return program.cache[Builds, entry]


def signature_of(program: Compiled, entry: int, arguments: Sequence[Any]) -> Signature:
    """Of extents and numbers. A number counts only if a size or an index comes of it."""
    builds = builds_of(program, entry)
    telling = builds.part(builds.function).values
    arrays = tuple(each for each in arguments if isinstance(each, Extent))
    seen: dict[Hashable, list[set[int]]] = program.cache.setdefault(signature_of, {})
    if (entry, arrays) not in seen and len(seen) == _MOST_EXECUTABLES:
        seen.clear()
    history = seen.setdefault((entry, arrays), [set() for _ in arguments])
    fixed: list[Extent | int | None] = []
    for parameter, value, values in zip(builds.function.args, arguments, history, strict=True):
        if isinstance(value, Extent):
            fixed.append(value)
        elif parameter in telling and is_number(parameter):
            if len(values) < _MOST_VALUES:
                values.add(value)
            fixed.append(value if value in values else None)
        else:
            fixed.append(None)
    return Signature(entry, tuple(fixed))


class Specialization:
    """What `specialize` works with. The tuner and the page's list of passes make their own."""

    def __init__(self, builds: Builds, signature: Signature, target: Target) -> None:
        self._builds, self._target, function = builds, target, builds.function
        given: list[Polynomial | Array | None] = []
        layouts: list[Layout | None] = []
        roots: dict[Any, Root] = {}
        firsts: dict[int, BlockArgument] = {}
        for parameter, value in zip(function.args, signature.arguments, strict=True):
            if isinstance(value, Extent):
                count = value.layout.rows * value.layout.row
                array = Array.of(parameter, value.offset, value.sizes, value.strides, count)
                given.append(array.judged(Facts(Unknowns())))
                roots[parameter] = firsts.setdefault(value.allocation, parameter)
            else:
                given.append(None if value is None else Polynomial.of(value))
            layouts.append(value.layout if isinstance(value, Extent) else None)
        pairs = [(a.index, b.index) for a, b in combinations(roots, 2) if roots[a] is roots[b]]
        pairs += [(a, b) for _, a, b in builds.options.overlaps]  # Their extents may be open.
        overlaps = frozenset((function.sym_name.data, *pair) for pair in pairs)
        unit = copy(builds.unit)
        unit.options = replace(builds.options, overlaps=overlaps)
        with reporting():
            scope = Scope(builds.part(function), Given(given), layouts, builds.plan, is_entry=True)
        self._frame = Frame(scope, Aliases(unit), roots)

    def executable(self, choices: list[Choice] | None = None) -> Executable:
        """If it is given `choices`, it adds there those that it leaves to callbacks."""
        assembly = Assembly(self._builds, self._target, self._frame.aliases)
        assembly.choices = choices
        with reporting():
            return assembly.finish(
                DeviceWriter(assembly, self._frame).function(self._builds.function)
            )

    def trial(self, choice: Choice, schedule: Schedule, tunings: Mapping[str, str]) -> Executable:
        """Runs one choice in that schedule. Those within it go by the `tunings`."""
        known = frozenset((dict(self._target.tunings) | dict(tunings)).items())
        assembly = Assembly(self._builds, replace(self._target, tunings=known), self._frame.aliases)
        with reporting():
            return assembly.finish(DeviceWriter(assembly, choice.frame).trial(choice, schedule))
