"""A teacher sets an exercise, and reviews what a class hands in."""

import csv
import io
import json
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect

from e2e.course.learn import FIXTURES, LESSONS, Learn, decoded, encoded, hand_in, version_1_id
from e2e.harness.hosting import serving
from tests.course.test_authoring import FIXED_COUNT, SCALE, STARTER

MAKE = "Test it and make the link"
NEGATE = json.loads((FIXTURES / "exercise-v1.json").read_bytes())
DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
UNTIL_STORED = """async parts => {
  await navigator.serviceWorker.ready;
  const cache = await caches.open((await caches.keys())[0]);
  for (const part of parts)
    while (!(await cache.keys()).some(({ url }) => url.includes(part)))
      await new Promise(resolve => setTimeout(resolve, 200));
}"""


def make_link(learn: Learn) -> str:
    learn.click(MAKE)
    expect(learn.role("link", "Try it")).to_be_visible()
    return learn.role("textbox", "Link for students").input_value()


def review(learn: Learn, files: dict[str, str | bytes]) -> None:
    learn.page.goto(f"{learn.url}#review")
    expect(learn.role("button", "Choose files…")).to_be_visible()
    if learn.role("button", "Clear").is_visible():
        learn.click("Clear")
    with learn.page.expect_file_chooser() as chooser:
        learn.click("Choose files…")
    contents = {name: c if isinstance(c, bytes) else c.encode() for name, c in files.items()}
    chooser.value.set_files(
        [{"name": n, "mimeType": "application/json", "buffer": c} for n, c in contents.items()]
    )


def expect_progress(learn: Learn, text: str) -> None:
    expect(learn.role("status", "Marking")).to_have_text(text)


def saved_table(learn: Learn) -> list[list[str]]:
    with learn.page.expect_download() as download:
        learn.click("Save as CSV")
    saved = download.value.path().read_bytes()
    assert saved.startswith(b"\xef\xbb\xbf")
    return list(csv.reader(io.StringIO(saved.decode("utf-8-sig"))))


def test_from_the_playground_to_a_link_without_the_solution(learn: Learn):
    page, problem = learn.page, learn.page.locator("#exercise-problem")
    array = {"preset": "noise", "seed": 3, "shape": [24]}
    source = f"{LESSONS['guards'].solution}// -----\n{SCALE}"
    shared = {"source": source, "part": 2, "inputs": [array, array, {"value": "20"}]}
    page.goto(
        learn.url + encoded(shared).replace("exercise-", "")
    )  # As the playground's menu does.
    expect(learn.role("textbox", "%n value")).to_have_value("20")
    expect(learn.role("textbox", "%a shape")).to_have_value("24")
    assert learn.text() == SCALE
    learn.role("textbox", "Title").fill("Scale")
    learn.role("textbox", "Task").fill("Multiply.")
    learn.click("Starter")
    learn.write(STARTER.replace("arith.subf", "???"))
    learn.click(MAKE)
    expect(problem).to_contain_text("The starter does not compile")
    learn.write(STARTER)
    page.get_by_text("More limits").click()
    learn.role("textbox", "Ops or dialects to do without").fill("scf.whlie")
    learn.click(MAKE)
    expect(problem).to_contain_text("Did you mean scf.while?")
    learn.role("textbox", "Ops or dialects to do without").fill("scf.while")
    learn.role("spinbutton", "%n from").fill("20")
    learn.role("spinbutton", "%n to").fill("30")
    learn.click(MAKE)
    expect(problem).to_contain_text("The solution fails with %n = 30")
    learn.role("spinbutton", "%n to").fill("24")
    whole = make_link(learn)
    page.get_by_role("radio", name="Only inputs and expected results").check()
    link = make_link(learn)
    assert learn.serious_violations() == []
    assert not re.search("secret|mulf|solution", json.dumps(decoded(link)))

    page.goto(link)
    learn.expect_title("Scale")
    learn.write(FIXED_COUNT)
    assert not learn.check()
    learn.write(SCALE)
    assert learn.check()
    expect(learn.result.get_by_role("row").filter(has_text="%n given")).to_contain_text("20")
    expect(page.get_by_text("Show a solution")).to_be_hidden()
    page.goto(whole)
    expect(page.get_by_text("Show a solution")).to_be_visible()
    learn.sign("Ann")
    exported = json.loads(learn.export().read_bytes())
    [id] = [id for id, each in exported["exercises"].items() if each["title"] == "Scale"]
    exported["work"] = {id: exported["work"][id]}
    review(learn, {"ann.json": json.dumps(exported)})
    expect(learn.role("button", "Ann, Scale: passed")).to_be_visible()
    expect(learn.role("list", "Exercises")).to_contain_text("that you made here, on new inputs")


