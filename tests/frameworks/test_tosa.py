"""TOSA, against MLIR's own lowering of it."""

import re

import numpy as np
import pytest

import kernelpad
from tests.frameworks.tosa_cases import BYTES, CASES, dense, resize, type_of
from tests.support.mlir_tools import TO_LLVM, mlir_opt, mlir_runner

TO_LINALG = [
    "--pass-pipeline=builtin.module(func.func(tosa-infer-shapes,tosa-optional-decompositions,"
    "tosa-infer-shapes,tosa-to-scf,tosa-to-linalg-named,tosa-to-linalg),"
    "tosa-to-tensor,tosa-to-arith{include-apply-rescale=true},"
    "convert-math-to-llvm,convert-math-to-libm)"
]
EACH = pytest.mark.parametrize(
    "number", range(len(CASES)), ids=[f"{n}-{case.op}" for n, case in enumerate(CASES)]
)


def printing_call(number, case):
    lines = [
        f"%a{number}_{at} = arith.constant {dense(array)}"
        for at, array in enumerate(case.arguments)
    ]
    names = ", ".join(f"%a{number}_{at}" for at in range(len(lines)))
    types = f"({', '.join(map(type_of, case.arguments))}) -> ({', '.join(case.results)})"
    lines.append(f"%r{number}:{len(case.results)} = call @f{number}({names}) : {types}")
    for at, type in enumerate(case.results):
        item, name = ("f32" if "f32" in type else "i32"), f"{number}_{at}"
        wide = re.sub(r"\w\d+>", f"{item}>", type)
        lines += [
            f"%w{name} = tosa.cast %r{number}#{at} : ({type}) -> {wide}",
            f"%u{name} = tensor.cast %w{name} : {wide} to tensor<*x{item}>",
            f"call @printMemref{item.upper()}(%u{name}) : (tensor<*x{item}>) -> ()",
        ]
    return "\n".join(lines)


@pytest.fixture(scope="module")
def answers():
    text = "\n".join(
        [
            *(f"func.func private @printMemref{t.upper()}(tensor<*x{t}>)" for t in ("f32", "i32")),
            *(case.function(f"f{number}") for number, case in enumerate(CASES)),
            "func.func @main() {",
            *(printing_call(*each) for each in enumerate(CASES)),
            "return }",
        ]
    )
    printed = mlir_runner(mlir_opt(["--inline", *TO_LLVM], mlir_opt(TO_LINALG, text)))
    arrays = (
        np.array(re.findall(r"[-+.\w]+", data), float).reshape([*map(int, sizes.split(","))])
        for sizes, data in re.findall(r"sizes = \[(.*?)\].*data =([^U]*)", printed)
    )
    return [[next(arrays) for _ in case.results] for case in CASES]


@pytest.fixture(scope="module")
def generic_forms():
    """With the shapes that MLIR infers."""
    flags = ["--tosa-infer-shapes", "--mlir-print-op-generic", "--split-input-file"]
    return mlir_opt(flags, "\n// -----\n".join(case.function() for case in CASES)).split("// -----")


def check(text, case, wanted, **options):
    results = kernelpad.compile(text).run(*case.arguments, **options).results
    for found, answer in zip(results, wanted, strict=True):
        assert found.shape == answer.shape
        tolerance = 2e-5 * (found.dtype.kind == "f")
        np.testing.assert_allclose(found, answer, rtol=tolerance, atol=tolerance)


@EACH
def test_an_op_gives_what_mlir_does(number, answers, generic_forms):
    case = CASES[number]
    check(generic_forms[number], case, answers[number])
    check(case.function(open_batch=True), case, answers[number], device="cpu")


def test_what_tosa_to_linalg_leaves_is_read(answers):
    """That is `tosa.apply_scale` on single numbers."""
    number, case = next(each for each in enumerate(CASES) if each[1].op == "rescale")
    passes = "--pass-pipeline=builtin.module(func.func(tosa-infer-shapes,tosa-to-linalg))"
    text = mlir_opt([passes], case.function())
    assert "tosa.apply_scale" in text
    check(text, case, answers[number])


def test_integers_are_resized_as_floats_are():
    """Before the first row, MLIR's own lowering of integers departs from the specification."""
    results = []
    for image, type in ((BYTES, "i32"), (BYTES.astype("f4"), "f32")):
        text = resize(image, "BILINEAR", (4, 2, 4, 2), (-1, -1), (1, 1), type).function()
        results += kernelpad.compile(text).run(image, device="cpu").results
    np.testing.assert_array_equal(results[0], results[1] * 16)


