import pickle
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from xdsl.dialects import arith, builtin
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

import kernelpad
from kernelpad.cli import main
from kernelpad.compiler import compile_text
from kernelpad.ir.unit import Options, Rewritten
from kernelpad.lab.run import apply_pipeline, run_pipeline

# As xDSL's tutorials write a dialect, patterns and passes.
TUTORIAL = '''from __future__ import annotations
from dataclasses import dataclass
from xdsl.context import Context
from xdsl.dialects import arith, memref, scf
from xdsl.dialects.arith import Arith, ConstantOp
from xdsl.dialects.builtin import Builtin, FloatAttr, IndexType, IntegerAttr, ModuleOp, f32
from xdsl.builder import ImplicitBuilder
from xdsl.ir import Block, Dialect, ParametrizedAttribute, Region, TypeAttribute
from xdsl.irdl import *
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import *
from xdsl.traits import Pure
from xdsl.transforms.dead_code_elimination import DeadCodeElimination

@irdl_attr_definition
class BoxType(ParametrizedAttribute, TypeAttribute):
    name = "demo.box"

@irdl_op_definition
class BoxOp(IRDLOperation):
    name = "demo.box"
    value = operand_def(f32)
    box = result_def(BoxType)
    traits = traits_def(Pure())
    assembly_format = "$value attr-dict `:` type($box)"

@irdl_op_definition
class FillOp(IRDLOperation):
    name = "demo.fill"
    box = operand_def(BoxType)
    array = operand_def()

Demo = Dialect("demo", [BoxOp, FillOp], [BoxType])

@dataclass
class LowerFill(RewritePattern):
    scale: float

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: FillOp, rewriter: PatternRewriter):
        size = op.array.type.get_shape()[0]
        print("filling", size)
        bounds = [ConstantOp(IntegerAttr(n, IndexType())) for n in (0, size, 1)]
        with ImplicitBuilder(body := Block(arg_types=[IndexType()])) as (i,):
            scaled = arith.MulfOp(op.box.owner.value, ConstantOp(FloatAttr(self.scale, f32)))
            memref.StoreOp.get(scaled, op.array, [i])
            scf.YieldOp()
        rewriter.replace_op(op, [*bounds, scf.ForOp(*bounds, [], Region(body))])

@dataclass(frozen=True)
class LowerDemo(ModulePass):
    """Fills with a loop."""

    name = "lower-demo"
    scale: float = 1.0

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        PatternRewriteWalker(GreedyRewritePatternApplier([LowerFill(self.scale)])).rewrite_module(op)
        DeadCodeElimination().apply(ctx, op)
'''
FILLING = """func.func @main(%a_1: memref<9xf32>, %x: f32) {
  %box = demo.box %x : !demo.box

  "demo.fill"(%box, %a_1) : (!demo.box, memref<9xf32>) -> ()
  return
}"""
SUMS = """func.func @main(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  %z = arith.muli %y, %x : i32
  %w = arith.addi %z, %z : i32
  return %w : i32
}"""


def one_pass(*statements):
    """Its statements are on lines 6 and on, and `first` is the first addition."""
    head = """from xdsl.dialects import arith, builtin
from xdsl.passes import ModulePass
class Mine(ModulePass):
    name = "mine"
    def apply(self, ctx, op, find=lambda op: next(iter(op.ops)).body.block.first_op):"""
    return "\n        ".join([head, f"first = find(op); {statements[0]}", *statements[1:]])


@dataclass(frozen=True)
class Shifts(ModulePass):
    name = "shifts"
    by: int = 1

    def apply(self, ctx, op):
        for sum in [each for each in op.walk() if isinstance(each, arith.AddiOp)]:
            amount = arith.ConstantOp(builtin.IntegerAttr(self.by, 32))
            Rewriter.replace_op(sum, [amount, arith.ShLIOp(sum.lhs, amount)])


