"""Ops answer for themselves, and xDSL's own tools work on them."""

import numpy as np
import pytest
from xdsl.dialects import arith, get_all_dialects
from xdsl.dialects.builtin import IntegerType, f32
from xdsl.dialects.linalg import ops as linalg
from xdsl.dialects.linalg.attrs import IteratorType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import IRDLOperation, OptionalDef
from xdsl.pattern_rewriter import PatternRewriteWalker, RewritePattern, op_type_rewrite_pattern
from xdsl.traits import MemoryEffect, get_effects, is_speculatable
from xdsl.transforms.dead_code_elimination import DeadCodeElimination

import kernelpad
from kernelpad.ir import traits
from kernelpad.ir.builder import kind_of, walk
from kernelpad.ir.dialects import vector
from kernelpad.ir.dialects.registry import DIALECTS, internal_dialect, new_context, ops_of
from kernelpad.ir.scalars import evaluators
from kernelpad.ir.unit import Options
from kernelpad.read.dump import dump
from kernelpad.read.program import read
from tests.programs import PROGRAMS

READ = [kind for dialect in DIALECTS for kind in ops_of(dialect).values()]
OURS = [
    *(kind for kind in READ if issubclass(kind, IRDLOperation)),  # The rest are read as other ops.
    *vector.INTERNAL_OPS,
    *internal_dialect().operations,
]
THEIRS = {
    kind.name: kind
    for name, load in get_all_dialects().items()
    if name in DIALECTS
    for kind in load().operations
}

# Ops with the name of one of xDSL's that are no subclass of it, and why.
STRANGERS = {
    "its types stay opaque text, where xDSL's accessors promise llvm's own": [
        kind for kind in ops_of("llvm").values() if kind.name in THEIRS and kind in OURS
    ],
    "xDSL's has no strides, and needs segment sizes that MLIR's lacks": [
        kind_of("memref.dma_start")
    ],
    "xDSL's must have an operand, and has neither text nor punctuation": [vector.PrintOp],
    "the scheduler's four-lane ops load with the page, which xDSL's vector dialect would slow": [
        *(vector.LoadOp, vector.StoreOp, vector.BroadcastOp, vector.ExtractOp, vector.ShuffleOp)
    ],
}
# Accessors of xDSL's that do not give its attribute, and why.
OTHER_ACCESSORS = {
    "ours is the kind's name, and `number` has the attribute": [("memref.atomic_rmw", "kind")],
    "it is None where the text is from a release that lacked it": [
        ("tensor.expand_shape", "static_output_shape"),
        ("vector.extract", "static_position"),
    ],
}


def parse(text):
    return read(text, Options())[0].module


def names_in(module):
    return [op.name for op in walk(module)]


def test_every_op_declares_its_effects():
    assert [kind.name for kind in OURS if not kind.has_trait(MemoryEffect)] == []


def test_an_op_with_one_of_xdsls_names_is_of_its_class():
    found = {kind for kind in OURS if not issubclass(kind, THEIRS.get(kind.name, object))}
    assert found == {kind for kinds in STRANGERS.values() for kind in kinds}


def flat(values):
    groups = ([each] if isinstance(each, SSAValue) else each or () for each in values)
    return [value for group in groups for value in group]


def test_xdsls_accessors_and_effects_work_on_every_op_of_the_programs():
    lacking = set()
    for op in (op for path in PROGRAMS for op in parse(path.read_text()).walk()):
        assert get_effects(op) is not None, op.name
        if not isinstance(op, theirs := THEIRS.get(op.name, ())):
            continue
        fields = theirs.get_irdl_definition()
        if not (op.name == "linalg.reduce" and len(op.operands) > 2):  # xDSL's takes one input.
            assert flat(getattr(op, n) for n, _ in fields.operands) == [*op.operands], op.name
        assert flat(getattr(op, n) for n, _ in fields.results) == [*op.results], op.name
        if op.regions:  # A named linalg op leaves its body implicit.
            assert all(getattr(op, n) is not None for n, _ in fields.regions), op.name
        for accessor, (name, place) in fields.accessor_names.items():
            field = (fields.properties if place == "property" else fields.attributes)[name]
            found = getattr(op, accessor)
            if not isinstance(found, Attribute) and not isinstance(field, OptionalDef):
                lacking.add((op.name, accessor))
    assert lacking == {each for listed in OTHER_ACCESSORS.values() for each in listed}


