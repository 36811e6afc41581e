"""xDSL's lexer, made safe for text as people paste it."""

import re

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Position, Span, Token
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken, MLIRTokenKind

LINE_BREAK = re.compile(r"\r\n?|\n")


class Lexer(MLIRLexer):
    # Web pages bring no-break and zero-width spaces, and editors a byte order mark.
    _whitespace_regex = re.compile(r"(?://[^\n\r]*+|[\s\u200b\ufeff]++)*+")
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
