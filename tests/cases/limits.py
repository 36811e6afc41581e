"""Lone kernels that pass WGSL's limits on memory and nesting, or carry what it has no value for."""

import numpy as np

from tests.cases.kernels import SHARED, Case


def long_own_array(count, element, blocks, threads, wait=""):
    """Each thread writes a stretch of an array of its own, and reads one element back."""
    array, start = f"memref<{count}x{element}>", count - 80
    values = np.random.default_rng(1).integers(0, 80, blocks * threads)
    body = f"""
      %own = memref.alloca() : {array}
      %start = arith.constant {start} : index
      %end = arith.constant {count} : index
      scf.for %i = %start to %end step %c1 {{
        %sum = arith.addi %i, %g : index
        %x = arith.index_cast %sum : index to {element}
        memref.store %x, %own[%i] : {array}
      }}
      {wait}
      %wanted = memref.load %values[%g] : !values
      %at = arith.addi %start, %wanted : index
      %found = memref.load %own[%at] : {array}
      memref.store %found, %out[%g] : !out"""
    out = (element, values * 0, start + values + np.arange(len(values)))
    return Case(body, {"values": ("index", values, values), "out": out}, (blocks,), (threads,))


def large_tiles():
    """As much as CUDA allows without asking, in narrow and wide types, with atomics and a sum."""
    halves, longs = f"memref<16384xf16, {SHARED}>", f"memref<2048xi64, {SHARED}>"
    values = np.random.default_rng(2).integers(-99, 99, (3, 16))
    body = f"""
      %v = memref.load %values[%b, %t] : !values
      %far = affine.apply affine_map<(t) -> (16383 - 1000 * t)>(%t)
      %mirror = affine.apply affine_map<(t) -> (1383 + 1000 * t)>(%t)
      %last = arith.constant 2047 : index
      memref.store %v, %halves[%far] : {halves}
      %first = arith.cmpi eq, %t, %c0 : index
      scf.if %first {{
        %least = arith.constant -100 : i64
        memref.store %least, %longs[%last] : {longs}
      }}
      gpu.barrier
      %theirs = memref.load %halves[%mirror] : {halves}
      memref.store %theirs, %values[%b, %t] : !values
      %whole = arith.fptosi %v : f16 to i64
      %old = memref.atomic_rmw maxs %whole, %longs[%last] : (i64, {longs}) -> i64
      gpu.barrier
      %most = memref.load %longs[%last] : {longs}
      %sum = gpu.all_reduce add %most uniform {{}} : (i64) -> i64
      memref.store %sum, %out[%b, %t] : !out"""
    arrays = {
        "values": ("f16", values, values[:, ::-1]),
        "out": ("i64", values * 0, np.repeat(16 * values.max(1, keepdims=True), 16, 1)),
    }
    return Case(body, arrays, (3,), (16,), f"workgroup(%halves: {halves}, %longs: {longs}) kernel")


def else_if_chain(arms):
    """As blocks, with a store in each arm, and a barrier in the last, which only block 1 takes."""
    body = "%k = memref.load %keys[%g] : !keys"
    for arm in range(arms):
        body += f"""
          %n{arm} = arith.constant {arm} : i32
          %is{arm} = arith.cmpi sle, %k, %n{arm} : i32
          cf.cond_br %is{arm}, ^then{arm}, ^else{arm}
        ^then{arm}:
          memref.store %n{arm}, %out[%g] : !out
          %square{arm} = arith.muli %k, %n{arm} : i32
          cf.br ^end(%square{arm} : i32)
        ^else{arm}:"""
    body += """
          gpu.barrier
          %none = arith.constant -1 : i32
          cf.br ^end(%none : i32)
        ^end(%result: i32):
          memref.store %result, %keys[%g] : !keys"""
    keys = np.arange(2 * arms)
    arrays = {
        "keys": ("i32", keys, np.where(keys < arms, keys**2, -1)),
        "out": ("i32", keys * 0 - 5, np.where(keys < arms, keys, -5)),
    }
    return Case(body, arrays, (2,), (arms,))


