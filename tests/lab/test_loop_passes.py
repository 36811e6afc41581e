import re
from random import Random

import numpy as np
import pytest
from xdsl.dialects import affine
from xdsl.passes import ModulePass

import kernelpad
from kernelpad.lab.run import apply_pipeline
from tests.generators import dependent_nests, random_loops
from tests.generators.dependent_nests import legal_part, make_pipeline
from tests.generators.nests import make_nest

GRID = "memref<12x12xi32>"


def in_place(read, inner="1 to 11"):
    """Line 4 reads, and line 6 writes."""
    return f"""func.func @main(%a: {GRID}, %b: {GRID}) {{
      affine.for %i = 1 to 11 {{
        affine.for %j = {inner} {{
          %x = affine.load {read} : {GRID}
          %y = arith.addi %x, %x : i32
          affine.store %y, %a[%i, %j] : {GRID}
        }}
      }}
      return
    }}"""


def two_loops(first, second, between="} affine.for %i = 1 to 11 {"):
    """Lines 3 and 6 read, and lines 4 and 7 write."""
    return f"""func.func @main(%a: {GRID}, %b: {GRID}) {{
      affine.for %i = 1 to 11 {{
        %x = affine.load {first} : {GRID}
        affine.store %x, %a[%i, 0] : {GRID}
      {between}
        %y = affine.load {second} : {GRID}
        affine.store %y, %b[%i, 0] : {GRID}
      }}
      return
    }}"""


def folding(op, type="f32"):
    return f"""func.func @main(%a: memref<9x7x{type}>, %start: {type}) -> {type} {{
      %all = affine.for %i = 0 to 9 iter_args(%outer = %start) -> {type} {{
        %row = affine.for %j = 0 to 7 iter_args(%sum = %outer) -> {type} {{
          %x = affine.load %a[%i, %j] : memref<9x7x{type}>
          %next = {op} : {type}
          affine.yield %next : {type}
        }}
        affine.yield %row : {type}
      }}
      return %all : {type}
    }}"""


def aliased(maker):
    """`%w` is `%a`, or may be."""
    return in_place("%w[%i - 1, %j + 1]").replace(") {", f") {{ {maker}", 1)


CHOSEN = aliased(f"%c = arith.constant false %w = arith.select %c, %b, %a : {GRID}")
PASSED = in_place("%b[%i - 1, %j + 1]").replace("@main", "private @f") + (
    f"func.func @main(%a: {GRID}) {{ func.call @f(%a, %a) : ({GRID}, {GRID}) -> () return }}"
)
PREFIXES = folding("arith.addi %x, %sum", "i32").replace(
    "affine.yield %next", "affine.store %next, %a[%i, %j] : memref<9x7xi32> affine.yield %next"
)
PRINTING = in_place("%b[%i, %j]").replace("affine.store", "vector.print %y : i32 affine.store")
SKEWED = in_place("%a[%i - 1, %j + 1]")
BACKWARD = "line 4 reads what line 6 wrote in an earlier iteration of the loop over %i on line 2"


def ir(source, passes):
    return apply_pipeline(source, passes)[-1].rewritten.text


def counters(text):
    return re.findall(r"scf\.(?:for |parallel \()%([a-z_]+?\d?)(?:_\d+)?\b", text)


def grids():
    return list(np.random.default_rng(0).integers(-99, 99, (2, 12, 12), np.int32))


@pytest.mark.parametrize("seed", range(10))
def test_a_pipeline_keeps_the_answers_of_nests_with_dependences(seed):
    dependent_nests.compare(seed, device="gpu" if seed % 4 == 0 else "cpu", check=seed % 4 == 1)


@pytest.mark.parametrize("seed", range(6))
def test_a_pipeline_keeps_the_answers_of_parallel_nests(seed):
    nest = make_nest(seed)
    passes = [each for each in make_pipeline(seed, min(nest.expected.ndim, 3)) if each != "unroll"]
    program, applied = legal_part(nest.source, ["tile{sizes=3}", *passes])
    assert applied and program.run(*nest.arguments).dispatches
    np.testing.assert_array_equal(nest.arguments[0], nest.expected)


