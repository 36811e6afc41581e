"""`affine.parallel`."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Self, cast

from xdsl.dialects import affine
from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    TensorType,
    i32,
    i64,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import (
    IRDLOperation,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.affine.control import Bound, YieldOp, check_body, show_body
from kernelpad.ir.dialects.affine.indices import (
    arity,
    check_inputs,
    show_expressions,
)
from kernelpad.ir.dialects.affine_maps import Subscripts
from kernelpad.ir.dialects.builtin import SplatAttr
from kernelpad.ir.dialects.extend import extends
from kernelpad.ir.dialects.syntax import parse_result_types, show, terminate
from kernelpad.ir.types import FLOAT_BITS, INDEX, element_of, name_of

# In the order of their numbers in MLIR 22's generic form.
REDUCTIONS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"),
    *("minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"),
)
_OLDER_REDUCTIONS = {"maxf": "maximumf", "minf": "minimumf"}


@extends(affine.ParallelOp)
class ParallelOp(IRDLOperation):
    name = "affine.parallel"
    inputs = var_operand_def(IndexType)
    reduced = var_result_def()
    body = region_def()
    lowerBoundsMap = prop_def(AffineMapAttr)
    upperBoundsMap = prop_def(AffineMapAttr)
    lowerBoundsGroups = opt_prop_def()
    upperBoundsGroups = opt_prop_def()
    steps = prop_def(ArrayAttr[IntegerAttr])
    reductions = opt_prop_def(ArrayAttr[IntegerAttr])
    traits = traits_def(RecursiveMemoryEffect())

    @property
    def kinds(self) -> list[str]:
        return [REDUCTIONS[number.value.data] for number in self.reductions or ()]

    def bounds(self) -> tuple[list[Bound], list[Bound]]:
        """The lower and the upper bound of each axis."""
        first = arity(self.lowerBoundsMap.data)
        return (
            _ungroup(self.lowerBoundsMap.data, self.lowerBoundsGroups, self.inputs[:first]),
            _ungroup(self.upperBoundsMap.data, self.upperBoundsGroups, self.inputs[first:]),
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        counters = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN, lambda: parser.parse_argument(expect_type=False).resolve(INDEX)
        )
        parser.parse_punctuation("=")
        lower, lower_groups = _parse_groups(parser, "max")
        parser.parse_keyword("to")
        upper, upper_groups = _parse_groups(parser, "min")
        steps, kinds = [1] * len(counters), []
        if parser.parse_optional_keyword("step"):
            steps = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_integer)
        if parser.parse_optional_keyword("reduce"):
            kinds = parser.parse_comma_separated_list(
                parser.Delimiter.PAREN, lambda: _parse_reduction(parser)
            )
        return cls.create(
            operands=[*lower.operands, *upper.operands],
            result_types=parse_result_types(parser),
            properties={
                "lowerBoundsMap": AffineMapAttr(lower.map),
                "upperBoundsMap": AffineMapAttr(upper.map),
                "lowerBoundsGroups": lower_groups,
                "upperBoundsGroups": upper_groups,
                "steps": ArrayAttr(IntegerAttr(step, i64) for step in steps),
                "reductions": ArrayAttr(IntegerAttr(kind, i64) for kind in kinds),
            },
            regions=[terminate(parser.parse_region(counters), YieldOp)],
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        show(printer, " (", self.body.block.args, ")")
        for bounds, word, tightest in zip(self.bounds(), ("=", "to"), ("max", "min"), strict=True):
            show(printer, f" {word} (")
            for axis, (map, inputs) in enumerate(bounds):
                is_group = len(map.results) > 1
                show(printer, ", " * (axis > 0), f"{tightest}(" * is_group)
                show_expressions(printer, map.results, map, inputs)
                show(printer, ")" * is_group)
            show(printer, ")")
        if any(step.value.data != 1 for step in self.steps):
            show(printer, f" step ({', '.join(str(step.value.data) for step in self.steps)})")
        if self.results:
            show(printer, ' reduce ("', '", "'.join(self.kinds), '")')
        show_body(printer, self, self.body)

    def verify_(self) -> None:
        for bounds in self.bounds():
            if len(bounds) != len(self.steps):
                raise VerifyException("it needs two bounds and a step for each counter")
        if any(step.value.data <= 0 for step in self.steps):
            raise VerifyException("its steps must be positive")
        numbers = [number.value.data for number in self.reductions or ()]
        if len(numbers) != len(self.results) or not set(numbers) <= set(range(len(REDUCTIONS))):
            raise VerifyException("it needs one known reduction for each result")
        for kind, type in zip(self.kinds, self.result_types, strict=True):
            if kind == "assign":
                raise VerifyException('"assign" leaves the result open. Store the value instead')
            if element_of(type) != type or kind.endswith("f") != (name_of(type) in FLOAT_BITS):
                raise VerifyException(f'"{kind}" cannot reduce {type}')
        check_body(self, self.body, [INDEX] * len(self.steps))


def _parse_groups(parser: Parser, tightest: str) -> tuple[Subscripts, Attribute]:
    """`(0, max(%i, 1))`, and how many expressions each axis has."""
    subscripts = Subscripts(parser)

    def parse_group() -> int:
        if not parser.parse_optional_keyword(tightest):
            subscripts.parse_one()
            return 1
        return len(parser.parse_comma_separated_list(parser.Delimiter.PAREN, subscripts.parse_one))

    sizes = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_group)
    return subscripts, DenseIntOrFPElementsAttr.from_list(TensorType(i32, [len(sizes)]), sizes)


def _parse_reduction(parser: Parser) -> int:
    start, name = parser.pos, parser.parse_str_literal()
    if (name := _OLDER_REDUCTIONS.get(name, name)) not in REDUCTIONS:
        parser.raise_error(f"{name} is not a reduction. Use one of {', '.join(REDUCTIONS)}", start)
    return REDUCTIONS.index(name)


def _ungroup(map: AffineMap, groups: Attribute | None, inputs: Sequence[SSAValue]) -> list[Bound]:
    check_inputs(map, inputs)
    sizes: Sequence[int] = [1] * len(map.results)
    if isinstance(groups, SplatAttr):
        size = groups.integer
        sizes = [size] * (len(map.results) // max(size, 1))
    elif isinstance(groups, DenseIntOrFPElementsAttr):
        sizes = cast(Sequence[int], groups.get_values())
    if sum(sizes) != len(map.results) or any(size < 1 for size in sizes):
        raise VerifyException("the groups of its bounds do not fit their maps")
    return [
        (AffineMap(map.num_dims, map.num_symbols, map.results[end - size : end]), inputs)
        for size, end in zip(sizes, accumulate(sizes), strict=True)
    ]
