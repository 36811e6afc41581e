"""Build products, kept under the hash of what they were made from."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from tools.paths import CACHE

KEPT_PER_NAME = 4


def digest(*parts: bytes | str | Path) -> str:
    """A short hash of texts, bytes and the contents of files."""
    hashed = hashlib.sha256()
    for part in parts:
        data = part.read_bytes() if isinstance(part, Path) else part
        hashed.update(hashlib.sha256(data.encode() if isinstance(data, str) else data).digest())
    return hashed.hexdigest()[:12]


def cached(name: str, key: str, fill: Callable[[Path], object]) -> Path:
    """The folder that `fill` wrote for this key, now or in an earlier build."""
    folder = CACHE / name / key
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        # Filled aside and then renamed, so that an interrupted build leaves nothing half made.
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            (fresh := Path(scratch, key)).mkdir()
            fill(fresh)
            if not folder.exists():
                fresh.rename(folder)
    folder.touch()
    by_last_use = sorted(folder.parent.iterdir(), key=lambda path: path.stat().st_mtime)
    for stale in by_last_use[:-KEPT_PER_NAME]:
        shutil.rmtree(stale)
    return folder
