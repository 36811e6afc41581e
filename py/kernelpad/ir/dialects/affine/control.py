"""`affine.for` and `affine.if`."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Self, cast

from xdsl.dialects import affine
from xdsl.dialects.builtin import (
    AffineMapAttr,
    AffineSetAttr,
    IndexType,
    IntegerAttr,
)
from xdsl.dialects.utils import parse_assignment
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.irdl import (
    IRDLOperation,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.affine.indices import (
    arity,
    check_inputs,
    parse_inputs,
    show_inputs,
)
from kernelpad.ir.dialects.extend import extends
from kernelpad.ir.dialects.syntax import (
    parse_result_types,
    parse_typed_operands,
    show,
    terminate,
)
from kernelpad.ir.types import INDEX

Bound = tuple[AffineMap, Sequence[SSAValue]]  # The tightest of the map's results counts.


@extends(affine.YieldOp)
class YieldOp(IRDLOperation):
    name = "affine.yield"
    values = var_operand_def()
    traits = traits_def(IsTerminator(), Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict()
        if not parser._current_token.text.startswith("%"):
            return cls.create(attributes=attributes)
        return cls.create(operands=parse_typed_operands(parser))

    def print(self, printer: Printer) -> None:
        if self.values:
            show(printer, " ", self.values, " : ", ", ".join(map(str, self.operand_types)))

    def verify_(self) -> None:
        if not cast(Operation, self.parent_op()).name.startswith("affine."):
            raise VerifyException("it must end an affine.for, affine.if or affine.parallel")


def check_body(op: Operation, region: Region, arguments: Sequence[Attribute]) -> None:
    if len(region.blocks) != 1 or not isinstance(end := region.block.last_op, YieldOp):
        raise VerifyException("its region must be one block that ends in affine.yield")
    for what, found, wanted in (
        ("its region takes", region.block.arg_types, arguments),
        ("it yields", end.operand_types, op.result_types),
    ):
        if tuple(found) != tuple(wanted):
            found_text, wanted_text = (", ".join(map(str, types)) for types in (found, wanted))
            raise VerifyException(f"{what} ({found_text}) where ({wanted_text}) is expected")


def show_body(printer: Printer, op: Operation, region: Region) -> None:
    if op.results and region is op.regions[0]:
        show(printer, f" -> ({', '.join(map(str, op.result_types))})")
    show(printer, " ")
    printer.print_region(
        region, print_entry_block_args=False, print_block_terminators=bool(op.results)
    )
    if len(op.regions) == 1:
        printer.print_op_attributes(op.attributes)


@extends(
    affine.ForOp,
    lowerBoundOperands=lambda op: op.split()[0][1],
    upperBoundOperands=lambda op: op.split()[1][1],
    inits=lambda op: op.split()[2],
)
class ForOp(IRDLOperation):
    name = "affine.for"
    arguments = var_operand_def()
    finals = var_result_def()
    body = region_def()
    step = prop_def(IntegerAttr)
    lowerBoundMap = opt_prop_def(AffineMapAttr)
    upperBoundMap = opt_prop_def(AffineMapAttr)
    lower_bound = opt_prop_def(AffineMapAttr)  # Their names before MLIR 18.
    upper_bound = opt_prop_def(AffineMapAttr)
    traits = traits_def(RecursiveMemoryEffect())

    def split(self) -> tuple[Bound, Bound, Sequence[SSAValue]]:
        """The lower bound, the upper bound and the first carried values."""
        lower, upper = self.lowerBoundMap, self.upperBoundMap
        if lower is None or upper is None:
            raise VerifyException("it needs a lowerBoundMap and an upperBoundMap")
        first, second = accumulate((arity(lower.data), arity(upper.data)))
        operands = self.operands
        return (
            (lower.data, operands[:first]),
            (upper.data, operands[first:second]),
            operands[second:],
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        counter = parser.parse_argument(expect_type=False).resolve(INDEX)
        parser.parse_punctuation("=")
        lower, lower_inputs = _parse_bound(parser, "max")
        parser.parse_keyword("to")
        upper, upper_inputs = _parse_bound(parser, "min")
        step = parser.parse_integer() if parser.parse_optional_keyword("step") else 1
        carried = []
        if parser.parse_optional_keyword("iter_args"):
            carried = parser.parse_comma_separated_list(
                parser.Delimiter.PAREN, lambda: parse_assignment(parser)
            )
        types = parse_result_types(parser)
        initial = parser.resolve_operands([value for _, value in carried], types, parser.pos)
        arguments = [name.resolve(t) for (name, _), t in zip(carried, types, strict=True)]
        return cls.create(
            operands=[*lower_inputs, *upper_inputs, *initial],
            result_types=types,
            properties={
                "lowerBoundMap": AffineMapAttr(lower),
                "upperBoundMap": AffineMapAttr(upper),
                "step": IntegerAttr(step, INDEX),
            },
            regions=[terminate(parser.parse_region([counter, *arguments]), YieldOp)],
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        lower, upper, initial = self.split()
        counter, *carried = self.body.block.args
        show(printer, " ", counter, " = ")
        _show_bound(printer, lower, "max")
        show(printer, " to ")
        _show_bound(printer, upper, "min")
        if self.step.value.data != 1:
            show(printer, f" step {self.step.value.data}")
        if carried:
            show(printer, " iter_args")
            with printer.in_parens():
                pairs = zip(carried, initial, strict=True)
                printer.print_list(pairs, lambda pair: show(printer, pair[0], " = ", pair[1]))
        show_body(printer, self, self.body)

    def verify_(self) -> None:
        *bounds, initial = self.split()
        for map, inputs in bounds:
            check_inputs(map, inputs)
            if not map.results:
                raise VerifyException("the map of a bound needs a result")
        if self.step.value.data <= 0:
            raise VerifyException("its step must be positive")
        if tuple(value.type for value in initial) != tuple(self.result_types):
            raise VerifyException("its iter_args differ from its results")
        check_body(self, self.body, [INDEX, *self.result_types])


def _parse_bound(parser: Parser, tightest: str) -> Bound:
    """`4`, `%n`, `#map(%i)[%n]` or `min #map(%i)[%n]`"""
    has_keyword = parser.parse_optional_keyword(tightest)
    if name := parser.parse_optional_unresolved_operand():
        return AffineMap(0, 1, (AffineExpr.symbol(0),)), [parser.resolve_operand(name, INDEX)]
    start = parser.pos
    if (number := parser.parse_optional_integer()) is not None:
        return AffineMap.constant_map(number), []
    if not isinstance(map := parser.parse_attribute(), AffineMapAttr):
        parser.raise_error("a bound must be a number, a value or an affine map", start)
    inputs = parse_inputs(parser)
    if len(inputs) != arity(map.data):
        parser.raise_error(f"this map takes {arity(map.data)} operands, not {len(inputs)}", start)
    if len(map.data.results) > 1 and not has_keyword:
        parser.raise_error(f"this map has several results. Write {tightest} before it", start)
    return map.data, inputs


def _show_bound(printer: Printer, bound: Bound, tightest: str) -> None:
    map, inputs = bound
    if len(map.results) == 1 and not inputs:
        show(printer, str(map.results[0]))
    elif map == AffineMap(0, 1, (AffineExpr.symbol(0),)):
        show(printer, inputs)
    else:
        show(printer, f"{tightest} " * (len(map.results) > 1), AffineMapAttr(map))
        show_inputs(printer, map, inputs)


@extends(affine.IfOp)
class IfOp(IRDLOperation):
    name = "affine.if"
    inputs = var_operand_def(IndexType)
    chosen = var_result_def()
    then_region = region_def()
    else_region = region_def()
    condition = prop_def(AffineSetAttr)
    traits = traits_def(RecursiveMemoryEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        condition, inputs = parser.parse_attribute(), parse_inputs(parser)
        types = parse_result_types(parser)
        then = terminate(parser.parse_region(), YieldOp)
        has_else = parser.parse_optional_keyword("else")
        return cls.create(
            operands=inputs,
            result_types=types,
            properties={"condition": condition},
            regions=[then, terminate(parser.parse_region(), YieldOp) if has_else else Region()],
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.condition)
        show_inputs(printer, self.condition.data, self.inputs)
        show_body(printer, self, self.then_region)
        if self.else_region.blocks:
            show(printer, " else")
            show_body(printer, self, self.else_region)

    def verify_(self) -> None:
        check_inputs(self.condition.data, self.inputs)
        check_body(self, self.then_region, ())
        if self.else_region.blocks:
            check_body(self, self.else_region, ())
        elif self.results:
            raise VerifyException("it has results, so it needs an else region")


OPS: list[type[Operation]] = [YieldOp, ForOp, IfOp]
