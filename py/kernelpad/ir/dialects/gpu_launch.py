"""Kernels and their launches, in MLIR 22's syntax. xDSL has only an older generic form."""

from collections.abc import Callable, Sequence
from typing import Self, TypeVar, cast

from xdsl.dialects import gpu
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    FunctionType,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    i32,
    i64,
)
from xdsl.dialects.utils import parse_assignment
from xdsl.ir import Attribute, BlockArgument, Operation, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import (
    HasParent,
    IsolatedFromAbove,
    IsTerminator,
    NoMemoryEffect,
    NoTerminator,
    SymbolOpInterface,
    SymbolTable,
)
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.extend import extends
from kernelpad.ir.dialects.gpu import TokenType, parse_async, show_async
from kernelpad.ir.dialects.syntax import parse_result_types, parse_typed_operand, show, show_typed
from kernelpad.ir.traits import LAUNCHES, InKernel
from kernelpad.ir.types import INDEX

KERNEL = "gpu.kernel"
WORKGROUP_COUNT = "workgroup_attributions"
_SHARED_BYTES = "dynamic_shared_memory_size"
_SIZE = IndexType | IntegerType
Item = TypeVar("Item")


@extends(gpu.ModuleOp)
class ModuleOp(IRDLOperation):
    name = "gpu.module"
    sym_name = prop_def(StringAttr)
    body = region_def("single_block")
    traits = traits_def(
        IsolatedFromAbove(), NoTerminator(), SymbolOpInterface(), SymbolTable(), NoMemoryEffect()
    )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_symbol_name()
        attributes: dict[str, Attribute] = {}
        if parser.parse_optional_punctuation("<"):
            attributes["offloadingHandler"] = parser.parse_attribute()
            parser.parse_punctuation(">")
        targets = parser.parse_optional_comma_separated_list(
            parser.Delimiter.SQUARE, parser.parse_attribute
        )
        if targets:
            attributes["targets"] = ArrayAttr(targets)
        attributes |= _parse_keyword_attributes(parser)
        body = parser.parse_region([])
        return cls.create(properties={"sym_name": name}, attributes=attributes, regions=[body])

    def print(self, printer: Printer) -> None:
        show(printer, " ", SymbolRefAttr(self.sym_name))
        printer.print_op_attributes(self.attributes, print_keyword=True)
        show(printer, " ")
        printer.print_region(self.body)


class KernelBody(IRDLOperation):
    """An op whose region ends its arguments with workgroup memory, then private memory."""

    body = region_def()

    @property
    def exits(self) -> list[Operation | None]:
        """The last op of each block that does not branch."""
        ends = (block.last_op for block in self.body.blocks)
        return [end for end in ends if not (end and (end.successors or "unreachable" in end.name))]

    @property
    def parameters(self) -> Sequence[BlockArgument]:
        raise NotImplementedError

    @property
    def workgroup(self) -> Sequence[BlockArgument]:
        count = cast(IntegerAttr, self.attributes.get(WORKGROUP_COUNT, IntegerAttr(0, i64)))
        return self.body.blocks[0].args[len(self.parameters) :][: count.value.data]

    @property
    def private(self) -> Sequence[BlockArgument]:
        return self.body.blocks[0].args[len(self.parameters) + len(self.workgroup) :]

    def show_memory(self, printer: Printer) -> None:
        for keyword, memory in ((" workgroup", self.workgroup), (" private", self.private)):
            if memory:
                show_typed(printer, keyword, memory)

    def verify_(self) -> None:
        if not all(isinstance(a.type, MemRefType) for a in (*self.workgroup, *self.private)):
            raise VerifyException("workgroup and private memory must be memrefs")


