"""Hints, and keeping a student's work. None of it waits for the compiler."""

import json
from pathlib import Path

from playwright.sync_api import expect

from e2e.course.learn import FIXTURES, LESSONS, Learn, encoded, hand_in, version_1_id

PROGRESS = FIXTURES / "progress-v1.json"


def test_hints_come_one_at_a_time_and_stay_with_the_text(new_reader):
    learn = new_reader().open("grids")
    expect(learn.hints).to_have_count(0)
    learn.click("Show hint 1 of 3")
    expect(learn.hints).to_have_text(
        ["It takes three blocks of 8 to cover 24 elements: %gx = %c3."]
    )
    learn.write("// mine")
    learn.open("guards")
    expect(learn.hints).to_have_count(0)
    learn.open("grids").page.reload()
    expect(learn.hints).to_have_count(1)
    assert learn.text() == "// mine"
    expect(learn.page.get_by_text("Show a solution")).to_be_hidden()
    learn.click("Show hint 2 of 3", "Show hint 3 of 3")
    learn.page.get_by_text("Show a solution").click()
    assert learn.page.locator("#solution pre").text_content() == LESSONS["grids"].solution


def test_a_version_1_file_imports_and_exports_whole(new_reader):
    learn = new_reader().open("guards")
    learn.import_file(PROGRESS)
    expect(learn.notices).to_contain_text("Imported the work on 3 tasks.")
    expect(learn.page.get_by_role("banner")).to_contain_text(f"1 of {len(LESSONS)} done")
    expect(learn.hints).to_have_count(2)
    assert learn.text() == "// halfway through the guards: größe ✓\n"
    assert json.loads(learn.export().read_bytes()) == json.loads(PROGRESS.read_bytes())


def test_version_1_storage_opens_and_other_entries_are_not_lost(new_reader):
    learn = new_reader().open("loops")
    entries = {
        "guards": json.dumps({"version": 1, **json.loads(PROGRESS.read_bytes())["work"]["guards"]}),
        "grids": '{"version": 1, "text": "// cut sh',
        "scans": '{"version": 2, "drafts": []}',
    }
    for id, entry in entries.items():
        learn.page.evaluate("a => localStorage.setItem(...a)", [f"kernelpad.course.{id}", entry])
    assert learn.open("guards").text().startswith("// halfway")
    learn.open("grids").write("// again")
    learn.restore("A damaged entry")
    assert learn.text() == entries["grids"]
    learn.open("scans").write("// mine")
    expect(learn.page.locator("#unsaved")).to_contain_text("A newer Kernelpad")
    assert learn.page.evaluate("localStorage['kernelpad.course.scans']") == entries["scans"]


def test_importing_and_resetting_lose_no_text(new_reader):
    learn = new_reader().open("guards")
    learn.write("// before the import")
    learn.import_file(PROGRESS, "Yes, merge")
    expect(learn.notices).to_contain_text("In 1 task, the text that you had here")
    learn.restore("before the import")
    assert learn.text() == "// before the import"

    learn.click("Start over")
    assert learn.text() == LESSONS["guards"].starter
    learn.write("// before the reset")
    learn.page.once("dialog", lambda dialog: dialog.accept())
    learn.click("Progress", "Reset all…")
    expect(learn.page.get_by_role("banner")).to_contain_text(f"0 of {len(LESSONS)} done")
    expect(learn.hints).to_have_count(0)
    assert learn.text() == LESSONS["guards"].starter
    for text in ("// before the reset", "// before the import", "// halfway", "// a first try"):
        learn.restore(text)
        assert learn.text().startswith(text)


def test_bad_files_and_links_are_explained_and_change_nothing(new_reader, tmp_path: Path):
    learn = new_reader().open("guards")
    good = PROGRESS.read_text(encoding="utf-8")
    for content, reason in [
        (LESSONS["guards"].starter, "It is not a progress file"),
        ("[]", "It is not a progress file"),
        (good[:-40], "It is damaged or cut short"),
        (good.replace('"hints": 2', '"hints": "2"'), "It is damaged"),
        (good.replace('"version": 1', '"version": 2'), "A newer Kernelpad made it"),
    ]:
        (file := tmp_path / "work.json").write_text(content, encoding="utf-8")
        learn.import_file(file)
        expect(learn.notices).to_contain_text(f"work.json was not imported. {reason}")
        learn.click("Dismiss")
    assert json.loads(learn.export().read_bytes())["work"] == {}

    link = json.loads((FIXTURES / "exercise-v1.json").read_bytes())["fragment"]
    for fragment, reason in [
        (link[:-40], "cut short"),
        (link.replace("-v1.", "-v2."), "newer Kernelpad"),
        ("#exercise-v1.q64FAA", "damaged"),  # {}
        ("#no-such-lesson", "There is no lesson at this address"),
    ]:
        learn.page.goto(learn.url + fragment)
        expect(learn.notices).to_contain_text(reason)
        learn.expect_title("Learn to program a GPU")


def test_two_tabs_keep_each_others_work(new_reader, site_url: str):
    first = new_reader().open("guards")
    second = Learn(first.page.context.new_page(), site_url).open("guards")
    first.write("// first tab")
    first.click("Show hint 1 of 3")
    expect(second.hints).to_have_count(1)
    second.write("// second tab")
    expect(second.notices).to_contain_text("Another tab changed this too")
    expect(first.role("button", "Earlier versions")).to_be_visible()
    first.write("// first tab, again")
    work = json.loads(first.export().read_bytes())["work"]["guards"]
    assert (work["text"], work["hints"]) == ("// first tab, again", 1)
    assert [version["text"] for version in work["earlier"]] == ["// second tab"]


