"""The gallery's page. e2e/ui/test_exporting.py runs every example in the playground."""

from pathlib import Path

from playwright.sync_api import Page, expect

from e2e.harness.hosting import serving
from e2e.ui.playground import Playground
from tools.examples import read_examples

ALL_LOADED = "[...document.images].every((image) => image.complete && image.naturalWidth > 0)"
OVERFLOWS = "document.documentElement.scrollWidth > innerWidth"


def test_every_example_has_a_card_that_opens_it_offline_under_a_base_path(page: Page, site: Path):
    with serving(site.parent) as server:
        page.goto(f"{server.url}{site.name}/gallery.html")
        page.wait_for_function("() => navigator.serviceWorker.controller")
    page.reload()

    examples = read_examples()
    expect(page.get_by_role("listitem")).to_have_count(len(examples))
    for example in examples:
        link = page.get_by_role("link", name=example.title, exact=True)
        view = "demo&" if example.is_demo else ""
        expect(link).to_have_attribute("href", f"./?{view}example={example.id}")
        card = page.get_by_role("region", name=example.group).get_by_role("listitem")
        expect(card.filter(has=link)).to_contain_text(example.notice.replace("`", ""))
        expect(card.filter(has=link).get_by_role("img")).to_be_visible()
    assert page.evaluate(ALL_LOADED)
    for width in 320, 600, 1440:
        page.set_viewport_size({"width": width, "height": 800})
        assert not page.evaluate(OVERFLOWS)

    link = page.get_by_role("link", name=examples[-1].title, exact=True)
    page.get_by_role("listitem").filter(has=link).click()
    expect(page.get_by_role("heading", name=examples[-1].title)).to_be_visible()
    page.get_by_role("button", name="Code").click()
    expect(Playground(page).source).to_contain_text(examples[-1].description)


def test_every_page_links_to_the_others(site: Path):
    pages = {page.name.replace("index.html", "./"): page for page in site.glob("*.html")}
    assert len(pages) > 1
    for own, page in pages.items():
        html = page.read_text(encoding="utf-8")
        assert [name for name in pages if name != own and f'href="{name}"' not in html] == []
