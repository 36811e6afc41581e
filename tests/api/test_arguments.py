"""What a run may do to the caller's numbers and arrays."""

import copy
import pickle
from functools import cache

import numpy as np
import pytest

import kernelpad
from kernelpad import KernelpadError

everywhere = pytest.mark.parametrize("how", [{}, {"device": "cpu"}, {"check": True}], ids=str)


@cache
def mapping(type, op, operand, **options):
    """Sets %mark[0] on the host, then all but the last of %y to `x op operand`."""
    return kernelpad.compile(
        f"""!a = memref<?x{type}>
        func.func @main(%y: !a, %x: !a, %mark: memref<1xi32>) {{
          %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index
          %one = arith.constant 1 : i32  %k = arith.constant {operand} : {type}
          memref.store %one, %mark[%c0] : memref<1xi32>
          %size = memref.dim %y, %c0 : !a
          %n = arith.subi %size, %c1 : index
          scf.parallel (%i) = (%c0) to (%n) step (%c1) {{
            %old = memref.load %x[%i] : !a
            %new = arith.{op} %old, %k : {type}
            memref.store %new, %y[%i] : !a
          }}
          return
        }}""",
        **options,
    )


@cache
def identity(type):
    return kernelpad.compile(f"func.func @main(%x: {type}) -> {type} {{ return %x : {type} }}")


def frozen(array):
    (view := array.view()).flags.writeable = False
    return view


HALVE, TIMES_200 = ("f32", "mulf", 0.5), ("i32", "muli", 200)


@everywhere
@pytest.mark.parametrize(
    ("program", "y", "x", "words"),
    [
        (HALVE, np.arange(6), np.arange(6), r"leaves 0.5 in %y\[1\].*int64.*float32"),
        (HALVE, np.zeros(2, bool), np.float32([4, 0]), "leaves 2.0"),
        (HALVE, np.zeros(2, np.int64), np.float32([2**64, 0]), "cannot hold"),
        (HALVE, np.zeros(2, np.int32), np.float32([np.nan, 0]), "leaves nan"),
        (HALVE, np.zeros(2, np.float16), np.float32([1e6, 0]), "leaves 500000.0"),
        (TIMES_200, np.int16([1, 2, 3]), np.int32([1, 200, 0]), r"leaves 40000 in %y\[1\]"),
        (TIMES_200, np.uint64([1, 2]), np.int32([-1, 0]), "leaves -200"),
        (TIMES_200, np.int32([1, 2]), np.int64([0, 3000000000]), r"3000000000 at \[1\]"),
        (HALVE, np.float32([1, 2]), np.float64([1e300, 0]), r"1e\+300 at \[0\]"),
        (HALVE, frozen(np.float32([1, 2])), np.float32([8, 8]), "%y.*is read-only"),
        (HALVE, np.lib.stride_tricks.as_strided(np.ones(1), [3], [0]), np.arange(3), "repeats"),
    ],
)
def test_a_loss_is_refused_and_no_array_changes(program, y, x, words, how):
    before, mark = y.copy(), np.int32([0])
    with pytest.raises(KernelpadError, match=words):
        mapping(*program).run(y, x, mark, **how)
    assert (y.tolist(), mark.tolist()) == (before.tolist(), [0])


@everywhere
@pytest.mark.parametrize(
    ("program", "y", "x", "after"),
    [
        (HALVE, np.int64([0, 0, 2**24 + 1]), np.int8([2, -8, 0]), [1, -4, 2**24]),
        (
            HALVE,
            np.array([0, 0, 0.1], ">f8"),
            [-np.inf, 1e-300, 0],
            [-np.inf, 0, float(np.float32(0.1))],
        ),
        (HALVE, np.float16([0, 0]), frozen(np.float32([0.2, 0])), [np.float16(0.1), 0]),
        (TIMES_200, np.uint8([0, 255]), np.array([True, False]), [200, 255]),
        (TIMES_200, np.uint32([0, 7]), np.uint32([2**32 - 1, 0]), [2**32 - 200, 7]),
        (
            ("bf16", "mulf", 1.0),
            np.float32([0, 0.1]),
            np.float32([257, 0.1]),
            [256, 0.10009765625],
        ),
    ],
)
def test_what_loses_only_rounding_is_converted(program, y, x, after, how):
    y, x, mark = y.copy(), np.asarray(x), np.int32([0])
    before = x.copy()
    mapping(*program).run(y, x, mark, **how)
    assert (y.tolist(), x.tolist(), mark.tolist()) == (list(after), before.tolist(), [1])


