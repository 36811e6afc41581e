"""What an op does, as xDSL traits, and quick questions about them.

xDSL's `get_effects` and `is_speculatable` work on every op. They search an op's traits at each
call, so passes ask through the functions at the end of this file, which do that once for a class.
"""

from collections.abc import Callable, Iterable, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from xdsl.dialects.arith import FastMathFlagsAttr, SignlessIntegerBinaryOperationWithOverflow
from xdsl.dialects.builtin import IntegerAttr, MemRefType, TensorType
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.irdl import traits_def
from xdsl.traits import (
    ConditionallySpeculatable,
    DefaultResource,
    EffectInstance,
    IsTerminator,
    MemoryEffect,
    MemoryEffectKind,
    NoMemoryEffect,
    OpTrait,
    RecursiveMemoryEffect,
    Resource,
    SymbolOpInterface,
)

from kernelpad.ir.dialects.registry import op_named
from kernelpad.ir.types import INTEGER_BITS, name_of

READ, WRITE = MemoryEffectKind.READ, MemoryEffectKind.WRITE
ALLOC, FREE = MemoryEffectKind.ALLOC, MemoryEffectKind.FREE
_MEMORY = "memref", "unranked_memref", "stencil.field"


def declare(kinds: Iterable[type[Operation]], *traits: OpTrait) -> list[type[Operation]]:
    """Gives traits to ops that are defined elsewhere, in place of their vaguer ones."""
    families = MemoryEffect, ConditionallySpeculatable
    replaced = tuple(each for each in families if any(isinstance(t, each) for t in traits))
    kinds = list(kinds)
    for kind in kinds:
        kind.traits = traits_def(*(t for t in kind.traits if not isinstance(t, replaced)), *traits)
    return kinds


class Access(NamedTuple):
    op: Operation
    array: SSAValue
    indices: Sequence[SSAValue] | None  # None if it may be any of the array's elements.
    reads: bool
    writes: bool


@dataclass(frozen=True)
class OnArrays(MemoryEffect):
    """An effect on the arrays in a field of the op. A tensor is a value, and suffers none."""

    field: str
    KINDS: ClassVar[tuple[MemoryEffectKind, ...]]

    def arrays(self, op: Operation) -> list[SSAValue]:
        found = getattr(op, self.field)
        values = [found] if isinstance(found, SSAValue) else found or ()
        return [value for value in values if value.type.name in _MEMORY]

    def get_effects(self, op: Operation) -> AbstractSet[EffectInstance]:  # pyright: ignore[reportIncompatibleMethodOverride]
        return {EffectInstance(kind, array) for array in self.arrays(op) for kind in self.KINDS}


class Reads(OnArrays):
    KINDS = (READ,)


class Writes(OnArrays):
    KINDS = (WRITE,)


class Updates(OnArrays):
    KINDS = (READ, WRITE)


class Allocates(OnArrays):
    KINDS = (ALLOC,)


class Frees(OnArrays):
    KINDS = (FREE,)


@dataclass(frozen=True)
class ElementAccess(OpTrait):
    """Its effect is on the element at `indices`; or, for a vector, on those from there on."""

    array: str = "memref"
    indices: str = "indices"
    is_vector: bool = False


@dataclass(frozen=True)
class Outside(Resource):
    """What a run shows apart from its arrays: its output, and whether it fails."""

    def name(self) -> str:
        return "<Outside>"


@dataclass(frozen=True)
class Ordered(MemoryEffect):
    """It must keep its place among such ops. `deed` says why, as in "it prints"."""

    deed: str
    on_memory: bool = False  # It may also read and write any array, or order the accesses to it.

    def get_effects(self, op: Operation) -> AbstractSet[EffectInstance]:  # pyright: ignore[reportIncompatibleMethodOverride]
        resources = [Outside(), DefaultResource()][: 1 + self.on_memory]
        return {EffectInstance(kind, None, each) for kind in (READ, WRITE) for each in resources}


PRINTS = Ordered("prints")
ASSERTS = Ordered("asserts")
CALLS = Ordered("calls a function", on_memory=True)
LAUNCHES = Ordered("launches a kernel", on_memory=True)
WAITS = Ordered("waits for other work", on_memory=True)
EXCHANGES = Ordered("exchanges values with other threads")


class OnDevice(OpTrait):
    """A kernel may hold it. Arithmetic and views always may."""


class InKernel(OpTrait):
    """It has a meaning only inside a kernel that the program launches."""


