"""The passes that a pipeline may name, and why it may not name others."""

import dataclasses
import inspect
from typing import Any

from xdsl.passes import ModulePass
from xdsl.transforms import get_all_passes
from xdsl.utils.hints import type_repr

from kernelpad.ir.pass_registry import all_passes
from kernelpad.lab import xdsl_passes
from kernelpad.lab.loops.bodies import Distribute, Fuse, PromoteAccumulators
from kernelpad.lab.loops.keeping import KeepLoops
from kernelpad.lab.loops.mapping import GpuMap
from kernelpad.lab.loops.reordering import Interchange, Tile
from kernelpad.lab.loops.sharing import ShareTiles
from kernelpad.lab.loops.unroll import Unroll
from kernelpad.lab.own_passes import NEEDS, own_pass

_LOOPS = {
    kind.name: kind
    for kind in (
        Tile,
        Interchange,
        Unroll,
        Fuse,
        Distribute,
        GpuMap,
        ShareTiles,
        PromoteAccumulators,
        KeepLoops,
    )
}
_TYPES = {
    "tuple[int, ...]": "N,...",
    "tuple[str, ...]": "NAME,...",
    "int": "N",
    "bool": "true|false",
    "str": "TEXT",
}


def pass_names() -> list[str]:
    return [*_LOOPS, *NEEDS, *xdsl_passes.OFFERED]


def pass_named(name: str) -> type[ModulePass] | None:
    if name in NEEDS:
        return own_pass(name)
    return get_all_passes()[name]() if name in xdsl_passes.OFFERED else _LOOPS.get(name)


def why_not_offered(name: str) -> str | None:
    if name in all_passes():
        return "what it leaves is no longer a program. The compiler runs it after your pipeline"
    if name in get_all_passes() and name not in xdsl_passes.REFUSED:
        return "it is not known to work on Kernelpad's IR. To try it, import its class in Python"
    return xdsl_passes.REFUSED.get(name)


def summary_of(kind: type[ModulePass]) -> str:
    name, text = getattr(kind, "name", kind.__name__), kind.__doc__ or ""
    if kind.__module__.startswith("xdsl.") and name in xdsl_passes.OFFERED:
        return xdsl_passes.OFFERED[name]
    if not text.strip() or text.startswith(f"{kind.__name__}("):  # What a dataclass makes up.
        return "A pass of your own."
    return " ".join(inspect.cleandoc(text).partition("\n\n")[0].split())


def describe(kind: type[ModulePass], group: str) -> dict[str, Any]:
    fields = sorted(dataclasses.fields(kind), key=lambda field: field.name in ("loop", "line"))
    options = [_option(field) for field in fields if field.init]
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
        "type": "|".join(_TYPES.get(each, each) for each in type.split(" | ")),
        "default": None if default in (None, dataclasses.MISSING) else str(default),
        "summary": field.metadata.get("summary", ""),
    }


def offers() -> list[dict[str, Any]]:
    groups = {"loops": _LOOPS, "kernelpad": NEEDS, "xdsl": xdsl_passes.OFFERED}
    named = ((pass_named(name), group) for group, names in groups.items() for name in names)
    return [describe(kind, group) for kind, group in named if kind]
