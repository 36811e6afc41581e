"""Branches, loops and variables."""

from collections.abc import Sequence
from functools import partial
from typing import cast

from xdsl.dialects.builtin import MemRefType, SymbolRefAttr, UnitAttr, i1
from xdsl.ir import Attribute, Region, SSAValue

from kernelpad.frameworks.arrays import Array
from kernelpad.frameworks.control import Arrays, branch, while_loop
from kernelpad.frameworks.numbers import Number, here
from kernelpad.frameworks.tosa.settings import Settings, single
from kernelpad.frameworks.translator import Rule, Step
from kernelpad.ir.dialects.memref import GlobalOp
from kernelpad.ir.dialects.shaped import is_ranked, item_of, require
from kernelpad.ir.symbols import resolve
from kernelpad.ir.types import shape_of


def _condition(arrays: Sequence[Array]) -> Number:
    require([each.type for each in arrays] == [i1], "it must decide by one tensor of i1")
    return single(arrays[0], "condition").at()


def _branch(step: Step, flag: Array, *inputs: Array) -> list[Array]:
    def run(region: Region) -> Arrays:
        return step.run(region, *inputs[: len(region.block.args)])

    return [*branch(_condition([flag]), [partial(run, region) for region in step.op.regions])]


def _loop(step: Step, *starts: Array) -> list[Array]:
    test, body = step.op.regions
    on_device = step.translator.notes.setdefault(step.op, set())

    def goes_on(arrays: Arrays) -> Number:
        return _condition(step.run(test, *arrays))

    return [*while_loop(starts, goes_on, lambda arrays: step.run(body, *arrays), on_device)]


def _variable(step: Step, type: Attribute) -> SSAValue:
    name = SymbolRefAttr(Settings(step).text("name"))
    require(isinstance(found := resolve(step.op, name), GlobalOp), f"{name} is no variable")
    held = found.properties["type"]
    is_same = is_ranked(type) and (item_of(held), shape_of(held)) == (item_of(type), shape_of(type))
    require(is_same, f"{name} does not hold a {type}")
    return here().compute("memref.get_global", type=held, name=name)


def _read(step: Step) -> Array:
    """A copy, which a later write leaves as it is."""
    variable = _variable(step, type := step.op.results[0].type)
    copy = here().allocate("memref.alloc", cast(MemRefType, variable.type))
    here().op("memref.copy", [variable, copy])
    tensor = here().compute("bufferization.to_tensor", copy, type=type, restrict=UnitAttr())
    return step.translator.value_of(tensor)


def _write(step: Step, array: Array) -> list[Array]:
    variable, tensor = _variable(step, type := step.op.operands[0].type), array.as_tensor()
    if tensor.type != type:  # It has lost its sign.
        tensor = here().compute("builtin.unrealized_conversion_cast", tensor, type=type)
    buffer = here().compute(
        "bufferization.to_buffer", tensor, type=variable.type, read_only=UnitAttr()
    )
    here().op("memref.copy", [buffer, variable])
    return []


RULES: dict[str, Rule] = {
    "cond_if": _branch,
    "variable_read": _read,
    "variable_write": _write,
    "while_loop": _loop,
}
