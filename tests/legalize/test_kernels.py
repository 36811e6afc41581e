import numpy as np
import pytest

import kernelpad
from tests.cases.kernels import CASES, Case
from tests.cases.limits import LIMIT_CASES, long_own_array
from tests.support.kernels import kernel

pytestmark = pytest.mark.usefixtures("default_limits")


@pytest.mark.parametrize("device", ["gpu", "cpu"])
@pytest.mark.parametrize("name", CASES | LIMIT_CASES)
def test_gives_numpys_answer(name, device):
    case = (CASES | LIMIT_CASES)[name]
    arrays = case.inputs()
    kernelpad.compile(case.source).run(*arrays, grid=case.grid, block=case.block, device=device)
    case.check(arrays)


def test_strict_floats_stay_strict_where_the_driver_unrolls():
    """Only then does x - x or x * 0 show, which it would fold though x is infinite."""
    body = """%x = memref.load %a[%c0] : !a
              %zero = arith.constant 0.0 : f32
              %d, %p = scf.for %i = %c0 to %c2 step %c1
                  iter_args(%u = %x, %v = %zero) -> (f32, f32) {
                %less = arith.subf %u, %x : f32
                %times = arith.mulf %v, %x : f32
                scf.yield %less, %times : f32, f32
              }
              memref.store %d, %a[%c1] : !a
              memref.store %p, %a[%c2] : !a"""
    case = Case(body, {"a": ("f32", [np.inf, 0, 0], [np.inf, np.nan, np.nan])}, (1,), (1,))
    arrays = case.inputs()
    kernelpad.compile(case.source, float="strict").run(*arrays, grid=(1,), block=(1,))
    case.check(arrays)


@pytest.mark.parametrize(("name", "is_needed"), [("block-deep", True), ("shuffles-32", False)])
def test_a_barrier_orders_buffers_where_that_matters(name, is_needed):
    """A software device gives the right answer either way, so this reads the shader."""
    wgsl = kernelpad.compile(CASES[name].source).wgsl
    assert "workgroupBarrier();" in wgsl
    assert ("storageBarrier();" in wgsl) == is_needed


@pytest.mark.parametrize(("count", "stays"), [(1792, True), (1793, False)])
def test_a_thread_keeps_within_the_8_kib_that_wgsl_promises(count, stays):
    wgsl = kernelpad.compile(long_own_array(count, "i32", 1, 1).source).wgsl
    assert (f"array<i32, {count}>" in wgsl) == stays


def run(body, element="i32", before=(0,), block=4, device="gpu"):
    case = Case(body, {"a": (element, np.array(before), None)}, (2,), (block,))
    program = kernelpad.compile(case.source)
    return program.run(*case.inputs(), grid=case.grid, block=case.block, device=device)


@pytest.mark.parametrize("device", ["gpu", "cpu"])
def test_a_failed_assertion_names_its_line_and_thread(device):
    body = """%c6 = arith.constant 6 : index
              %fine = arith.cmpi ult, %g, %c6 : index
              cf.assert %fine, "too far" """
    with pytest.raises(
        kernelpad.KernelpadError, match=r"\(2, 0, 0\).*\(1, 0, 0\): too far"
    ) as raised:
        run(body, device=device)
    assert raised.value.diagnostic.line == 20
    assert run(body, block=3, device=device).stdout == ""


@pytest.mark.parametrize(
    "body",
    [
        """%v = memref.load %a[%c0] : !a
           %i = arith.index_cast %v : i64 to index
           %small = arith.cmpi slt, %i, %c4 : index
           cf.assert %small, "unreached" """,
        """%big = arith.constant 1000000000 : index
           %i = arith.muli %g, %big : index
           %v = arith.index_cast %i : index to i64
           memref.store %v, %a[%c0] : !a""",
    ],
    ids=["from i64", "to i64"],
)
def test_an_index_that_outgrows_32_bits_is_an_error(body):
    with pytest.raises(kernelpad.KernelpadError, match="32 bits"):
        run(body, "i64", [2**32 + 1])


def test_what_cannot_fit_is_refused_with_the_limit_and_the_need():
    with pytest.raises(kernelpad.KernelpadError, match=r"4096 threads.*limit of 2048"):
        run("gpu.barrier", block=4096)
    with pytest.raises(kernelpad.KernelpadError, match=r"printed more than the limit of 16 MiB"):
        run('gpu.printf ""', block=300_000)


def test_a_block_too_large_to_count_compiles_and_is_refused_at_its_launch():
    body = "%v, %valid = gpu.shuffle xor %id, %i1, %i32 : i32 memref.store %v, %a[%t] : !a"
    program = kernelpad.compile(kernel(body, threads=2**62))
    with pytest.raises(kernelpad.KernelpadError, match="32-bit index"):
        program.run()