def test_the_sign_of_a_zero_is_written_back():
    mapping(*HALVE).run(y := np.zeros(2), np.float32([-0.0, 0]))
    assert np.signbit(y).tolist() == [True, False]


@everywhere
def test_a_read_only_view_may_change_through_another_argument(how):
    mapping(*HALVE).run(y := np.float32([2, 4, 6]), frozen(y), **how)
    assert y.tolist() == [1, 2, 6]


@everywhere
@pytest.mark.parametrize("place", [np.copy, kernelpad.to_device])
@pytest.mark.parametrize(("type", "dtype"), [("bf16", np.float32), ("f64", np.float64)])
def test_a_narrower_format_rounds_only_the_arrays_that_are_written(type, dtype, place, how):
    start = np.array([0.1, 0.2, 1 + 1e-3 if type == "bf16" else 1 + 1e-9], dtype)
    y, x = place(start), place(start)
    for _ in range(2):
        mapping(type, "mulf", 0.0, f64="f32").run(y, x, **how)
    y, x = (each.numpy() if place is kernelpad.to_device else each for each in (y, x))
    is_exact = type == "f64" and how == {"device": "cpu"}
    assert (y.tolist(), x.tolist()) == ([0, 0, start[2] if is_exact else 1], start.tolist())


STORES = {
    "kernel": "linalg.fill ins(%one : !e) outs(%y : !a)",
    "host": "memref.store %one, %y[%c0] : !a",
    "copy": "memref.copy %x, %y : !a to !a",
    "device copy": """%t = memref.alloc() : !a  linalg.fill ins(%one : !e) outs(%t : !a)
      memref.copy %t, %y : !a to !a""",
    "atomic": "%old = memref.atomic_rmw assign %one, %y[%c0] : (!e, !a) -> !e",
    "time loop": """scf.for %step = %c0 to %c9 step %c1 {
      linalg.map { math.floor } ins(%x : !a) outs(%y : !a) }""",
}


@cache
def storing(how, type):
    """Sets %y[0] to 1, if %x is about 1."""
    return kernelpad.compile(
        f"""!e = {type}  !a = memref<300x{type}>
        func.func @main(%y: !a, %x: !a) {{
          %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index
          %c9 = arith.constant 9 : index  %one = arith.constant 1.0 : !e
          {STORES[how]}
          return
        }}""",
        f64="f32",
    )


@everywhere
@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize(("type", "dtype"), [("bf16", np.float32), ("f32", np.float64)])
def test_a_store_of_what_the_input_rounds_to_is_not_lost(type, dtype, store, how):
    start = np.full(300, 1 + 2 * np.finfo(dtype).eps)
    for place in [np.copy, np.copy, kernelpad.to_device][: 3 if type == "bf16" else 2]:
        y, x = place(start.astype(dtype)), place(start.astype(dtype))
        storing(store, type).run(y, x, **how)
        y, x = (each.numpy() if place is kernelpad.to_device else each for each in (y, x))
        assert (y[0], x.tolist()) == (1, start.tolist())


@pytest.mark.parametrize(("type", "near"), [("f16", np.float32(1.0001)), ("f64", 1 + 1e-9)])
def test_a_store_to_f16_or_a_narrowed_f64_is_not_lost(type, near):
    storing("kernel", type).run(y := np.full(300, near))
    assert set(y) == {1}


@everywhere
def test_a_store_that_only_rounds_a_read_only_array_is_refused(how):
    with pytest.raises(KernelpadError, match="is read-only"):
        storing("kernel", "f32").run(frozen(np.full(300, 1 + 1e-9)), **how)


