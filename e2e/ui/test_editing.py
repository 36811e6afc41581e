"""The source editor, and files in and out."""

import re

from playwright.sync_api import expect

from e2e.ui.playground import Playground, program


def test_wgsl_follows_the_typing(pad: Playground):
    pad.load("squares")
    expect(pad.wgsl).to_contain_text("let square")
    pad.line(pad.source, "arith.muli").click()
    pad.source.press("Home")
    pad.source.press("Shift+End")
    pad.page.keyboard.type("%square = arith.addi %number, %number : i32")
    expect(pad.wgsl).to_contain_text(re.compile(r"let square = .*number.* \+ .*number"))


def test_both_languages_are_coloured(pad: Playground):
    pad.load("squares")
    for pane, words in [(pad.source, ["arith.muli", "i32", "// Squares"]), (pad.wgsl, ["fn"])]:
        tokens = [pane, *(pane.get_by_text(word, exact=True).first for word in words)]
        colours = {token.evaluate("token => getComputedStyle(token).color") for token in tokens}
        assert len(colours) == len(tokens)


def test_an_error_is_underlined_on_its_line_until_it_is_fixed(pad: Playground):
    pad.load("squares")
    pad.append('func.func @late() { %text = "😀.nope"() : () -> i32 }')
    expect(pad.problems).to_contain_text("nope")
    expect(pad.source.locator(".cm-lintRange-error")).to_have_count(1)
    expect(pad.line(pad.source, "@late").locator(".cm-lintRange-error")).to_be_visible()
    expect(pad.page.get_by_text("Out of date")).to_be_visible()

    pad.source.press("ControlOrMeta+Home")
    pad.click("line 20")
    pad.page.keyboard.press("Home")
    pad.page.keyboard.type("// ")
    expect(pad.problems).to_be_hidden()
    expect(pad.source.locator(".cm-lintRange-error")).to_have_count(0)


def test_hover_gives_a_values_type(pad: Playground):
    pad.load("squares")
    pad.point_at_word("memref.store", "%cells")
    expect(pad.page.get_by_role("tooltip")).to_have_text("%cells : memref<4xi32>")
    pad.page.mouse.click(*pad.point_at_word("memref.store", "%square"))
    pad.page.mouse.move(0, 0)
    pad.page.keyboard.press("Shift+F12")
    expect(pad.page.get_by_role("tooltip")).to_have_text("%square : i32")


def test_go_to_definition(pad: Playground):
    pad.load("squares")
    place = pad.point_at_word("memref.store", "%cells")
    pad.page.keyboard.down("ControlOrMeta")
    pad.page.mouse.click(*place)
    pad.page.keyboard.up("ControlOrMeta")
    expect(pad.source.locator(".cm-lit")).to_contain_text("%cells = memref.alloc")

    pad.page.mouse.click(*pad.point_at_word("memref.store", "%square"))
    pad.page.keyboard.press("F12")
    expect(pad.source.locator(".cm-lit")).to_contain_text("%square = arith.muli")

    pad.line(pad.wgsl, "= square;").click()
    for key in ["End", "ArrowLeft", "ArrowLeft", "F12"]:
        pad.page.keyboard.press(key)
    expect(pad.wgsl.locator(".cm-lit")).to_contain_text("let square")


def test_ops_are_completed(pad: Playground):
    pad.load("squares")
    pad.append("\n%x = ")
    pad.page.keyboard.type("arith.maxn")
    pad.role("option", "arith.maxnumf").click()
    assert pad.text().endswith("%x = arith.maxnumf")


def test_enter_takes_a_completion_only_if_one_was_picked(pad: Playground):
    pad.paste("// Typing\n")
    pad.source.press("ControlOrMeta+End")
    for typed in ("return", "gpu.barrier", "arith.maxn"):
        pad.page.keyboard.type(typed)
        expect(pad.page.get_by_role("option", name=typed).first).to_be_visible()
        pad.page.wait_for_timeout(200)  # The list ignores keys for a moment after it opens.
        if typed == "arith.maxn":
            pad.page.keyboard.press("ArrowDown")
        pad.page.keyboard.press("Enter")
    assert pad.text() == "// Typing\nreturn\ngpu.barrier\narith.maxnumf"


