"""The file in which the command line remembers what the tuner found.

{"version": 1, "adapters": {adapter's name: {fingerprint of a loop at a size: schedule}}}
"""

import json
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from kernelpad.runtime.files import replacing

_VERSION = 1
_LOCK_SECONDS = 30


def path() -> Path:
    try:
        return user_data_path("kernelpad", appauthor=False) / "tunings.json"
    except RuntimeError:
        raise OSError("there is no home folder. Set HOME") from None


def load(adapter: str) -> dict[str, str]:
    """Tunings give only speed, so a file that cannot be used stops no run."""
    try:
        return _read().get(adapter, {})
    except (OSError, ValueError):
        return {}


def remember(adapter: str, winners: Mapping[str, str]) -> Path | None:
    """Raises `OSError` if they cannot be stored. Gives the place of a damaged file's copy."""
    from filelock import FileLock  # Only the tuner needs it.

    path().parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path().with_suffix(".lock"), timeout=_LOCK_SECONDS):
        try:
            adapters, damaged = _read(), None
        except ValueError:
            adapters, damaged = {}, _copy_aside()
        adapters.setdefault(adapter, {}).update(winners)
        with replacing(path()) as file:
            file.write(json.dumps({"version": _VERSION, "adapters": adapters}, indent=1).encode())
    return damaged


def _read() -> dict[str, dict[str, str]]:
    """Raises `ValueError` if the file is damaged."""
    try:
        if not (data := path().read_bytes()).strip():
            return {}
        stored: Any = json.loads(data)
        if stored["version"] > _VERSION:
            raise OSError("it is from a newer Kernelpad. Upgrade, or move it away")
        return {name: {**found} for name, found in stored["adapters"].items()}
    except FileNotFoundError:
        return {}
    except (LookupError, TypeError, AttributeError, RecursionError) as failure:
        raise ValueError from failure


def _copy_aside() -> Path:
    names = (path().with_name(f"tunings.damaged-{number}.json") for number in count(1))
    free = next(name for name in names if not name.exists())
    free.write_bytes(path().read_bytes())
    return free
