"""Reads and prints the vector ops from one line of syntax each.

Before the colon, `%a` is an operand, `%a?` one that may follow a comma, `%a*` any number, and
`%a:` an optional one with its type. `#a` is a list of integers and `@a` a list of integers and
operands. `<>` is a combining kind, `{}` the attributes, and `{{}}` attributes that must be there.
After the colon come the names whose types are written, with `|` between alternatives.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

from xdsl.dialects import vector
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    FunctionType,
    IntegerAttr,
    i64,
)
from xdsl.ir import Attribute, Data, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    opt_prop_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import AttrParser, Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.extend import Accessor, join
from kernelpad.ir.dialects.syntax import show
from kernelpad.ir.types import INDEX, shape_of

_THEIRS: dict[str, Any] = {op.name: op for op in vector.Vector.operations}
_PROPERTIES = (
    *("kind", "mask", "static_position", "position", "offsets", "sizes", "strides", "permutation"),
    *("permutation_map", "in_bounds", "mask_dim_sizes", "indexing_maps", "iterator_types"),
    *("reduction_dims", "reduction_dim", "inclusive", "rows", "columns"),
    *("lhs_rows", "lhs_columns", "rhs_columns"),
)


class _Word(Data[str]):
    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_identifier()

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@irdl_attr_definition
class KindAttr(_Word):
    name = "vector.kind"


@irdl_attr_definition
class IteratorAttr(_Word):
    name = "vector.iterator_type"


def _plain(attribute: Attribute) -> Any:
    """Releases differ in whether a list is an array or a dense array, and a kind a string."""
    if isinstance(attribute, DenseArrayBase):
        return list(attribute.get_values())
    if isinstance(attribute, ArrayAttr):
        return [_plain(item) for item in attribute.data]
    if isinstance(attribute, IntegerAttr):
        return attribute.value.data
    return attribute.data if isinstance(attribute, Data) else attribute


class Parts:
    """An op's operands, by their names in its syntax, and its properties as plain Python."""

    # Set while lowering: which result is wanted, and whether to write out lanes in place of loops.
    nth = 0
    unrolled = True

    def __init__(
        self,
        name: str,
        operands: Sequence[SSAValue],
        properties: Mapping[str, Attribute],
        results: Sequence[Attribute],
    ) -> None:
        self.name = name
        self.results = results
        self.__dict__ |= {key: _plain(value) for key, value in properties.items()}
        rest = list(operands)
        for token in FORMS[name].head:
            label = token.strip("%@?*:")
            if token[0] == "@" or token[-1] == "*":
                count = len(shape_of(self.base.type)) if label == "indices" else len(rest)
                if label == "indices" and [v.type for v in rest[:count]] != [INDEX] * count:
                    raise VerifyException(f"{self.base.type} needs {count} indices")
                self.__dict__["dynamic" if token[0] == "@" else label] = rest[:count]
                del rest[:count]
            elif token[0] == "%":
                if not rest and token[-1] not in "?:":
                    raise VerifyException(f"its {label} operand is missing")
                self.__dict__[label] = rest.pop(0) if rest else None
        if rest:
            raise VerifyException("it has too many operands")

    @classmethod
    def of(cls, op: Operation) -> Self:
        return cls(op.name, op.operands, op.properties, op.result_types)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__ |= self.__dict__
        return twin

    def __getattr__(self, name: str) -> Any:
        raise VerifyException(f"it needs the attribute {name}")

    def get(self, name: str, default: Any = None) -> Any:
        return self.__dict__.get(name, default)

    @property
    def result(self) -> Attribute:
        if not self.results:
            raise VerifyException("it needs a result")
        return self.results[0]

    @property
    def place(self) -> list[int | SSAValue]:
        """The position of an insert or an extract."""
        static = self.position if "position" in self.__dict__ else self.static_position
        if static.count(DYNAMIC_INDEX) != len(self.dynamic):
            raise VerifyException("its position does not match its operands")
        dynamic = iter(self.dynamic)
        return [next(dynamic) if number == DYNAMIC_INDEX else number for number in static]


