"""The scf ops, with the syntax and the checks that xDSL lacks."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects import scf
from xdsl.dialects.builtin import FunctionType, UnitAttr, i1
from xdsl.dialects.utils import parse_assignment
from xdsl.ir import Attribute, Operation, Region
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.syntax import parse_operands, parse_result_types, show, terminate
from kernelpad.ir.traits import OnDevice, declare
from kernelpad.ir.types import INDEX

UNSIGNED = "unsignedCmp"


def _expect(what: str, found: Sequence[Attribute], wanted: Sequence[Attribute]) -> None:
    if tuple(found) != tuple(wanted):
        found_text, wanted_text = (", ".join(map(str, types)) for types in (found, wanted))
        raise VerifyException(f"{what} ({found_text}) where ({wanted_text}) is expected")


def _expect_yield(region: Region, wanted: Sequence[Attribute]) -> None:
    if not isinstance(last := region.block.last_op, scf.YieldOp):
        raise VerifyException("its region must end in scf.yield")
    _expect("it yields", last.operand_types, wanted)


class IfOp(scf.IfOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        condition = parser.parse_operand(i1)
        types = parse_result_types(parser)
        then = terminate(parser.parse_region(), scf.YieldOp)
        has_else = parser.parse_optional_keyword("else")
        otherwise = terminate(parser.parse_region(), scf.YieldOp) if has_else else Region()
        return cls(condition, types, then, otherwise, parser.parse_optional_attr_dict())

    def verify_(self) -> None:
        super().verify_()
        if self.results and not self.false_region.blocks:
            raise VerifyException("it has results, so it needs an else region")
        for region in self.regions:
            if region.blocks:
                _expect("its region takes", region.block.arg_types, ())
                _expect_yield(region, self.result_types)


class ForOp(scf.ForOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        flags = {UNSIGNED: UnitAttr()} if parser.parse_optional_keyword("unsigned") else {}
        counter, lower = parse_assignment(parser)
        parser.parse_keyword("to")
        upper = parser.parse_unresolved_operand()
        parser.parse_keyword("step")
        step = parser.parse_unresolved_operand()
        carried = []
        if parser.parse_optional_keyword("iter_args"):
            carried = parser.parse_comma_separated_list(
                parser.Delimiter.PAREN, lambda: parse_assignment(parser)
            )
        types = parse_result_types(parser)
        if len(types) != len(carried):
            parser.raise_error("expected -> and a type for each of the iter_args")
        initial = parser.resolve_operands([value for _, value in carried], types, parser.pos)
        type = parser.parse_type() if parser.parse_optional_punctuation(":") else INDEX
        bounds = [parser.resolve_operand(bound, type) for bound in (lower, upper, step)]
        arguments = [name.resolve(t) for (name, _), t in zip(carried, types, strict=True)]
        body = terminate(parser.parse_region([counter.resolve(type), *arguments]), scf.YieldOp)
        return cls.create(
            operands=[*bounds, *initial],
            result_types=types,
            regions=[body],
            attributes=parser.parse_optional_attr_dict() | flags,
        )

    def verify_(self) -> None:
        super().verify_()
        _expect_yield(self.body, self.result_types)


class WhileOp(scf.WhileOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        if not parser.parse_optional_punctuation(":"):
            parser._resume_from(start)
            return super().parse(parser)
        type: FunctionType = parser.parse_function_type()
        before = parser.parse_region()
        parser.parse_keyword("do")
        return cls([], type.outputs.data, before, parser.parse_region())

    def verify_(self) -> None:
        before, after = self.before_region.block, self.after_region.block
        _expect("its first region takes", before.arg_types, self.operand_types)
        _expect("its second region takes", after.arg_types, self.result_types)
        if not isinstance(before.last_op, scf.ConditionOp):
            raise VerifyException("its first region must end in scf.condition")
        _expect("scf.condition forwards", before.last_op.args.types, self.result_types)
        _expect_yield(self.after_region, self.operand_types)


class IndexSwitchOp(scf.IndexSwitchOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = super().parse(parser)
        for region in op.regions:
            terminate(region, scf.YieldOp)
        return op


class ExecuteRegionOp(scf.ExecuteRegionOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        types = parse_result_types(parser)
        parser.parse_optional_keyword("no_inline")
        body = parser.parse_region()
        attributes = parser.parse_optional_attr_dict()
        return cls.create(result_types=types, regions=[body], attributes=attributes)

    def print(self, printer: Printer) -> None:
        """xDSL's leaves out terminators, which MLIR does not imply here."""
        if self.results:
            show(printer, f" -> ({', '.join(map(str, self.result_types))})")
        show(printer, " ")
        printer.print_region(self.region)
        printer.print_op_attributes(self.attributes)

    def verify_(self) -> None:
        if not self.region.blocks:
            raise VerifyException("its region must end in scf.yield")
        _expect("its region takes", self.region.blocks[0].arg_types, ())
        for block in self.region.blocks:
            if isinstance(block.last_op, scf.YieldOp):
                _expect("it yields", block.last_op.operand_types, self.result_types)


class ParallelOp(scf.ParallelOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        counters = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN, lambda: parser.parse_argument(expect_type=False).resolve(INDEX)
        )
        parser.parse_punctuation("=")
        lower = parse_operands(parser, INDEX)
        parser.parse_keyword("to")
        upper = parse_operands(parser, INDEX)
        parser.parse_keyword("step")
        steps = parse_operands(parser, INDEX)
        names = parser.parse_op_args_list() if parser.parse_optional_keyword("init") else []
        initial = parser.resolve_operands(names, parse_result_types(parser), parser.pos)
        op = cls(
            lower, upper, steps, terminate(parser.parse_region(counters), scf.ReduceOp), initial
        )
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        show(printer, " (", self.body.block.args, ") = (", self.lowerBound, ") to (")
        show(printer, self.upperBound, ") step (", self.step, ") ")
        if self.initVals:
            types = ", ".join(map(str, self.result_types))
            show(printer, "init (", self.initVals, f") -> ({types}) ")
        printer.print_region(
            self.body, print_entry_block_args=False, print_block_terminators=bool(self.initVals)
        )
        printer.print_op_attributes(self.attributes)

    def verify_(self) -> None:
        if not self.lowerBound:
            raise VerifyException("it needs at least one induction variable")
        super().verify_()


class ReduceOp(scf.ReduceOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if not parser.parse_optional_punctuation("("):
            return cls.create(attributes=parser.parse_optional_attr_dict())
        names = parser.parse_comma_separated_list(
            parser.Delimiter.NONE, parser.parse_unresolved_operand
        )
        # Before MLIR 18 the type came after the parenthesis.
        closed_early = parser.parse_optional_punctuation(")")
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        if not closed_early:
            parser.parse_punctuation(")")
        return cls(
            parser.resolve_operands(names, types, parser.pos),
            parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_region),
        )


OPS: list[type[Operation]] = [
    *scf.Scf.operations,
    IfOp,
    ForOp,
    WhileOp,
    IndexSwitchOp,
    ExecuteRegionOp,
    ParallelOp,
    ReduceOp,
]
declare([scf.ExecuteRegionOp], RecursiveMemoryEffect())
declare(scf.Scf.operations, OnDevice())
