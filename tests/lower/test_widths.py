"""Integers of every width and sign, against Python's."""

import ml_dtypes
import numpy as np
import pytest

import kernelpad
from kernelpad import KernelpadError


def signed(value, bits):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def cases(bits):
    """Each op's text, and its meaning for two signed numbers. `%d` is `%b` or 1, `%s` a shift."""
    mask, type = (1 << bits) - 1, f"i{bits}"

    def truncated(a, b):
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)

    def on(second, meaning):
        pick = {"b": int, "d": lambda b: 1 if b in (0, -1) else b, "s": lambda b: (b & mask) % bits}
        return f"%a, %{second} : {type}", lambda a, b: meaning(a, pick[second](b))

    binary = {
        "addi": on("b", int.__add__),
        "subi": on("b", int.__sub__),
        "muli": on("b", int.__mul__),
        "xori": on("b", int.__xor__),
        "minui": on("b", lambda a, b: min(a & mask, b & mask)),
        "maxsi": on("b", max),
        "divsi": on("d", truncated),
        "remsi": on("d", lambda a, b: a - b * truncated(a, b)),
        "floordivsi": on("d", int.__floordiv__),
        "ceildivsi": on("d", lambda a, b: -(-a // b)),
        "divui": on("d", lambda a, b: (a & mask) // (b & mask)),
        "remui": on("d", lambda a, b: (a & mask) % (b & mask)),
        "ceildivui": on("d", lambda a, b: -(-(a & mask) // (b & mask))),
        "shli": on("s", int.__lshift__),
        "shrsi": on("s", int.__rshift__),
        "shrui": on("s", lambda a, b: (a & mask) >> b),
    }
    found = {f"%r = arith.{name} {text}": meaning for name, (text, meaning) in binary.items()}
    flag, wider = f"%r = arith.extui %f : i1 to {type}", f"i{bits + 1}"
    top = f"%t = arith.constant 1 : {wider}\n%h = arith.shrui %w, %t : {wider}\n"
    top += f"%r = arith.trunci %h : {wider} to {type}"
    return found | {
        f"%r = math.absi %a : {type}": lambda a, b: abs(a),
        f"%r = math.ctlz %a : {type}": lambda a, b: bits - (a & mask).bit_length(),
        f"%r = math.cttz %a : {type}": lambda a, b: (a & -a).bit_length() - 1 if a else bits,
        f"%r = math.ctpop %a : {type}": lambda a, b: (a & mask).bit_count(),
        f"%r = math.ipowi %d, %s : {type}": lambda a, b: power(b, (b & mask) % bits),
        f"%l, %r = arith.mulsi_extended %a, %b : {type}": lambda a, b: a * b >> bits,
        f"%l, %r = arith.mului_extended %a, %b : {type}": lambda a, b: (
            (a & mask) * (b & mask) >> bits
        ),
        f"%l, %f = arith.addui_extended %a, %b : {type}, i1\n{flag}": lambda a, b: (
            (a & mask) + (b & mask) >> bits
        ),
        f"%f = arith.cmpi ult, %a, %b : {type}\n{flag}": lambda a, b: int(a & mask < b & mask),
        f"%w = arith.extui %a : {type} to {wider}\n{top}": lambda a, b: (a & mask) >> 1,
        f"%w = arith.extsi %a : {type} to {wider}\n{top}": lambda a, b: a >> 1,
        f"%w = arith.uitofp %a : {type} to f64\n%r = arith.fptoui %w : f64 to {type}": (
            lambda a, b: a
        ),
    }


def power(base, exponent):
    return (1 if base in (0, -1) else base) ** exponent


@pytest.mark.parametrize(
    ("bits", "device"),
    [(4, "gpu"), (24, "gpu"), (48, "gpu"), *((bits, "cpu") for bits in (2, 3, 7, 15, 31, 33))],
)
def test_every_op_wraps_at_its_width(bits, device):
    type, ops = f"i{bits}", cases(bits)
    row, table = f"memref<?x{type}>", f"memref<{len(ops)}x?x{type}>"
    steps = "".join(
        f"scf.execute_region {{\n{text}\naffine.store %r, %out[{n}, %i] : {table}\nscf.yield }}\n"
        for n, text in enumerate(ops)
    )
    program = kernelpad.compile(f"""func.func @f(%x: {row}, %y: {row}, %out: {table}, %n: index) {{
      affine.parallel (%i) = (0) to (%n) {{
        %a = memref.load %x[%i] : {row}
        %b = memref.load %y[%i] : {row}
        %one = arith.constant 1 : {type}
        %bits = arith.constant {bits} : {type}
        %next = arith.addi %b, %one : {type}
        %is_bad = arith.cmpi ule, %next, %one : {type}
        %d = arith.select %is_bad, %one, %b : {type}
        %s = arith.remui %b, %bits : {type}
        {steps}
      }}
      return
    }}""")
    half, random = 1 << bits - 1, np.random.default_rng(bits)
    numbers = [-half, -1, 0, 1, half - 1, *random.integers(-half, half, 11)]
    x, y = (each.ravel() for each in np.meshgrid(numbers, numbers))
    out = np.zeros((len(ops), len(x)), np.int64)
    assert program.run(x, y, out, len(x), device=device).dispatches == (device == "gpu")
    for (text, meaning), got in zip(ops.items(), out.tolist(), strict=True):
        assert got == [signed(each, bits) for each in map(meaning, x.tolist(), y.tolist())], text


def identity(type):
    return kernelpad.compile(f"func.func @main(%a: {type}) -> {type} {{ return %a : {type} }}")


RANGES = {
    "ui8": (np.uint8, 0, 255),
    "ui16": (np.uint16, 0, 65535),
    "ui32": (np.uint32, 0, 2**32 - 1),
    "ui64": (np.uint64, 0, 2**64 - 1),
    "si16": (np.int16, -32768, 32767),
    "ui2": (np.uint8, 0, 3),
    "i4": (np.int8, -8, 7),
    "ui24": (np.uint32, 0, 2**24 - 1),
    "i48": (np.int64, -(2**47), 2**47 - 1),
}


@pytest.mark.parametrize("how", [{}, {"check": True}, {"keep": True}], ids=str)
@pytest.mark.parametrize("type", RANGES)
def test_numbers_come_back_as_they_are_stated(type, how):
    dtype, *ends = RANGES[type]
    assert [identity(type).run(end, **how).results[0] for end in ends] == ends
    program = identity(f"tensor<2x{type}>")
    (array,) = program.run(np.array(ends, dtype), **how).results
    if "keep" in how:
        array = program.run(array, **how).results[0].numpy()
    assert (array.dtype, array.tolist()) == (dtype, ends)
    assert program.run(**how).results[0].dtype == dtype


@pytest.mark.parametrize("type", [each for each in RANGES if each != "ui64"])
def test_numbers_out_of_range_are_refused(type):
    _, low, high = RANGES[type]
    for number in (low - 1, high + 1):
        with pytest.raises(KernelpadError, match="cannot hold"):
            identity(type).run(number, device="cpu")
        with pytest.raises(KernelpadError, match="does not fit"):
            identity(f"tensor<{type}>").run(np.array(number), device="cpu")


@pytest.mark.parametrize(
    ("type", "dtype", "after"),
    [
        *(("ui4", dtype, [10, 14, 2]) for dtype in (np.uint8, np.int64, ml_dtypes.uint4)),
        *(("i4", dtype, [-6, -2, 2]) for dtype in (np.int8, ml_dtypes.int4)),
        ("ui8", np.int32, [10, 14, 2]),
    ],
)
def test_a_memref_is_updated_in_the_callers_type(type, dtype, after):
    array, memref = np.array([5, 7, 1]).astype(dtype), f"memref<3x{type}>"
    source = f"""func.func @main(%a: {memref}) {{
      linalg.add ins(%a, %a : {memref}, {memref}) outs(%a : {memref})
      return
    }}"""
    kernelpad.compile(source).run(array)
    assert array.tolist() == after


@pytest.mark.parametrize(
    ("type", "literal", "numbers"),
    [
        ("i4", '"0x0F0807"', [-1, -8, 7]),
        ("ui4", '"0x0F0807"', [15, 8, 7]),
        ("ui4", "[15, 8, 7]", [15, 8, 7]),
        ("ui4", "12", [12] * 3),
        ("i24", '"0xFFFFFF000080010200"', [-1, -(2**23), 513]),
        ("i48", '"0xFEFFFFFFFFFF"', [-2] * 3),
        ("ui64", "[18446744073709551615, 0, 1]", [2**64 - 1, 0, 1]),
        (
            "complex<f32>",
            "[(0x7F800000, 1.5), (2.0, 0xBF800000), (0.0, 0.0)]",
            [np.inf + 1.5j, 2 - 1j, 0],
        ),
        ("complex<f32>", '"0x0000803F000000C0"', [1 - 2j] * 3),
        ("complex<f64>", "(0xFFF0000000000000, 2.0)", [-np.inf + 2j] * 3),
    ],
)
def test_constants_are_read_as_mlir_stores_them(type, literal, numbers):
    tensor = f"tensor<3x{type}>"
    source = f"""func.func @main() -> {tensor} {{
      %c = arith.constant dense<{literal}> : {tensor}
      return %c : {tensor}
    }}"""
    assert kernelpad.compile(source).run(device="cpu").results[0].tolist() == numbers


def test_arith_takes_the_bits_of_any_sign():
    source = """func.func @main(%a: ui8, %b: i8) -> ui8 {
      %sum = arith.addi %a, %b : ui8
      return %sum : ui8
    }"""
    assert kernelpad.compile(source).run(250, -50).results == (200,)
