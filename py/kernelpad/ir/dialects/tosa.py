"""TOSA, of 1.0 and before. `frameworks/tosa/` says what each op computes, and checks it.

Much that is an operand today was once an attribute, so an op may lack its last operands.
"""

from typing import Any

from xdsl.dialects.builtin import MemRefType, StringAttr, TensorType, UnitAttr, i1
from xdsl.dialects.tosa import TOSA
from xdsl.ir import Attribute, Operation, Region
from xdsl.parser import Parser
from xdsl.traits import IsTerminator, MemoryReadEffect, MemoryWriteEffect, NoMemoryEffect

from kernelpad.ir.dialects.builtin import SplatAttr
from kernelpad.ir.dialects.extend import join
from kernelpad.ir.dialects.memref import GlobalOp
from kernelpad.ir.dialects.shaped import extents_of, item_of, require
from kernelpad.ir.dialects.syntax import parse_result_types, parse_typed_operand, read_as, terminate
from kernelpad.ir.dialects.table import ANY, SOME, Parts, define
from kernelpad.ir.limits import MAX_RANK
from kernelpad.ir.scalars import value_of

_MODES = ("mode", "nan_mode", "rounding_mode")


def _settings(parser: Parser) -> dict[str, Attribute]:
    """As a dictionary, but a mode is a bare word."""

    def entry() -> tuple[str, Attribute]:
        name = parser.parse_identifier_or_str_literal()
        if not parser.parse_optional_punctuation("="):
            return name, UnitAttr()
        word = name in _MODES and parser.parse_optional_identifier()
        return name, StringAttr(word) if word else parser.parse_attribute()

    return dict(parser.parse_optional_comma_separated_list(parser.Delimiter.BRACES, entry) or ())


def _names(parser: Parser) -> list[Any]:
    name = parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
    return parser.parse_optional_undelimited_comma_separated_list(*name) or []


def _plain(parser: Parser) -> Parts:
    """`%a, %b {settings} : (types) -> types`"""
    names, settings = _names(parser), _settings(parser)
    parser.parse_punctuation(":")
    type = parser.parse_function_type()
    operands = parser.resolve_operands(names, type.inputs.data, parser.pos)
    return Parts(operands, type.outputs.data, settings)


def _yield(parser: Parser) -> Parts:
    names = _names(parser)
    parser.parse_punctuation(":")
    kinds = parser.parse_optional_type, parser.parse_type
    types = parser.parse_optional_undelimited_comma_separated_list(*kinds) or []
    return Parts(parser.resolve_operands(names, types, parser.pos))


def _assignments(parser: Parser) -> list[tuple[Any, Any]]:
    """`(%inner = %outer, ...)`"""

    def assignment() -> tuple[Any, Any]:
        inner = parser.parse_argument(expect_type=False)
        parser.parse_punctuation("=")
        return inner, parser.parse_unresolved_operand()

    return parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, assignment) or []


def _ended(region: Region) -> Region:
    return terminate(region, _KINDS["tosa.yield"])


def _if(parser: Parser) -> Parts:
    """`%flag (%inner = %outer) : type (types) -> types { ... } else { ... }`"""
    name, pairs = parser.parse_unresolved_operand(), _assignments(parser)
    is_typed = parser.parse_optional_punctuation(":")  # In older releases, it is not.
    flag = parser.parse_type() if is_typed else TensorType(i1, [])
    given = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
    names = [name, *(outer for _, outer in pairs)]
    operands = parser.resolve_operands(names, [flag, *(given or ())], parser.pos)
    types, regions = parse_result_types(parser), [_ended(parser.parse_region())]
    has_else = parser.parse_optional_keyword("else")
    regions.append(_ended(parser.parse_region() if has_else else Region()))
    return Parts(operands, types, parser.parse_optional_attr_dict(), regions)


def _while(parser: Parser) -> Parts:
    """`(%inner = %outer) : (types) -> types { ... } do { ... }`"""
    pairs = _assignments(parser)
    parser.parse_punctuation(":")
    type = parser.parse_function_type()
    operands = parser.resolve_operands([outer for _, outer in pairs], type.inputs.data, parser.pos)
    inner = [name.resolve(each.type) for (name, _), each in zip(pairs, operands, strict=True)]
    test = parser.parse_region(inner)
    parser.parse_keyword("do")
    regions = [test, parser.parse_region()]
    parser.parse_optional_attr_dict_with_keyword()
    return Parts(operands, type.outputs.data, {}, regions)


def _variable_read(parser: Parser) -> Parts:
    settings = {"name": parser.parse_symbol_name(), **parser.parse_optional_attr_dict()}
    parser.parse_punctuation(":")
    return Parts((), [parser.parse_type()], settings)


def _variable_write(parser: Parser) -> Parts:
    settings = {"name": parser.parse_symbol_name(), **parser.parse_optional_attr_dict()}
    parser.parse_punctuation(",")
    return Parts([parse_typed_operand(parser)], (), settings)


