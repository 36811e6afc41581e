"""A pipeline's text, spelled as for `xdsl-opt -p`, to its passes."""

import dataclasses
import re
from collections.abc import Iterator, Mapping

from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec, parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError

from kernelpad.ir.diagnostics import sentence
from kernelpad.ir.nearest import nearest
from kernelpad.lab.errors import PipelineError
from kernelpad.lab.offers import describe, pass_named, pass_names, why_not_offered
from kernelpad.lab.plugins import Loaded, blaming_python

MAX_PASSES = 100
_MAX_LENGTH = 10_000
# A pass ends at a comma or a line's end that is outside braces and quotes.
_ONE_PASS = re.compile(r'[^\s,](?:"[^"\n]*"|\{(?:"[^"\n]*"|[^"{}])*\}|\[[^\[\]]*\]|[^,\n])*')
_PADDING = re.compile(r'("[^"]*")|\s*([{},=])\s*')


def passes_in(text: str, loaded: Loaded) -> Iterator[tuple[str, ModulePass]]:
    """Each with its own text. Unlike xdsl-opt, this takes spaces and line breaks between them."""
    if len(text) > _MAX_LENGTH:
        raise PipelineError("pipeline", f"it is over the limit of {_MAX_LENGTH:,} characters.")
    for found in _ONE_PASS.finditer(text):
        spelled = _PADDING.sub(lambda each: each[1] or each[2], found[0].strip())
        try:
            kind, spec = _find(spelled, loaded.passes)
            _check_options(kind, spec)
            with blaming_python(loaded.files, spec.name):
                step = _make(kind, spec, is_users=spec.name in loaded.passes)
        except PipelineError as failure:
            if failure.where == "python":
                raise
            line, start = text.count("\n", 0, found.start()), text.rfind("\n", 0, found.start())
            message = failure.diagnostic.message
            raise PipelineError("pipeline", message, line + 1, found.start() - start) from None
        yield spelled, step


def _refusal(message: str) -> PipelineError:
    return PipelineError("pipeline", sentence(message))


def _find(text: str, users: Mapping[str, type[ModulePass]]) -> tuple[type[ModulePass], ArgSpec]:
    try:
        (spec,) = parse_pipeline(text)
    except (ArgSpecParseError, ValueError):
        example = "Write passes as in tile{sizes=8,8},unroll{factor=4 line=12},cse"
        raise _refusal(f"cannot read '{text}'. {example}") from None
    if kind := users.get(spec.name) or pass_named(spec.name):
        return kind, spec
    if why := why_not_offered(spec.name):
        raise _refusal(f"{spec.name} is not offered: {why}")
    guess = nearest(spec.name, [*users, *pass_names()])
    remedy = (
        f"Did you mean {guess}?" if guess else "Choose one from the list, or write it in Python"
    )
    raise _refusal(f"there is no pass {spec.name}. {remedy}")


def _check_options(kind: type[ModulePass], spec: ArgSpec) -> None:
    known = [field.name.replace("_", "-") for field in dataclasses.fields(kind) if field.init]
    for name in spec.parameters:
        if name.replace("_", "-") not in known:
            has = f"Its options are: {', '.join(known)}" if known else "It takes none"
            raise _refusal(f"{spec.name} has no option {name}. {has}")


def _make(kind: type[ModulePass], spec: ArgSpec, *, is_users: bool) -> ModulePass:
    try:
        return kind.from_spec(spec)
    except ValueError as failure:
        if not str(failure).startswith(("Incompatible types", "Argument must", f"{spec.name} req")):
            if is_users:
                raise
            raise _refusal(f"{spec.name}: {failure}") from None
        options = (f"{each['name']}={each['type']}" for each in describe(kind, "")["options"])
        raise _refusal(f"the options do not fit {spec.name}{{{' '.join(options)}}}") from None
