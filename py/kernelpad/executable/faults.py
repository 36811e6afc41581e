"""The words for what goes wrong in host code. Compiled code passes placeholders for the numbers."""

from collections.abc import Sequence
from typing import Any

from kernelpad.ir.limits import MAX_OPEN_BLOCKS
from kernelpad.ir.types import MAX_ELEMENTS

Numbers = Sequence[Any]

NO_MEMORY = "this is over the limit of the memory there is. Use smaller arrays."
NOT_CONTIGUOUS = "these axes are not contiguous, so they cannot collapse. Copy the array first."
TOO_DEEP = (
    f"calls are nested too deeply, past the limit of {MAX_OPEN_BLOCKS:,} open blocks. "
    "Does the recursion ever end?"
)


def bad_step(step: Any) -> str:
    return f"this loop has a step of {step}. Steps must be positive."


def stray_index(indices: Numbers, name: Any, sizes: Numbers) -> str:
    return (
        f"the index {list(indices)} is out of bounds for {name}, whose shape is {list(sizes)} "
        "here. Check the loop's bounds."
    )


def stray_view(first: Any, last: Any, name: Any, count: Any) -> str:
    return (
        f"this view reaches elements {first} to {last} of {name}, which has {count}. Check its "
        "offsets, sizes and strides."
    )


def stray_window(first: Any, last: Any, axis: int, name: Any, sizes: Numbers) -> str:
    return (
        f"the indices {first} to {last} along axis {axis} are out of bounds for {name}, whose "
        f"shape is {list(sizes)} here. Check the slice's offsets, sizes and strides."
    )


def wrong_type(sizes: Numbers, strides: Numbers, offset: Any, type: str) -> str:
    return (
        f"an array of shape {list(sizes)}, strides {list(strides)} and offset {offset} is not a "
        f"{type}. Change the type, or copy the array."
    )


def no_such_axis(rank: int, axis: Any) -> str:
    return f"an array of rank {rank} has no axis {axis}. Axes count from 0."


def wrong_expansion(size: Any, parts: Numbers) -> str:
    return f"an axis of {size} cannot expand to {list(parts)}. Their product must be {size}."


def unequal_shapes(source: Numbers, target: Numbers) -> str:
    return (
        f"an array of shape {list(source)} cannot be copied to one of shape {list(target)}. Take "
        "a subview of the larger."
    )


def negative_size(sizes: Numbers) -> str:
    return f"an array cannot have the shape {list(sizes)}. Sizes must not be negative."


def too_large(sizes: Numbers) -> str:
    return f"the shape {list(sizes)} is too large: the limit is {MAX_ELEMENTS} elements."
