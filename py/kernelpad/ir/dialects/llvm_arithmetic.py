"""The ops of the llvm dialect that another dialect has too. Each is read as that one."""

from collections.abc import Callable
from typing import Any, cast

from xdsl.dialects.arith import IntegerOverflowAttr
from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.ir import Operation
from xdsl.parser import Parser

from kernelpad.ir.dialects.builtin import booleans_like
from kernelpad.ir.dialects.registry import op_named
from kernelpad.ir.dialects.syntax import parse_flags, parse_names, read_as
from kernelpad.ir.scalars import PREDICATES

_BINARY = {
    **{name: f"{name}i" for name in ("add", "sub", "mul", "and", "or", "xor", "shl")},
    **{f"f{name}": f"{name}f" for name in ("add", "sub", "mul", "div", "rem", "neg")},
    **{f"{sign}{name}": f"{name}{sign}i" for name in ("div", "rem") for sign in "su"},
    **{"ashr": "shrsi", "lshr": "shrui", "icmp": "cmpi", "fcmp": "cmpf"},
}
_CASTS = {
    **{name: name for name in ("sitofp", "uitofp", "fptosi", "fptoui")},
    **{"sext": "extsi", "zext": "extui", "trunc": "trunci", "fpext": "extf", "fptrunc": "truncf"},
}
_INTRINSICS = {
    **{n: f"math.{n}" for n in ("sqrt", "exp", "exp2", "log", "log2", "log10", "sin", "cos")},
    **{n: f"math.{n}" for n in ("floor", "ceil", "trunc", "round", "fma", "copysign", "ctpop")},
    **{f"{sign}{end}": f"arith.{end}{sign}i" for end in ("min", "max") for sign in "su"},
    **{n: f"arith.{n}f" for n in ("minnum", "maxnum", "minimum", "maximum")},
    **{"fabs": "math.absf", "pow": "math.powf", "fmuladd": "math.fma"},
}
_CONTROL = {"br": "cf.br", "cond_br": "cf.cond_br", "return": "func.return"}


def _parse_arithmetic(parser: Parser, kind: Any) -> Operation:
    """`flags "predicate" %a, %b flags : type to type`"""
    parser.parse_optional_keyword_in(("exact", "nneg", "disjoint"))
    properties = {}
    if known := PREDICATES.get(kind.name):
        if (predicate := parser.parse_str_literal().lstrip("_")) not in known:
            parser.raise_error(f"the predicate must be one of {', '.join(known)}")
        properties["predicate"] = IntegerAttr([*known].index(predicate), i64)
    names = parse_names(parser)
    parse_flags(parser)
    parser.parse_punctuation(":")
    operands = parser.resolve_operands(
        names, [type := parser.parse_type()] * len(names), parser.pos
    )
    result = parser.parse_type() if parser.parse_optional_keyword("to") else type
    result = booleans_like(type) if known else result
    return kind.create(operands=operands, result_types=[result], properties=properties)


def _parse_intrinsic(parser: Parser, kind: Any) -> Operation:
    """`(%a, %b) attr-dict : (types) -> type`"""
    names = parser.parse_op_args_list()
    parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    type = parser.parse_function_type()
    operands = parser.resolve_operands(names, type.inputs.data, parser.pos)
    return kind.create(operands=operands, result_types=type.outputs.data)


def _drop_flags(op: Operation) -> None:
    """They only widen what is undefined, and arith spells them otherwise."""
    if "overflowFlags" in op.properties:
        op.properties["overflowFlags"] = IntegerOverflowAttr("none")


def _alias(
    mnemonic: str, target: str, parse: Callable[[Parser, Any], Operation] | None = None
) -> type[Operation]:
    kind = cast(type[Operation], op_named(target))
    alias: Any = read_as(f"llvm.{mnemonic}", kind, _drop_flags)
    if parse:
        alias.parse = staticmethod(lambda parser: parse(parser, kind))
    return alias


OPS = [
    *(_alias(name, f"arith.{new}", _parse_arithmetic) for name, new in (_BINARY | _CASTS).items()),
    *(_alias(f"intr.{name}", new, _parse_intrinsic) for name, new in _INTRINSICS.items()),
    *(_alias(name, new) for name, new in _CONTROL.items()),
    _alias("select", "arith.select"),
]
