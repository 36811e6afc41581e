"""Pages that keep a record of what they do wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from playwright.sync_api import Browser, Page

# Only a bound on a hang: a software GPU on a busy machine is slow, and no test is about time.
PATIENCE_MS = 90_000


@contextmanager
def watched_page(browser: Browser, problems: list[str], **options: Any) -> Iterator[Page]:
    """A blank page in a fresh profile. Errors in it, and requests to other hosts, are problems."""
    options = {"permissions": ["clipboard-read", "clipboard-write"], **options}
    with browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("console", lambda line: line.type == "error" and problems.append(line.text))
        context.on("weberror", lambda error: problems.append(f"uncaught: {error.error}"))
        own = ("http://127.0.0.1:", "blob:", "data:", "file:")
        context.on("request", lambda r: r.url.startswith(own) or problems.append(f"asks {r.url}"))
        yield context.new_page()