@pytest.fixture
def files(tmp_path):
    (tmp_path / "demo.py").write_text(TUTORIAL)
    (tmp_path / "fill.mlir").write_text(f"// plugin: demo.py\n// passes: lower-demo\n{FILLING}")
    return str(tmp_path / "fill.mlir"), str(tmp_path / "demo.py")


def test_a_dialect_is_read_lowered_transformed_and_run(files):
    passes = "lower-demo{scale=2.0},tile{sizes=4},gpu-map"
    program, array = kernelpad.compile(FILLING, passes=passes, plugins=[files[1]]), np.zeros(9, "f")
    assert pickle.loads(pickle.dumps(program)).run(a_1=array, x=1.5).dispatches == 1
    assert array.tolist() == [3] * 9
    names = [op.name for op in kernelpad.parse(FILLING, plugins=[files[1]]).walk()]
    assert names[2:4] == ["demo.box", "demo.fill"]


def test_the_result_is_plain_data_that_the_compiler_takes():
    found = run_pipeline(FILLING, "lower-demo", TUTORIAL)
    assert (found["error"], found["printed"]) == (None, "filling 9\n")
    assert [(each["name"], each["summary"]) for each in found["passes"]] == [
        ("lower-demo", "Fills with a loop.")
    ]
    before, after = (stage["listing"] for stage in found["stages"])
    assert after["origins"] == [[], [1], *[[4]] * 8, [5], [1], []]
    [loop] = compile_text(FILLING, Options(rewritten=Rewritten.of(after))).explanations
    assert (loop.line, loop.text) == (4, "parallel: mapped to x")
    with pytest.raises(kernelpad.KernelpadError, match=r"2:3: error: demo\.box is left"):
        compile_text(FILLING, Options(rewritten=Rewritten.of(before)))


@pytest.mark.parametrize(
    "listing",
    [
        None,
        {"text": 1},
        {"text": "", "origins": [["1"]], "columns": [1]},
        {"text": "", "origins": [[1]], "columns": []},
        {"text": "", "origins": [], "columns": [], "notes": [{"message": 1}]},
        {"text": '"kernelpad.empty"() : () -> ()', "origins": [[99]], "columns": [1]},
    ],
)
def test_a_listing_is_not_trusted(listing):
    with pytest.raises(kernelpad.KernelpadError) as refusal:
        compile_text(SUMS, Options(rewritten=Rewritten.of(listing)))
    assert (refusal.value.diagnostic.line or 0) <= 6


def test_a_dialect_may_have_its_own_functions():
    python = f"""{TUTORIAL}
from xdsl.dialects import func
from xdsl.rewriter import Rewriter
from xdsl.traits import NoTerminator
@irdl_op_definition
class ProcedureOp(IRDLOperation):
    name = "demo.procedure"
    sym_name, body, traits = attr_def(), region_def(), traits_def(NoTerminator())
class Functions(ModulePass):
    name = "functions"
    def apply(self, ctx, op):
        for old in list(op.ops):
            old.body.block.add_op(func.ReturnOp())
            Rewriter.replace_op(old, func.FuncOp(old.sym_name.data, ((), ()), old.detach_region(0)))
"""
    body = "%x = arith.constant 7 : i32 vector.print %x : i32"
    source = f'"demo.procedure"() ({{ {body} }}) {{sym_name = "main"}} : () -> ()'
    text = run_pipeline(source, "functions", python)["stages"][1]["listing"]["text"]
    assert kernelpad.compile(text).run(device="cpu").stdout == "7\n"


