"""Follows a tensor back to the one that it is a changed copy of."""

from xdsl.dialects import scf
from xdsl.ir import Operation, OpResult, SSAValue

from kernelpad.ir.builder import is_outside, terminator_of
from kernelpad.ir.dialects.linalg.structured import GenericOp
from kernelpad.ir.dialects.scf_forall import ForallOp
from kernelpad.ir.dialects.shaped import is_tensor

BRANCHES = ("scf.if", "scf.index_switch")
DESTINATIONS = {
    "tensor.insert": 1,
    "tensor.insert_slice": 1,
    "tensor.scatter": 1,
    "vector.transfer_write": 1,
    "vector.scatter": 0,
}


def destination_of(result: OpResult) -> SSAValue | None:
    """The tensor that this one is a changed copy of."""
    op = result.op
    if isinstance(op, GenericOp | ForallOp):
        return [output for output in op.outputs if is_tensor(output)][result.index]
    if op.name == "kernelpad.scatter":
        return op.operands[result.index]
    if isinstance(op, scf.ForOp):
        return op.iter_args[result.index] if updates_its_own(op, result.index) else None
    if op.name in BRANCHES:
        first, *others = (_origin(terminator_of(r).operands[result.index], op) for r in op.regions)
        return first if is_outside(first, op) and set(others) <= {first} else None
    return op.operands[DESTINATIONS[op.name]] if op.name in DESTINATIONS else None


def _origin(tensor: SSAValue, scope: Operation) -> SSAValue:
    """Follows destinations back, as far as the edge of an op's regions."""
    while isinstance(tensor, OpResult) and not is_outside(tensor, scope):
        if (earlier := destination_of(tensor)) is None:
            break
        tensor = earlier
    return tensor


def updates_its_own(loop: scf.ForOp, place: int) -> bool:
    return (
        _origin(terminator_of(loop.body).operands[place], loop) is loop.body.block.args[1 + place]
    )