def test_mending_a_comment_in_a_version_1_exercise_keeps_its_work(learn: Learn, tmp_path: Path):
    starter = "// Negaet.\n" + NEGATE["exercise"]["starter"].replace("addf", "mulf")
    old = {**NEGATE["exercise"], "starter": starter}
    key = f"kernelpad.course.{version_1_id(old)}"
    learn.page.goto(learn.url + encoded(old, "edit"))
    work = {"version": 1, "text": "// from before", "hints": 0, "done": False, "earlier": []}
    learn.page.evaluate("a => localStorage.setItem(...a)", [key, json.dumps(work)])
    learn.click("Starter")
    learn.write(starter.replace("Negaet", "Negate"))
    learn.page.goto(make_link(learn))
    expect(learn.source).to_have_text("// from before")


def test_a_link_followed_right_after_an_edit_of_the_form_opens(new_reader):
    learn, held = new_reader(), []
    learn.page.route("**/assets/review-*.js", lambda route: held.append(route))
    learn.page.goto(f"{learn.url}#teach")
    learn.role("textbox", "Title").fill("Scale")
    learn.page.evaluate("location.hash = 'review'")
    learn.page.wait_for_timeout(1000)  # The form's turn to save comes while the page is on its way.
    assert learn.page.url.endswith("#review")
    for route in held:
        route.continue_()
    expect(learn.role("button", "Choose files…")).to_be_visible()


def test_what_is_handed_in_under_a_tick_is_what_passed(learn: Learn):
    solution, key = LESSONS["grids"].solution, "kernelpad.course.grids"
    learn.open("grids").write(solution)
    learn.sign("Ann")
    theirs = {"version": 1, "text": "// another tab's", "hints": 0, "done": False, "earlier": []}
    learn.page.evaluate("a => localStorage.setItem(...a)", [key, json.dumps(theirs)])
    assert learn.check()
    work = json.loads(learn.export().read_bytes())["work"]["grids"]
    assert (work["text"], work["earlier"][0]["text"]) == (solution, theirs["text"])

    learn.click("Start over")
    assert json.loads(learn.export().read_bytes())["work"]["grids"]["text"] is None
    expect(learn.notices).to_contain_text(f"You changed “{LESSONS['grids'].title}” after passing")
    with learn.page.expect_download() as download:
        learn.click("Export what passed")
    assert json.loads(download.value.path().read_bytes())["work"]["grids"]["text"] == solution
    assert learn.text() == solution


def test_a_class_is_marked_afresh_and_saved(learn: Learn):
    page, guards, negate = learn.page, LESSONS["guards"], NEGATE["exercise"]
    id = version_1_id(negate)
    easy = encoded({**negate, "solution": negate["starter"]})
    forged = {id: {"title": "=Negate", "link": easy}}
    right = hand_in({"guards": guards.solution, id: negate["solution"]}, name="Zoë 李")
    wrong = {"guards": guards.starter, id: negate["starter"]}
    old = hand_in({"guards": guards.solution.replace("\n", "\r\n")}).replace("\n", "\r\n")
    learn.open("guards").write("// the teacher's own")
    stored = page.evaluate("({...localStorage})")
    review(
        learn,
        {
            "zoe.json": right,
            "cheat.json": hand_in(wrong, True, name='=HYPERLINK("x");@y\n<b>', exercises=forged),
            "ann1.json": hand_in({"guards": "x" * 300_000}, name="Ann"),
            "ann2.json": hand_in({}, name="Ann").encode("utf-16"),
            "007.json": old.encode("utf-8-sig"),
            "cut.json": right[:-20],
            "photo.png": b"\x89PNG\0\0",
        },
    )
    expect_progress(learn, "5 students · 4 of 6 answers marked")
    left_out = learn.role("list", "Files that were left out").get_by_role("listitem")
    expect(left_out).to_contain_text(["cut.json was left out. It is damaged", "photo.png"])
    expect(learn.role("button", "Zoë 李, =Negate (no link): not marked")).to_be_visible()
    assert saved_table(learn)[0][-1] == "'=Negate (no link)"

    learn.role("textbox", "Exercise links").fill(f"{learn.url}{NEGATE['fragment']} {easy[:-30]}")
    learn.click("Add")
    expect(page.locator("#link-problems")).to_contain_text("Link 2: This link is cut short")
    expect_progress(learn, "5 students · 6 answers marked")
    assert saved_table(learn) == [
        ["Student", "File", "Passed", negate["title"], f"4. {guards.title}"],
        ["""'=HYPERLINK("x");'@y <b>""", "cheat.json", "0", "failed", "failed"],
        ["'007", "007.json", "1", "", "passed"],
        ["Ann", "ann1.json", "0", "", "failed"],
        ["Ann (2)", "ann2.json", "0", "", ""],
        ["Zoë 李", "zoe.json", "2", "passed", "passed"],
    ]
    assert learn.serious_violations() == []

    page.get_by_role("button", name=f"<b>, 4. {guards.title}: failed").click()
    answer = page.get_by_role("dialog")
    expect(answer).to_contain_text("An index is out of bounds")
    expect(answer).to_contain_text("The file has a tick")
    expect(learn.role("textbox", "The answer")).to_contain_text("func.func @main")
    assert learn.serious_violations() == []
    learn.click("Next student")
    expect(answer).to_contain_text(re.compile("007.*Passed", re.DOTALL))
    learn.click("Close", "Clear")
    expect(learn.role("button", "Save as CSV")).to_be_hidden()
    expect(left_out).to_have_count(0)
    assert page.evaluate("({...localStorage})") == stored


