"""Loops, branches, tuples, and the ops that only pass their operands on."""

from collections.abc import Iterator, Sequence
from functools import partial

from kernelpad.frameworks.arrays import Array, full
from kernelpad.frameworks.attributes import Attributes
from kernelpad.frameworks.control import Arrays, branch, while_loop
from kernelpad.frameworks.numbers import Kind, Number
from kernelpad.frameworks.translator import Rule, Step, Value, regrouped
from kernelpad.ir.builder import terminator_of
from kernelpad.ir.dialects.shaped import require

_MOST_UNROLLED = 8  # Turns.
_LEAST_UNROLLED = 1 << 16  # Elements. With fewer, it costs more to compile than it saves.


def _leaves(values: Sequence[Value]) -> Iterator[Array]:
    for value in values:
        yield from _leaves(value) if isinstance(value, tuple) else [value]


def _choice(values: Sequence[Value], is_condition: bool) -> Number:
    noun = "tensor<i1>" if is_condition else "tensor<i32>"
    is_single = len(values) == 1 and isinstance(values[0], Array) and values[0].rank == 0
    require(is_single, f"it must decide by one {noun}")
    require(((number := values[0].at()).kind is Kind.BOOLEAN) == is_condition, f"it needs a {noun}")
    return number


def _branch(step: Step, choice: Value) -> list[Value]:
    arms = [partial(lambda x: [*_leaves(step.run(x))], region) for region in step.op.regions]
    results = branch(_choice([choice], step.op.name == "stablehlo.if"), arms)
    return regrouped(step.op.result_types, results)


def _while(step: Step, *starts: Value) -> list[Value]:
    """JAX carries all that the body uses. What the body hands on unchanged is not carried here."""
    test, body = step.op.regions
    pairs = zip(body.block.args, terminator_of(body).operands, strict=True)
    moving = [at for at, (given, kept) in enumerate(pairs) if given is not kept]
    types = [step.op.operands[at].type for at in moving]
    first = [*_leaves([starts[at] for at in moving])]

    def state(arrays: Arrays) -> list[Value]:
        values = dict(zip(moving, regrouped(types, arrays), strict=True))
        return [values.get(at, start) for at, start in enumerate(starts)]

    def advance(arrays: Arrays) -> Arrays:
        values = step.run(body, *state(arrays))
        return [*_leaves([values[at] for at in moving])]

    def goes_on(arrays: Arrays) -> Number:
        return _choice(step.run(test, *state(arrays)), True)

    # A loop would take lists of numbers to the device, such as those that rotate random bits.
    is_large = any(not isinstance(x.count, int) or x.count >= _LEAST_UNROLLED for x in first)
    has_lists = any(each.numbers[1:] for each in first)
    if is_large and has_lists and goes_on([*map(_later, first)]).known == 0:
        for _ in range(_MOST_UNROLLED):
            if goes_on(first).known:
                first = [*advance(first)]
        if goes_on(first).known == 0:
            return state(first)
    on_device = step.translator.notes.setdefault(step.op, set())
    return state(while_loop(first, goes_on, advance, on_device))


def _later(array: Array) -> Array:
    """A guess at what a counter comes to, after as many turns as are worth unrolling."""
    is_counter = array.is_uniform and not array.rank and array.at().kind is Kind.SIGNED
    return full((), array.at() + _MOST_UNROLLED) if is_counter else array


def _element(step: Step, values: Value) -> list[Value]:
    place = Attributes(step).integer("index")
    require(
        isinstance(values, tuple) and place in range(len(values)), f"there is no element {place}"
    )
    return [values[place]]


def _composite(step: Step, *operands: Value) -> list[Value]:
    return step.translator.call(Attributes(step).function("decomposition"), operands)


def unchanged(_: Step, *operands: Value) -> list[Value]:
    return list(operands)


RULES: dict[str, Rule] = {
    **dict.fromkeys(("if", "case"), _branch),
    **dict.fromkeys(("optimization_barrier", "sdy.reshard", "sdy.sharding_constraint"), unchanged),
    **dict.fromkeys(("sdy.mesh", "sdy.sharding_group"), lambda *_: []),
    "composite": _composite,
    "get_tuple_element": _element,
    "tuple": lambda _, *values: [values],
    "while": _while,
}
