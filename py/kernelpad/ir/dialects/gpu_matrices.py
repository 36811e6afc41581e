"""The matrices that a subgroup holds together, and the `gpu.subgroup_mma` ops on them."""

from typing import Self, cast

from xdsl.dialects.builtin import (
    FunctionType,
    IndexType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    UnitAttr,
    VectorType,
)
from xdsl.ir import Attribute, Operation, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    ParsePropInAttrDict,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.gpu_collectives import Keyword
from kernelpad.ir.dialects.syntax import parse_names, show
from kernelpad.ir.traits import EXCHANGES, Reads, Writes
from kernelpad.ir.types import FLOAT_BITS, memref_type, name_of

ROWS, COLUMNS = 4, 8  # The 32 threads of a subgroup, as a grid.
ELEMENTWISE = {
    **{name: name for name in ("addf", "subf", "mulf", "divf", "extf")},
    **{"maxf": "maximumf", "minf": "minimumf", "negatef": "negf"},
}


@irdl_attr_definition
class MatrixType(ParametrizedAttribute, TypeAttribute):
    name = "gpu.mma_matrix"
    whole: VectorType
    role: StringAttr

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> list[Attribute]:
        with parser.in_angle_brackets():
            shape, element = parser.parse_ranked_shape()
            parser.parse_punctuation(",")
            role = parser.parse_str_literal()
        if len(shape) != 2 or min(shape) < 1 or role not in ("AOp", "BOp", "COp"):
            parser.raise_error('expected a matrix such as <16x16xf16, "AOp">, "BOp" or "COp"')
        if name_of(element) not in FLOAT_BITS:
            parser.raise_error(f"a matrix of {element} is not supported. Use vector.contract")
        matrix = cls(VectorType(element, shape), StringAttr(role))
        if any(size % step for size, step in zip(shape, matrix.steps, strict=True)):
            parser.raise_error(f"a product's rows must come in {ROWS}s, its columns in {COLUMNS}s")
        return list(matrix.parameters)

    def print_parameters(self, printer: Printer) -> None:
        rows, columns = self.shape
        show(printer, f"<{rows}x{columns}x", self.element, ", ", self.role, ">")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.whole.get_shape()

    @property
    def element(self) -> Attribute:
        return self.whole.element_type

    @property
    def steps(self) -> tuple[int, int]:
        """A thread holds one in so many of the rows, and of the columns."""
        return (1 if self.role.data == "BOp" else ROWS), (1 if self.role.data == "AOp" else COLUMNS)


def matrix_type(value: SSAValue) -> MatrixType:
    return cast(MatrixType, value.type)


@irdl_attr_definition
class ElementwiseKind(Keyword):
    name = "gpu.mma_element_wise"
    words = tuple(ELEMENTWISE)


class Transfer(IRDLOperation):
    """Rows lie `leadDimension` elements apart; with `transpose`, columns do."""

    leadDimension = prop_def(IntegerAttr)
    transpose = opt_prop_def(UnitAttr)
    irdl_options = (ParsePropInAttrDict(),)

    def verify_(self) -> None:
        op = cast("LoadOp | StoreOp", self)
        array = memref_type(op.memref)
        if (
            array.element_type != matrix_type(op.matrix).element
            or len(op.indices) != array.get_num_dims()
        ):
            raise VerifyException("it needs a memref of the matrix's type, and an index per axis")


@irdl_op_definition
class LoadOp(Transfer):
    name = "gpu.subgroup_mma_load_matrix"
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    matrix = result_def(MatrixType)
    traits = traits_def(Reads("memref"), EXCHANGES)
    assembly_format = "$memref `[` $indices `]` attr-dict `:` type($memref) `->` type($matrix)"


