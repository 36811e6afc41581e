"""Parts of a file that say how to compile it for elsewhere, and are passed over unread."""

import re

from xdsl.parser import Parser
from xdsl.utils.mlir_lexer import MLIRTokenKind

_SPIRV = "this spirv.module is skipped: kernels are compiled from the gpu.module."
_TRANSFORM = "this transform script is skipped: Kernelpad schedules the program by itself."
_GLOBAL = "this ml_program.global is skipped: no op that Kernelpad reads can use it."
_NAME = r'(?:%[\w$.:%,\s-]+=\s*)?"?'
_SKIPPED = re.compile(
    rf"{_NAME}(?:(spirv|spv)\.module\b|(ml_program)\.global\b|(?:transform|pdl)\.\w)"
)
_NEXT_STATEMENT = re.compile(rf"{_NAME}(?:\w+\.\w|(?:module|func|return)\b)|[#!][\w$.-]+\s*=|[}}^]")
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


def is_skipped(dialect: str) -> bool:
    """Whether a text may hold its ops and still be read."""
    return dialect in ("spirv", "spv", "ml_program", "transform", "pdl")


def skip_statement(parser: Parser) -> str | None:
    """Passes over the next op if it is of such a part, and gives the note to show."""
    text = parser.lexer.input.content
    if not (found := _SKIPPED.match(text, parser.pos)):
        return None
    depth = 0
    while (token := parser._current_token).kind != MLIRTokenKind.EOF:
        parser._consume_token()
        depth += _DEPTH.get(token.text, 0)
        if depth <= 0 and parser.pos >= found.end():
            is_apart = token.text in (")", "}") or "\n" in text[token.span.end : parser.pos]
            if is_apart and _NEXT_STATEMENT.match(text, parser.pos):
                break
    if depth > 0:
        parser.raise_error("this op is not closed")
    return _SPIRV if found[1] else _GLOBAL if found[2] else _TRANSFORM
