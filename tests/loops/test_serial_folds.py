"""A product, and a maximum or minimum by compare and select, keep the serial loop's answer."""

import operator

import numpy as np
import pytest

import kernelpad

TYPES = {"f32": np.float32, "f64": np.float64}
LOOP = """func.func @fold(%a: memref<?x?xT>, %init: T) -> T {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %a, %c0 : memref<?x?xT>
  %columns = memref.dim %a, %c1 : memref<?x?xT>
  %r = affine.for %i = 0 to %rows iter_args(%outer = %init) -> T {
    %q = affine.for %j = 0 to %columns iter_args(%s = %outer) -> T {
      %x = affine.load %a[%i, %j] : memref<?x?xT>
      COMBINE
      affine.yield %t : T
    }
    affine.yield %q : T
  }
  return %r : T
}"""
ON_TENSORS = """func.func @fold(%a: tensor<2x3000xT>, %init: tensor<2xT>) -> tensor<2xT> {
  %r = linalg.reduce ins(%a : tensor<2x3000xT>) outs(%init : tensor<2xT>) dimensions = [1]
    (%x: T, %s: T) {
      COMBINE
      linalg.yield %t : T
    }
  return %r : tensor<2xT>
}"""
ON_MEMREFS = """func.func @fold(%a: memref<2x3000xT>, %init: memref<2xT>) {
  linalg.reduce ins(%a : memref<2x3000xT>) outs(%init : memref<2xT>) dimensions = [1]
    (%x: T, %s: T) {
      COMBINE
      linalg.yield %t : T
    }
  return
}"""


def compiled(template, combine, type="f32"):
    return kernelpad.compile(template.replace("COMBINE", combine).replace("T", type))


def select(predicate, a, b):
    """The text, and the same in Python."""

    def step(s, x):
        first, second = ({"%s": s, "%x": x}[name] for name in (a, b))
        is_unordered = predicate[0] == "u" and np.isnan([s, x]).any()
        return first if is_unordered or getattr(operator, predicate[1:])(first, second) else second

    text = f"%c = arith.cmpf {predicate}, {a}, {b} : T\n%t = arith.select %c, {a}, {b} : T"
    return text, step


def serial(step, init, terms):
    for x in terms.flat:
        init = step(init, x)
    return init


def assert_same(found, expected):
    assert [repr(float(x)) for x in np.ravel(found)] == [repr(float(x)) for x in np.ravel(expected)]


@pytest.mark.parametrize(
    ("predicate", "a", "b", "type"),
    [
        ("ogt", "%x", "%s", "f32"),
        ("oge", "%x", "%s", "f64"),
        ("ogt", "%s", "%x", "f32"),
        ("ole", "%s", "%x", "f32"),
        ("ult", "%s", "%x", "f32"),
        ("ule", "%x", "%s", "f32"),
    ],
)
def test_a_select_keeps_the_zero_that_the_serial_loop_does(predicate, a, b, type):
    combine, step = select(predicate, a, b)
    program, random = compiled(LOOP, combine, type), np.random.default_rng(0)
    beaten = -1.0 if predicate[1] == "g" else 1.0
    for trial in range(16):
        choices = [0.0, -0.0, beaten, beaten, np.nan][2 * (trial % 5 == 4) : 4 + trial % 2]
        terms = random.choice(choices, (7, 50)).astype(TYPES[type])
        init = random.choice([beaten, beaten, 0.0, -0.0]).item()
        result = program.run(terms, init, **({"device": "cpu"} if trial > 11 else {}))
        assert_same(result.results, serial(step, init, terms))
        assert result.dispatches or trial > 11


def reduced(template, program, terms, init):
    result = program.run(terms, init := init.copy())
    return (result.results[0] if template is ON_TENSORS else init), result.dispatches


