"""Makes an entry's arguments from what the user gave, its declared defaults, or seeded data."""

import cmath
import io
import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Complex, Integral, Real
from typing import Any

import numpy as np

from kernelpad.executable.signature import PRESETS, ArrayParameter, Parameter, ScalarParameter
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.scalars import Scalar, fit
from kernelpad.ir.types import (
    COMPLEX_PARTS,
    FLOAT_BITS,
    HOST_SCALARS,
    INTEGER_BITS,
    agree,
    held_as,
    integer_range,
    signless_name,
)
from kernelpad.runtime.buffers import HOST_DTYPES, Array
from kernelpad.runtime.memory import check_shape
from kernelpad.runtime.stated import (
    as_stated,
    dtype_kind,
    dtype_of,
    given_parts,
    in_parts,
    integer_in,
    is_bfloat16,
    sign_extended,
    stated_number,
)

_CHUNK = 1 << 20  # Elements of noise at a time, so that no second array of its size is needed.
_WORDS = {"true": 1, "false": 0}


def describe_default(parameter: Parameter) -> str:
    if isinstance(parameter, ScalarParameter):
        return f"%{parameter.name} = {parameter.default}"
    return f"%{parameter.name} = seeded noise of shape {list(parameter.default_shape)}"


def declared_number(parameter: ArrayParameter) -> Array | None:
    """The default of a tensor of no axes, if that is a number."""
    number = parameter.number
    return np.array(number.default) if number and number.declared else None


def parse_scalar(parameter: ScalarParameter, text: str) -> Scalar | complex:
    """An integer in hex gives the bits."""
    text, kind = text.strip().lower(), "a whole number"
    try:
        if parameter.type not in FLOAT_BITS:
            whole = _WORDS[text] if text in _WORDS else int(text, 16 if "x" in text else 10)
            return _integer(parameter, whole, as_bits="x" in text)
        is_complex = parameter.stated in COMPLEX_PARTS
        kind = "a number" + " such as 1-2j" * is_complex
        number = complex(text.replace(" ", "")) if is_complex else float(text)
        if cmath.isinf(number) and "inf" not in text:
            raise _too_large(parameter, text)
        return check_scalar(parameter, number)
    except ValueError:
        raise Fault(f"{_said(parameter)}, so it needs {kind}, not '{text}'.") from None


def check_scalar(parameter: ScalarParameter, value: Any) -> Scalar | complex:
    """The number as the program's text would have it: without a sign, for an unsigned type."""
    as_bits = False
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        value, as_bits = value.item(), gives_bits(value.dtype, parameter.stated)
    if parameter.stated in COMPLEX_PARTS and isinstance(value, Complex):
        return complex(_float(parameter, value.real), _float(parameter, value.imag))
    if parameter.type in FLOAT_BITS and isinstance(value, Real):
        return _float(parameter, value)
    if not isinstance(value, Integral):
        given = "an array" if isinstance(value, np.ndarray) else f"a {value.__class__.__name__}"
        raise Fault(f"{_said(parameter)}; {given} will not do.")
    return _integer(parameter, int(value), as_bits)


def held_scalar(parameter: ScalarParameter, value: Any) -> Any:
    """Checked, and as the core holds it, but that a complex number is still whole."""
    number = check_scalar(parameter, value)
    return fit(signless_name(parameter.stated))(number) if isinstance(number, int) else number


def _said(parameter: ScalarParameter) -> str:
    return f"%{parameter.name} is {'a' if parameter.stated[0] in 'uc' else 'an'} {parameter.stated}"


def _float(parameter: ScalarParameter, value: Any) -> Scalar:
    try:
        number = fit(parameter.type)(float(value))
    except OverflowError:
        raise _too_large(parameter, "a number so large") from None
    if math.isinf(number) and value != number:
        raise _too_large(parameter, str(value))
    return number


