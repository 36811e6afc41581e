"""Writes files whole or not at all."""

import os
import secrets
import signal
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_ENDINGS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGQUIT")]


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A link is followed. A file that is there keeps its mode, and if we may, its owner."""
    path = Path(os.path.realpath(path))
    unfinished = path.with_name(f".kernelpad-{secrets.token_hex(8)}")
    old = path.stat() if os.path.lexists(path) else None
    mode = 0o600 if old else 0o666  # Others may not open it before it has the old one's mode.
    with _removing(unfinished):
        with open(unfinished, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
        if old:
            _inherit(unfinished, old)
        unfinished.replace(path)


def _inherit(path: Path, old: os.stat_result) -> None:
    if os.name == "posix":
        with suppress(OSError):
            os.chown(path, -1, old.st_gid)
            os.chown(path, old.st_uid, -1)
    with suppress(PermissionError):  # Some file systems have no modes.
        path.chmod(stat.S_IMODE(old.st_mode))


@contextmanager
def _removing(path: Path) -> Iterator[None]:
    """At the end, even if a signal ends the process."""

    def end(number: int, _: object) -> None:
        path.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    may_listen = threading.current_thread() is threading.main_thread()
    fatal = [each for each in _ENDINGS if may_listen and signal.getsignal(each) == signal.SIG_DFL]
    try:
        for each in fatal:
            signal.signal(each, end)
        yield
    finally:
        path.unlink(missing_ok=True)
        for each in fatal:
            signal.signal(each, signal.SIG_DFL)
