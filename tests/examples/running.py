"""Runs the examples on the GPU, with their arguments by name."""

from functools import cache

import numpy as np

import kernelpad
from kernelpad.compiler import lower_text
from kernelpad.executable.signature import ArrayParameter
from kernelpad.runtime.arguments import preset_array
from tools.examples import read_examples

EXAMPLES = {example.id: example for example in read_examples()}
# Shapes and sizes that the demos leave open, and that a software adapter is quicker with.
SMALLER = {
    "galaxy": dict.fromkeys(["places", "velocities", "luck"], (1500, 2)),
    "ray-marcher": {"rows": 75},
    "halftone": {"photo": (150, 200, 3)},
}


@cache
def program(name):
    return kernelpad.compile(EXAMPLES[name].source, passes=EXAMPLES[name].passes)


@cache
def entry(name):
    return lower_text(EXAMPLES[name].source).entry(None)


def parameters(name):
    return entry(name).parameters


def defaults(name):
    smaller = SMALLER.get(name, {})
    return {
        each.name: preset_array(each, each.default, seed, smaller.get(each.name))
        if isinstance(each, ArrayParameter)
        else smaller.get(each.name, each.default)
        for seed, each in enumerate(parameters(name))
    }


def call(name, arguments, check=False):
    """Gives the arguments as the call leaves them, and its `Result`."""
    after = {key: v.copy() if isinstance(v, np.ndarray) else v for key, v in arguments.items()}
    return after, program(name).run(*after.values(), check=check)
