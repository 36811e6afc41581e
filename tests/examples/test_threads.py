"""The examples that are about what threads do fit the page's thread view."""

import json

import pytest

from kernelpad.page.door import Page
from tests.support.event_loop import run_async
from tools.paths import STATIC


@pytest.mark.parametrize("name", ["naive-matmul", "reduction"])
def test_the_whole_launch_is_recorded(name):
    source = next(STATIC.glob(f"examples/??-{name}.mlir")).read_text(encoding="utf-8")
    traced = run_async(Page(None).do("trace", json.dumps({"source": source})))
    assert not json.loads(traced)["trace"]["truncated"]
