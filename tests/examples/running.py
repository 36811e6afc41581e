"""Runs the examples on the GPU, with their arguments by name."""

from functools import cache

import numpy as np

import kernelpad
from kernelpad.compiler import lower_text
from kernelpad.executable.signature import ArrayParameter
from kernelpad.runtime.arguments import preset_array
from tools.examples import read_examples

EXAMPLES = {example.id: example for example in read_examples()}


@cache
def program(name):
    return kernelpad.compile(EXAMPLES[name].source, passes=EXAMPLES[name].passes)


@cache
def parameters(name):
    return lower_text(EXAMPLES[name].source).entry(None).parameters


def defaults(name):
    return {
        each.name: preset_array(each, each.default, seed)
        if isinstance(each, ArrayParameter)
        else each.default
        for seed, each in enumerate(parameters(name))
    }


def call(name, arguments, check=False):
    """Gives the arguments as the call leaves them, and its `Result`."""
    after = {key: v.copy() if isinstance(v, np.ndarray) else v for key, v in arguments.items()}
    return after, program(name).run(*after.values(), check=check)
