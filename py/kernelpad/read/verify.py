"""Checks parsed IR one op at a time, so that each fault has a line."""

import math
from collections.abc import Container, Mapping

from xdsl.dialects import func, memref, scf, stencil
from xdsl.dialects.builtin import (
    FunctionType,
    IntegerAttr,
    MemRefType,
    ModuleOp,
    ShapedType,
    TensorType,
    TupleType,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
)
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.traits import IsTerminator, NoTerminator, SymbolTable
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.diagnostics import KernelpadError, error, line_of, sentence
from kernelpad.ir.dialects import gpu, gpu_launch
from kernelpad.ir.dialects.memref import GlobalOp
from kernelpad.ir.dialects.pointers import is_pointer
from kernelpad.ir.dialects.registry import op_named
from kernelpad.ir.dialects.scf import UNSIGNED
from kernelpad.ir.limits import MAX_VECTOR_ELEMENTS
from kernelpad.ir.retype import retype, without_sign
from kernelpad.ir.scalars import PREDICATES, value_of
from kernelpad.ir.symbols import Function, resolve, symbol_name
from kernelpad.ir.traits import element_access
from kernelpad.ir.types import (
    COMPLEX_PARTS,
    FLOAT_BITS,
    HOST_SCALARS,
    INDEX,
    MAX_ELEMENTS,
    element_of,
    has_strided_layout,
    held_as,
    is_complex,
    layout_of,
    name_of,
    shape_of,
)
from kernelpad.read.blocks import BRANCHING, check_branches

_DECLARATIONS = (ModuleOp, func.FuncOp, gpu_launch.ModuleOp, gpu_launch.FuncOp, GlobalOp)
# Not loaded for this.
_RARE_DECLARATIONS = ("llvm.func", "llvm.mlir.global", "kernelpad.nest", "sdy.mesh")
_ARRAYS = (
    *(MemRefType, UnrankedMemRefType, TensorType, UnrankedTensorType, VectorType),
    *(stencil.FieldType, stencil.TempType),
)


def check_types(op: Operation, allowed: Container[str] = ()) -> None:
    """`allowed` are the names of a plugin's types."""
    types = [*op.result_types]
    types += [type for region in op.regions for b in region.blocks for type in b.arg_types]
    if isinstance(op, GlobalOp) and "type" in op.properties:
        types.append(op.type)
    for type in types:
        if name_of(type) in HOST_SCALARS or element_of(type).name in allowed:
            continue
        if problem := _type_problem(type):
            raise error(op, sentence(f"{op.name} uses the type {type}, which {problem}"))
    value = op.properties.get("value")
    if isinstance(value, IntegerAttr) and not -(2**63) <= value.value.data < 2**64:
        raise error(op, f"{value.value.data} does not fit in {INDEX}, which has 64 bits.")


def _type_problem(type: Attribute) -> str | None:
    if isinstance(type, gpu.TokenType | stencil.ResultType) or is_pointer(type):
        return None
    if isinstance(type, TupleType):
        return next(filter(None, map(_type_problem, type.types)), None)
    if type.name == "gpu.mma_matrix":  # Checked as it is read.
        return None
    if type.name.startswith("async."):
        return _type_problem(payload) if (payload := getattr(type, "payload", None)) else None
    if isinstance(getattr(type, "element_type", None), MemRefType | UnrankedMemRefType):
        return "holds arrays, as no GPU buffer can. Pass each array as an argument of its own"
    if isinstance(type, ShapedType) and math.prod(n or 1 for n in shape_of(type)) > MAX_ELEMENTS:
        return f"is too large: the limit is {MAX_ELEMENTS} elements"
    if isinstance(type, VectorType) and math.prod(type.get_shape()) > MAX_VECTOR_ELEMENTS:
        return f"is over the limit of {MAX_VECTOR_ELEMENTS:,} elements in a vector. Use a tensor"
    if isinstance(type, VectorType) and is_complex(type):
        return "is not valid: a vector cannot hold complex numbers. Use a tensor"
    element = type
    while isinstance(element, _ARRAYS):
        element = element.element_type
    if not held_as(name_of(element)):
        known = ", ".join(["index", *FLOAT_BITS, *COMPLEX_PARTS])
        return f"is not supported. Use integers of up to 64 bits, {known}, or arrays of them"
    if isinstance(type, MemRefType):
        if not has_strided_layout(type):
            return "has an affine layout. Write it as strided<[...], offset: ...>"
        if len(layout_of(type)[1]) != type.get_num_dims():
            return "needs one stride for each axis"
    return None


def verify_as_signless(module: ModuleOp, names: Mapping[SSAValue, str]) -> None:
    """For a program whose ops all take a `ui8` or an `si8` as its bits."""
    copies: dict[SSAValue, SSAValue] = {}
    retype(copy := module.clone(copies), without_sign)
    verify(copy, {copies.get(value, value): name for value, name in names.items()})


