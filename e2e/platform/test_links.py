"""Share links, as the page reads and writes them and as `kernelpad link` writes them."""

import base64
import json
import random
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from playwright.sync_api import Browser, Page

from e2e.harness.pages import watched_page
from e2e.link_mutations import OUTCOMES, outcomes
from kernelpad.ir.limits import MAX_LINK_BYTES
from kernelpad.link import make_link

# Links that were handed out once. Add to them; never change one.
FIXTURES = sorted(Path(__file__).with_name("links").glob("*.json"))


@pytest.fixture(scope="module")
def page(browser: Browser, harness_url: str) -> Iterator[Page]:
    with watched_page(browser, problems := []) as page:
        page.goto(harness_url)
        yield page
    assert not problems


def decode(page: Page, fragment: str) -> Any:
    """What the link holds, or the name of its problem."""
    script = "link => decodeLink(link).catch((error) => error.problem).then(JSON.stringify)"
    return json.loads(page.evaluate(script, fragment))


def encode(page: Page, shared: object) -> str:
    script = "json => encodeLink(JSON.parse(json)).catch((error) => error.problem)"
    return page.evaluate(script, json.dumps(shared))


def pack(content: bytes, trailer: bytes = b"") -> str:
    deflated = zlib.compress(content, wbits=-15) + trailer
    return "#v1." + base64.urlsafe_b64encode(deflated).decode().rstrip("=")


def any_unicode(length: int) -> str:
    points = random.Random(0).choices(range(0x110000), k=length)
    return "".join(chr(point) for point in points if not 0xD800 <= point < 0xE000) + "\0\r\n\ud800"


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_old_links_still_open(page: Page, fixture: Path):
    stored = json.loads(fixture.read_text(encoding="utf-8"))
    assert decode(page, stored["link"]) == stored["holds"]


def test_a_large_source_of_any_unicode_survives(page: Page):
    source = any_unicode(110_000)
    assert decode(page, encode(page, {"source": source})) == {"source": source}
    assert decode(page, make_link(source, "")) == {"source": source}


def test_the_command_line_replaces_the_fragment_of_its_base():
    assert make_link("", "http://127.0.0.1/pad/?embed#old").startswith(
        "http://127.0.0.1/pad/?embed#v1."
    )


def test_uploaded_arrays_are_left_out(page: Page):
    link = encode(page, {"source": "", "inputs": [{"npy": 0}, {"value": "2"}]})
    assert decode(page, link)["inputs"] == [None, {"value": "2"}]


def test_unknown_fields_are_ignored(page: Page):
    assert decode(page, pack(b'{"source": "a", "entry": null, "later": 1}')) == {"source": "a"}
    assert decode(page, pack(b'{"source": "a", "float": 1, "f64": "f16"}')) == {"source": "a"}


@pytest.mark.parametrize("fragment", ["", "#", "#heading", "#version1.2"])
def test_other_fragments_are_not_links(page: Page, fragment: str):
    assert decode(page, fragment) is None


def test_a_link_cut_anywhere_is_truncated(page: Page):
    link = make_link("func.func @main() {\n  return\n}\n" * 3, "")
    assert {decode(page, link[:end]) for end in range(len("#v1."), len(link))} == {"truncated"}


@pytest.mark.parametrize(
    "fragment",
    [
        "#v1.not*base64",
        "#v1.____",
        "#v0.AAAA",
        pack(b'{"source": ""}', trailer=b"more"),
        pack(b"not JSON"),
        pack(b'{"source": "\xff"}'),
        pack(b"[]"),
        pack(b'{"source": 1}'),
        pack(b'{"source": "", "grid": [1, 2]}'),
        pack(b'{"source": "", "inputs": [{"preset": "unknown"}]}'),
        pack(b'{"source": "", "inputs": [{"npy": 0}]}'),
        pack(b'{"source": "", "view": []}'),
    ],
)
def test_a_damaged_link_says_so(page: Page, fragment: str):
    assert decode(page, fragment) == "damaged"


def test_a_link_from_a_later_version_says_so(page: Page):
    assert decode(page, "#v2.whatever-comes") == "future"


def test_a_decompression_bomb_is_refused(page: Page):
    assert decode(page, pack(b'{"source": "' + b" " * (200 << 20) + b'"}')) == "oversized"


def test_both_writers_stop_where_the_reader_does(page: Page):
    longest = "x" * (MAX_LINK_BYTES - len('{"source":""}'))
    assert decode(page, make_link(longest, "")) == {"source": longest}
    assert encode(page, {"source": longest + "x"}) == "oversized"
    with pytest.raises(ValueError, match="limit of 4 MB"):
        make_link(longest + "x", "")


def test_a_damaged_link_opens_whole_or_names_its_problem(page: Page):
    found = set(outcomes(page, range(400)))
    assert {"opened", "truncated", "damaged"} <= found <= OUTCOMES
