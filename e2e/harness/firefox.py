"""A headless Firefox with WebGPU, driven by Marionette because Playwright needs a patched one."""

import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from marionette_driver.marionette import Marionette

from e2e.harness.pages import PATIENCE_MS
from tools.system import FIREFOX

PREFERENCES = {"dom.webgpu.enabled": True, "gfx.webgpu.ignore-blocklist": True}


@contextmanager
def firefox() -> Iterator[Marionette]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as workspace:
        browser = Marionette(
            bin=FIREFOX.require(),
            app="fxdesktop",
            port=port,
            headless=True,
            prefs=PREFERENCES,
            workspace=workspace,
            gecko_log=workspace,
        )
        try:
            browser.start_session()
            browser.timeout.script = browser.timeout.implicit = PATIENCE_MS / 1000
            yield browser
        finally:
            browser.cleanup()


def evaluate(browser: Marionette, function: str, *arguments: object):
    """Calls an async function among the page's own globals."""
    script = f"return ({function})(...arguments)"
    return browser.execute_script(script, script_args=arguments, sandbox=None)