# Checks an op's operands and properties, and gives the types that its results must have.
Typing = Callable[[Parts], Sequence[Attribute]]


@dataclass(frozen=True)
class Form:
    head: list[str]
    tails: list[list[str]]
    typing: Typing


FORMS: dict[str, Form] = {}


def _parse_separator(parser: Parser) -> str | None:
    return (
        parser.parse_optional_punctuation(",")
        or parser.parse_optional_punctuation("->")
        or parser.parse_optional_keyword_in(("to", "into", "from"))
    )


def _parse_kind(parser: Parser) -> Attribute:
    if parser.parse_optional_punctuation("<"):
        kind = KindAttr(parser.parse_identifier())
        parser.parse_punctuation(">")
        return kind
    return KindAttr(str(_plain(parser.parse_attribute())))


def _parse_place(parser: Parser, names: list[UnresolvedOperand]) -> Attribute:
    def item() -> int:
        if name := parser.parse_optional_unresolved_operand():
            names.append(name)
            return DYNAMIC_INDEX
        number = parser.parse_integer(allow_boolean=False)
        if parser.parse_optional_punctuation(":"):
            parser.parse_type()
        return number

    numbers = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, item)
    return DenseArrayBase.from_list(i64, numbers)


def declared_type(parser: Parser, name: UnresolvedOperand) -> Attribute:
    """For an operand whose type is not written. The op's own check comes later."""
    values = parser.ssa_values.get(name.operand_name, ())
    return values[name.index].type if name.index < len(values) else INDEX


def _parse(cls: type[Operation], parser: Parser) -> Operation:
    form = FORMS[cls.name]
    names: dict[str, list[UnresolvedOperand]] = {}
    types: dict[str, Attribute] = {}
    entries: dict[str, Attribute] = {}
    for token in form.head:
        label = token.strip("%@#?*:")
        found = names.setdefault(label, [])
        if token == "<>":
            entries["kind"] = _parse_kind(parser)
        elif token == "{}":
            if parser.parse_optional_keyword("fastmath"):
                parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parser.parse_identifier)
            entries |= parser.parse_optional_attr_dict()
        elif token == "{{}}":
            if not isinstance(traits := parser.parse_attribute(), DictionaryAttr):
                parser.raise_error("expected {indexing_maps = [...], iterator_types = [...]}")
            entries |= traits.data
        elif token[0] in "#@":
            entries[label] = _parse_place(parser, found)
        elif token[0] != "%":
            parser.parse_punctuation(cast(Any, token))
        elif token[-1] not in "?*:":
            found.append(parser.parse_unresolved_operand())
        elif token[-1] == "?":
            if parser.parse_optional_punctuation(","):
                found.append(parser.parse_unresolved_operand())
        elif first := parser.parse_optional_unresolved_operand():
            found.append(first)
            while token[-1] == "*" and parser.parse_optional_punctuation(","):
                found.append(parser.parse_unresolved_operand())
            if token[-1] == ":":
                parser.parse_punctuation(":")
                types[label] = parser.parse_type()

    parser.parse_punctuation(":")
    start = parser.pos
    written, separators = [parser.parse_type()], []
    if isinstance(signature := written[0], FunctionType):
        written = [*signature.inputs, *signature.outputs]
        separators = [","] * (len(written) - 2) + ["->"]
    while separator := _parse_separator(parser):
        separators.append(separator)
        written.append(parser.parse_type())
    tail = next((tail for tail in form.tails if tail[1::2] == separators), None)
    if tail is None:
        wanted = " ".join(form.tails[0]).replace(" ,", ",")
        parser.raise_error(f"{cls.name} ends with the types of: {wanted}", start)
    types |= zip((word.strip("()") for word in tail[::2]), written, strict=True)

    operands = [
        parser.resolve_operand(name, types.get(label) or declared_type(parser, name))
        for label, group in names.items()
        for name in group
    ]
    properties = {key: entries.pop(key) for key in _PROPERTIES if key in entries}
    results = [types["result"]] if "result" in types else []
    results = results * (1 + (cls.name == "vector.deinterleave")) or form.typing(
        Parts(cls.name, operands, properties, [])
    )
    return cls.create(
        operands=operands, result_types=results, properties=properties, attributes=entries
    )