class MeetsThreads(InKernel):
    """Several threads must reach it together."""


class Placed(OpTrait):
    """Though it has no effect, it is no plain computation: it names memory, or asks its parent."""


@dataclass(frozen=True)
class SharesMemory(Placed):
    """Its first result is memory of this operand. With None, each result is of its own operand."""

    operand: int | None = 0


class View(SharesMemory):
    """Its one result is elements of its source, with an offset, sizes and strides of their own."""


@dataclass(frozen=True)
class Combiner(OpTrait):
    """It may combine terms in any order and grouping, but for rounding where it `rounds`."""

    noun: str  # What a person calls the result.
    neutral: float | Callable[[int], int]  # Or a function of an integer's width.
    rounds: bool = False

    def identity(self, type: Attribute) -> int | float:
        """What leaves any term as it is. For a sum that is -0.0, as 0.0 would lose a sign."""
        return self.neutral(INTEGER_BITS[name_of(type)]) if callable(self.neutral) else self.neutral


def _integer(value: SSAValue) -> int | None:
    is_constant = isinstance(value, OpResult) and value.op.name == "arith.constant"
    number: Any = is_constant and value.op.properties["value"]  # pyright: ignore
    return number.value.data if isinstance(number, IntegerAttr) else None


@dataclass(frozen=True)
class Divides(ConditionallySpeculatable):
    """It faults if this operand is zero, and may overflow if it is -1."""

    divisor: int = 1

    def is_speculatable(self, op: Operation) -> bool:  # pyright: ignore[reportIncompatibleMethodOverride]
        return _integer(op.operands[self.divisor]) not in (None, 0, -1)


class Raises(ConditionallySpeculatable):
    """An integer power. A negative exponent divides by the base."""

    @classmethod
    def is_speculatable(cls, op: Operation) -> bool:
        exponent = _integer(op.operands[1])
        return exponent is not None and exponent >= 0


class TakesAxis(ConditionallySpeculatable):
    """It faults unless its second operand is an axis of its first."""

    @classmethod
    def is_speculatable(cls, op: Operation) -> bool:
        type = op.operands[0].type
        rank = type.get_num_dims() if isinstance(type, MemRefType | TensorType) else 0
        return _integer(op.operands[1]) in range(rank)


class _Facts:
    """The traits of a class of ops, sorted out."""

    def __init__(self, kind: type[Operation]) -> None:
        if kind.__module__.startswith("xdsl."):
            op_named(kind.name)  # Its dialect's file declares what xDSL leaves out.
        effects = kind.get_traits_of_type(MemoryEffect)
        self.on_arrays = sorted(  # xDSL keeps traits in a set.
            kind.get_traits_of_type(OnArrays), key=lambda each: (each.KINDS[-1].value, each.field)
        )
        self.ordered = kind.get_trait(Ordered)
        self.element = kind.get_trait(ElementAccess)
        self.shares = kind.get_trait(SharesMemory)
        self.combiner = kind.get_trait(Combiner)
        self.speculation = kind.get_trait(ConditionallySpeculatable)
        self.is_view = isinstance(self.shares, View)
        self.is_arithmetic = kind.name.startswith(("arith.", "math."))
        self.runs_on_device = self.is_arithmetic or self.is_view or kind.has_trait(OnDevice)
        self.needs_kernel = kind.has_trait(InKernel)
        self.meets_threads = kind.has_trait(MeetsThreads)
        self.may_overflow = issubclass(kind, SignlessIntegerBinaryOperationWithOverflow)
        self.is_recursive = kind.has_trait(RecursiveMemoryEffect)
        self.is_structure = kind.has_trait(IsTerminator) or kind.has_trait(SymbolOpInterface)
        self.is_known = bool(effects) and all(
            isinstance(each, NoMemoryEffect | RecursiveMemoryEffect | OnArrays) for each in effects
        )
        self.has_no_effect = self.is_known and not self.on_arrays and not self.is_recursive
        self.is_pure = self.has_no_effect and not self.is_structure and not kind.has_trait(Placed)
        self.changes = [each for each in self.on_arrays if {WRITE, FREE} & {*each.KINDS}]


class _FactsByClass(dict[type[Operation], _Facts]):
    def __missing__(self, kind: type[Operation]) -> _Facts:
        return self.setdefault(kind, _Facts(kind))


_FACTS = _FactsByClass()