@pytest.mark.parametrize("template", [ON_TENSORS, ON_MEMREFS], ids=["tensors", "memrefs"])
@pytest.mark.parametrize("predicate", ["ogt", "oge"])
def test_a_linalg_maximum_keeps_its_zero_and_its_tree(template, predicate):
    combine, step = select(predicate, "%x", "%s")
    terms, init = np.full((2, 3000), -1, np.float32), np.full(2, -5, np.float32)
    terms[0, [700, 701, 2999]], terms[1, [255, 256, 2900]] = (-0.0, 0, 0), (0, 0, -0.0)
    found, _ = reduced(template, program := compiled(template, combine), terms, init)
    assert_same(found, [serial(step, -5, row) for row in terms])
    assert any("parallel tree" in each.text for each in program.explanations)


@pytest.mark.parametrize("template", [ON_TENSORS, ON_MEMREFS], ids=["tensors", "memrefs"])
def test_a_linalg_product_does_not_overflow_on_the_way(template):
    terms = np.tile(np.float32([2.0**40, 2.0**-40]), (2, 1500))
    program = compiled(template, "%t = arith.mulf %s, %x : T")
    assert reduced(template, program, terms, np.float32([3, 5]))[0].tolist() == [3, 5]


def test_a_product_keeps_its_order_unless_fastmath_frees_it():
    plain, fast = (
        compiled(LOOP, f"%t = arith.mulf %s, %x {flags} : T") for flags in ("", "fastmath<reassoc>")
    )
    assert plain.run(np.tile(np.float32([2.0**60, 2.0**-60]), (9, 300)), 3).results == (3,)
    assert plain.run(np.float32([[2.0**100, 2.0**100, 2.0**-100]]), 1).results == (np.inf,)
    assert {each.kind for each in fast.explanations} == {"reduction"}
    assert fast.run(np.float32([[2, 3], [4, 5]]), 2).results == (240,)


def test_a_sum_that_rounds_by_adding_and_taking_away_keeps_its_order():
    program = compiled(
        LOOP,
        """%magic = arith.constant 12582912.0 : T
        %sum = arith.addf %s, %x : T
        %up = arith.addf %sum, %magic : T
        %t = arith.subf %up, %magic : T""",
    )
    assert program.run(np.full((3, 100), 0.5, np.float32), 1).results == (2,)


ONE_ROW = """func.func @fold(%a: memref<?xT>, %init: T) -> T {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %a, %c0 : memref<?xT>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %init) -> T {
    %x = memref.load %a[%i] : memref<?xT>
    COMBINE
    scf.yield %t : T
  }
  return %r : T
}"""


@pytest.mark.parametrize("pairs", [0, 50, 70_000])
@pytest.mark.parametrize("is_static", [False, True])
def test_a_long_product_keeps_its_order_on_the_device(pairs, is_static):
    terms = np.float32([*[2.0**60, 2.0**-60] * pairs, 5])
    template = ONE_ROW.replace("?", str(terms.size)) if is_static else ONE_ROW
    result = compiled(template, "%t = arith.mulf %s, %x : T").run(terms, 3)
    assert result.results == (15,)
    assert result.dispatches >= terms.size // 60_000 + (not is_static)


def test_a_product_that_reads_no_array_is_left_to_the_host():
    source = ONE_ROW.replace("memref.load %a[%i] : memref<?xT>", "arith.constant -1.0 : T")
    result = compiled(source, "%t = arith.mulf %s, %x : T").run(np.zeros(2001, np.float32), 3)
    assert (result.results, result.dispatches) == ((-3,), 0)


@pytest.mark.parametrize("turns", ["%n", "%many"])
def test_a_few_threads_with_long_loops_are_left_to_the_host(turns):
    program = kernelpad.compile(f"""func.func @main(%a: memref<4xi32>, %n: index) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %many = arith.constant 1200000 : index
      %c3 = arith.constant 3 : i32
      affine.for %i = 0 to 4 {{
        affine.for %twice = 0 to 2 {{
          scf.for %t = %c0 to {turns} step %c1 {{
            %x = memref.load %a[%i] : memref<4xi32>
            %y = arith.muli %x, %c3 : i32
            %z = arith.xori %y, %x : i32
            memref.store %z, %a[%i] : memref<4xi32>
          }}
        }}
      }}
      return
    }}""")
    # Its lowest set bit moves up by one at each turn.
    assert program.run(a := np.int32([1, 2, 3, 4]), 1_200_000).dispatches == 0 and not a.any()
