"""Bound arguments: what a text may declare, what the page offers, and how calls move on."""

import gc

import numpy as np
import pytest

import kernelpad
from kernelpad.calls.local import LocalRun
from kernelpad.calls.motion import Motion
from kernelpad.compiler import compile_text, lower_text
from kernelpad.runtime.buffers import Buffer
from kernelpad.runtime.steps import complete
from kernelpad.specialize.entry import builds_of
from kernelpad.tune.tuner import Tuner

T = "tensor<4x5xf32>"
START = np.arange(20, dtype=np.float32).reshape(4, 5)
DEVICES = pytest.mark.parametrize("where", ["gpu", "cpu"])


def bound(source):
    return f'{{kernelpad.bind = "{source}"}}'


def play(text, calls, *given, where, binds=None, live=()):
    """The arguments and results after so many calls."""
    program = compile_text(text)
    with LocalRun(program, program.entry(None), given, where=where) as run:
        motion = Motion(run.session, binds)
        for _ in range(calls):
            complete(motion.call(dict(live)))
        return run.everything()


FIBONACCI = f"""
func.func @main(%a: {T} {bound("result0")}, %b: {T} {bound("result1")}) -> ({T}, {T}) {{
  %c = arith.addf %a, %b : {T}
  return %b, %c : {T}, {T}
}}"""


@DEVICES
def test_results_feed_back(where):
    found = play(FIBONACCI, 6, START, START, where=where)
    np.testing.assert_array_equal(found["result0"], 13 * START)
    np.testing.assert_array_equal(found["result1"], 21 * START)
    np.testing.assert_array_equal(found["arg1"], 21 * START)


@DEVICES
@pytest.mark.parametrize(
    ("binds", "a", "b"),
    [
        ({0: "result1", 1: "result0"}, 5, 1),
        ({1: "result1"}, 1, 5),
        ({0: "result1"}, 5, 1),
        ({0: "result1", 1: "result1"}, 16, 16),
        ({}, 1, 1),
    ],
)
def test_the_caller_may_bind_otherwise(where, binds, a, b):
    found = play(FIBONACCI, 4, START, START, where=where, binds=binds)
    np.testing.assert_array_equal([found["arg0"], found["arg1"]], [a * START, b * START])


@DEVICES
def test_a_memref_that_is_fed_shares_no_memory(where):
    """Not with a global, a constant or another argument, though the program stores to it."""
    text = f"""
    memref.global @kept : memref<2xf32> = dense<[1.0, 2.0]>
    func.func @main(%a: memref<2xf32> {bound("result0")}, %b: memref<2xf32> {bound("result1")},
                    %c: memref<2xf32>) -> (memref<2xf32>, memref<2xf32>) {{
      %c0 = arith.constant 0 : index
      %x = arith.constant 9.0 : f32
      memref.store %x, %a[%c0] : memref<2xf32>
      memref.store %x, %b[%c0] : memref<2xf32>
      %g = memref.get_global @kept : memref<2xf32>
      return %g, %c : memref<2xf32>, memref<2xf32>
    }}"""
    found = play(text, 3, *np.float32([[0, 0], [0, 0], [3, 4]]).copy(), where=where)
    assert [found[f"arg{at}"].tolist() for at in range(3)] == [[1, 2], [3, 4], [3, 4]]


@DEVICES
def test_views_constants_and_numbers_feed_back(where):
    text = f"""
    func.func @main(%u: tensor<3x3xf32> {bound("result0")}, %k: tensor<2xi32> {bound("result1")},
                    %n: i64 {bound("result2")}) -> (tensor<3x3xf32>, tensor<2xi32>, i64) {{
      %t = stablehlo.transpose %u, dims = [1, 0] : (tensor<3x3xf32>) -> tensor<3x3xf32>
      %c = stablehlo.constant dense<[5, 6]> : tensor<2xi32>
      %m = arith.addi %n, %n : i64
      return %t, %c, %m : tensor<3x3xf32>, tensor<2xi32>, i64
    }}"""
    found = play(text, 3, u := START[:3, :3].copy(), None, 3, where=where)
    np.testing.assert_array_equal(found["result0"], u.T)
    assert (found["arg1"].tolist(), found["result2"]) == ([5, 6], 24)


