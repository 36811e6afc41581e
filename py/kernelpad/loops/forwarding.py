"""Removes the memory traffic that fusion has made needless."""

from collections.abc import Hashable

from xdsl.dialects import memref, scf
from xdsl.ir import Operation, SSAValue

from kernelpad.analysis.aliases import Aliases, root_of
from kernelpad.ir.builder import body_of, replace
from kernelpad.ir.traits import Access, shares_memory
from kernelpad.loops.dependence import Dependences
from kernelpad.loops.edits import erase
from kernelpad.loops.effects import accesses_in, is_alias, ordered_effect, writes_memory
from kernelpad.loops.shapes import ancestors

_MAX_REMEMBERED = 128  # Each is compared with every later store.


def forward(aliases: Aliases, loop: scf.ParallelOp) -> None:
    """Within one point: reuses what was just stored or loaded, and drops overwritten stores."""
    dependences = Dependences(aliases)  # With no scope, nothing varies.
    known: dict[Hashable, tuple[Access, SSAValue]] = {}
    unread: dict[Hashable, Access] = {}

    def address(access: Access) -> Hashable:
        level, subscripts = [*dependences.levels(access).items()][-1]
        return root_of(access.array), level, *(each.key for each in subscripts)

    for op in body_of(loop.body):
        for remembered in (known, unread):
            if len(remembered) > _MAX_REMEMBERED:
                del remembered[next(iter(remembered))]
        accesses = accesses_in(op)
        for write in (access for access in accesses if access.writes):
            known = {k: v for k, v in known.items() if not dependences.may_meet(v[0], write)}
        for access in accesses:
            is_load = isinstance(access.op, memref.LoadOp)
            if is_load and (found := known.get(address(access))):
                replace(access.op, [found[1]])
            elif isinstance(op, memref.StoreOp):
                if overwritten := unread.get(address(access)):
                    erase(overwritten.op)
                known[address(access)], unread[address(access)] = (access, op.value), access
            else:
                unread = {k: v for k, v in unread.items() if not dependences.may_meet(v, access)}
                if isinstance(op, memref.LoadOp):
                    known[address(access)] = access, op.res


def users_of(array: SSAValue) -> list[Operation]:
    """The ops that use an array or a view of it, the views among them, each after its source."""
    users = [use.operation for use in array.uses]
    for user in users:
        if shares_memory(user):
            users += [use.operation for result in user.results for use in result.uses]
    return list(dict.fromkeys(users))


def drop_if_unread(allocation: Operation) -> None:
    """Removes an array that is only written, its stores, and the loops that did nothing else."""
    users = users_of(allocation.results[0])
    if all(
        isinstance(user, memref.StoreOp | memref.DeallocOp)
        or (is_alias(user) and len(user.results) == 1)
        for user in users
    ):
        loops = {op for user in users for op in ancestors(user) if isinstance(op, scf.ParallelOp)}
        for op in (*reversed(users), allocation):
            erase(op)
        idle = [op for op in loops if not (op.results or writes_memory(op) or ordered_effect(op))]
        for loop in [op for op in idle if {*ancestors(op)}.isdisjoint(idle)]:
            erase(loop)
