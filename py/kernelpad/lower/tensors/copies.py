"""A `linalg.copy` that may overwrite its own source is a `memref.copy`, which allows for that."""

from kernelpad.core.types import is_memref
from kernelpad.core.unit import Unit
from kernelpad.frontend.shaped import item_of
from kernelpad.lower.builder import Builder, replace, walk
from kernelpad.lower.loops.aliases import Aliases, root_of


def lower_overlapping_copies(unit: Unit) -> None:
    aliases = Aliases(unit)
    for op in walk(unit.module):
        if op.name == "linalg.copy" and all(map(is_memref, op.operands)):
            source, target = op.operands
            is_plain = item_of(source.type) == item_of(target.type)
            if is_plain and aliases.may_share(root_of(source), root_of(target)):
                Builder.before(op).op("memref.copy", op.operands)
                replace(op)
