"""Programs on arrays whose elements share a word, each with NumPy's answer.

A case takes `run(source, *arrays, **launch)`, which gives the arrays as they end.
"""

from functools import partial

import numpy as np

from tests.cases.kernels import PRELUDE

DTYPES = {"i8": np.int8, "i16": np.int16, "f16": np.float16, "bf16": np.float32}
NUMBERS = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(8))


def numbers(element, *shape, seed=0):
    """Small enough that every type holds them, and their sums."""
    return np.random.default_rng(seed).integers(-60, 60, shape).astype(DTYPES[element])


def add(element):
    return "arith.addi" if element[0] == "i" else "arith.addf"


def kernel(arguments, body):
    return f"gpu.module @m {{ gpu.func @k({arguments}) kernel {{ {PRELUDE}{body}\n gpu.return }} }}"


def equal(found, expected):
    for each, wanted in zip(found, expected, strict=True):
        np.testing.assert_array_equal(each, wanted)


def neighbours(element, run):
    """Threads of different blocks store to one word, and the ends must stay."""
    type = f"memref<3005x{element}>"
    body = f"""%blocks = gpu.grid_dim x
        %i = affine.apply affine_map<(t, b)[n] -> (t * n + b + 1)>(%t, %b)[%blocks]
        %v = memref.load %x[%g] : {type}
        %old = memref.load %y[%i] : {type}
        %sum = {add(element)} %v, %old : {element}
        memref.store %sum, %y[%i] : {type}"""
    x, y = numbers(element, 3005), numbers(element, 3005, seed=1)
    after = y.copy()
    after[1:-1] += x[:3003].reshape(39, 77).T.ravel()
    source = kernel(f"%x: {type}, %y: {type}", body)
    equal(run(source, x, y, grid=(39,), block=(77,)), [x, after])


def one_store_wins(element, run):
    """Threads race for each element with values that share no bit."""
    body = f"""%i = memref.load %places[%g] : memref<4096xindex>
        %v = memref.load %x[%g] : memref<4096x{element}>
        memref.store %v, %y[%i] : memref<7x{element}>"""
    arguments = f"%places: memref<4096xindex>, %x: memref<4096x{element}>, %y: memref<7x{element}>"
    values = [1, 2, 4, 8] if element[0] == "i" else [2, 0.5, -0.0]
    random = np.random.default_rng(0)
    places, x = random.integers(0, 6, 4096), random.choice(values, 4096).astype(DTYPES[element])
    y = np.full(7, 33, DTYPES[element])
    *_, y = run(kernel(arguments, body), places, x, y, grid=(64,), block=(64,))
    assert np.isin(y[:6], values).all() and y[6] == 33


def histogram(element, run):
    kind = add(element).removeprefix("arith.")
    body = f"""%i = memref.load %places[%g] : memref<512xindex>
        %one = arith.constant {"1" if element[0] == "i" else "1.0"} : {element}
        %old = memref.atomic_rmw {kind} %one, %bins[%i]
            : ({element}, memref<7x{element}>) -> {element}
        memref.store %old, %seen[%g] : memref<512x{element}>"""
    arguments = (
        f"%places: memref<512xindex>, %bins: memref<7x{element}>, %seen: memref<512x{element}>"
    )
    places = np.random.default_rng(0).integers(0, 7, 512)
    start = np.full(7, -40, DTYPES[element])
    arrays = places, start, np.zeros(512, DTYPES[element])
    _, bins, seen = run(kernel(arguments, body), *arrays, grid=(8,), block=(64,))
    equal([bins], [np.bincount(places) - 40])
    for place, count in enumerate(np.bincount(places)):
        equal([np.sort(seen[places == place])], [np.arange(count) - 40])


def shifted_rows(element, shape, run):
    """Vector code whose loads and stores start anywhere in a word, on rows of an odd length."""
    type = f"memref<{shape}x{element}>"
    sizes = (5, 67) if "?" in shape else tuple(map(int, shape.split("x")))
    source = f"""func.func @f(%x: {type}, %y: {type}, %z: {type}) {{ {NUMBERS}
          %rows = memref.dim %x, %c0 : {type}
          %columns = memref.dim %x, %c1 : {type}
          %end = arith.subi %columns, %c3 : index
          scf.parallel (%i, %j) = (%c0, %c0) to (%rows, %end) step (%c1, %c1) {{
            %j1 = arith.addi %j, %c1 : index
            %j2 = arith.addi %j, %c2 : index
            %j3 = arith.addi %j, %c3 : index
            %a = memref.load %x[%i, %j] : {type}
            %b = memref.load %x[%i, %j3] : {type}
            %sum = {add(element)} %a, %b : {element}
            %twice = {add(element)} %b, %b : {element}
            memref.store %sum, %y[%i, %j1] : {type}
            memref.store %twice, %z[%i, %j2] : {type}
          }}
          return
        }}"""
    x, y, z = (numbers(element, *sizes, seed=seed) for seed in range(3))
    after = [x, y.copy(), z.copy()]
    after[1][:, 1:-2], after[2][:, 2:-1] = x[:, :-3] + x[:, 3:], 2 * x[:, 3:]
    equal(run(source, x, y, z), after)


