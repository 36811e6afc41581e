"""The custom calls that JAX emits and that have a meaning here; and what to do about the others."""

import re
from collections.abc import Callable
from typing import Any

from xdsl.dialects.builtin import StringAttr, TupleType, i1, i32

from kernelpad.frameworks.algorithms import sort, top_k
from kernelpad.frameworks.arrays import Array, apply, full, sizes_in
from kernelpad.frameworks.attributes import Attributes
from kernelpad.frameworks.conversions import to_size
from kernelpad.frameworks.matrices import cholesky, lu, solve_triangular
from kernelpad.frameworks.numbers import Number, constant, here
from kernelpad.frameworks.products import Window
from kernelpad.frameworks.shapes import cut_axis
from kernelpad.frameworks.stablehlo.control import unchanged
from kernelpad.frameworks.stablehlo.elementwise import RULES as ELEMENTWISE
from kernelpad.frameworks.stablehlo.moves import result_shape
from kernelpad.frameworks.stablehlo.random import generate_bits
from kernelpad.frameworks.stablehlo.reductions import slide, terms_and_starts
from kernelpad.frameworks.translator import Rule, Step, Value
from kernelpad.ir.diagnostics import error
from kernelpad.ir.dialects.host_ops import RequireOp
from kernelpad.ir.dialects.shaped import require

_LAPACK = re.compile(r"(?:lapack|blas)_[sdcz](\w+?)(?:_ffi)?")
_ROUTINES = {
    **{"geqrf": "qr", "orgqr": "qr", "ungqr": "qr", "geqp3": "qr", "ormqr": "qr"},
    **{"gesdd": "svd, lstsq or pinv", "gesvd": "svd", "syevd": "eigh", "heevd": "eigh"},
    **{"geev": "eig", "gees": "schur", "gehrd": "hessenberg", "gtsv": "tridiagonal_solve"},
}
_ON_THE_CPU = 'Lower the function for the CPU: .trace(x).lower(lowering_platforms=("cpu",))'
_ADVICE = {
    "callback|host_transfer|debug_print": (
        "it calls back into Python, as jax.debug.print and jax.pure_callback do. Remove that call, "
        "or return the value and use it outside the function"
    ),
    "mosaic|tpu_custom_call|triton": (
        "it is a Pallas kernel, compiled for another device. Pass interpret=True to pallas_call"
    ),
    "SPMD|sdy\\.": "it splits the work between devices. Lower it with a mesh of one device",
    "^check\\.": "it is a check in one of StableHLO's tests. Remove this line",
    "^(cu|hip|__cu|magma|Lu|Qr|Eigh|ProductOf)": f"it is a GPU's or a TPU's routine. {_ON_THE_CPU}",
    "": "it names code outside this text. Write that part with jax.numpy or jax.lax",
}


def _options(step: Step) -> Attributes:
    return Attributes(step).inside("backend_config", "mhlo.backend_config", "mhlo.attributes")


def _letter(step: Step, name: str, choices: str) -> str:
    letter = chr(_options(step).integer(name) % 256)
    require(letter in choices, f"its {name} must be the code of one of the letters {choices}")
    return letter


def _cholesky(step: Step, matrices: Array) -> list[Array]:
    return [*cholesky(matrices, is_lower=_letter(step, "uplo", "LU") == "L")]


def _lu(_: Step, matrices: Array) -> list[Array]:
    factors, pivots, failure = lu(matrices)
    return [factors, apply(lambda row: row + 1, pivots), failure]


def _solve(step: Step, a: Array, b: Array, *scale: Array) -> Array:
    """Older releases of JAX pass a factor for `b`."""
    return solve_triangular(
        a,
        apply(Number.__mul__, b, *scale) if scale else b,
        is_left=_letter(step, "side", "LR") == "L",
        is_lower=_letter(step, "uplo", "LU") == "L",
        is_unit=_letter(step, "diag", "NU") == "U",
        transposes=_letter(step, "trans_x", "NTC"),
    )


def _assert_shapes(step: Step, holds: Array, *sizes: Array) -> list[Array]:
    require(holds.type == i1, "its first operand must be a tensor<i1>")
    message = StringAttr(Attributes(step).text("error_message"))
    values = [each.at().value for each in (holds, *sizes)]
    here().insert(RequireOp.create(operands=values, properties={"message": message}))
    return []