NAMESAKES = """
from xdsl.dialects import arith, builtin
from xdsl.ir import Data, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import *
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
@irdl_attr_definition
class Pair(ParametrizedAttribute, TypeAttribute):
    name = "complex.pair"
@irdl_attr_definition
class Number(ParametrizedAttribute):
    name = "complex.number"
@irdl_op_definition
class Create(IRDLOperation):
    name = "complex.create"
    first, second, pair = operand_def(), operand_def(), result_def(Pair)
    assembly_format = "$first `and` $second attr-dict `:` type(operands)"
@irdl_op_definition
class Re(IRDLOperation):
    name = "complex.re"
    pair, result = operand_def(Pair), result_def()
class Sum(arith.AddiOp):
    def helper(self): ...
class Lower(ModulePass):
    name = "lower-pairs"
    def apply(self, ctx, op):
        assert ctx.get_op("complex.re") is Re and ctx.get_op("complex.abs").name == "complex.abs"
        for each in reversed(list(op.walk())):
            if isinstance(each, Re):
                Rewriter.replace_op(each, arith.SubiOp(*each.pair.owner.operands))
            elif isinstance(each, Create):
                Rewriter.erase_op(each)
"""


def test_a_plugins_op_wins_over_ours_of_that_name():
    source = """func.func @main(%x: i32, %y: i32) -> i32 {
      %twice = arith.addi %x, %x : i32
      %pair = complex.create %twice and %y {note = #complex.number} : i32, i32
      %z = "complex.re"(%pair) : (!complex.pair) -> i32
      return %z : i32
    }"""
    found = run_pipeline(source, "cse,lower-pairs,simplify", NAMESAKES)
    assert found["error"] is None
    assert kernelpad.compile(found["stages"][-1]["listing"]["text"]).run(5, 3).value == 7
    early = run_pipeline(source, "simplify", NAMESAKES)["error"]
    assert early["line"] == 3 and "take your complex.create for MLIR's" in early["message"]


def test_a_pass_may_parse_fold_and_interpret_as_under_xdsl_opt():
    python = one_pass(
        "from xdsl import folder, interpreter, interpreters, parser, rewriter",
        "machine = interpreter.Interpreter(op)",
        "interpreters.register_implementations(machine, ctx)",
        "print(*machine.call_op('main', (builtin.IntegerAttr(3, 32),)))",
        "text = '%a = arith.constant 4 : i32 %b = arith.addi %a, %a : i32'",
        "sum = parser.Parser(ctx, text).parse_module().body.block.last_op",
        "rewriter.Rewriter.replace_op(first, folder.Folder(ctx).try_fold(sum)[1])",
    )
    source = SUMS.replace("%z, %z", "%z, %one").replace(
        "%w =", "%one = arith.constant 1 : i32 %w ="
    )
    found = run_pipeline(source, "mine", python)
    assert (found["error"], found["printed"]) == (None, "19 : i32\n")
    assert kernelpad.compile(found["stages"][-1]["listing"]["text"]).run(3).value == 25


@pytest.mark.parametrize("named", ["passes", "passes dialect", "dialect passes"])
def test_a_plugin_may_import_the_files_beside_it(tmp_path, named):
    name = f"dialect_{named.replace(' ', '_')}"
    head, _, tail = TUTORIAL.partition("@dataclass\n")
    paths = {"dialect": tmp_path / f"{name}.py", "passes": tmp_path / "passes.py"}
    paths["dialect"].write_text(head)
    paths["passes"].write_text(f"from {name} import *\ndel Demo\n@dataclass\n{tail}")
    (tmp_path / "colorsys.py").write_text("raise SystemExit")
    paths["passes"].write_text(f"import colorsys\n{paths['passes'].read_text()}")
    plugins = [paths[each] for each in named.split()]
    program = kernelpad.compile(FILLING, passes="lower-demo", plugins=plugins)
    program.run(array := np.zeros(9, "f"), 2, device="cpu")
    assert array.tolist() == [2] * 9
    assert str(tmp_path) not in sys.path


def test_the_readers_notes_and_its_choice_of_part_outlast_a_pipeline():
    source = f"{SUMS}\n// -----\n{SUMS}".replace("arith.muli", "muli")
    plain = compile_text(source, Options())
    listing = run_pipeline(source, "cse")["stages"][-1]["listing"]
    piped = compile_text(source, Options(rewritten=Rewritten.of(listing)))
    assert len(plain.diagnostics) == 2
    assert (piped.diagnostics, piped.part) == (plain.diagnostics, 1)