FLOW = """
tosa.variable @total = dense<[1.0, 2.0]> : tensor<2xf32>
func.func @main(%x: tensor<2xf32>, %turns: tensor<i32>, %flag: tensor<i1>)
    -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
  %zero = "tosa.const"() <{values = dense<0> : tensor<i32>}> : () -> tensor<i32>
  %one = "tosa.const"() <{values = dense<1> : tensor<i32>}> : () -> tensor<i32>
  %before = tosa.variable_read @total : tensor<2xf32>
  %end:2 = tosa.while_loop (%i = %zero, %y = %x)
      : (tensor<i32>, tensor<2xf32>) -> (tensor<i32>, tensor<2xf32>) {
    %goes_on = tosa.greater %turns, %i : (tensor<i32>, tensor<i32>) -> tensor<i1>
    tosa.yield %goes_on : tensor<i1>
  } do {
  ^bb0(%i: tensor<i32>, %y: tensor<2xf32>):
    %next = tosa.add %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %twice = tosa.add %y, %y : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %old = tosa.variable_read @total : tensor<2xf32>
    %new = tosa.add %old, %y : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    tosa.variable_write @total, %new : tensor<2xf32>
    tosa.yield %next, %twice : tensor<i32>, tensor<2xf32>
  }
  %chosen = tosa.cond_if %flag (%a = %end#1) : tensor<i1> (tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%a: tensor<2xf32>):
    tosa.yield %a : tensor<2xf32>
  } else {
  ^bb0(%a: tensor<2xf32>):
    %less = tosa.sub %x, %a : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    tosa.yield %less : tensor<2xf32>
  }
  %after = tosa.variable_read @total : tensor<2xf32>
  return %chosen, %before, %after : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
}"""


@pytest.mark.parametrize(("flags", "flag"), [([], True), (["--mlir-print-op-generic"], False)])
def test_loops_branches_and_variables(flags, flag):
    program = kernelpad.compile(mlir_opt(flags, FLOW))
    results = program.run(np.float32([1, 3]), np.array(3, "i4"), np.array(flag)).results
    assert [each.tolist() for each in results] == [[8, 24] if flag else [-7, -21], [1, 2], [8, 23]]


def function(parameters, result, *lines):
    body = "\n".join(lines)
    return f"func.func @main({parameters}) -> {result} {{\n{body}\nreturn %y : {result}\n}}"


def unary(op, settings, source, result):
    return function(
        f"%x: {source}", result, f"%y = {op} %x {{{settings}}} : ({source}) -> {result}"
    )


def test_shapes_are_computed_from_an_open_size():
    one, two = "!tosa.shape<1>", "!tosa.shape<2>"
    text = function(
        "%x: tensor<?xf32>",
        "tensor<?x?xf32>",
        f"%n = tosa.dim %x {{axis = 0 : i32}} : (tensor<?xf32>) -> {one}",
        f"%rows = tosa.log2_floor_shape %n : ({one}) -> {one}",
        f"%columns = tosa.div_ceil_shape %n, %rows : ({one}, {one}) -> {one}",
        f"%shape = tosa.concat_shape %rows, %columns : ({one}, {one}) -> {two}",
        f"%y = tosa.reshape %x, %shape : (tensor<?xf32>, {two}) -> tensor<?x?xf32>",
    )
    x = np.arange(12, dtype="f4")
    np.testing.assert_array_equal(kernelpad.compile(text).run(x).results[0], x.reshape(3, 4))


def test_a_result_may_leave_its_rank_open():
    text = function(
        "%x: tensor<2x2xf32>",
        "tensor<*xf32>",
        "%a = tosa.abs %x : (tensor<2x2xf32>) -> tensor<*xf32>",
        "%y = tosa.reduce_sum %a {axis = 0 : i32} : (tensor<*xf32>) -> tensor<*xf32>",
    )
    [sums] = kernelpad.compile(text).run(np.float32([[1, -2], [-3, 4]]), device="cpu").results
    assert sums.tolist() == [[4, 6]]