@pytest.mark.parametrize("seed", range(2))
def test_a_pipeline_keeps_the_answers_of_loops_in_every_spelling(seed):
    source, finals = random_loops.make_case(seed).source, []
    steps = ["tile{sizes=2}", "interchange", "distribute", "fuse", "unroll{factor=2}", "gpu-map"]
    for program in (
        kernelpad.compile(source),
        legal_part(source, Random(seed).sample(steps, 4))[0],
    ):
        result = program.run(*(arrays := random_loops.arguments()), random_loops.N, device="cpu")
        finals.append(np.concatenate([*map(np.ravel, arrays), result.results]))
    np.testing.assert_array_equal(*finals)


@pytest.mark.parametrize(
    ("source", "passes", "loops"),
    [
        (in_place("%a[%i - 1, %j - 1]"), "interchange", "j i"),
        (in_place("%a[%i - 1, %j]"), "tile{sizes=4,3}", "i_tile j_tile i j"),
        (in_place("%b[%j, %i]"), "tile{sizes=0,4}", "j_tile i j"),
        (
            in_place("%b[%j, %i]"),
            "tile{sizes=4,4},tile{sizes=2,2 loop=i}",
            "i_tile j_tile i_tile2 j_tile2 i j",
        ),
        (
            in_place("%a[%i, %j - 1]", "1 to affine_map<(i) -> (i)>(%i)"),
            "interchange{order=j,i}",
            "j i",
        ),
        (
            in_place("%b[%i, %j]", "affine_map<(i) -> (i)>(%i) to 12"),
            "tile{sizes=4,4},unroll",
            "i_tile j_tile i",
        ),
        (SKEWED, "tile{sizes=1,4}", "i j_tile j"),
        (SKEWED, "unroll{factor=4}", "i j j"),
        (SKEWED, "unroll{loop=i factor=5}", "i j j j j j"),
        (SKEWED, "gpu-map", "i"),
        (in_place("%b[%j, %i]"), "tile{sizes=5,4},gpu-map{blocks=2 threads=2,4}", "i"),
        (two_loops("%b[%i, 1]", "%a[%i - 1, 0]"), "fuse", "i"),
        (two_loops("%b[%i, 1]", "%a[%i, 0]", "} affine.for %i = 0 to 9 {"), "fuse", "i"),
        (two_loops("%b[%i - 1, 0]", "%b[%i, 1]", ""), "distribute", "i i"),
    ],
)
def test_builds_what_is_asked_for(source, passes, loops):
    assert counters(ir(source, passes)) == loops.split()
    kernelpad.compile(source).run(*(expected := grids()), device="cpu")
    kernelpad.compile(source, passes=passes).run(*(found := grids()), device="cpu")
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("source", "passes", "line", "why"),
    [
        (SKEWED, "interchange", 2, f"{BACKWARD} and a later one of the loop over %j on line 3"),
        (SKEWED, "tile{sizes=2,2}", 2, BACKWARD),
        (SKEWED, "gpu-map{loop=i}", 2, "line 4 reads what line 6 wrote one iteration earlier"),
        (in_place("%a[%i, %j - 1]"), "gpu-map{threads=2,2}", 3, "%j on line 3 is not parallel"),
        (CHOSEN, "interchange", 2, "%w and %a may share memory"),
        (PASSED, "tile{sizes=2,2}", 2, "%b and %a may share memory"),
        (PREFIXES, "interchange", 2, "passes %outer on"),
        (PRINTING, "interchange", 2, "it prints"),
        (two_loops("%b[%i, 1]", "%a[%i + 1, 0]"), "fuse", 2, "line 6 reads what line 4 wrote in a"),
        (two_loops("%b[%i - 1, 0]", "%a[%i, 0]", ""), "distribute", 2, "line 3 reads what line 7"),
        (folding("arith.subi %x, %sum", "i32"), "interchange", 2, "passes %outer on"),
        (folding("arith.mulf %x, %sum"), "tile{sizes=2,2}", 2, "its product keeps its order"),
        (SKEWED, "tile{sizes=2,2,2}", 2, "%j on line 3 has no loop directly in it"),
        (in_place("%b[%i, %j]", f"0 to {2**63 - 2}"), "tile{sizes=0,3}", 3, "the largest index"),
        (SKEWED, "unroll{loop=k}", None, "The loops are: %i on line 2, %j on line 3"),
        (SKEWED, "unroll{factor=100000}", 3, "the limit of 20,000 ops"),
    ],
)
def test_refuses_with_the_reason(source, passes, line, why):
    with pytest.raises(kernelpad.KernelpadError, match=re.escape(why)) as refusal:
        kernelpad.compile(source, passes=passes)
    assert refusal.value.diagnostic.line == line


