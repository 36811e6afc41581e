"""What an exported module says when something is wrong, and that the user's text stays text."""

import pytest

import kernelpad
from e2e.export.test_calls import doubling

TAKING = """
func.func @main(%a: memref<2x?xf32>, %b: memref<2xi32>, %n: i8, %x: f32) {
  return
}"""
GOOD = ["{ shape: [2, 1], data: f32(1, 2) }", "new Int32Array(2)", "1", "1"]
GATHER = """\
func.func @main(%a: memref<4xf32>, %at: memref<64xi32>, %out: memref<64xf32>, %k: index) {
  vector.print %k : index
  %v = memref.load %a[%k] : memref<4xf32>
  affine.for %i = 0 to 64 {
    %j = affine.load %at[%i] : memref<64xi32>
    %p = arith.index_cast %j : i32 to index
    %x = memref.load %a[%p] : memref<4xf32>
    affine.store %x, %out[%i] : memref<64xf32>
  }
  vector.print %v : f32
  return
}"""
HOSTILE = "</script><!--<script>*/ `${self.hacked = 1}` \\ \"\u2028'; self.hacked = 1; //"


@pytest.fixture(scope="module")
def taking(modules):
    return modules.export(TAKING)


@pytest.mark.parametrize(
    ("at", "wrong", "said"),
    [
        (0, "undefined", "@main needs argument 0, %a: memref<2x?xf32>."),
        (0, "f32(1, 2)", "%a is a memref<2x?xf32>, so it needs { shape, data }"),
        (0, "3", "so it needs an array, not 3."),
        (0, "{ shape: [3, 1], data: ramp(3) }", "%a needs the shape [2, ?], not [3, 1]."),
        (0, "{ shape: [2, 2], data: ramp(3) }", "%a needs 4 elements of data, not 3."),
        (1, "f32(1, 2)", "%b holds i32, so it needs Int32Array data, not Float32Array."),
        (1, "[1, 2]", "so it needs an array, not Array."),
        (1, "upload(f32(1))", "%b needs 8 bytes, and its buffer has 4."),
        (1, "device.createBuffer({ size: 8, usage: 128 })", "STORAGE, COPY_SRC and COPY_DST."),
        (1, "program.array(0, { shape: [2, 1] })", "%b holds i32, and the array given f32."),
        (1, "(await module.load({ device })).array(1)", "%b is another program's array."),
        (1, "((a) => (a.dispose(), a))(program.array(1))", "was disposed of."),
        (2, "200", "%n holds i8, which 200 does not fit."),
        (2, "1.5", "needs a safe integer or a bigint, not 1.5."),
        (3, "'1'", '%x holds f32; "1" will not do.'),
        (3, "1e39", "%x holds f32, which 1e+39 does not fit."),
        (3, "1, 2", "@main takes 4 arguments, not 5."),
    ],
)
def test_a_wrong_argument(modules, taking, at, wrong, said):
    arguments = ", ".join(wrong if place == at else good for place, good in enumerate(GOOD))
    found = modules.script(taking, f"return failure(async () => program.run({arguments}))")
    assert said in found["message"] and found["name"] in ("TypeError", "RangeError")


def test_a_fault_has_its_line_and_leaves_the_program_usable(modules):
    host, kernel, later, after = modules.script(
        GATHER,
        """const indices = (n) => new Int32Array(64).fill(n), out = program.array(2);
        return [
          await failure(() => program.run(ramp(4), indices(0), out, 4)),
          await failure(() => program.run(ramp(4), indices(9), out, 1)),
          await failure(() => program.keep(ramp(4), indices(-1), out, 1).then(() => out.read())),
          (await program.run(ramp(4), indices(3), out, 2)).stdout,
        ];""",
    )
    assert (host["name"], host["line"], host["stdout"]) == ("KernelpadError", 3, "4\n")
    assert host["message"].startswith("line 3: the index [4] is out of bounds for %a")
    assert kernel["message"].startswith("line 7: the index [9] is out of bounds for %a")
    assert later["message"].startswith("line 7: the index [-1]")
    assert after == "2\n2\n"


def test_stop_ends_a_loop_that_would_not(modules):
    source = """func.func @main(%n: i64) -> i64 {
      %c0 = arith.constant 0 : i64
      %c1 = arith.constant 1 : i64
      %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c0) -> i64 : i64 {
        %square = arith.muli %s, %s : i64
        %t = arith.addi %square, %i : i64
        scf.yield %t : i64
      }
      return %sum : i64
    }"""
    stopped, after = modules.script(
        source,
        """setTimeout(() => program.stop(), 50);
        const stopped = await failure(() => program.run(2n ** 62n));
        return [stopped, `${(await program.run(3)).results}`];""",
    )
    assert (stopped["name"], after) == ("AbortError", "3")


def test_a_lost_device(modules):
    found = modules.script(
        GATHER,
        """const own = await module.load();
        own.device.destroy();
        return failure(() => own.run(ramp(4), new Int32Array(64), ramp(64), 0));""",
    )
    assert "The GPU device was lost" in found["message"] and "Load" in found["message"]


def test_a_device_that_is_not_in_braces_is_not_passed_over(modules, taking):
    found = modules.script(taking, "return failure(() => module.load(device));")
    assert found["message"] == "load takes a GPUDevice as { device }."


def test_no_adapter(new_page, browser_without_webgpu, served, taking):
    (page := new_page(browser_without_webgpu)).goto(served[1])
    said = page.evaluate(f"import('./{taking.name}').then((m) => m.load()).catch((e) => e.message)")
    assert said.startswith("There is no WebGPU adapter here.")