@extends(
    gpu.FuncOp,
    kernel=lambda op: op.attributes.get(KERNEL),
    known_block_size=lambda op: op.attributes.get("known_block_size"),
    known_grid_size=lambda op: op.attributes.get("known_grid_size"),
)
class FuncOp(KernelBody):
    name = "gpu.func"
    sym_name = prop_def(StringAttr)
    function_type = prop_def(FunctionType)
    arg_attrs = opt_prop_def(ArrayAttr[DictionaryAttr])
    traits = traits_def(
        IsolatedFromAbove(), SymbolOpInterface(), HasParent(ModuleOp), NoMemoryEffect()
    )

    @property
    def parameters(self) -> Sequence[BlockArgument]:
        return self.body.blocks[0].args[: len(self.function_type.inputs)]

    @property
    def is_kernel(self) -> bool:
        return KERNEL in self.attributes

    def known_size(self, what: str) -> tuple[int, ...] | None:
        """The declared `"block"` or `"grid"` size."""
        size = self.attributes.get(f"known_{what}_size")
        if isinstance(size, DenseArrayBase) and len(size) == 3:
            return tuple(map(int, size.get_values()))
        return None

    def update_type(self) -> None:
        """Makes every argument of the region a parameter."""
        self.function_type = FunctionType.from_lists(self.body.block.arg_types, [])
        self.arg_attrs = None

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties: dict[str, Attribute] = {"sym_name": parser.parse_symbol_name()}
        parameters = _parse_arguments(parser)
        types = [argument.type for argument, _ in parameters]
        properties["function_type"] = FunctionType.from_lists(types, parse_result_types(parser))
        if any(attributes.data for _, attributes in parameters):
            properties["arg_attrs"] = ArrayAttr(attributes for _, attributes in parameters)
        memory, attributes = _parse_memory(parser)
        if parser.parse_optional_keyword("kernel"):
            attributes[KERNEL] = UnitAttr()
        attributes |= _parse_keyword_attributes(parser)
        body = parser.parse_region([*(argument for argument, _ in parameters), *memory])
        return cls.create(properties=properties, attributes=attributes, regions=[body])

    def print(self, printer: Printer) -> None:
        show(printer, " ", SymbolRefAttr(self.sym_name))

        def show_parameter(parameter: BlockArgument) -> None:
            show(printer, parameter, " : ", parameter.type)
            for attributes in (self.arg_attrs.data if self.arg_attrs else ())[parameter.index :][
                :1
            ]:
                printer.print_op_attributes(attributes.data)

        with printer.in_parens():
            printer.print_list(self.parameters, show_parameter)
        if results := self.function_type.outputs.data:
            show(printer, f" -> ({', '.join(map(str, results))})")
        self.show_memory(printer)
        show(printer, " kernel" if self.is_kernel else "")
        printer.print_op_attributes(
            self.attributes, reserved_attr_names=(KERNEL, WORKGROUP_COUNT), print_keyword=True
        )
        show(printer, " ")
        printer.print_region(self.body, print_entry_block_args=False)

    def verify_(self) -> None:
        super().verify_()
        if tuple(a.type for a in self.parameters) != self.function_type.inputs.data:
            raise VerifyException("its region's arguments do not match its function_type")
        results = self.function_type.outputs.data
        if not all(isinstance(op, ReturnOp) and op.operand_types == results for op in self.exits):
            raise VerifyException("it must end in a gpu.return of its result types")
        if self.is_kernel and results:
            raise VerifyException("a kernel returns nothing; store results in a memref")


class Launch(IRDLOperation):
    dependencies = var_operand_def(TokenType)
    grid_x = operand_def(_SIZE)
    grid_y = operand_def(_SIZE)
    grid_z = operand_def(_SIZE)
    block_x = operand_def(_SIZE)
    block_y = operand_def(_SIZE)
    block_z = operand_def(_SIZE)
    cluster_x = opt_operand_def(_SIZE)
    cluster_y = opt_operand_def(_SIZE)
    cluster_z = opt_operand_def(_SIZE)
    shared_bytes = opt_operand_def(i32)
    token = opt_result_def(TokenType)
    traits = traits_def(LAUNCHES)

    @property
    def grid(self) -> list[SSAValue]:
        return [self.grid_x, self.grid_y, self.grid_z]

    @property
    def block(self) -> list[SSAValue]:
        return [self.block_x, self.block_y, self.block_z]

    def show_shared_bytes(self, printer: Printer) -> None:
        if self.shared_bytes:
            show(printer, f" {_SHARED_BYTES} ", self.shared_bytes)


