"""The passes that a pipeline may name, and why it may not name others."""

import dataclasses
import inspect
from typing import Any

from xdsl.passes import ModulePass
from xdsl.transforms import get_all_passes
from xdsl.utils.hints import type_repr

# Those of xDSL's that keep the results of our programs. tests/lab/test_offers.py runs each.
_XDSL = {
    "cse": "Merges ops that compute the same value.",
    "dce": "Removes ops whose results nothing uses.",
}
_REFUSED: dict[str, str] = {}
_TYPES = {"tuple[int, ...]": "N,N,...", "int": "N", "bool": "true|false", "str": "TEXT"}


def pass_names() -> list[str]:
    return [*_XDSL]


def pass_named(name: str) -> type[ModulePass] | None:
    return get_all_passes()[name]() if name in _XDSL else None


def why_not_offered(name: str) -> str | None:
    return _REFUSED.get(name)


def summary_of(kind: type[ModulePass]) -> str:
    name, text = getattr(kind, "name", kind.__name__), kind.__doc__ or ""
    if kind.__module__.startswith("xdsl.") and name in _XDSL:
        return _XDSL[name]
    if not text.strip() or text.startswith(f"{kind.__name__}("):  # What a dataclass makes up.
        return "A pass of your own."
    return " ".join(inspect.cleandoc(text).partition("\n\n")[0].split())


def describe(kind: type[ModulePass], group: str) -> dict[str, Any]:
    options = [_option(field) for field in dataclasses.fields(kind) if field.init]
    return {"name": kind.name, "summary": summary_of(kind), "group": group, "options": options}


def _option(field: dataclasses.Field[Any]) -> dict[str, Any]:
    type = field.type if isinstance(field.type, str) else type_repr(field.type)
    type, default = type.removesuffix(" | None"), field.default
    if isinstance(default, tuple):
        default = ",".join(map(str, default)) or None
    elif isinstance(default, bool):
        default = str(default).lower()
    return {
        "name": field.name.replace("_", "-"),
        "type": _TYPES.get(type, type),
        "default": None if default in (None, dataclasses.MISSING) else str(default),
        "summary": field.metadata.get("summary", ""),
    }


def offers() -> list[dict[str, Any]]:
    return [describe(pass_named(name), "xdsl") for name in pass_names()]
