"""scf.forall."""

from typing import Any, Self

from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, IndexType, TensorType, i64
from xdsl.dialects.utils import parse_assignment
from xdsl.ir import Block, BlockArgument, Operation, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, NoTerminator, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.memref import mixed
from kernelpad.ir.dialects.syntax import parse_result_types, show
from kernelpad.ir.traits import OnDevice
from kernelpad.ir.types import INDEX

_BOUNDS = ("staticLowerBound", "staticUpperBound", "staticStep")


@irdl_op_definition
class InParallelOp(IRDLOperation):
    name = "scf.forall.in_parallel"
    body = region_def()
    traits = traits_def(IsTerminator(), NoTerminator(), RecursiveMemoryEffect(), OnDevice())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls.create(
            regions=[parser.parse_region()], attributes=parser.parse_optional_attr_dict()
        )

    def print(self, printer: Printer) -> None:
        show(printer, " ")
        printer.print_region(self.body)

    @property
    def inserts(self) -> list[Any]:
        return [op for block in self.body.blocks for op in block.ops]

    def verify_(self) -> None:
        if not isinstance(loop := self.parent_op(), ForallOp):
            raise VerifyException("it ends only the body of an scf.forall")
        for op in self.inserts:
            if op.name != "tensor.parallel_insert_slice" or op.dest not in loop.shared:
                raise VerifyException("it holds only parallel_insert_slice ops into shared_outs")


@irdl_op_definition
class ForallOp(IRDLOperation):
    name = "scf.forall"
    lower = var_operand_def(IndexType)
    upper = var_operand_def(IndexType)
    steps = var_operand_def(IndexType)
    outputs = var_operand_def(TensorType)
    static_lower = prop_def(DenseArrayBase, prop_name=_BOUNDS[0])
    static_upper = prop_def(DenseArrayBase, prop_name=_BOUNDS[1])
    static_steps = prop_def(DenseArrayBase, prop_name=_BOUNDS[2])
    finals = var_result_def(TensorType)
    body = region_def("single_block")
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(RecursiveMemoryEffect(), OnDevice())

    @property
    def bounds(self) -> list[list[int | SSAValue]]:
        """The lower bounds, the upper bounds and the steps."""
        static: list[Any] = [self.static_lower, self.static_upper, self.static_steps]
        dynamic = self.lower, self.upper, self.steps
        return [mixed(s.get_values(), d) for s, d in zip(static, dynamic, strict=True)]

    @property
    def counters(self) -> tuple[BlockArgument, ...]:
        return self.body.block.args[: len(self.static_upper)]

    @property
    def shared(self) -> tuple[BlockArgument, ...]:
        return self.body.block.args[len(self.static_upper) :]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def bound() -> int | SSAValue:
            number = parser.parse_optional_integer(allow_boolean=False)
            return parser.parse_operand(INDEX) if number is None else number

        def bounds_after(word: str) -> list[int | SSAValue]:
            parser.parse_characters(word)
            return parser.parse_comma_separated_list(parser.Delimiter.PAREN, bound)

        counters = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN, lambda: parser.parse_argument(expect_type=False).resolve(INDEX)
        )
        if parser.parse_optional_keyword("in"):
            upper = parser.parse_comma_separated_list(parser.Delimiter.PAREN, bound)
            bounds = [[0] * len(upper), upper, [1] * len(upper)]
        else:
            bounds = [bounds_after(word) for word in ("=", "to", "step")]
        shared = []
        if parser.parse_optional_keyword("shared_outs"):
            shared = parser.parse_comma_separated_list(
                parser.Delimiter.PAREN, lambda: parse_assignment(parser)
            )
        types = parse_result_types(parser)
        outputs = parser.resolve_operands([value for _, value in shared], types, parser.pos)
        arguments = [name.resolve(type) for (name, _), type in zip(shared, types, strict=True)]
        body = parser.parse_region([*counters, *arguments])
        if not isinstance(body.block.last_op, InParallelOp):
            body.block.add_op(InParallelOp.create(regions=[Region(Block())]))
        static = ([n if isinstance(n, int) else DYNAMIC_INDEX for n in part] for part in bounds)
        return cls.build(
            operands=[*([n for n in part if not isinstance(n, int)] for part in bounds), outputs],
            properties={
                name: DenseArrayBase.from_list(i64, part)
                for name, part in zip(_BOUNDS, static, strict=True)
            },
            attributes=parser.parse_optional_attr_dict(),
            result_types=[types],
            regions=[body],
        )

    def print(self, printer: Printer) -> None:
        show(printer, " (", self.counters, ")")
        for word, part in zip(("=", "to", "step"), self.bounds, strict=True):
            show(printer, f" {word} (")
            printer.print_list(part, lambda n: show(printer, str(n) if isinstance(n, int) else n))
            show(printer, ")")
        if self.outputs:
            show(printer, " shared_outs(")
            pairs = zip(self.shared, self.outputs, strict=True)
            printer.print_list(pairs, lambda pair: show(printer, pair[0], " = ", pair[1]))
            show(printer, f") -> ({', '.join(map(str, self.result_types))})")
        show(printer, " ")
        printer.print_region(
            self.body, print_entry_block_args=False, print_block_terminators=bool(self.outputs)
        )

    def verify_(self) -> None:
        lower, upper, steps = self.bounds
        if not upper or not len(lower) == len(upper) == len(steps):
            raise VerifyException("it needs at least one counter, and bounds and a step for each")
        if self.body.block.arg_types != (*[INDEX] * len(upper), *self.outputs.types):
            raise VerifyException("its body must take each counter, then each shared output")
        if self.result_types != self.outputs.types:
            raise VerifyException("its results must have the types of its shared outputs")
        if not isinstance(self.body.block.last_op, InParallelOp):
            raise VerifyException("its body must end in scf.forall.in_parallel")
        if any(isinstance(step, int) and step <= 0 for step in steps):
            raise VerifyException("its steps must be positive")


OPS: list[type[Operation]] = [ForallOp, InParallelOp]
