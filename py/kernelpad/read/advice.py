"""What to tell of an op or a type that Kernelpad does not read, and what will lower it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from kernelpad.ir.diagnostics import Diagnostic, sentence
from kernelpad.ir.dialects.registry import DIALECTS, all_op_names, op_named
from kernelpad.ir.nearest import closest
from kernelpad.read.conventions.dialects import FOREIGN, QUANTIZED, UNRUNNABLE
from kernelpad.read.conventions.skipped import is_skipped
from kernelpad.read.conventions.spellings import REPLACED
from kernelpad.read.lexer import LINE_BREAK

_COMMENT_OP_OR_STRING = re.compile(
    r'//[^\n\r]*+|(?<![^\s=])(?:"(?=[\w.]++"\s*+\())?([a-z]\w*+\.[A-Za-z][\w.]*+)"?+(?!\s*+[=,}])'
    r'|"(?:[^"\\\n]++|\\.)*+"'
)
_TYPE = re.compile(r"!([a-z]\w*+)\.\w++|(?<![A-Za-wyz_%@#])f[468]E\dM\d\w*+")
_SCALABLE = ("vector.vscale", "vector.scalable.", "arm_sve.", "arm_sme.")
_SMALL_FLOAT = (
    "is not supported: WebGPU has no floats of under 16 bits. Convert the values to f16, bf16 or "
    "f32 before you export the program"
)


def op_names_in(text: str) -> Iterator[re.Match[str]]:
    """The words that look like ops, each as its match's first group."""
    return (found for found in _COMMENT_OP_OR_STRING.finditer(text) if found[1])


def unknown_op(name: str, types: str = "") -> str:
    """`types` is text with those of the op's operands and results, as far as they are known."""
    from kernelpad.read.conventions.upstream import is_lacking
    from kernelpad.read.meant import meant

    dialect, dot, _ = name.partition(".")
    if new := REPLACED.get(name.removeprefix("std.")):
        return f"{name} is not supported. Write {new}"
    if not dot:
        return f"'{name}' is not an op. {_remedy_for_word(name, meant(name, types))}"
    if name.startswith(_SCALABLE):
        return f"{name} is not supported: WebGPU has no scalable vectors. Use a fixed length"
    if why := _why_unrunnable(name):
        return f"{name} is not supported: {why}"
    is_real = is_lacking(name) or (dialect in FOREIGN and dialect not in DIALECTS)
    if not is_real and (guesses := meant(name, types)):
        regret = " Kernelpad does not support that one." * is_lacking(guesses[0])
        return f"{name} is not an op. Did you mean {' or '.join(guesses)}?{regret}"
    if dialect in FOREIGN:
        return _about(name, dialect)
    if is_real:
        cause = f"Kernelpad reads the {dialect} dialect, but not this op"
        return f"{name} is not supported: {cause}. Write it with other ops"
    if dialect in DIALECTS:
        cause = f"{name} is not a known op of the {dialect} dialect"
        return f"{cause}. Check its spelling, or write it with other ops"
    return (
        f"{name} is not supported: {dialect} is not a dialect of MLIR itself. Lower it with the "
        "tool of the project that defines it, to dialects such as linalg, scf, memref and arith"
    )


def _remedy_for_word(name: str, guesses: list[str]) -> str:
    if name == "op":  # How MLIR's own tests make a value that does not matter.
        return "It is a test's placeholder: make its results with memref.alloc or a constant"
    guess = " or ".join(guesses)
    guess = guess or next((known for known in all_op_names() if known.endswith(f".{name}")), None)
    guess = guess or closest(name, ["return", "module", "func.func"], 0.75)
    return f"Did you mean {guess}?" if guess else "Is this text MLIR?"


def _about(name: str, dialect: str) -> str:
    what, remedy = FOREIGN[dialect]
    return f"{name} is not supported: {dialect} is {what}. {remedy}"


def _why_unrunnable(name: str) -> str | None:
    return next((why for names, why in UNRUNNABLE.items() if re.fullmatch(names, name)), None)


def _is_hopeless(name: str) -> bool:
    """Whether this op is refused wherever it stands."""
    if (dialect := name.partition(".")[0]) in FOREIGN:
        return dialect not in DIALECTS and not is_skipped(dialect)
    return _why_unrunnable(name) is not None and op_named(name) is None


def root_cause(text: str, refusal: Diagnostic) -> Diagnostic:
    """A foreign dialect's types and attributes come before its ops, and trip the parser first."""
    is_hopeless = cache(_is_hopeless)
    for found in op_names_in(text):
        if is_hopeless(name := found[1]):
            *above, start = LINE_BREAK.split(text[: found.start(1)])
            return Diagnostic("error", len(above) + 1, len(start) + 1, sentence(unknown_op(name)))
    line = LINE_BREAK.split(text)[refusal.line - 1] if refusal.line else ""
    for found in _TYPE.finditer(f"{refusal.message} {line.partition('//')[0]}"):
        if advice := _unknown_type(found[0], found[1], text):
            return replace(refusal, message=sentence(advice))
    return refusal


def _unknown_type(name: str, dialect: str | None, text: str) -> str | None:
    if dialect is None:
        return f"the type {name} {_SMALL_FLOAT}"
    if dialect == "quant":
        remedy = next(remedy for sign, remedy in QUANTIZED.items() if sign in text)
        return f"the type {name} is not supported: it is quantized. {remedy}"
    if dialect in FOREIGN and dialect not in DIALECTS:
        return _about(f"the type {name}", dialect)
    why = _why_unrunnable(name[1:])
    return why and f"the type {name} is not supported: {why}"
