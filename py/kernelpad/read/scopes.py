"""The part of the parser that ties each `%value` and `^label` to its definition."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NoReturn, TypeVar, cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.parser import ForwardDeclaredValue, Parser, UnresolvedOperand
from xdsl.utils.lexer import Span
from xdsl.utils.mlir_lexer import MLIRTokenKind

from kernelpad.ir.diagnostics import sentence
from kernelpad.ir.nearest import nearest
from kernelpad.read.attributes import AttributeParser
from kernelpad.read.explain import explain_braces
from kernelpad.read.lexer import LINE_BREAK

AnyType = TypeVar("AnyType", bound=Attribute)


@dataclass(frozen=True)
class Mention:
    """A `%name` in the text."""

    span: Span
    definition: Span
    values: Sequence[SSAValue]


@dataclass(frozen=True)
class _EarlyUse:
    """A use before the definition, which a later block of a region around it may yet give."""

    operand: UnresolvedOperand
    value: SSAValue
    guess: str | None


@dataclass
class _Scope:
    """One region."""

    block_start: int
    labels: dict[str, Block] = field(default_factory=dict)
    unplaced: dict[str, Span] = field(default_factory=dict)  # Labels that only branches have named.
    early: dict[str, list[_EarlyUse]] = field(default_factory=dict)


class ScopeParser(AttributeParser):
    def start_scopes(self) -> None:
        self.definitions: dict[SSAValue, Span] = {}
        self.mentions: list[Mention] = []
        self._scopes = [_Scope(0)]
        self._helpers: list[Operation] = []
        self._last_label = self.lexer.input.content.rfind("^")

    def insert_before(self, op: Operation) -> None:
        """Adds an op that the one being read needs, such as a constant that was an attribute."""
        self._helpers.append(op)

    def parse_optional_region(
        self, arguments: Sequence[Parser.Argument] | None = None
    ) -> Region | None:
        with self._nested():
            self._scopes.append(scope := _Scope(self.pos))
            helpers, self._helpers = self._helpers, []
            region = super().parse_optional_region(arguments)
            self._helpers = helpers
            self._scopes.pop()
        for name, span in scope.unplaced.items():
            guess = nearest(name, scope.labels.keys() - scope.unplaced.keys())
            remedy = f"Did you mean ^{guess}?" if guess else "A branch cannot leave its region"
            self.raise_error(f"there is no block ^{name} in this region. {remedy}", span)
        for name, uses in scope.early.items():
            self._scopes[-1].early.setdefault(name, []).extend(uses)
        return region

    def refuse_early_uses(self) -> None:
        for uses in self._scopes[-1].early.values():
            self._refuse(uses[0])

    def _block_named(self, label: Span) -> Block:
        scope, name = self._scopes[-1], label.text[1:]
        if name not in scope.labels:
            scope.labels[name], scope.unplaced[name] = Block(), label
            if name[0].isalpha() and Block.is_valid_name(name) and not name.startswith("bb"):
                scope.labels[name].name_hint = name
        return scope.labels[name]

    def parse_optional_successor(self) -> Block | None:
        label = self._parse_optional_token(MLIRTokenKind.CARET_IDENT)
        return label and self._block_named(label.span)

    def _parse_block(self) -> Block:
        label = self._parse_token(MLIRTokenKind.CARET_IDENT, " in block definition").span
        scope, block = self._scopes[-1], self._block_named(label)
        if scope.unplaced.pop(label.text[1:], None) is None:
            self.raise_error(f"there is already a block {label.text} here. Rename one", label)
        scope.block_start = label.start
        self._parse_optional_block_arg_list(block)
        self.parse_punctuation(":")
        self._parse_block_body(block)
        return block

    def _parse_block_body(self, block: Block) -> None:
        while (op := self.parse_optional_operation()) is not None:
            block.add_ops(self.with_helpers(op))

    def with_helpers(self, op: Operation) -> list[Operation]:
        helpers, self._helpers = self._helpers, []
        for helper in helpers:
            helper.location = op.location
        return [*helpers, op]

    def _register_ssa_definition(self, name: str, values: Sequence[SSAValue], span: Span) -> None:
        super()._register_ssa_definition(name, values, span)
        self.definitions |= dict.fromkeys(values, span)
        self.mentions.append(Mention(span, span, values))
        for use in self._scopes[-1].early.pop(name, ()):
            if use.operand.span.start > self._scopes[-1].block_start:
                self._refuse(use)
            use.value.replace_all_uses_with(self.resolve_operand(use.operand, use.value.type))

    def resolve_operand(self, operand: UnresolvedOperand, type: AnyType) -> SSAValue[AnyType]:
        name = operand.operand_name
        if name not in self.ssa_values:
            is_first = not any(scope.early for scope in self._scopes)
            guess = nearest(name, self.ssa_values) if is_first else None
            use = _EarlyUse(operand, ForwardDeclaredValue(type), guess)
            if self._last_label < operand.span.start or len(self._scopes) == 1:
                self._refuse(use)
            self._scopes[-1].early.setdefault(name, []).append(use)
            return cast(SSAValue[AnyType], use.value)
        values = self.ssa_values[name]
        if operand.index < len(values) and (actual := values[operand.index].type) != type:
            remedy = "Correct one of the two types, or use another value"
            if isinstance(actual, MemRefType) and actual.element_type == type:
                remedy = "It is a whole array: get an element of it first, with memref.load"
            cause = f"%{name} has type {actual}, but is used here as {type}"
            self.raise_error(f"{cause}. {remedy}", operand.span)
        value = super().resolve_operand(operand, type)
        self.mentions.append(Mention(operand.span, self.definitions[value], [value]))
        return value

    def _refuse(self, use: _EarlyUse) -> NoReturn:
        remedy = f"Did you mean %{use.guess}?" if use.guess else "Define it before this line"
        span = use.operand.span
        name = span.text.partition("#")[0]
        if number := re.fullmatch(r"%c(\d{1,18})", name):
            remedy = f"Define it before this line: {name} = arith.constant {number[1]} : index"
        ended = [
            at for at in self.definitions.values() if at.text == name and at.start < span.start
        ]
        if ended and (not use.guess or ended[-1].start > self._scopes[-1].block_start):
            line = len(LINE_BREAK.findall(span.input.content, 0, ended[-1].start)) + 1
            remedy = (
                f"The one on line {line} exists only between its braces: move this line in there, "
                "or hand the value out as a result"
            )
        message = sentence(f"{span.text} is not defined here. {remedy}")
        self.raise_error(message + explain_braces(span.input.content), span)