def test_an_array_that_shares_a_binding_with_a_written_one_is_only_read(default_limits):
    names = [f"%y{n}" for n in range(8)]
    program = kernelpad.compile(
        f"""!a = memref<?xf32>
        func.func @main(%x: !a, {", ".join(f"{name}: !a" for name in names)}) {{
          %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index
          %n = memref.dim %x, %c0 : !a
          scf.parallel (%i) = (%c0) to (%n) step (%c1) {{
            %v = memref.load %x[%i] : !a
            {" ".join(f"memref.store %v, {name}[%i] : !a" for name in names)}
          }}
          return
        }}"""
    )
    program.run(x := np.full(300, 0.1), *(ys := [np.zeros(300) for _ in names]))
    assert (set(x), set(np.ravel(ys))) == ({0.1}, {float(np.float32(0.1))})


def test_a_device_array_read_as_bf16_is_whole_for_the_next_program():
    x, y = kernelpad.to_device(start := np.float32([0.1, 0.2, 0.3])), np.zeros(3, np.float32)
    mapping("bf16", "mulf", 1.0).run(y, x)
    mapping(*HALVE).run(y, x)
    assert y[:2].tolist() == (start[:2] / 2).tolist()


@pytest.mark.parametrize(
    ("type", "value"),
    [
        *(("i32", 3000000000), ("i32", np.int64(2**31)), ("i8", np.uint16(200)), ("i1", 2)),
        *(
            ("index", -(2**63) - 1),
            ("f32", 1e300),
            ("f16", 70000),
            ("bf16", 3.4e38),
            ("f64", 1 << 1024),
        ),
    ],
    ids=lambda each: str(each)[:12],
)
def test_a_number_that_does_not_fit_is_refused(type, value):
    with pytest.raises(KernelpadError, match="cannot hold"):
        identity(type).run(value, device="cpu")
    with pytest.raises(KernelpadError, match=r"does not fit|Convert it"):
        identity(f"memref<1x{type}>").run(np.array([value]), device="cpu")


@pytest.mark.parametrize(
    ("type", "value", "held"),
    [
        *(("i32", -(2**31), -(2**31)), ("i32", np.uint32(2**32 - 1), -1), ("ui8", 200, 200)),
        *(("i1", True, 1), ("f32", -np.inf, -np.inf), ("f16", 65519, 65504), ("bf16", 259, 260)),
    ],
)
def test_a_number_that_fits_is_taken(type, value, held):
    assert identity(type).run(value, device="cpu").results == (held,)
    (array,) = identity(f"memref<{type}>").run(np.array(value), device="cpu").results
    assert array == held


@pytest.mark.parametrize("how", [{}, {"check": True}], ids=str)
def test_f64_as_f32_refuses_what_f32_cannot_hold(how):
    program = kernelpad.compile(
        """func.func @main(%a: memref<?xf64>, %b: memref<?xf64>, %s: f64) {
          linalg.fill ins(%s : f64) outs(%a : memref<?xf64>)
          return
        }""",
        f64="f32",
    )
    a, huge = np.zeros(2), np.array([1, 2, -1e300])
    for arguments, words in [
        ((a, None, 1e300), r"%s.*1e\+300\."),
        ((a, huge, 1), r"%b.*-1e\+300 at \[2\]"),
        ((a, kernelpad.to_device(huge), 1), r"%b.*at \[2\]"),
        ((huge[:2], huge[1:], 1), r"%b.*at \[1\]"),
    ]:
        with pytest.raises(KernelpadError, match=words):
            program.run(*arguments, **how)
    assert (a.tolist(), huge.tolist()) == ([0, 0], [1, 2, -1e300])
    program.run(a, np.array([np.inf, np.nan, 3e38]), -np.inf, **how)
    assert set(a) == {-np.inf}
    program.run(a, huge, 1e300, device="cpu")
    assert set(a) == {1e300}


def test_an_unsigned_memref_is_written_back_without_a_sign():
    program = kernelpad.compile("""func.func @main(%a: memref<ui8>, %n: ui8) {
      memref.store %n, %a[] : memref<ui8>
      return
    }""")
    program.run(cell := np.array(130), 200, device="cpu")
    assert cell == 200


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]
)
def test_a_copy_of_a_device_array_has_contents_of_its_own(duplicate):
    halve, u = mapping(*HALVE), kernelpad.to_device(np.float32([16, 32, 1]))
    halve.run(u, u)
    duplicate(halve).run(other := duplicate(u), other)
    assert other.numpy().tolist() == [4, 8, 1]
    del other
    halve.run()
    assert u.numpy().tolist() == [8, 16, 1]