@DEVICES
def test_the_clock_and_the_pointer_reach_scalars_and_tensors_of_no_axes(where):
    types = ["f32", "tensor<f32>", "index", "tensor<ui8>", "i1", "tensor<i1>", "f16", "tensor<f64>"]
    sources = ["time"] * 2 + ["frame"] * 2 + ["pointer.down"] * 2 + ["pointer.x", "pointer.dy"]
    arguments = [
        f"%a{n}: {t} {bound(s)}" for n, (t, s) in enumerate(zip(types, sources, strict=True))
    ]
    text = f"""func.func @main({", ".join(arguments)}) -> ({", ".join(types)}) {{
      return {", ".join(f"%a{n}" for n in range(8))} : {", ".join(types)}
    }}"""
    found = play(text, 31, where=where, live={"pointer.down": 1, "pointer.dy": -0.25})
    assert [found[f"result{n}"].item() for n in range(8)] == [0.5, 0.5, 30, 30, 1, 1, 0.5, -0.25]
    first = kernelpad.compile(text).run(device=where)
    assert [np.asarray(each).item() for each in first.results] == [0] * 6 + [0.5, 0]
    assert not first.diagnostics


def test_a_result_whose_shape_turns_out_wrong_is_refused():
    text = f"""func.func @main(%a: tensor<4xf32> {bound("result0")}, %b: tensor<?xf32>)
        -> tensor<?xf32> {{ return %b : tensor<?xf32> }}"""
    with pytest.raises(kernelpad.KernelpadError, match=r"%a is a tensor<4xf32>.*shape \[16\]"):
        play(text, 1, where="cpu")


def test_a_long_play_compiles_once_and_keeps_nothing():
    program = compile_text(f"""
    func.func @main(%u: tensor<64xf32> {bound("result0")}, %t: f32 {bound("time")},
                    %n: index {bound("frame")}, %x: tensor<f32> {bound("pointer.x")})
        -> tensor<64xf32> {{
      %c64 = arith.constant 64 : index
      %v = tensor.generate {{
      ^bb0(%i: index):
        %j = arith.addi %i, %n : index
        %k = arith.remui %j, %c64 : index
        %old = tensor.extract %u[%k] : tensor<64xf32>
        %s = tensor.extract %x[] : tensor<f32>
        %push = arith.mulf %s, %t : f32
        %new = arith.addf %old, %push : f32
        tensor.yield %new : f32
      }} : tensor<64xf32>
      return %v : tensor<64xf32>
    }}""")
    with LocalRun(program, program.entry(None), [np.zeros(64, np.float32)]) as run:
        motion, machine, held = Motion(run.session), run.session.machine, []
        for _ in range(2):
            for _ in range(300):
                complete(motion.call())
            buffers = gc.collect(), sum(type(each) is Buffer for each in gc.get_objects())
            held.append((machine.memory.held_bytes, buffers[1]))
        assert held[0] == held[1] and builds_of(program, 0).uses == 1
        assert run.session.arguments[0].buffer.only_on_device
        np.testing.assert_allclose(run.everything()["result0"], 599 * 300 / 120, rtol=1e-5)


