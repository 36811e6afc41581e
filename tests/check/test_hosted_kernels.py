"""Whole programs, host code and all, in the forms that other GPU runners' tests take."""

import numpy as np
import pytest

import kernelpad
from tests.support.kernels import function, kernel

pytestmark = pytest.mark.usefixtures("default_limits")

HALVES = "memref<2x4xbf16>"
BITS = "memref<2x4xi16>"
# The kernel takes bf16 numbers as integers and flips their signs. The host sees them as numbers.
PUNNED = f"""gpu.module @m {{ gpu.func @flip(%from: {BITS}, %to: {BITS}) kernel {{
  %b = gpu.block_id x  %t = gpu.thread_id x  %sign = arith.constant -32768 : i16
  %x = memref.load %from[%b, %t] : {BITS}  %y = arith.xori %x, %sign : i16
  memref.store %y, %to[%b, %t] : {BITS}
  gpu.return }} }}
func.func @negated(%given: {HALVES}) -> {HALVES} {{
  %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index  %c4 = arith.constant 4 : index
  %in = gpu.alloc() : memref<20xi8>  %out = gpu.alloc() : memref<16xi8>
  %numbers = memref.view %in[%c0][] : memref<20xi8> to {HALVES}
  memref.copy %given, %numbers : {HALVES} to {HALVES}
  %from = memref.view %in[%c0][] : memref<20xi8> to {BITS}
  %to = memref.view %out[%c0][] : memref<16xi8> to {BITS}
  %answer = memref.view %out[%c0][] : memref<16xi8> to {HALVES}
  gpu.launch_func @m::@flip blocks in (%c2, %c1, %c1) threads in (%c4, %c1, %c1)
    args(%from : {BITS}, %to : {BITS})
  gpu.dealloc %from : {BITS}
  return %answer : {HALVES} }}
func.func @main(%a: memref<8xi32>) {{
  %c0 = arith.constant 0 : index  %given = memref.alloc() : {HALVES}
  %x = arith.constant dense<[[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, -8.0]]> : vector<2x4xbf16>
  vector.store %x, %given[%c0, %c0] : {HALVES}, vector<2x4xbf16>
  %r = call @negated(%given) : ({HALVES}) -> {HALVES}
  %y = vector.load %r[%c0, %c0] : {HALVES}, vector<2x4xbf16>
  %z = arith.fptosi %y : vector<2x4xbf16> to vector<2x4xi32>
  %flat = vector.shape_cast %z : vector<2x4xi32> to vector<8xi32>
  vector.store %flat, %a[%c0] : memref<8xi32>, vector<8xi32>
  return }}"""
TWO_VIEWS = """%bytes = memref.alloc() : memref<32xi8>
%floats = memref.view %bytes[%c0][] : memref<32xi8> to memref<8xf32>
%words = memref.view %bytes[%c0][] : memref<32xi8> to memref<8xi32>
linalg.fill ins(%f1 : f32) outs(%floats : memref<8xf32>)
%half = memref.subview %floats[0] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1]>>"""

