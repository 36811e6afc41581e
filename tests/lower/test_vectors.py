"""Vectors in both their forms, on the host and in kernels. The programs have the ops' answers."""

import re

import numpy as np
import pytest

import kernelpad
from kernelpad.compiler import compile_text
from kernelpad.ir.builder import walk
from kernelpad.lower.vectors import lanes, scalarize
from kernelpad.read.parser import SourceParser
from tests.programs import FOLDER, check_output, name_of

HOST_PROGRAMS = sorted(FOLDER.glob("host/vector_*.mlir"))


@pytest.mark.parametrize("path", HOST_PROGRAMS, ids=name_of)
def test_loops_give_what_unrolled_lanes_do(path, monkeypatch):
    monkeypatch.setattr(lanes, "MAX_LANES", 2)
    monkeypatch.setattr(scalarize, "_MAX_TERMS", 0)
    source = path.read_text()
    check_output(source, kernelpad.compile(source).run(device="cpu").stdout)


@pytest.mark.parametrize("path", HOST_PROGRAMS, ids=name_of)
def test_reads_the_vector_ops_that_it_prints(path):
    source = path.read_text()
    module = SourceParser(source).read()
    check_output(source, kernelpad.compile(str(module)).run().stdout)


def product(n, body):
    matrix, array = f"vector<{n}x{n}xf32>", f"memref<{n}x{n}xf32>"
    work = f"""
      %x = vector.load %a[%c0, %c0] : {array}, {matrix}
      %y = vector.transpose %x, [1, 0] : {matrix} to {matrix}
      %zero = arith.constant dense<0.0> : {matrix}
      %p = vector.contract {{indexing_maps = [affine_map<(i, j, k) -> (i, k)>,
          affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
          iterator_types = ["parallel", "parallel", "reduction"]}} %x, %y, %zero
          : {matrix}, {matrix} into {matrix}
      %z = arith.subf %p, %y : {matrix}
      vector.store %z, %a[%c0, %c0] : {array}, {matrix}"""
    return f"""func.func @f(%a: {array}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      {body.replace("WORK", work)}
      return
    }}"""


ONE_THREAD = """gpu.launch blocks(%i, %j, %k) in (%gi = %c1, %gj = %c1, %gk = %c1)
    threads(%u, %v, %w) in (%su = %c1, %sv = %c1, %sw = %c1) { WORK
    gpu.terminator }"""


@pytest.mark.parametrize(("n", "body"), [(64, "WORK"), (4, ONE_THREAD), (20, ONE_THREAD)])
def test_contracts_matrices_of_any_size(n, body):
    a = np.random.default_rng(n).integers(-4, 5, (n, n)).astype(np.float32)
    expected = a @ a.T - a.T
    kernelpad.compile(product(n, body)).run(a)
    np.testing.assert_array_equal(a, expected)


def test_a_long_vector_takes_no_more_ops_for_being_longer():
    def ops(n):
        counts = {}
        compile_text(
            product(n, ONE_THREAD),
            observe=lambda _, name, __, ir: counts.update({name: len(walk(ir))}),
        )
        return counts["scalarize-vectors"]

    assert ops(16) == ops(32) < 150


def test_each_thread_keeps_its_own_long_vector():
    array, row = "memref<3x2x1024xf32>", "vector<1024xf32>"
    source = f"""func.func @f(%a: {array}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c3 = arith.constant 3 : index
      gpu.launch blocks(%i, %j, %k) in (%gi = %c1, %gj = %c3, %gk = %c1)
          threads(%u, %v, %w) in (%su = %c2, %sv = %c1, %sw = %c1) {{
        %x = vector.load %a[%j, %u, %c0] : {array}, {row}
        %y = scf.for %n = %c0 to %c2 step %c1 iter_args(%z = %x) -> {row} {{
          %next = vector.fma %z, %x, %x : {row}
          scf.yield %next : {row}
        }}
        %most = vector.reduction <maxnumf>, %y : {row} into f32
        %all = vector.broadcast %most : f32 to {row}
        %gap = arith.subf %all, %y : {row}
        vector.store %gap, %a[%j, %u, %c0] : {array}, {row}
        gpu.terminator
      }}
      return
    }}"""
    a = np.random.default_rng(0).integers(-99, 99, (3, 2, 1024)).astype(np.float32)
    y = (a * a + a) * a + a
    kernelpad.compile(source).run(a)
    np.testing.assert_array_equal(a, y.max(2, keepdims=True) - y)


