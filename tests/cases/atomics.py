"""64-bit atomics that many blocks make on a few elements at once."""

import numpy as np

from tests.cases.kernels import SHARED, Case


def _terms(count):
    """Both words of a total change often, and every order gives the same sum."""
    return np.random.default_rng(5).integers(-(2**34), 2**34, count)


def totals(blocks, threads):
    terms = _terms(blocks * threads)
    body = """
      %long = memref.load %terms[%g] : !terms
      %double = arith.sitofp %long : i64 to f64
      %cell = arith.remui %g, %c2 : index
      %0 = memref.atomic_rmw addf %double, %sums[%cell] : (f64, !sums) -> f64
      %1 = memref.atomic_rmw xori %long, %mixes[%cell] : (i64, !mixes) -> i64"""
    columns = terms.reshape(-1, 2)
    arrays = {
        "terms": ("i64", terms, terms),
        "sums": ("f64", [7, 7], 7 + columns.sum(0)),
        "mixes": ("i64", [0, 0], np.bitwise_xor.reduce(columns)),
    }
    return Case(body, arrays, (blocks,), (threads,))


def tickets(blocks, threads):
    count, step = blocks * threads, 0x1_C000_0001
    body = f"""
      %step = arith.constant {step} : i64
      %ticket = memref.atomic_rmw addi %step, %counter[] : (i64, !counter) -> i64
      memref.store %ticket, %tickets[%g] : !tickets"""
    arrays = {
        "counter": ("i64", np.array(0), np.array(count * step)),
        "tickets": ("i64", np.zeros(count), np.arange(count) * step),
    }
    return Case(body, arrays, (blocks,), (threads,), unordered=("tickets",))


def block_totals(blocks, threads):
    """In workgroup memory, which plain loads read after a barrier; then in a buffer."""
    terms, cell = _terms((blocks, threads)), f"memref<f64, {SHARED}>"
    body = f"""
      %first = arith.cmpi eq, %t, %c0 : index
      scf.if %first {{
        %zero = arith.constant 0.0 : f64
        memref.store %zero, %sum[] : {cell}
      }}
      gpu.barrier
      %term = memref.load %terms[%b, %t] : !terms
      %0 = memref.atomic_rmw addf %term, %sum[] : (f64, {cell}) -> f64
      gpu.barrier
      scf.if %first {{
        %total = memref.load %sum[] : {cell}
        memref.store %total, %sums[%b] : !sums
        %1 = memref.atomic_rmw maximumf %total, %most[] : (f64, !most) -> f64
      }}"""
    arrays = {
        "terms": ("f64", terms, terms),
        "sums": ("f64", np.zeros(blocks), terms.sum(1)),
        "most": ("f64", np.array(-np.inf), terms.sum(1).max()),
    }
    return Case(body, arrays, (blocks,), (threads,), f"workgroup(%sum: {cell}) kernel")


def sum_before_a_loop(blocks, threads):
    """lavapipe gives unused lanes a turn in the exchange's loop, and all loops share a limit."""
    body = """
      %one = arith.constant 1.0 : f32
      scf.for %i = %c0 to %n step %c1 {
        %0 = memref.atomic_rmw addf %one, %sum[] : (f32, !sum) -> f32
      }"""
    arrays = {"sum": ("f32", np.array(0), np.array(blocks * threads**2))}
    return Case(body, arrays, (blocks,), (threads,))


# With fewer blocks, lavapipe would be given one at a time.
ATOMIC_CASES = {
    make.__name__: make(1100, 13) for make in (totals, tickets, block_totals, sum_before_a_loop)
}
