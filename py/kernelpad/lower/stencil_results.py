"""An empty `stencil.store_result` leaves its point unwritten. This finds where one may."""

from xdsl.dialects import stencil
from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, OpResult, SSAValue

from kernelpad.ir.builder import Builder, find, replace, terminator_of
from kernelpad.ir.diagnostics import error


def written_flags(apply: stencil.ApplyOp) -> list[SSAValue | None]:
    """For each value returned, an i1 that tells if it is to be stored, or None if it always is."""
    end = terminator_of(apply.region)
    count = len(end.operands)
    if all(result.arg is not None for result in find(apply, stencil.StoreResultOp)):
        return [None] * count
    # The flags ride on the terminator, so that they follow an op that is rebuilt for the next.
    flagged = []
    for position in range(count):
        if (flag := _flag(end.operands[position], end)) is not None:
            flagged.append(position)
            end.operands = [*end.operands, flag]
    flags = dict(zip(flagged, end.operands[count:], strict=True))
    end.operands = end.operands[:count]
    return [flags.get(position) for position in range(count)]


def _flag(value: SSAValue, user: Operation) -> SSAValue | None:
    if not isinstance(value.type, stencil.ResultType):
        return None
    op = value.op if isinstance(value, OpResult) else None
    if isinstance(op, stencil.StoreResultOp):
        return None if op.arg is not None else Builder.before(user).constant(0, i1)
    if not isinstance(value, OpResult) or value.op.name not in ("scf.if", "scf.index_switch"):
        raise error(op or user, "a result that may be empty can pass only through scf.if. Use one.")
    op = value.op
    ends = [terminator_of(region) for region in op.regions]
    flags = [_flag(end.operands[value.index], end) for end in ends]
    if not any(flags):
        return None
    for end, flag in zip(ends, flags, strict=True):
        end.operands = [*end.operands, flag or Builder.before(end).constant(1, i1)]
    blocks = [region.detach_block(0) for region in op.regions]
    types = [*op.result_types, i1]
    wider = Builder.before(op).op(op.name, op.operands, types, blocks, **op.properties)
    replace(op, wider.results[:-1])
    wider.results[-1].name_hint = "is_written"
    return wider.results[-1]