GRID = np.arange(6, dtype="f4").reshape(2, 3)
MATRIX = "tensor<2x3xf32>"
OLDER = {
    "new_shape = array<i64: 3, -1>": ("reshape", GRID.reshape(3, 2)),
    "start = [1, 0], size = [-1, 2]": ("slice", GRID[1:, :2]),
    "multiples = array<i64: 1, 2>": ("tile", np.tile(GRID, 2)),
    "axis = 1 : i64": ("reduce_prod", GRID.prod(1, keepdims=True)),
    'min_fp = 1.0 : f32, max_fp = 4.0 : f32, min_int = 0, max_int = 9, nan_mode = "IGNORE"': (
        "clamp",
        GRID.clip(1, 4),
    ),
}


@pytest.mark.parametrize("settings", OLDER)
def test_attributes_from_before_1_0(settings):
    op, answer = OLDER[settings]
    text = unary(f"tosa.{op}", settings, MATRIX, type_of(answer))
    np.testing.assert_array_equal(
        kernelpad.compile(text).run(GRID, device="cpu").results[0], answer
    )


def test_a_quantized_layer_from_before_1_0():
    x, weights = BYTES[0, :, :, 0], BYTES[1, :3, :, 1]
    text = function(
        "%x: tensor<5x4xi8>",
        "tensor<5x3xui8>",
        f'%w = "tosa.const"() {{value = {dense(weights)}}} : () -> tensor<3x4xi8>',
        '%b = "tosa.const"() {value = dense<[1, 2, 3]> : tensor<3xi32>} : () -> tensor<3xi32>',
        '%sums = "tosa.fully_connected"(%x, %w, %b)',
        "  {quantization_info = #tosa.conv_quant<input_zp = -4, weight_zp = 2>}",
        "  : (tensor<5x4xi8>, tensor<3x4xi8>, tensor<3xi32>) -> tensor<5x3xi32>",
        "%y = tosa.rescale %sums {input_zp = 0 : i32, output_zp = 130 : i32, scale32 = true,",
        "  multiplier = array<i32: 1073741824>, shift = array<i8: 36>, double_round = false,",
        "  per_channel = false} : (tensor<5x3xi32>) -> tensor<5x3xui8>",
    )
    sums = (x.astype(int) + 4) @ (weights.astype(int) - 2).T + [1, 2, 3]
    [found] = kernelpad.compile(text).run(x).results
    assert (found.dtype, found.tolist()) == ("u1", (((sums + 32) >> 6) + 130).clip(0, 255).tolist())


IMAGE = "tensor<1x4x4x1xf32>"
BAD = {
    "lacks the attribute axis": ("reverse", "", MATRIX, MATRIX),
    "must be different axes": ("reduce_sum", "axis = 2 : i32", MATRIX, MATRIX),
    "gives tensor<2x1xf32> where": ("reduce_sum", "axis = 1 : i32", MATRIX, MATRIX),
    "must be PROPAGATE or IGNORE": ("reduce_max", "axis = 0, nan_mode = DROP", MATRIX, MATRIX),
    "not defined for i32": ("tanh", "", "tensor<2xi32>", "tensor<2xi32>"),
    "not defined for f32": ("clz", "", MATRIX, MATRIX),
    "operands must number 2": ("add", "", MATRIX, MATRIX),
    "sizes 6 and 4": ("reshape", "new_shape = [4]", MATRIX, "tensor<4xf32>"),
    "outside its operand": ("slice", "start = [1, 0], size = [2, 3]", MATRIX, MATRIX),
    "must have \\[4\\] axes": ("max_pool2d", "", MATRIX, MATRIX),
    "must be positive": (
        *("max_pool2d", "kernel = [1, 1], stride = [0, 1], pad = [0, 0, 0, 0]", IMAGE, IMAGE),
    ),
    "not be over its greatest": ("clamp", "min_val = 1.0, max_val = 0.0", MATRIX, MATRIX),
    "up to another back end": ("custom", "", MATRIX, MATRIX),
}


@pytest.mark.parametrize("words", BAD)
def test_bad_input_is_refused_on_its_line(words):
    op, *rest = BAD[words]
    with pytest.raises(kernelpad.KernelpadError, match=f"^2:.*{words}"):
        kernelpad.compile(unary(f"tosa.{op}", *rest))


@pytest.mark.parametrize("op", ["gather", "scatter"])
def test_an_index_out_of_bounds_fails_on_its_line(op):
    case = next(case for case in CASES if case.op == op)
    values, places, *rest = case.arguments
    with pytest.raises(kernelpad.KernelpadError, match=r"^2:.*out of bounds"):
        kernelpad.compile(case.function()).run(values, places + 1, *rest)
