"""Pieces of custom syntax that several dialects share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from xdsl.dialects.arith import FastMathFlagsAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation, irdl_op_definition
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import IsTerminator

AnyOp = TypeVar("AnyOp", bound=Operation)


def define_ops(base: type[IRDLOperation], dialect: str, *mnemonics: str) -> list[type[Operation]]:
    """Ops that differ from one another in name alone."""
    return [irdl_op_definition(type(m, (base,), {"name": f"{dialect}.{m}"})) for m in mnemonics]


def read_as(
    name: str, kind: type[Operation], finish: Callable[[Operation], None] = lambda op: None
) -> type[Operation]:
    """A name that is parsed as another op, in its custom form or the generic one."""

    def finishing(make: Callable[..., Operation]) -> Any:
        def make_and_finish(*arguments: Any, **options: Any) -> Operation:
            finish(op := make(*arguments, **options))
            return op

        return staticmethod(make_and_finish)

    members = {"name": name, "parse": finishing(kind.parse), "create": finishing(kind.create)}
    return type(name, (Operation,), members)


def parse_operands(parser: Parser, type: Attribute) -> list[SSAValue]:
    """`(%a, %b)`"""
    return parser.parse_comma_separated_list(
        parser.Delimiter.PAREN, lambda: parser.parse_operand(type)
    )


def parse_names(parser: Parser) -> list[UnresolvedOperand]:
    """`%a, %b`"""
    return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_unresolved_operand)


def parse_typed_operand(parser: Parser) -> SSAValue:
    """`%a : type`"""
    name = parser.parse_unresolved_operand()
    parser.parse_punctuation(":")
    return parser.resolve_operand(name, parser.parse_type())


def parse_typed_operands(parser: Parser) -> list[SSAValue]:
    """`%a, %b : type, type`"""
    names = parse_names(parser)
    parser.parse_punctuation(":")
    types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    return list(parser.resolve_operands(names, types, parser.pos))


def parse_result_types(parser: Parser) -> Sequence[Attribute]:
    """`-> type`, `-> (type, type)` or nothing"""
    if not parser.parse_optional_punctuation("->"):
        return []
    types = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
    return [parser.parse_type()] if types is None else types


def parse_conversion(parser: Parser, kind: type[AnyOp]) -> AnyOp:
    """`%a flags : type to type`"""
    name = parser.parse_unresolved_operand()
    attributes = parse_flags(parser)
    parser.parse_punctuation(":")
    operand = parser.resolve_operand(name, parser.parse_type())
    parser.parse_keyword("to")
    return kind.create(
        operands=[operand], result_types=[parser.parse_type()], attributes=attributes
    )


def parse_fastmath(parser: Parser) -> dict[str, Attribute]:
    """`fastmath<flags>` or nothing, as properties."""
    if not parser.parse_optional_keyword("fastmath"):
        return {}
    return {"fastmath": FastMathFlagsAttr(FastMathFlagsAttr.parse_parameter(parser))}


def parse_flags(parser: Parser) -> dict[str, Attribute]:
    """Gives the attribute dictionary, after skipping flags that only widen what is undefined."""
    while flag := parser.parse_optional_keyword_in(
        ("exact", "nneg", "to_nearest_even", "overflow", "fastmath")
    ):
        if flag in ("overflow", "fastmath"):
            parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parser.parse_identifier)
    return parser.parse_optional_attr_dict()


def terminate(region: Region, terminator: type[Operation]) -> Region:
    """Adds the terminator that the custom syntax may leave out."""
    if region.last_block is None:
        region.add_block(Block())
    block = region.blocks[-1]
    if block.last_op is None or not block.last_op.has_trait(IsTerminator):
        block.add_op(terminator.create())
    return region


def show(printer: Printer, *pieces: str | SSAValue | Attribute | Iterable[SSAValue]) -> None:
    """Prints text, values, attributes and comma-separated lists of values, in turn."""
    for piece in pieces:
        if isinstance(piece, str):
            printer.print_string(piece)
        elif isinstance(piece, SSAValue):
            printer.print_ssa_value(piece)
        elif isinstance(piece, Attribute):
            printer.print_attribute(piece)
        else:
            printer.print_list(piece, printer.print_ssa_value)


def show_typed(printer: Printer, prefix: str, values: Iterable[SSAValue]) -> None:
    """`prefix(%a : type, %b : type)`"""
    printer.print_string(prefix)
    with printer.in_parens():
        printer.print_list(values, lambda value: show(printer, value, " : ", value.type))