def carried_views():
    """Views that are made in a branch, moved on in loops and selected; and updates through them."""
    view = "memref<?xf32, strided<[?], offset: ?>>"
    row, column = (f"memref<6xf32, strided<[{step}], offset: ?>>" for step in (1, 4))
    rows = np.arange(24).reshape(4, 6)
    columns = 100 + np.arange(24).reshape(6, 4)
    body = f"""
      %odd = arith.index_cast %t : index to i1
      %line = scf.if %odd -> {view} {{
        %row = memref.subview %rows[%t, 0] [1, 6] [1, 1] : !rows to {row}
        %any = memref.cast %row : {row} to {view}
        scf.yield %any : {view}
      }} else {{
        %column = memref.subview %columns[0, %t] [6, 1] [1, 1] : !columns to {column}
        %any = memref.cast %column : {column} to {view}
        scf.yield %any : {view}
      }}
      %zero = arith.constant 0.0 : f32
      %rest, %sum = scf.for %i = %c0 to %t step %c1 iter_args(%at = %line, %s = %zero)
          -> ({view}, f32) {{
        %x = memref.load %at[%c0] : {view}
        %more = arith.addf %s, %x : f32
        %size = memref.dim %at, %c0 : {view}
        %less = arith.subi %size, %c1 : index
        %next = memref.subview %at[1] [%less] [1] : {view} to {view}
        scf.yield %next, %more : {view}, f32
      }}
      %tail = scf.while (%at = %rest) : ({view}) -> {view} {{
        %size = memref.dim %at, %c0 : {view}
        %long = arith.cmpi ugt, %size, %c1 : index
        scf.condition(%long) %at : {view}
      }} do {{
      ^bb0(%at: {view}):
        %size = memref.dim %at, %c0 : {view}
        %half = arith.divui %size, %c2 : index
        %next = memref.subview %at[1] [%half] [2] : {view} to {view}
        scf.yield %next : {view}
      }}
      %low = arith.cmpi ult, %t, %c2 : index
      %target = arith.select %low, %tail, %rest : {view}
      %old = memref.generic_atomic_rmw %target[%c0] : {view} {{
      ^bb0(%now: f32):
        %new = arith.subf %sum, %now : f32
        memref.atomic_yield %new : f32
      }}"""
    after = rows.copy(), columns.copy()
    for thread in range(4):
        line = after[0][thread] if thread % 2 else after[1][:, thread]
        target = line[thread:]
        while thread < 2 and len(target) > 1:
            target = target[1::2]
        target[0] = line[:thread].sum() - target[0]
    arrays = {"rows": ("f32", rows, after[0]), "columns": ("f32", columns, after[1])}
    return Case(body, arrays, (1,), (4,))


def loaded_subscripts():
    places = np.array([2, 0, 2, 1, 2, 0])
    body = """
      %at = memref.load %places[%t] : !places
      %weight = memref.load %weights[%at] : !weights
      %old = memref.atomic_rmw addi %weight, %sums[%at] : (i32, !sums) -> i32"""
    weights = np.array([5, 7, 11])
    arrays = {
        "places": ("index", places, places),
        "weights": ("i32", weights, weights),
        "sums": ("i32", np.zeros(3), weights * np.bincount(places)),
    }
    return Case(body, arrays, (1,), (6,))


def never_reached():
    """A loop with no way out and an array of no elements, where no thread goes."""
    body = """
      %nothing = memref.alloca() : memref<0xi32>
      %v = memref.load %a[%t] : !a
      %never = arith.cmpi ugt, %t, %n : index
      scf.if %never {
        scf.while : () -> () {
          %true = arith.constant true
          scf.condition(%true)
        } do {
          %x = memref.load %nothing[%t] : memref<0xi32>
          memref.store %x, %a[%t] : !a
          scf.yield
        }
      }
      %square = arith.muli %v, %v : i32
      memref.store %square, %a[%t] : !a"""
    return Case(body, {"a": ("i32", np.arange(4), np.arange(4) ** 2)}, (1,), (4,))


def wide_atomic_in_an_odd_block():
    """lavapipe's subgroups of 8 then have unused lanes, which must not keep on trying."""
    cell, values = f"memref<i64, {SHARED}>", np.arange(5) << 33
    body = f"""
      %v = memref.load %a[%t] : !a
      %first = arith.cmpi eq, %t, %c0 : index
      scf.if %first {{
        memref.store %v, %cell[] : {cell}
      }}
      gpu.barrier
      %old = memref.atomic_rmw maxs %v, %cell[] : (i64, {cell}) -> i64
      gpu.barrier
      %most = memref.load %cell[] : {cell}
      %sum = gpu.subgroup_reduce add %most : (i64) -> i64
      memref.store %sum, %a[%t] : !a"""
    arrays = {"a": ("i64", values, np.full(5, 5 * values.max()))}
    return Case(body, arrays, (1,), (5,), f"workgroup(%cell: {cell}) kernel")


