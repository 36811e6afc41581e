"""Reads MLIR text, stamping each op with its place and refusing what Kernelpad cannot run."""

import re
import sys
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute, Dialect, Operation, TypeAttribute
from xdsl.traits import IsolatedFromAbove
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Span, Token
from xdsl.utils.mlir_lexer import MLIRTokenKind

from kernelpad.ir.diagnostics import Diagnostic, KernelpadError, line_of, sentence
from kernelpad.ir.dialects.registry import new_context, op_named
from kernelpad.ir.dialects.resources import parse_resource, skip_metadata
from kernelpad.ir.limits import MAX_NESTING, MAX_OPS
from kernelpad.ir.unit import Rewritten
from kernelpad.read.advice import op_names_in, unknown_op
from kernelpad.read.conventions.legacy import OLD_TERMINATORS, upgrade
from kernelpad.read.conventions.skipped import skip_statement
from kernelpad.read.conventions.spellings import STANDARD, older_op
from kernelpad.read.explain import NOT_AN_OP, explain_syntax, explain_type
from kernelpad.read.lexer import LINE_BREAK, Lexer, mend_words
from kernelpad.read.repeats import RepeatParser
from kernelpad.read.verify import check_types

_FILE = StringAttr("source")
_ONCE_QUOTED = {"arith.cmpi", "arith.cmpf", "memref.atomic_rmw"}
_QUOTED_KEYWORD = re.compile(r'"\w+"')
_CODE = re.compile(r"[ \t]*+(?!//)\S")
_REST_OF_LINE = re.compile(r"[^\n\r/]{0,1000}")
_VALUE = re.compile(r"%([\w$.-]+)")
_TOO_MANY_OPS = f"the program is over the limit of {MAX_OPS:,} ops. Use loops, or split it up"
_FRAMES_IN_A_LEVEL = 16


@contextmanager
def _room_to_nest() -> Iterator[None]:
    """xDSL takes more frames for the deepest text than Python allows by default."""
    extra = _FRAMES_IN_A_LEVEL * MAX_NESTING
    sys.setrecursionlimit(sys.getrecursionlimit() + extra)
    try:
        yield
    finally:
        sys.setrecursionlimit(sys.getrecursionlimit() - extra)


@dataclass
class Extension:
    """A plugin's ops, types, attributes and dialects, by name. Each wins over a namesake."""

    ops: dict[str, type[Operation]] = field(default_factory=dict)
    attributes: dict[str, type[Attribute]] = field(default_factory=dict)
    dialects: dict[str, Dialect] = field(default_factory=dict)

    def load_into(self, context: Context) -> None:
        """xDSL has no public way to replace a definition."""
        for name in {each.partition(".")[0] for each in (*self.ops, *self.attributes)}:
            known = context.get_optional_dialect(name)
            context._loaded_dialects[name] = self.dialects.get(name) or known or Dialect(name)
        context._loaded_ops |= self.ops
        for name, kind in self.attributes.items():
            if issubclass(kind, TypeAttribute):
                context._loaded_types[name] = kind
            else:
                context._loaded_attrs[name] = kind


