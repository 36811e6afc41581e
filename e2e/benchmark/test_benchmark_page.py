"""The benchmark page, at its smallest sizes. Nothing here is about how fast it is."""

import re

import pytest
from playwright.sync_api import expect

PROGRAMS = [
    *(f"Heat {rank}D, order {order}" for rank in (2, 3) for order in (2, 8)),
    *("Wave 3D, order 8", "Matmul", "Sum", "Softmax", "FFT of rows"),
]


@pytest.mark.thorough
def test_it_stops_and_then_checks_plots_and_tabulates_every_program(page, site_url):
    page.goto(f"{site_url}benchmark.html?quick")
    assert not page.workers
    page.click("#run")
    page.click("#stop")
    expect(page.locator("#status")).to_have_text("Stopped.")

    page.click("#run")
    expect(page.locator("#stop")).to_have_attribute("aria-disabled", "true", timeout=300_000)
    expect(page.locator("#status")).to_have_text("Done. Every answer was right.")
    expect(page.locator(".card h4")).to_have_text(["Copy", *PROGRAMS])
    for marks, count in [(".gpu circle", 10), (".numpy circle", 9), (".copy", 8)]:
        expect(page.locator(f".chart {marks}")).to_have_count(count)

    page.click("#copy")
    expect(page.locator("#copied")).to_have_text("Copied.")
    title, _, _, _, _, *lines = page.evaluate("navigator.clipboard.readText()").splitlines()
    assert re.match(r"Kernelpad \d\S+ \(\w+\) benchmark: .* \(software\), Chrome ", title)
    rows = [line.strip("| ").split(" | ") for line in lines]
    assert [row[0] for row in rows] == PROGRAMS
    assert all(row[3] and row[4] and float(row[7]) < 1e-5 for row in rows)


def test_without_webgpu_it_says_so(new_page, browser_without_webgpu, site_url):
    page = new_page(browser_without_webgpu)
    page.goto(f"{site_url}benchmark.html")
    page.click("#run")
    expect(page.locator("#failure")).to_contain_text("no WebGPU adapter")
    expect(page.locator("#results")).to_be_hidden()