def verify(module: ModuleOp, names: Mapping[SSAValue, str]) -> None:
    # Inner ops first, so that an op may trust its regions.
    for op in module.walk(region_first=True):
        _check_structure(op)
        for region in op.regions:
            if op.name in BRANCHING and region.blocks:
                check_branches(region, names)
        try:
            _check_op(op)
        except KernelpadError:
            raise
        except Exception as failure:  # Not all of xDSL's checks raise VerifyException.
            reason = str(failure).strip() or "its operands, results or regions do not fit"
            if "IsolatedFromAbove" in reason:
                reason = "a value from outside is used in a function or an apply. Pass it in"
            elif "expects parent op" in reason and (parent := op.parent_op()):
                reason = f"it cannot stand directly in {parent.name}. Is a closing }} out of place?"
                if isinstance(parent, scf.IfOp) and op.name.endswith(("return", "terminator")):
                    reason += " Nothing can leave early: put only the work inside the scf.if."
            elif "an index for each" in reason and (access := element_access(op)):
                array, wanted = access[0], len(shape_of(access[0].type))
                indices = "1 index" if wanted == 1 else f"{wanted} indices"
                reason = f"a {array.type} takes {indices}, not {len(access[1])}"
            raise error(op, sentence(f"{op.name} is not valid: {reason}")) from None


def _check_structure(op: Operation) -> None:
    parent = op.parent_op()
    is_declaration = isinstance(op, _DECLARATIONS) or op.name in _RARE_DECLARATIONS
    is_misplaced = parent is not None and is_declaration != parent.has_trait(SymbolTable)
    if is_misplaced and (op_named(op.name) or op.name.startswith("kernelpad.")):  # Not a plugin's.
        where = "in a module" if is_declaration else "inside a func.func"
        raise error(op, f"{op.name} cannot stand here. Put it {where}.")
    if op.has_trait(IsTerminator) and op.next_op is not None:
        message = f"{op.name} must be the last op before the }}. Move or remove what follows it."
        raise error(op, message)
    is_branch = bool(op.successors) or op.name == "ub.unreachable"
    if is_branch and parent is not None and parent.name not in BRANCHING:
        raise error(op, f"{op.name} cannot stand in {parent.name}. Wrap it in scf.execute_region.")
    for region in op.regions:
        if region.first_block is not region.last_block and op.name not in BRANCHING:
            raise error(op, f"{op.name} takes one block. Wrap its blocks in scf.execute_region.")
        for block in region.blocks:
            ended = block.last_op is not None and block.last_op.has_trait(IsTerminator)
            if not ended and not op.has_trait(NoTerminator):
                if len(region.blocks) > 1:
                    message = "this block has no terminator. End it with a branch or a return."
                    raise error(block.last_op or op, message)
                ending = BRANCHING.get(op.name, "its return or yield")
                raise error(op, f"the body of {op.name} lacks its last line. End it with {ending}.")
    if op.has_trait(SymbolTable):
        seen: dict[str, Operation] = {}
        for member in (each for r in op.regions for block in r.blocks for each in block.ops):
            name = symbol_name(member)
            if name is not None and seen.setdefault(name, member) is not member:
                raise error(
                    member, f"@{name} is already defined on line {line_of(seen[name])}. Rename one."
                )


def _check_op(op: Operation) -> None:
    assert isinstance(op, IRDLOperation)
    if isinstance(op, func.CallOp):
        # xDSL's own check knows neither gpu.func nor outer modules.
        callee = resolve(op, op.callee)
        if not isinstance(callee, Function):
            raise VerifyException(f"{op.callee} is not a function")
        type = callee.function_type
        if (used := FunctionType.from_lists(op.operand_types, op.result_types)) != type:
            raise VerifyException(
                f"its types differ from those of {op.callee}: it has {used}, not {type}"
            )
        return
    parent = op.parent_op()
    if isinstance(op, scf.YieldOp) and parent and parent.name.startswith("kernelpad."):
        return  # xDSL knows only its own ops as parents.
    op.verify_()
    if op.attributes.get("roundingmode"):
        raise VerifyException("the only rounding mode supported is to_nearest_even")
    if isinstance(op, memref.GetGlobalOp):
        target = resolve(op, op.name_)
        if not isinstance(target, GlobalOp):
            raise VerifyException(f"{op.name_} is not a global")
        if target.type != op.memref.type:
            raise VerifyException(f"{op.name_} has type {target.type}, not {op.memref.type}")
    elif isinstance(op, gpu_launch.LaunchFuncOp):
        kernel = resolve(op, op.kernel)
        if not isinstance(kernel, gpu_launch.FuncOp) or not kernel.is_kernel:
            raise VerifyException(f"{op.kernel} is not a gpu.func marked kernel")
        if op.arguments.types != kernel.function_type.inputs.data:
            given = ", ".join(map(str, op.arguments.types))
            raise VerifyException(
                f"its arguments differ from those of {kernel.function_type}: it passes ({given})"
            )
    elif known := PREDICATES.get(op.name):
        if value_of(op.properties["predicate"]) not in range(len(known)):
            raise VerifyException(f"its predicate must be from 0 to {len(known) - 1}")
    elif isinstance(op, scf.ForOp | scf.ParallelOp):
        for step in [op.step] if isinstance(op, scf.ForOp) else op.step:
            _check_step(op, step)


def _check_step(loop: Operation, step: SSAValue) -> None:
    if isinstance(step, OpResult) and step.op.name == "arith.constant":
        number = value_of(step.op.properties["value"])
        if number == 0 or (number < 0 and UNSIGNED not in loop.attributes):
            raise error(
                loop,
                f"this loop has a step of {number}. Steps must be positive: to go backwards, "
                "count up and subtract.",
            )
