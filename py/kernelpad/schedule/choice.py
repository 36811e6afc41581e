"""Marks the places where a run may choose, and keeps what the choices are made from."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation, irdl_op_definition, var_operand_def, var_region_def
from xdsl.printer import Printer

from kernelpad.ir.builder import (
    Builder,
    captured_by,
    find,
    move_before,
    named,
    producer,
    replace,
    walk,
)
from kernelpad.ir.dialects.host_ops import AlternativesOp
from kernelpad.ir.dialects.syntax import show
from kernelpad.ir.types import is_memref
from kernelpad.lower.eligibility import find_obstacle
from kernelpad.schedule.nests import host_loops

# A loop with these cannot be compiled apart from its module, or run over and over unseen.
_TIED = ("memref.get_global", "gpu.printf", "cf.assert")


@irdl_op_definition
class ChoiceOp(IRDLOperation):
    """Runs one of its regions, or anything else that does to `inputs` what they do."""

    name = "kernelpad.choice"
    inputs = var_operand_def()
    bodies = var_region_def()

    @property
    def recipe(self) -> Block | None:
        """The parallel loop that the first region was made from. Its arguments are the inputs."""
        return vars(self).get("_recipe")

    @recipe.setter
    def recipe(self, block: Block) -> None:
        self._recipe = block

    def print(self, printer: Printer) -> None:
        show(printer, "(", self.inputs, ")")
        for region in self.bodies:
            show(printer, " ")
            printer.print_region(region, print_block_terminators=False)


def offer_choices(module: ModuleOp) -> None:
    for loop in host_loops(module):
        if (
            not loop.results
            and find_obstacle(loop) is None
            and not any(op.name in _TIED for op in walk(loop))
        ):
            builder, (inputs, recipe) = Builder.before(loop), _copy_of(loop)
            body = builder.inside()
            choice = _insert(builder, inputs, [body.block])
            move_before(body.op("scf.yield"), [loop])
            choice.recipe = recipe
    for op in find(module, AlternativesOp):
        arrays = [value for value in captured_by(op) if is_memref(value)]
        _insert(Builder.before(op), arrays, [each.detach_block(0) for each in op.bodies])
        replace(op)


def _insert(builder: Builder, inputs: Sequence[SSAValue], blocks: Sequence[Block]) -> ChoiceOp:
    return builder.insert(ChoiceOp.create(operands=inputs, regions=[*map(Region, blocks)]))


def _copy_of(loop: Operation) -> tuple[list[SSAValue], Block]:
    recipe, inputs = Builder(Block(), loop), []
    mapping: dict[SSAValue, SSAValue] = {}
    for value in dict.fromkeys([*captured_by(loop), *loop.operands]):
        if constant := producer(value, "arith.constant"):
            recipe.keep(constant.clone(mapping))
        else:
            argument = recipe.block.insert_arg(value.type, len(inputs))
            mapping[value] = named(argument, value.name_hint)
            inputs.append(value)
    recipe.keep(loop.clone(mapping))
    return inputs, recipe.block


def loop_of(choice: ChoiceOp) -> scf.ParallelOp | None:
    return cast(scf.ParallelOp, choice.recipe.last_op) if choice.recipe else None
