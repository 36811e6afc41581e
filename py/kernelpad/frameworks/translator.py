"""Walks each function, and puts what its rule adds in the place of each op of a framework.

Calls are followed as they are met, so that a number which host code knows is still known inside.
Ops of other dialects stay where they are.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, ModuleOp, TensorType, TupleType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.traits import IsTerminator
from xdsl.utils.exceptions import VerifyException

from kernelpad.frameworks.arrays import Array, full, tensor_type, with_type
from kernelpad.frameworks.numbers import Number, building, constant, here
from kernelpad.ir.builder import Builder, captured_by, named, producer, walk
from kernelpad.ir.diagnostics import error, sentence
from kernelpad.ir.dialects.shaped import item_of, require
from kernelpad.ir.source_loops import place_of
from kernelpad.ir.symbols import callee_of
from kernelpad.ir.traits import has_no_effect
from kernelpad.ir.types import leaves_of, shape_of, signless
from kernelpad.ir.unit import Unit
from kernelpad.lower.inline import MAX_CALL_DEPTH, MAX_INLINED_OPS

# What stands for a value: an array, a tuple of such, or whatever a dialect's rules agree on.
Value = Any
# Gets the op and its operands, and gives its one result, or a list of them.
Rule = Callable[..., Value | list[Value]]


class _Body(NamedTuple):
    """A block as the text has it."""

    arguments: Sequence[SSAValue]
    ops: Sequence[Operation]
    results: Sequence[SSAValue]

    @staticmethod
    def of(block: Block) -> "_Body":
        *ops, end = block.ops
        return _Body(block.args, ops, tuple(end.operands))


class Step:
    """One op, as its rule sees it."""

    def __init__(self, translator: "Translator", op: Operation) -> None:
        self.translator, self.op = translator, op

    @property
    def type(self) -> Attribute:
        """Of the elements of its first result."""
        return item_of(self.op.results[0].type)

    def run(self, region: Region, *arguments: Value) -> list[Value]:
        """Adds the ops of one of its regions, or of a function."""
        return self.translator.run(region, arguments)

    def on_numbers(self, region: Region) -> Callable[..., list[Number]]:
        """A region whose arrays have no axes, as a function to call in a kernel's body."""
        translator = self.translator
        captured = {v: translator.value_of(v) for v in captured_by(self.op)}

        def call(*numbers: Number) -> list[Number]:
            outer = translator.values
            is_single = {v: isinstance(x, Array) and not x.rank for v, x in captured.items()}
            translator.values = {
                v: full((), x.at()) if is_single[v] else x for v, x in captured.items()
            }
            results = self.run(region, *(full((), number) for number in numbers))
            translator.values = outer
            require(all(each.rank == 0 for each in results), "its body must give single numbers")
            return [each.at() for each in results]

        return call


