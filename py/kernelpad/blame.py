"""Completes a diagnostic outside the page: its line of Python, and a link if the fault is ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from kernelpad.ir.diagnostics import Diagnostic, KernelpadError, is_own_fault, owning_faults
from kernelpad.read.locations import traced

LOCAL_SITE = "http://127.0.0.1:8000/"


def for_user(diagnostic: Diagnostic, text: str, settings: dict[str, Any]) -> Diagnostic:
    return _with_link(traced(diagnostic, text), text, settings)


def _with_link(diagnostic: Diagnostic, text: str, settings: dict[str, Any]) -> Diagnostic:
    """`settings` are the fields of a link, with None for those that were not given."""
    if not is_own_fault(diagnostic):
        return diagnostic
    from kernelpad.link import make_link

    fields = {name: value for name, value in settings.items() if value is not None}
    for name in fields.keys() & {"grid", "block"}:
        fields[name] = [*map(int, fields[name]), 1, 1, 1][:3]
    try:
        link = make_link(fields.pop("source", text), LOCAL_SITE, **fields)
        ending = f"This link reproduces it under `kernelpad serve`: {link}"
    except ValueError:
        ending = "Attach the file, which is too long for a link."
    return replace(diagnostic, message=f"{diagnostic.message} {ending}")


@contextmanager
def linking_faults(text: str, settings: dict[str, Any]) -> Iterator[None]:
    try:
        with owning_faults():
            yield
    except KernelpadError as failure:
        failure.diagnostic = for_user(failure.diagnostic, text, settings)
        failure.args = (failure.diagnostic,)
        raise
