"""xDSL's stencil dialect, with the checks that it lacks.

Each op also reads xDSL's older spellings, and those of the Open Earth Compiler that it came from.
"""

from typing import Any, Self, cast

from xdsl.dialects import stencil
from xdsl.dialects.builtin import FunctionType, IntegerAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.parser import Parser
from xdsl.traits import NoMemoryEffect
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.conversion import check_same_array
from kernelpad.ir.dialects.syntax import parse_names, parse_result_types, parse_typed_operand
from kernelpad.ir.traits import Allocates, Placed, Reads, SharesMemory, Writes, declare
from kernelpad.ir.types import INDEX, element_of, shape_of


def _parse_index(parser: Parser) -> stencil.IndexAttr:
    """`<[1, 2]>` or `[1, 2]`"""
    if parser._current_token.text == "[":
        return stencil.IndexAttr(stencil.IndexAttr.parse_indices(parser))
    if parser._current_token.text.startswith("#"):
        return cast(stencil.IndexAttr, parser.parse_attribute())
    with parser.in_angle_brackets():
        return _parse_index(parser)


def _parse_bounds(parser: Parser) -> stencil.StencilBoundsAttr | None:
    """`<[0], [8]>`, that in parentheses, or `([0] : [8])`"""
    in_parens = parser.parse_optional_punctuation("(")
    in_angles = parser.parse_optional_punctuation("<")
    if not in_parens and not in_angles:
        return None
    lower = _parse_index(parser)
    parser.parse_punctuation("," if in_angles else ":")
    upper = _parse_index(parser)
    if in_angles:
        parser.parse_punctuation(">")
    if in_parens:
        parser.parse_punctuation(")")
    return stencil.StencilBoundsAttr(lower, upper)


def _parse_types(parser: Parser) -> list[Attribute]:
    """`: a`, `: a -> b` or `: (a) -> b`"""
    parser.parse_optional_attr_dict_with_keyword()
    parser.parse_punctuation(":")
    if isinstance(type := parser.parse_type(), FunctionType):
        return [*type.inputs, *type.outputs]
    return [type, *parse_result_types(parser)]


def _parse_values(parser: Parser) -> list[SSAValue]:
    """`%a, %b : type, type`, in parentheses or not"""
    in_parens = parser.parse_optional_punctuation("(")
    names = parse_names(parser) if parser._current_token.text.startswith("%") else []
    types = []
    if parser.parse_optional_punctuation(":") and names:
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    if in_parens:
        parser.parse_punctuation(")")
    return list(parser.resolve_operands(names, types, parser.pos))


class _Conversion(Operation):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name, bounds = parser.parse_unresolved_operand(), _parse_bounds(parser)
        source, *results = _parse_types(parser)
        if len(results) != 1:
            parser.raise_error("expected -> and the result's type")
        if bounds and isinstance(stated := results[0], stencil.FieldType):
            results = [stencil.FieldType(bounds, stated.element_type)]
            if shape_of(results[0]) != shape_of(stated):
                parser.raise_error("these bounds do not give the field's sizes", name.span)
        return cls.create(operands=[parser.resolve_operand(name, source)], result_types=results)


class CastOp(_Conversion, stencil.CastOp):
    pass


class LoadOp(_Conversion, stencil.LoadOp):
    pass


class BufferOp(_Conversion, stencil.BufferOp):
    pass