class Translator:
    def __init__(self, module: ModuleOp, rules: Mapping[str, Rule]) -> None:
        self.values: dict[SSAValue, Value] = {}
        self.names: dict[tuple[int, int], str] = {}  # Of the ops, by their places.
        self.notes: dict[Operation, Any] = {}  # What a rule learns of its op, for the next time.
        self._rules = {**rules, "func.call": self._call}
        self._done: list[Operation] = []
        self._budget = MAX_INLINED_OPS
        self._open: list[Operation] = []  # The functions that it is in.
        self.functions = [
            op for op in walk(module) if isinstance(op, func.FuncOp) and op.body.blocks
        ]
        # The functions that can be followed, before any is rewritten.
        self._bodies = {
            function.body: _Body.of(function.body.block)
            for function in self.functions
            if len(function.body.blocks) == 1
            and all(op.name in self._rules for op in [*function.body.ops][:-1])
        }
        self.followed = set[Operation]()
        self.called = set[Operation]()  # By a call that stays.

    def rewrite(self, function: func.FuncOp) -> None:
        block, self.values = function.body.blocks[0], {}
        self._open = [function]
        with building(Builder.at_start(block, function)):
            for argument in block.args:
                self.values[argument] = self._enter(argument)
        self._rewrite_regions(function)

    def finish(self) -> None:
        for op in self._done:
            op.detach()
            op.drop_all_references()
        for function in self.functions:
            block, type = function.body.blocks[0], function.function_type
            for argument in [each for each in block.args if isinstance(each.type, TupleType)]:
                block.erase_arg(argument, safe_erase=False)
            flat = FunctionType.from_lists(
                *(leaves_of(each.data) for each in (type.inputs, type.outputs))
            )
            if flat != type:
                function.properties["function_type"] = flat
                function.properties.pop("arg_attrs", None)
                function.properties.pop("res_attrs", None)

    def _enter(self, argument: Any) -> Value:
        """A tuple becomes an argument for each of its leaves."""
        if isinstance(argument.type, TupleType):
            block, parts = argument.block, []
            for type in argument.type.types:
                parts.append(self._enter(block.insert_arg(type, argument.index)))
            return tuple(parts)
        array = self._wrap(argument)
        if isinstance(array, Array) and not array.rank:
            return replace(array, numbers=(array.at(),))
        return array

    def _wrap(self, value: SSAValue) -> Value:
        if not isinstance(type := value.type, TensorType):
            return value
        if (listed := producer(value, "tensor.from_elements")) and listed.operands:
            numbers = [
                Number(_as(each, signless(each.type)), each.type) for each in listed.operands
            ]
            return Array(type.get_shape(), type.element_type, numbers=tuple(numbers))
        return Array.of(_as(value, signless(type)), type.element_type)

    def value_of(self, value: SSAValue) -> Value:
        return self.values[value] if value in self.values else self._wrap(value)

    def _rewrite_regions(self, parent: Operation) -> None:
        for op in [op for region in parent.regions for block in region.blocks for op in block.ops]:
            with building(Builder.before(op)):
                if op.name in self._rules and (op.name != "func.call" or _has_arrays(op)):
                    self._translate(op)
                    self._done.append(op)
                    continue
                if op.name == "func.call":
                    self.called.add(callee_of(op))  # pyright: ignore
                op.operands = [each for value in op.operands for each in self._leave(value, op)]
            self._rewrite_regions(op)

    def _leave(self, value: SSAValue, user: Operation) -> Iterator[SSAValue]:
        """For an op of another dialect."""
        is_ours = isinstance(value.owner, Operation) or isinstance(value.type, TupleType)
        if is_ours and value in self.values:
            yield from self._tensors(self.values[value], value.type, user)
        else:
            yield value

    def _tensors(self, value: Value, type: Attribute, user: Operation) -> Iterator[SSAValue]:
        if isinstance(type, TupleType):
            for part, each in zip(value, type.types, strict=True):
                yield from self._tensors(part, each, user)
        elif isinstance(value, SSAValue):
            yield value
        elif not isinstance(value, Array):
            raise error(user, f"{user.name} cannot take a {type}. Pass a tensor.")
        else:
            if (
                value.tensor is None
                and value.count == len(value.numbers)
                and user.has_trait(IsTerminator)
            ):
                elements = [number.value for number in value.elements()]  # No kernel is needed.
                listed = tensor_type(value.type, value.shape)
                tensor = here().op("tensor.from_elements", elements, [listed]).results[0]
            else:
                tensor = value.as_tensor()
            if tensor.type != (plain := signless(type)):
                tensor = here().compute("tensor.cast", tensor, type=plain)
            yield _as(tensor, type)

    def run(self, region: Region, arguments: Sequence[Value]) -> list[Value]:
        body = self._bodies.get(region) or _Body.of(region.block)
        require(
            len(arguments) == len(body.arguments), f"its body must take {len(arguments)} values"
        )
        for parameter, value in zip(body.arguments, arguments, strict=True):
            self.values[parameter] = _checked(value, parameter.type)
        origin = here().origin
        for op in body.ops:
            if op.name in self._rules:
                self._translate(op)
            else:
                self._copy(op)
        here().origin = origin
        return [*map(self.value_of, body.results)]

    def _copy(self, op: Operation) -> None:
        """An op of another dialect, in the region of a framework's."""
        if op.regions:
            raise error(
                op, f"{op.name} cannot stand in {here().origin.name}. Move it to a function."
            )
        here().origin = op
        mapping = {v: next(self._tensors(self.value_of(v), v.type, op)) for v in op.operands}
        results = here().keep(op.clone(mapping)).results
        self.values.update(zip(op.results, map(self._wrap, results), strict=True))

    def _translate(self, op: Operation) -> None:
        here().origin = op
        self.names.setdefault(place_of(op), op.name)
        try:
            results = self._apply(op)
            results = results if isinstance(results, list) else [results]
            require(len(results) == len(op.results), f"its results must number {len(results)}")
            for old, new in zip(op.results, results, strict=True):
                self.values[old] = new = _checked(new, old.type)
                if isinstance(new, Array) and (made := new.tensor) is not None:
                    named(made, old.name_hint)
        except VerifyException as problem:
            raise error(op, sentence(f"{op.name} is not valid: {problem}")) from None
        except (ValueError, IndexError):  # Lists whose lengths should agree do not.
            raise error(
                op, f"{op.name} is not valid: its attributes do not fit its operands."
            ) from None

    def _apply(self, op: Operation) -> Value:
        types: Any = op.result_types
        if has_no_effect(op) and types and all(map(_is_empty, types)):
            return [full(shape_of(each), constant(0, item_of(each))) for each in types]  # pyright: ignore
        return self._rules[op.name](Step(self, op), *map(self.value_of, op.operands))

    def _call(self, step: Step, *arguments: Value) -> list[Value]:
        return self.call(callee_of(step.op), arguments)  # pyright: ignore

    def call(self, function: Operation, arguments: Sequence[Value]) -> list[Value]:
        """Follows it, unless it is foreign, recursive, or the program has grown too much."""
        require(isinstance(function, func.FuncOp), "what it calls is no func.func")
        assert isinstance(function, func.FuncOp)
        body = self._bodies.get(function.body)
        is_open = function in self._open or len(self._open) > MAX_CALL_DEPTH
        if body and len(body.ops) <= self._budget and not is_open:
            self._budget -= len(body.ops)
            self.followed.add(function)
            outer, self.values = self.values, {}
            self._open.append(function)
            results = self.run(function.body, arguments)
            self._open.pop()
            self.values = outer
            return results
        self.called.add(function)
        type, user = function.function_type, here().origin
        pairs = zip(arguments, type.inputs, strict=True)
        tensors = [
            x for value, each in pairs for x in self._tensors(_checked(value, each), each, user)
        ]
        call = func.CallOp(function.sym_name.data, tensors, leaves_of(type.outputs.data))
        return regrouped(type.outputs, map(self._wrap, here().insert(call).results))


