"""Just enough of NumPy's interface to write a function down as linalg, one op for each call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

Shape = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Tensor:
    writer: "Writer"
    name: str
    shape: Shape

    @property
    def type(self) -> str:
        return f"tensor<{''.join(f'{size}x' for size in self.shape)}f32>"

    def __add__(self, other: "Tensor | float") -> "Tensor":
        return self.writer.map("arith.addf", self, other)

    def __sub__(self, other: "Tensor | float") -> "Tensor":
        return self.writer.map("arith.subf", self, other)

    def __mul__(self, other: "Tensor | float") -> "Tensor":
        return self.writer.map("arith.mulf", self, other)

    def __truediv__(self, other: "Tensor | float") -> "Tensor":
        return self.writer.map("arith.divf", self, other)


class Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []

    def exp(self, x: Tensor) -> Tensor:
        return self.map("math.exp", x)

    def sqrt(self, x: Tensor) -> Tensor:
        return self.map("math.sqrt", x)

    def tanh(self, x: Tensor) -> Tensor:
        return self.map("math.tanh", x)

    def sum(self, x: Tensor, axis: int, keepdims: bool) -> Tensor:
        return self._reduce("arith.addf", "0.0", x, axis, keepdims)

    def max(self, x: Tensor, axis: int, keepdims: bool) -> Tensor:
        return self._reduce("arith.maximumf", "0xFF800000", x, axis, keepdims)

    def einsum(self, subscripts: str, a: Tensor, b: Tensor) -> Tensor:
        left, right, kept = subscripts.replace("->", ",").split(",")
        sizes = dict(zip(left + right, a.shape + b.shape, strict=True))
        letters = [*kept, *(letter for letter in sizes if letter not in kept)]
        axes = [[letters.index(letter) for letter in each] for each in (left, right, kept)]
        zeros = self._full(tuple(sizes[letter] for letter in kept), "0.0")
        body = "%p = arith.mulf %e0, %e1 : f32 %r = arith.addf %e2, %p : f32"
        return self._generic([a, b, zeros], axes, body)

    def repeat(self, times: int, step: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        bounds = [self._add(f"arith.constant {n} : index", ()).name for n in (0, times, 1)]
        carried = Tensor(self, f"%carried{len(self.lines)}", x.shape)
        loop = self._add(
            f"scf.for %i{len(self.lines)} = {bounds[0]} to {bounds[1]} step {bounds[2]} "
            f"iter_args({carried.name} = {x.name}) -> {x.type} {{",
            x.shape,
        )
        last = step(carried)
        self.lines.append(f"scf.yield {last.name} : {last.type} }}")
        return loop

    def map(self, op: str, *operands: Tensor | float) -> Tensor:
        shape = np.broadcast_shapes(*(x.shape for x in operands if isinstance(x, Tensor)))
        inputs = [self._broadcast(x, shape) for x in operands]
        body = f"%r = {op} {', '.join(f'%e{n}' for n in range(len(inputs)))} : f32"
        axes = [range(len(shape))] * (len(inputs) + 1)
        return self._generic([*inputs, self._empty(shape)], axes, body)

    def _add(self, text: str, shape: Shape) -> Tensor:
        """`$` in the text is the result's type."""
        result = Tensor(self, f"%v{len(self.lines)}", shape)
        self.lines.append(f"{result.name} = {text.replace('$', result.type)}")
        return result

    def _empty(self, shape: Shape) -> Tensor:
        return self._add("tensor.empty() : $", shape)

    def _full(self, shape: Shape, literal: str) -> Tensor:
        return self._add(f"arith.constant dense<{literal}> : $", shape)

    def _broadcast(self, x: Tensor | float, shape: Shape) -> Tensor:
        if not isinstance(x, Tensor):
            return self._full(shape, f"{x:.9e}")
        if x.shape == shape:
            return x
        places = enumerate(x.shape, len(shape) - len(x.shape))
        axes = [[at if size == shape[at] else None for at, size in places], range(len(shape))]
        return self._generic([x, self._empty(shape)], axes, "", "%e0")

    def _reduce(self, op: str, identity: str, x: Tensor, axis: int, keepdims: bool) -> Tensor:
        assert keepdims and axis == -1
        loops = [*range(len(x.shape))]
        start = self._full(x.shape[:-1], identity)
        rows = self._generic([x, start], [loops, loops[:-1]], f"%r = {op} %e1, %e0 : f32")
        groups = [*([n] for n in loops[:-2]), loops[-2:]] if rows.shape else []
        shape = (*rows.shape, 1)
        text = f"tensor.expand_shape {rows.name} {groups} output_shape {[*shape]}"
        return self._add(f"{text} : {rows.type} into $", shape)

    def _generic(
        self,
        operands: Sequence[Tensor],
        axes: Sequence[Sequence[int | None]],
        body: str,
        yielded: str = "%r",
    ) -> Tensor:
        """The last operand is the destination. `axes` has each one's loops, and None for 0."""
        *inputs, out = operands
        loops = sorted({n for each in axes for n in each if n is not None})

        def listed(numbers: Sequence[int | None]) -> str:
            return ", ".join("0" if n is None else f"d{n}" for n in numbers)

        maps = ", ".join(f"affine_map<({listed(loops)}) -> ({listed(each)})>" for each in axes)
        kinds = ", ".join('"parallel"' if n in axes[-1] else '"reduction"' for n in loops)
        names, types = ", ".join(x.name for x in inputs), ", ".join(x.type for x in inputs)
        elements = ", ".join(f"%e{n}: f32" for n in range(len(operands)))
        return self._add(
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}} "
            f"ins({names} : {types}) outs({out.name} : $) "
            f"{{ ^bb0({elements}): {body} linalg.yield {yielded} : f32 }} -> $",
            out.shape,
        )


def text_of(function: Callable[..., Tensor], shapes: Sequence[Shape]) -> str:
    writer = Writer()
    arguments = [Tensor(writer, f"%arg{n}", shape) for n, shape in enumerate(shapes)]
    result = function(writer, *arguments)
    parameters = ", ".join(f"{x.name}: {x.type}" for x in arguments)
    lines = [*writer.lines, f"return {result.name} : {result.type}"]
    return "\n  ".join([f"func.func @main({parameters}) -> {result.type} {{", *lines]) + "\n}\n"
