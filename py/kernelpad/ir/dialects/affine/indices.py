"""The affine ops that compute indices, or use them to reach memory."""

import re
from collections.abc import Sequence
from typing import Self, cast

from xdsl.dialects import affine
from xdsl.dialects.builtin import (
    AffineMapAttr,
    BoolAttr,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    UnitAttr,
    VectorType,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap, AffineSet
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoMemoryEffect
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.affine_maps import Subscripts
from kernelpad.ir.dialects.extend import join_all
from kernelpad.ir.dialects.syntax import define_ops, parse_operands, show
from kernelpad.ir.traits import Reads, Writes, declare
from kernelpad.ir.types import INDEX, element_of

_DYNAMIC = -(2**63)  # In a basis, stands for an operand.


def arity(space: AffineMap | AffineSet) -> int:
    return space.num_dims + space.num_symbols


def parse_inputs(parser: Parser) -> list[SSAValue]:
    """`(%i, %j)[%n]`"""
    dimensions = parse_operands(parser, INDEX)
    symbols = parser.parse_optional_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: parser.parse_operand(INDEX)
    )
    return [*dimensions, *(symbols or [])]


def show_inputs(printer: Printer, space: AffineMap | AffineSet, inputs: Sequence[SSAValue]) -> None:
    show(printer, "(", inputs[: space.num_dims], ")")
    if space.num_symbols:
        show(printer, "[", inputs[space.num_dims :], "]")


def show_expressions(
    printer: Printer, expressions: Sequence[AffineExpr], map: AffineMap, inputs: Sequence[SSAValue]
) -> None:
    """Prints some results of a map, with values in place of its dimensions and symbols."""
    texts = (re.sub(r"^\((.*)\)$", r"\1", str(expression)) for expression in expressions)
    for piece in re.split(r"\b([ds]\d+)", ", ".join(texts)):
        if re.fullmatch(r"d\d+", piece):
            show(printer, inputs[int(piece[1:])])
        elif re.fullmatch(r"s\d+", piece):
            show(printer, "symbol(", inputs[map.num_dims + int(piece[1:])], ")")
        else:
            show(printer, piece)


def check_inputs(space: AffineMap | AffineSet, inputs: Sequence[SSAValue]) -> None:
    if len(inputs) != arity(space):
        what = "map" if isinstance(space, AffineMap) else "set"
        raise VerifyException(f"its {what} takes {arity(space)} operands, not {len(inputs)}")
    if any(value.type != INDEX for value in inputs):
        raise VerifyException("its dimensions and symbols must be of type index")


class MapOp(IRDLOperation):
    """`affine.apply`, `affine.min` and `affine.max`."""

    inputs = var_operand_def(IndexType)
    map = prop_def(AffineMapAttr)
    result = result_def(IndexType)
    traits = traits_def(NoMemoryEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        map = parser.parse_attribute()
        return cls.create(
            operands=parse_inputs(parser),
            properties={"map": map},
            attributes=parser.parse_optional_attr_dict(),
            result_types=[INDEX],
        )

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.map)
        show_inputs(printer, self.map.data, self.inputs)

    def verify_(self) -> None:
        map = self.map.data
        check_inputs(map, self.inputs)
        if not map.results or (self.name == "affine.apply" and len(map.results) > 1):
            raise VerifyException(f"its map cannot have {len(map.results)} results")


class AccessOp(IRDLOperation):
    """Loads and stores of scalars and vectors, and `affine.prefetch`."""

    arguments = var_operand_def()
    loaded = var_result_def()
    map = opt_prop_def(AffineMapAttr)

    @property
    def stored(self) -> Sequence[SSAValue]:
        return self.operands[: self.name.endswith("store")]

    @property
    def memref(self) -> SSAValue:
        return self.operands[len(self.stored)]

    @property
    def inputs(self) -> Sequence[SSAValue]:
        return self.operands[len(self.stored) + 1 :]

    @property
    def subscripts(self) -> AffineMap:
        return self.map.data if self.map else AffineMap.identity(len(self.inputs))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        names = [parser.parse_unresolved_operand()]
        if is_store := cls.name.endswith("store"):
            parser.parse_punctuation(",")
            names.append(parser.parse_unresolved_operand())
        subscripts = Subscripts(parser)
        parser.parse_comma_separated_list(parser.Delimiter.SQUARE, subscripts.parse_one)
        attributes = _parse_hints(parser) if cls.name == "affine.prefetch" else {}
        attributes |= parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        type = parser.parse_type()
        if not isinstance(type, MemRefType):
            parser.raise_error(f"{cls.name} needs a ranked memref, not {type}")
        moved = type.element_type
        if "vector" in cls.name:
            parser.parse_punctuation(",")
            moved = parser.parse_type()
        arrays = parser.resolve_operands(names, [moved, type] if is_store else [type], parser.pos)
        return cls.create(
            operands=[*arrays, *subscripts.operands],
            properties={"map": AffineMapAttr(subscripts.map)},
            attributes=attributes,
            result_types=[moved] if cls.name.endswith("load") else [],
        )

    def print(self, printer: Printer) -> None:
        show(printer, " ", [*self.stored, self.memref], "[")
        show_expressions(printer, self.subscripts.results, self.subscripts, self.inputs)
        show(printer, "]", _hints_of(self) if self.name == "affine.prefetch" else "")
        show(printer, " : ", self.memref.type)
        if "vector" in self.name:
            show(printer, ", ", [*self.stored, *self.results][0].type)

    def verify_(self) -> None:
        if len(self.operands) <= len(self.stored) or not isinstance(self.memref.type, MemRefType):
            raise VerifyException("it needs a ranked memref")
        type = self.memref.type
        check_inputs(self.subscripts, self.inputs)
        if (count := len(self.subscripts.results)) != type.get_num_dims():
            raise VerifyException(f"{type} needs {type.get_num_dims()} indices, not {count}")
        if len(self.results) != self.name.endswith("load"):
            raise VerifyException(f"it cannot have {len(self.results)} results")
        for value in (*self.stored, *self.results):
            if "vector" not in self.name:
                fits = value.type == type.element_type
            else:
                is_vector = isinstance(value.type, VectorType)
                fits = is_vector and element_of(value.type) == element_of(type)
            if not fits:
                raise VerifyException(f"{value.type} does not fit the elements of {type}")