EFFECTS = """
memref.global @table : memref<4xf32> = dense<1.0>
func.func @f(%a: memref<4x4xf32>, %b: memref<4x4xf32>, %t: tensor<4x4xf32>, %i: index) {
  %two = arith.constant 2 : index
  %halved = arith.divsi %i, %two : index
  %risky = arith.remui %two, %i : index
  %row = memref.subview %a[1, 0] [1, 4] [1, 1] : memref<4x4xf32> to memref<4xf32, strided<[1], offset: 4>>
  %new = memref.alloc() : memref<4x4xf32>
  %dead = linalg.matmul ins(%t, %t : tensor<4x4xf32>, tensor<4x4xf32>) outs(%t : tensor<4x4xf32>) -> tensor<4x4xf32>
  %unread = affine.load %a[0, 0] : memref<4x4xf32>
  linalg.matmul ins(%a, %a : memref<4x4xf32>, memref<4x4xf32>) outs(%b : memref<4x4xf32>)
  scf.for %k = %two to %i step %two {
    %x = memref.load %a[%k, %i] : memref<4x4xf32>
    memref.store %x, %new[%i, %k] : memref<4x4xf32>
  }
  memref.dealloc %new : memref<4x4xf32>
  %yes = arith.constant true
  cf.assert %yes, "no"
  vector.print str "done"
  return
}
"""  # noqa: E501


@pytest.fixture(scope="module")
def ops():
    return {(op.results[0].name_hint if op.results else op.name): op for op in walk(parse(EFFECTS))}


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("dead", set()),
        ("row", set()),
        ("new", {"ALLOC new"}),
        ("linalg.matmul", {"READ a", "READ b", "WRITE b"}),
        ("scf.for", {"READ a", "WRITE new"}),
        ("memref.dealloc", {"FREE new"}),
    ],
)
def test_effects_name_their_arrays(ops, name, wanted):
    assert {f"{e.kind.name} {e.value.name_hint}" for e in get_effects(ops[name])} == wanted


def test_the_quick_questions(ops):
    a = ops["row"].operands[0]
    assert traits.is_view(ops["row"])
    assert traits.view_source(ops["row"].results[0]) is a
    assert traits.view_source(a) is None
    assert [traits.is_pure(ops[n]) for n in ("risky", "row", "x")] == [True, False, False]
    assert [traits.only_reads(ops[n]) for n in ("dead", "linalg.matmul", "scf.for")] == [1, 0, 0]
    [store] = traits.accesses_of(ops["memref.store"])
    assert [value.name_hint for value in (store.array, *store.indices)] == ["new", "i", "k"]
    assert (store.reads, store.writes) == (False, True)
    deeds = [traits.ordered_deed(ops[n]) for n in ("cf.assert", "vector.print", "memref.store")]
    assert deeds == ["asserts", "prints", None]
    for name, faults in (("halved", False), ("risky", True), ("x", True), ("two", False)):
        assert traits.may_fault(ops[name]) == faults != is_speculatable(ops[name])


def test_xdsls_dce_removes_what_is_dead_and_nothing_else():
    module = parse(EFFECTS)
    DeadCodeElimination().apply(new_context(), module)
    assert names_in(module)[1:] == [
        *("memref.global", "func.func", "arith.constant", "memref.alloc", "linalg.matmul"),
        *("scf.for", "memref.load", "memref.store", "scf.yield", "memref.dealloc"),
        *("arith.constant", "cf.assert", "vector.print", "func.return"),
    ]


@pytest.mark.parametrize("name", [name for name in ops_of("arith") if traits.combiner_named(name)])
def test_a_combiners_identity_changes_no_term(name):
    is_float = name.endswith("f")
    type = f32 if is_float else IntegerType(8)
    [zero] = arith.ConstantOp.create(result_types=[type]).results
    [combine] = evaluators(kind_of(name).create(operands=[zero, zero], result_types=[type]))
    identity = traits.combiner_named(name).identity(type)
    for term in [-0.0, 0.0, 1.5, -np.inf, np.inf, np.nan] if is_float else [-128, -1, 0, 1, 127]:
        assert repr(combine(identity, term)) == repr(combine(term, identity)) == repr(term)


class SubtractInSums(RewritePattern):
    """Written for xDSL alone."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: linalg.GenericOp, rewriter):
        is_sum = IteratorType.REDUCTION in [kind.data for kind in op.iterator_types]
        if is_sum and op.get_static_loop_ranges() == (3,) and len(op.inputs) == len(op.res):
            for add in [each for each in op.body.ops if isinstance(each, arith.AddfOp)]:
                rewriter.replace(add, arith.SubfOp(add.lhs, add.rhs))


def test_a_pattern_written_for_xdsl_rewrites_what_we_parse():
    module = parse("""
    func.func @f(%x: tensor<3xf32>, %start: tensor<f32>) -> tensor<f32> {
      %sum = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
          iterator_types = ["reduction"]} ins(%x : tensor<3xf32>) outs(%start : tensor<f32>) {
      ^bb0(%term: f32, %total: f32):
        %next = arith.addf %total, %term : f32
        linalg.yield %next : f32
      } -> tensor<f32>
      return %sum : tensor<f32>
    }""")
    PatternRewriteWalker(SubtractInSums()).rewrite_module(module)
    run = kernelpad.compile(dump(module)).run(np.float32([1, 2, 4]), np.array(10, "f4"))
    assert run.results == (3,)
