"""One HTML file that plays a program: its module, its inputs, and the page in `player/`."""

import hashlib
import json
import re
import zlib
from base64 import b64encode
from collections.abc import Mapping, Sequence
from itertools import takewhile, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from kernelpad import display
from kernelpad.compiler import Compiled
from kernelpad.display.parameters import describe_parameter
from kernelpad.executable.binds import result_of
from kernelpad.executable.signature import Parameter, ScalarParameter
from kernelpad.export.linker import link
from kernelpad.export.module import export_module
from kernelpad.ir.diagnostics import Fault, error
from kernelpad.read.entries import Entry
from kernelpad.runtime.arguments import (
    check_array,
    check_scalar,
    declared_number,
    preset_array,
)
from kernelpad.runtime.buffers import Array
from kernelpad.runtime.formatting import exactly
from kernelpad.runtime.stated import as_stated

_DISPLAY, _PLAYER = Path(display.__file__).parent, Path(__file__).with_name("player")
_STYLES = [
    *(_DISPLAY / f"{name}.css" for name in ("theme", "controls", "figure", "motion")),
    _PLAYER / "page.css",
]
_START = "new Player(load, signature);"
_MOST_BYTES = 256 << 20  # In base64 they must fit one string, which in Chromium ends at 512 MiB.
_DIRECTIVE = re.compile(r"RUN|CHECK|REQUIRES|group:|picture:|-----")

Json = dict[str, Any]


def page_of(
    program: Compiled,
    entry: Entry,
    given: Sequence[Any] = (),
    grid: Sequence[int] | None = None,
    block: Sequence[int] | None = None,
    view: Mapping[str, Any] = {},
) -> bytes:
    """`given` has, as far as it goes, what each argument starts as: None, a number, an array, or
    the shape of its default. `view` is a link's."""
    try:
        inputs = _inputs(entry, given)
    except Fault as fault:
        raise error(entry.function, str(fault)) from None
    shapes = [each.get("array", {}).get("shape") for each in inputs]
    for at, source in entry.binds.items():
        if result_of(source) is not None:  # A `?` may be another size at the next call.
            shapes[at] = None
    module = export_module(program, entry, shapes, grid, block)
    # In a block, so that the player's names and the module's do not meet.
    script = f"\n{module.code}\n{{\n{link([_PLAYER / 'player.js'], _START)}\n{_START}\n}}\n"
    styles = "".join(f"\n{file.read_text(encoding='utf-8')}" for file in _STYLES)
    policy = (
        f"default-src 'none'; script-src {_source(script)} 'wasm-unsafe-eval'; "
        f"style-src {_source(styles)}; img-src data:; base-uri 'none'; form-action 'none'"
    )
    setup = {**_heading(program.text, entry), "view": view, "names": entry.array_names()}
    # The user's words are only in here, and with no `<` nothing can end the element.
    data = json.dumps({**setup, "views": entry.views, "inputs": inputs}).replace("<", "\\u003c")
    page = (_PLAYER / "page.html").read_text(encoding="utf-8")
    return page.format(policy=policy, styles=styles, setup=data, script=script).encode()


def _source(text: str) -> str:
    """How a content security policy names just this text."""
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _heading(text: str, entry: Entry) -> Json:
    """From the two comments that the text opens with. No more of it is in the page."""
    lines = map(str.strip, text[:5000].lstrip().splitlines())
    comments = (line.lstrip("/ ") for line in takewhile(lambda line: line[:2] == "//", lines))
    prose = [comment for comment in comments if comment and not _DIRECTIVE.match(comment)]
    title, description, *_ = *(prose or [f"@{entry.name}"]), ""
    return {"title": title[:120], "description": description}


def _inputs(entry: Entry, given: Sequence[Any]) -> list[Json]:
    """Each is an `Input` of player/types.ts."""
    if len(given) > len(entry.parameters):
        raise Fault(f"@{entry.name} takes {len(entry.parameters)} arguments, not {len(given)}.")
    inputs, size = [], 0
    for position, (parameter, value) in enumerate(zip_longest(entry.parameters, given)):
        inputs.append(made := _input(parameter, value, position))
        size += len(made.get("array", {}).get("data", "")) * 3 // 4
        if size > _MOST_BYTES:
            raise Fault(
                f"the inputs are over the limit of {_MOST_BYTES >> 20} MiB for a page, even "
                "compressed. Use smaller arrays, or export a module, which holds no inputs."
            )
    return inputs


def _input(parameter: Parameter, value: Any, position: int) -> Json:
    if isinstance(parameter, ScalarParameter):
        number = check_scalar(parameter, parameter.default if value is None else value)
        return {"number": _number(parameter, number)}
    if value is None:
        value = declared_number(parameter)
    is_preset = value is None or isinstance(value, tuple)
    if is_preset:
        value = preset_array(parameter, parameter.default, position, value)
    array = as_stated(check_array(parameter, np.asarray(value)), parameter.stated)
    if parameter.number and not is_preset:
        return {"number": _number(parameter.number, array.item())}
    return {"array": _array(array)}


def _number(parameter: ScalarParameter, value: Any) -> Json:
    text = exactly(value, parameter.stated).removesuffix(".0")
    return {"parameter": describe_parameter(parameter), "value": text}


def _array(array: Array) -> Json:
    dtype = np.dtype(np.uint8) if array.dtype == bool else array.real.dtype
    contents, described = array.tobytes(), {"shape": array.shape, "dtype": dtype.name}
    if contents.count(0) == len(contents):
        return described
    return {**described, "data": b64encode(zlib.compress(contents)).decode()}