@pytest.mark.parametrize(
    ("type", "source", "message"),
    [
        (
            T,
            '"result2"',
            "%a is bound to result2, but the last result is result1. Bind it to result0",
        ),
        (T, '"result1"', f"%a is bound to result1, a f32, but it is a {T}. Bind it to result0"),
        ("tensor<4xf32>", '"result0"', "Return a tensor<4xf32> for it"),
        (T, '"time"', f"a {T} cannot hold. Make it an f32 or a tensor<f32>"),
        ("i32", '"pointer.x"', "cannot hold. Make it an f32"),
        ("f32", '"pointer_x"', 'Did you mean "pointer.x"?'),
        ("f32", "0", 'kernelpad.bind takes "result0", "result1" and so on, or one of "time"'),
    ],
)
def test_a_bad_declaration_is_refused(type, source, message):
    text = f"""
    func.func @main(%a: {type} {{kernelpad.bind = {source}}}, %b: {T}, %c: f32) -> ({T}, f32) {{
      return %b, %c : {T}, f32
    }}"""
    with pytest.raises(kernelpad.KernelpadError) as refusal:
        lower_text(text)
    assert message in refusal.value.diagnostic.message and refusal.value.diagnostic.line == 2


S, V, M = "tensor<f32>", "tensor<4xf32>", "tensor<4x4xf32>"
LOSS = f"""
  %zero = stablehlo.constant dense<0.0> : {S}
  %sum = stablehlo.reduce(%v init: %zero) applies stablehlo.add across dimensions = [0]
    : ({V}, {S}) -> {S}
  %loss = stablehlo.multiply %rate, %sum : {S}
  %b2 = stablehlo.subtract %b, %loss : {S}
  %w2 = stablehlo.negate %w : {M}
  %v2 = stablehlo.negate %v : {V}
"""
TYPES = {"w": M, "x": M, "w2": M, "v": V, "v2": V}


@pytest.mark.parametrize(
    ("arguments", "results", "offer"),
    [
        ("w v b rate x", "w2 v2 b2 loss", {"w": 0, "v": 1, "b": 2}),
        ("b w v rate x", "w2 v2 loss", {"w": 0, "v": 1}),
        ("rate x w v b", "loss w2 v2 b2", {"w": 1, "v": 2, "b": 3}),
        ("rate b w v", "b2", {"b": 0}),
        ("w x! v b rate", "w2", {"x": 0}),
        ("w v b rate", "loss", {}),
    ],
)
def test_the_offer_pairs_state_with_state(arguments, results, offer):
    """`!` marks an argument that JAX was told to reuse for the first result."""
    listed = [f"%{name}: {TYPES.get(name.rstrip('!'), S)}" for name in arguments.split()]
    listed = [e.replace("!", "") + " {tf.aliasing_output = 0 : i32}" * ("!" in e) for e in listed]
    types = ", ".join(TYPES.get(name, S) for name in results.split())
    returned = ", ".join(f"%{name}" for name in results.split())
    text = (
        f"func.func @main({', '.join(listed)}) -> ({types}) {{{LOSS} return {returned} : {types}}}"
    )
    entry = lower_text(text).entry(None)
    assert {entry.parameters[at].name: int(s[6:]) for at, s in entry.offer.items()} == offer


@pytest.mark.parametrize(
    "body",
    [
        "%0 = arith.addf %x, %dt : f32  %1 = arith.addf %v, %v : f32",
        "%a = arith.mulf %dt, %x : f32  %1 = arith.subf %v, %a : f32\n"
        "%b = arith.mulf %dt, %1 : f32  %0 = arith.addf %x, %b : f32",
    ],
)
def test_the_offer_takes_no_time_step_for_state(body):
    text = f"""func.func @main(%dt: f32, %x: f32, %v: f32) -> (f32, f32) {{
      {body}
      return %0, %1 : f32, f32
    }}"""
    assert lower_text(text).entry(None).offer == {1: "result0", 2: "result1"}


def test_a_tuned_call_moves_on_like_any_other():
    program = compile_text(FIBONACCI.replace("%b: ", f"%t: index {bound('frame')}, %b: "))
    with LocalRun(program, program.entry(None), [START, None, START]) as run:
        motion, tuner = Motion(run.session), Tuner(lambda _: None)
        complete(motion.call({}, lambda: tuner.call(run.session)))
        complete(motion.call())
        np.testing.assert_array_equal(run.everything()["result1"], 3 * START)
