"""Everyday array programs at any size, each in StableHLO and in NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from string import Template

import numpy as np

from kernelpad.runtime.buffers import Array


@dataclass(frozen=True)
class Kind:
    title: str
    inputs: tuple[str, ...]
    """Their shapes. `n` is the size. An answer is checked on the last few along each `~` axis."""
    result: str
    body: str
    """From %a, %b and %c to %r, whose types have the same names. !v is n floats and !f is one."""
    in_numpy: Callable[..., Array]
    operations: Callable[[int], int] | None = None
    """Where it is these, and not its bytes, that limit it."""

    def text(self, size: int) -> str:
        names = "abc"[: len(self.inputs)]
        shapes = {**dict(zip(names, self.inputs, strict=True)), "r": self.result, "v": "n", "f": ""}
        types = "".join(
            f"!{name} = tensor<{''.join(f'{n}x' for n in shape_of(shape, size))}f32>\n"
            for name, shape in shapes.items()
        )
        body = Template(self.body).substitute(n=size, n1=size - 1, n2=size - 2)
        return f"""{types}
func.func @main({", ".join(f"%{name}: !{name}" for name in names)}) -> !r {{
  %zero = stablehlo.constant dense<0.0> : !f
  %lowest = stablehlo.constant dense<0xFF800000> : !f{body}
  return %r : !r
}}
"""


def shape_of(axes: str, size: int) -> tuple[int, ...]:
    named = {"n": size, "n-2": size - 2}
    return tuple(int(named.get(axis, axis)) for axis in axes.replace("~", "").split())


def _softmax(x: Array) -> Array:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def _convolve(image: Array, weights: Array) -> Array:
    rows, columns = (side - 2 for side in image.shape[1:3])
    taps = (image[:, i : i + rows, j : j + columns] @ weights[i, j] for i, j in np.ndindex(3, 3))
    return sum(taps, np.zeros((), image.dtype))


def _sums(axes: str) -> str:
    return f"""
  %r = stablehlo.reduce(%a init: %zero) applies stablehlo.add across dimensions = [{axes}]
    : (!a, !f) -> !r"""


def _softmax_of(x: str, type: str, rows: str, axes: list[int], result: str) -> str:
    return f"""
  %top = stablehlo.reduce({x} init: %lowest) applies stablehlo.maximum
    across dimensions = [{len(axes)}] : ({type}, !f) -> {rows}
  %tops = stablehlo.broadcast_in_dim %top, dims = {axes} : ({rows}) -> {type}
  %below = stablehlo.subtract {x}, %tops : {type}
  %powers = stablehlo.exponential %below : {type}
  %total = stablehlo.reduce(%powers init: %zero) applies stablehlo.add
    across dimensions = [{len(axes)}] : ({type}, !f) -> {rows}
  %totals = stablehlo.broadcast_in_dim %total, dims = {axes} : ({rows}) -> {type}
  {result} = stablehlo.divide %powers, %totals : {type}"""


_SWIGLU = """
  %gate = stablehlo.logistic %a : !a
  %swish = stablehlo.multiply %a, %gate : !a
  %r = stablehlo.multiply %swish, %b : !a"""

_TRANSPOSE = """
  %r = stablehlo.transpose %a, dims = [1, 0] : (!a) -> !r"""

_STENCIL = """
  %up = stablehlo.slice %a [0:$n2, 1:$n1] : (!a) -> !r
  %down = stablehlo.slice %a [2:$n, 1:$n1] : (!a) -> !r
  %left = stablehlo.slice %a [1:$n1, 0:$n2] : (!a) -> !r
  %right = stablehlo.slice %a [1:$n1, 2:$n] : (!a) -> !r
  %column = stablehlo.add %up, %down : !r
  %row = stablehlo.add %left, %right : !r
  %r = stablehlo.add %column, %row : !r"""

_ARGMAX = """
  %places = stablehlo.iota dim = 1 : tensor<${n}x${n}xi32>
  %first = stablehlo.constant dense<0> : tensor<i32>
  %best:2 = stablehlo.reduce(%a init: %lowest), (%places init: %first) across dimensions = [1]
    : (!a, tensor<${n}x${n}xi32>, !f, tensor<i32>) -> (!v, tensor<${n}xi32>)
    reducer(%x: !f, %y: !f) (%i: tensor<i32>, %j: tensor<i32>) {
      %more = stablehlo.compare GT, %x, %y, FLOAT : (!f, !f) -> tensor<i1>
      %nan = stablehlo.compare NE, %x, %x, FLOAT : (!f, !f) -> tensor<i1>
      %wins = stablehlo.or %more, %nan : tensor<i1>
      %same = stablehlo.compare EQ, %x, %y, FLOAT : (!f, !f) -> tensor<i1>
      %sooner = stablehlo.compare LT, %i, %j, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %tie = stablehlo.and %same, %sooner : tensor<i1>
      %stays = stablehlo.or %wins, %tie : tensor<i1>
      %value = stablehlo.select %wins, %x, %y : tensor<i1>, !f
      %place = stablehlo.select %stays, %i, %j : tensor<i1>, tensor<i32>
      stablehlo.return %value, %place : !f, tensor<i32>
    }
  %r = stablehlo.convert %best#1 : (tensor<${n}xi32>) -> !r"""

