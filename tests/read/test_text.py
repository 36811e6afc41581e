"""Text as it really arrives gives what clean text gives, with the editor's lines and columns."""

import pytest

import kernelpad
from kernelpad.ir.dialects.registry import all_op_names
from kernelpad.read.forms import form_of
from kernelpad.read.parser import SourceParser
from kernelpad.read.parts import parts_of


def printing(number, name="main", op="arith.addi"):
    return f"""func.func @{name}() {{
  %a = arith.constant {number} : i32
  %b = {op} %a, %a : i32
  vector.print %b : i32
  return
}}
"""


def output(text, **options):
    return kernelpad.compile(text, **options).run(device="cpu").stdout


def refusal(text, **options):
    with pytest.raises(kernelpad.KernelpadError) as caught:
        output(text, **options)
    return caught.value.diagnostic


SPLIT = "\n// -----\n\n"
WRAPPINGS = {
    "notepad": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: f"```\n{text}```".replace("\n", "\r"),
    "tabs": lambda text: text.replace("  ", "\t"),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "breaks in words": lambda text: text.replace("vector.", "vec\u00adtor.\u200b"),
    "fence": lambda text: f"```mlir\n{text}```\n",
    "fence with options": lambda text: f'```mlir title="a b.mlir" {{1-3}} linenos\n{text}```',
    "pandoc": lambda text: f"``` {{.mlir}}\n{text}```",
    "tildes": lambda text: f"~~~\n{text}~~~",
    "fence, not closed": lambda text: f"```llvm\n{text}",
    "fence, not opened": lambda text: f"{text}```\nThat's all.",
    "fence on the code's lines": lambda text: f"```{text.rstrip()}```",
    "prose": lambda text: (
        f"# It's slow\n\nmodule loading too.\n```sh\n$ mlir-opt a.mlir\n```\n\n```\n{text}```\n"
        "It prints:\n```\n2\n```\nWhy?"
    ),
    "banner": lambda text: f"// -----// IR Dump After CSE (cse) //----- //\n{text}",
    "old banner": lambda text: f"*** IR Dump After CSE ***\n{text}",
    "terminal": lambda text: f"$ mlir-opt -cse a.mlir\n// *** IR Dump Before CSE ***\n{text}",
    "locations": lambda text: (
        '#loc = loc("a.py":90:7)\n'
        + text.replace(": i32\n", ': i32 loc(callsite(#loc at fused["f", #late]))\n')
        + "#late = loc(unknown)"
    ),
    "second part": lambda text: printing(5, "other", "foo.bar") + SPLIT + text,
}


@pytest.mark.parametrize("name", WRAPPINGS)
def test_wrapped_text_runs_and_keeps_its_places(name):
    assert output(WRAPPINGS[name](printing(1))) == "2\n"
    broken = WRAPPINGS[name](printing(1).replace("%a, %a", "%a, %oops"))
    found = refusal(broken, part=2 if name == "second part" else None)
    assert broken.splitlines()[found.line - 1][found.column - 1 :].startswith("%oops")


def test_invisible_characters_in_a_string_are_kept():
    text = 'func.func @main() {\n  vector.print str "a\u200bb"\u200b\n  return\n}'
    assert output(text) == "a\u200bb"


def test_the_first_main_is_the_default_part_and_a_note_lists_the_others():
    text = "// RUN: mlir-opt %s\n" + SPLIT + printing(1) + SPLIT + printing(2)
    assert [(p.number, p.line, p.title) for p in parts_of(text)] == [
        (1, 5, "@main"),
        (2, 14, "@main"),
    ]
    (note,) = kernelpad.compile(text).diagnostics
    assert (note.severity, note.line) == ("note", 5)
    assert "part 1 of 2" in note.message
    assert [output(text, part=part) for part in (None, 1, 2)] == ["2\n", "2\n", "4\n"]
    assert "no part 3" in refusal(text, part=3).message


def test_dumps_are_parts_named_by_their_banners():
    dump = "// -----// IR Dump After {} //----- //\nmodule {{\n{}}}\n".format
    text = dump("CSE (cse)", printing(1, "f")) + dump("Inliner (inline)", printing(2, "f"))
    assert parts_of(text)[1].title == "IR Dump After Inliner (inline)"
    assert [output(text), output(text, part=2)] == ["2\n", "4\n"]