def _too_large(parameter: ScalarParameter, value: str) -> Fault:
    return Fault(f"{_said(parameter)}, which cannot hold {value}. Give a smaller number, or inf.")


def _integer(parameter: ScalarParameter, value: int, as_bits: bool) -> Scalar:
    stated = parameter.stated
    (low, high), wrapped = (
        integer_range(stated),
        stated_number(fit(signless_name(stated))(value), stated),
    )
    half = 1 << INTEGER_BITS[signless_name(stated)] - 1
    has_room = -half <= value < 2 * half
    if low <= value <= high or (as_bits and has_room):
        return wrapped
    remedy = (
        f"For the same bits, give {wrapped}" if has_room else f"Give a number from {low} to {high}"
    )
    shown = value if value.bit_length() < 256 else "a number so large"
    raise Fault(f"{_said(parameter)}, which cannot hold {shown}. {remedy}.")


def gives_bits(dtype: np.dtype[Any], stated: str) -> bool:
    """Integers of the same width lose nothing, whatever their sign."""
    bits = INTEGER_BITS.get(signless_name(stated))
    return bits is not None and INTEGER_BITS.get(signless_name(integer_in(dtype) or "")) == bits


def load_npy(data: bytes, what: str) -> Array:
    try:
        return np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    except Exception as failure:  # A damaged header can fail in any of NumPy's parsers.
        raise Fault(
            f"{what} is not a .npy file of numbers ({failure}). Write it with numpy.save."
        ) from None


def check_array(parameter: ArrayParameter, array: Any) -> Array:
    """The array as the host holds it: the same object, if it is that already."""
    name, element, stated = f"%{parameter.name}", parameter.element, parameter.stated
    if not isinstance(array, np.ndarray):
        raise Fault(
            f"{name} is a {parameter.type}, so it needs an array, not a {type(array).__name__}."
        )
    _check_shape(parameter, array.shape)
    if stated in COMPLEX_PARTS:
        return check_array(in_parts(parameter), given_parts(parameter, array))
    is_bits = gives_bits(array.dtype, stated)
    if array.dtype.kind not in "iu" and integer_in(array.dtype):
        array = array.astype(np.int8)
    if dtype_kind(array.dtype) not in ("biuf" if element in FLOAT_BITS else "biu"):
        raise Fault(f"{name} holds {stated}, and the array given holds {array.dtype}. Convert it.")
    held = np.require(as_held(array, stated), requirements=["C", "A", "W", "E"])
    if is_bits or (
        stated in HOST_SCALARS and stated != "bf16" and np.can_cast(array.dtype, dtype_of(stated))
    ):
        return held
    if element in FLOAT_BITS:
        is_lost, remedy = overflows(array, held), "Scale or clip it"
    else:
        low, high = integer_range(stated)
        is_lost = (array < low) | (array > high)
        remedy = f"To wrap it, use astype({dtype_of(stated)})"
        if signless_name(stated) != element:
            remedy = f"Give numbers from {low} to {high}"
    if (at := first_of(is_lost)) is not None:
        raise Fault(
            f"{name} holds {stated}, and the array given has {array[at]!s} at {list(at)}, which "
            f"does not fit. {remedy}, or give {name} a wider type."
        )
    return held


def check_narrowed(parameter: Parameter, value: Any) -> None:
    """For a number or an array that the device will hold as f32 if it is f64."""
    is_array = isinstance(parameter, ArrayParameter)
    if (parameter.element if is_array else parameter.type) != "f64":
        return
    numbers = np.asarray([value.real, value.imag] if isinstance(value, complex) else value)
    if (at := first_of(overflows(numbers, as_held(numbers, "f32")))) is not None:
        given = f"{numbers[at]!s}" + f" at {list(at)}" * is_array
        raise Fault(
            f"%{parameter.name} is computed as f32, which cannot hold {given}. Scale or clip it, "
            "or use exact f64."
        )