_SOFTMAX = _softmax_of("%a", "!a", "!v", [0], "%r")

_LAYER_NORM = """
  %count = stablehlo.constant dense<$n.0> : !v
  %sum = stablehlo.reduce(%a init: %zero) applies stablehlo.add across dimensions = [1]
    : (!a, !f) -> !v
  %mean = stablehlo.divide %sum, %count : !v
  %means = stablehlo.broadcast_in_dim %mean, dims = [0] : (!v) -> !a
  %centred = stablehlo.subtract %a, %means : !a
  %squares = stablehlo.multiply %centred, %centred : !a
  %spread = stablehlo.reduce(%squares init: %zero) applies stablehlo.add across dimensions = [1]
    : (!a, !f) -> !v
  %variance = stablehlo.divide %spread, %count : !v
  %scale = stablehlo.rsqrt %variance : !v
  %scales = stablehlo.broadcast_in_dim %scale, dims = [0] : (!v) -> !a
  %r = stablehlo.multiply %centred, %scales : !a"""

_PRODUCT = """
  %r = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (!a, !b) -> !r"""

_CONVOLUTION = """
  %r = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],
    window = {stride = [1, 1]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
    : (!a, !b) -> !r"""

_SCORES, _QUERIES = "tensor<8x${n}x${n}xf32>", "tensor<8x${n}xf32>"
_ATTENTION = f"""
  %scores = stablehlo.dot_general %a, %b, batching_dims = [0] x [0], contracting_dims = [2] x [2]
    : (!a, !b) -> {_SCORES}{_softmax_of("%scores", _SCORES, _QUERIES, [0, 1], "%weights")}
  %r = stablehlo.dot_general %weights, %c, batching_dims = [0] x [0], contracting_dims = [2] x [1]
    : ({_SCORES}, !c) -> !r"""

_SCAN = """
  %r = "stablehlo.reduce_window"(%a, %zero) <{
    window_dimensions = array<i64: $n>, padding = dense<[[$n1, 0]]> : tensor<1x2xi64>
  }> ({
    ^bb0(%x: !f, %y: !f):
      %sum = stablehlo.add %x, %y : !f
      stablehlo.return %sum : !f
  }) : (!a, !f) -> !r"""

_HISTOGRAM = """
  %bins = stablehlo.constant dense<256.0> : !a
  %scaled = stablehlo.multiply %a, %bins : !a
  %whole = stablehlo.convert %scaled : (!a) -> tensor<${n}xi32>
  %places = stablehlo.reshape %whole : (tensor<${n}xi32>) -> tensor<${n}x1xi32>
  %ones = stablehlo.constant dense<1> : tensor<${n}xi32>
  %empty = stablehlo.constant dense<0> : tensor<256xi32>
  %counts = "stablehlo.scatter"(%empty, %places, %ones) <{
    scatter_dimension_numbers = #stablehlo.scatter<
      inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>
  }> ({
    ^bb0(%x: tensor<i32>, %y: tensor<i32>):
      %sum = stablehlo.add %x, %y : tensor<i32>
      stablehlo.return %sum : tensor<i32>
  }) : (tensor<256xi32>, tensor<${n}x1xi32>, tensor<${n}xi32>) -> tensor<256xi32>
  %r = stablehlo.convert %counts : (tensor<256xi32>) -> !r"""

