"""How an entry asks for its arrays to be shown.

-> (tensor<256x256xf32> {kernelpad.view = "diverging", kernelpad.range = [-1.0, 1.0]})
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    ArrayAttr,
    FloatAttr,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    VectorType,
)
from xdsl.ir import Attribute, SSAValue

from kernelpad.ir.diagnostics import error
from kernelpad.ir.scalars import value_of
from kernelpad.ir.symbols import Function
from kernelpad.ir.types import Extents, leaves_of, shape_of

VIEW = "kernelpad.view"
# The fewest axes that each can show.
_LEAST_RANKS = {
    "image": 2,
    "points": 2,
    "arrows": 2,
    "heatmap": 2,
    "diverging": 2,
    "line": 1,
    "bars": 1,
    "table": 0,
}

Declared = Mapping[str, Attribute]


def declared_views(function: Function, id: SSAValue | None) -> dict[str, dict[str, Any]]:
    """For `arg0`, `result0` and so on, a `DeclaredView` of display/types.ts. `id` is no input."""
    views = {}
    for array, type, declared in _declarations(function, id):
        if VIEW in declared:
            try:
                views[array] = _view(type, declared)
            except ValueError as failure:
                raise error(function, f"for {array}, {failure}.") from None
    return views


def _declarations(
    function: Function, id: SSAValue | None
) -> Iterator[tuple[str, Attribute, Declared]]:
    type = function.function_type
    results = function.res_attrs if isinstance(function, func.FuncOp) else None
    skipped = next((each.index for each in function.body.blocks[0].args if each is id), None)
    for side, types, declarations, skip in (
        ("arg", type.inputs, function.arg_attrs, skipped),
        ("result", type.outputs, results, None),
    ):
        leaves = (
            (leaf, declared.data)
            for at, (each, declared) in enumerate(zip(types, declarations or (), strict=False))
            if at != skip
            for leaf in leaves_of([each])
        )
        for position, (leaf, declared) in enumerate(leaves):
            yield f"{side}{position}", leaf, declared


def _view(type: Attribute, declared: Declared) -> dict[str, Any]:
    kind = declared[VIEW]
    if not isinstance(kind, StringAttr) or kind.data not in _LEAST_RANKS:
        raise ValueError(f"{VIEW} must be one of " + ", ".join(f'"{k}"' for k in _LEAST_RANKS))
    is_plain = isinstance(type, MemRefType | TensorType) and not isinstance(
        type.element_type, VectorType
    )
    if is_plain and (shape := shape_of(type)):
        _check_shape(kind.data, shape)
    if (ends := declared.get("kernelpad.range")) is None:
        return {"kind": kind.data}
    items = ends.data if isinstance(ends, ArrayAttr) else ()
    numbers = [value_of(each) for each in items if isinstance(each, IntegerAttr | FloatAttr)]
    if not (len(numbers) == len(items) == 2 and -math.inf < numbers[0] < numbers[1] < math.inf):
        raise ValueError("kernelpad.range must be [lowest, highest]")
    return {"kind": kind.data, "range": numbers}


def _check_shape(kind: str, shape: Extents) -> None:
    if len(shape) < _LEAST_RANKS[kind]:
        raise ValueError(f'the view "{kind}" takes two axes or more. Use "line" or "bars"')
    if kind == "points" and not {None, 2, 3, 4} & set(shape[-2:]):
        raise ValueError('the view "points" takes an array of Nx2 or Nx3. Use "heatmap"')
