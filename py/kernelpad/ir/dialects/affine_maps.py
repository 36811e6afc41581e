"""Reads affine expressions: xDSL's parser, with semi-affine terms, subscripts and a size limit."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import NoReturn, cast

from xdsl.ir import SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineExpr,
    AffineMap,
)
from xdsl.parser import AffineParser, Parser
from xdsl.utils.mlir_lexer import MLIRToken

from kernelpad.ir.limits import MAX_EXPRESSION_DEPTH, MAX_NESTING, MAX_TERMS
from kernelpad.ir.types import INDEX

_PRODUCTS = {
    "*": AffineBinaryOpKind.Mul,
    "mod": AffineBinaryOpKind.Mod,
    "floordiv": AffineBinaryOpKind.FloorDiv,
    "ceildiv": AffineBinaryOpKind.CeilDiv,
}
_RUN = 32  # Terms that are added one after another.


class MapParser(AffineParser):
    """Keeps every expression shallow, because whatever reads one does so by recursion."""

    _terms = _depth = 0

    def _parse_affine_expr(
        self, parse_optional_bare_id: Callable[[], AffineExpr | None]
    ) -> AffineExpr:
        def parse_product() -> AffineExpr:
            first = self._parse_primary(parse_optional_bare_id)
            return self._parse_binop_rhs(first, self._BINOP_PRECEDENCE["*"], parse_optional_bare_id)

        terms = [parse_product()]
        while self._current_token.text in ("+", "-"):
            is_subtracted = self._consume_token().text == "-"
            terms.append(-parse_product() if is_subtracted else parse_product())
        while len(terms) > 1:
            terms = [reduce(add, terms[at : at + _RUN]) for at in range(0, len(terms), _RUN)]
        return self._shallow(terms[0])

    def _parse_primary(self, parse_optional_bare_id: Callable[[], AffineExpr | None]) -> AffineExpr:
        self._terms += self._current_token.text not in ("(", "-")
        self._depth += 1
        if self._terms > MAX_TERMS:
            self._refuse(f"{MAX_TERMS:,} terms")
        if self._depth > MAX_NESTING:
            self._refuse(f"{MAX_NESTING} levels of nesting")
        primary = super()._parse_primary(parse_optional_bare_id)
        self._depth -= 1
        return primary

    def _shallow(self, expression: AffineExpr) -> AffineExpr:
        level = [expression]
        for _ in range(MAX_EXPRESSION_DEPTH + 1):
            operations = (each for each in level if isinstance(each, AffineBinaryOpExpr))
            if not (level := [side for each in operations for side in (each.lhs, each.rhs)]):
                return expression
        self._refuse(f"{MAX_EXPRESSION_DEPTH} operators inside each other")

    def _refuse(self, limit: str) -> NoReturn:
        self.raise_error(
            f"this affine expression is over the limit of {limit}. "
            "Split it over several affine.apply ops"
        )

    def _create_binop_expr(self, lhs: AffineExpr, rhs: AffineExpr, binop: MLIRToken) -> AffineExpr:
        kind = _PRODUCTS[binop.text]
        is_product = kind is AffineBinaryOpKind.Mul
        if isinstance(rhs, AffineConstantExpr):
            if not is_product and rhs.value <= 0:
                self.raise_error(
                    f"{binop.text} needs a positive divisor, not {rhs.value}", binop.span
                )
        elif not (is_product and isinstance(lhs, AffineConstantExpr)):
            return self._shallow(AffineBinaryOpExpr(kind, lhs, rhs))
        return self._shallow(super()._create_binop_expr(lhs, rhs, binop))


class Subscripts:
    """Gathers expressions that are written over values, as in `%i + symbol(%n)`, into one map."""

    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._reader = MapParser(parser._parser_state)
        self._dimensions: dict[SSAValue, int] = {}
        self._symbols: dict[SSAValue, int] = {}
        self._results: list[AffineExpr] = []

    @property
    def operands(self) -> list[SSAValue]:
        return [*self._dimensions, *self._symbols]

    @property
    def map(self) -> AffineMap:
        return AffineMap(len(self._dimensions), len(self._symbols), tuple(self._results))

    def parse_one(self) -> None:
        self._results.append(self._reader._parse_affine_expr(self._parse_value))

    def _parse_value(self) -> AffineExpr | None:
        parser = self._parser
        if parser.parse_optional_keyword("symbol"):
            with parser.in_parens():
                return AffineExpr.symbol(_position(self._symbols, parser.parse_operand(INDEX)))
        if name := parser.parse_optional_unresolved_operand():
            value = cast(SSAValue, parser.resolve_operand(name, INDEX))
            return AffineExpr.dimension(_position(self._dimensions, value))
        return None


def _position(values: dict[SSAValue, int], value: SSAValue) -> int:
    return values.setdefault(value, len(values))