@irdl_op_definition
class StoreOp(Transfer):
    name = "gpu.subgroup_mma_store_matrix"
    matrix = operand_def(MatrixType)
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    traits = traits_def(Writes("memref"), EXCHANGES)
    assembly_format = (
        "$matrix `,` $memref `[` $indices `]` attr-dict `:` type($matrix) `,` type($memref)"
    )

    def verify_(self) -> None:
        super().verify_()
        if matrix_type(self.matrix).role.data != "COp":
            raise VerifyException('it stores only a "COp" matrix')


@irdl_op_definition
class ConstantOp(IRDLOperation):
    name = "gpu.subgroup_mma_constant_matrix"
    value = operand_def()
    matrix = result_def(MatrixType)
    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name, attributes = parser.parse_unresolved_operand(), parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        if not isinstance(type := parser.parse_type(), MatrixType):
            parser.raise_error("expected a !gpu.mma_matrix")
        value = parser.resolve_operand(name, type.element)
        return cls.create(operands=[value], result_types=[type], attributes=attributes)

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.value, " : ", self.matrix.type)

    def verify_(self) -> None:
        if self.value.type != matrix_type(self.matrix).element:
            raise VerifyException("its value must be of the matrix's type")


@irdl_op_definition
class ComputeOp(IRDLOperation):
    """Its flags only repeat how the factors were loaded."""

    name = "gpu.subgroup_mma_compute"
    a = operand_def(MatrixType)
    b = operand_def(MatrixType)
    c = operand_def(MatrixType)
    a_transpose = opt_prop_def(UnitAttr)
    b_transpose = opt_prop_def(UnitAttr)
    result = result_def(MatrixType)
    traits = traits_def(EXCHANGES)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        names, _ = parse_names(parser), parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        parser.parse_punctuation("->")
        types.append(parser.parse_type())
        operands = parser.resolve_operands(names, types, parser.pos)
        return cls.create(operands=operands, result_types=types[-1:])

    def print(self, printer: Printer) -> None:
        types = (self.a.type, ", ", self.b.type, " -> ", self.c.type)
        show(printer, " ", self.operands, " : ", *types)

    def verify_(self) -> None:
        a, b, c = map(matrix_type, self.operands)
        if [each.role.data for each in (a, b, c)] != ["AOp", "BOp", "COp"] or self.result.type != c:
            raise VerifyException('it takes an "AOp", a "BOp" and a "COp", and gives a "COp"')
        if a.shape[1] != b.shape[0] or c.shape != (a.shape[0], b.shape[1]):
            raise VerifyException("the shapes do not fit a matrix product")


@irdl_op_definition
class ElementwiseOp(IRDLOperation):
    name = "gpu.subgroup_mma_elementwise"
    matrices = var_operand_def(MatrixType)
    opType = prop_def(ElementwiseKind)
    result = result_def(MatrixType)
    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        kind, names = ElementwiseKind(ElementwiseKind.parse_parameter(parser)), parse_names(parser)
        parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        type = parser.parse_function_type()
        return cls.create(
            operands=parser.resolve_operands(names, type.inputs.data, parser.pos),
            result_types=type.outputs.data,
            properties={"opType": kind},
        )

    def print(self, printer: Printer) -> None:
        type = FunctionType.from_lists(self.operand_types, self.result_types)
        show(printer, f" {self.opType.data} ", self.operands, " : ", type)

    def verify_(self) -> None:
        kind, result = self.opType.data, matrix_type(self.result)
        if len(self.matrices) != (count := 1 if kind in ("extf", "negatef") else 2):
            raise VerifyException(f"{kind} takes {count} of them")
        for each in map(matrix_type, self.matrices):
            is_wider = FLOAT_BITS[name_of(result.element)] > FLOAT_BITS[name_of(each.element)]
            is_alike = (each.shape, each.role) == (result.shape, result.role)
            if not (is_alike and is_wider if kind == "extf" else each == result):
                raise VerifyException(f"{kind} cannot make {result} of {each}")


ATTRIBUTES = [MatrixType, ElementwiseKind]
OPS: list[type[Operation]] = [LoadOp, StoreOp, ConstantOp, ComputeOp, ElementwiseOp]
