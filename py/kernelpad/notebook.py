"""A program as Jupyter and marimo show it. Styles are inline, for both may drop a stylesheet."""

from collections import defaultdict
from collections.abc import Sequence

from kernelpad.executable.markup import CODE, MUTED, Markup, tag
from kernelpad.ir.diagnostics import Diagnostic
from kernelpad.ir.unit import Explanation
from kernelpad.read.lexer import LINE_BREAK

# A model's text runs to megabytes, which the notebook's file would keep.
_MOST_LINES, _LONGEST_LINE = 1000, 400
_WASHES = {"parallel": "#2aa19830", "reduction": "#4a8af430", "serial": "#e0a00030"}


def program_html(
    source: str,
    passes: str | None,
    wgsl: str,
    explanations: Sequence[Explanation],
    diagnostics: Sequence[Diagnostic],
) -> str:
    """`passes` is None for a pipeline that is not only text."""
    kernels = wgsl.count("@compute")
    title = [tag("strong", "Kernelpad program"), f" · {kernels} kernel{'s' * (kernels != 1)}"]
    if passes != "":
        title += [" · after ", tag("code", passes) if passes else "passes written in Python"]
    return tag(
        "div",
        tag("div", *title),
        *(tag("div", str(each), style=MUTED) for each in diagnostics),
        _section("Source, and how each loop runs", _listing(source, explanations), is_open=True),
        *[_section("WGSL", _listing(wgsl, ()), is_open=False)] * bool(wgsl),
        style="display:grid;grid-template-columns:minmax(0,1fr);gap:6px;text-align:left",
    )


def _section(title: str, body: Markup, *, is_open: bool) -> Markup:
    summary = tag("summary", title, style="cursor:pointer;display:list-item")
    return tag("details", summary, body, **({"open": ""} if is_open else {}))


def _listing(text: str, explanations: Sequence[Explanation]) -> Markup:
    lines, notes = LINE_BREAK.split(text.rstrip()), defaultdict[int, list[Markup]](list)
    for each in explanations:
        wash = f"margin-left:6ch;padding:1px 6px;border-radius:4px;background:{_WASHES[each.kind]}"
        words = each.text if each.line <= _MOST_LINES else f"line {each.line}: {each.text}"
        note = tag("div", words, style=f"{wash};white-space:normal;width:fit-content")
        notes[min(each.line, _MOST_LINES + 1)].append(note)
    rows: list[Markup] = []
    for number, line in enumerate(lines[:_MOST_LINES], 1):
        label = tag("span", f"{number:>4}  ", style=f"{MUTED};user-select:none")
        shown = line[:_LONGEST_LINE] + "…" * (len(line) > _LONGEST_LINE)
        rows += [tag("div", label, shown), *notes[number]]
    if len(lines) > _MOST_LINES:
        rows.append(tag("div", f"… and {len(lines) - _MOST_LINES:,} more lines", style=MUTED))
        rows += notes[_MOST_LINES + 1][:_MOST_LINES]
    box = "max-height:420px;overflow:auto;margin-top:4px;padding:6px 0;border:1px solid #8884"
    return tag("div", *rows, style=f"{CODE};white-space:pre;{box};border-radius:6px")
