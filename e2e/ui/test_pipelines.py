"""The Pipeline field, and passes written in the Python tab."""

import io
import re
import zipfile

from playwright.sync_api import expect

from e2e.ui.lab import MULTIPLY_TO_ADD, WAITING, Lab
from e2e.ui.playground import program

ADDS = re.compile(r"\+ [\w.(]*factor")
PATTERN = """
import xdsl.universe
from xdsl.pattern_rewriter import RewritePattern

class Look(RewritePattern):
    def match_and_rewrite(self, op, rewriter):
        print("saw", op.name)
"""
TWICE = program("squares").replace(
    "    memref.store %square",
    "    %again = arith.muli %number, %number : i32\n"
    "    %sum = arith.addi %square, %again : i32\n"
    "    memref.store %sum",
)


def test_a_built_in_pass_is_completed_explained_shown_and_opened(lab: Lab):
    lab.paste(TWICE.replace("%sum = arith.addi", "%sum = addi"))
    lab.pipeline.press_sequentially("cs")
    choice = lab.page.get_by_role("option", name="cse").first
    expect(choice).to_contain_text("same value")
    choice.click()
    expect(lab.pipeline).to_have_text("cse")
    expect(lab.page.get_by_role("tooltip")).to_contain_text("same value")
    lab.pipeline.press_sequentially(",cze")
    expect(lab.problems).to_contain_text("in the pipeline:there is no pass cze")
    expect(lab.pipeline.locator(".cm-lintRange-error")).to_have_text("cze")

    lab.write_pipeline("cse")
    lab.expect_output(0, 2, 8, 18)
    expect(lab.problems).to_contain_text("addi")  # The reader's note on the old spelling.
    expect(lab.page.locator("iframe")).to_have_count(0)
    lab.click("Passes", "Next pass")
    listing = lab.role("textbox", "IR after the pass")
    expect(listing.get_by_role("deletion").first).to_contain_text("%again = arith.muli")
    lab.line(listing, "%again = arith.muli").click()
    expect(lab.source.locator(".cm-lit")).to_contain_text("%again = arith.muli")

    lab.click("Open as a new program")
    expect(lab.source).not_to_contain_text("%again")
    expect(lab.pipeline.locator(".cm-placeholder")).to_be_visible()
    lab.expect_output(0, 2, 8, 18)


def test_everything_runs_what_a_pass_in_python_made(lab: Lab):
    """One test, because starting the sandbox is most of the cost."""
    lab.load("squares")
    lab.run_python(MULTIPLY_TO_ADD)
    expect(lab.python.locator(".tok-keyword").first).to_have_text("from")
    lab.click("Add multiply-to-add to the pipeline")
    expect(lab.printed).to_have_text("found arith.muli")
    lab.expect_output(0, 2, 4, 6)
    lab.click("Check")
    expect(lab.status).to_have_text("Check passed")
    expect(lab.output).to_have_text("0 2 4 6")

    # Another program gets the same pass, with no new press.
    lab.show("MLIR")
    lab.load("scale")
    lab.run()
    expect(lab.wgsl).to_contain_text(ADDS)
    assert (ran := lab.shown_array()).min() == 2
    lab.role("radio", "As run").check()
    expect(lab.role("status", "State of the shaders")).to_contain_text("For these inputs")
    expect(lab.wgsl).to_contain_text(ADDS)
    lab.tune()
    expect(lab.status).to_have_text("Done")
    lab.page.keyboard.press("Escape")
    assert (lab.shown_array() == ran).all()
    module = zipfile.ZipFile(io.BytesIO(lab.download("File", "Export as a JavaScript module")))
    assert ADDS.search(module.read("scale.js").decode())

    lab.pipeline.clear()
    lab.run_python(PATTERN)
    lab.click("Add one that applies the patterns", "Run Python")
    lab.write_pipeline("my-patterns")
    expect(lab.printed).to_contain_text("saw arith.mulf")

    lab.write_pipeline("multiply-to-add")
    lab.run_python(MULTIPLY_TO_ADD.replace("each.name)", "each.nmae)"))
    expect(lab.problems).to_contain_text("multiply-to-add raised AttributeError")
    lab.show("MLIR")
    lab.click("Python line 16")
    expect(lab.python.locator(".cm-lintRange-error").first).to_contain_text("nmae")

    lab.write_python(MULTIPLY_TO_ADD.replace("arith.AddfOp", "arith.AddiOp"))
    expect(lab.status).to_have_text(WAITING)
    lab.click("Run Python")
    expect(lab.problems).to_contain_text("line 11multiply-to-add made invalid IR")
