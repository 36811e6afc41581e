"""Taking the course, and making an exercise."""

import json
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect

from e2e.course.learn import FIXTURES, LESSONS, WIDE, Learn
from e2e.harness.hosting import serving
from kernelpad.link import make_link


@pytest.mark.thorough
def test_every_lesson_can_be_finished(learn: Learn):
    learn.page.goto(learn.url)
    learn.role("link", "Start the first lesson").click()
    for lesson in LESSONS.values():
        learn.expect_title(lesson.title)
        learn.write(lesson.solution)
        assert learn.check(), learn.result.inner_text()
        learn.verdict.get_by_role("link").click()
    expect(learn.page.get_by_role("banner")).to_contain_text(
        f"{len(LESSONS)} of {len(LESSONS)} done"
    )
    expect(learn.role("link", "All done. On to the playground")).to_be_visible()


def test_a_wrong_answer_shows_expected_beside_actual_on_new_inputs(learn: Learn):
    def row(array: str, label: str) -> list[float]:
        found = learn.result.get_by_role("row").filter(has_text=f"{array} {label}")
        return list(map(float, found.get_by_role("cell").all_inner_texts()))

    learn.open("scans").write(LESSONS["scans"].starter)
    assert not learn.check()
    given = row("%a", "given")
    assert row("%out", "expected") == [sum(given[: n + 1]) for n in range(16)]
    assert row("%out", "yours") == given
    expect(learn.result.locator("mark")).to_have_count(15)
    assert not learn.check()
    assert row("%a", "given") != given


def test_a_race_is_shown_on_its_line_and_among_the_threads(learn: Learn):
    learn.open("barriers").write(LESSONS["barriers"].starter)
    assert not learn.check()
    expect(learn.result).to_contain_text("race")
    expect(learn.source.locator(".cm-lintRange-error").first).to_contain_text("memref.")
    learn.role("tab", "Threads").click()
    expect(learn.role("group", "Details")).to_contain_text("%tile")
    learn.role("tab", "WGSL").click()
    expect(learn.role("tabpanel", "WGSL")).to_contain_text("var<workgroup> tile")


def test_a_race_is_drawn_only_in_the_steps_where_it_happens(learn: Learn):
    answer = LESSONS["barriers"].solution.replace("gpu.barrier\n      %sum", "%sum")
    learn.open("barriers").write(answer)
    assert not learn.check()
    expect(learn.result).to_contain_text("The write here is in a later round of the loop")
    learn.role("tab", "Threads").click()
    steps = learn.role("combobox", "Part of the launch")
    expect(steps).to_have_value("Between barriers 1 and 2")
    for step, is_drawn in enumerate([True, False, True, True, False]):
        steps.select_option(index=step)
        expect(learn.page.locator("path.fault")).to_have_count(2 * is_drawn)
        expect(learn.page.locator(".its-fault")).to_have_count(3 * is_drawn)
    expect(learn.role("list", "Faults")).to_contain_text("Not in this step, but between barriers 1")


def test_a_shortcut_is_told_what_the_lesson_is_after(learn: Learn):
    lesson = LESSONS["reductions"]
    shortcut = "%all = gpu.all_reduce add %x {} : (f32) -> f32"
    answer = lesson.starter.replace("// Fold the tile here.", shortcut)
    learn.open("reductions").write(answer.replace("store %total", "store %all"))
    assert not learn.check()
    expect(learn.result).to_contain_text("The results are right")
    expect(learn.result).to_contain_text(lesson.limits["aim"])


def test_on_a_laptop_every_buffer_of_the_tiling_lesson_is_on_screen(learn: Learn):
    learn.page.set_viewport_size({"width": 1280, "height": 800})
    learn.open("tiling").write(LESSONS["tiling"].solution)
    assert learn.check()
    learn.role("tab", "Threads").click()
    for name in ("a", "b", "a_tile", "b_tile", "out"):
        expect(learn.role("listbox", f"Elements of %{name}")).to_be_in_viewport(ratio=0.99)
    expect(learn.role("listbox", "Threads")).to_be_in_viewport(ratio=0.99)
    learn.page.set_viewport_size(WIDE)


def test_the_compiler_lessons_show_loops_and_passes(learn: Learn):
    learn.open("parallel-loops").write(LESSONS["parallel-loops"].starter)
    assert not learn.check()
    expect(learn.result).to_contain_text(re.compile("The compiler says: .serial"))
    learn.open("lowering").write(LESSONS["lowering"].starter)
    learn.role("tab", "Passes").click()
    expect(learn.role("tabpanel", "Passes")).to_contain_text("linalg.generic")
    learn.click("Next pass")
    expect(learn.role("combobox", "Pass")).not_to_have_value("0")
    expect(learn.role("tabpanel", "Passes").get_by_role("insertion").first).to_be_attached()


