"""Kernelpad's own ops for what lowering leaves to be decided, or watched, as host code runs."""

from xdsl.dialects.builtin import StringAttr, i1
from xdsl.ir import Operation
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)
from xdsl.traits import RecursiveMemoryEffect

from kernelpad.ir.traits import ASSERTS, WAITS, OnDevice, Reads, Writes


@irdl_op_definition
class AlternativesOp(IRDLOperation):
    """Its regions all do the same. The first runs, unless a schedule picks another."""

    name = "kernelpad.alternatives"
    bodies = var_region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect(), OnDevice())


class RowsOp(AlternativesOp):
    """Dispatches that work on the same rows. They run in turn, unless a schedule joins them."""

    name = "kernelpad.rows"


class FormsOp(AlternativesOp):
    """The candidates of a scan, a scatter, a sort or an FFT, while it is tuned.

    It has the attributes `key`, for its tuning, and `schedules`, with the text of each region's.
    """

    name = "kernelpad.forms"


@irdl_op_definition
class OrderOp(IRDLOperation):
    """A point in the order of async work, which itself runs where it stands.

    `start` begins work that comes after its tokens, and `finish` ends it and gives its token.
    `wait` waits for tokens or groups, and `join` adds a token to a group. Any other operand stands
    for all the work so far.
    """

    name = "kernelpad.order"
    event = prop_def(StringAttr)
    tokens = var_operand_def()
    token = var_result_def()
    traits = traits_def(WAITS)


@irdl_op_definition
class SnapshotOp(IRDLOperation):
    """Gives `source`; or, if that shares memory with one of `writes`, a copy of it in `spare`.

    `stencil.load` takes a value, so a later store must not show through. Whether two fields may
    be one array shows only once all the stencils are lowered.
    """

    name = "kernelpad.snapshot"
    source = operand_def()
    spare = operand_def()
    writes = var_operand_def()
    result = result_def()
    traits = traits_def(Reads("source"), Writes("spare"))
    assembly_format = (
        "$source `into` $spare `if_aliases` ` ` `(` $writes `:` type($writes) `)` attr-dict"
        " `:` type($source) `,` type($spare) `->` type($result)"
    )


@irdl_op_definition
class RequireOp(IRDLOperation):
    """A `cf.assert` whose message shows numbers: `{0}` stands for the first."""

    name = "kernelpad.require"
    condition = operand_def(i1)
    numbers = var_operand_def()
    message = prop_def(StringAttr)
    traits = traits_def(ASSERTS)


OPS: list[type[Operation]] = [AlternativesOp, FormsOp, OrderOp, RequireOp, RowsOp, SnapshotOp]
