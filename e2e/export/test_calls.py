"""What an exported module takes and gives."""

import numpy as np
import pytest

import kernelpad
from tests.programs import EXAMPLES

HEAT = EXAMPLES[0].read_text()
# It reads one array and writes another, so it shows how they overlap.
SHIFT = """
func.func @main(%from: memref<?xf32>, %to: memref<?xf32>, %by: f32) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %to, %c0 : memref<?xf32>
  affine.for %i = 0 to %n {
    %x = affine.load %from[%i] : memref<?xf32>
    %y = arith.addf %x, %by : f32
    affine.store %y, %to[%i] : memref<?xf32>
  }
  return
}"""


def doubling(shape, element="f32", layout=""):
    """Doubles its memref in place on the GPU, and returns it."""
    type = f"memref<{shape}x{element}{layout}>"
    add = "complex.add" if "complex" in element else f"arith.add{'f' if 'f' in element else 'i'}"
    return f"""func.func @main(%a: {type}) -> {type} {{
      linalg.map ins(%a : {type}) outs(%a : {type}) (%x: {element}, %_: {element}) {{
        %y = {add} %x, %x : {element}
        linalg.yield %y : {element}
      }}
      return %a : {type}
    }}"""


def identity(type):
    return f"func.func @main(%a: {type}) -> {type} {{ return %a : {type} }}"


@pytest.fixture(scope="module")
def heat(modules):
    return modules.export(HEAT)


@pytest.fixture(scope="module")
def shift(modules):
    return modules.export(SHIFT)


def test_heat_is_the_same_in_every_kind_of_array(modules, heat):
    plate = np.random.default_rng(0).random((258, 258), np.float32)
    found = modules.script(
        heat,
        """const start = () => new Float32Array(given), steps = 6;
        const [host, buffer, kept] = [start(), upload(start()), program.array("u", start())];
        await program.run({ shape: [258, 258], data: host }, start(), 0.2, steps);
        await program.run(buffer, { shape: [258, 258], buffer: upload(start()) }, 0.2, 6n);
        await program.keep(kept, program.array(1, start()), undefined, steps);
        const dense = upload(new Float32Array(host.length));
        await kept.copyTo(dense);
        const { buffer: own, offset, strides } = await kept.gpu(), padded = await download(own);
        const others = [
          await download(buffer), (await kept.read()).data, await download(dense),
          host.map((_, at) => padded[offset + Math.floor(at / 258) * strides[0] + at % 258]),
        ];
        return [list(host), others.map((other) => host.every((x, at) => x === other[at]))];""",
        plate.ravel().tolist(),
    )
    kernelpad.compile(HEAT).run(plate, plate.copy(), 0.2, 6)
    np.testing.assert_allclose(found[0], plate.ravel(), 1e-5)
    assert found[1] == [True] * 4


def test_a_time_loop_takes_few_submits_and_a_warm_call_makes_nothing(modules, heat):
    submits, *made = modules.script(
        heat,
        """const arrays = [program.array(0), program.array(1)];
        const call = () => program.keep(...arrays, 0.2, 200);
        await call();
        await program.finish();
        return [
          await counting(GPUCommandEncoder, "finish", call),
          await counting(GPUDevice, "createBuffer", call),
          await counting(GPUDevice, "createBindGroup", call),
        ];""",
    )
    assert submits < 100 and made == [0, 0]


@pytest.mark.parametrize("shape", ["64x64", "?x?"])
def test_a_callers_buffer_is_bound_without_a_copy(modules, shape):
    copies, values = modules.script(
        doubling(shape),
        """const buffer = upload(ramp(4096));
        const call = () => program.keep({ shape: [64, 64], buffer });
        let launches;
        const copies = await counting(GPUCommandEncoder, "copyBufferToBuffer", async () => {
          launches = await counting(GPUComputePassEncoder, "dispatchWorkgroups", call);
        });
        return [[copies, launches], await download(buffer)];""",
    )
    assert copies == [1, 1]  # The one copy is the result's own.
    assert values == [2 * n for n in range(4096)]