_SORT = """
  %r = "stablehlo.sort"(%a) <{dimension = 0 : i64, is_stable = true}> ({
    ^bb0(%x: !f, %y: !f):
      %less = stablehlo.compare LT, %x, %y, TOTALORDER : (!f, !f) -> tensor<i1>
      stablehlo.return %less : tensor<i1>
  }) : (!a) -> !r"""

_COMPLEX = "tensor<${n}x${n}xcomplex<f32>>"
_FFT = f"""
  %signals = stablehlo.convert %a : (!a) -> {_COMPLEX}
  %spectra = stablehlo.fft %signals, type = FFT, length = [$n] : ({_COMPLEX}) -> {_COMPLEX}
  %r = stablehlo.abs %spectra : ({_COMPLEX}) -> !r"""

KINDS = {
    "map": Kind("SwiGLU", ("~n ~n",) * 2, "n n", _SWIGLU, lambda a, b: a / (1 + np.exp(-a)) * b),
    "transpose": Kind("Transpose", ("~n ~n",), "n n", _TRANSPOSE, lambda a: a.T.copy()),
    "stencil": Kind(
        "Sum of neighbours",
        ("~n ~n",),
        "n-2 n-2",
        _STENCIL,
        lambda a: a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:],
    ),
    "rows": Kind("Sums of rows", ("~n n",), "n", _sums("1"), lambda a: a.sum(1)),
    "columns": Kind("Sums of columns", ("n ~n",), "n", _sums("0"), lambda a: a.sum(0)),
    "total": Kind("Sum of all", ("n",), "", _sums("0"), np.sum),
    "argmax": Kind("Argmax of rows", ("~n n",), "n", _ARGMAX, lambda a: a.argmax(1)),
    "softmax": Kind("Softmax", ("~n n",), "n n", _SOFTMAX, _softmax),
    "norm": Kind(
        "Layer norm",
        ("~n n",),
        "n n",
        _LAYER_NORM,
        lambda a: (a - a.mean(1, keepdims=True)) / a.std(1, keepdims=True),
    ),
    "matvec": Kind("Matrix times vector", ("~n n", "n"), "n", _PRODUCT, np.matmul),
    "product": Kind(
        "Matrix product", ("~n n", "n ~n"), "n n", _PRODUCT, np.matmul, lambda n: 2 * n**3
    ),
    "convolution": Kind(
        "Convolution, 64 channels",
        ("1 ~n ~n 64", "3 3 64 64"),
        "1 n-2 n-2 64",
        _CONVOLUTION,
        _convolve,
        lambda n: 2 * 9 * 64 * 64 * (n - 2) ** 2,
    ),
    "attention": Kind(
        "Attention, 8 heads",
        ("8 ~n 64", "8 n 64", "8 n 64"),
        "8 n 64",
        _ATTENTION,
        lambda queries, keys, values: _softmax(queries @ keys.swapaxes(1, 2)) @ values,
        lambda n: 4 * 8 * 64 * n**2,
    ),
    "scan": Kind("Prefix sum", ("n",), "n", _SCAN, np.cumsum),
    "histogram": Kind(
        "Histogram",
        ("n",),
        "256",
        _HISTOGRAM,
        lambda a: np.bincount((256 * a).astype(np.intp), minlength=256),
    ),
    "sort": Kind("Sort", ("n",), "n", _SORT, np.sort),
    "fft": Kind("FFT of rows", ("~n n",), "n n", _FFT, lambda a: np.abs(np.fft.fft(a))),
}