# Each starts with 0 to 7 in its argument, and leaves these there.
PROGRAMS = {
    "bytes as numbers and as bits": (PUNNED, [-1, -2, -3, -4, -5, -6, -7, 8]),
    "two views in turn": (
        function(f"""{TWO_VIEWS}
        scf.for %i = %c0 to %c4 step %c1 {{
          %x = memref.load %half[%c0] : memref<4xf32, strided<[1]>>  %y = arith.addf %x, %x : f32
          memref.store %y, %half[%c0] : memref<4xf32, strided<[1]>>
          %bits = memref.load %words[%c0] : memref<8xi32>  memref.store %bits, %a[%i] : !a }}"""),
        [*np.float32([2, 4, 8, 16]).view(np.int32), 4, 5, 6, 7],
    ),
    "keywords as strings": (
        kernel("""%x, %valid = "gpu.shuffle"(%id, %i1, %i8) {mode = "xor"}
          : (i32, i32, i32) -> (i32, i1)
        %sum = "gpu.all_reduce"(%x) ({}) {op = "add"} : (i32) -> i32
        %y = arith.addi %sum, %x : i32  memref.store %y, %a[%t] : !a"""),
        28 + (np.arange(8) ^ 1),
    ),
    "newer spellings": (
        kernel(
            """%d, %borrow = arith.subui_extended %id, %i3 : i32, i1
            %x = arith.select %borrow, %i8, %d : i32  memref.store %x, %b_[%t] : !a
            gpu.barrier memfence [#gpu.address_space<global>]
            %y = memref.load %b_[%t] : !a  memref.store %y, %a_[%t] : !a""",
            before="""%new = memref.alloc(%c8) alignment = 64 : !a
            %a_, %b_ = memref.distinct_objects %a, %new : !a, !a""",
        ),
        [8, 8, 8, 0, 1, 2, 3, 4],
    ),
    "a private global with no value": (
        kernel("""%s = memref.get_global @s : memref<8xi32, 3>
        memref.store %id, %s[%t] : memref<8xi32, 3>  gpu.barrier
        %x = memref.load %s[%c3] : memref<8xi32, 3>  memref.store %x, %a[%t] : !a""")
        + '\nmemref.global "private" @s : memref<8xi32, 3>',
        [3] * 8,
    ),
    "memory whose size is a constant operand": (
        kernel("""%s = memref.alloc(%sx) : memref<?xi32, 3>
        memref.store %id, %s[%t] : memref<?xi32, 3>  gpu.barrier
        %x = memref.load %s[%c3] : memref<?xi32, 3>  memref.store %x, %a[%t] : !a"""),
        [3] * 8,
    ),
    "the size of a view of shared bytes": (
        kernel(
            """%bytes = memref.alloca() : memref<16xi8>
        %floats = memref.view %bytes[%c0][%c3] : memref<16xi8> to memref<?xf32>
        %words = memref.view %bytes[%c0][] : memref<16xi8> to memref<4xi32>
        %n = memref.dim %floats, %c0 : memref<?xf32>  memref.store %f2, %floats[%c1] : memref<?xf32>
        %x = memref.load %words[%c1] : memref<4xi32>  memref.store %x, %a[%n] : !a""",
            threads=1,
        ),
        [0, 1, 2, 2**30, 4, 5, 6, 7],
    ),
    "an unsigned hash as an index": (
        kernel("""%golden = arith.constant 2654435761 : i32  %h = arith.muli %id, %golden : i32
        %u = arith.index_castui %h : i32 to index  %n = arith.addi %t, %c3 : index
        %r = arith.remui %u, %n : index  %q = arith.divui %u, %n : index
        %s = arith.shrui %u, %n : index  %m = arith.andi %u, %n : index
        %all = affine.apply affine_map<(a, b, c, d) -> (a + b + c + d)>(%r, %q, %s, %m)
        %x = arith.index_cast %all : index to i32  memref.store %x, %a[%t] : !a"""),
        [
            u % n + u // n + (u >> n) + (u & n)
            for u, n in ((t * 2654435761 % 2**32, t + 3) for t in range(8))
        ],
    ),
    "a helper that fills": (
        function("call @fillI32Buffer(%a, %i4) : (!a, i32) -> ()")
        + "\nfunc.func private @fillI32Buffer(!a, i32)",
        [4] * 8,
    ),
    # The first launch has no block, and each has a block size and a scalar of its own.
    "sizes and scalars that change with each launch": (
        function("""scf.for %k = %c0 to %c4 step %c1 { %v = arith.index_cast %k : index to i32
        %blocks = arith.minui %k, %c1 : index  %threads = arith.subi %c8, %k : index
        gpu.launch blocks(%b, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
            threads(%t, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
          memref.store %v, %a[%t] : !a  gpu.terminator } }"""),
        [3, 3, 3, 3, 3, 2, 1, 7],
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_runs_alike_on_the_gpu_and_under_the_checker(name):
    text, after = PROGRAMS[name]
    program = kernelpad.compile(text)
    for options in ({}, {"device": "cpu", "check": True}):
        program.run(a := np.arange(8, dtype=np.int32), **options)
        np.testing.assert_array_equal(a, after)


def test_one_kernel_cannot_take_whole_views_of_two_types():
    body = """%x = memref.load %half[%c0] : memref<4xf32, strided<[1]>>
    %y = arith.fptosi %x : f32 to i32  memref.store %y, %words[%c0] : memref<8xi32>"""
    with pytest.raises(kernelpad.KernelpadError, match="viewed as several types"):
        kernelpad.compile(kernel(body, threads=1, before=TWO_VIEWS))


@pytest.mark.parametrize(("size", "warnings"), [(4, 0), (8, 1)])
def test_a_block_that_vulkan_would_run_otherwise_gets_a_warning(size, warnings):
    abi = f"spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [{size}, 1, 1]>"
    program = kernelpad.compile(PUNNED.replace("kernel {", f"kernel attributes {{{abi}}} {{"))
    assert sum("Vulkan" in each.message for each in program.diagnostics) == warnings


def test_switches_nested_deeper_than_tint_takes_are_refused():
    body = "memref.store %id, %a[%t] : !a"
    for _ in range(30):
        body = f"scf.index_switch %t case 0 {{ {body} scf.yield }} default {{ scf.yield }}"
    with pytest.raises(kernelpad.KernelpadError, match="56"):
        kernelpad.compile(kernel(body))