@pytest.mark.parametrize(
    ("element", "Data", "given", "doubled"),
    [
        ("f16", "Float32Array", [0.1, 6e-8, 30000], [0.199951171875, 2**-23, 60000]),
        ("bf16", "Float32Array", [0.1, 1, -3], [0.2001953125, 2, -6]),
        ("f64", "Float64Array", [0.1, 1e300, -3], [0.2, 2e300, -6]),
        ("i1", "Uint8Array", [1, 0, 1], [0, 0, 0]),
        ("i4", "Int8Array", [3, -4, 5], [6, -8, -6]),
        ("i8", "Int8Array", [100, -3, 5], [-56, -6, 10]),
        ("i16", "Int16Array", [20000, -3, 5], [-25536, -6, 10]),
        ("i64", "BigInt64Array", [2**40, -3, 5], [str(2**41), "-6", "10"]),
        ("index", "BigInt64Array", [7, -3, 5], ["14", "-6", "10"]),
        ("complex<f32>", "Float32Array", [1, 2, 3, 4, 5, 6], [2, 4, 6, 8, 10, 12]),
    ],
)
def test_elements(modules, element, Data, given, doubled):
    found = modules.script(
        doubling("3", element),
        f"""const make = () => {Data}.from(given, {"BigInt" if "Big" in Data else "Number"});
        const data = make(), kept = program.array(0, make());
        const [returned] = (await program.run(data)).results;
        const [same] = (await program.keep(kept)).results;
        const all = [data, returned.data, (await kept.read()).data];
        return [same === kept, returned.shape, all[1].constructor.name, ...all.map(list)];""",
        given,
    )
    assert found == [True, [3], Data, doubled, doubled, doubled]


@pytest.mark.parametrize(
    ("type", "given", "returned"),
    [
        ("f32", "0.1", "0.10000000149011612"),
        ("f16", "65519", "65504"),
        ("i1", "true", "true"),
        ("ui8", "200", "200"),
        ("i64", "-5", "-5n"),
        ("ui64", "2n ** 64n - 1n", "2n ** 64n - 1n"),
        ("index", "7n", "7"),
        ("complex<f64>", "[1, -2]", "[1, -2]"),
        ("tensor<ui4>", "15", "{ shape: [], data: Uint8Array.of(15) }"),
        (
            "tensor<2xui32>",
            "Uint32Array.of(4e9, 1)",
            "{ shape: [2], data: Uint32Array.of(4e9, 1) }",
        ),
        (
            "memref<*xf32>",
            "{ shape: [1, 2], data: f32(1, 2) }",
            "{ shape: [1, 2], data: f32(1, 2) }",
        ),
        ("memref<?xf32>", "{ shape: [0], data: f32() }", "{ shape: [0], data: f32() }"),
    ],
)
def test_values_come_back_as_the_text_states_them(modules, type, given, returned):
    found, expected = modules.script(
        identity(type),
        f"""const text = (x) => JSON.stringify(x, (_, v) => typeof v === "bigint" ? `${{v}}n` : v);
        return [(await program.run({given})).results[0], {returned}].map(text);""",
    )
    assert found == expected


def test_a_strided_type_takes_dense_arrays(modules):
    found = modules.script(
        doubling("2x3", layout=", strided<[1, 5], offset: 3>"),
        """const [data, buffer, kept] = [ramp(6), upload(ramp(6)), program.array(0, ramp(6))];
        for (const array of [data, buffer, kept]) await program.run(array);
        return [list(data), await download(buffer), list((await kept.read()).data)];""",
    )
    assert found == [[0, 2, 4, 6, 8, 10]] * 3


@pytest.mark.parametrize(("element", "Data"), [("f32", "Float32Array"), ("i8", "Int8Array")])
def test_an_array_can_be_written_in_pieces(modules, element, Data):
    found = modules.script(
        doubling("7x37", element),
        f"""const array = program.array("a"), piece = new {Data}(13);
        for (let at = 0; at < 247; at += 13) array.write(piece.map((_, i) => (at + i) % 50), at);
        return list((await program.run(array)).results[0].data);""",
    )
    assert found == [2 * (n % 50) for n in range(247)] + [0] * 12


def test_arrays_that_overlap_keep_the_serial_meaning(modules, shift):
    found = modules.script(
        shift,
        """const [same, chain, buffer] = [ramp(4), ramp(5), upload(ramp(4))];
        const part = (data) => ({ shape: [data.length], data });
        const kept = program.array(0, part(ramp(4)));
        await program.run(part(same), part(same), 10);
        await program.run(part(chain.subarray(0, 4)), part(chain.subarray(1)), 10);
        await program.run({ shape: [4], buffer }, { shape: [4], buffer }, 10);
        await program.run(kept, kept, 10);
        return [same, chain, await download(buffer), (await kept.read()).data].map(list);""",
    )
    assert found == [[10, 11, 12, 13], [0, 10, 20, 30, 40], [10, 11, 12, 13], [10, 11, 12, 13]]


def test_calls_that_overlap_take_turns(modules, shift):
    found = modules.script(
        shift,
        """const arrays = [1, 2, 3, 4].map(() => ({ shape: [3], data: ramp(3) }));
        await Promise.all([0, 1, 2].map((at) => program.run(arrays[at], arrays[at + 1], 10 ** at)));
        return list(arrays[3].data);""",
    )
    assert found == [111, 112, 113]


