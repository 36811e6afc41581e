"""Writes docs/ops.md from the ops that the parser knows: `python -m tools.ops_table`."""

from collections.abc import Iterable
from pathlib import Path

from kernelpad.ir.dialects.registry import DIALECTS, op_named, ops_of
from kernelpad.read.conventions.externals import BINARY_LIBM, LIBM
from kernelpad.read.conventions.spellings import RENAMED, REPLACED, STANDARD

PAGE = Path(__file__).parents[1] / "docs" / "ops.md"


def _code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(names))


def _table(heading: str, rows: Iterable[tuple[str, str]]) -> str:
    return "\n".join([heading, "|---|---|", *(f"| {left} | {right} |" for left, right in rows)])


def page() -> str:
    ops = [
        (f"`{dialect}`", _code(name.partition(".")[2] for name in ops_of(dialect)))
        for dialect in sorted(DIALECTS)
    ]
    known = {old: new for old, new in (STANDARD | RENAMED).items() if op_named(new)}
    prefixed: dict[str, list[str]] = {}
    for old, new in known.items():
        if new.partition(".")[2] == old:
            prefixed.setdefault(new.partition(".")[0], []).append(old)
    older = [(_code(names), f"The same in `{dialect}`") for dialect, names in prefixed.items()]
    older += sorted((f"`{a}`", f"`{b}`") for a, b in known.items() if b.partition(".")[2] != a)
    gone = [(f"`{old}`", new) for old, new in sorted(REPLACED.items()) if not op_named(old)]
    return f"""# Ops

Every op that Kernelpad reads. Any other is refused on its line, by name. [Language](language.md)
has the rules around them. `python -m tools.ops_table` writes this page from the code.

{_table("| Dialect | Ops |", ops)}

## Older names

These are read with a note. A name with no prefix may also be written with `std.`, and `loop.` is
read as `scf.`.

{_table("| Written | Read as |", older)}

## Refused, with what to write

{_table("| Written | Write |", gone)}

## C's math library

A call to one of these, declared without a body, becomes the op of the same meaning, in kernels too.
The plain name takes `f64` and the name with a final `f` takes `f32`. Either may start with `__nv_`.

{_code(LIBM | BINARY_LIBM)}
"""


if __name__ == "__main__":
    PAGE.write_text(page())
