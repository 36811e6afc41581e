"""xDSL's lexer, made safe for text as people paste it."""

import re

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Position, Span, Token
from xdsl.utils.mlir_lexer import KIND_BY_PUNCTUATION_SPELLING, MLIRLexer, MLIRToken, MLIRTokenKind

LINE_BREAK = re.compile(r"\r\n?|\n")

_INVISIBLE = "\u00ad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
_IS_INVISIBLE = re.compile(f"[{_INVISIBLE}]")
_PIECE = re.compile(r'//[^\n\r]*+|"(?:[^"\\\n]++|\\.)*+"|([^\s"/]++)')

_SPACE = r"(?://[^\n\r]*+|\s++)*+"
_SUFFIX = r"(?:[0-9]++|[a-zA-Z$._-][a-zA-Z0-9$._-]*+)"
# The commonest tokens, each in a group named for its kind.
_COMMON_TOKEN = re.compile(
    rf"{_SPACE}(?:(?P<punctuation>[][:,()}}<>=?]|->|\{{(?!-#))|(?P<PERCENT_IDENT>%{_SUFFIX})"
    r"|(?P<BARE_IDENT>[a-zA-Z_][a-zA-Z0-9_$.]*+)|(?P<INTEGER_LIT>(?!0x)[0-9]++(?!\.)))"
)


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
    _whitespace_regex = re.compile(_SPACE)
    # Possessive, because xDSL's pattern takes exponential time on an unclosed string.
    _unescaped_characters_regex = re.compile(r'"(?:[^"\\\n\v\f]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+"')

    def lex(self) -> MLIRToken:
        """One match for most tokens, where xDSL's takes a dozen calls."""
        found = _COMMON_TOKEN.match(self.input.content, self.pos)
        if not (found and (group := found.lastgroup)):
            return super().lex()
        start, self.pos = found.span(group)
        kind = KIND_BY_PUNCTUATION_SPELLING.get(found[group]) or MLIRTokenKind[group]
        return Token(kind, Span(start, self.pos, self.input))

    def _lex_string_literal(self, start_pos: Position) -> MLIRToken:
        if not self._unescaped_characters_regex.match(self.input.content, start_pos):
            raise ParseError(
                Span(start_pos, start_pos + 1, self.input),
                'this string is not closed on its line, or has an escape other than \\n, \\t, \\", '
                "\\\\ or two hex digits",
            )
        # MLIR prints text outside ASCII as escaped UTF-8, which xDSL would take for binary data.
        return Token(MLIRTokenKind.STRING_LIT, super()._lex_string_literal(start_pos).span)
