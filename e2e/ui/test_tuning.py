import json

from playwright.sync_api import expect

DOUBLE = """func.func @main(%a: memref<64xf32>) {
  affine.for %i = 0 to 64 {
    %x = affine.load %a[%i] : memref<64xf32>
    %y = arith.addf %x, %x : f32
    affine.store %y, %a[%i] : memref<64xf32>
  }
  return
}"""
STORED = "() => Object.entries(localStorage).filter(([key]) => key.startsWith('kernelpad.tuning.'))"


def test_tune_plots_remembers_and_pins(pad):
    pad.paste(DOUBLE)
    dialog = pad.tune()
    expect(dialog.get_by_role("row")).to_have_count(4)
    kept = dialog.get_by_role("row").filter(has_text="kept").locator("code").inner_text()
    ((key, stored),) = pad.page.evaluate(STORED)
    _, _, loop, adapter = key.split(".", 3)
    fields = {"version": 1, "adapter": adapter, "loop": loop, "schedule": kept}
    assert stored == json.dumps(fields, separators=(",", ":"))

    pad.click("Forget all tunings", f"Pin {(chosen := 'direct threads=128x1x1 points=4x1x1')}")
    assert pad.page.evaluate(STORED) == []
    expect(dialog.get_by_role("row").filter(has_text="pinned")).to_contain_text(chosen)
    expect(pad.role("button", f"Unpin {chosen}")).to_be_focused()
    pad.click("Close")
    assert f"  // kernelpad.schedule: {chosen}\n  affine.for" in pad.text()
    pad.run()
    expect(pad.role("table", "Timeline")).to_contain_text("128")

    pad.click("Tune")
    expect(dialog.get_by_role("status")).to_contain_text(f"The pin is “{chosen}” on line 2.")
    expect(dialog.get_by_role("row")).to_have_count(4)
    pad.click("Pin default", "Close")
    assert pad.text() == DOUBLE.replace(
        "  affine.for", "  // kernelpad.schedule: default\n  affine.for"
    )

    pad.append("\n// Its chart is of another text now.")
    pad.click("Tune")
    expect(dialog.get_by_role("status")).to_contain_text("“default” on line 2")
    expect(dialog.get_by_role("row")).to_have_text(["The loop on line 3: defaultUnpin"])
    pad.click("Unpin default", "Close")
    assert "kernelpad.schedule" not in pad.text()


def test_a_tuning_of_another_version_is_neither_written_over_nor_forgotten(pad):
    pad.paste(DOUBLE)
    status = pad.tune().get_by_role("status")
    ((key, _),) = pad.page.evaluate(STORED)
    pad.page.evaluate("entry => localStorage.setItem(...entry)", entry := [key, '{"version":2}'])
    pad.click("Tune again")
    expect(status).to_contain_text("A newer Kernelpad")
    pad.click("Forget all tunings", "Close")
    assert pad.page.evaluate(STORED) == [entry]


def test_a_tuning_stored_in_version_1_is_used(pad):
    pad.paste(DOUBLE)
    adapter = pad.page.locator("#adapter-name").text_content()
    stored = {
        "version": 1,
        "adapter": adapter,
        "loop": "0e3f77c515ce42ce",
        "schedule": "direct threads=37x1x1 points=1x1x1",
    }
    pad.page.evaluate("text => localStorage['kernelpad.tuning.old'] = text", json.dumps(stored))
    pad.run()
    pad.role("radio", "As run").check()
    expect(pad.wgsl).to_contain_text("@workgroup_size(37")
    expect(pad.role("table", "Timeline")).to_contain_text("37")