def test_a_large_class_with_an_endless_answer_can_be_stopped_and_goes_on(learn: Learn):
    page, solution = learn.page, LESSONS["loops"].solution
    endless = solution.replace("constant 6 :", "constant 2000000000 :").replace("%k]", "%c0]")
    review(learn, {"first.json": hand_in({"loops": solution}, name="Abe")})
    expect_progress(learn, "1 student · 1 answer marked")
    files = [(f"{n}.json", hand_in({"loops": f"{solution}// {n % 3}"})) for n in range(198)]
    page.evaluate(DROP, [("a.json", hand_in({"loops": endless}, name="0 endless")), *files[1:]])
    expect_progress(learn, "Marking: 1 of 199 answers")
    learn.click("Stop")
    expect_progress(learn, "Stopped: 1 of 199 answers")

    page.evaluate("""() => {
      const usual = setTimeout;
      window.setTimeout = (run, ms) => {
        if (ms === 30000) window.setTimeout = usual;
        return usual(run, ms === 30000 ? 500 : ms);
      };
    }""")
    learn.click("Continue")
    expect_progress(learn, "199 students · 199 answers marked")
    assert [row[-1] for row in saved_table(learn)[1:]] == ["failed"] + ["passed"] * 198
    page.get_by_role("button", name=": failed").click()
    learn.click("Try with no time limit", "Close")
    expect_progress(learn, "Marking: 198 of 199 answers")
    learn.click("Stop")


def test_a_folder_is_dropped_and_an_unknown_exercise_is_matched(new_reader, tmp_path: Path):
    for name in ("Ann", "Bob"):
        (folder := tmp_path / "class" / name).mkdir(parents=True)
        (folder / "kernelpad-progress.json").write_text(hand_in({"exercise-old": f"// {name}"}))
        (folder / ".DS_Store").write_bytes(b"\0")
    learn = new_reader()
    page = learn.page
    page.goto(f"{learn.url}#review")
    expect(learn.role("button", "Choose files…")).to_be_visible()
    mouse = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(tmp_path / "class")], "dragOperationsMask": 1}
    for type in ("dragEnter", "dragOver", "drop") * 2:
        mouse.send("Input.dispatchDragEvent", {"type": type, "x": 400, "y": 200, "data": data})
    expect_progress(learn, "2 students · 0 of 2 answers marked")
    expect(learn.role("list", "Files that were left out")).to_be_hidden()

    learn.role("textbox", "Exercise links").fill(NEGATE["fragment"])
    learn.click("Add")
    title = NEGATE["exercise"]["title"]
    learn.role("combobox", "Mark exercise-old (no link) against").select_option(label=title)
    learn.role("button", f"Ann/kernelpad-progress, {title}: waiting").focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(learn.role("textbox", "The answer")).to_have_text("// Bob")


def test_python_waits_for_a_press_and_students_do_not_share_it(learn: Learn):
    solution = LESSONS["peephole"].solution
    spoiler = "from xdsl.dialects import arith\ndel arith.ShLIOp, arith.MuliOp\n"
    answers = {"Ann": spoiler, "Bob": solution}
    review(learn, {f"{n}.json": hand_in({"peephole": text}) for n, text in answers.items()})
    expect_progress(learn, "2 students · 0 of 2 answers marked")
    expect(learn.role("button", "Stop")).to_be_hidden()
    learn.click("Run Python and mark")
    expect_progress(learn, "2 students · 2 answers marked")
    assert [row[-1] for row in saved_table(learn)[1:]] == ["failed", "passed"]


@pytest.mark.thorough
def test_the_review_page_works_offline(page: Page, site: Path, tmp_path: Path):
    shutil.copytree(site, tmp_path / "pad")
    with serving(tmp_path) as server:
        learn = Learn(page, f"{server.url}pad/")
        page.goto(f"{learn.url}#review")
        page.evaluate(UNTIL_STORED, ["/assets/sandbox-", "/assets/lab-"])
    page.context.set_offline(True)
    page.goto("about:blank")
    page.goto(learn.url)
    learn.role("link", "review the class\u2019s work").click()
    review(learn, {"ann.json": hand_in({id: LESSONS[id].solution for id in ("scans", "peephole")})})
    learn.click("Run Python and mark")
    expect(page.get_by_role("button", name=": passed")).to_have_count(2)