def copies_and_single_elements(element, run):
    """All on the device, at offsets and of sizes that are no whole words."""
    whole = f"memref<5001x{element}>"

    def part(name, array, start, size, step=1):
        type = f"memref<{size}x{element}, strided<[{step}], offset: {start}>>"
        return (
            f"%{name} = memref.subview %{array}[{start}] [{size}] [{step}] : {whole} to {type}",
            type,
        )

    def copy(n, source, target):
        (old, old_type), (new, new_type) = part(f"s{n}", *source), part(f"t{n}", *target)
        return f"{old}\n{new}\nmemref.copy %s{n}, %t{n} : {old_type} to {new_type}\n"

    moves = [
        (("x", 1, 7), ("y", 10, 7)),
        (("x", 8, 8), ("y", 20, 8)),
        (("x", 4, 5), ("y", 32, 5)),
        (("x", 3, 301, 3), ("y", 41, 301, 2)),
        (("y", 11, 333), ("y", 1001, 333)),
    ]
    source = f"""func.func @f(%x: {whole}, %y: {whole}) {{ {NUMBERS}
          %n = arith.constant 5001 : index
          scf.parallel (%i) = (%c0) to (%n) step (%c1) {{
            %a = memref.load %x[%i] : {whole}
            %b = memref.load %y[%i] : {whole}
            memref.store %a, %y[%i] : {whole}
            memref.store %b, %x[%i] : {whole}
          }}
          {"".join(copy(n, *move) for n, move in enumerate(moves))}
          %u = memref.load %x[%c7] : {whole}
          %v = memref.load %y[%c2] : {whole}
          memref.store %u, %y[%c1] : {whole}
          memref.store %v, %x[%c6] : {whole}
          memref.store %v, %x[%c3] : {whole}
          return
        }}"""
    x, y = numbers(element, 5001), numbers(element, 5001, seed=1)
    after = {"x": y.copy(), "y": x.copy()}

    def view(array, start, size, step=1):
        return after[array][start::step][:size]

    for old, new in moves:
        view(*new)[:] = view(*old)
    after["y"][1], after["x"][[3, 6]] = after["x"][7], after["y"][2]
    equal(run(source, x, y), after.values())


def every_f16(run):
    """Subnormals, infinities and both zeros pass through arithmetic's loads and stores."""
    source = f"""!h = memref<65536xf16>
        func.func @f(%x: !h, %wide: memref<65536xf32>, %y: !h) {{ {NUMBERS}
          %n = arith.constant 65536 : index
          scf.parallel (%i) = (%c0) to (%n) step (%c1) {{
            %h = memref.load %x[%i] : !h
            %w = arith.extf %h : f16 to f32
            %given = memref.load %wide[%i] : memref<65536xf32>
            %back = arith.truncf %given : f32 to f16
            memref.store %w, %wide[%i] : memref<65536xf32>
            memref.store %back, %y[%i] : !h
          }}
          return
        }}"""
    x = np.arange(65536, dtype=np.uint16).view(np.float16)
    with np.errstate(invalid="ignore"):
        _, wide, y = run(source, x, x[::-1].astype(np.float32), np.zeros_like(x))
        for found in (wide, y[::-1]):
            equal([found, np.signbit(found[~np.isnan(x)])], [x, np.signbit(x[~np.isnan(x)])])


