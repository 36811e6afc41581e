"""Guesses which results are the next values of which arguments, for the page to offer."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

from xdsl.dialects.builtin import IntegerAttr, ShapedType
from xdsl.ir import Attribute, OpResult, SSAValue

from kernelpad.executable.binds import Binds, result_of, takes_result
from kernelpad.executable.signature import Interface
from kernelpad.ir.symbols import Function

_PRODUCTS = {"multiply", "divide", "mul", "mulf", "muli", "divf"}
_SUMS = {"add", "subtract", "sub", "addf", "addi", "subf", "subi"}
_LOOPS = {"while", "for"}


class _Number(NamedTuple):
    updates: frozenset[SSAValue]  # The arguments that it may be the next value of.
    is_of_arrays: bool


def guess_feedback(
    entry: Interface,
    function: Function,
    arguments: Sequence[SSAValue],
    declarations: Sequence[Mapping[str, Attribute]],
) -> Binds:
    """State goes in and comes out in the same order, so the longest run of like types wins.

    `arguments` and `declarations` have an item for each parameter.
    """
    parameters, results = entry.parameters, entry.results
    last = function.body.blocks[-1].last_op
    returned = last.operands if last and len(last.operands) == len(results) else None
    numbers = _numbers(function) if any(map(_is_number, returned or ())) else {}
    binds: dict[int, str] = {}

    def fits(at: int, result: int) -> bool:
        if at >= len(parameters) or result >= len(results) or at in binds or at in entry.binds:
            return False
        if f"result{result}" in taken or not takes_result(parameters[at], results[result]):
            return False
        if returned is None or arguments[at].owner is not function.body.blocks[0]:
            return True  # The leaves of a tuple.
        if _is_number(value := returned[result]):  # A loss is no learning rate.
            return value in numbers and arguments[at] in numbers[value].updates
        # Memrefs that are handed back change places by themselves.
        return results[result].type[:6] == "tensor" or _is_allocated(value)

    def run_from(at: int, result: int) -> int:
        return next(n for n in range(len(results) + 1) if not fits(at + n, result + n))

    taken = set[str]()
    for at, declared in enumerate(declarations):
        alias = declared.get("tf.aliasing_output")
        if isinstance(alias, IntegerAttr) and (n := alias.value.data) >= 0 and fits(at, n):
            binds[at] = f"result{n}"
            taken.add(binds[at])
    for result in range(len(results)):
        if f"result{result}" in taken or not parameters:
            continue
        at = max(range(len(parameters)), key=lambda at, result=result: run_from(at, result))
        for step in range(run_from(at, result)):
            binds[at + step] = f"result{result + step}"
            taken.add(binds[at + step])
    # Order alone would take `t + dt` for the next `dt`, if that comes first.
    places = {argument: at for at, argument in enumerate(arguments)}
    for at, source in sorted(binds.items(), reverse=True):
        result = cast(int, result_of(source))
        base = places.get(_added_to(returned[result])) if returned else None
        taken.remove(source)
        if base is not None and _is_number(arguments[base]) and fits(base, result):
            binds[base] = binds.pop(at)
    return dict(sorted(binds.items()))


def _added_to(value: SSAValue) -> Any:
    """The first term of a sum, or None for any other value."""
    first = None
    while isinstance(value, OpResult) and value.op.name.rpartition(".")[2] in _SUMS:
        value = first = value.op.operands[0]
    return first


def _is_number(value: SSAValue) -> bool:
    return not isinstance(value.type, ShapedType) or not value.type.get_num_dims()


def _is_allocated(value: SSAValue) -> bool:
    while isinstance(value, OpResult) and value.op.name == "memref.cast":
        value = value.op.operands[0]
    return isinstance(value, OpResult) and value.op.name in ("memref.alloc", "gpu.alloc")


def _numbers(function: Function) -> dict[SSAValue, _Number]:
    """A number updates those that it is computed from, but for a factor on what arrays gave."""
    blocks = function.body.blocks
    found: dict[SSAValue, _Number] = {
        each: _Number(frozenset([each]), False) for each in blocks[0].args if _is_number(each)
    }
    of_arrays = _Number(frozenset(), True)
    for op in (op for block in blocks for op in block.ops):
        kind = op.name.rpartition(".")[2]
        for result in filter(_is_number, op.results):
            operands = list(op.operands)
            if kind in _LOOPS and len(operands) >= len(op.results):
                operands = [operands[result.index - len(op.results)]]
            elif op.regions:
                operands += [
                    each for inner in op.walk() for each in inner.operands if each in found
                ]
            inputs = [found.get(each, of_arrays) for each in operands]
            is_of_arrays = any(each.is_of_arrays for each in inputs)
            if is_of_arrays and kind in _PRODUCTS:
                inputs = [each for each in inputs if each.is_of_arrays]
            updates = frozenset[SSAValue]().union(*(each.updates for each in inputs))
            found[result] = _Number(updates, is_of_arrays)
    return found
