import re

import numpy as np
import pytest

import kernelpad
from bench import gpt2_block
from kernelpad.ir.builder import find
from kernelpad.ir.dialects.linalg.structured import GenericOp
from kernelpad.ir.dialects.linalg.table import ELEMENTWISE, FUNCTIONS, SIGNATURES
from kernelpad.ir.unit import Options
from kernelpad.read.program import read
from kernelpad.tensors.generalize import generalize
from tests.support.mlir_tools import mlir_opt


def function(number, head, types):
    arguments = [f"%x{n}" for n in range(len(types))]
    signature = ", ".join(f"{a}: {t}" for a, t in zip(arguments, types, strict=True))
    ins = f"ins({', '.join(arguments[:-1])} : {', '.join(types[:-1])})"
    body = f"linalg.{head} {ins} outs({arguments[-1]} : {types[-1]})"
    return f"func.func @f{number}({signature}) {{ {body}\n return }}"


def memref(rank, element):
    return f"memref<{'?x' * rank}{element}>"


def named_ops():
    """Every named op of MLIR 22, with inputs of another type than its output where it converts."""
    for name, signature in SIGNATURES.items():
        if "transpose" in name:  # MLIR 22 spells these with indexing_maps.
            continue
        head = name
        if (count := len(signature.windows)) and not re.fullmatch(r"conv_\dd", name):
            steps = [f"dense<{n[:count]}> : tensor<{count}xi64>" for n in ([2, 3, 4], [5, 6, 7])]
            head += " {{strides = {}, dilations = {}}}".format(*steps)
        *inputs, output = signature.operands
        for narrow, wide in [("i8", "i32"), ("f16", "f32")][: 1 if "unsigned" in name else 2]:
            types = [memref(len(each), narrow) if each else "i32" for each in inputs]
            types[-1] = types[-1] if inputs[-1] or len(inputs) > 2 else memref(0, narrow)
            yield head, [*types, memref(len(output), wide)]
    for name, count in FUNCTIONS.items():
        takes_both = re.match("add|sub|mul|div|max|min|select", name)
        for element in ["i32"] if "unsigned" in name else ["f32", "i32"][: 1 + bool(takes_both)]:
            types = [memref(2, "i1")] * (name == "select") + [memref(2, element)] * 3
            if name in ELEMENTWISE:
                yield name, types[: count + 1]
            if name not in ("max", "min"):
                yield f"elementwise kind=#linalg.elementwise_kind<{name}>", types[: count + 1]
    for name in ("add", "mul"):
        yield name, [memref(1, "i1")] * 3
    unsigned = "{cast = #linalg.type_fn<cast_unsigned>}"
    for source in ("i1", "i16", "i64", "f16", "f64"):
        for target in ("i32", "f32"):
            for cast in ("", unsigned):
                yield f"copy {cast}", [memref(1, source), memref(1, target)]
    yield f"matmul {unsigned}", [memref(2, "i8"), memref(2, "i8"), memref(2, "i32")]
    yield "fill", ["f32", memref(3, "f32")]


def meaning(op):
    """Its maps and its body, whatever the order of its dimensions and the names of its values."""
    maps = [", ".join(map(str, each.results)) for each in op.maps()]
    order = list(dict.fromkeys(re.findall(r"d\d+", " ".join(reversed(maps)))))
    block = op.regions[0].block
    terms = {argument: argument.index for argument in block.args}
    for each in block.ops:
        value = each.properties.get("value")
        term = (each.name, value, *each.result_types, *(terms.get(o) for o in each.operands))
        terms |= dict.fromkeys(each.results, term if each.operands else None)
    return [re.sub(r"d\d+", lambda d: f"x{order.index(d[0])}", text) for text in maps], term


def test_named_ops_mean_what_mlir_says():
    cases = list(named_ops())
    text = "\n".join(function(n, *case) for n, case in enumerate(cases))
    ours = read(text, Options())[0].module
    generalize(ours)
    theirs = read(mlir_opt(["--linalg-generalize-named-ops"], text), Options())[0].module
    for case, found, wanted in zip(
        cases, *(find(m, GenericOp) for m in (ours, theirs)), strict=True
    ):
        assert meaning(found) == meaning(wanted), case


def test_the_gpt2_block_agrees_with_numpy():
    sizes = gpt2_block.Sizes(tokens=13, width=20, heads=5)
    arrays = gpt2_block.random_arguments(sizes)
    result = kernelpad.compile(gpt2_block.source(sizes)).run(*arrays)
    assert result.dispatches
    expected = gpt2_block.block(*(array.astype(np.float64) for array in arrays))
    np.testing.assert_allclose(result.results[0], expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["tensor", "memref"])
