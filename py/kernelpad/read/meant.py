"""Finds the op that was meant by a name that is none, minding the types that it is given."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from kernelpad.ir.dialects.registry import DIALECTS, all_op_names
from kernelpad.ir.nearest import closest, misspelt
from kernelpad.read.conventions.spellings import RENAMED, STANDARD
from kernelpad.read.conventions.synonyms import DIALECT_NAMES, NEIGHBOURS, SYNONYMS
from kernelpad.read.conventions.upstream import LACKING

_SCALAR = re.compile(r"(?:(?<![\w%@#.])|(?<=x))(index|(?:bf|f|[su]?i)(\d{1,4}))\b")
_CONTAINER = re.compile(r"\b(memref|tensor)<")
_TYPE_LETTERS = re.compile(r"(?:fp|[fisu])?(.+?)(?:[su]i|[fisu])?")
_CONVERSION = re.compile(
    r"(?:index)?cast|convert|[fsz]?p?ext(?:end)?[fi]?|f?p?trunc(?:ate)?"
    r"|(?:[su]?i|int|fp?|float|index)?(?:to|2)(?:[su]?i|int|fp?|float|index)"
)
_UNSIGNED = re.compile(r"^[uz]|u$|ui|unsigned")
# How each dialect with an op for each type spells it: for floats, signed and unsigned integers.
_SPELLINGS = {
    "arith": ("{}f {}imumf", "{}i {}si", "{}ui"),
    "math": ("{}f", "{}i i{}i", ""),
    "linalg": ("{}f", "", ""),
    "index": ("", "{}s", "{}u"),
    "llvm": ("f{} intrf{} intr{}num", "{} s{} i{} intrs{}", "u{} intru{}"),
}


class _Types(NamedTuple):
    scalars: list[tuple[str, int]]  # "f", "i" or "index", and the bits.
    container: str | None
    is_unsigned: bool


def meant(name: str, types: str = "") -> list[str]:
    """One op, or one for each type if `types` has none. It is text with the op's types in order."""
    scalars = [
        (type if type == "index" else "f" if "f" in type else "i", int(bits or 0))
        for type, bits in _SCALAR.findall(types)
    ]
    written, _, op = name[:100].partition(".")
    if not op:  # As in scf_for.
        written, _, op = written.partition("_")
        if written not in DIALECTS:
            written, op = "", name[:100]
    word, container = (
        _plain(re.sub(r"[._]?([fi])(?:8|16|32|64)$", "", op)),
        _CONTAINER.search(types),
    )
    given = _Types(scalars, container and container[1], _UNSIGNED.search(word) is not None)
    guesses = (found for dialect in _dialects(written) for found in _guesses(dialect, word, given))
    return next(filter(None, guesses), [])


def _dialects(written: str) -> list[str]:
    if written in ("", "std"):
        return [""]
    if (name := DIALECT_NAMES.get(written.lower(), written.lower())) in DIALECTS:
        return [name]
    longer = [each for each in DIALECTS if len(name) > 2 and each.startswith(name)]
    slip = len(name) > 2 and (misspelt(name, DIALECTS) or closest(name, DIALECTS, 0.8))
    return [*longer, slip] if slip else longer


