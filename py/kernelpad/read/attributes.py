"""Attribute and type parsing: xDSL's, with limits and with its mistakes mended."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, cast

from xdsl.dialects.builtin import (
    AnyFloat,
    BytesAttr,
    ComplexType,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    LocationAttr,
    MemRefType,
    TensorType,
    UnitAttr,
    UnknownLoc,
    UnregisteredAttr,
    VectorType,
    i1,
)
from xdsl.dialects.stencil import IndexAttr
from xdsl.ir import Attribute, TypeAttribute
from xdsl.ir.affine import AffineMap, AffineSet
from xdsl.parser import AttrParser, Parser
from xdsl.utils.lexer import Span
from xdsl.utils.mlir_lexer import MLIRTokenKind

from kernelpad.ir.dialects.affine_maps import MapParser
from kernelpad.ir.dialects.builtin import SplatAttr, dense_from_bytes, scalar_attribute
from kernelpad.ir.limits import (
    MAX_ALIAS_ELEMENTS,
    MAX_HEX_SPLAT,
    MAX_LISTED_ELEMENTS,
    MAX_NESTING,
)
from kernelpad.ir.nearest import nearest
from kernelpad.ir.retype import has_odd_width
from kernelpad.ir.scalars import fit
from kernelpad.ir.types import FLOAT_BITS, shape_of

_CHARACTERS_PER_ELEMENT = 64  # So that a long string in an alias counts as more than one.
_NOT_A_LIST = re.compile(r"[^\[\],\s\w.+()-]")
_MNEMONIC = re.compile(r"<\s*+[A-Za-z_]")
_HEX = re.compile(r"(-\s*)?0x")
_HEX_STRING = re.compile(r'<\s*+"0x([0-9a-fA-F]*+)"\s*+>')
_SIGNED_BITS = "a float in hex is its bits, so it takes no minus. Set its first bit instead"
_LISTS_OR_STRINGS = (
    MLIRTokenKind.L_SQUARE,
    MLIRTokenKind.STRING_LIT,
    MLIRTokenKind.BYTES_LIT,
    MLIRTokenKind.GREATER,
)
_NUMBERS = IntegerType | IndexType | AnyFloat | ComplexType
_LARGEST_F16 = 65504
# Token by token, a model's weights would take minutes.
_DECIMAL = r"\s*+-?\d++(?:\.\d*+(?:[eE][-+]?\d++)?)?\s*+"
_DECIMAL_ROW = re.compile(rf"\[({_DECIMAL}(?:,{_DECIMAL})*+)\]", re.ASCII)


class _Element(AttrParser._TensorLiteralElement):
    def to_type(self, parser: AttrParser, type: Any) -> Any:
        """Reads a hex literal among floats as a bit pattern, where xDSL reads an integer."""
        if isinstance(type, ComplexType):
            if not isinstance(self.value, tuple):
                parser.raise_error(f"an element of {type} is written (real, imaginary)", self.span)
            return tuple(cast(Any, part).to_type(parser, type.element_type) for part in self.value)
        if isinstance(self.value, tuple):
            parser.raise_error(f"an element of {type} is one number, not a pair", self.span)
        if not isinstance(type, AnyFloat):
            return super().to_type(parser, type)
        if hex := _HEX.match(self.span.input.content, self.span.start):
            if hex[1]:
                parser.raise_error(_SIGNED_BITS, self.span)
            assert isinstance(self.value, int)
            if self.value.bit_length() > type.bitwidth:
                parser.raise_error(f"{self.span.text} has more bits than {type}", self.span)
            return next(type.iter_unpack(self.value.to_bytes(type.compile_time_size, "little")))
        value = self.to_float(parser)
        # Rounding may give an infinity, where packing would raise.
        is_large = abs(value) > _LARGEST_F16 and type.name in FLOAT_BITS
        return fit(type.name)(value) if is_large else value


class AttributeParser(Parser):
    _depth = _deepest = 0
    _expanded = 0  # The elements that aliases have brought to this op or alias.
    _aliases: dict[str, tuple[int, int]]  # The elements and the depth of each, once expanded.

    def _reach(self, depth: int) -> None:
        if depth > MAX_NESTING:
            self.raise_error(
                f"this is nested more than the limit of {MAX_NESTING} levels deep. Flatten it, or "
                "move the inner part into a function"
            )
        self._deepest = max(self._deepest, depth)

    @contextmanager
    def _nested(self) -> Iterator[None]:
        self._reach(self._depth + 1)
        self._depth += 1
        yield
        self._depth -= 1

    def parse_attribute(self) -> Attribute:
        if self._current_token.text == "distinct":  # Only debug information needs its identity.
            self._consume_token()
            with self.in_square_brackets():
                self.parse_integer()
            with self.in_angle_brackets():
                return UnitAttr() if self._current_token.text == ">" else self._parse_nested()
        return self._parse_nested()

    def _parse_nested(self) -> Attribute:
        with self._nested():
            return super().parse_attribute()

    def _parse_optional_builtin_parametrized_type(self) -> TypeAttribute | None:
        with self._nested():
            return super()._parse_optional_builtin_parametrized_type()

    def _parse_tensor_literal(self) -> tuple[list[AttrParser._TensorLiteralElement], list[int]]:
        if row := _DECIMAL_ROW.match(self.lexer.input.content, self.pos):
            span = Span(*row.span(), self.lexer.input)
            numbers = [float(each) if "." in each else int(each) for each in row[1].split(",")]
            self._resume_from(row.end())
            return [_Element(number < 0, number, span) for number in numbers], [len(numbers)]
        with self._nested():
            return super()._parse_tensor_literal()

    def _parse_tensor_literal_element(self) -> AttrParser._TensorLiteralElement:
        start = self.pos
        if self.parse_optional_punctuation("("):  # Its parts stay elements, for either may be hex.
            with self._nested():
                real, _ = self._parse_tensor_literal_element(), self.parse_punctuation(",")
                parts: Any = real, self._parse_tensor_literal_element()
            self.parse_punctuation(")")
            return _Element(False, parts, Span(start, self.pos, self.lexer.input))
        element = super()._parse_tensor_literal_element()
        return _Element(element.is_negative, element.value, element.span)

    def parse_dense_int_or_fp_elements_attr(self, type: Any) -> Any:
        start = self.pos
        self.parse_punctuation("<", " in dense attribute")
        if self._current_token.kind in _LISTS_OR_STRINGS:
            self._check_listed(start)
            self._resume_from(start)
            if type is not None:
                self._check_written_out(type)
            if (packed := self._parse_optional_packed(type)) is not None:
                return packed
            return super().parse_dense_int_or_fp_elements_attr(type)
        element = self._parse_tensor_literal_element()
        self.parse_punctuation(">", " in dense attribute")
        if type is None:
            self.parse_punctuation(":", " in dense attribute")
            type = self._parse_constants_type()
        value: Any = element.to_type(self, type.element_type)
        number = complex(*value) if isinstance(value, tuple) else value
        return SplatAttr(scalar_attribute(number, type.element_type), type)

    def _parse_optional_packed(self, type: Any) -> DenseIntOrFPElementsAttr | None:
        """In hex, MLIR packs eight `i1` into a byte, and an `i24` into three. xDSL does not."""
        start, hex = self.pos, _HEX_STRING.match(self.lexer.input.content, self.pos)
        if not hex:
            return None
        self._resume_from(hex.end())
        if type is None:
            self.parse_punctuation(":", " in dense attribute")
            type = self._parse_dense_literal_type()
        count = math.prod(type.get_shape())
        if has_odd_width(type.element_type) and type.element_type.bitwidth < 64:
            data, size = bytes.fromhex(hex[1]), -(-type.element_type.bitwidth // 8)
            if (
                dense := dense_from_bytes(type, data * (count if len(data) == size else 1))
            ) is None:
                self.raise_error(f"these {len(data)} bytes do not fill a {type}", start)
            return dense
        if type.element_type != i1 or len(hex[1]) != 2 * -(-count // 8):
            self._resume_from(start)
            return None
        flags = bytes(byte >> bit & 1 for byte in bytes.fromhex(hex[1]) for bit in range(8))
        return DenseIntOrFPElementsAttr(type, BytesAttr(flags[:count]))

    def _parse_dense_literal_type(self) -> Any:
        self._check_written_out(type := self._parse_constants_type())
        return type

    def _parse_constants_type(self) -> Any:
        """xDSL's takes milliseconds, for it builds a constraint each time."""
        type = self.expect(self.parse_optional_type, "expected the constant's type")
        is_array = isinstance(type, TensorType | VectorType | MemRefType)
        if not is_array or not isinstance(cast(Any, type).element_type, _NUMBERS):
            self.raise_error("a dense constant's type must be a tensor or a vector of numbers")
        if None in shape_of(type):
            self.raise_error("a dense constant must have a static shape")
        return type

    def _check_listed(self, start: int) -> None:
        text = self.lexer.input.content
        end = _NOT_A_LIST.search(text, self.pos)
        if text.count(",", start, end.start() if end else len(text)) >= MAX_LISTED_ELEMENTS:
            self.raise_error(
                f"this constant is over the limit of {MAX_LISTED_ELEMENTS:,} elements in a list. "
                "Write it in hex, as mlir-opt does, or make it an argument",
                start,
            )

    def _check_written_out(self, type: Any) -> None:
        """One element in hex is a splat too, and xDSL repeats it."""
        if math.prod(type.get_shape()) > max(MAX_HEX_SPLAT, self.lexer.input.len):
            self.raise_error(
                f"this constant is too large: the limit is {MAX_HEX_SPLAT:,} elements, unless all "
                "are written out. Write a splat as dense<1.0>"
            )

    def parse_optional_builtin_int_or_float_attr(self) -> IntegerAttr | FloatAttr | None:
        start, number = self.pos, super().parse_optional_builtin_int_or_float_attr()
        hex = isinstance(number, FloatAttr) and _HEX.match(self.lexer.input.content, start)
        if hex and hex[1]:
            self.raise_error(_SIGNED_BITS, start)
        return number

    def parse_optional_argument(self, expect_type: bool = True) -> Any:
        """With debug information, even a loop's counter is followed by its location."""
        if argument := super().parse_optional_argument(expect_type):
            self.parse_optional_location()
        return argument

    def parse_affine_map(self) -> AffineMap:
        return MapParser(self._parser_state).parse_affine_map()

    def parse_affine_set(self) -> AffineSet:
        return MapParser(self._parser_state).parse_affine_set()

    def _parse_alias_def(self) -> None:
        """Aliases of aliases can double in size with every line."""
        name, start = self._current_token.text, self.pos
        self._expanded = self._deepest = 0
        super()._parse_alias_def()
        commas = self.lexer.input.content.count(",", start, self.pos)
        own = max(1, commas, (self.pos - start) // _CHARACTERS_PER_ELEMENT)
        self._aliases[name] = own + self._expanded, self._deepest - 1

    def _parse_extended_type_or_attribute(self, attr_or_dialect_name: str, is_type: Any) -> Any:
        name = ("!" if is_type else "#") + attr_or_dialect_name
        is_alias = "." not in name and self._current_token.kind != MLIRTokenKind.LESS
        if is_alias:
            self._expand(name)
        if "." in name or is_alias or _MNEMONIC.match(self.lexer.input.content, self.pos):
            found = super()._parse_extended_type_or_attribute(attr_or_dialect_name, is_type)
        else:
            found = self._parse_nameless(attr_or_dialect_name, is_type)
        is_foreign = isinstance(found, UnregisteredAttr) and not (is_alias or is_type)
        if is_foreign and self.parse_optional_punctuation(":"):
            self.parse_type()
        return found

    def _parse_nameless(self, dialect: str, is_type: bool) -> Attribute:
        """`#dialect<anything>`, where xDSL wants a name first."""
        name = f"{dialect}.opaque"
        kind = UnregisteredAttr.with_name_and_type(name, is_type)
        return kind(name, is_type, False, self._parse_dialect_symbol_body())

    def _expand(self, alias: str) -> None:
        def refuse(message: str) -> NoReturn:
            self.raise_error(message, self.lexer.input.content.rfind(alias, 0, self.pos))

        if alias not in self._aliases:
            guess = nearest(alias, self._aliases)
            remedy = f"Did you mean {guess}?" if guess else f"Write {alias} = ... above its uses"
            refuse(f"the alias {alias} is not defined. {remedy}")
        elements, depth = self._aliases[alias]
        self._reach(self._depth + depth)
        self._expanded += elements
        if self._expanded > MAX_ALIAS_ELEMENTS:
            refuse(
                f"the aliases here expand to more than the limit of {MAX_ALIAS_ELEMENTS:,} "
                "elements. Use fewer aliases of aliases, and write a large constant in place"
            )

    def parse_optional_location(self) -> LocationAttr | None:
        """Skips `loc(...)`: an op's place is where it stands in this text."""
        if not self.parse_optional_keyword("loc"):
            return None
        self.parse_punctuation("(")
        steps, open = {MLIRTokenKind.L_PAREN: 1, MLIRTokenKind.R_PAREN: -1}, 1
        while open:
            if self._current_token.kind == MLIRTokenKind.EOF:
                self.raise_error("this location is not closed")
            open += steps.get(self._consume_token().kind, 0)
        return UnknownLoc()

    def _parse_dialect_type_or_attribute_body(
        self, attr_name: str, is_type: bool, is_opaque: bool, starting_opaque_pos: int | None
    ) -> Any:
        start = self.pos
        if attr_name == IndexAttr.name:
            self.parse_punctuation("<")
            bracketed = self.parse_optional_punctuation("[")
            self._resume_from(start)
            if not bracketed:  # The older `#stencil.index<0, 1>`.
                indices = self.parse_comma_separated_list(self.Delimiter.ANGLE, self.parse_integer)
                return IndexAttr.from_indices(*indices)
        return super()._parse_dialect_type_or_attribute_body(
            attr_name, is_type, is_opaque, starting_opaque_pos
        )
