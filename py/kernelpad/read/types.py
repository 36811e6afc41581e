"""The part of the parser that reads older and foreign spellings of types as today's."""

import re
from typing import Any

from xdsl.dialects import stencil
from xdsl.dialects.builtin import (
    AffineMapAttr,
    IntAttr,
    IntegerAttr,
    MemRefType,
    StridedLayoutAttr,
    TensorType,
    UnrankedMemRefType,
    VectorType,
)
from xdsl.ir import Attribute
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.utils.exceptions import ParseError
from xdsl.utils.mlir_lexer import MLIRTokenKind

from kernelpad.ir.limits import MAX_RANK
from kernelpad.ir.types import (
    HOST_SCALARS,
    INDEX,
    element_of,
    has_strided_layout,
    shape_of,
    signless,
)
from kernelpad.read.scopes import ScopeParser

_OLD_LAYOUT = re.compile(r"offset\s*:")
_SIZED_STENCIL = re.compile(r"<((?:\d+x)+)(\w+)>")
_TOO_MANY_AXES = re.compile(rf"(?:(?:\d++|\?)\s*+x\s*+){{{MAX_RANK + 1}}}")
_OLD_LLVM_SCALARS = {"float": "f32", "double": "f64", "half": "f16"}

# For each axis, and under None for the constant term, a coefficient. None is one with symbols.
_Terms = dict[int | None, int | None]