def test_passes_may_be_objects_and_new_ops_take_the_lines_of_the_old():
    assert kernelpad.compile(SUMS, passes=Shifts()).run(3).value == 36
    assert kernelpad.compile(SUMS, passes=[Shifts(2), "cse"]).run(3).value == 144
    places = apply_pipeline(SUMS, Shifts)[-1].rewritten.places
    assert [line for line, _ in places[2:-2]] == [2, 2, 3, 4, 4, 5]
    Shifts(3).apply(None, module := kernelpad.parse(SUMS))
    assert kernelpad.compile(module).run(1).value == 64


@pytest.mark.parametrize(
    ("python", "where", "line", "words"),
    [
        ("import xdsl\ndef f(:", "python", 2, "SyntaxError"),
        ("\n\nimport no_such_module", "python", 3, "ModuleNotFoundError"),
        (one_pass("pass", "first.lhs.nothing"), "python", 7, "mine raised AttributeError"),
        (one_pass("pass", "raise SystemExit"), "python", 7, "mine raised SystemExit"),
        (one_pass("self.apply(ctx, op)"), "python", 5, "RecursionError"),
        (one_pass("first.detach(); first.erase()"), "python", 6, "mine raised"),
        (one_pass("first.detach()"), "source", 3, "mine made invalid IR: arith.muli uses a value"),
        (one_pass("first.parent.erase_op(first, False)"), "source", 3, "a value that was erased"),
        (one_pass("first.operands[0] = first.next_op.result"), "source", 2, "mine made invalid IR"),
        (
            one_pass("first.parent.erase_op(first.parent.last_op)"),
            "source",
            1,
            "lacks its last line",
        ),
        (
            one_pass(
                "wide = arith.ConstantOp(builtin.IntegerAttr(1, 64))",
                "first.parent.insert_op_before(wide, first); first.operands[1] = wide.result",
            ),
            "source",
            2,
            "mine made invalid IR",
        ),
    ],
)
def test_a_fault_names_its_text_and_its_line(python, where, line, words):
    failure = run_pipeline(SUMS, "cse,mine", python)["error"]
    assert (failure["where"], failure["line"]) == (where, line)
    assert words in failure["message"]


def test_the_command_line_runs_a_plugin_only_when_it_is_named(files, capsys):
    source, plugin = files
    assert main(["run", source]) == 1
    assert "demo.box is not supported" in capsys.readouterr().err
    assert main(["link", source, "--plugin", plugin, "--passes", "lower-demo"]) == 0
    assert capsys.readouterr().err == ""
    assert main(["opt", source, "--plugin", plugin, "--passes", "lower-demo"]) == 0
    printed = capsys.readouterr()
    assert printed.err == "filling 9\n"
    kernelpad.compile(printed.out).run(array := np.zeros(9, "f"), 2, device="cpu")
    assert array.tolist() == [2] * 9
    assert main(["explain", source, "--plugin", plugin, "--passes", "lower-demo"]) == 0
    assert capsys.readouterr().out == "6: parallel: mapped to x\n"


def test_the_command_line_lists_passes_and_quotes_the_line_at_fault(files, tmp_path, capsys):
    assert main(["opt", "--list", "--plugin", files[1]]) == 0
    listed = capsys.readouterr().out
    assert all(each in listed for each in ("sizes=N,...", "  cse ", "lower-demo", "Default: 1.0"))
    (broken := tmp_path / "broken.py").write_text("x = 1\ny = x / 0\n")
    assert main(["compile", files[0], "--plugin", str(broken)]) == 1
    assert capsys.readouterr().err.splitlines()[:2] == [
        f"{broken}:2:5: error: ZeroDivisionError: division by zero.",
        "y = x / 0",
    ]
    assert [main(["opt"]), main(["opt", files[0], "--plugin", "absent.py"])] == [2, 2]
