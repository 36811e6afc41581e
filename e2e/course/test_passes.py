"""The lessons whose answers are Python passes. test_lessons.py finishes each of them."""

import json
from pathlib import Path

from playwright.sync_api import expect

from e2e.course.learn import LESSONS, Learn


def test_an_imported_pass_runs_only_on_a_press(learn: Learn, tmp_path: Path):
    page, python = learn.page, f'print("<b>Hello</b>")\n{LESSONS["peephole"].starter}'
    work = {"peephole": {"text": python, "hints": 0, "done": False, "earlier": []}}
    file = {"format": "kernelpad-course", "version": 1, "work": work}
    (path := tmp_path / "progress.json").write_text(json.dumps(file), encoding="utf-8")
    frames = learn.open("peephole").page.frames
    learn.write("# mine")
    learn.import_file(path, "Yes, merge")
    expect(learn.source).to_contain_text("Hello")
    expect(learn.role("tabpanel", "Rewrite")).to_contain_text("arith.muli %x, %eight")
    learn.source.press("End")
    learn.source.press_sequentially("  # typed")
    printed = page.locator("#printed")
    expect(page.locator("body")).to_have_attribute("data-state", "ready")
    assert (page.frames, printed.text_content()) == (frames, "")  # No sandbox has started.

    assert not learn.check()
    expect(learn.result).to_contain_text("it should have no arith.muli, not 1")
    learn.role("tab", "Rewrite").click()
    expect(printed).to_have_text("<b>Hello</b>\nA product, whose right side is 8")


def test_a_mistake_shows_on_the_program_that_finds_it(learn: Learn):
    solution = LESSONS["peephole"].solution
    learn.open("peephole").write(solution.replace("n.bit_count() == 1", "n % 2 == 0"))
    assert not learn.check()
    expect(learn.result).to_contain_text("Other factors: the results differ")
    learn.role("tab", "Rewrite").click()
    rewrite = learn.role("tabpanel", "Rewrite")
    expect(rewrite.get_by_role("deletion").first).to_contain_text("arith.muli %square, %six")
    expect(rewrite.get_by_role("insertion").filter(has_text="arith.shli")).to_be_visible()

    learn.write(solution.replace("n.bit_length()", "n.bits()"))
    assert not learn.check()
    expect(learn.result).to_contain_text("AttributeError")
    learn.result.get_by_role("button", name="line").click()
    expect(learn.page.locator("#python-editor .cm-lintRange")).to_contain_text(["k"])


def test_what_a_pass_makes_has_threads_and_wgsl_and_stop_ends_it(learn: Learn):
    learn.open("loops-to-threads").write(LESSONS["loops-to-threads"].solution)
    assert learn.check()
    learn.role("tab", "WGSL").click()
    expect(learn.role("tabpanel", "WGSL")).to_contain_text("@workgroup_size(64")
    learn.role("tab", "Threads").click()
    expect(learn.role("tabpanel", "Threads")).to_contain_text("%out")

    learn.write("while True:\n    pass\n")
    learn.click("Run Python and check", "Stop")
    expect(learn.result).to_contain_text("Stopped.")
    learn.open("lowering")
    expect(learn.source).to_contain_text("func.func")
    expect(learn.role("tab", "Rewrite")).to_be_hidden()
