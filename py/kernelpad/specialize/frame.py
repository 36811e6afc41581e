"""A function as one call of it stands: its scope, and which of its arrays may be one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.aliases import Aliases, Root, allocation_of, root_of
from kernelpad.analysis.ranges import Given, Slice
from kernelpad.executable.layout import LayoutPlan
from kernelpad.ir.dialects.dispatch import ScratchOp
from kernelpad.ir.types import is_memref
from kernelpad.specialize.scope import Scope


@dataclass
class Frame:
    scope: Scope
    aliases: Aliases
    # For an argument that is known to be part of another array, that one's root.
    roots: Mapping[Root, Root]

    def root(self, array: SSAValue) -> Root:
        return self.roots.get(root := root_of(array), root)

    def may_share(self, a: Root, b: Root) -> bool:
        # A schedule's scratch is made in a module of its own, of which `aliases` knows nothing.
        is_scratch = any(isinstance(allocation_of(each), ScratchOp) for each in (a, b))
        return a is b or (not is_scratch and self.aliases.may_share(a, b))

    def enter(
        self, part: Slice, op: Operation, values: Sequence[SSAValue], plan: LayoutPlan
    ) -> "Frame":
        """For a function that stands in for `op`, and takes these values first."""
        given, more = self.scope.passed(op, values), [None] * (len(part.parameters) - len(values))
        given = Given([*given.arguments, *more], given.facts)
        scope = Scope(part, given, [*map(self.scope.layout, values), *more], plan)
        pairs = zip(part.parameters, values, strict=False)
        return Frame(scope, self.aliases, {p: self.root(v) for p, v in pairs if is_memref(v)})