def subgroup_matrices():
    """Two subgroups each make half of max(2 + a bᵀ, 0), and write it over their half of a."""
    a, b = np.random.default_rng(3).integers(-4, 5, (2, 32, 32))
    left, right, total = (f'!gpu.mma_matrix<16x16xf16, "{role}Op">' for role in "ABC")
    body = f"""
      %c16 = arith.constant 16 : index
      %c32 = arith.constant 32 : index
      %two = arith.constant 2.0 : f16
      %row = arith.muli %ty, %c16 : index
      %start = gpu.subgroup_mma_constant_matrix %two : {total}
      %sum = scf.for %k = %c0 to %c32 step %c16 iter_args(%so_far = %start) -> {total} {{
        %x = gpu.subgroup_mma_load_matrix %lhs[%row, %k] {{leadDimension = 32 : index}}
          : !lhs -> {left}
        %y = gpu.subgroup_mma_load_matrix %rhs[%k] {{leadDimension = 32 : index, transpose}}
          : !rhs -> {right}
        %more = gpu.subgroup_mma_compute %x, %y, %so_far {{b_transpose}}
          : {left}, {right} -> {total}
        scf.yield %more : {total}
      }}
      %zero = gpu.subgroup_mma_elementwise subf %start, %start : ({total}, {total}) -> {total}
      %relu = gpu.subgroup_mma_elementwise maxf %sum, %zero : ({total}, {total}) -> {total}
      gpu.subgroup_mma_store_matrix %relu, %lhs[%row, %c16] {{leadDimension = 32 : index}}
        : {total}, !lhs"""
    after = np.hstack([a[:, :16], np.maximum(2 + a @ b[:16].T, 0)])
    return Case(
        body, {"lhs": ("f16", a, after), "rhs": ("f16", b.ravel(), b.ravel())}, (1,), (32, 2)
    )


def counter_at_its_limit(type, bounds, trips, keyword="", statement=""):
    """The step after the last would wrap around."""
    body = f"""
      %from = memref.load %a[%c0] : !a
      %to = memref.load %a[%c1] : !a
      %step = memref.load %a[%c2] : !a
      %trips = scf.for {keyword} %i = %from to %to step %step
          iter_args(%k = %c0) -> index : {type} {{
        {statement}
        %more = arith.addi %k, %c1 : index
        scf.yield %more : index
      }}
      memref.store %trips, %count[%t] : !count
      memref.store %to, %a[%c1] : !a"""
    return Case(body, {"a": (type, bounds, bounds), "count": ("index", [0], [trips])}, (1,), (1,))


def least_case():
    body = """
      %v = memref.load %a[%t] : !a
      %r = scf.index_switch %v -> index
      case -2147483648 { scf.yield %c1 : index }
      case -1 { scf.yield %c2 : index }
      default { scf.yield %c4 : index }
      memref.store %r, %a[%t] : !a"""
    return Case(body, {"a": ("index", [-(2**31), -1, 7], [1, 2, 4])}, (1,), (3,))


_NEAR_I32_LIMIT = [2**31 - 10, 2**31 - 1, 4]
LIMIT_CASES = {
    "counter-at-the-i32-limit": counter_at_its_limit("i32", _NEAR_I32_LIMIT, 3),
    "counter-with-a-barrier": counter_at_its_limit("i32", _NEAR_I32_LIMIT, 3, "", "gpu.barrier"),
    "counter-at-the-u32-limit": counter_at_its_limit("i32", [-10, -1, 4], 3, "unsigned"),
    "counter-at-the-i64-limit": counter_at_its_limit("i64", [2**63 - 10, 2**63 - 1, 4], 3),
    "least-case": least_case(),
    "wide-atomic-in-an-odd-block": wide_atomic_in_an_odd_block(),
    "subgroup-matrices": subgroup_matrices(),
    "own-array-1600": long_own_array(1600, "i32", 2, 5),
    "own-array-70000": long_own_array(70_000, "i32", 9, 32),
    "own-array-in-a-large-block": long_own_array(2100, "i64", 2, 301, "gpu.barrier"),
    "large-tiles": large_tiles(),
    "else-if-chain": else_if_chain(80),
    "carried-views": carried_views(),
    "loaded-subscripts": loaded_subscripts(),
    "never-reached": never_reached(),
}