class SourceParser(RepeatParser):
    def __init__(self, text: str, extension: Extension | None = None) -> None:
        super().__init__(new_context(), "")
        self._extension = extension or Extension()
        self._extension.load_into(self.ctx)
        self._parser_state.lexer = Lexer(Input(mend_words(text), _FILE.data))
        self._line_starts = [0, *(match.end() for match in LINE_BREAK.finditer(text))]
        self._aliases, self._readings = {}, {}
        self._op_start = self._ops_read = 0
        self.notes: dict[str, Diagnostic] = {}
        self._extents: list[tuple[int, int]] = []  # An op's line, and where the next token is.
        self.start_scopes()

    def note(self, family: str, message: str, position: int | None = None) -> None:
        """Tells the user, once for each family, at the op being read unless told where."""
        line, column = self.place(self._op_start if position is None else position)
        self.notes.setdefault(family, Diagnostic("note", line, column, message))

    def place(self, position: int) -> tuple[int, int]:
        line = bisect_right(self._line_starts, position)
        return line, position - self._line_starts[line - 1] + 1

    def read(self) -> ModuleOp:
        text = self.lexer.input.content
        try:
            self._resume_from(0)
            if self._current_token.kind == MLIRTokenKind.EOF:
                self.raise_error("the program is empty. Paste or write a func.func", 0)
            self._check_length()
            with _room_to_nest():
                module = self.parse_module()
            self.refuse_early_uses()
            return module
        except KernelpadError:
            raise
        except ParseError as failure:
            message = NOT_AN_OP if failure.msg.startswith(" in block definition") else failure.msg
            place = explain_syntax(text, self._op_start, self.pos, failure.span.start, message)
            raise self._error(*place) from None
        except RecursionError:
            raise self._error(
                self.pos, "this is nested too deeply for the stack's limit. Flatten it"
            ) from None
        except Exception as failure:  # xDSL reports much bad input through its constructors.
            reason = str(failure) or "a type or an attribute here is of the wrong kind"
            if "integer string conversion" in reason:
                reason = "a number here has thousands of digits"
            message = explain_type(text, self._op_start, reason)
            raise self._error(
                self._op_start, message or f"this op is malformed: {reason}"
            ) from None

    def further_lines(self) -> dict[int, int]:
        """For each line of code that starts no op, the line that starts the op around it."""
        text, starts = self.lexer.input.content, self._line_starts
        found = {line: line for line, _ in self._extents}
        for first, end in self._extents:  # The inner ops come first.
            for line in range(first + 1, bisect_right(starts, end) + 1):
                if line not in found and _CODE.match(text, starts[line - 1], end):
                    found[line] = first
        return {line: first for line, first in found.items() if line != first}

    def _check_length(self) -> None:
        """Counts the words that look like ops, so as not to parse for minutes before refusing."""
        text = self.lexer.input.content
        if text.count(".") > MAX_OPS:
            for name in islice(op_names_in(text), MAX_OPS, None):
                self.raise_error(_TOO_MANY_OPS, name.start())

    def _error(self, position: int, message: str) -> KernelpadError:
        last = len(self.lexer.input.content.rstrip())
        line, column = self.place(min(position, last))
        return KernelpadError(Diagnostic("error", line, column, sentence(message)))

    def parse_optional_operation(self) -> Operation | None:
        start = self.pos
        while message := skip_statement(self):
            self.note(message, message, start)
            start = self.pos
        return super().parse_optional_operation()

    def parse_operation(self) -> Operation:
        outer, start = self._op_start, self.pos
        self._op_start = start
        self._ops_read += 1
        self._expanded = 0
        if self._ops_read > MAX_OPS:
            self.raise_error(_TOO_MANY_OPS)
        op = super().parse_operation()
        line, column = self.place(start)
        op.location = FileLineColLoc(_FILE, IntAttr(line), IntAttr(column))
        self._extents.append((line, self.pos))
        upgrade(op)
        for region in op.regions:
            for block in region.blocks:
                if block.last_op and not line_of(block.last_op):  # An implicit terminator.
                    block.last_op.location = op.location
        if op.regions and op.has_trait(IsolatedFromAbove) and op.name != "stencil.apply":
            self.refuse_early_uses()
        check_types(op, self._extension.attributes)
        self._op_start = outer
        return op

    def parse_module(self, allow_implicit_module: bool = True) -> ModuleOp:
        ops: list[Operation] = []
        while True:
            while op := self.parse_optional_operation():
                ops += self.with_helpers(op)
            match self._current_token.kind:
                case MLIRTokenKind.HASH_IDENT | MLIRTokenKind.EXCLAMATION_IDENT:
                    self._op_start = self.pos
                    self._parse_alias_def()
                case MLIRTokenKind.FILE_METADATA_BEGIN:
                    skip_metadata(self)
                    self._readings.clear()  # Later resources come from later metadata.
                case MLIRTokenKind.EOF:
                    return (
                        ops[0] if len(ops) == 1 and isinstance(ops[0], ModuleOp) else ModuleOp(ops)
                    )
                case _:
                    self.raise_error(NOT_AN_OP)

    def _parse_builtin_dense_resource_attr(self) -> Any:
        return parse_resource(self)

    def _get_op_by_name(self, name: str) -> type[Operation]:
        kind = self._find_op(name)
        token = self._current_token
        if kind.name in _ONCE_QUOTED and _QUOTED_KEYWORD.fullmatch(token.text):
            word = Span(token.span.start + 1, token.span.end - 1, self.lexer.input)
            self._parser_state.current_token = Token(MLIRTokenKind.BARE_IDENT, word)
        return kind

    def _find_op(self, name: str) -> type[Operation]:
        if self._current_token.kind == MLIRTokenKind.EQUAL and "." not in name:
            self.raise_error(f"a value's name starts with %. Write %{name}", self._op_start)
        names = [name]
        # Inside affine.for, a bare `load` is the old standard op and not affine's.
        if "." not in name and (name not in STANDARD or name in ("call", "return")):
            scopes = reversed(["builtin", *self._parser_state.dialect_stack])
            names = [f"{scope}.{name}" for scope in scopes]
        for full_name in names:
            if kind := self._extension.ops.get(full_name) or op_named(full_name):
                if old := getattr(kind, "NEW_SPELLING", None):
                    self.note(name, f"{name} is an older spelling. It is read as {old}.")
                return kind
        if name in OLD_TERMINATORS:
            return OLD_TERMINATORS[name]
        if older := older_op(name):
            self.note(older.family, older.note)
            return older.op
        start = self.lexer.input.content.rfind(name, self._op_start, self.pos)
        self.raise_error(self._why_unknown(name), max(start, self._op_start))

    def _why_unknown(self, name: str) -> str:
        rest = _REST_OF_LINE.match(self.lexer.input.content, self.pos)
        operands, _, written = (rest[0] if rest else "").partition(":")
        known = (self.ssa_values.get(each) for each in _VALUE.findall(operands))
        return unknown_op(name, " ".join([*(str(each[0].type) for each in known if each), written]))


class RewrittenParser(SourceParser):
    """Reads what a pipeline made. Ops and faults get their places in the source."""

    def __init__(self, rewritten: Rewritten, extension: Extension | None = None) -> None:
        super().__init__(rewritten.text, extension)
        self._places = [(1, 1)]  # By line, from 1. One with no place takes the one before.
        for line, column in rewritten.places:
            self._places.append((line, column or 1) if line else self._places[-1])

    def place(self, position: int) -> tuple[int, int]:
        return self._places[min(super().place(position)[0], len(self._places) - 1)]

    def further_lines(self) -> dict[int, int]:
        return {}

    def _why_unknown(self, name: str) -> str:
        return f"{name} is left after the pipeline, and cannot run. Add a pass that lowers it"