def _parse_hints(parser: Parser) -> dict[str, Attribute]:
    """`, read, locality<3>, data`"""
    parser.parse_punctuation(",")
    is_write = parser.parse_keyword_in(("read", "write")) == "write"
    parser.parse_punctuation(",")
    parser.parse_keyword("locality")
    with parser.in_angle_brackets():
        locality = parser.parse_integer()
    parser.parse_punctuation(",")
    is_data = parser.parse_keyword_in(("data", "instr")) == "data"
    return {
        "isWrite": BoolAttr.from_bool(is_write),
        "localityHint": IntegerAttr(locality, i32),
        "isDataCache": BoolAttr.from_bool(is_data),
    }


def _hints_of(op: Operation) -> str:
    def number(name: str) -> int:
        hint = op.attributes.get(name)
        return hint.value.data if isinstance(hint, IntegerAttr) else 0

    use = "write" if number("isWrite") else "read"
    cache = "data" if number("isDataCache") else "instr"
    return f", {use}, locality<{number('localityHint')}>, {cache}"


class BasisOp(IRDLOperation):
    """An op whose last operands are the dynamic sizes of a basis."""

    arguments = var_operand_def(IndexType)
    indices = var_result_def(IndexType)
    static_basis = opt_prop_def(DenseArrayBase)
    traits = traits_def(NoMemoryEffect())

    def split(self) -> tuple[Sequence[SSAValue], list[int | SSAValue]]:
        """The operands before the basis, and the basis."""
        if self.static_basis is None:  # Before MLIR 20, every size was an operand.
            return self.operands[:1], list(self.operands[1:])
        sizes = cast("DenseArrayBase[IntegerType]", self.static_basis).get_values()
        first = len(self.operands) - sizes.count(_DYNAMIC)
        if first < 1:
            raise VerifyException("it has too few operands for its basis")
        dynamic = iter(self.operands[first:])
        return self.operands[:first], [next(dynamic) if n == _DYNAMIC else n for n in sizes]

    @classmethod
    def _parse_rest(cls, parser: Parser, indices: Sequence[SSAValue]) -> Self:
        """`(%n, 4) : index, index`"""

        def parse_size() -> int | SSAValue:
            size = parser.parse_optional_integer()
            return parser.parse_operand(INDEX) if size is None else size

        basis = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_size)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        sizes = [size if isinstance(size, int) else _DYNAMIC for size in basis]
        return cls.create(
            operands=[*indices, *(size for size in basis if not isinstance(size, int))],
            properties={"static_basis": DenseArrayBase.from_list(i64, sizes)},
            attributes=attributes,
            result_types=parser.parse_comma_separated_list(
                parser.Delimiter.NONE, parser.parse_type
            ),
        )

    def _print_rest(self, printer: Printer) -> None:
        with printer.in_parens():
            printer.print_list(
                self.split()[1], lambda n: show(printer, str(n) if isinstance(n, int) else n)
            )
        show(printer, " : ", ", ".join(map(str, self.result_types)))

    def _check(self, whole: Sequence[SSAValue], parts: Sequence[SSAValue]) -> None:
        basis = self.split()[1]
        if len(whole) != 1 or not parts or len(parts) - len(basis) not in (0, 1):
            raise VerifyException(f"{len(parts)} indices do not fit a basis of {len(basis)}")
        if any(isinstance(size, int) and size <= 0 for size in basis):
            raise VerifyException("the sizes of its basis must be positive")


@irdl_op_definition
class DelinearizeOp(BasisOp):
    name = "affine.delinearize_index"

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        flat = parser.parse_operand(INDEX)
        parser.parse_keyword("into")
        return cls._parse_rest(parser, [flat])

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.operands[0], " into ")
        self._print_rest(printer)

    def verify_(self) -> None:
        self._check(self.split()[0], self.results)


@irdl_op_definition
class LinearizeOp(BasisOp):
    name = "affine.linearize_index"

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        is_disjoint = parser.parse_optional_keyword("disjoint")
        indices = parser.parse_comma_separated_list(
            parser.Delimiter.SQUARE, lambda: parser.parse_operand(INDEX)
        )
        parser.parse_keyword("by")
        op = cls._parse_rest(parser, indices)
        if is_disjoint:
            op.attributes["disjoint"] = UnitAttr()
        return op

    def print(self, printer: Printer) -> None:
        show(printer, " disjoint" * ("disjoint" in self.attributes), " [", self.split()[0], "] by ")
        self._print_rest(printer)

    def verify_(self) -> None:
        self._check(self.results, self.split()[0])


def _accesses(*mnemonics: str) -> list[type[Operation]]:
    return join_all(define_ops(AccessOp, "affine", *mnemonics), affine.Affine)


OPS: list[type[Operation]] = [
    *join_all(define_ops(MapOp, "affine", "apply", "min", "max"), affine.Affine),
    *declare(_accesses("load", "vector_load", "prefetch"), Reads("memref")),
    *declare(_accesses("store", "vector_store"), Writes("memref")),
    DelinearizeOp,
    LinearizeOp,
]
