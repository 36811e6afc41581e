"""Loops and branches on arrays. Host code keeps the single numbers that it can."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, TensorType, i64
from xdsl.ir import Attribute, Block, SSAValue

from kernelpad.frameworks.arrays import Array, common_shape, full, tensor_type
from kernelpad.frameworks.conversions import to_index
from kernelpad.frameworks.numbers import Kind, Number, Size, building, here, raw
from kernelpad.ir.builder import Builder
from kernelpad.ir.dialects.shaped import require
from kernelpad.ir.types import INDEX, signless

Arrays = Sequence[Array]


def _is_on_host(array: Array) -> bool:
    return array.is_uniform and array.count == 1


def _carrier(arrays: Arrays, on_host: bool) -> Attribute:
    """The type in which an op's regions hand on any of these."""
    first, *others = arrays
    require(
        all((each.type, each.rank) == (first.type, first.rank) for each in others),
        "its regions give values of different types",
    )
    if on_host:
        return signless(first.type)
    shapes = zip(*(tensor_type(each.type, each.shape).get_shape() for each in arrays), strict=True)
    sizes = [each[0] if len({*each}) == 1 else DYNAMIC_INDEX for each in shapes]
    return TensorType(signless(first.type), sizes)


def _pack(array: Array, type: Attribute) -> SSAValue:
    if not isinstance(type, TensorType):
        return array.at(*[0] * array.rank).value
    tensor = array.as_tensor()
    return tensor if tensor.type == type else here().compute("tensor.cast", tensor, type=type)


def _unpack(value: SSAValue, like: Array, shape: Sequence[Size] | None = None) -> Array:
    if isinstance(value.type, TensorType):
        return Array.of(value, like.type, shape)
    return full(like.shape, Number(value, like.type))


def branch(choice: Number, arms: Sequence[Callable[[], Arrays]]) -> Arrays:
    """A condition takes the first of two arms if it holds. A number out of range takes the last."""
    is_condition = choice.kind is Kind.BOOLEAN
    if not is_condition:
        choice = to_index(choice)
    if (known := choice.known) is not None or len(arms) == 1:
        number = int(not known) if is_condition else known or 0
        return arms[number if number in range(len(arms)) else -1]()
    builders, results = [here().inside() for _ in arms], []
    for builder, arm in zip(builders, arms, strict=True):
        with building(builder):
            results.append(arm())
    columns = [*zip(*results, strict=True)]
    types = [_carrier(column, all(map(_is_on_host, column))) for column in columns]
    for builder, arrays in zip(builders, results, strict=True):
        with building(builder):
            builder.op("scf.yield", [*map(_pack, arrays, types)])
    *blocks, last = (builder.block for builder in builders)
    if is_condition:
        op = here().op("scf.if", [choice.value], types, [*blocks, last])
    else:
        cases = DenseArrayBase.from_list(i64, range(len(blocks)))
        op = here().op("scf.index_switch", [choice.value], types, [last, *blocks], cases=cases)
    return [*map(_unpack, op.results, results[0])]


def iterate(count: Size, starts: Arrays, step: Callable[..., Arrays]) -> Arrays:
    """`step` gets the counter and the arrays, and gives the next ones, of the same shapes."""

    def body(inner: Builder, counter: SSAValue, values: Sequence[SSAValue]) -> Sequence[SSAValue]:
        with building(inner):
            arrays = step(Number(counter, INDEX), *_carried(values, starts))
            return [_pack(array, value.type) for array, value in zip(arrays, values, strict=True)]

    tensors = [each.as_tensor() for each in starts]
    return _carried(here().loop(0, raw(count), 1, tensors, body), starts)


def while_loop(
    starts: Arrays,
    goes_on: Callable[[Arrays], Number],
    step: Callable[[Arrays], Arrays],
    on_device: set[int],
) -> Arrays:
    """Sizes stay as they start.

    A number that starts on the host stays there, unless `step` turns out to take it from the
    device. It is then added to `on_device`, and the loop is built again.
    """
    while True:
        hosted = [_is_on_host(x) and at not in on_device for at, x in enumerate(starts)]
        types = [_carrier([x], on_host) for x, on_host in zip(starts, hosted, strict=True)]
        with building(body := here().inside(*types)):
            ends = step(_carried(body.block.args, starts))
            require(len(ends) == len(starts), f"its body must give {len(starts)} values")
            for start, end in zip(starts, ends, strict=True):
                require(start.type == end.type, f"its body turns {start.type} into {end.type}")
                common_shape(start.shape, end.shape)
            moved = {at for at, end in enumerate(ends) if hosted[at] and not _is_on_host(end)}
            if not moved:
                body.op("scf.yield", [*map(_pack, ends, types)])
                break
        on_device |= moved
        _discard(body.block)
    with building(test := here().inside(*types)):
        test.op(
            "scf.condition", [goes_on(_carried(test.block.args, starts)).value, *test.block.args]
        )
    op = here().op("scf.while", [*map(_pack, starts, types)], types, [test.block, body.block])
    return _carried(op.results, starts)


def _carried(values: Sequence[SSAValue], starts: Arrays) -> Arrays:
    return [_unpack(value, each, each.shape) for value, each in zip(values, starts, strict=True)]


def _discard(block: Block) -> None:
    for op in block.ops:
        op.drop_all_references()
