"""A small program for each op of TOSA, with its arguments."""

from typing import NamedTuple

import numpy as np

RANDOM = np.random.default_rng(0)
NAN, INF = np.nan, np.inf
NAMES = {"float32": "f32", "bool": "i1", **{f"int{n}": f"i{n}" for n in (8, 16, 32, 64)}}


class Constant(NamedTuple):
    array: np.ndarray


class Case(NamedTuple):
    op: str
    operands: tuple  # An array is an argument, and a tuple is a shape.
    settings: str
    results: list[str]

    @property
    def arguments(self):
        return [each for each in self.operands if isinstance(each, np.ndarray)]

    def function(self, name="main", open_batch=False):
        lines, parameters, types = [], [], []
        for at, operand in enumerate(self.operands):
            if isinstance(operand, np.ndarray):
                types.append(type_of(operand, open_batch and len(operand) == BATCH))
                parameters.append(f"%x{at}: {types[-1]}")
            elif isinstance(operand, Constant):
                types.append(type_of(operand.array))
                values = f"values = {dense(operand.array)}"
                lines.append(f'%x{at} = "tosa.const"() <{{{values}}}> : () -> {types[-1]}')
            else:
                types.append(f"!tosa.shape<{len(operand)}>")
                values = f"values = dense<{list(operand)}> : tensor<{len(operand)}xindex>"
                lines.append(f"%x{at} = tosa.const_shape {{{values}}} : () -> {types[-1]}")
        names = ", ".join(f"%x{at}" for at in range(len(types)))
        results = ", ".join(self.results)
        returned = ", ".join(f"%y#{at}" for at in range(len(self.results)))
        return "\n".join(
            [
                f"func.func @{name}({', '.join(parameters)}) -> ({results}) {{",
                *lines,
                f"%y:{len(self.results)} = tosa.{self.op} {names} {{{self.settings}}}"
                f" : ({', '.join(types)}) -> ({results})",
                f"return {returned} : {results}\n}}",
            ]
        )


def type_of(array, is_open=False):
    sizes = ["?", *array.shape[1:]] if is_open else array.shape
    return f"tensor<{''.join(f'{size}x' for size in sizes)}{NAMES[array.dtype.name]}>"


def dense(array):
    is_flags = array.dtype == bool
    values = str(array.tolist()).lower() if is_flags else f'"0x{array.tobytes().hex()}"'
    return f"dense<{values}> : {type_of(array)}"


def case(op, *operands, settings="", to=None, rank=None, count=1):
    first = operands[0]
    result = f"tensor<{'?x' * (rank or first.ndim)}{to or NAMES[first.dtype.name]}>"
    return Case(op, operands, settings, [result] * count)


def floats(*shape, low=-3):
    return RANDOM.uniform(low, 3, shape).astype("f4")


def integers(*shape, type="i4", low=-100, high=100):
    return RANDOM.integers(low, high, shape).astype(type)


def flags(*shape):
    return RANDOM.random(shape) < 0.6


def one(number, type):
    return Constant(np.array([number], type))


def listed(**lists):
    return ", ".join(
        f"{name} = array<i64: {str(numbers)[1:-1]}>" for name, numbers in lists.items()
    )


BATCH = 2  # An argument whose first size is this may have it left open.
ZERO, NO_SHIFT = one(0, "f4"), one(0, "i1")
GAPS = np.float32([[1, NAN, 3, 3], [-2, -1, -1, -5]]), np.float32([[NAN, NAN, 2, 4]])
TIES = np.float32([[-2.5, -1.5, -0.5, 0.5, 1.5], [2.5, 126.6, 300, -300, 0.4]])
SHIFTS = np.int32([[0, 1, 5, 31]])
SLIDING = listed(pad=[1, 0, 2, 1], stride=[2, 1], dilation=[1, 2])
POOLING = listed(kernel=[3, 2], stride=[2, 1], pad=[1, 1, 0, 1])
BYTES = integers(2, 5, 4, 3, type="i1", low=-128, high=128)