class StoreOp(stencil.StoreOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        temp = parser.parse_unresolved_operand()
        parser.parse_keyword("to")
        field = parser.parse_unresolved_operand()
        bounds = parser.expect(lambda: _parse_bounds(parser), "expected the box to store")
        source = parser.resolve_operand(temp, _parse_types(parser)[0])
        parser.parse_keyword("to")
        return cls(source, parser.resolve_operand(field, parser.parse_type()), bounds)

    def verify_(self) -> None:
        ranks = {cast(stencil.StencilType, each.type).get_num_dims() for each in self.operands}
        if ranks != {len(self.bounds.lb)}:
            raise VerifyException("its value, its field and its bounds must have one rank")
        if element_of(self.temp.type) != element_of(self.field.type):
            raise VerifyException("its value and its field must have one element type")


class ApplyOp(stencil.ApplyOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_input() -> tuple[Parser.Argument, SSAValue]:
            name = parser.parse_argument(expect_type=False)
            parser.parse_punctuation("=")
            value = parse_typed_operand(parser)
            return name.resolve(value.type), value

        parens = parser.Delimiter.PAREN
        inputs = parser.parse_optional_comma_separated_list(parens, parse_input) or []
        types, fields = parse_result_types(parser), []
        if parser.parse_optional_keyword("outs"):
            fields = parser.parse_comma_separated_list(parens, lambda: parse_typed_operand(parser))
        parser.parse_optional_attr_dict_with_keyword()
        region = parser.parse_region([argument for argument, _ in inputs])
        bounds = _parse_bounds(parser) if parser.parse_optional_keyword("to") else None
        return cls.build(
            operands=[[value for _, value in inputs], fields],
            result_types=[types],
            regions=[region],
            properties={"bounds": bounds},
        )

    def verify_(self) -> None:
        super().verify_()
        returned = cast(Operation, self.region.block.last_op)
        if not isinstance(returned, stencil.ReturnOp) or len(self.args) != len(
            self.region.block.args
        ):
            raise VerifyException("its region must take its operands and end in stencil.return")
        if returned.unroll and (
            len(returned.unroll) != self.get_rank() or min(returned.unroll) < 1
        ):
            raise VerifyException("unroll needs a positive factor for each axis")
        if "seq" in self.attributes:
            raise VerifyException("a sequential apply is not supported. Write it with scf.for")


class AccessOp(stencil.AccessOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        offsets = parser.parse_comma_separated_list(
            parser.Delimiter.SQUARE,
            lambda: None if parser.parse_optional_keyword("_") else parser.parse_integer(),
        )
        temp = parser.resolve_operand(name, _parse_types(parser)[0])
        used = {axis: offset for axis, offset in enumerate(offsets) if offset is not None}
        attributes: dict[str, Attribute] = {
            "offset": stencil.IndexAttr.from_indices(*used.values()),
            "offset_mapping": stencil.IndexAttr.from_indices(*used),
        }
        return cls.create(
            operands=[temp], result_types=[_element_in(parser, temp)], attributes=attributes
        )


class DynAccessOp(stencil.DynAccessOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name, kinds = parser.parse_unresolved_operand(), parser.Delimiter
        indices = parser.parse_comma_separated_list(
            kinds.PAREN if parser._current_token.text == "(" else kinds.SQUARE,
            lambda: parser.parse_operand(INDEX),
        )
        parser.parse_keyword("in")
        lower, _, upper = _parse_index(parser), parser.parse_punctuation(":"), _parse_index(parser)
        temp = parser.resolve_operand(name, _parse_types(parser)[0])
        return cls.create(
            operands=[temp, *indices],
            result_types=[_element_in(parser, temp)],
            properties={"lb": lower, "ub": upper},
        )

    def verify_(self) -> None:
        if {len(self.offset), len(self.lb), len(self.ub)} != {len(shape_of(self.temp.type))}:
            raise VerifyException("it needs an index and two bounds for each axis")


def _element_in(parser: Parser, temp: SSAValue) -> Attribute:
    if not isinstance(type := temp.type, stencil.StencilType):
        parser.raise_error(f"expected a stencil.temp or a stencil.field, not {type}")
    return cast(Any, type).element_type


class IndexOp(stencil.IndexOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties = {
            "dim": IntegerAttr(parser.parse_integer(), INDEX),
            "offset": _parse_index(parser),
        }
        parser.parse_optional_attr_dict_with_keyword()
        if parser.parse_optional_punctuation(":"):
            parser.parse_keyword("index")
        return cls.create(result_types=[INDEX], properties=properties)


class StoreResultOp(stencil.StoreResultOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name, type = parser.parse_optional_unresolved_operand(), _parse_types(parser)[-1]
        if not isinstance(type, stencil.ResultType):
            parser.raise_error("expected !stencil.result<...>")
        operands = [parser.resolve_operand(name, type.elem)] if name else []
        return cls.create(operands=operands, result_types=[type])


class ReturnOp(stencil.ReturnOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_unroll() -> dict[str, Attribute]:
            return (
                {"unroll": _parse_index(parser)} if parser.parse_optional_keyword("unroll") else {}
            )

        early, names, late = parse_unroll(), parse_names(parser), parse_unroll()
        parser.parse_optional_attr_dict_with_keyword()
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        operands = parser.resolve_operands(names, types, parser.pos)
        return cls.create(operands=operands, properties=early | late)


class CombineOp(stencil.CombineOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        axis, _, at = parser.parse_integer(), parser.parse_keyword("at"), parser.parse_integer()
        parts = [
            _parse_values(parser)
            if parser.parse_optional_keyword(keyword) and parser.parse_punctuation("=")
            else []
            for keyword in ("lower", "upper", "lowerext", "upperext")
        ]
        _parse_bounds(parser)
        parser.parse_optional_attr_dict_with_keyword()
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        properties = {"dim": IntegerAttr(axis, INDEX), "index": IntegerAttr(at, INDEX)}
        return cls.build(operands=parts, result_types=[types], properties=properties)

    def verify_(self) -> None:
        def kinds(*groups: Any) -> list[tuple[int, Attribute]]:
            types = (value.type for group in groups for value in group)
            return [(len(shape_of(type)), element_of(type)) for type in types]

        results = kinds(self.results)
        if kinds(self.lower) != kinds(self.upper) or results != kinds(
            self.lower, self.lowerext, self.upperext
        ):
            raise VerifyException(
                "it gives a result for each pair of lower and upper, then for each lowerext and "
                "upperext, of their rank and element type"
            )
        if any(self.dim.value.data not in range(rank) for rank, _ in results):
            raise VerifyException(f"it has no axis {self.dim.value.data}. Axes count from 0")


class ExternalLoadOp(stencil.ExternalLoadOp):
    def verify_(self) -> None:
        check_same_array(self.result.type, self.field.type)


class ExternalStoreOp(stencil.ExternalStoreOp):
    def verify_(self) -> None:
        check_same_array(self.temp.type, self.field.type)


ATTRIBUTES = list(stencil.Stencil.attributes)
OPS: list[type[Operation]] = [
    *(stencil.AllocOp, AccessOp, ApplyOp, BufferOp, CastOp, CombineOp, DynAccessOp),
    *(ExternalLoadOp, ExternalStoreOp, IndexOp, LoadOp, ReturnOp, StoreOp, StoreResultOp),
]
declare([stencil.AllocOp], Allocates("field"))
declare([stencil.LoadOp], Reads("field"))
declare([stencil.StoreOp], Writes("field"))
declare([stencil.CastOp], SharesMemory())
declare([stencil.ExternalLoadOp], NoMemoryEffect(), SharesMemory())
declare([stencil.ExternalStoreOp], Reads("temp"), Writes("field"))
declare([stencil.AccessOp, stencil.DynAccessOp], Reads("temp"))
declare([stencil.IndexOp, stencil.BufferOp, stencil.StoreResultOp], Placed())