def test_dynamic_shapes_are_checked_on_the_line_of_the_op(kind):
    matrix, row = f"{kind}<?x?xf32>", f"{kind}<?xf32>"
    gives = {type: f"-> {type}" if kind == "tensor" else "" for type in (matrix, row)}
    program = kernelpad.compile(f"""
    func.func @main(%a: {matrix}, %b: {matrix}, %x: {row}, %w: {row}, %y: {row}) {{
      linalg.matmul ins(%a, %b : {matrix}, {matrix}) outs(%a : {matrix}) {gives[matrix]}
      linalg.conv_1d ins(%x, %w : {row}, {row}) outs(%y : {row}) {gives[row]}
      return
    }}""")

    def run(*shapes):
        return program.run(*(np.ones(shape, np.float32) for shape in shapes))

    run((2, 3), (3, 3), 5, 2, 4)
    run((0, 3), (3, 3), 1, 9, 0)
    for shapes, line, says in [
        ([(2, 3), (4, 3), 5, 2, 4], 3, "axis 1 of %a and axis 0 of %b must have the same size"),
        ([(2, 3), (3, 3), 4, 2, 4], 4, "axis 0 of %x is too short"),
    ]:
        with pytest.raises(kernelpad.KernelpadError, match=says) as failure:
            run(*shapes)
        assert failure.value.diagnostic.line == line


M, V = "tensor<2x3xf32>", "tensor<3xf32>"
EACH = "affine_map<(i) -> (i)>"
GENERIC = f'linalg.generic {{indexing_maps = [{EACH}], iterator_types = ["parallel"]}}'
BODY = "{ ^bb0(%e: f32): linalg.yield %e : f32 }"
REFUSED = {
    f"linalg.matmul ins(%m, %m : {M}, {M}) outs(%m : {M}) -> {M}": "must have the same size",
    f"linalg.matmul ins(%m, %v : {M}, {V}) outs(%m : {M}) -> {M}": "operand of rank 2",
    f"linalg.add ins(%v : {V}) outs(%v : {V}) -> {V}": "takes 2 in ins",
    f"linalg.exp ins(%v : {V}) outs(%v : {V})": "a result for each tensor",
    f"linalg.exp ins(%n : tensor<3xi32>) outs(%v : {V}) -> {V}": r"needs inputs of \(f32\)",
    "linalg.exp ins(%n : tensor<3xi32>) outs(%n : tensor<3xi32>) -> tensor<3xi32>": "exp of i32",
    f"linalg.conv_1d ins(%v, %v : {V}, {V}) outs(%v : {V}) -> {V}": "reach index 4",
    f"linalg.contract ins(%v, %v : {V}, {V}) outs(%v : {V}) -> {V}": "needs indexing_maps",
    f"linalg.elementwise kind=#linalg.elementwise_kind<no> ins(%v : {V}) outs(%v : {V})": "one of",
    f"linalg.transpose ins(%m : {M}) outs(%m : {M}) permutation = [0, 0]": "distinct axes",
    f"linalg.reduce {{ arith.addi }} ins(%m : {M}) outs(%v : {V}) dimensions = [0]": "arith.addi",
    f"linalg.softmax dimension(1) ins(%v : {V}) outs(%v : {V}) -> {V}": "no axis 1",
    f"{GENERIC} outs(%m : {M}) {BODY} -> {M}": "operand of rank 1",
    f"{GENERIC} outs(%n : tensor<3xi32>) {BODY} -> tensor<3xi32>": r"must take \(i32\)",
    f"{GENERIC.replace('(i) ->', '(i, j) ->')} outs(%v : {V}) {BODY} -> {V}": "size of dimension 1",
    f"{GENERIC.replace('parallel', 'serial')} outs(%v : {V}) {BODY} -> {V}": "iterator_types",
    "linalg.index 0 : index": "only in the body",
    "tensor.empty() : tensor<?xf32>": "one for each",
    f"tensor.extract %m[%i] : {M}": "needs 2 indices",
    f"tensor.cast %v : {V} to tensor<4xf32>": "different shapes",
    f"tensor.extract_slice %v[1][3][1] : {V} to {V}": "past the end",
    f"tensor.insert_slice %v into %m[0, 0][2, 2][1, 1] : {V} into {M}": "do not give the shape",
    f"tensor.collapse_shape %m [[0, 1]] : {M} into {V}": r"shape \[6\]",
    f"tensor.concat dim(0) %v, %v : ({V}, {V}) -> {V}": r"shape \[6\]",
    "tensor.from_elements %i : tensor<2xindex>": "needs 2 elements",
    f"linalg.pack %v inner_dims_pos = [0] inner_tiles = [3] into %m : {V} -> {M}": "padding_value",
    "scf.forall (%j) = (0) to (4) step (0) {}": "must be positive",
}


@pytest.mark.parametrize(("op", "says"), REFUSED.items(), ids=range(len(REFUSED)))
def test_refusals_name_the_line_and_the_cause(op, says):
    text = f"func.func @main(%m: {M}, %v: {V}, %n: tensor<3xi32>, %i: index) {{\n{op}\nreturn\n}}"
    with pytest.raises(kernelpad.KernelpadError, match=says) as failure:
        kernelpad.compile(text)
    assert failure.value.diagnostic.line == 2