def as_held(array: Array, stated: str) -> Array:
    """Real numbers rounded or wrapped to the element, in the host's dtype for it."""
    element = held_as(stated) or stated
    with np.errstate(over="ignore", invalid="ignore"):
        held = np.asarray(rounded(array, element)).astype(HOST_DTYPES[element], copy=False)
    return sign_extended(held, stated)


def overflows(numbers: Array, floats: Array) -> Array:
    return np.isinf(floats) & np.isfinite(numbers)


def first_of(marks: Array) -> tuple[int, ...] | None:
    return tuple(map(int, np.unravel_index(marks.argmax(), marks.shape))) if marks.any() else None


def rounded(array: Array, element: str) -> Array:
    """To f16 or bf16, which the host holds in wider floats."""
    with np.errstate(over="ignore", invalid="ignore"):
        if element == "f16":
            return array.astype(np.float16)
        if element == "bf16" and not is_bfloat16(array.dtype):
            wide = array.astype(np.float64)
            # C leaves the exponent of an infinity unspecified, and in WebAssembly it is garbage.
            unit = np.ldexp(1.0, np.clip(np.frexp(wide)[1], -125, 129) - 8)
            return np.asarray(np.rint(wide / unit) * unit, np.float32)
    return array


def preset_array(
    parameter: ArrayParameter, preset: str, seed: int, shape: Sequence[int] | None = None
) -> Array:
    """Floats lie between 0 and 1; integers are small enough to index a small array."""
    shape = tuple(parameter.default_shape if shape is None else shape)
    _check_shape(parameter, shape)
    if preset == "picture":
        from kernelpad.runtime.pictures import as_picture, landscape, picture_size

        return as_picture(parameter, landscape(*picture_size(parameter, shape)), shape)
    if parameter.stated in COMPLEX_PARTS:
        if preset == "noise":
            return as_stated(
                preset_array(in_parts(parameter), preset, seed, (*shape, 2)), parameter.stated
            )
        real = preset_array(replace(parameter, stated=parameter.element), preset, seed, shape)
        return real.astype(dtype_of(parameter.stated))
    if preset == "zeros":
        return np.zeros(shape, HOST_DTYPES[parameter.element])
    if preset == "noise":
        noise, random = (
            np.empty(shape, HOST_DTYPES[parameter.element]),
            np.random.default_rng(abs(seed)),
        )
        for start in range(0, noise.size, _CHUNK):
            piece = noise.reshape(-1)[start : start + _CHUNK]
            piece[:] = _as_element(random.random(len(piece), np.float32), parameter.stated)
        return check_array(parameter, noise) if parameter.element in ("f16", "bf16") else noise
    if preset == "ramp":
        values = np.linspace(0, 1, math.prod(shape), dtype=np.float32).reshape(shape)
    elif preset == "blob":
        values = np.ones(shape, np.float32)
        for axis in np.meshgrid(
            *(np.linspace(-1, 1, n) * (n > 1) for n in shape), indexing="ij", sparse=True
        ):
            values *= np.exp(-12 * axis**2)
    else:
        raise Fault(f"'{preset}' is not a preset. Use one of {', '.join(PRESETS)}.")
    return as_stated(
        check_array(parameter, _as_element(values, parameter.stated)), parameter.stated
    )


def _as_element(values: Array, stated: str) -> Array:
    if stated in FLOAT_BITS:
        return values
    return np.asarray(np.rint(values * min(7, integer_range(stated)[1])), np.int8)


def _check_shape(parameter: ArrayParameter, shape: Sequence[int]) -> None:
    check_shape(shape)
    if parameter.shape is not None and not agree(shape, parameter.shape):
        wanted = ", ".join("?" if size is None else str(size) for size in parameter.shape)
        raise Fault(
            f"%{parameter.name} is a {parameter.type}, so it needs the shape [{wanted}], "
            f"not {list(shape)}."
        )
