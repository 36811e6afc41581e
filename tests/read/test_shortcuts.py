"""What makes reading quick changes neither what is read nor what is refused."""

import gc
import random
from contextlib import suppress

import pytest
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRTokenKind

import kernelpad
from kernelpad.compiler import compile_text
from kernelpad.ir.limits import MAX_NESTING
from kernelpad.read.dump import dump
from kernelpad.read.lexer import Lexer
from kernelpad.read.parser import SourceParser
from kernelpad.read.repeats import RepeatParser

PIECES = [*'[]{}()<>:,=?-#%.x0 1e_$a"é²\n', "//", "0x", "->", "{-#", "#-}", "f32", "%a", "12"]


def tokens(text, lex):
    lexer, found = Lexer(Input(text, "")), []
    with suppress(ParseError):
        while (token := lex(lexer)).kind != MLIRTokenKind.EOF:
            found.append((token.kind, token.span.start, token.span.end))
    return found, lexer.pos


def test_tokens_are_xdsls():
    rng = random.Random(0)
    for _ in range(3000):
        text = "".join(rng.choices(PIECES, k=8))
        assert tokens(text, Lexer.lex) == tokens(text, MLIRLexer.lex), text


def reading(text):
    parser = SourceParser(text)
    try:
        return dump(parser.read()), parser.notes
    except kernelpad.KernelpadError as refusal:
        return refusal.diagnostic


def twice(piece):
    return f"func.func private @a{piece}\nfunc.func private @b{piece}\n"


def resource(name, word):
    return (
        f"func.func private @{name}() attributes {{a = dense_resource<r> : tensor<1xi32>}}\n"
        f'{{-# dialect_resources: {{builtin: {{r: "0x04000000{word}"}}}} #-}}\n'
    )


def nested(depth):
    inner = f"{'[' * depth}{{a = [tensor<4xf32>]}}{']' * depth}"
    return twice("() attributes {a = [tensor<4xf32>]}") + f"module attributes {{b = {inner}}} {{}}"


DOUBLING = "#a0 = [1]\n" + "".join(f"#a{n + 1} = [#a{n}, #a{n}]\n" for n in range(17))
REPEATS = {
    "unsigned": twice("(tensor<4xui8>, ui8)"),
    "longer word": twice("(f8E5M2, i1, i16)") + "func.func private @c(i16x)",
    "arrow": twice("(memref<4xf32, affine_map<(d0) -> (d0 + 1)>>)"),
    "layout": twice("(memref<4xf32, strided<[2], offset: ?>>)"),
    "brace in a string": twice('() attributes {a = "}", b = 1}'),
    "resources": resource("a", "01000000") + resource("b", "02000000"),
    "many aliases": DOUBLING + "module attributes {a = [" + "{a = #a17}, " * 9 + "1]} {}",
    **{f"{depth} deep": nested(depth) for depth in range(MAX_NESTING - 5, MAX_NESTING)},
}


@pytest.mark.parametrize("name", REPEATS)
def test_a_repeat_reads_as_if_it_were_the_first(name, monkeypatch):
    quick = reading(REPEATS[name])
    monkeypatch.setattr(RepeatParser, "_once", lambda self, pattern, parse: parse())
    assert quick == reading(REPEATS[name])


def test_a_repeated_type_is_made_once():
    a, b = SourceParser(twice("(tensor<4xf32>)")).read().ops
    assert a.function_type.inputs.data[0] is b.function_type.inputs.data[0]


def test_the_collector_is_left_as_it_was():
    before, during = gc.get_threshold(), set()
    compile_text("func.func @main() { return }", observe=lambda *_: during.add(gc.get_threshold()))
    with pytest.raises(kernelpad.KernelpadError):
        compile_text("func.func @main(")
    assert gc.get_threshold() == before
    assert min(during) > before
