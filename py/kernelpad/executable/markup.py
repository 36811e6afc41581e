"""Builds the HTML that notebooks show. Whatever is not `Markup` already goes in as text."""

from html import escape

CODE = "font:12px/1.55 ui-monospace,Menlo,Consolas,monospace"
MUTED = "opacity:.65"
# Jupyter would typeset what stands between two dollars.
_UNTYPESET = 'class="tex2jax_ignore mathjax_ignore"'


class Markup(str):
    __slots__ = ()


def tag(name: str, *children: str, **attributes: str) -> Markup:
    inside = "".join(each if isinstance(each, Markup) else escape(each) for each in children)
    spelled = "".join(f' {key}="{escape(value)}"' for key, value in attributes.items())
    return Markup(f"<{name}{spelled}{f' {_UNTYPESET}' * ('$' in inside)}>{inside}</{name}>")
