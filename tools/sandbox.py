"""Builds the sandbox in which the page runs the user's Python: see web/src/sandbox/."""

import base64
import hashlib
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tools.bundle import bundle
from tools.cache import digest
from tools.paths import WEB


def add_sandbox(assets: Path, python: Mapping[str, Any]) -> tuple[dict[str, object], str]:
    """Gives the constants of sandbox.ts, and the hash by which a policy allows the frame's script.

    The frame is a `srcdoc`, since a service worker serves nothing to an opaque origin. So the
    page's policy holds in it too, beside its own.
    """
    frame = _script("frame", {})
    allowed = f"'sha256-{base64.b64encode(hashlib.sha256(frame.encode()).digest()).decode()}'"
    policy = f"default-src 'none'; script-src {allowed} 'wasm-unsafe-eval'; worker-src blob:"
    page = f'<meta http-equiv="Content-Security-Policy" content="{policy}"><script>{frame}</script>'

    settings = {name: python[name] for name in ("lock", "standardLibrary")}
    # Pyodide refuses a worker that has `importScripts`, which it needs only to be without modules.
    worker = "importScripts = undefined;" + _script(
        "worker", {"PYTHON": settings, "import.meta.url": "file:///"}
    )
    (script := assets / f"sandbox-worker-{digest(worker)}.js").write_text(worker, encoding="utf-8")

    on_demand = [archive for part in python["onDemand"].values() for archive in part["archives"]]
    binaries = [python["wasm"], *python["compiler"], python["numpy"], *on_demand]
    files = " ".join([script.name, *(binary["url"] for binary in binaries)])
    return {"SANDBOX_PAGE": page, "SANDBOX_FILES": files}, allowed


def _script(name: str, constants: Mapping[str, object]) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        script, *_ = bundle(WEB / f"src/sandbox/{name}.ts", Path(scratch), constants, classic=name)
        return script.read_text(encoding="utf-8")
