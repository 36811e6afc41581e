"""The batch norms, as the reductions and maps that they stand for."""

import math
from typing import Any

from kernelpad.frameworks.arrays import (
    Array,
    apply,
)
from kernelpad.frameworks.attributes import Attributes
from kernelpad.frameworks.conversions import convert
from kernelpad.frameworks.numbers import (
    Number,
    index,
)
from kernelpad.frameworks.products import (
    total,
)
from kernelpad.frameworks.shapes import broadcast, require_axes, without
from kernelpad.frameworks.translator import Rule, Step


class _Features:
    """The axis along which a batch norm has its statistics."""

    def __init__(self, step: Step, array: Array) -> None:
        self.axis, self.shape = Attributes(step).integer("feature_index"), array.shape
        self.epsilon = Attributes(step).real("epsilon")
        require_axes([self.axis], array.rank)

    def spread(self, vector: Array) -> Array:
        return broadcast(vector, self.shape, [self.axis])

    def sum(self, array: Array) -> Array:
        return total(array, without(range(array.rank), [self.axis]))

    def mean(self, array: Array) -> Array:
        count = index(math.prod(without(self.shape, [self.axis])))
        return apply(lambda x: x / convert(count, x.type), self.sum(array))

    def normalized(self, array: Array, mean: Array, variance: Array) -> Array:
        def scaled(x: Number, mean: Number, variance: Number) -> Number:
            return (x - mean) / (variance + self.epsilon).apply("sqrt")

        return apply(scaled, array, self.spread(mean), self.spread(variance))


def _batch_norm(step: Step, array: Array, scale: Array, offset: Array, *moments: Array) -> Any:
    features, measured = _Features(step, array), []
    if not moments:
        mean = features.mean(array)
        centred = apply(Number.__sub__, array, features.spread(mean))
        measured = [mean, features.mean(apply(lambda x: x * x, centred))]
    normal = features.normalized(array, *(moments or measured))
    shifted = apply(lambda x, a, b: x * a + b, normal, *map(features.spread, (scale, offset)))
    return [shifted, *measured]


def _batch_norm_grad(
    step: Step, array: Array, scale: Array, mean: Array, variance: Array, slope: Array
) -> list[Array]:
    features = _Features(step, array)
    normal = features.normalized(array, mean, variance)
    weighted = apply(Number.__mul__, slope, normal)

    def gradient(slope: Number, normal: Number, *rest: Number) -> Number:
        scale, variance, mean_slope, mean_weighted = rest
        factor = scale / (variance + features.epsilon).apply("sqrt")
        return factor * (slope - mean_slope - normal * mean_weighted)

    vectors = scale, variance, features.mean(slope), features.mean(weighted)
    result = apply(gradient, slope, normal, *map(features.spread, vectors))
    return [result, features.sum(weighted), features.sum(slope)]


RULES: dict[str, Rule] = {
    **dict.fromkeys(("batch_norm_inference", "batch_norm_training"), _batch_norm),
    "batch_norm_grad": _batch_norm_grad,
}