def test_a_rule_of_dashes_does_not_split_one_program():
    main = "func.func @main() {\n  call @helper() : () -> ()\n  return\n}"
    program = kernelpad.compile(printing(3, "helper") + SPLIT + main)
    assert (program.run(device="cpu").stdout, program.diagnostics) == ("6\n", ())
    assert refusal(printing(3, "helper", "arith.ad") + SPLIT + main).line == 3


@pytest.mark.parametrize("op", ["arith.addi", "foo.bar"])
def test_with_no_default_the_parts_are_listed(op):
    text = printing(1, "f", op) + SPLIT + printing(2, "g")
    assert "--part N: 1 (@f, line 1), 2 (@g, line 10)" in refusal(text).message
    assert output(text, part=2) == "4\n"


FOREIGN = {
    "MLIR bytecode": "ML\ufffdR\rMLIR22.1.0\0\x01",
    "LLVM bitcode": "BC\ufffd\ufffd5\x14\0\0",
    "UTF-16": "\ufffd\ufffdf\0u\0n\0c\0.\0",
    "CUDA": "#include <stdio.h>\n__global__ void add(float *a) { a[threadIdx.x] += 1; }",
    "C or C++": "// Adds.\nvoid add(float *a, int n) {}",
    "WGSL": "Try:\n```wgsl\nstruct P { n: u32 }\n@compute @workgroup_size(64)\nfn main() {}\n```",
    "LLVM IR": "; ModuleID = 'a.c'\ndefine i32 @main() {\n  ret i32 0\n}",
    "Python": f'import kernelpad\nkernelpad.compile("""\n{printing(1)}""")',
    "web page": "<!DOCTYPE html>\n<html>",
}


@pytest.mark.parametrize("what", FOREIGN)
def test_what_is_not_mlir_is_named(what):
    found = refusal(FOREIGN[what])
    assert what in found.message
    assert found.line


AROUND_A_FORM = """func.func private @f(f32, index) -> f32
func.func @main(%a: memref<4x4xf32>, %x: f32, %n: i32, %flag: i1,
                %i: index, %j: index, %by: index) {
  FORM
  return
}"""


def test_the_form_that_a_message_suggests_is_read():
    forms = [form for op in all_op_names() if op != "func.func" and (form := form_of(op))]
    assert len(forms) > 40
    for form in forms:
        form = form.replace("...", "").replace(", or ", "\n")
        SourceParser(AROUND_A_FORM.replace("FORM", form)).read()


@pytest.mark.parametrize("gap", [" ", " // Not a plain row.\n"])
def test_a_listed_constant_has_its_values(gap):
    rows = f"[[-0.0,{gap}1., -2.5E-1], [ 7,1.0e+2 ,{gap}-3 ]]"
    text = f"""func.func @main() -> tensor<2x3xf32> {{
      %t = arith.constant dense<{rows}> : tensor<2x3xf32>
      return %t : tensor<2x3xf32>
    }}"""
    (array,) = kernelpad.compile(text).run(device="cpu").results
    assert str(array.tolist()) == "[[-0.0, 1.0, -0.25], [7.0, 100.0, -3.0]]"
    assert "integer" in refusal(text.replace("f32", "i32")).message


@pytest.mark.parametrize("type", ["f16", "bf16", "f32"])
def test_a_float_too_large_for_its_type_is_infinite(type):
    text = f"""func.func @main() {{
      %v = arith.constant dense<[1.0e50, -1.0e50]> : vector<2x{type}>
      vector.print %v : vector<2x{type}>
      return
    }}"""
    assert output(text) == "( inf, -inf )\n"


def test_a_type_that_would_fill_a_screen_is_abridged():
    doubled = "".join(f"!t{n + 1} = tuple<!t{n}, !t{n}>\n" for n in range(10))
    text = f"!t0 = i128\n{doubled}func.func @main(%a: !t10) {{ return }}"
    assert len(refusal(text).message) < 1000
