"""xDSL's lexer, made safe for text as people paste it."""

import re

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Position, Span, Token
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken, MLIRTokenKind

LINE_BREAK = re.compile(r"\r\n?|\n")

_INVISIBLE = "\u00ad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
_IS_INVISIBLE = re.compile(f"[{_INVISIBLE}]")
_PIECE = re.compile(r'//[^\n\r]*+|"(?:[^"\\\n]++|\\.)*+"|([^\s"/]++)')


def mend_words(text: str) -> str:
    """Web pages hide breaks inside long words. Each becomes a space after its word."""
    if text.isascii() or not _IS_INVISIBLE.search(text):
        return text
    return _PIECE.sub(lambda piece: _mend(piece[1]) if piece[1] else piece[0], text)


def _mend(word: str) -> str:
    indent = len(word) - len(word.lstrip("\u200b\ufeff"))
    return (" " * indent + _IS_INVISIBLE.sub("", word)).ljust(len(word))


class Lexer(MLIRLexer):
    # Unlike xDSL's, this takes in no-break spaces, and ends a comment at a lone carriage return.
    _whitespace_regex = re.compile(r"(?://[^\n\r]*+|\s++)*+")
    # Possessive, because xDSL's pattern takes exponential time on an unclosed string.
    _unescaped_characters_regex = re.compile(r'"(?:[^"\\\n\v\f]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+"')

    def _lex_string_literal(self, start_pos: Position) -> MLIRToken:
        if not self._unescaped_characters_regex.match(self.input.content, start_pos):
            raise ParseError(
                Span(start_pos, start_pos + 1, self.input),
                'this string is not closed on its line, or has an escape other than \\n, \\t, \\", '
                "\\\\ or two hex digits",
            )
        # MLIR prints text outside ASCII as escaped UTF-8, which xDSL would take for binary data.
        return Token(MLIRTokenKind.STRING_LIT, super()._lex_string_literal(start_pos).span)