def _computation(step: Step) -> Callable[..., list[Number]]:
    function = Attributes(step).function("called_computations")

    def call(*numbers: Number) -> list[Number]:
        return [x.at() for x in step.translator.call(function, [full((), n) for n in numbers])]

    return call


def _reduce_window(step: Step, *operands: Array) -> list[Array]:
    arrays, starts = terms_and_starts(step, operands[:-5])
    sizes, strides, spacings, dilations, ends = lists = [*map(sizes_in, operands[-5:])]
    is_fixed = all(isinstance(each, int) for numbers in lists[1:4] for each in numbers)
    require(is_fixed, "its strides and dilations must be constants")
    margins = zip(ends[::2], ends[1::2], strict=True)
    axes: Any = zip(sizes, strides, margins, dilations, spacings, strict=True)
    return slide(arrays, [Window(*each) for each in axes], starts, _computation(step))


def _approximate_top_k(step: Step, *operands: Array) -> list[Array]:
    """The exact answer is one that it may give."""
    options, count = _options(step), len(step.op.results)
    axis = options.integer("reduction_dim")
    is_given = "top_k" not in options
    size = to_size(operands[2 * count].at()) if is_given else options.integer("top_k")
    ordered = sort(operands[:count], axis, _computation(step))
    return [cut_axis(each, axis, 0, size) for each in ordered]


_TARGETS: dict[str, tuple[Rule, range]] = {
    **dict.fromkeys(
        ("Sharding", "LayoutConstraint", "annotate_device_placement", "xla.sdy.FuncResultSharding"),
        (unchanged, range(1, 2)),
    ),
    **dict.fromkeys(
        ("ApproxTopK", "stablehlo.dynamic_approx_top_k"), (_approximate_top_k, range(2, 64))
    ),
    "AllocateBuffer": (lambda step: full(result_shape(step), constant(0, step.type)), range(1)),
    "mhlo.erf": (ELEMENTWISE["chlo.erf"], range(1, 2)),
    "mhlo.tan": (ELEMENTWISE["tan"], range(1, 2)),
    "mhlo.topk": (lambda step, x: top_k(x, _options(step).integer("k"), i32), range(1, 2)),
    "shape_assertion": (_assert_shapes, range(1, 64)),
    "stablehlo.dynamic_reduce_window": (_reduce_window, range(7, 64)),
    "stablehlo.dynamic_rng_bit_generator": (generate_bits, range(2, 3)),
    "stablehlo.dynamic_top_k": (lambda _, x, k: top_k(x, to_size(k.at()), i32), range(2, 3)),
    **{
        f"lapack_{letter}{routine}_ffi": entry
        for letter in "sdcz"
        for routine, entry in {
            "potrf": (_cholesky, range(1, 2)),
            "getrf": (_lu, range(1, 2)),
            "trsm": (_solve, range(2, 4)),
        }.items()
    },
}


def _advice(target: str) -> str:
    if routine := _LAPACK.fullmatch(target):
        if routine[1] in ("potrf", "getrf", "trsm"):
            return "it is how JAX called LAPACK until 2024. Lower the function with a newer JAX"
        use = f", which JAX calls for {_ROUTINES[routine[1]]}" if routine[1] in _ROUTINES else ""
        remedy = "Compute that outside the function and pass it in, or use cholesky, lu or solve"
        return f"it is a LAPACK routine{use}. {remedy}"
    return next(advice for pattern, advice in _ADVICE.items() if re.search(pattern, target))


def _custom_call(step: Step, *operands: Value) -> Value:
    attributes = Attributes(step)
    if (target := attributes.text("call_target_name")) not in _TARGETS:
        raise error(step.op, f"the custom call @{target} is not supported: {_advice(target)}.")
    rule, counts = _TARGETS[target]
    shapes = (
        attributes.integers("indices_of_shape_operands")
        if "indices_of_shape_operands" in attributes
        else []
    )
    operands = tuple(each for at, each in enumerate(operands) if at not in shapes)
    require(len(operands) in counts, f"@{target} cannot take {len(operands)} operands")
    require(all(isinstance(each, Array) for each in operands), f"@{target} takes no tuples")
    results = rule(step, *operands)
    is_packed = [isinstance(each, TupleType) for each in step.op.result_types] == [True]
    return [tuple(results)] if is_packed and isinstance(results, list) else results


RULES: dict[str, Rule] = {"custom_call": _custom_call}