def is_arithmetic(op: Operation) -> bool:
    """True for the ops whose meaning `scalars.py` has."""
    return _FACTS[type(op)].is_arithmetic


def is_pure(op: Operation) -> bool:
    """True if it only computes, from its operands alone. It may fault, and it is no view."""
    return _FACTS[type(op)].is_pure


def has_no_effect(op: Operation) -> bool:
    """True for pure ops, views, globals' names and terminators. It does not look into regions."""
    return _FACTS[type(op)].has_no_effect


def only_reads(op: Operation) -> bool:
    """True if it, and all that is in it, does no more than read and allocate."""
    facts = _FACTS[type(op)]
    if not facts.is_known or any(each.arrays(op) for each in facts.changes):
        return False
    return not facts.is_recursive or all(
        only_reads(each) for region in op.regions for block in region.blocks for each in block.ops
    )


def is_structure(op: Operation) -> bool:
    """True for terminators and symbols, which are needed though nothing uses them."""
    return _FACTS[type(op)].is_structure


def ordered_deed(op: Operation) -> str | None:
    """What it does itself that must keep its order, as in "it prints"."""
    facts = _FACTS[type(op)]
    if facts.ordered:
        return facts.ordered.deed
    return None if facts.is_known else f"uses {op.name}"


def may_fault(op: Operation) -> bool:
    """True unless it is safe to run where the program would not have."""
    trait = _FACTS[type(op)].speculation
    return trait is None or not trait.is_speculatable(op)


def divisor_of(op: Operation) -> SSAValue | None:
    """The operand of an integer division or remainder that must not be zero."""
    trait = _FACTS[type(op)].speculation
    return op.operands[trait.divisor] if isinstance(trait, Divides) else None


def may_overflow(op: Operation) -> bool:
    """True for the integer ops that wrap around."""
    return _FACTS[type(op)].may_overflow


def allows(op: Operation, flag: str) -> bool:
    """True if it has this fastmath flag, such as "reassoc"."""
    flags = op.properties.get("fastmath")
    return isinstance(flags, FastMathFlagsAttr) and any(each.value == flag for each in flags.data)


def runs_on_device(op: Operation) -> bool:
    """True if a kernel or a parallel loop may hold it. See also `needs_kernel`."""
    return _FACTS[type(op)].runs_on_device


def needs_kernel(op: Operation) -> bool:
    return _FACTS[type(op)].needs_kernel


def meets_threads(op: Operation) -> bool:
    return _FACTS[type(op)].meets_threads


def is_view(op: Operation) -> bool:
    return _FACTS[type(op)].is_view


def shares_memory(op: Operation) -> bool:
    """True for views, and also for such ops as `memref.view` and `extract_strided_metadata`."""
    return _FACTS[type(op)].shares is not None


def view_source(value: SSAValue) -> SSAValue | None:
    """The array whose memory this one shares, if an op that `shares_memory` made it."""
    if not isinstance(value, OpResult) or (trait := _FACTS[type(value.op)].shares) is None:
        return None
    if trait.operand is None:
        return value.op.operands[value.index]
    return None if value.index else value.op.operands[trait.operand]


def element_access(op: Operation) -> tuple[SSAValue, Sequence[SSAValue]] | None:
    """The array and the indices of a load, a store or an atomic, of a scalar or a vector."""
    trait = _FACTS[type(op)].element
    return trait and (getattr(op, trait.array), getattr(op, trait.indices))


def accesses_of(op: Operation) -> list[Access]:
    """What it reads and writes itself, apart from its regions and any `ordered_deed`.

    To free an array counts as writing it.
    """
    facts = _FACTS[type(op)]
    if not facts.on_arrays:
        return []
    element = facts.element
    indices = None if element is None or element.is_vector else getattr(op, element.indices)
    return [
        Access(op, array, indices, READ in trait.KINDS, trait in facts.changes)
        for trait in facts.on_arrays
        if not isinstance(trait, Allocates)
        for array in trait.arrays(op)
    ]


def allocated_by(op: Operation) -> list[SSAValue]:
    """The new arrays among its results."""
    traits = _FACTS[type(op)].on_arrays
    return [array for each in traits if isinstance(each, Allocates) for array in each.arrays(op)]


def combiner_of(op: Operation) -> Combiner | None:
    return _FACTS[type(op)].combiner


def combiner_named(name: str) -> Combiner | None:
    """As `combiner_of`, for a name such as "arith.addf"."""
    kind = op_named(name)
    return kind and _FACTS[kind].combiner
