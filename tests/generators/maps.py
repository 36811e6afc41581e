"""Seeded maps of awkward sizes: permuted, broadcast, padded and joined, in each schedule."""

from random import Random

import numpy as np

from kernelpad.schedule.schedules import Flat, Transposed, as_text
from tests.cases.schedules import Case
from tests.generators.products import DTYPES, counters, function, memref, operand, parallel


def _map(random, sizes, first, second, schedule, first_kinds):
    """The sum of two operands, whose axes are those given, in an array of all the axes."""
    element, axes = random.choice(["f32", "f32", "i32", "f16", "i8"]), "".join(sizes)
    shape, body, expected = [*sizes.values()], parallel(axes, sizes), 0
    arrays = {"out": np.ones(shape, DTYPES[element])}
    for name, own, kinds in (("a", first, first_kinds), ("b", second, ())):
        arguments, text, values = operand(random, name, own, sizes, element, *kinds)
        arrays, body = arrays | arguments, body + text
        expected += np.einsum(f"{own},{axes}->{axes}", values, np.ones(shape))
    body += f"""%sum = arith.add{element[0]} %a_value, %b_value : {element}
        memref.store %sum, %out[{counters(axes)}] : {memref(shape, element)}\n"""
    source = function(arrays, body, schedule and as_text(schedule))
    return Case(source, [*arrays.values()], [expected], 1)


def _some(random, axes):
    return "".join(random.sample(axes, random.randint(1, len(axes))))


def make_transpose(seed):
    random = Random(seed)
    axes = "ijkl"[: random.randint(2, 4)]
    choices = [3, 8, 21, 64, 70] if len(axes) == 2 else [2, 3, 4, 8, 13]
    sizes = {axis: random.choice(choices) for axis in axes}
    last = random.choice(axes[:-1])
    read = "".join(random.sample(axes.replace(last, ""), len(axes) - 1)) + last
    vectors = random.random() < 0.5
    tile = random.choices([4, 8, 12] if vectors else [1, 3, 4, 8], k=2)
    schedule = Transposed(random.choice([6, 8, 16]), tuple(tile), vectors)
    return _map(random, sizes, read, _some(random, axes), schedule, ["plain"])


def make_flat(seed):
    random = Random(seed)
    axes = "ijk"[: random.randint(2, 3)]
    sizes = {axis: random.choice([2, 3, 5, 10, 12]) for axis in axes}
    return _map(random, sizes, axes, _some(random, axes), Flat(random.choice([3, 32])), ())


def make_branching(seed):
    """In the default schedule, with rows that are long enough for vectors."""
    random = Random(seed)
    sizes = {"i": random.choice([5, 9]), "j": random.choice([16, 19, 40])}
    sizes |= {"k": 1} if random.random() < 0.3 else {}
    return _map(random, sizes, "".join(sizes), "".join(sizes), None, ["padded", "joined"])