def every_bit_pattern(element, run):
    """A float array between two kernels keeps even a NaN's bits."""
    source = f"""!bits = memref<65536xi16>
        !floats = memref<65536x{element}>
        func.func @f(%x: !bits, %y: !bits) {{ {NUMBERS}
          %n = arith.constant 65536 : index
          %last = arith.constant 65535 : index
          %g = arith.constant 256 : index
          %a = memref.alloc() : !floats
          %b = memref.alloc() : !floats
          gpu.launch blocks(%bx, %by, %bz) in (%gx = %g, %gy = %c1, %gz = %c1)
              threads(%tx, %ty, %tz) in (%sx = %g, %sy = %c1, %sz = %c1) {{
            %i = gpu.global_id x
            %bits = memref.load %x[%i] : !bits
            %v = arith.bitcast %bits : i16 to {element}
            memref.store %v, %a[%i] : !floats
            gpu.terminator
          }}
          gpu.launch blocks(%bx, %by, %bz) in (%gx = %g, %gy = %c1, %gz = %c1)
              threads(%tx, %ty, %tz) in (%sx = %g, %sy = %c1, %sz = %c1) {{
            %i = gpu.global_id x
            %j = arith.subi %last, %i : index
            %v = memref.load %a[%i] : !floats
            memref.store %v, %b[%j] : !floats
            gpu.terminator
          }}
          scf.parallel (%i) = (%c0) to (%n) step (%c1) {{
            %v = memref.load %b[%i] : !floats
            %bits = arith.bitcast %v : {element} to i16
            memref.store %bits, %y[%i] : !bits
          }}
          return
        }}"""
    x = np.arange(65536, dtype=np.uint16).view(np.int16)
    equal(run(source, x, np.zeros_like(x)), [x, x[::-1]])


def more_arrays_than_bindings(run):
    """Arrays of one width and several types then share a binding."""
    elements = [*DTYPES] * 3
    arguments = ", ".join(f"%a{n}: memref<7x{each}>" for n, each in enumerate(elements))
    body = "".join(
        f"""%v{n} = memref.load %a{n}[%t] : memref<7x{each}>
            %w{n} = {add(each)} %v{n}, %v{n} : {each}
            memref.store %w{n}, %a{n}[%t] : memref<7x{each}>\n"""
        for n, each in enumerate(elements)
    )
    arrays = [numbers(each, 7, seed=n) for n, each in enumerate(elements)]
    after = [2 * array for array in arrays]
    equal(run(kernel(arguments, body), *arrays, grid=(1,), block=(7,)), after)


def matmul(element, run):
    """Tiled, with narrow factors, a wide sum and a narrow result."""
    wide, narrowing = ("i32", "trunci") if element[0] == "i" else ("f32", "truncf")
    a, b, c = (f"tensor<{shape}x{element}>" for shape in ("67x45", "45x83", "67x83"))
    source = f"""func.func @f(%a: {a}, %b: {b}, %c: memref<67x83x{element}>) {{
          %zero = arith.constant dense<{0 if wide == "i32" else 0.0}> : tensor<67x83x{wide}>
          %sum = linalg.matmul ins(%a, %b : {a}, {b}) outs(%zero : tensor<67x83x{wide}>)
              -> tensor<67x83x{wide}>
          %short = arith.{narrowing} %sum : tensor<67x83x{wide}> to {c}
          bufferization.materialize_in_destination %short in writable %c
              : ({c}, memref<67x83x{element}>) -> ()
          return
        }}"""
    x, y = np.sign(numbers(element, 67, 45)), np.sign(numbers(element, 45, 83, seed=1))
    equal(run(source, x, y, numbers(element, 67, 83))[2:], [x @ y])


def transposed(element, run):
    """Vector stores of gathered lanes, some of which lie past the end of the last row."""
    x, y = f"memref<45x7x{element}>", f"memref<7x45x{element}>"
    source = f"""func.func @f(%x: {x}, %y: {y}) {{
          linalg.transpose ins(%x : {x}) outs(%y : {y}) permutation = [1, 0]
          return
        }}"""
    start = numbers(element, 45, 7)
    equal(run(source, start, numbers(element, 7, 45)), [start, start.T])


def f16_constants(run):
    """One that a short decimal only comes near, a subnormal, and an infinity."""
    stores = "".join(
        f"""%v{n} = arith.constant {text} : f16
            memref.store %v{n}, %x[%c{n}] : memref<5xf16>\n"""
        for n, text in enumerate(["0.1", "6.0e-8", "0xFC00"])
    )
    found = run(kernel("%x: memref<5xf16>", stores), np.ones(5, "f2"), grid=(1,), block=(2,))
    equal(found, [np.float16([0.1, 6e-8, -np.inf, 1, 1])])


_FOR_EACH_TYPE = (
    transposed,
    neighbours,
    one_store_wins,
    histogram,
    copies_and_single_elements,
    matmul,
)
STORAGE_CASES = {
    **{f"{case.__name__}-{e}": partial(case, e) for case in _FOR_EACH_TYPE for e in DTYPES},
    **{
        f"shifted_rows-{shape}-{e}": partial(shifted_rows, e, shape)
        for shape in ("9x70", "601x21", "?x?")
        for e in DTYPES
    },
    **{f"every_bit_pattern-{e}": partial(every_bit_pattern, e) for e in ("f16", "bf16")},
    **{case.__name__: case for case in (every_f16, f16_constants, more_arrays_than_bindings)},
}