@extends(gpu.LaunchOp)
class LaunchOp(Launch, KernelBody):
    name = "gpu.launch"
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    @property
    def parameters(self) -> Sequence[BlockArgument]:
        """Block ids, thread ids, grid size and block size."""
        return self.body.blocks[0].args[:12]

    @classmethod
    def of(
        cls,
        sizes: Sequence[SSAValue],
        body: Region,
        dependencies: Sequence[SSAValue] = (),
        token: Sequence[Attribute] = (),
        shared_bytes: SSAValue | None = None,
    ) -> Self:
        operands = [dependencies, *sizes, None, None, None, shared_bytes]
        return cls.build(operands=operands, result_types=[token], regions=[body])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        dependencies, token = parse_async(parser)
        _refuse_clusters(parser)
        ids, pairs = [], []
        for keyword in ("blocks", "threads"):
            parser.parse_keyword(keyword)
            ids += _parse_three(parser, lambda: parser.parse_argument(expect_type=False))
            parser.parse_keyword("in")
            pairs += _parse_three(parser, lambda: parse_assignment(parser))
        sizes = [parser.resolve_operand(size, INDEX) for _, size in pairs]
        shared_bytes = _parse_shared_bytes(parser)
        names: dict[str, Attribute] = {}
        while keyword := parser.parse_optional_keyword_in(("module", "function")):
            with parser.in_parens():
                names[keyword] = parser.parse_attribute()
        memory, attributes = _parse_memory(parser)
        parameters = [name.resolve(INDEX) for name in (*ids, *(name for name, _ in pairs))]
        op = cls.of(
            sizes, parser.parse_region([*parameters, *memory]), dependencies, token, shared_bytes
        )
        op.attributes |= attributes | names | parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        show_async(printer, self.dependencies, self.token)
        for keyword, at, sizes in ((" blocks(", 0, self.grid), (" threads(", 3, self.block)):
            show(printer, keyword, self.parameters[at : at + 3], ") in (")
            pairs = zip(self.parameters[at + 6 :], sizes, strict=False)
            printer.print_list(pairs, lambda pair: show(printer, pair[0], " = ", pair[1]))
            show(printer, ")")
        self.show_shared_bytes(printer)
        self.show_memory(printer)
        show(printer, " ")
        printer.print_region(self.body, print_entry_block_args=False)
        printer.print_op_attributes(self.attributes, reserved_attr_names=(WORKGROUP_COUNT,))

    def verify_(self) -> None:
        super().verify_()
        if self.cluster_x:
            raise VerifyException(_NO_CLUSTERS)
        if [argument.type for argument in self.parameters] != [INDEX] * 12:
            raise VerifyException("its region must take twelve index arguments")
        if not all(isinstance(op, TerminatorOp) for op in self.exits):
            raise VerifyException("its region must end in gpu.terminator")


class _KernelArguments(IRDLOperation):
    """A class of their own, because xDSL orders operands by base class and these come last."""

    arguments = var_operand_def()
    stream = opt_operand_def()