class VariableOp(Operation):
    """Read as a `memref.global`."""

    name = "tosa.variable"

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        name = parser.parse_symbol_name()
        parser.parse_optional_attr_dict()
        if parser.parse_optional_punctuation("="):
            value: Any = parser.parse_attribute()
            return _global(name, value.type, value)
        parser.parse_punctuation(":")
        return _global(name, parser.parse_type(), UnitAttr())

    @classmethod
    def create(cls, **parts: Any) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        given = parts["properties"] | parts["attributes"]
        type = given["type"]
        if isinstance(shape := given.get("var_shape"), SplatAttr):
            require((rank := extents_of(shape.type)[0] or 0) <= MAX_RANK, "it has too many axes")
            type = TensorType(type, [int(value_of(shape.value))] * rank)
        elif shape is not None:
            type = TensorType(type, shape.get_values())
        name = given.get("sym_name") or given["name"]
        return _global(name, type, given.get("initial_value", UnitAttr()))


def _global(name: Attribute, type: Attribute, value: Attribute) -> Operation:
    shape: Any = extents_of(type)
    require(isinstance(type, TensorType) and None not in shape, "a variable needs a static shape")
    properties = {
        "sym_name": name,
        "type": MemRefType(item_of(type), shape),
        "initial_value": value,
    }
    return GlobalOp.create(properties=properties)


def _verify_scaling(op: Operation) -> None:
    """`tosa.apply_scale` also takes plain numbers, in the body of a `linalg.generic`."""
    counts = len(op.operands), len(op.results), len(op.regions)
    require(counts == (3, 1, 0), "it takes a value, a multiplier and a shift, and gives one result")
    kinds = {type.name for type in (*op.operand_types, *op.result_types)}
    require(kinds in ({"tensor"}, {"integer_type"}), "it takes integers, or tensors of them")


_UNARY = """abs argmax bitwise_not cast ceil clamp clz cos dim erf exp exp2_shape floor identity log
log2_ceil_shape log2_floor_shape logical_not max_pool2d reciprocal reduce_all reduce_any reduce_max
reduce_min reduce_product reduce_sum reverse rsqrt sigmoid sin tanh"""
_BINARY = """add arithmetic_right_shift bitwise_and bitwise_or bitwise_xor equal gather greater
greater_equal intdiv logical_and logical_left_shift logical_or logical_right_shift logical_xor
maximum minimum pow sub table add_shape div_ceil_shape div_floor_shape max_shape min_shape mod_shape
mul_shape sub_shape"""
_TABLE = [
    ("const const_shape", _plain, 0),
    (_UNARY, _plain),
    (_BINARY, _plain, 2),
    ("apply_scale fully_connected scatter select slice_shape", _plain, 3),
    ("reshape tile transpose", _plain, range(1, 3)),
    ("avg_pool2d negate slice", _plain, range(1, 4, 2)),
    ("resize", _plain, range(1, 5, 3)),
    ("rescale", _plain, range(1, 6)),
    ("mul pad", _plain, range(2, 4)),
    ("matmul", _plain, range(2, 5, 2)),
    ("conv2d conv3d depthwise_conv2d transpose_conv2d", _plain, range(3, 6, 2)),
    ("concat concat_shape", _plain, SOME),
    ("fft2d", _plain, 2, 2),
    ("rfft2d", _plain, 1, 2),
    ("cond_if", _if, SOME, ANY, 2),
    ("while_loop", _while, ANY, ANY, 2),
    ("yield", _yield, ANY, 0, 0, [IsTerminator(), NoMemoryEffect()]),
    ("variable_read", _variable_read, 0, 1, 0, [MemoryReadEffect()]),
    ("variable_write", _variable_write, 1, 0, 0, [MemoryWriteEffect()]),
]
_RENAMED = {"div": "intdiv", "int_div": "intdiv", "reduce_prod": "reduce_product"}


def _joined(ours: Any, theirs: Any) -> type[Operation]:
    """xDSL's class gains its properties from our attributes, and prints as ours does."""
    names = theirs.get_irdl_definition().properties
    kind = join(ours, theirs, **{n: lambda op, n=n: op.attributes.get(n) for n in names})
    kind.print = Operation.print
    return kind


_KINDS = {op.name: op for names, *rest in _TABLE for op in define(f"tosa: {names}", *rest)}
_KINDS |= {op.name: _joined(_KINDS[op.name], op) for op in TOSA.operations}
_KINDS["tosa.apply_scale"].verify_ = _verify_scaling  # pyright: ignore[reportAttributeAccessIssue]
OPS = [
    VariableOp,
    *_KINDS.values(),
    *(read_as(f"tosa.{old}", _KINDS[f"tosa.{new}"]) for old, new in _RENAMED.items()),
]