def test_full_storage_is_said_until_there_is_room(new_reader):
    learn = new_reader().open("guards")
    learn.page.evaluate("""() => {
      for (let size = 1 << 23, key = 0; size >= 1; ) {
        try { localStorage.setItem(key++, "x".repeat(size)); } catch { size >>= 1; }
      }
    }""")
    learn.write("// no room")
    expect(learn.page.locator("#unsaved")).to_contain_text("storage is full")
    learn.page.evaluate("localStorage.clear()")
    learn.click("Show hint 1 of 3")
    expect(learn.page.locator("#unsaved")).to_be_hidden()
    learn.page.reload()
    assert learn.text() == "// no room"


def test_blocked_storage_is_said_and_work_can_still_be_exported(new_reader):
    learn = new_reader()
    learn.page.add_init_script("""Object.defineProperty(window, "localStorage", {
      get() { throw new DOMException("Access is denied", "SecurityError"); } })""")
    learn.open("guards").write("// only here")
    expect(learn.page.locator("#unsaved")).to_contain_text("storage is blocked")
    learn.click("Close this banner")
    learn.write("// only here")
    expect(learn.page.locator("#unsaved")).to_be_hidden()
    assert learn.open("grids").open("guards").text() == "// only here"
    assert json.loads(learn.export().read_bytes())["work"]["guards"]["text"] == "// only here"


def test_importing_never_mixes_two_students_unasked(new_reader, tmp_path: Path):
    (ann := tmp_path / "a.json").write_text(hand_in({"guards": "// Ann's"}, True, name="Ann"))
    (bob := tmp_path / "b.json").write_text(hand_in({}, name="Bob"))
    learn = new_reader().open("guards")
    tally = learn.page.get_by_role("banner")
    learn.import_file(ann)
    expect(learn.notices).to_contain_text("Imported Ann\u2019s work on 1 task.")

    learn.import_file(bob)
    question = learn.page.get_by_role("dialog")
    expect(question).to_contain_text("Bob, with work on 0 tasks")
    expect(question).to_contain_text("Ann, with work on 1 task")
    assert learn.serious_violations() == []
    learn.page.keyboard.press("Escape")
    assert learn.text() == "// Ann's"
    assert json.loads(learn.export().read_bytes())["name"] == "Ann"

    learn.import_file(bob, "No, replace")
    expect(tally).to_contain_text(f"0 of {len(LESSONS)} done")
    assert learn.text() == LESSONS["guards"].starter
    exported = json.loads(learn.export().read_bytes())
    assert (exported["name"], exported["work"]["guards"]["text"]) == ("Bob", None)
    assert "Ann" not in json.dumps(exported)
    learn.restore("Ann\u2019s · Set aside")
    assert learn.text() == "// Ann's"

    learn.click("Start over")  # Now nothing is begun, so only the names tell the two apart.
    (cy := tmp_path / "c.json").write_text(hand_in({}, name="Cy"))
    learn.import_file(cy)
    expect(learn.notices).to_contain_text("Imported Cy")
    assert "Ann" not in learn.export().read_text(encoding="utf-8")


def test_work_outlasts_comments_and_is_listed_and_exported_by_title(new_reader, tmp_path: Path):
    fixture = json.loads((FIXTURES / "exercise-v1.json").read_bytes())
    plain = fixture["exercise"]
    assert f"kernelpad.course.{version_1_id(plain)}" == fixture["key"]
    first = {**plain, "starter": "// Negaet it.\n\n" + plain["starter"]}
    mended = {**plain, "starter": plain["starter"].replace("global_id x", 'global_id x  // "Go"')}
    (file := tmp_path / "old.json").write_text(hand_in({version_1_id(first): "// mine"}, True))

    learn = new_reader().open("guards")
    learn.import_file(file)
    for exercise in (first, mended):
        learn.page.goto(learn.url + encoded(exercise))
        expect(learn.source).to_have_text("// mine")
        learn.role("link", "Kernelpad Learn").click()
        listed = learn.page.locator("#exercises").get_by_role("listitem")
        expect(listed).to_have_text([f"1{plain['title']}Done"])

    downloads = []
    learn.page.on("download", lambda download: downloads.append(download.suggested_filename))
    learn.click("Progress", "Export", "Cancel", "Progress", "Export")
    assert learn.serious_violations() == []
    with learn.page.expect_download() as download:
        learn.page.keyboard.type("Zoë  O'Neil\n")
    exported = json.loads((path := download.value.path()).read_bytes())
    assert downloads == ["kernelpad-Zoë-O-Neil.json"]
    assert exported["name"] == "Zoë O'Neil"
    assert [exported["exercises"][id]["title"] for id in exported["work"]] == [plain["title"]]

    elsewhere = new_reader().open("guards")
    elsewhere.import_file(path)
    elsewhere.click("Lessons")
    elsewhere.page.get_by_role("link", name=plain["title"]).click()
    expect(elsewhere.source).to_have_text("// mine")
    other = {**plain, "title": "Another", "starter": plain["starter"].replace("addf", "mulf")}
    elsewhere.page.goto(elsewhere.url + encoded(other))
    expect(elsewhere.source).to_contain_text("mulf")

    elsewhere.write("// for @main")
    elsewhere.page.goto(elsewhere.url + encoded({**other, "entry": "second", "formerly": {}}))
    expect(elsewhere.source).to_contain_text("mulf")
    elsewhere.page.goto(elsewhere.url + encoded(other))
    expect(elsewhere.source).to_have_text("// for @main")