def _guesses(dialect: str, word: str, types: _Types) -> Iterator[list[str]]:
    """The likeliest first. Most are empty."""
    if dialect in ("memref", "tensor"):
        dialect = types.container or dialect
    near = [*filter(None, [dialect]), *NEIGHBOURS.get(dialect, ())]
    if "arith" in near[:1] and _CONVERSION.fullmatch(word):
        yield _conversion(types)
    bare = _TYPE_LETTERS.fullmatch(word)
    stems = [word, word[1:], word[:-1], word[:-2], bare[1] if bare else word]
    stems = [stem for stem in stems if _is_with_type_letters(word, stem)]
    meanings = [*dict.fromkeys(each for stem in stems for each in (stem, *SYNONYMS.get(stem, ())))]
    yield from (_family(dialect, each, types) for each in meanings)
    names = _ops_of(dialect)
    begun = sorted((each for each in names if word[1:] and each.startswith(word)), key=len)
    completed = _retyped(dialect, begun[0], types) if begun else []
    elsewhere = [_family(other, each, types) for each in meanings for other in near]
    yield from [*elsewhere, completed] if dialect == "arith" else [completed, *elsewhere]
    if older := _older().get((dialect, word)):
        yield [older]
    if not dialect or word in SYNONYMS:  # With no dialect, any word of any language may stand here.
        return
    if word[2:] and (name := misspelt(word, names)):
        yield _retyped(dialect, name, types)
    if word[3:] and (slip := misspelt(word, SYNONYMS)):
        yield from (_family(other, each, types) for other in near for each in SYNONYMS[slip])
    for other in near[1:]:
        if word[3:] and (name := misspelt(word, _ops_of(other))):
            yield _retyped(other, name, types)
    within = [each for each in names if each[2:] and word.startswith(each)]
    if name := closest(word, names, 0.75) or max(within, key=len, default=None):
        yield _retyped(dialect, name, types)


def _is_with_type_letters(word: str, stem: str) -> bool:
    return bool(re.fullmatch(rf"(?:fp|[fisu])?{re.escape(stem)}(?:[su]i|[fisu])?", word))


def _family(dialect: str, stem: str, types: _Types) -> list[str]:
    """The dialect's ops of that stem which suit the types."""
    ops = _ops_of(dialect)
    floats, signed, unsigned = (
        [ops[name] for name in spellings.replace("{}", stem).split() if name in ops][:1]
        for spellings in _SPELLINGS.get(dialect, ("", "", ""))
    )
    integers = unsigned if types.is_unsigned and unsigned else signed
    any_type = [ops[name] for name in (stem, f"intr{stem}", f"mlir{stem}") if name in ops][:1]
    if types.scalars:
        return (floats if types.scalars[0][0] == "f" else integers) or any_type
    return [*dict.fromkeys([*any_type, *floats, *integers])]


def _retyped(dialect: str, name: str, types: _Types) -> list[str]:
    """The op of that plain name, or its sibling for the types."""
    op = _ops_of(dialect)[name]
    for spelling in " ".join(_SPELLINGS.get(dialect, ())).split():
        if found := re.fullmatch(spelling.format("(.+)"), name):
            family = _family(dialect, found[1], _Types([], None, "u" in spelling))
            if types.scalars and op in family[:2] and family[1:]:
                return _family(dialect, found[1], types._replace(is_unsigned="u" in spelling))
    return [op]


def _conversion(types: _Types) -> list[str]:
    if len(types.scalars) < 2:
        return []
    (source, bits), *_, (target, new_bits) = types.scalars
    sign = "u" if types.is_unsigned else "s"
    if "index" in (source, target):
        name = "index_cast"
    elif source != target:
        name = f"fpto{sign}i" if source == "f" else f"{sign}itofp"
    elif new_bits < bits:
        name = f"trunc{source}"
    else:
        name = "extf" if source == "f" else f"ext{sign}i"
    return [f"arith.{name}"]


def _plain(op: str) -> str:
    return re.sub("[._]", "", op).lower()


@cache
def _ops_of(dialect: str) -> dict[str, str]:
    """By their plain names. Those that are lacking can be misspelt too."""
    names = (name.partition(".") for name in (*LACKING, *all_op_names()))
    return {_plain(op): f"{dialect}.{op}" for prefix, _, op in names if prefix == dialect}


@cache
def _older() -> dict[tuple[str, str], str]:
    """By dialect and plain name, as in arith.divi_signed."""
    pairs = [*STANDARD.items(), *RENAMED.items()]
    return {(new.partition(".")[0], _plain(old.split(".")[-1])): new for old, new in pairs}
