import pytest

from e2e.export.modules import Modules
from e2e.harness.hosting import serving
from e2e.harness.pages import watched_page


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A folder with a blank page, and its address."""
    folder = tmp_path_factory.mktemp("exports")
    (folder / "index.html").write_text('<!doctype html><link rel="icon" href="data:,">')
    with serving(folder) as server:
        yield folder, server.url


@pytest.fixture(scope="module")
def modules(browser, served):
    problems = []
    with watched_page(browser, problems) as page:
        page.goto(served[1])
        yield Modules(page, served[0])
    assert not problems
