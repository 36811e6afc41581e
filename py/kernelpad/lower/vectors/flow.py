"""Takes vectors through loops, branches, calls and launches.

A short vector travels as its lanes. A long one waits in an array beside the loop or the branch,
for WGSL cannot carry arrays by reference, and goes to and from a function as an array.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, cast

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, ModuleOp, VectorType
from xdsl.ir import Attribute, Block, Operation, SSAValue

from kernelpad.ir.builder import Builder, named, walk
from kernelpad.ir.dialects.gpu_launch import LaunchFuncOp
from kernelpad.ir.dialects.vector_typing import lanes_of
from kernelpad.ir.launches import set_arguments, set_segment
from kernelpad.ir.symbols import Function, callee_of, kernel_of
from kernelpad.ir.types import element_of, is_vector
from kernelpad.lower.vectors.lanes import (
    Vector,
    all_lanes,
    array_type,
    is_long,
    new_array,
    of_array,
    of_scalars,
    write,
)

# How one value travels: as scalars, as an array that is passed, or in this array.
Route = Literal["lanes", "array"] | SSAValue


def _types(types: Iterable[Attribute], routes: Sequence[Route]) -> list[Attribute]:
    found: list[Attribute] = []
    for type, route in zip(types, routes, strict=True):
        if not isinstance(type, VectorType):
            found.append(type)
        elif route == "lanes":
            found += [element_of(type)] * math.prod(lanes_of(type))
        elif route == "array":
            found.append(array_type(type))
    return found


class Flow:
    """Each method rewrites an op. The old ops and arguments stay until all their users are gone."""

    def __init__(self, module: ModuleOp, vectors: dict[SSAValue, Vector]) -> None:
        self._vectors = vectors
        self._exits: dict[Block, Sequence[Route]] = {}  # For what each block's terminator takes.
        self._called: set[Function] = set()
        for function in (op for op in walk(module) if isinstance(op, Function)):
            for op in walk(function):
                if isinstance(op, LaunchFuncOp):
                    self._called.add(kernel_of(op))
                elif isinstance(op, func.CallOp) and callee_of(op) is not function:
                    self._called.add(callee_of(op))

    def _passed(self, function: Function, types: Iterable[Attribute]) -> list[Route]:
        """What nothing calls is an entry, whose user passes arrays."""
        is_entry = function not in self._called
        return ["array" if is_entry or is_long(type) else "lanes" for type in types]

    def _beside(self, op: Operation, values: Iterable[SSAValue]) -> list[Route]:
        builder = Builder.before(op)
        return [
            new_array(builder, v.type, v.name_hint) if is_long(v.type) else "lanes" for v in values
        ]

    def function(self, op: Function) -> None:
        inputs, outputs = op.function_type.inputs.data, op.function_type.outputs.data
        arrivals, exits = self._passed(op, inputs), self._passed(op, outputs)
        types = _types(inputs, arrivals)
        op.function_type = FunctionType.from_lists(types, _types(outputs, exits))
        if op in self._called:
            for key in ("arg_attrs", "res_attrs"):
                op.properties.pop(key, None)
        for block in op.body.blocks:
            self._enter(op, block, arrivals)
            self._exits[block] = exits

    def call(self, op: func.CallOp) -> None:
        callee = callee_of(op)
        operands = self._send(op, op.operands, self._passed(callee, op.operand_types))
        self._rebuild(op, operands, self._passed(callee, op.result_types))

    def launch(self, op: LaunchFuncOp) -> None:
        routes = self._passed(kernel_of(op), op.arguments.types)
        set_arguments(op, self._send(op, op.arguments, routes))

    def branch(self, op: Operation) -> None:
        routes = self._beside(op, op.results)
        self._exits |= {region.block: routes for region in op.regions}
        self._rebuild(op, op.operands, routes)

    def for_loop(self, op: Operation) -> None:
        block = op.regions[0].block
        routes = self._exits[block] = self._beside(op, block.args[1:])
        self._enter(op, block, ["lanes", *routes])
        self._rebuild(op, self._send(op, op.operands, ["lanes", "lanes", "lanes", *routes]), routes)

    def while_loop(self, op: Operation) -> None:
        before, after = (region.block for region in op.regions)
        first, second = self._beside(op, before.args), self._beside(op, after.args)
        self._exits |= {before: ["lanes", *second], after: first}
        self._enter(op, before, first)
        self._enter(op, after, second)
        self._rebuild(op, self._send(op, op.operands, first), second)

    def parallel_loop(self, op: Operation) -> None:
        routes: list[Route] = ["lanes"] * len(op.results)
        set_segment(op, -1, self._send(op, op.operands[-len(routes) :], routes))
        self._rebuild(op, op.operands, routes)

    def ends_with(self, op: Operation) -> bool:
        """Whether it ends a block whose vectors have been given their routes out."""
        return op.next_op is None and op.parent in self._exits

    def terminator(self, op: Operation) -> None:
        op.operands = self._send(op, op.operands, self._exits[cast(Block, op.parent)])

    def _send(
        self, op: Operation, values: Sequence[SSAValue], routes: Sequence[Route]
    ) -> list[SSAValue]:
        builder, sent = Builder.before(op), []
        is_return = op.name.endswith("return")
        is_round = op.name == "scf.yield" and cast(Operation, op.parent_op()).name == "scf.for"
        copies: list[tuple[Vector, SSAValue]] = []
        for value, route in zip(values, routes, strict=True):
            if not is_vector(value):
                sent.append(value)
                continue
            vector = self._vectors[value]
            if route == "lanes":
                sent += all_lanes(builder, vector)
            elif route == "array":
                is_ready = vector.array is not None and not is_return
                sent.append(vector.array if is_ready else self._copy(builder, value, is_return))
            elif vector.array is not route:
                # The next round's values may be made of this round's, which they overwrite.
                if is_round and (vector.depth or vector.array in routes):
                    vector = of_array(value.type, self._copy(builder, value, False))
                copies.append((vector, route))
        for vector, array in copies:
            write(builder, vector, array, unrolled=False)
        return sent

    def _copy(self, builder: Builder, value: SSAValue, outlives_call: bool) -> SSAValue:
        kind = "memref.alloc" if outlives_call else "memref.alloca"
        array = new_array(builder, value.type, value.name_hint, kind)
        return write(builder, self._vectors[value], array, unrolled=not is_long(value.type))

    def _receive(
        self, old: SSAValue, new: Sequence[SSAValue], route: Route, place: Callable[[], Builder]
    ) -> None:
        for value in new:
            named(value, old.name_hint)
        if not is_vector(old):
            old.replace_all_uses_with(new[0])
        elif route == "lanes":
            self._vectors[old] = of_scalars(old.type, new, place)
        else:
            self._vectors[old] = of_array(old.type, new[0] if route == "array" else route)

    def _enter(self, op: Operation, block: Block, routes: Sequence[Route]) -> None:
        for old, route in zip(block.args, routes, strict=False):
            if is_vector(old):
                new = [block.insert_arg(type, old.index) for type in _types([old.type], [route])]
                self._receive(old, new, route, lambda: Builder.at_start(block, op))

    def _rebuild(
        self, op: Operation, operands: Sequence[SSAValue], routes: Sequence[Route]
    ) -> None:
        new = type(op).create(
            operands=operands,
            result_types=_types(op.result_types, routes),
            properties=op.properties,
            attributes=op.attributes,
            regions=[op.detach_region(0) for _ in op.regions],
        )
        results = iter(Builder.before(op).insert(new).results)
        for old, route in zip(op.results, routes, strict=True):
            values = [next(results) for _ in _types([old.type], [route])]
            self._receive(old, values, route, lambda: Builder.before(op))
