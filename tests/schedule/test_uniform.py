"""What crosses a launch: the host's constants into a kernel, and uniform work out of it."""

import numpy as np

import kernelpad

KERNEL = """gpu.module @kernels {{
  gpu.func @k(%out: memref<8xf32>, %gain: f32, %n: index) kernel {{
    %t = gpu.thread_id x
    {}
    gpu.return
  }}
}}"""
LAUNCH = """gpu.launch_func @kernels::@k blocks in (%c1, %c1, %c1) threads in (%c8, %c1, %c1)
    args(%out : memref<8xf32>, {} : f32, {} : index)"""
SCALE = """%x = memref.load %out[%t] : memref<8xf32>
    %y = arith.mulf %x, %factor : f32
    memref.store %y, %out[%t] : memref<8xf32>"""


def program(body, *launches):
    return kernelpad.compile(f"""{KERNEL.format(body)}
    func.func @main(%out: memref<8xf32>, %gain: f32, %n: index) {{
      %c1 = arith.constant 1 : index
      %c8 = arith.constant 8 : index
      %two = arith.constant 2.0 : f32
      %three = arith.constant 3.0 : f32
      {chr(10).join(launches)}
      return
    }}""")


def run(program, *scalars, **launch):
    out = np.ones(8, np.float32)
    program.run(out, *scalars, **launch)
    return out.tolist()


def test_folds_only_what_is_the_same_at_every_launch():
    body = """%blocks = gpu.grid_dim x
    %count = arith.addi %n, %blocks : index
    %whole = arith.index_cast %count : index to i32
    %real = arith.sitofp %whole : i32 to f32
    %x = memref.load %out[%t] : memref<8xf32>
    %y = math.fma %x, %gain, %real : f32
    memref.store %y, %out[%t] : memref<8xf32>"""
    folded = program(body, LAUNCH.format("%two", "%c8"), LAUNCH.format("%three", "%c8"))
    assert "params.gain" in folded.wgsl
    assert "params.n" not in folded.wgsl
    assert "num_workgroups" not in folded.wgsl
    assert run(folded, 0.0, 0) == [(2 + 9) * 3 + 9] * 8


def test_hoists_float_work_under_its_name():
    body = f"""%size = gpu.block_dim x
    %count = arith.muli %size, %n : index
    %whole = arith.index_cast %count : index to i32
    %real = arith.sitofp %whole : i32 to f32
    %root = math.sqrt %real : f32
    %factor = arith.divf %gain, %root : f32
    {SCALE}"""
    hoisted = program(body, LAUNCH.format("%gain", "%n"), LAUNCH.format("%two", "%n"))
    lone = kernelpad.compile(KERNEL.format(body))
    for each in (hoisted, lone):
        assert "params.factor" in each.wgsl
        assert "sqrt" not in each.wgsl.partition("@compute")[2]
    assert run(hoisted, 12.0, 2) == [1.5] * 8
    assert run(lone, 12.0, 4, grid=(1, 1, 1), block=(4, 1, 1)) == [3] * 4 + [1] * 4


def test_leaves_a_guarded_division_and_cheap_index_work_in_the_kernel():
    body = f"""%c0 = arith.constant 0 : index
    %c9 = arith.constant 9 : index
    %is_safe = arith.cmpi ne, %n, %c0 : index
    scf.if %is_safe {{
      %share = arith.divsi %c9, %n : index
      %whole = arith.index_cast %share : index to i32
      %factor = arith.sitofp %whole : i32 to f32
      {SCALE}
    }}"""
    guarded = program(body, LAUNCH.format("%gain", "%n"))
    assert "is_safe = params.n" in guarded.wgsl
    assert run(guarded, 0.0, 0) == [1] * 8
    assert run(guarded, 0.0, 4) == [2] * 8


def test_hoists_out_of_a_time_loop_but_not_what_the_loop_changes():
    body = f"""%whole = arith.index_cast %n : index to i32
    %real = arith.sitofp %whole : i32 to f32
    %square = arith.mulf %gain, %gain : f32
    %factor = arith.addf %square, %real : f32
    {SCALE}"""
    loop = f"scf.for %i = %c1 to %n step %c1 {{ {LAUNCH.format('%gain', '%i')} }}"
    assert run(program(body, loop), 2.0, 4) == [5 * 6 * 7] * 8


def test_the_host_hashes_what_every_thread_shares():
    """Left in the kernel, it would keep Mesa compiling for ever."""
    rounds = "".join(
        f"""%s{n} = arith.shrui %h{n}, %seven : i32  %x{n} = arith.xori %h{n}, %s{n} : i32
            %h{n + 1} = arith.addi %x{n}, %h{n} : i32\n"""
        for n in range(40)
    )
    program = kernelpad.compile(f"""func.func @main(%a: memref<4xi32>, %h0: i32) {{
      %seven = arith.constant 7 : i32
      affine.parallel (%i) = (0) to (4) {{ {rounds} affine.store %h40, %a[%i] : memref<4xi32> }}
      return
    }}""")
    assert ">>" not in program.wgsl
    program.run(a := np.zeros(4, np.int32), hashed := 12345)
    for _ in range(40):
        hashed = ((hashed ^ hashed >> 7) + hashed) % 2**32
    assert a.view(np.uint32).tolist() == [hashed] * 4
