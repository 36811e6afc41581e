"""What strangers paste and link to: several programs, markup, and a fault of our own."""

from playwright.sync_api import expect

from e2e.link_mutations import mutant_links
from e2e.ui.playground import Playground, program
from kernelpad.link import make_link
from tests.read.test_text import SPLIT, printing

MARKUP = "<img src=x onerror=alert(1)><b>"


def test_a_part_is_chosen_and_travels_in_a_link(pad: Playground):
    pad.paste(printing(1) + SPLIT + printing(2))
    part = pad.role("combobox", "Part")
    expect(part).to_have_value("1")
    part.select_option("Part 2: @main")
    pad.run()
    expect(pad.output).to_have_text("4")
    link = pad.share()
    pad.page.keyboard.press("Escape")
    pad.load("squares")
    expect(part).to_be_hidden()

    pad.page.goto(link)
    expect(part).to_have_value("2")
    pad.point_at_word("arith.addi", "%a")  # In the part that is not read.
    pad.run()
    expect(pad.output).to_have_text("4")


def test_a_part_that_is_gone_can_be_left(pad: Playground, site_url: str):
    pad.page.goto(make_link(printing(1), site_url, part=3))
    expect(pad.problems).to_contain_text("there is no part 3")
    pad.role("combobox", "Part").select_option("Default part")
    pad.run()
    expect(pad.output).to_have_text("2")


def test_markup_stays_text_everywhere(pad: Playground, site_url: str):
    source = f"""// {MARKUP}
    // -----// IR Dump After {MARKUP} //----- //
    func.func @"{MARKUP}"(%a: memref<4xf32>, %ok: i1) {{
      %x = arith.constant 1.0 : f32 loc("{MARKUP}")
      linalg.fill ins(%x : f32) outs(%a : memref<4xf32>)
      vector.print str "{MARKUP}"
      cf.assert %ok, "{MARKUP}"
      return
    }}
    // -----
    func.func @other() {{ "a.{MARKUP}"() : () -> () }}"""
    view = {"array": MARKUP, "pass": MARKUP}
    inputs = [None, {"value": "0"}]
    pad.page.goto(make_link(source, site_url, part=1, entry=f"{MARKUP}?", inputs=inputs, view=view))
    expect(pad.role("region", "Inputs")).to_contain_text(f"no @{MARKUP}?")
    pad.click("Run")
    expect(pad.output).to_have_text(MARKUP)
    expect(pad.problems).to_contain_text(MARKUP)
    pad.append("// Now a draft.")
    pad.role("combobox", "Part").select_option("2")
    expect(pad.problems).to_contain_text(f"a.{MARKUP} is not")
    pad.click("Drafts")
    expect(pad.role("list", "Drafts")).to_contain_text(MARKUP)
    expect(pad.page.locator("img[src=x], b:empty, [onerror]")).to_have_count(0)


def test_no_damaged_link_breaks_the_page(pad: Playground, site_url: str):
    """An uncaught error in the page fails any test."""
    for fragment in mutant_links(range(12), damage_text=False):
        pad.page.goto(site_url + fragment)
        expect(pad.status).not_to_have_text("Compiling…")
    pad.load("squares")
    pad.run()


def test_a_fault_of_ours_comes_with_a_link(newcomer: Playground, site_url: str):
    source = program("squares")
    pad = newcomer.visit(make_link(source, site_url, float="strict"))
    pad.expect_state("ready")
    pad.page.workers[0].evaluate("""() => {
      const { createShaderModule } = GPUDevice.prototype;
      GPUDevice.prototype.createShaderModule = function ({ code }) {
        return createShaderModule.call(this, { code: `${code}\\nconst a = undeclared;` });
      };
    }""")
    pad.click("Run")
    expect(pad.problems).to_contain_text("a fault in Kernelpad, not in your program")
    pad.problems.get_by_role("button", name="Copy a link that reproduces it").click()
    expect(pad.page.get_by_text("Link copied.")).to_be_visible()
    link = pad.clipboard()
    pad.load("counter")
    pad.page.goto(link)
    expect(pad.page.get_by_text("strict", exact=True)).to_be_visible()
    assert pad.text() == source