def _print(op: Operation, printer: Printer) -> None:
    form, parts = FORMS[op.name], Parts.of(op)
    shown = {"kind" if token == "<>" else token[1:] for token in form.head if token[0] in "<#@"}
    entries = {k: v for k, v in (op.properties | op.attributes).items() if k not in shown}
    entries.pop("operandSegmentSizes", None)
    space = " "
    for token in form.head:
        part = parts.get(token.strip("%#?*:"))
        if token == "<>":
            show(printer, f" <{parts.kind}>")
        elif token[0] == "{":
            printer.print_op_attributes(entries)
            entries = {}
        elif token[0] == "#":
            show(printer, f" {part}")
        elif token[0] == "@":
            with printer.in_square_brackets():
                printer.print_list(
                    parts.place, lambda n: show(printer, str(n) if isinstance(n, int) else n)
                )
        elif token[0] != "%":
            show(printer, token)
        elif part:
            show(printer, ", " if token[-1] == "?" else space, part)
            show(printer, *((" : ", part.type) if token[-1] == ":" else ()))
        space = "" if token == "[" else " "
    show(printer, " : ")
    tail = next(tail for tail in form.tails if "result" not in tail or op.results)
    for position, word in enumerate(tail):
        if position % 2:
            show(printer, ", " if word == "," else f" {word} ")
        else:
            type = parts.result if word == "result" else parts.get(word.strip("()")).type
            show(printer, "(" * word.count("("), type, ")" * word.count(")"))


def _verify(op: Operation) -> None:
    wanted = tuple(FORMS[op.name].typing(Parts.of(op)))
    if op.regions or op.result_types != wanted:
        raise VerifyException(f"its result must be {', '.join(map(str, wanted)) or 'left out'}")


# One definition serves them all, which keeps this file quick to import.
_VectorOp: type[IRDLOperation] = irdl_op_definition(
    type(
        "VectorOp",
        (IRDLOperation,),
        {"name": "vector.op", "inputs": var_operand_def(), "outputs": var_result_def()}
        | {name: opt_prop_def(Attribute) for name in _PROPERTIES},
    )
)


def define(
    mnemonic: str, syntax: str, typing: Typing, now: str | None = None, **accessors: Accessor
) -> type[Operation]:
    """`now` is what replaced an op that MLIR has dropped. `accessors` are as for `extends`."""
    name = f"vector.{mnemonic}"
    head, _, tails = syntax.replace(",", " ,").partition(" : ")
    FORMS[name] = Form(head.split(), [tail.split() for tail in tails.split("|")], typing)
    members = {"name": name, "parse": classmethod(_parse), "print": _print, "verify_": _verify}
    members |= {"NEW_SPELLING": now, "base": property(_part("base"))}
    kind: Any = type(mnemonic, (_VectorOp,), members)
    if (theirs := _THEIRS.get(name)) is None:
        return kind
    tokens = (token for token in FORMS[name].head if token[0] in "%@")
    labels = ("dynamic" if token[0] == "@" else token.strip("%?*:") for token in tokens)
    operands = zip(theirs.get_irdl_definition().operands, labels, strict=True)
    accessors |= {field: _part(label) for (field, _), label in operands}
    return join(kind, theirs, **accessors)


def _part(label: str) -> Callable[[Operation], Any]:
    return lambda op: Parts.of(op).get(label)