def test_folding_search_and_brackets(pad: Playground):
    pad.load("squares")
    pad.line(pad.source, "scf.for").click()
    pad.source.press("End")
    expect(pad.source.locator(".cm-matchingBracket")).to_have_text(["{", "}"])

    pad.page.locator("#source-editor").get_by_title("Fold", exact=True).last.click()
    expect(pad.source).not_to_contain_text("vector.print")
    pad.source.get_by_label("folded code").click()
    expect(pad.source).to_contain_text("vector.print")

    pad.source.press("ControlOrMeta+F")
    pad.page.keyboard.type("%cells")
    expect(pad.source.locator(".cm-searchMatch")).to_have_count(3)


def test_the_wgsl_region_holds_the_whole_shader(pad: Playground):
    steps = "".join(f"%v{n + 1} = arith.muli %v{n}, %number : i32\n" for n in range(150))
    chain = f"%v0 = arith.muli %number, %number : i32\n{steps}memref.store %v150"
    pad.paste(program("squares").replace("memref.store %square", chain))
    expect(pad.status).to_have_text("Ready")
    shader = pad.download("File", "Download WGSL").decode()
    assert shader.count("\n") > 150
    assert pad.wgsl.inner_text().split() == shader.split()


def test_a_file_opens_and_downloads_unchanged(pad: Playground):
    text = f"// <b>Größe</b> 😀\n{program('squares')}"
    pad.choose_file("mine.mlir", text.encode(), "File", "Open…")
    expect(pad.source).to_contain_text("// <b>Größe</b> 😀")
    assert pad.download("File", "Download MLIR").decode() == text


def test_a_dropped_file_replaces_the_program(pad: Playground):
    pad.load("squares")
    files = pad.page.evaluate_handle(
        """text => {
          const transfer = new DataTransfer();
          transfer.items.add(new File([text], "dropped.mlir"));
          return transfer;
        }""",
        program("scale"),
    )
    pad.source.dispatch_event("drop", {"dataTransfer": files})
    expect(pad.source).to_contain_text("@scale")
    assert pad.text() == program("scale")


def test_a_binary_file_is_refused_and_the_text_stays(pad: Playground):
    pad.load("squares")
    pad.choose_file("bytecode.mlir", b"ML\xefR\0\1", "File", "Open…")
    expect(pad.page.get_by_text("It is MLIR bytecode. Turn it to text")).to_be_visible()
    assert pad.text() == program("squares")


def test_a_file_from_notepad_opens(pad: Playground):
    for encoding in "utf-8", "utf-16-le", "utf-16-be":
        saved = f"\ufeff// Größe in {encoding}\r\n".encode(encoding)
        pad.choose_file("notepad.txt", saved, "File", "Open…")
        expect(pad.source).to_contain_text(encoding)
        assert pad.text() == f"// Größe in {encoding}\n"


def test_each_loop_is_explained_in_the_gutter_and_from_the_keyboard(pad: Playground):
    pad.paste(
        """func.func @main(%a: memref<64xf32>) {
          affine.for %i = 0 to 64 {
            %x = affine.load %a[%i] : memref<64xf32>
            %y = arith.addf %x, %x : f32
            affine.store %y, %a[%i] : memref<64xf32>
          }
          affine.for %i = 1 to 64 {
            %x = affine.load %a[%i - 1] : memref<64xf32>
            affine.store %x, %a[%i] : memref<64xf32>
          }
          return
        }"""
    )
    tooltip = pad.page.get_by_role("tooltip")
    pad.page.locator(".loop-marker.serial").hover()
    expect(tooltip).to_contain_text(re.compile("^serial.*line 8.*line 9"))
    pad.source.press("F9")
    expect(tooltip).to_contain_text(re.compile("^parallel"))
    pad.source.press("Escape")
    expect(tooltip).to_be_hidden()