class TypeParser(ScopeParser):
    _sized_fields: frozenset[Attribute] = frozenset()

    def note(self, family: str, message: str, position: int | None = None) -> None:
        raise NotImplementedError

    def parse_shape_dimension(self, allow_dynamic: bool = True) -> int:
        """xDSL reads the rest of a shape again after each size, so a long one is refused first."""
        if _TOO_MANY_AXES.match(self.lexer.input.content, self.pos):
            self.raise_error(f"this shape is over the limit of {MAX_RANK} axes. Merge some")
        return super().parse_shape_dimension(allow_dynamic)

    def _parse_extended_type_or_attribute(self, attr_or_dialect_name: str, is_type: Any) -> Any:
        name = attr_or_dialect_name
        dialect, _, rest = name.partition(".")
        if dialect == "llvm" and (scalar := _OLD_LLVM_SCALARS.get(rest, rest)) in HOST_SCALARS:
            return Parser(self.ctx, scalar).parse_type()
        elif name in ("stencil.field", "stencil.temp") and (
            sized := _SIZED_STENCIL.match(self.lexer.input.content, self.pos)
        ):
            return self._sized_stencil(name, sized)
        elif name == "tosa.shape":  # A list of sizes.
            with self.in_angle_brackets():
                return TensorType(INDEX, [self.parse_integer(allow_negative=False)])
        elif name == "stencil.index" and self._current_token.text == "[":
            return self._stencil_index()
        elif name == "stencil.bounds" and self._current_token.text == "[":
            lower, _ = self._stencil_index(), self.parse_punctuation(":")
            return stencil.StencilBoundsAttr(lower, self._stencil_index())
        return super()._parse_extended_type_or_attribute(name, is_type)

    def _stencil_index(self) -> stencil.IndexAttr:
        """For a while, xDSL wrote these without angle brackets."""
        return stencil.IndexAttr(stencil.IndexAttr.parse_indices(self))

    def _sized_stencil(self, name: str, sized: re.Match[str]) -> Attribute:
        """The Open Earth Compiler's types have sizes. The origin comes from a `stencil.cast`."""
        sizes = list(map(int, sized[1].split("x")[:-1]))
        if 0 in sizes:
            self.raise_error(
                "an axis of size 0 is the Open Earth Compiler's. Drop that axis from the type, "
                "and write _ for it in each stencil.access"
            )
        message = "this is the Open Earth Compiler's spelling. Axes are laid out as in a memref."
        self.note("sized stencil", message, self.pos)
        self._resume_from(sized.start(2))
        element = self.parse_type()
        self.parse_punctuation(">")
        if name == "stencil.temp":
            return stencil.TempType(IntAttr(len(sizes)), element)
        bounds = stencil.StencilBoundsAttr.from_bounds([(0, size) for size in sizes])
        self._sized_fields |= {type := stencil.FieldType(bounds, element)}
        return type

    def resolve_operand(self, operand: UnresolvedOperand, type: Any) -> Any:
        if self._sized_fields and type in self._sized_fields:
            for value in self.ssa_values.get(operand.operand_name, ())[operand.index :][:1]:
                if isinstance(cast := value.type, stencil.FieldType):
                    is_same = (shape_of(cast), element_of(cast)) == (
                        shape_of(type),
                        element_of(type),
                    )
                    type = cast if is_same else type
        try:
            return super().resolve_operand(operand, type)
        except ParseError:  # A `ui8` will do for an `i8`, whose ops take only its bits.
            for value in self.ssa_values.get(operand.operand_name, ())[operand.index :][:1]:
                if signless(value.type) == signless(type):
                    return super().resolve_operand(operand, value.type)
            raise

    def parse_attribute(self) -> Attribute:
        if self._current_token.text != "offset" or not _OLD_LAYOUT.match(
            self.lexer.input.content, self.pos
        ):
            return super().parse_attribute()

        def parse_number() -> int | None:
            return None if self.parse_optional_punctuation("?") else self.parse_integer()

        message = "offset: and strides: are an older spelling. They are read as strided<...>."
        self.note("strides", message, self.pos)
        self.parse_keyword("offset")
        self.parse_punctuation(":")
        offset = parse_number()
        self.parse_punctuation(",")
        self.parse_keyword("strides")
        self.parse_punctuation(":")
        strides = self.parse_comma_separated_list(self.Delimiter.SQUARE, parse_number)
        return StridedLayoutAttr(strides, offset)

    def parse_ranked_shape(self) -> tuple[list[int], Attribute]:
        """xDSL's fails on a space between the last `x` and the element type."""
        sizes: list[int] = []
        while self._current_token.kind in (MLIRTokenKind.INTEGER_LIT, MLIRTokenKind.QUESTION):
            sizes.append(self.parse_shape_dimension())
            self.parse_shape_delimiter()
        return sizes, self.expect(self.parse_optional_type, "Expected shape type.")

    def _parse_vector_attrs(self) -> VectorType:
        start, type = self.pos, super()._parse_vector_attrs()
        if type.get_num_scalable_dims():
            self.raise_error(
                f"{type} is scalable, and WebGPU has no vectors whose length is up to the device. "
                f"Use a fixed length, such as {VectorType(type.element_type, type.shape)}",
                start,
            )
        return type

    def _parse_memref_attrs(self) -> MemRefType | UnrankedMemRefType:
        type = _in_default_space(super()._parse_memref_attrs())
        if not isinstance(type, MemRefType) or not isinstance(type.layout, AffineMapAttr):
            return type
        if has_strided_layout(type):  # The identity, which is the same type as no layout.
            return MemRefType(type.element_type, type.shape, memory_space=type.memory_space)
        layout = type.layout.data
        terms = _linear(layout.results[0]) if len(layout.results) == 1 else None
        if terms is None:
            return type
        strides = [terms.get(axis, 0) for axis in range(layout.num_dims)]
        strided = StridedLayoutAttr(strides, terms.get(None, 0))
        return MemRefType(type.element_type, type.shape, strided, type.memory_space)


def _in_default_space(type: MemRefType | UnrankedMemRefType) -> MemRefType | UnrankedMemRefType:
    """Space 0 is the same type as no space."""
    if not isinstance(space := type.memory_space, IntegerAttr) or space.value.data:
        return type
    if isinstance(type, MemRefType):
        return MemRefType(type.element_type, type.shape, type.layout)
    return UnrankedMemRefType.from_type(type.element_type)


def _linear(expression: AffineExpr) -> _Terms | None:
    if isinstance(expression, AffineDimExpr):
        return {expression.position: 1}
    if not isinstance(expression, AffineBinaryOpExpr):
        return {None: expression.value if isinstance(expression, AffineConstantExpr) else None}
    left, right = _linear(expression.lhs), _linear(expression.rhs)
    if left is None or right is None:
        return None
    if expression.kind == AffineBinaryOpKind.Add:
        pairs = {axis: (left.get(axis, 0), right.get(axis, 0)) for axis in left | right}
        return {axis: None if a is None or b is None else a + b for axis, (a, b) in pairs.items()}
    factor, terms = (left, right) if left.keys() == {None} else (right, left)
    if expression.kind != AffineBinaryOpKind.Mul or factor.keys() != {None}:
        return None
    by = factor[None]
    return {axis: None if by is None or n is None else by * n for axis, n in terms.items()}