def test_hostile_names_and_strings_stay_text(modules):
    quoted = '"' + "".join(f"\\{byte:02X}" for byte in HOSTILE.encode()) + '"'
    program = kernelpad.compile(f"""
    memref.global "private" constant @{quoted} : memref<2xf32> = dense<[1.0, 2.0]>
    func.func @main(%a: memref<2xf32> loc({quoted}), %ok: i1)
        -> (i1 {{jax.result_info = {quoted}}}) {{
      %c1 = arith.constant 1 : index
      %g = memref.get_global @{quoted} : memref<2xf32>
      memref.copy %g, %a : memref<2xf32> to memref<2xf32>
      gpu.launch blocks(%x, %y, %z) in (%X = %c1, %Y = %c1, %Z = %c1)
                 threads(%u, %v, %w) in (%U = %c1, %V = %c1, %W = %c1) {{
        gpu.printf {quoted}
        gpu.terminator
      }}
      vector.print str {quoted}
      cf.assert %ok, {quoted}
      return %ok : i1
    }}""")
    path = modules.export(program)
    for file in (path, path.with_suffix(".d.ts")):
        text = file.read_text("ascii").lower()
        assert not any(end in text for end in ("</script", "<!--", "<script", "*/ `"))
    found, hacked = modules.script(
        path, "return [await failure(() => program.run(ramp(2), false)), self.hacked]"
    )
    assert found["stdout"] == 2 * HOSTILE and found["message"].endswith(HOSTILE) and not hacked


def test_a_buffer_that_webgpu_refuses_spoils_only_its_own_call(modules):
    found, after = modules.script(
        GATHER,
        """const [dead, out, indices] = [upload(ramp(64)), ramp(64), new Int32Array(64).fill(3)];
        dead.destroy();
        const found = await failure(() => program.run(ramp(4), indices, dead, 0));
        await program.run(ramp(4), indices, out, 0);
        return [found, list(out)];""",
    )
    assert "destroyed" in found["message"] and after == [3] * 64


def test_the_first_thing_that_webgpu_refuses_is_told_and_not_what_follows(modules):
    found = modules.script(
        """func.func @main(%a: memref<4xf32>) {
          affine.for %t = 0 to 5000 {
            affine.parallel (%i) = (0) to (4) {
              %x = affine.load %a[%i] : memref<4xf32>
              %y = arith.addf %x, %x : f32
              affine.store %y, %a[%i] : memref<4xf32>
            }
          }
          return
        }""",
        """await program.finish();
        device.createBuffer = (wanted) => {
          delete device.createBuffer;
          return device.createBuffer({ ...wanted, size: device.limits.maxBufferSize + 4 });
        };
        return failure(() => program.run(ramp(4)));""",
    )
    assert "exceeds the max buffer size" in found["message"]


def test_recursion_may_be_deep_but_not_endless(modules):
    source = """func.func @main(%a: memref<64xf32>, %n: i32) {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %done = arith.cmpi eq, %n, %c0 : i32
      scf.if %done {
        %one = arith.constant 1.0 : f32
        linalg.fill ins(%one : f32) outs(%a : memref<64xf32>)
      } else {
        %m = arith.subi %n, %c1 : i32
        func.call @main(%a, %m) : (memref<64xf32>, i32) -> ()
      }
      return
    }"""
    values, endless = modules.script(
        source,
        """const data = ramp(64);
        await program.run(data, 50000);
        return [list(data), await failure(() => program.run(data, -1))];""",
    )
    assert values == [1] * 64 and endless["message"].startswith("line 10: calls are nested")


def test_work_that_nobody_awaits_hides_no_failure_and_is_done(modules):
    found, values = modules.script(
        doubling("4"),
        """const [dead, spare] = [upload(ramp(4)), program.array(0, ramp(4))];
        dead.destroy();
        const { results } = await program.keep(dead);
        await device.queue.onSubmittedWorkDone();
        await new Promise((resolve) => setTimeout(resolve, 20));
        spare.dispose();
        const fresh = program.array(0, ramp(4));
        return [await failure(() => results[0].read()), list((await fresh.read()).data)];""",
    )
    assert found["message"].startswith("line 1: WebGPU error") and values == [0, 1, 2, 3]


def test_scratch_past_what_webassembly_can_address(modules):
    source = """func.func @main(%size: index, %turns: index) -> i64 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %one = arith.constant 1 : i64
      %last = scf.for %i = %c0 to %turns step %c1 iter_args(%s = %one) -> i64 {
        %a = memref.alloc(%size) : memref<?xi64>
        memref.store %s, %a[%i] : memref<?xi64>
        %x = memref.load %a[%c0] : memref<?xi64>
        scf.yield %x : i64
      }
      return %last : i64
    }"""
    found = modules.script(source, "return failure(() => program.run(2 ** 30, 100))")
    assert found["line"] == 6 and "memory" in found["message"]


def test_the_constants_of_another_export_are_refused(modules):
    def export(first):
        return modules.export(f"""func.func @main() -> tensor<4096xi32> {{
          %c = arith.constant dense<{[*range(first, first + 4096)]}> : tensor<4096xi32>
          return %c : tensor<4096xi32>
        }}""")

    found = modules.script(
        export(0),
        """const data = await (await fetch(given)).arrayBuffer();
        return failure(() => module.load({ device, data }));""",
        export(1).with_suffix(".bin").name,
    )
    assert "the data given has others" in found["message"]
