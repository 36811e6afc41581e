"""Run, Stop, the entry and its scalars, the output and the timeline."""

import re
from contextlib import nullcontext

from playwright.sync_api import expect

from e2e.ui.playground import Playground, program


def test_run_uses_the_text_at_the_click(pad: Playground):
    pad.paste(program("squares"))
    state = pad.role("button", "Run").evaluate("run => (run.click(), document.body.dataset.state)")
    assert state == "running"
    pad.expect_state("done")
    assert pad.output.inner_text() == "0\n1\n4\n9\n"
    expect(pad.role("list", "Return values")).to_have_text("4 : index")
    expect(pad.body).to_have_attribute("data-dispatches", "1")


def test_ctrl_enter_runs_and_types_nothing(pad: Playground):
    pad.load("squares")
    pad.source.press("ControlOrMeta+Enter")
    expect(pad.output).to_have_text("0 1 4 9")
    assert pad.text() == program("squares")


def test_long_output_is_whole(pad: Playground):
    pad.paste(
        """func.func @main() {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %end = arith.constant 20000 : index
          scf.for %i = %c0 to %end step %c1 { vector.print %i : index }
          return
        }"""
    )
    pad.run()
    assert pad.output.inner_text().split() == [str(n) for n in range(20000)]


def test_a_compile_after_a_run_leaves_its_state_and_output(pad: Playground):
    pad.load("squares")
    pad.run()
    pad.append("nonsense")
    expect(pad.status).to_have_text("1 error")
    pad.expect_state("done")
    expect(pad.output).to_have_text("0 1 4 9")
    expect(pad.page.get_by_text("From before your edit").last).to_be_visible()

    pad.click("Run")
    pad.expect_state("error")
    expect(pad.role("list", "Messages")).to_contain_text("line 20")
    expect(pad.output).to_be_empty()


def test_a_failure_at_run_time_is_shown_on_its_line(pad: Playground):
    pad.paste(
        program("squares")
        .replace("to %c4 step", "to %c9 step")
        .replace("%c0 = ", "%c9 = arith.constant 9 : index %c0 = ")
    )
    pad.click("Run")
    pad.expect_state("error")
    expect(pad.output).to_have_text("0 1 4 9")
    expect(pad.line(pad.source, "memref.load").locator(".cm-lintRange-error")).to_be_visible()


def test_the_entry_is_chosen_and_its_inputs_stay_with_it(pad: Playground):
    pad.load("two_entries")
    entry = pad.role("combobox", "Entry function")
    entry.select_option("@double")
    pad.role("textbox", "n value").fill("21")
    pad.run()
    expect(pad.output).to_have_text("42")

    entry.select_option("@square")
    pad.run()
    expect(pad.output).to_have_text("25")
    entry.select_option("@double")
    expect(pad.role("textbox", "n value")).to_have_value("21")


def test_a_pasted_program_inherits_no_inputs(pad: Playground):
    only_double = program("two_entries").split("\n\n")[0]
    pad.paste(only_double)
    pad.role("textbox", "n value").fill("21")
    pad.append("\n// An edit keeps them.")
    pad.run()
    expect(pad.output).to_have_text("42")

    pad.paste(only_double)
    pad.run()
    expect(pad.output).to_have_text("6")


def test_a_bad_number_is_flagged_and_not_used(pad: Playground):
    pad.load("two_entries")
    pad.role("combobox", "Entry function").select_option("@double")
    pad.role("textbox", "n value").fill("2.5")
    expect(pad.role("textbox", "n value")).to_have_accessible_description(
        "Type a whole number. Still using 3."
    )
    pad.run()
    expect(pad.output).to_have_text("6")
    pad.role("textbox", "n value").fill("0xFFFFFFFF")
    pad.run()
    expect(pad.output).to_have_text("-2")


