"""Gives the ops that a pass made the source lines of those that they stand for.

xDSL's rewriter does not, so this compares the IR with what it was, as a diff would.
"""

from itertools import groupby

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, OpResult, SSAValue

from kernelpad.ir.diagnostics import line_of


class Before:
    """What a module looks like before a pass."""

    def __init__(self, module: ModuleOp) -> None:
        self.parents = {op: op.parent_op() for op in module.walk()}
        self._operands = {op: tuple(op.operands) for op in self.parents}
        self._next = {op: op.next_op for op in self.parents}
        blocks = (block for op in self.parents for region in op.regions for block in region.blocks)
        self._first = {block: block.first_op for block in blocks}

    def give_lines(self, module: ModuleOp) -> None:
        ops = list(module.walk())
        gone = self.parents.keys() - set(ops)
        for op in ops:
            for old, new in zip(self._operands.get(op, ()), op.operands, strict=False):
                if isinstance(old, OpResult) and old.op in gone and isinstance(new, OpResult):
                    _inherit(new.op, old.op)
        for op in ops:
            for block in (block for region in op.regions for block in region.blocks):
                self._fill(block, op, gone)

    def _fill(self, block: Block, parent: Operation, gone: set[Operation]) -> None:
        cursor = self._first.get(block)
        for is_old, group in groupby(block.ops, self.parents.__contains__):
            run = list(group)
            if is_old:
                cursor = self._next[run[-1]]
                continue
            replaced: list[Operation] = []
            while cursor is not None and cursor.parent is not block:  # Erased, or moved.
                replaced.append(cursor)
                cursor = self._next[cursor]
            _fill_run(run, [op for op in replaced if op in gone or op.regions], parent)


def _fill_run(run: list[Operation], replaced: list[Operation], parent: Operation) -> None:
    """`run` are new ops, which stand where the `replaced` stood."""
    models = {_likeness(op): op for op in replaced}
    for op in reversed(run):
        users = (use.operation for result in op.results for use in result.uses)
        is_named = not op.results or op.results[0].name_hint is not None
        twin = models.get(_likeness(op)) if is_named else None
        for model in (twin, *users, *replaced[-1:], op.next_op, parent, op.prev_op):
            _inherit(op, model)


def _likeness(op: Operation) -> str:
    first: SSAValue | None = next(iter(op.results), None)
    return f"%{first.name_hint}" if first is not None and first.name_hint else op.name


def _inherit(op: Operation, model: Operation | None) -> None:
    if model is not None and not line_of(op):
        op.location = model.location
