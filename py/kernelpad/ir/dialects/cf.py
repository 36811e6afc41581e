"""Branches and assertions."""

from typing import Self

from xdsl.dialects import cf
from xdsl.dialects.builtin import i1
from xdsl.dialects.cf import AssertOp, BranchOp, SwitchOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.parser import Parser
from xdsl.traits import NoMemoryEffect

from kernelpad.ir.dialects.syntax import parse_typed_operands
from kernelpad.ir.traits import ASSERTS, OnDevice, declare


class ConditionalBranchOp(cf.ConditionalBranchOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        condition = parser.parse_operand(i1)
        if parser.parse_optional_keyword("weights"):
            with parser.in_parens():
                parser.parse_attribute()
        then, otherwise = _parse_target(parser), _parse_target(parser)
        parser.parse_optional_attr_dict()
        return cls(condition, *then, *otherwise)


def _parse_target(parser: Parser) -> tuple[Block, list[SSAValue]]:
    """`, ^label(%a, %b : type, type)`"""
    parser.parse_punctuation(",")
    block = parser.parse_successor()
    if not parser.parse_optional_punctuation("(") or parser.parse_optional_punctuation(")"):
        return block, []
    operands = parse_typed_operands(parser)
    parser.parse_punctuation(")")
    return block, operands


OPS: list[type[Operation]] = [AssertOp, BranchOp, ConditionalBranchOp, SwitchOp]
declare([AssertOp], ASSERTS, OnDevice())
declare([BranchOp, cf.ConditionalBranchOp], NoMemoryEffect())