def rescale(array, multipliers, shifts, zeros, to, mode="SINGLE_ROUND", unsigned=(False, False)):
    settings = (
        f"scale32 = {multipliers.dtype == 'i4'}, per_channel = {len(shifts) > 1}, "
        f"input_unsigned = {unsigned[0]}, output_unsigned = {unsigned[1]}"
    ).lower() + f", rounding_mode = {mode}"
    scales = Constant(multipliers), Constant(np.int8(shifts))
    zeros = one(zeros[0], array.dtype), one(zeros[1], f"i{int(to[1:]) // 8}")
    return case("rescale", array, *scales, *zeros, settings=settings, to=to)


def resize(image, mode, scale, offset, border, to=None):
    return case("resize", image, scale, offset, border, settings=f"mode = {mode}", to=to)


CASES = [
    *(
        case(op, floats(2, 5))
        for op in (
            "abs",
            "ceil",
            "cos",
            "erf",
            "exp",
            "floor",
            "sigmoid",
            "sin",
            "tanh",
            "identity",
        )
    ),
    *(case(op, floats(2, 5, low=0.1)) for op in ("log", "reciprocal", "rsqrt")),
    *(case(op, integers(2, 5)) for op in ("abs", "bitwise_not", "clz")),
    case("logical_not", flags(2, 5)),
    *(case(op, floats(2, 1, 4), floats(1, 3, 4)) for op in ("add", "sub", "maximum")),
    case("pow", floats(2, 4, low=0.1), floats(2, 1)),
    *(
        case(op, integers(2, 4), np.int32([[3, -7, 1, 20]]))
        for op in ("bitwise_and", "bitwise_or", "bitwise_xor", "intdiv", "minimum")
    ),
    *(case(f"logical_{op}", flags(2, 6), flags(2, 6)) for op in ("and", "or", "xor")),
    *(case(f"logical_{side}_shift", integers(2, 4), SHIFTS) for side in ("left", "right")),
    *(
        case("arithmetic_right_shift", integers(2, 4), SHIFTS, settings=f"round = {rounds}")
        for rounds in ("true", "false")
    ),
    *(case(op, *GAPS, to="i1") for op in ("equal", "greater", "greater_equal")),
    *(
        each
        for mode in ("nan_mode = IGNORE", "nan_mode = PROPAGATE")
        for each in (
            case("maximum", *GAPS, settings=mode),
            case("minimum", *GAPS, settings=mode),
            case("clamp", GAPS[0], settings=f"min_val = -1.5 : f32, max_val = 2.0 : f32, {mode}"),
            case("reduce_max", GAPS[0], settings=f"axis = 1 : i32, {mode}"),
            case("reduce_min", GAPS[0], settings=f"axis = 0 : i32, {mode}"),
            case("argmax", GAPS[0], settings=f"axis = 1 : i32, {mode}", to="i32", rank=1),
        )
    ),
    case("clamp", BYTES, settings="min_val = -100 : i8, max_val = 20 : i8"),
    case("select", flags(2, 1), floats(2, 3), floats(1, 3), to="f32"),
    case("mul", floats(2, 3), floats(1, 3), NO_SHIFT),
    case("mul", BYTES, BYTES[:1, :1], NO_SHIFT, to="i32"),
    case("mul", integers(2, 9) << 20, integers(2, 9) << 8, one(17, "i1")),
    case("negate", floats(2, 3), ZERO, ZERO),
    case("negate", BYTES, one(-20, "i1"), one(7, "i1")),
    *(case("cast", TIES, to=type) for type in ("i1", "i8", "i32")),
    case("cast", integers(2, 6) * 5, to="i8"),
    case("cast", BYTES, to="f32"),
    case("cast", flags(2, 6), to="i16"),
    case("table", BYTES, Constant(integers(256, type="i1"))),
    case("table", integers(2, 9, type="i2") * 327, integers(513, type="i2") * 99, to="i32"),
    rescale(integers(2, 40) * 999, np.int32([1395864371]), [40], (0, -3), "i8"),
    rescale(integers(2, 400), np.int32([1 << 30]), [33], (0, 5), "i8", "DOUBLE_ROUND"),
    rescale(BYTES, np.int16([20000, 17000, 32000]), [14, 15, 10], (9, 0), "i16"),
    rescale(BYTES, np.int32([1500000000]), [30], (-128, 0), "i32", unsigned=(True, False)),
    rescale(BYTES, np.int32([1500000000]), [30], (3, -128), "i8", unsigned=(False, True)),
    # Reductions and products.
    *(
        case(f"reduce_{op}", floats(2, 3, 4), settings="axis = 1 : i32")
        for op in ("sum", "product")
    ),
    *(case(f"reduce_{op}", flags(2, 7), settings="axis = 0 : i32") for op in ("all", "any")),
    case("reduce_max", BYTES, settings="axis = 2 : i32"),
    case("argmax", integers(2, 900), settings="axis = 1 : i32", rank=1),
    case("matmul", floats(2, 3, 4), floats(2, 4, 5), ZERO, ZERO),
    case("matmul", BYTES[..., 0], BYTES[:, :4, 1], one(3, "i1"), one(-7, "i1"), to="i32"),
    *(
        each
        for op, kernel, outputs, settings in (
            ("conv2d", (4, 2, 3, 3), 4, SLIDING),
            ("depthwise_conv2d", (2, 3, 3, 2), 6, SLIDING),
            ("transpose_conv2d", (4, 2, 3, 3), 1, listed(out_pad=[0, 1, -1, 0], stride=[2, 3])),
        )
        for each in (
            case(
                *(op, floats(2, 5, 4, 3), Constant(floats(*kernel)), floats(outputs), ZERO, ZERO),
                settings=f"{settings}, acc_type = f32",
            ),
            case(
                *(op, BYTES, Constant(integers(*kernel, type="i1")), integers(outputs)),
                *(one(5, "i1"), one(-2, "i1")),
                settings=f"{settings}, acc_type = i32",
                to="i32",
            ),
        )
    ),
    case(
        *("conv3d", floats(2, 3, 4, 3, 2), floats(3, 2, 2, 1, 2), floats(3), ZERO, ZERO),
        settings=listed(pad=[0, 1, 1, 1, 0, 0], stride=[1, 2, 1], dilation=[1, 1, 1])
        + ", acc_type = f32",
    ),
    # Images.
    case("max_pool2d", floats(2, 5, 4, 3), settings=POOLING),
    case("max_pool2d", BYTES, settings=POOLING),
    case("avg_pool2d", floats(2, 5, 4, 3), ZERO, ZERO, settings=f"{POOLING}, acc_type = f32"),
    case("avg_pool2d", BYTES, one(4, "i1"), one(-9, "i1"), settings=f"{POOLING}, acc_type = i32"),
    resize(floats(2, 3, 4, 2), "BILINEAR", (4, 2, 3, 2), (-1, 0), (1, 1)),
    resize(floats(2, 3, 4, 2), "NEAREST_NEIGHBOR", (4, 2, 2, 3), (-1, 0), (1, 0)),
    resize(BYTES, "BILINEAR", (4, 2, 3, 2), (1, 0), (1, 1), "i32"),
    case("fft2d", floats(2, 4, 8), floats(2, 4, 8), settings="inverse = false", count=2),
    case("fft2d", floats(2, 4, 2), floats(2, 4, 2), settings="inverse = true", count=2),
    case("rfft2d", floats(2, 4, 8), count=2),
    # Moves.
    case("concat", floats(2, 3), floats(2, 1), floats(2, 2), settings="axis = 1 : i32"),
    case("pad", floats(2, 3), (0, 1, 2, 1), one(1.5, "f4")),
    case("reshape", floats(2, 3, 4), (-1, 6), rank=2),
    case("reverse", floats(2, 3, 4), settings="axis = 0 : i32"),
    case("slice", floats(2, 5, 4), (0, 1, 2), (2, 3, 1)),
    case("tile", floats(2, 1, 3), (2, 3, 1)),
    case("transpose", floats(2, 3, 4), settings="perms = array<i32: 2, 0, 1>"),
    case("gather", floats(2, 5, 3), integers(2, 7, low=0, high=5)),
    case("scatter", floats(2, 5, 3), np.int32([[4, 0, 2], [1, 2, 3]]), floats(2, 3, 3)),
]