def test_a_grid_that_is_too_wide_for_one_dispatch(modules):
    source = """gpu.module @m { gpu.func @count(%a: memref<70000xi32>) kernel {
      %i = gpu.block_id x
      %n = arith.index_cast %i : index to i32
      memref.store %n, %a[%i] : memref<70000xi32>
      gpu.return
    } }"""
    assert modules.script(
        modules.export(source, grid=[70000], block=[1]),
        """const data = new Int32Array(70000);
        await program.run(data);
        return data.every((n, at) => n === at);""",
    )


def test_what_an_export_fixes_is_checked(modules):
    path = modules.export(SHIFT, (3,), np.zeros(3, np.float32), by=2.0)
    values, shape, number = modules.script(
        path,
        """const to = ramp(3);
        await program.run(ramp(3), to);
        return [
          list(to),
          await failure(() => program.run({ shape: [4], data: ramp(4) }, to)),
          await failure(() => program.run(ramp(3), to, 3)),
        ];""",
    )
    assert values == [2, 3, 4]
    assert shape["message"] == "%from needs the shape [3], not [4]."
    assert "%by was fixed at 2" in number["message"]


def test_dispose_destroys_every_buffer_but_the_callers(modules, shift):
    made, destroyed, values, late = modules.script(
        shift,
        """const buffer = upload(ramp(4));
        let made;
        const destroyed = await counting(GPUBuffer, "destroy", async () => {
          made = await counting(GPUDevice, "createBuffer", async () => {
            await program.run(program.array(0, { shape: [4] }), { shape: [4], buffer }, 1);
            await program.run({ shape: [4], buffer }, { shape: [4], data: ramp(4) }, 1);
          });
          program.dispose();
          await failure(() => program.finish());
        });
        return [made, destroyed, await download(buffer), await failure(() => program.run())];""",
    )
    assert made == destroyed > 0 and values == [1] * 4
    assert late["message"] == "This program was disposed of."


def test_a_tensor_keeps_its_value_when_a_memref_shares_its_memory(modules):
    source = """func.func @main(%t: tensor<2xf32>, %m: memref<2xf32>) -> tensor<2xf32> {
      %zero = arith.constant 0.0 : f32
      linalg.fill ins(%zero : f32) outs(%m : memref<2xf32>)
      return %t : tensor<2xf32>
    }"""
    found = modules.script(
        source,
        """const data = f32(1, 2), { results } = await program.run(data, data);
        return [results[0].data, data].map(list);""",
    )
    assert found == [[1, 2], [0, 0]]


def test_a_loop_that_pokes_and_probes_moves_no_array(modules):
    source = """func.func @main(%a: memref<8192xf32>, %n: index) -> f32 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %one = arith.constant 1.0 : f32
      linalg.square ins(%a : memref<8192xf32>) outs(%a : memref<8192xf32>)
      %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %one) -> f32 {
        %x = memref.load %a[%i] : memref<8192xf32>
        %t = arith.subf %x, %s : f32
        memref.store %t, %a[%i] : memref<8192xf32>
        scf.yield %t : f32
      }
      return %sum : f32
    }"""
    sizes, few, many, values = modules.script(
        source,
        """const array = program.array(0, ramp(8192)), sizes = [];
        await program.finish();
        device.createBuffer = (descriptor) => {
          sizes.push(descriptor.size);
          return GPUDevice.prototype.createBuffer.call(device, descriptor);
        };
        const few = await program.run(array, 2).finally(() => delete device.createBuffer);
        const many = await program.run(array, 8192);
        return [sizes, few.results, many.results, list((await array.read()).data)];""",
    )
    expected = np.arange(8192, dtype=np.float32)
    assert max(sizes) == 4 and [few, many] == [
        [*kernelpad.compile(source).run(expected, count).results] for count in (2, 8192)
    ]
    assert values == expected.tolist()


def test_one_array_may_stand_for_two_tensors_though_a_helper_sees_it(modules):
    source = """func.func private @printMemrefF32(tensor<*xf32>)
    func.func @main(%a: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<2xf32> {
      %unranked = tensor.cast %a : tensor<2xf32> to tensor<*xf32>
      func.call @printMemrefF32(%unranked) : (tensor<*xf32>) -> ()
      %sum = arith.addf %a, %b : tensor<2xf32>
      return %sum : tensor<2xf32>
    }"""
    assert modules.script(
        source,
        """const array = program.array(0, f32(1, 2));
        return list((await program.run(array, array)).results[0].data);""",
    ) == [2, 4]
