"""Decides which `stencil.load`s need a copy of their field."""

from xdsl.dialects import memref

from kernelpad.analysis.aliases import Aliases, root_of
from kernelpad.ir.builder import Builder, find, replace
from kernelpad.ir.dialects.host_ops import SnapshotOp
from kernelpad.ir.passes import Pass
from kernelpad.ir.simplify import remove_dead_code
from kernelpad.ir.unit import Unit


def resolve_snapshots(unit: Unit) -> None:
    aliases, snapshots = Aliases(unit), find(unit.module, SnapshotOp)
    copied = {
        op
        for op in snapshots
        if any(aliases.may_share(root_of(op.source), root_of(each)) for each in op.writes)
    }
    for op in snapshots:
        spare = op.spare
        if op in copied:
            Builder.before(op).op("memref.copy", [op.source, spare])
        replace(op, [spare if op in copied else op.source])
        users = [use.operation for use in spare.uses]
        if all(isinstance(user, memref.DeallocOp) for user in users):
            for each in users:
                replace(each)
    remove_dead_code(unit.module)


PASSES: list[Pass[Unit]] = [
    Pass(
        "resolve-snapshots",
        resolve_snapshots,
        "Copies a loaded field only where a later store may be to the same array.",
    )
]