def translate(unit: Unit, rules: Mapping[str, Rule]) -> None:
    """A function that is followed wherever it is called goes, unless a run is to start in it."""
    translator = Translator(unit.module, rules)
    reached = {callee_of(op) for op in walk(unit.module) if isinstance(op, func.CallOp)}
    waiting = dict.fromkeys(sorted(translator.functions, key=lambda each: each in reached))
    while wanted := next((each for each in waiting if _is_wanted(unit, translator, each)), None):
        del waiting[wanted]
        translator.rewrite(wanted)
    translator.finish()
    for op in [*waiting, *(op for op in walk(unit.module) if op.name in rules)]:
        if op.parent and op.get_toplevel_object() is unit.module:
            op.detach()
    unit.loops.adopt(unit.module, translator.names)
    unit.uses |= {"tensor", "linalg", "scf"}


def _is_wanted(unit: Unit, translator: Translator, function: func.FuncOp) -> bool:
    return (
        function not in translator.followed
        or function in translator.called
        or function.sym_name.data in ("main", unit.options.entry)
    )


def _has_arrays(op: Operation) -> bool:
    types = (*op.operand_types, *op.result_types)
    return any(isinstance(type, TensorType | TupleType) for type in types)


def _is_empty(type: Attribute) -> bool:
    return isinstance(type, TensorType) and type.has_static_shape() and not type.element_count()


def _as(value: SSAValue, type: Attribute) -> SSAValue:
    """With or without its sign."""
    if value.type == type:
        return value
    return here().compute("builtin.unrealized_conversion_cast", value, type=type)


def _checked(value: Value, type: Attribute) -> Value:
    if isinstance(type, TupleType):
        require(isinstance(value, tuple), "it gives no tuple where one is wanted")
        return tuple(_checked(*pair) for pair in zip(value, type.types, strict=True))
    if isinstance(type, TensorType):
        require(isinstance(value, Array), "it gives no tensor where one is wanted")
        return with_type(value, type)
    return value


def regrouped(types: Iterable[Attribute], leaves: Iterable[Value]) -> list[Value]:
    """With the tuples that these types have."""
    waiting = iter(leaves)

    def take(type: Attribute) -> Value:
        if isinstance(type, TupleType):
            return tuple(map(take, type.types))
        require((leaf := next(waiting, None)) is not None, "its regions give too few values")
        return leaf

    values = [take(type) for type in types]
    require(next(waiting, None) is None, "its regions give too many values")
    return values
