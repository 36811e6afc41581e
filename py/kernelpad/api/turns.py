"""Threads take turns: a device has one queue, and a run compiles into its program."""

import os
import threading
from contextlib import AbstractContextManager

_lock = threading.RLock()


def turn() -> AbstractContextManager[bool]:
    return _lock


def _forget_other_threads() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
