"""The custom forms of StableHLO's ops. Each gives the attributes that the generic form has."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from xdsl.dialects.builtin import (
    ArrayAttr,
    BoolAttr,
    ComplexType,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FunctionType,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    TupleType,
    UnregisteredAttr,
    i1,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.utils.mlir_lexer import MLIRTokenKind

from kernelpad.ir.dialects.registry import op_named
from kernelpad.ir.dialects.shaped import item_of
from kernelpad.ir.dialects.table import Parts, Syntax

Attributes = dict[str, Attribute]
Field = Callable[[Parser], Attributes]  # Reads what follows `keyword =`.
# The types of so many operands and of the results, from a list that leaves some out.
Shorthand = Callable[[list[Attribute], int], tuple[Sequence[Attribute], Sequence[Attribute]]]

_LAYOUTS = re.compile(r"\[[\w\s,?]*+\]\s*+x\s*+\[[\w\s,?]*+\]\s*+->\s*+\[[\w\s,?]*+\]")
_FORMAT = re.compile(r"e(\d{1,4})m(\d{1,4})")
_opaque_kind = cache(UnregisteredAttr.with_name_and_type)


def opaque(name: str, text: str, *, is_word: bool = False) -> Attribute:
    """`#stablehlo.name<text>`, or `#stablehlo<name text>`, as the generic form is read."""
    name = f"stablehlo.{name}"
    return _opaque_kind(name, False)(name, False, is_word, f" {text}" if is_word else text)


def _list(parser: Parser, item: Callable[[], Any]) -> list[Any]:
    return parser.parse_comma_separated_list(parser.Delimiter.SQUARE, item)


def _series(parser: Parser, item: Callable[[], Any]) -> list[Any]:
    return parser.parse_comma_separated_list(parser.Delimiter.NONE, item)


def _integers(parser: Parser) -> list[int]:
    return _list(parser, parser.parse_integer)


def integers(name: str) -> Field:
    return lambda parser: {name: DenseArrayBase.from_list(i64, _integers(parser))}


def integer(name: str) -> Field:
    return lambda parser: {name: IntegerAttr(parser.parse_integer(), i64)}


def flag(name: str) -> Field:
    return lambda parser: {name: BoolAttr.from_bool(parser.parse_boolean())}


def word(name: str, kind: str | None = None) -> Field:
    return lambda parser: {name: opaque(kind or name, parser.parse_identifier(), is_word=True)}


def precision(parser: Parser) -> Attributes:
    words = _list(parser, parser.parse_identifier)
    return {"precision_config": ArrayAttr(opaque("precision", w, is_word=True) for w in words)}


def float_format(parser: Parser) -> Attributes:
    if not (found := _FORMAT.fullmatch(parser.parse_identifier())):
        parser.raise_error("expected a format such as e5m10")
    exponent, mantissa = (IntegerAttr(int(bits), i32) for bits in found.groups())
    return {"exponent_bits": exponent, "mantissa_bits": mantissa}


def bracketed(parser: Parser) -> str:
    """The text between `<` and its `>`."""
    parser.parse_punctuation("<")
    start, depth = parser.pos, 1
    while depth:
        if (token := parser._current_token).kind == MLIRTokenKind.EOF:
            parser.raise_error("expected '>'")
        depth += {"<": 1, ">": -1}.get(parser._consume_token().text, 0)
        if not depth:
            return parser.lexer.input.content[start : token.span.start]
    return ""


def _names(parser: Parser) -> list[UnresolvedOperand]:
    """Operands, and any comma after the last."""
    names = []
    while name := parser.parse_optional_unresolved_operand():
        names.append(name)
        if not parser.parse_optional_punctuation(","):
            break
    return names


def _enclosed_names(parser: Parser) -> list[UnresolvedOperand]:
    parser.parse_punctuation("(")
    names = _names(parser)
    parser.parse_punctuation(")")
    return names


def _fields(parser: Parser, fields: dict[str, Field]) -> Attributes:
    attributes: Attributes = {}
    while fields and (keyword := parser.parse_optional_keyword_in(fields)):
        parser.parse_punctuation("=")
        attributes |= fields[keyword](parser)
        if not parser.parse_optional_punctuation(","):
            break
    return attributes


def same_type(types: list[Attribute], count: int) -> Any:
    return types * count, types


def pairwise_types(types: list[Attribute], count: int) -> Any:
    return types, types


def no_results(types: list[Attribute], count: int) -> Any:
    return types, []


def select_types(types: list[Attribute], count: int) -> Any:
    return [*types, types[-1]], types[1:]


def tuple_types(types: list[Any], count: int) -> Any:
    return types[0].types.data if isinstance(types[0], TupleType) else types, types


def complex_types(types: list[Any], count: int) -> Any:
    item = item_of(types[0])
    part = TensorType(item.element_type, types[0].shape) if isinstance(item, ComplexType) else item
    return [part] * count, types


def _finish(
    parser: Parser,
    names: Sequence[UnresolvedOperand],
    attributes: Attributes,
    shorthand: Shorthand = same_type,
) -> Parts:
    """Reads the dictionary and the types that end an op."""
    attributes |= parser.parse_optional_attr_dict()
    if not names and parser._current_token.kind != MLIRTokenKind.COLON:
        return Parts(attributes=attributes)
    parser.parse_punctuation(":")
    types: list[Attribute] = _series(parser, parser.parse_type)
    if isinstance(types[0], FunctionType):
        inputs, outputs = types[0].inputs.data, types[0].outputs.data
    elif parser.parse_optional_punctuation("->"):
        listed = parser.parse_optional_comma_separated_list(
            parser.Delimiter.PAREN, parser.parse_type
        )
        inputs, outputs = types, listed or [parser.parse_type()]
    else:
        inputs, outputs = shorthand(types, len(names))
    return Parts(parser.resolve_operands(names, inputs, parser.pos), outputs, attributes)


def plain(shorthand: Shorthand = same_type, /, **fields: Field) -> Syntax:
    """`%a, %b, keyword = value : types`"""
    return lambda parser: _finish(parser, _names(parser), _fields(parser, fields), shorthand)


def constant(parser: Parser) -> Parts:
    attributes = parser.parse_optional_attr_dict()
    value: Any = parser.parse_attribute()
    if not hasattr(value, "type"):
        parser.raise_error("expected a constant such as dense<1.0> : tensor<f32>")
    return Parts([], [value.type], attributes | {"value": value})


def compare(parser: Parser) -> Parts:
    attributes = word("comparison_direction")(parser)
    parser.parse_punctuation(",")
    names = _names(parser)
    if parser._current_token.kind == MLIRTokenKind.BARE_IDENT:
        attributes |= word("compare_type", "comparison_type")(parser)
    return _finish(parser, names, attributes)


def slice(parser: Parser) -> Parts:
    def bounds() -> tuple[int, int, int]:
        start, _ = parser.parse_integer(), parser.parse_punctuation(":")
        limit = parser.parse_integer()
        return start, limit, parser.parse_integer() if parser.parse_optional_punctuation(":") else 1

    names, axes = _names(parser), _list(parser, bounds)
    attributes: Attributes = {
        name: DenseArrayBase.from_list(i64, [axis[at] for axis in axes])
        for at, name in enumerate(("start_indices", "limit_indices", "strides"))
    }
    return _finish(parser, names, attributes)


def dot_general(parser: Parser) -> Parts:
    numbers: list[str] = []

    def pair(kind: str) -> Field:
        def parse(parser: Parser) -> Attributes:
            numbers.append(f"lhs_{kind}_dimensions = {_integers(parser)}")
            parser.parse_keyword("x")
            numbers.append(f"rhs_{kind}_dimensions = {_integers(parser)}")
            return {}

        return parse

    parts = plain(
        batching_dims=pair("batching"),
        contracting_dims=pair("contracting"),
        precision=precision,
        algorithm=lambda parser: {"algorithm": opaque("dot_algorithm", bracketed(parser))},
    )(parser)
    parts.attributes.setdefault("dot_dimension_numbers", opaque("dot", ", ".join(numbers)))
    return parts


def _padding(parser: Parser) -> Attributes:
    pairs = _list(parser, lambda: _integers(parser))
    if any(len(pair) != 2 for pair in pairs):
        parser.raise_error("expected a pair [low, high] for each axis")
    numbers = [number for pair in pairs for number in pair]
    type = TensorType(i64, [len(pairs), 2])
    return {"padding": DenseIntOrFPElementsAttr.from_list(type, numbers)}


_WINDOW = {
    "stride": integers("window_strides"),
    "pad": _padding,
    "lhs_dilate": integers("lhs_dilation"),
    "rhs_dilate": integers("rhs_dilation"),
    "reverse": lambda parser: {"window_reversal": DenseArrayBase.from_list(i1, _integers(parser))},
}


def convolution(parser: Parser) -> Parts:
    def layouts(parser: Parser) -> Attributes:
        if not (found := _LAYOUTS.match(parser.lexer.input.content, parser.pos)):
            parser.raise_error("expected layouts such as [b, 0, f]x[0, i, o]->[b, 0, f]")
        parser._resume_from(found.end())
        return {"dimension_numbers": opaque("conv", found[0])}

    def window(parser: Parser) -> Attributes:
        with parser.in_braces():
            return _fields(parser, _WINDOW)

    names = _enclosed_names(parser)
    return _finish(parser, names, _fields(parser, {"dim_numbers": layouts, "window": window}))


def reduce(parser: Parser) -> Parts:
    def operand_and_start() -> tuple[UnresolvedOperand, UnresolvedOperand]:
        with parser.in_parens():
            operand = parser.parse_unresolved_operand()
            parser.parse_keyword("init")
            parser.parse_punctuation(":")
            return operand, parser.parse_unresolved_operand()

    def arguments() -> list[Parser.Argument]:
        return parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_argument)

    operands, starts = zip(*_series(parser, operand_and_start), strict=True)
    applied = parser.parse_optional_keyword("applies") and parser.parse_identifier()
    parser.parse_keyword("across")
    attributes = _fields(parser, {"dimensions": integers("dimensions")})
    parts = _finish(parser, [*operands, *starts], attributes)
    if applied:
        parts.regions = [_applying(parser, applied, parts.operands[-1])]
    else:
        parser.parse_keyword("reducer")
        sums, terms = zip(*(arguments() for _ in operands), strict=True)
        parts.regions = [parser.parse_region([*sums, *terms])]
    return parts


def _applying(parser: Parser, name: str, start: SSAValue) -> Region:
    kind, end = op_named(name), op_named("stablehlo.return")
    if kind is None or end is None or not name.startswith(("stablehlo.", "mhlo.")):
        parser.raise_error(f"a reduction cannot apply {name}. Use an op such as stablehlo.add")
    block = Block(arg_types=[start.type] * 2)
    block.add_op(applied := kind.create(operands=block.args, result_types=[start.type]))
    block.add_op(end.create(operands=applied.results))
    return Region(block)


def loop(parser: Parser) -> Parts:
    def carried() -> Any:
        argument = parser.parse_argument(expect_type=False)
        parser.parse_punctuation("=")
        return argument, parser.parse_unresolved_operand()

    pairs = parser.parse_comma_separated_list(parser.Delimiter.PAREN, carried)
    parts = _finish(parser, [name for _, name in pairs], {}, pairwise_types)
    if dictionary := parser.parse_optional_attr_dict_with_keyword():
        parts.attributes |= dictionary.data
    arguments = [each.resolve(type) for (each, _), type in zip(pairs, parts.types, strict=True)]
    parts.regions = [
        parser.parse_region(arguments)
        for keyword in ("cond", "do")
        if parser.parse_keyword(keyword)
    ]
    return parts


def custom_call(parser: Parser) -> Parts:
    target = parser.parse_symbol_name()
    return _finish(parser, _enclosed_names(parser), {"call_target_name": target})


def composite(parser: Parser) -> Parts:
    name = StringAttr(parser.parse_str_literal())
    return _finish(parser, _names(parser), {"name": name})


def tuple_element(parser: Parser) -> Parts:
    names = _names(parser)
    with parser.in_square_brackets():
        index = IntegerAttr(parser.parse_integer(), i32)
    return _finish(parser, names, {"index": index})


def barrier(parser: Parser) -> Parts:
    attributes = parser.parse_optional_attr_dict()
    if parser._current_token.kind == MLIRTokenKind.L_PAREN:
        return _finish(parser, _enclosed_names(parser), attributes)
    return _finish(parser, _names(parser), attributes, pairwise_types)


def top_k(parser: Parser) -> Parts:
    with parser.in_parens():
        names, attributes = _names(parser), _fields(parser, {"k": integer("k")})
    return _finish(parser, names, attributes)


def sharded(parser: Parser) -> Parts:
    """`%a <@mesh, [...]> : type`. On one device the sharding says nothing."""
    names = _names(parser)
    bracketed(parser)
    return _finish(parser, names, {})


def sharding_group(parser: Parser) -> Parts:
    return plain(no_results, group_id=integer("group_id"))(parser)


def mesh(parser: Parser) -> Parts:
    name = SymbolRefAttr(parser.parse_symbol_name())
    parser.parse_punctuation("=")
    bracketed(parser)
    return _finish(parser, [], {"sym_name": name.root_reference})