def test_an_entry_takes_and_gives_vectors_as_arrays():
    source = """func.func @f(%v: vector<2x2xi32>) -> vector<4xi32> {
      %t = vector.transpose %v, [1, 0] : vector<2x2xi32> to vector<2x2xi32>
      %flat = vector.shape_cast %t : vector<2x2xi32> to vector<4xi32>
      return %flat : vector<4xi32>
    }"""
    (flat,) = kernelpad.compile(source).run(np.array([[1, 2], [3, 4]], np.int32)).results
    assert flat.tolist() == [1, 3, 2, 4]


def test_a_parallel_loop_reduces_vectors_lane_by_lane():
    source = """func.func @f(%a: memref<50x2xi32>) -> vector<2xi32> {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c50 = arith.constant 50 : index
      %start = arith.constant dense<[1, 2]> : vector<2xi32>
      %total = scf.parallel (%i) = (%c0) to (%c50) step (%c1) init (%start) -> vector<2xi32> {
        %row = vector.load %a[%i, %c0] : memref<50x2xi32>, vector<2xi32>
        scf.reduce(%row : vector<2xi32>) {
        ^bb0(%x: vector<2xi32>, %y: vector<2xi32>):
          %sum = arith.addi %x, %y : vector<2xi32>
          scf.reduce.return %sum : vector<2xi32>
        }
      }
      return %total : vector<2xi32>
    }"""
    a = np.arange(100, dtype=np.int32).reshape(50, 2)
    assert kernelpad.compile(source).run(a).results[0].tolist() == list(a.sum(0) + np.array([1, 2]))


V, M = "vector<4xf32>", "memref<4x4xf32>"
REFUSED = {
    "such as vector<4xf32>": "%r = vector.broadcast %x : f32 to vector<[4]xf32>",
    "does not broadcast": f"%r = vector.broadcast %v : {V} to vector<3xf32>",
    "must be an index inside": f"%r = vector.extract %v[4] : f32 from {V}",
    "ends with the types of: result from source": f"%r = vector.extract %v[0] : f32 to {V}",
    "must pick from 0 to 7": f"%r = vector.shuffle %v, %v [8] : {V}, {V}",
    "cannot combine f32 with 'xor'": f"%r = vector.reduction <xor>, %v : {V} into f32",
    "its result must be f32": f"%r = vector.reduction <add>, %v : {V} into i32",
    "needs 2 indices": f"%r = vector.load %m[%i] : {M}, {V}",
    "does not fit the elements": f"%r = vector.load %m[%i, %i] : {M}, vector<4xi32>",
    "its padding must have": f"%r = vector.transfer_read %m[%i, %i], %i : {M}, {V}",
    "must only pick and reorder": f"%r = vector.transfer_read %m[%i, %i], %x "
    f"{{permutation_map = affine_map<(i, j) -> (i + j)>}} : {M}, {V}",
    "needs the attribute sizes": f"%r = vector.extract_strided_slice %v : {V} to {V}",
    "must have one shape": f"%r = arith.fptosi %v : {V} to vector<2xi32>",
    "arith.negf cannot be masked": f"%r = vector.mask %on {{ arith.negf %v : {V} }} "
    f": vector<4xi1> -> {V}",
    "takes each lane as a value": f'gpu.printf "%d", %v : {V}',
}


@pytest.mark.parametrize("reason", REFUSED)
def test_refuses_on_the_line(reason):
    source = f"""func.func @f(%v: {V}, %on: vector<4xi1>, %m: {M}, %x: f32, %i: index) {{
      {REFUSED[reason]}
      return
    }}"""
    with pytest.raises(kernelpad.KernelpadError, match=re.escape(reason)) as refusal:
        kernelpad.compile(source)
    assert refusal.value.diagnostic.line == 2


def test_a_memref_of_vectors_is_transposed_and_reshaped():
    whole, flat = "memref<2x3xvector<2xf32>>", "memref<6xvector<2xf32>>"
    turned = "memref<3x2xvector<2xf32>, strided<[1, 3]>>"
    program = kernelpad.compile(f"""func.func @f(%a: {whole}) -> ({turned}, {flat}) {{
      %t = memref.transpose %a (i, j) -> (j, i) : {whole} to {turned}
      %c = memref.collapse_shape %a [[0, 1]] : {whole} into {flat}
      return %t, %c : {turned}, {flat}
    }}""")
    a = np.arange(12, dtype=np.float32).reshape(2, 3, 2)
    np.testing.assert_equal(program.run(a).results, (a.swapaxes(0, 1), a.reshape(6, 2)))