def test_an_endless_answer_can_be_stopped(learn: Learn):
    solution = LESSONS["loops"].solution
    learn.open("loops").write(
        solution.replace("constant 6 :", "constant 2000000000 :").replace("%k]", "%c0]")
    )
    learn.click("Check", "Stop")
    expect(learn.result).to_contain_text("Stopped.")
    learn.write(solution)
    assert learn.check()


def test_a_teacher_makes_an_exercise_and_a_student_does_it(learn: Learn):
    lesson, page = LESSONS["guards"], learn.page
    markup = "<img src=x onerror=alert(1)> <b>"
    make, problem = "Test it and make the link", page.locator("#exercise-problem")
    page.goto(make_link(lesson.starter, learn.url))  # As the playground's menu does.
    learn.role("textbox", "Title").fill(f"Edges {markup}")
    learn.role("textbox", "Task").fill(f"Subtract `%b`.\n\n{markup}")
    learn.role("textbox", "Hints, one a line").fill(f"First {markup}\n\nSecond")
    learn.click(make)
    expect(problem).to_contain_text("The solution does not pass")
    learn.write(lesson.solution)
    learn.click(make)
    expect(problem).to_contain_text("The starter already passes")
    learn.write(lesson.starter)
    page.get_by_text("More limits").click()
    learn.role("spinbutton", "Global reads by one thread, at most").fill("1")
    learn.click(make)
    expect(learn.result).to_contain_text("Global reads by one thread: 2 (at most 1)")
    learn.role("spinbutton", "Global reads by one thread, at most").fill("2")
    learn.click(make)
    expect(learn.role("link", "Try it")).to_be_visible()
    link = learn.role("textbox", "Link for students").input_value()
    page.wait_for_url(f"{learn.url}{link.removeprefix(learn.url).replace('exercise', 'edit', 1)}")

    page.goto(link)
    learn.expect_title(f"Edges {markup}")
    learn.click("Show hint 1 of 2", "Show hint 2 of 2")
    expect(learn.hints).to_have_text([f"First {markup}", "Second"])
    expect(learn.role("region", "Your task")).to_contain_text(markup)
    expect(page.locator("#task").locator("img, b")).to_have_count(0)
    expect(page.get_by_text("Show a solution")).to_be_hidden()
    assert learn.text() == lesson.starter
    learn.write(lesson.solution)
    assert learn.check()
    expect(learn.result).to_contain_text("Global reads by one thread: 2 (at most 2)")

    page.go_back()
    expect(learn.role("textbox", "Title")).to_have_value(f"Edges {markup}")
    learn.click("Starter")
    assert learn.text() == lesson.starter


def test_a_version_1_exercise_link_opens_with_its_students_work(learn: Learn):
    fixture = json.loads((FIXTURES / "exercise-v1.json").read_text(encoding="utf-8"))
    exercise = fixture["exercise"]
    learn.page.goto(learn.url + fixture["fragment"])
    learn.expect_title(exercise["title"])
    assert learn.text() == exercise["starter"]
    assert not learn.check()
    learn.write(exercise["solution"])
    assert learn.check()
    expect(learn.result).to_contain_text("Threads in a block: 4 (at most 4)")
    stored = learn.page.evaluate("key => localStorage.getItem(key)", fixture["key"])
    assert json.loads(stored)["done"]


def test_axe_finds_nothing_serious_and_nothing_overflows(learn: Learn):
    page = learn.page

    def tour():
        learn.open("loops").write(LESSONS["loops"].starter)
        learn.check()
        yield
        page.goto(f"{learn.url}#teach")
        learn.expect_title("Make an exercise")
        yield
        page.goto(f"{learn.url}#")
        learn.expect_title("Learn to program a GPU")
        yield

    for scheme, viewport in [("dark", {"width": 390, "height": 844}), ("light", WIDE)]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(viewport)
        for _ in tour():
            assert learn.serious_violations() == []
            assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]


@pytest.mark.thorough
def test_under_a_sub_path_and_then_offline(page: Page, site: Path, tmp_path: Path):
    shutil.copytree(site, tmp_path / "class notes/pad")
    with serving(tmp_path) as server:
        learn = Learn(page, f"{server.url}class%20notes/pad/").open("one-thread")
        page.evaluate("navigator.serviceWorker.ready.then(() => {})")
    page.context.new_cdp_session(page).send("Network.clearBrowserCache")
    page.context.set_offline(True)
    page.goto("about:blank")
    learn.open("scans").write(LESSONS["scans"].solution)
    assert learn.check()
