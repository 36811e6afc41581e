"""Scans, scatters, sorts and FFTs, which stay whole until they are scheduled.

On tensors each gives its results. On memrefs it gives none, and writes its `outputs`.
`tensors/algorithms.py` builds them, and says what their regions take and yield.
"""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import BoolAttr, IntegerAttr, i1, i64
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    ParsePropInAttrDict,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import IsTerminator, Pure, RecursiveMemoryEffect

from kernelpad.ir.dialects.shaped import (
    is_ranked,
    item_of,
    require,
    require_region,
    require_same_array,
)
from kernelpad.ir.traits import OnDevice, Reads, Updates, Writes
from kernelpad.ir.types import INDEX, agree, name_of, shape_of

_SIGNATURE = "$values attr-dict `:` functional-type($values, $tensors)"


class AlgorithmOp(IRDLOperation):
    values = var_operand_def()
    tensors = var_result_def()

    irdl_options = (ParsePropInAttrDict(),)

    @property
    def inputs(self) -> Sequence[SSAValue]:
        """The arrays whose sizes and elements the results have."""
        raise NotImplementedError

    @property
    def outputs(self) -> Sequence[SSAValue]:
        raise NotImplementedError

    @property
    def items(self) -> list[Attribute]:
        return [item_of(each.type) for each in self.inputs]

    def verify_(self) -> None:
        inputs, outputs = self.inputs, self.tensors or self.outputs
        require(inputs and len(inputs) == len(outputs), "it needs an output for each input")
        for input, output in zip(inputs, outputs, strict=True):
            require(is_ranked(input.type) and is_ranked(output.type), "it takes ranked arrays")
            require(agree(shape_of(input.type), shape_of(inputs[0].type)), "its shapes differ")
            require_same_array(input.type, output.type)


class LinewiseOp(AlgorithmOp):
    """It treats each line along an axis on its own. Its outputs share memory with nothing."""

    dimension = prop_def(IntegerAttr, prop_name="axis")

    traits = traits_def(Reads("inputs"), Writes("outputs"), RecursiveMemoryEffect())

    @property
    def axis(self) -> int:
        return self.dimension.value.data

    @property
    def inputs(self) -> Sequence[SSAValue]:
        return self.values if self.tensors else self.values[: len(self.values) // 2]

    @property
    def outputs(self) -> Sequence[SSAValue]:
        return self.values[len(self.inputs) :]

    def verify_(self) -> None:
        super().verify_()
        type = self.inputs[0].type
        require(self.axis in range(len(shape_of(type))), f"{type} has no axis {self.axis}")


@irdl_op_definition
class ScanOp(LinewiseOp):
    name = "kernelpad.scan"

    reverse = prop_def(BoolAttr)
    is_associative = prop_def(BoolAttr)
    combine = region_def("single_block")

    assembly_format = f"{_SIGNATURE} $combine"

    @classmethod
    def along(cls, axis: int, memrefs: Sequence[SSAValue], combine: Region) -> Self:
        """One that goes forward, and may be regrouped."""
        flags = {"reverse": BoolAttr.from_bool(False), "is_associative": BoolAttr.from_bool(True)}
        properties = {"axis": IntegerAttr(axis, i64), **flags}
        return cls.create(operands=memrefs, properties=properties, regions=[combine])

    def verify_(self) -> None:
        super().verify_()
        require_region(self.combine, self.items * 2, self.items)


@irdl_op_definition
class SortOp(LinewiseOp):
    name = "kernelpad.sort"

    wanted = opt_prop_def(IntegerAttr)  # Past so many, the elements of a line are undefined.
    is_before = region_def("single_block")

    assembly_format = f"{_SIGNATURE} $is_before"

    def verify_(self) -> None:
        super().verify_()
        require_region(self.is_before, [item for item in self.items for _ in "ab"], [i1])


@irdl_op_definition
class FftOp(LinewiseOp):
    name = "kernelpad.fft"

    inverse = prop_def(BoolAttr)

    assembly_format = _SIGNATURE

    def verify_(self) -> None:
        super().verify_()
        names = [*map(name_of, self.items)]
        require(names in (["f32"] * 2, ["f64"] * 2), "it takes two arrays of f32, or two of f64")
        require(shape_of(self.inputs[0].type)[self.axis] is not None, "its length must be static")


@irdl_op_definition
class ScatterOp(AlgorithmOp):
    """Its operands are the destinations, and then the sizes of the space of its points."""

    name = "kernelpad.scatter"

    is_unique = prop_def(BoolAttr)
    update = region_def("single_block")
    combine = region_def("single_block")

    traits = traits_def(Updates("outputs"), RecursiveMemoryEffect())

    assembly_format = f"{_SIGNATURE} $update `combine` $combine"

    @property
    def inputs(self) -> Sequence[SSAValue]:
        return self.values[: len(self.values) - len(self.update.block.args)]

    @property
    def outputs(self) -> Sequence[SSAValue]:
        return () if self.tensors else self.inputs

    @property
    def sizes(self) -> Sequence[SSAValue]:
        return self.values[len(self.inputs) :]

    def verify_(self) -> None:
        super().verify_()
        place = [INDEX] * len(shape_of(self.inputs[0].type))
        require(all(size.type == INDEX for size in self.sizes), "its sizes must be indices")
        require_region(self.update, [INDEX] * len(self.sizes), [i1, *place, *self.items])
        require_region(self.combine, self.items * 2, self.items)


@irdl_op_definition
class YieldOp(IRDLOperation):
    name = "kernelpad.yield"

    values = var_operand_def()

    traits = traits_def(IsTerminator(), Pure(), OnDevice())

    assembly_format = "$values attr-dict `:` type($values)"


OPS: list[type[Operation]] = [ScanOp, SortOp, FftOp, ScatterOp, YieldOp]
