"""A copy whose ends overlap gives the target the source as it was."""

from dataclasses import replace

import numpy as np
import pytest

import kernelpad
from kernelpad.runtime.native import native_device

SIDE = 48
GRID = f"memref<{SIDE}x{SIDE}xi32>"
ANY = "memref<?x?xi32, strided<[?, ?], offset: ?>>"
RUNS = [{}, {"device": "cpu"}, {"check": True}]
# The offsets, sizes and strides of the source and of the target.
MOVES = {
    "down": ((0, 0, 40, 40, 1, 1), (3, 1, 40, 40, 1, 1)),
    "up": ((2, 5, 40, 40, 1, 1), (2, 4, 40, 40, 1, 1)),
    "spread": ((10, 10, 20, 20, 1, 1), (0, 0, 20, 20, 2, 2)),
    "gather": ((0, 0, 20, 20, 2, 2), (10, 10, 20, 20, 1, 1)),
    "halo": ((0, 1, 48, 1, 1, 1), (0, 47, 48, 1, 1, 1)),
}
LAUNCH = """gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                  threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1)"""
PLACES = {"host": "BODY", "kernel": f"{LAUNCH} {{\nBODY\ngpu.terminator\n}}"}


def program(body, place="host"):
    """The array is first doubled, which leaves it on the device."""
    return kernelpad.compile(f"""func.func @main(%a: {GRID}, %n: index) {{
      %c1 = arith.constant 1 : index
      linalg.add ins(%a, %a : {GRID}, {GRID}) outs(%a : {GRID})
      {PLACES[place].replace("BODY", body)}
      return
    }}""")


def window(name, y, x, rows, columns, down, across):
    layout = f"strided<[{down * SIDE}, {across}], offset: {y * SIDE + x}>"
    type = f"memref<{rows}x{columns}xi32, {layout}>"
    slices = f"[{y}, {x}] [{rows}, {columns}] [{down}, {across}]"
    part = np.s_[y : y + rows * down : down, x : x + columns * across : across]
    return f"%{name} = memref.subview %a{slices} : {GRID} to {type}\n", type, part


def expect(program, change, n=0):
    start = np.arange(SIDE * SIDE, dtype=np.int32).reshape(SIDE, SIDE)
    change(expected := start * 2, start * 2)
    for options in RUNS:
        program.run(a := start.copy(), n, **options)
        np.testing.assert_array_equal(a, expected, str(options))


@pytest.mark.parametrize(
    ("copy", "place", "move"),
    [
        *(("memref.copy %s, %t : S to T", place, move) for place in PLACES for move in MOVES),
        ("gpu.memcpy %t, %s : T, S", "host", "down"),
        (
            "%v = bufferization.to_tensor %s restrict : S to tensor<40x40xi32>\n"
            "bufferization.materialize_in_destination %v in writable %t"
            " : (tensor<40x40xi32>, T) -> ()",
            "host",
            "down",
        ),
    ],
)
def test_windows_of_one_array(copy, place, move):
    (s, source, old), (t, target, new) = (
        window(n, *w) for n, w in zip("st", MOVES[move], strict=True)
    )
    body = s + t + copy.replace("S", source).replace("T", target)
    expect(program(body, place), lambda a, before: a.__setitem__(new, before[old]))


@pytest.mark.parametrize("place", PLACES)
def test_a_transpose_in_place(place):
    text, type, part = window("s", 0, 0, 9, 9, 1, 1)
    turned = type.replace(f"[{SIDE}, 1]", f"[1, {SIDE}]")
    body = f"""{text}%t = memref.transpose %s (i, j) -> (j, i) : {type} to {turned}
        memref.copy %s, %t : {type} to {turned}"""
    expect(program(body, place), lambda a, before: a.__setitem__(part, before[part].T))


def test_each_thread_shifts_its_own_row_by_a_dynamic_length():
    row = "memref<?xi32, strided<[1], offset: ?>>"
    body = f"""affine.parallel (%i) = (0) to ({SIDE}) {{
      %s = memref.subview %a[%i, 0] [1, %n] [1, 1] : {GRID} to {row}
      %t = memref.subview %a[%i, 2] [1, %n] [1, 1] : {GRID} to {row}
      memref.copy %s, %t : {row} to {row}
    }}"""
    expect(program(body), lambda a, before: a.__setitem__(np.s_[:, 2:32], before[:, :30]), 30)


def test_a_thread_refuses_to_transpose_a_dynamic_window_onto_itself():
    plain = f"memref<?x?xi32, strided<[{SIDE}, 1]>>"

    def compiled(corner):
        body = f"""%s = memref.subview %a[0, 0] [%n, %n] [1, 1] : {GRID} to {plain}
          %t = memref.reinterpret_cast %a to offset: [{corner}], sizes: [%n, %n],
              strides: [%c1, {SIDE}] : {GRID} to {ANY}
          memref.copy %s, %t : {plain} to {ANY}"""
        return program(body, "kernel")

    expect(compiled(960), lambda a, before: a.__setitem__(np.s_[20:25, :5], before[:5, :5].T), 5)
    with pytest.raises(kernelpad.KernelpadError, match="ends may overlap"):
        compiled(0).run(np.zeros((SIDE, SIDE), np.int32), 5)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("start", [1, 9])
def test_a_dma_within_one_array(place, start):
    body = f"""%tag = memref.alloca() : memref<1xi32>
      %count = arith.constant 100 : index
      affine.dma_start %a[0, 5], %a[0, symbol(%n)], %tag[0], %count
          : {GRID}, {GRID}, memref<1xi32>"""

    def change(a, before):
        a.flat[start : start + 100] = before.flat[5:105]

    expect(program(body, place), change, start)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_a_large_copy_on_a_gpu_goes_by_a_kernel(dtype, monkeypatch):
    device, type = native_device(), f"memref<1028x1026xi{np.iinfo(dtype).bits}>"
    monkeypatch.setattr(device, "adapter", replace(device.adapter, is_software=False))
    text = f"""func.func @main(%a: {type}, %b: {type}) {{
      linalg.add ins(%a, %a : {type}, {type}) outs(%a : {type})
      linalg.add ins(%b, %b : {type}, {type}) outs(%b : {type})
      memref.copy %a, %b : {type} to {type}
      return
    }}"""
    a, b = np.random.default_rng(0).integers(-60, 60, (2, 1028, 1026), dtype)
    a, b, expected = a.copy(), b.copy(), 2 * a
    copies = []
    monkeypatch.setattr(device, "_do_copy", lambda *given: copies.append(given))
    kernelpad.compile(text).run(a, b)
    assert (b == expected).all() and not copies
