"""Every stage prints, parses back and clones, and every pass can be run by its name."""

import re
from importlib import import_module

import pytest
from xdsl.ir import Operation
from xdsl.passes import PassPipeline

from kernelpad.compiler import compile_text
from kernelpad.ir.builder import walk
from kernelpad.ir.diagnostics import KernelpadError
from kernelpad.ir.dialects.registry import internal_dialect
from kernelpad.ir.pass_registry import STAGES, all_passes, context_for
from kernelpad.ir.unit import Options
from kernelpad.read.dump import dump, parse_dump
from kernelpad.read.program import read
from tests.programs import EXAMPLES, PROGRAMS


def forms_in(module):
    """All about each op that decides how it is printed and parsed."""
    return {
        (
            type(op),
            *op.attributes,
            *op.properties,
            frozenset(each.name for each in (*op.operand_types, *op.result_types)),
            *(len(region.blocks) for region in op.regions),
            bool(op.results),
        )
        for op in module.walk()
    }


def unlabelled(text):
    """xDSL's clones number their blocks afresh."""
    return re.sub(r"\^\w+", "^", text)


@pytest.mark.thorough
def test_every_stage_prints_parses_back_and_clones():
    """Parsing is slow, so a stage takes its turn only if it holds an op in a new form."""
    seen = set()

    def check(phase, name, summary, module):
        assert name == "parse" or all_passes()[name]().__doc__ == summary
        if (forms := forms_in(module)) <= seen:
            return
        seen.update(forms)
        text, clone = dump(module), module.clone()
        assert unlabelled(dump(clone)) == unlabelled(text), (path.name, name)
        # A clone would lose anything that a pass has hung on an op.
        for op, twin in zip(walk(module), walk(clone), strict=True):
            assert vars(op).keys() <= {*vars(twin), *vars(Operation)}, (path.name, name, op.name)
        try:
            assert dump(parse_dump(text)) == text, (path.name, name)
        except KernelpadError as refusal:
            line = text.splitlines()[refusal.diagnostic.line - 1]
            pytest.fail(f"{path.name} after {name}: {refusal}\n{line}")

    for path in sorted((*EXAMPLES, *PROGRAMS), key=lambda path: path.stat().st_size):
        compile_text(path.read_text(), observe=check)


def test_a_program_cannot_use_the_internal_ops():
    for kind in internal_dialect().operations:
        with pytest.raises(KernelpadError, match=f"{kind.name} is not"):
            read(f'func.func @f() {{\n "{kind.name}"() : () -> ()\n return\n}}', Options())


def test_no_two_passes_share_a_name():
    stages = (import_module(f"kernelpad.{stage}") for stage in STAGES)
    assert [step.name for stage in stages for step in stage.every_pass()] == [*all_passes()]


@pytest.mark.parametrize("name", ["01-heat", "07-kernel", "40-softmax"])
def test_a_pipeline_of_names_does_what_the_compiler_does(name):
    text = next(path for path in EXAMPLES if path.stem == name).read_text()
    stages = []
    compile_text(text, observe=lambda _, name, summary, module: stages.append((name, module)))
    unit, _ = read(text, Options())
    pipeline = PassPipeline.parse_spec(all_passes(), ",".join(name for name, _ in stages[1:]))
    pipeline.apply(context_for(unit), unit.module)
    assert dump(unit.module) == dump(stages[-1][1])
