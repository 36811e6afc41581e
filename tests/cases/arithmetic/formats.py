"""The float formats, and rounding to them from an exact number. NumPy has no bf16."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np


@dataclass(frozen=True)
class Format:
    bits: int
    precision: int
    dtype: type  # Of the arrays that hold it.

    @property
    def min_exponent(self):
        return np.finfo(self.dtype).minexp

    @property
    def max_exponent(self):
        return np.finfo(self.dtype).maxexp - 1

    @property
    def smallest_normal(self):
        return 2.0**self.min_exponent

    @property
    def smallest(self):
        return 2.0 ** (self.min_exponent - self.precision + 1)

    @property
    def largest(self):
        return (2 - 2.0 ** (1 - self.precision)) * 2.0**self.max_exponent

    def unit(self, values):
        """The gap between neighbours of each value's size."""
        sizes = np.clip(np.abs(values), self.smallest_normal, self.largest)
        return np.ldexp(1.0, np.frexp(sizes)[1] - self.precision)

    def nearest(self, values):
        """For an array of floats of any precision."""
        unit = self.unit(values)
        rounded = np.rint(values / unit) * unit
        return np.where(abs(rounded) > self.largest, rounded * math.inf, rounded).astype(float)

    def rounded(self, exact, to_whole=round):
        """For an int, a float or a Fraction. `to_whole` is the rounding mode."""
        if isinstance(exact, float) and (exact == 0 or not math.isfinite(exact)):
            return exact
        exact = Fraction(exact)
        exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
        exponent -= abs(exact) < Fraction(2) ** exponent
        unit = Fraction(2) ** (max(exponent, self.min_exponent) - self.precision + 1)
        size, sign = abs(to_whole(exact / unit) * unit), -1 if exact < 0 else 1
        if size > self.largest:
            return sign * (math.inf if to_whole(Fraction(3 * sign, 4)) else self.largest)
        return sign * float(size)

    def to_bits(self, value):
        stored = np.array(value, self.dtype)
        return int(stored.view(f"u{stored.itemsize}")) >> (8 * stored.itemsize - self.bits)

    def from_bits(self, bits):
        size = np.dtype(self.dtype).itemsize
        stored = bits % 2**self.bits << (8 * size - self.bits)
        return float(np.array(stored, f"u{size}").view(self.dtype))


FLOATS = {
    "f16": Format(16, 11, np.float16),
    "bf16": Format(16, 8, np.float32),
    "f32": Format(32, 24, np.float32),
    "f64": Format(64, 53, np.float64),
}
