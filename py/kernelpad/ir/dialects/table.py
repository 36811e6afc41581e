"""Ops on tensors that are rows of a table, as StableHLO's are. They print in the generic form."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from xdsl.dialects.builtin import TensorType, TupleType, UnrankedTensorType
from xdsl.ir import Attribute, Operation, OpTrait, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    traits_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.traits import NoMemoryEffect, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.shaped import require

ANY = range(1 << 30)  # In WebAssembly a length has 31 bits.
SOME = ANY[1:]


@dataclass
class Parts:
    """An op, as its custom form gives it."""

    operands: Sequence[SSAValue] = ()
    types: Sequence[Attribute] = ()
    attributes: dict[str, Attribute] = field(default_factory=dict)
    regions: Sequence[Region] = ()


Syntax = Callable[[Parser], Parts]


class TableOp(IRDLOperation):
    inputs = var_operand_def()
    outputs = var_result_def()
    bodies = var_region_def("single_block")

    SYNTAX: ClassVar[Syntax | None]
    COUNTS: ClassVar[Sequence[int | range]]  # Of operands, results and regions.

    @classmethod
    def create(  # pyright: ignore[reportIncompatibleMethodOverride]
        cls,
        *,
        properties: Mapping[str, Attribute] = {},
        attributes: Mapping[str, Attribute] = {},
        **rest: Any,
    ) -> Self:
        """Releases differ in what they call a property, so all are attributes here."""
        return super().create(attributes={**properties, **attributes}, **rest)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if cls.SYNTAX is None:
            parser.raise_error(f'{cls.name} has only the generic form. Write "{cls.name}"(...)')
        parts = cls.SYNTAX(parser)
        return cls.create(
            operands=parts.operands,
            result_types=parts.types,
            attributes=parts.attributes,
            regions=parts.regions,
        )

    def verify_(self) -> None:
        found = {"operands": self.operands, "results": self.results, "regions": self.regions}
        for (noun, items), wanted in zip(found.items(), self.COUNTS, strict=True):
            if isinstance(wanted, int):
                require(len(items) == wanted, f"its {noun} must number {wanted}, not {len(items)}")
            else:
                counts = (
                    " or ".join(map(str, wanted)) if len(wanted) < 9 else f"{wanted[0]} or more"
                )
                require(len(items) in wanted, f"its {noun} must number {counts}")
        for value in (*self.operands, *self.results):
            is_ranked = isinstance(value.type, TensorType | TupleType) or _gains_rank(value)
            if not is_ranked:
                raise VerifyException(f"{value.type} is no tensor of known rank. Give it a shape")


def _gains_rank(value: SSAValue) -> bool:
    """TOSA may leave a result's rank open, for the operands settle it."""
    op = value.owner
    is_inferred = isinstance(op, TableOp) and op.name.startswith("tosa.") and bool(op.operands)
    return is_inferred and isinstance(value.type, UnrankedTensorType)


def define(
    names: str,
    syntax: Syntax | None,
    operands: int | range = 1,
    results: int | range = 1,
    regions: int | range = 0,
    traits: Sequence[OpTrait] = (),
) -> list[type[Operation]]:
    """`names` is a dialect's, a colon, and the mnemonics of ops that are spelt alike."""
    dialect, _, mnemonics = names.partition(":")
    traits = traits or [RecursiveMemoryEffect() if regions else NoMemoryEffect()]
    # One definition serves them all, for xDSL takes long over each.
    shared = {"name": dialect, "traits": traits_def(*traits)}
    base = irdl_op_definition(type(dialect, (TableOp,), shared))
    base.SYNTAX, base.COUNTS = syntax, (operands, results, regions)
    return [type(each, (base,), {"name": f"{dialect}.{each}"}) for each in mnemonics.split()]