def test_the_timeline_and_the_adapter(pad: Playground):
    pad.load("squares")
    pad.run()
    rows = pad.role("table", "Timeline").get_by_role("row")
    launch = rows.filter(has_text="launch")
    expect(launch).to_contain_text(re.compile(r"grid 1.1.1, workgroup 4.1.1.*\d [µm]?s"))
    expect(rows.last).to_contain_text(re.compile("download.*16 B"))
    launch.hover()
    expect(pad.source.locator(".cm-lit").first).to_contain_text("gpu.launch")

    work = re.compile(r"lines 7, 9\D11.*16 B at \S+% of peak.*4\sop")
    expect(launch).to_contain_text(work)
    expect(pad.body.get_by_text("This GPU's peaks")).to_contain_text("B/s in a copy")
    pad.click("By kernel")
    expect(rows).to_have_text([work])
    pad.click("By kernel")

    pad.page.get_by_role("button", name="GPU:").click()
    limit = pad.page.evaluate("navigator.gpu.requestAdapter().then(a => a.limits.maxBindGroups)")
    expect(pad.role("row", f"maxBindGroups {limit}")).to_be_visible()


def test_stop_ends_an_endless_host_loop(pad: Playground):
    pad.load("endless")
    pad.click("Run")
    expect(pad.role("progressbar", "Progress")).to_be_visible()
    expect(pad.page.get_by_role("contentinfo")).to_contain_text("0 dispatches")
    pad.append("// Typing goes on.")
    expect(pad.source).to_contain_text("Typing goes on.")
    pad.expect_state("running")

    pad.click("Stop")
    assert pad.body.get_attribute("data-state") == "ready"
    pad.paste(program("squares"))
    pad.run()
    expect(pad.output).to_have_text("0 1 4 9")


def test_what_was_printed_stays_after_stop_even_if_the_worker_is_replaced(pad: Playground):
    now_and_then = """%is_due = arith.cmpi eq, %now, %due : i32
    scf.if %is_due { vector.print %now : i32 }
    %next ="""
    start = "%due = arith.constant 400000000 : i32\n  vector.print %odd : i32\n  %last ="
    source = program("endless").replace("%next =", now_and_then).replace("%last =", start)
    pad.paste(source.replace("i32", "i64"))
    for hangs in (False, True):
        pad.click("Run")
        expect(pad.output).to_have_text("7 400000000")
        worker = pad.page.workers[0]
        if hangs:
            worker.evaluate("addEventListener('message', () => { for (;;); })")
            pad.append("// The worker hears of this.")
        with pad.page.expect_worker() if hangs else nullcontext():
            pad.click("Stop")
        expect(pad.status).to_have_text("Stopped")
        expect(pad.output).to_have_text("7 400000000")


def test_pause_says_that_it_waits_for_the_call(pad: Playground):
    pad.paste(program("endless").replace("@main()", "@main(%a: memref<8x8xf32>)"))
    expect(pad.plot).to_be_visible()
    pad.click("Play")
    pad.page.wait_for_timeout(1000)  # nothing shows that the endless call has begun
    pad.click("Pause")
    expect(pad.status).to_have_text("Pausing after this call…")
    pad.click("Stop")
    expect(pad.status).to_have_text("Stopped")


def test_it_runs_where_service_workers_are_blocked(new_page, site_url):
    pad = Playground(new_page(service_workers="block")).visit(site_url)
    pad.expect_state("ready")
    pad.run()


def test_a_lost_device_keeps_the_text_and_the_next_run_works(pad: Playground):
    pad.load("squares")
    pad.page.workers[-1].evaluate("""() => {
      const { createCommandEncoder } = GPUDevice.prototype;
      GPUDevice.prototype.createCommandEncoder = function () {
        GPUDevice.prototype.createCommandEncoder = createCommandEncoder;
        this.destroy();
        return this.createCommandEncoder();
      };
    }""")
    pad.click("Run")
    pad.expect_state("error")
    notice = pad.page.get_by_role("alert").filter(has_text="Run again")
    expect(notice).to_be_visible()
    pad.run()
    expect(notice).to_be_hidden()
    assert pad.text() == program("squares")
