"""Arguments' names and lines of Python, from `loc(...)`."""

import numpy as np
import pytest

import kernelpad
from kernelpad.compiler import lower_text
from kernelpad.read.locations import Locations

SCALE = """#x = loc("x")
func.func @main(%arg0: tensor<4xf32> loc(#x), %arg1: tensor<f32> {a = [1, 2]} loc(#late))
    -> (tensor<4xf32> {jax.result_info = "result['y']"}) {
  %k = tensor.extract %arg1[] : tensor<f32> loc(unknown)
  %0 = linalg.map ins(%arg0 : tensor<4xf32>) outs(%arg0 : tensor<4xf32>) (%a: f32, %o: f32) {
    %m = arith.mulf %a, %k : f32 loc("jit(f)/mul"(#inner))
    linalg.yield %m : f32 loc(unknown)
  } loc(#op)
  return %0 : tensor<4xf32> loc(unknown)
} loc(unknown)
#late = loc("p['gr\\C3\\B6\\C3\\9Fe']")
#file = loc("/home/me/model.py":12:4 to :30)
#layer = loc("layer"(#file))
#inner = loc("other"("/home/me/model.py":3:1))
#flax = loc("Dense.__call__"("/venv/lib/site-packages/flax/linear.py":99:0))
#op = loc("jit(f)/mul"(callsite(#flax at callsite(#layer at "<module>"("run.py":1:0)))))
"""
FROM = " (from /home/me/model.py:12, in layer)"


def names(*arguments):
    text = f"func.func @main({', '.join(arguments)}) {{ return }}"
    return [parameter.name for parameter in lower_text(text).entry(None).parameters]


def test_arguments_go_by_their_names_and_by_position():
    program, x = kernelpad.compile(SCALE), np.arange(4, dtype=np.float32)
    for result in (
        program.run(x, 3),
        program.run(x=x, **{"p['größe']": 3.0}),
        program.run(arg0=x, arg1=np.float32(3)),
    ):
        np.testing.assert_array_equal(result.value, 3 * x)
    assert program.wgsl.isascii()
    with pytest.raises(TypeError, match=r"no option y.*x, p"):
        program.run(y=x)
    with pytest.raises(TypeError, match="x is given twice"):
        program.run(x, x=x)


def test_only_a_number_gives_way_and_only_to_a_name_of_its_own():
    strided = "memref<4x4xf32, affine_map<(i, j) -> (i, j)>>"
    assert names(f'%arg0: {strided} loc("a")', '%u: f32 loc("b")', "%arg2: f32") == [
        "a",
        "u",
        "arg2",
    ]
    assert names("%arg0: f32", '%arg1: f32 loc("y"("f.py":1:2))') == ["arg0", "y"]
    assert names('%arg0: f32 loc("a")', '%arg1: f32 loc("a")') == ["arg0", "arg1"]
    assert names('%arg0: f32 loc("arg1")', '%arg1: f32 loc("0")') == ["arg0", "arg1"]
    assert names('%arg0: f32 loc("u")', "%u: f32") == ["arg0", "u"]
    assert names('%arg0: f32 loc("in.mlir":1:2)', '%arg1: f32 loc("a\\1B[2J")') == ["arg0", "a?[2J"]


def test_an_export_with_dynamic_shapes_has_its_names_one_call_down():
    text = """func.func @main(%arg0: f32 loc(unknown)) {
      %n = arith.constant 1 : i32
      call @_wrapped_jax_export_main(%n, %arg0) : (i32, f32) -> ()
      return
    }
    func.func private @_wrapped_jax_export_main(%arg0: i32, %arg1: f32 loc("x")) { return }"""
    assert lower_text(text).entry(None).parameters[0].name == "x"


def test_explanations_and_refusals_name_the_users_innermost_frame():
    assert [e.text.endswith(FROM) for e in kernelpad.compile(SCALE).explanations] == [True]
    with pytest.raises(kernelpad.KernelpadError) as refusal:
        kernelpad.compile(SCALE.replace("linalg.map", "linalg.mop"))
    assert refusal.value.diagnostic.line == 5
    assert refusal.value.diagnostic.message.endswith(FROM)


@pytest.mark.parametrize(
    ("text", "frame"),
    [
        ('a loc(fused<"m">["x.mlir":1:1, "f"("a.py":2:0)])', "a.py:2, in f"),
        ('a loc("jit(f)/add"("a.py":2:0))', "a.py:2"),
        ('a loc("f"("<stdin>":2:0))', "<stdin>:2, in f"),
        ('a loc("<stdin>":2:0)', "None"),
        ('a loc("f"("/site-packages/b.py":7:0))', "/site-packages/b.py:7, in f"),
        ('while(%a)\n cond {\n b loc("b.py":1:1)\n} do {\n} loc("a.py":2:0)', "a.py:2"),
        ('a "loc(\\"no.py\\":1:1)" // loc("no.py":1:1)', "None"),
        ("a loc(#a)\n#a = loc(#b)\n#b = loc(callsite(#a at #a))", "None"),
        ("a loc(#missing", "None"),
    ],
)
def test_each_kind_of_location(text, frame):
    assert str(Locations(text).frame_of(1)) == frame


def test_an_op_without_a_frame_has_that_of_the_call():
    text = """func.func @main() {
      call @relu() loc("f"("a.py":5:0))
    }
    func.func private @relu() {
      max loc("max")
      call @relu() loc(unknown)
    }"""
    assert str(Locations(text).frame_of(5)) == "a.py:5, in f"


def test_each_part_has_its_own_aliases():
    part = 'func.func @main() {{\n  return loc(#a)\n}}\n#a = loc("{}.py":1:0)\n'
    found = Locations(f"{part.format('one')}// -----\n{part.format('two')}").frames()
    assert [(line, frame.file) for line, frame in found] == [(2, "one.py"), (7, "two.py")]


def test_aliases_that_double_at_each_of_many_levels_are_resolved_once():
    levels = "".join(f"#a{n} = loc(callsite(#a{n + 1} at #a{n + 1}))\n" for n in range(5000))
    deep = f'b loc({"callsite(" * 5000}"b.py":2:0{")" * 5001}'
    found = Locations(f'a loc(#a0)\n{deep}\n{levels}#a5000 = loc("a.py":1:0)')
    assert [str(found.frame_of(line)) for line in (1, 2)] == ["a.py:1", "b.py:2"]
