"""The StableHLO that JAX does not print. XLA compiles the same text, and gives the answers."""

import jax
import numpy as np
import pytest
from jax.extend.backend import get_backend, get_compile_options

import kernelpad
from tests.cases.jax_functions import normal
from tests.support.jax_answers import assert_agrees

ALIASES = """!m = tensor<2x3xf32>
!v = tensor<3xf32>
!s = tensor<f32>
"""


def program(body, results="!m"):
    return f"{ALIASES}func.func @main(%x: !m, %v: !v) -> ({results}) {{\n{body}\n}}"


def by_xla(text, *arguments):
    backend = get_backend("cpu")
    loaded = backend.compile_and_load(text, backend.devices()[:1], get_compile_options(1, 1))
    return loaded.execute([*map(jax.device_put, arguments)])


PROGRAMS = {
    "map, dot and broadcast": program(
        """
  %wide = stablehlo.broadcast %v, sizes = [2] : (!v) -> !m
  %y = "stablehlo.map"(%x, %wide) ({
  ^bb0(%a: !s, %b: !s):
    %c = stablehlo.atan2 %a, %b : !s
    stablehlo.return %c : !s
  }) {dimensions = array<i64: 0, 1>} : (!m, !m) -> !m
  %z = stablehlo.dot %y, %v : (!m, !v) -> tensor<2xf32>
  return %z : tensor<2xf32>""",
        "tensor<2xf32>",
    ),
    "batch norms": program(
        """
  %y:3 = "stablehlo.batch_norm_training"(%x, %v, %v) {epsilon = 0.1 : f32, feature_index = 1 : i64}
      : (!m, !v, !v) -> (!m, !v, !v)
  %z = "stablehlo.batch_norm_inference"(%y#0, %v, %v, %y#1, %y#2)
      {epsilon = 0.1 : f32, feature_index = 1 : i64} : (!m, !v, !v, !v, !v) -> !m
  %g:3 = "stablehlo.batch_norm_grad"(%x, %v, %y#1, %y#2, %z)
      {epsilon = 0.1 : f32, feature_index = 1 : i64} : (!m, !v, !v, !v, !m) -> (!m, !v, !v)
  return %g#0, %g#1, %g#2 : !m, !v, !v""",
        "!m, !v, !v",
    ),
    "CHLO's broadcasts": program("""
  %y = chlo.broadcast_multiply %x, %v : (!m, !v) -> !m
  %less = chlo.broadcast_compare %y, %v {comparison_direction = #chlo<comparison_direction LT>,
      broadcast_dimensions = array<i64: 1>} : (!m, !v) -> tensor<2x3xi1>
  %two = "chlo.constant_like"(%v) {value = 2.0 : f32} : (!v) -> !v
  %z = chlo.broadcast_select %less, %y, %two : (tensor<2x3xi1>, !m, !v) -> !m
  return %z : !m"""),
    "a reversed window": program(
        """
  %image = stablehlo.reshape %x : (!m) -> tensor<1x6x1xf32>
  %taps = stablehlo.reshape %v : (!v) -> tensor<3x1x1xf32>
  %y = stablehlo.convolution(%image, %taps) dim_numbers = [b, 0, f]x[0, i, o]->[0, f, b],
      window = {reverse = [true]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
      : (tensor<1x6x1xf32>, tensor<3x1x1xf32>) -> tensor<4x1x1xf32>
  return %y : tensor<4x1x1xf32>""",
        "tensor<4x1x1xf32>",
    ),
    "Philox with a long state": program(
        """
  %state = stablehlo.constant dense<[3, 18446744073709551615, 9]> : tensor<3xui64>
  %next, %bits = stablehlo.rng_bit_generator %state, algorithm = PHILOX
      : (tensor<3xui64>) -> (tensor<3xui64>, tensor<9xui32>)
  %words = stablehlo.bitcast_convert %next : (tensor<3xui64>) -> tensor<3x2xui32>
  return %words, %bits : tensor<3x2xui32>, tensor<9xui32>""",
        "tensor<3x2xui32>, tensor<9xui32>",
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_computes_what_xla_does(name):
    arguments, compiled = (normal(2, 3), normal(3)), kernelpad.compile(PROGRAMS[name])
    answers = by_xla(PROGRAMS[name], *arguments)
    for device in ("gpu", "cpu"):
        assert_agrees(compiled.run(*arguments, device=device).results, answers)


def test_tuples_go_through_a_loop_as_they_once_could():
    text = program("""
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %start = stablehlo.tuple %zero, %x : tuple<tensor<i32>, !m>
  %end = stablehlo.while(%state = %start) : tuple<tensor<i32>, !m>
  cond {
    %i = stablehlo.get_tuple_element %state[0] : (tuple<tensor<i32>, !m>) -> tensor<i32>
    %three = stablehlo.constant dense<3> : tensor<i32>
    %more = stablehlo.compare LT, %i, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %i = stablehlo.get_tuple_element %state[0] : (tuple<tensor<i32>, !m>) -> tensor<i32>
    %y = stablehlo.get_tuple_element %state[1] : (tuple<tensor<i32>, !m>) -> !m
    %one = stablehlo.constant dense<1> : tensor<i32>
    %is_one = stablehlo.compare EQ, %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %z = "stablehlo.if"(%is_one) ({
      %square = stablehlo.multiply %y, %y : !m
      stablehlo.return %square : !m
    }, {
      %sum = stablehlo.add %y, %x : !m
      stablehlo.return %sum : !m
    }) : (tensor<i1>) -> !m
    %j = stablehlo.add %i, %one : tensor<i32>
    %next = stablehlo.tuple %j, %z : tuple<tensor<i32>, !m>
    stablehlo.return %next : tuple<tensor<i32>, !m>
  }
  %y = stablehlo.get_tuple_element %end[1] : (tuple<tensor<i32>, !m>) -> !m
  return %y : !m""")
    x = normal(2, 3)
    assert_agrees(kernelpad.compile(text).run(x, normal(3)).results, 4 * x * x + x)


def test_mhlo_and_the_older_attributes_mix_with_other_dialects():
    text = program(
        """
  %t = "mhlo.transpose"(%x) {permutation = dense<[1, 0]> : tensor<2xi64>} : (!m) -> tensor<3x2xf32>
  %e = math.exp %t : tensor<3x2xf32>
  %zero = mhlo.constant dense<0.0> : !s
  %sum = mhlo.reduce(%e init: %zero) applies mhlo.add across dimensions = [1]
      : (tensor<3x2xf32>, !s) -> !v
  return %sum : !v""",
        "!v",
    )
    x = normal(2, 3)
    assert_agrees(kernelpad.compile(text).run(x, normal(3)).results, np.exp(x).sum(0))


def test_the_deprecated_ops():
    text = program(
        """
  %at = stablehlo.constant dense<[[2, 0], [1, 9]]> : !at
  %all = "stablehlo.torch_index_select"(%x, %at) {dim = 1, batch_dims = 0}
      : (!m, !at) -> tensor<2x2x2xf32>
  %own = "stablehlo.torch_index_select"(%x, %at) {dim = -1, batch_dims = 1}
      : (!m, !at) -> tensor<2x2xf32>
  %sum = stablehlo.unary_einsum %x, config = "ab->b" : (!m) -> !v
  return %all, %own, %sum : tensor<2x2x2xf32>, tensor<2x2xf32>, !v""",
        "tensor<2x2x2xf32>, tensor<2x2xf32>, !v",
    )
    x, at = normal(2, 3), np.array([[2, 0], [1, 2]])
    results = kernelpad.compile(f"!at = tensor<2x2xi32>\n{text}").run(x, normal(3)).results
    assert_agrees(results, [x[:, at], np.take_along_axis(x, at, 1), x.sum(0)])


def test_an_entry_takes_and_gives_the_leaves_of_tuples():
    text = f"""{ALIASES}func.func @main(%pair: tuple<!v, tuple<!s>>) -> tuple<!s, !v> {{
      %v = stablehlo.get_tuple_element %pair[0] : (tuple<!v, tuple<!s>>) -> !v
      %inner = stablehlo.get_tuple_element %pair[1] : (tuple<!v, tuple<!s>>) -> tuple<!s>
      %s = stablehlo.get_tuple_element %inner[0] : (tuple<!s>) -> !s
      %w = stablehlo.negate %v : !v
      %both = stablehlo.tuple %s, %w : tuple<!s, !v>
      return %both : tuple<!s, !v>
    }}"""
    v, s = normal(3), np.array(2, "f4")
    assert_agrees(kernelpad.compile(text).run(v, s).results, [s, -v])


def test_a_function_that_is_followed_can_still_be_run():
    text = program("%y = call @twice(%x) : (!m) -> !m\nreturn %y : !m")
    text += (
        "func.func private @twice(%x: !m) -> !m {\n%y = stablehlo.add %x, %x : !m\nreturn %y : !m }"
    )
    x = normal(2, 3)
    assert_agrees(kernelpad.compile(text).run(x, entry="twice", check=True).results, 2 * x)


def test_a_recursive_function_stays_a_call():
    text = """func.func @main(%n: tensor<i32>) -> tensor<i32> {
      %r = "stablehlo.case"(%n) ({
        stablehlo.return %n : tensor<i32>
      }, {
        %one = stablehlo.constant dense<1> : tensor<i32>
        %less = stablehlo.subtract %n, %one : tensor<i32>
        %rest = func.call @main(%less) : (tensor<i32>) -> tensor<i32>
        %sum = stablehlo.add %rest, %n : tensor<i32>
        stablehlo.return %sum : tensor<i32>
      }) : (tensor<i32>) -> tensor<i32>
      return %r : tensor<i32>
    }"""
    assert kernelpad.compile(text).run(np.array(50, "i4")).results[0] == 1275


@pytest.mark.parametrize(
    ("op", "cause"),
    [
        ("stablehlo.add %x, %v : (!m, !v) -> !m", "mixes 2 axes with 1"),
        ("stablehlo.mul %x, %x : !m", "Did you mean stablehlo.multiply"),
        ("check.expect_eq %x, %x : !m", "Delete these lines"),
        ("stablehlo.and %x, %x : !m", "not defined for f32"),
        ("stablehlo.negate %x, %x : !m", "operands must number 1, not 2"),
        ("stablehlo.transpose %x, dims = [1, 0] : (!m) -> !m", "gives tensor<3x2xf32> where"),
        ("stablehlo.transpose %x, dims = [0, 0] : (!m) -> !m", "must be different axes"),
        ("stablehlo.reshape %v : (!v) -> !m", "sizes 3 and 6"),
        ("stablehlo.slice %x [0:2, 1:4] : (!m) -> !m", "outside its operand"),
        ("stablehlo.slice %x [0:2] : (!m) -> !m", "attributes do not fit"),
        ("stablehlo.dot_general %x, %x, contracting_dims = [1] x [0] : (!m, !m) -> !m", "3 and 2"),
        ('"stablehlo.broadcast_in_dim"(%v) : (!v) -> !m', "lacks the attribute broadcast_dim"),
        ("stablehlo.gather %x, %v : (!m, !v) -> !m", "only the generic form"),
        ("stablehlo.custom_call @cusolver_getrf_ffi(%x) : (!m) -> !m", "for the CPU"),
        ('"stablehlo.all_gather"(%x) {all_gather_dim = 0} : (!m) -> !m', "across devices"),
    ],
)
def test_an_op_that_cannot_run_is_refused_on_its_line(op, cause):
    with pytest.raises(kernelpad.KernelpadError, match=cause) as refusal:
        kernelpad.compile(program(f"%y = {op}\nreturn %y : !m"))
    assert refusal.value.diagnostic.line == 5