@extends(gpu.LaunchFuncOp)
class LaunchFuncOp(Launch, _KernelArguments):
    name = "gpu.launch_func"
    kernel = prop_def(SymbolRefAttr)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    @classmethod
    def of(
        cls,
        kernel: Attribute,
        sizes: Sequence[SSAValue],
        arguments: Sequence[SSAValue],
        dependencies: Sequence[SSAValue] = (),
        token: Sequence[Attribute] = (),
        shared_bytes: SSAValue | None = None,
    ) -> Self:
        operands = [dependencies, *sizes, None, None, None, shared_bytes, arguments, None]
        return cls.build(operands=operands, result_types=[token], properties={"kernel": kernel})

    def with_arguments(self, arguments: Sequence[SSAValue]) -> Self:
        return self.of(self.kernel, [*self.grid, *self.block], arguments, (), (), self.shared_bytes)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        dependencies, token = parse_async(parser)
        kernel = parser.parse_attribute()
        _refuse_clusters(parser)
        names = []
        for keyword in ("blocks", "threads"):
            parser.parse_keyword(keyword)
            parser.parse_keyword("in")
            names += _parse_three(parser, parser.parse_unresolved_operand)
        type = parser.parse_type() if parser.parse_optional_punctuation(":") else INDEX
        sizes = [parser.resolve_operand(name, type) for name in names]
        shared_bytes = _parse_shared_bytes(parser)
        arguments = []
        if parser.parse_optional_keyword("args"):
            arguments = parser.parse_comma_separated_list(
                parser.Delimiter.PAREN, lambda: parse_typed_operand(parser)
            )
        op = cls.of(kernel, sizes, arguments, dependencies, token, shared_bytes)
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        show_async(printer, self.dependencies, self.token)
        show(
            printer, " ", self.kernel, " blocks in (", self.grid, ") threads in (", self.block, ")"
        )
        if self.grid_x.type != INDEX:
            show(printer, " : ", self.grid_x.type)
        self.show_shared_bytes(printer)
        if self.arguments:
            show_typed(printer, " args", self.arguments)

    def verify_(self) -> None:
        if self.cluster_x:
            raise VerifyException(_NO_CLUSTERS)


@extends(gpu.ReturnOp)
class ReturnOp(IRDLOperation):
    name = "gpu.return"
    values = var_operand_def()
    traits = traits_def(IsTerminator(), HasParent(FuncOp), NoMemoryEffect(), InKernel())
    assembly_format = "attr-dict ($values^ `:` type($values))?"


@extends(gpu.TerminatorOp)
class TerminatorOp(IRDLOperation):
    name = "gpu.terminator"
    traits = traits_def(IsTerminator(), HasParent(LaunchOp), NoMemoryEffect(), InKernel())
    assembly_format = "attr-dict"


_NO_CLUSTERS = "WebGPU has no thread block clusters; launch plain blocks"


def _refuse_clusters(parser: Parser) -> None:
    if parser.parse_optional_keyword("clusters"):
        parser.raise_error(_NO_CLUSTERS)


def _parse_shared_bytes(parser: Parser) -> SSAValue | None:
    return parser.parse_operand(i32) if parser.parse_optional_keyword(_SHARED_BYTES) else None


def _parse_three(parser: Parser, parse: Callable[[], Item]) -> list[Item]:
    start = parser.pos
    items = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse)
    if len(items) != 3:
        parser.raise_error("expected three values, for x, y and z", start)
    return items


def _parse_keyword_attributes(parser: Parser) -> dict[str, Attribute]:
    attributes = parser.parse_optional_attr_dict_with_keyword()
    return dict(attributes.data) if attributes else {}


def _parse_arguments(parser: Parser) -> list[tuple[Parser.Argument, DictionaryAttr]]:
    def parse_one() -> tuple[Parser.Argument, DictionaryAttr]:
        pair = parser.parse_argument(), DictionaryAttr(parser.parse_optional_attr_dict())
        parser.parse_optional_location()
        return pair

    return parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_one)


def _parse_memory(parser: Parser) -> tuple[list[Parser.Argument], dict[str, Attribute]]:
    workgroup = _parse_arguments(parser) if parser.parse_optional_keyword("workgroup") else []
    private = _parse_arguments(parser) if parser.parse_optional_keyword("private") else []
    arguments = [argument for argument, _ in (*workgroup, *private)]
    return arguments, {WORKGROUP_COUNT: IntegerAttr(len(workgroup), i64)} if workgroup else {}


OPS: list[type[Operation]] = [ModuleOp, FuncOp, LaunchOp, LaunchFuncOp, ReturnOp, TerminatorOp]