def test_reorders_a_sum_unless_floats_are_strict():
    source, numbers = folding("arith.addf %x, %sum"), np.arange(63, dtype="f").reshape(9, 7)
    passes = "tile{sizes=4,4},interchange,unroll{factor=3}"
    assert kernelpad.compile(source, passes=passes).run(numbers, 1).value == numbers.sum() + 1
    with pytest.raises(kernelpad.KernelpadError, match="as floats are strict"):
        kernelpad.compile(source, passes=passes, float="strict")


def test_the_order_that_was_built_is_the_order_that_runs():
    def mapping(passes):
        found = kernelpad.compile(in_place("%b[%i, %j]"), passes=passes).explanations
        return [each.text.removeprefix("parallel: mapped to ") for each in found]

    assert mapping("") == mapping("keep-loops") == ["y", "x"]
    assert mapping("interchange") == ["x", "y"]
    assert mapping("tile{sizes=8,8}")[1].startswith("blocks along x; mapped to threads along x")
    serial = in_place("%a[%i - 1, %j]")
    launches = [kernelpad.compile(serial, passes=p).run().dispatches for p in ("", "keep-loops")]
    assert launches == [1, 10]


def test_a_loop_that_a_users_pass_moves_runs_as_it_stands():
    class Swap(ModulePass):
        name = "swap"

        def apply(self, ctx, op):
            outer, inner = (each for each in op.walk() if isinstance(each, affine.ForOp))
            body = list(inner.body.ops)[:-1]
            for each in (*body, inner):
                each.detach()
            outer.body.block.insert_ops_before(body, outer.body.block.last_op)
            outer.parent.insert_op_before(inner, outer)
            outer.detach()
            inner.body.block.insert_op_before(outer, inner.body.block.last_op)

    found = kernelpad.compile(in_place("%b[%i, %j]"), passes=Swap).explanations
    assert [each.text[-1] for each in found] == ["x", "y"]


def test_an_empty_range_launches_nothing():
    source = in_place("%b[%i, %j]", "1 to %n").replace(") {", ", %n: index) {", 1)
    program, arrays = kernelpad.compile(source, passes="gpu-map"), grids()
    assert [program.run(*arrays, n).dispatches for n in (-3, 1, 2)] == [0, 0, 1]


@pytest.mark.parametrize("passes", ["tile{sizes=4}", "unroll{factor=4}", "gpu-map"])
def test_a_range_at_the_largest_index_is_refused_and_never_miscounted(passes):
    source = """func.func @main(%count: memref<i32>, %from: index, %to: index, %by: index) {
      %one = arith.constant 1 : i32
      scf.parallel (%i) = (%from) to (%to) step (%by) {
        %old = memref.atomic_rmw addi %one, %count[] : (i32, memref<i32>) -> i32
      }
      return
    }"""
    program, count = kernelpad.compile(source, passes=passes), np.zeros((), np.int32)
    program.run(count, -3, 10, 2)
    assert count == 7
    for bounds in ((2**63 - 7, 2**63 - 1, 1), (0, 10, 2**62 + 1)):
        with pytest.raises(kernelpad.KernelpadError, match=r"3:.*too large for its pipeline"):
            program.run(count, *bounds)


def test_an_ordinary_range_of_any_length_needs_no_assertion():
    source = in_place("%b[%i, %j]", "affine_map<(i) -> (i + 1)>(%i) to %n").replace(
        "to 11", "to %n"
    )
    source = source.replace(") {", ", %n: index) {", 1)
    assert "cf.assert" not in ir(source, "tile{sizes=4,4},unroll{factor=2},gpu-map")


def test_arrays_that_were_taken_to_be_distinct_may_not_overlap():
    source, (a, _) = in_place("%b[%i - 1, %j + 1]"), grids()
    for program in (
        kernelpad.compile(source, passes="interchange"),
        kernelpad.compile(ir(source, "gpu-map")),
    ):
        with pytest.raises(kernelpad.KernelpadError, match="%a and %b share memory"):
            program.run(a, a)
    kernelpad.compile(source).run(*[expected := a.copy()] * 2)
    kernelpad.compile(source, passes="unroll").run(a, a)
    np.testing.assert_array_equal(a, expected)
