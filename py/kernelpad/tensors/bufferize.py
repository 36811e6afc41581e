"""Replaces tensors by memrefs, one op at a time. `storage.py` decides what may be overwritten."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsTerminator

from kernelpad.ir.builder import Builder, named
from kernelpad.ir.diagnostics import KernelpadError, error
from kernelpad.ir.dialects.shaped import is_tensor
from kernelpad.ir.simplify import remove_dead_code
from kernelpad.tensors import boundaries, control, elements, gathers, generics, slices
from kernelpad.tensors.arrays import ALGORITHMS
from kernelpad.tensors.storage import Buffer, Heap, Uniform

# Adds memref ops before the op, and gives what stands for each of its results.
Rule = Callable[[Heap, Builder, Any], Sequence[Buffer | Uniform | SSAValue]]


def _algorithm(heap: Heap, builder: Builder, op: Any) -> Sequence[Buffer]:
    from kernelpad.tensors.algorithms import bufferize_algorithm

    return bufferize_algorithm(heap, builder, op)


_RULES: dict[str, Rule] = {
    **elements.RULES,
    **slices.RULES,
    **gathers.RULES,
    **dict.fromkeys(ALGORITHMS, _algorithm),
    **boundaries.RULES,
    **control.RULES,
    "linalg.generic": generics.bufferize_generic,
}


def bufferize(module: ModuleOp) -> None:
    _Bufferizer(module).visit(module.body.block)
    remove_dead_code(module)


class _Bufferizer(Heap):
    def visit(self, block: Block) -> None:
        op = block.first_op
        while op is not None:
            following = op.next_op
            self.free_the_dead(op)
            if not op.has_trait(IsTerminator):
                self._visit_op(op)
            op = following

    def _visit_op(self, op: Operation) -> None:
        if op.name in boundaries.FUNCTIONS:
            boundaries.bufferize_function(self, op)
        elif any(map(is_tensor, (*op.operands, *op.results))) or op.name == "bufferization.clone":
            if op.name not in _RULES:
                raise _refusal(op)
            self._replace(op, _RULES[op.name](self, Builder.before(op), op))
        else:
            for region in op.regions:
                for block in region.blocks:
                    self.visit(block)
                    if block.last_op and any(map(is_tensor, block.last_op.operands)):
                        raise _refusal(block.last_op)

    def _replace(self, op: Operation, values: Sequence[Buffer | Uniform | SSAValue]) -> None:
        """A tensor outlives its op, as the name under which its later users look it up."""
        for result, value in zip(op.results, values, strict=True):
            if isinstance(value, SSAValue):
                result.replace_all_uses_with(named(value, result.name_hint))
            else:
                self.bind(result, value)
        op.detach()
        op.drop_all_references()


def _refusal(op: Operation) -> KernelpadError:
    return error(op, f"{op.name} cannot take or give a tensor. Use a memref, or its elements.")
