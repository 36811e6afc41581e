"""linalg's named ops. They share one syntax, and their names imply their maps and bodies."""

from collections.abc import Sequence
from typing import Any, Self, cast

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerAttr, TensorType, i64
from xdsl.dialects.linalg import Linalg
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import irdl_op_definition
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from kernelpad.ir.dialects.builtin import SplatAttr
from kernelpad.ir.dialects.extend import join_all
from kernelpad.ir.dialects.linalg.structured import SegmentedOp, parse_group, projection, word_of
from kernelpad.ir.dialects.linalg.table import ELEMENTWISE, FUNCTIONS, SIGNATURES, Signature
from kernelpad.ir.dialects.shaped import extents_of, require
from kernelpad.ir.dialects.syntax import parse_result_types

_DEFAULT_FUNCTIONS = {"elemwise_unary": "exp", "elemwise_binary": "add"}
_OTHERS = ("contract", "elementwise", "fill_rng_2d", *_DEFAULT_FUNCTIONS)


@irdl_op_definition
class NamedOp(SegmentedOp):
    name = "linalg.named"

    @property
    def mnemonic(self) -> str:
        return self.name.removeprefix("linalg.")

    @property
    def signature(self) -> Signature | None:
        return SIGNATURES.get(self.mnemonic)

    @property
    def function(self) -> str | None:
        """What an elementwise op computes."""
        if self.mnemonic in ELEMENTWISE:
            return self.mnemonic
        if self.mnemonic != "elementwise" and self.mnemonic not in _DEFAULT_FUNCTIONS:
            return None
        given = word_of(self.attributes.get("kind", self.attributes.get("fun")))
        function = given or _DEFAULT_FUNCTIONS.get(self.mnemonic)
        require(function in FUNCTIONS, f"its kind must be one of {', '.join(FUNCTIONS)}")
        return function

    @property
    def is_unsigned(self) -> bool:
        """How its inputs convert to its output's type."""
        is_pooling = self.mnemonic.startswith("pooling") and self.mnemonic.endswith("unsigned")
        return is_pooling or word_of(self.attributes.get("cast")) == "cast_unsigned"

    def counter_names(self) -> Sequence[str]:
        return self.signature.dimensions if self.signature else ()

    def maps(self) -> list[AffineMap]:
        if (given := self.given_maps()) is not None:
            return given
        if signature := self.signature:
            count = len(signature.windows)
            return signature.maps(self._steps("strides", count), self._steps("dilations", count))
        require(self.mnemonic != "contract", "it needs indexing_maps")
        rank = len(extents_of(self.operands[-1].type))
        return [projection(rank, range(rank if extents_of(t) else 0)) for t in self.operand_types]

    def _dense_steps(self, name: str) -> Attribute:
        steps = self._steps(name, len(cast(Signature, self.signature).windows))
        return DenseIntOrFPElementsAttr.from_list(TensorType(i64, [len(steps)]), steps)

    # The next three are xDSL's accessors.
    @property
    def strides(self) -> Attribute:
        return self._dense_steps("strides")

    @property
    def dilations(self) -> Attribute:
        return self._dense_steps("dilations")

    @property
    def memoized_indexing_maps(self) -> Attribute:
        return self.get_indexing_maps()

    def _steps(self, name: str, count: int) -> list[int]:
        given: Any = self.attributes.get(name)
        if given is None:
            steps = [1] * count
        elif isinstance(given, SplatAttr):
            steps = [given.integer] * count
        elif hasattr(given, "get_values"):
            steps = list(given.get_values())
        else:
            entries = given.data if isinstance(getattr(given, "data", None), tuple) else [None]
            steps = [n.value.data if isinstance(n, IntegerAttr) else None for n in entries]
        if len(steps) != count or not all(isinstance(n, int) and n > 0 for n in steps):
            raise VerifyException(f"its {name} must be {count} positive integers")
        return [int(n or 0) for n in steps]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if parser.parse_optional_punctuation("("):
            return cls._parse_call_like(parser)
        attributes = _parse_attributes(parser)
        inputs = parse_group(parser, "ins")
        outputs = parse_group(parser, "outs")
        attributes |= _parse_attributes(parser)
        return cls._of(parser, inputs, outputs, attributes)

    @classmethod
    def _parse_call_like(cls, parser: Parser) -> Self:
        """`linalg.fill(%value, %array) : type, type`, as fill and copy were before MLIR 15."""
        names = parser.parse_comma_separated_list(
            parser.Delimiter.NONE, parser.parse_unresolved_operand
        )
        parser.parse_punctuation(")")
        attributes = parser.parse_optional_attr_dict()
        if any(key.endswith("Permutation") for key in attributes):
            parser.raise_error("linalg.copy no longer permutes. Write linalg.transpose")
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        operands = list(parser.resolve_operands(names, types, parser.pos))
        message = f"{cls.name}(...) is an old spelling. MLIR now writes ins(...) outs(...)."
        cast(Any, parser).note("linalg operands", message)
        if cls.name == "linalg.fill":  # Earlier still, the array came first.
            operands.sort(key=lambda value: hasattr(value.type, "shape"))
        return cls._of(parser, operands[:-1], operands[-1:], attributes)

    @classmethod
    def _of(
        cls,
        parser: Parser,
        inputs: Sequence[SSAValue],
        outputs: Sequence[SSAValue],
        attributes: dict[str, Attribute],
    ) -> Self:
        return cls.of(inputs, outputs, attributes, [], parse_result_types(parser))

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes)
        self.show_operands(printer)
        self.show_results(printer)

    def verify_(self) -> None:
        if self.signature:
            count = len(self.signature.operands) - 1
        elif function := self.function:
            count = (ELEMENTWISE | FUNCTIONS)[function]
        else:
            count = 2 if self.mnemonic == "contract" else 3
        require(
            (len(self.inputs), len(self.outputs)) == (count, 1),
            f"it takes {count} in ins(...) and 1 in outs(...)",
        )
        if self.mnemonic == "fill_rng_2d":
            require(len(extents_of(self.outputs[0].type)) == 2, "its output must have rank 2")
        self.verify_structure()


def _parse_attributes(parser: Parser) -> dict[str, Attribute]:
    """`kind = ...`, `indexing_maps = [...]` and a dictionary, in whichever order."""
    attributes = parser.parse_optional_attr_dict()
    while key := parser.parse_optional_keyword_in(("kind", "indexing_maps")):
        parser.parse_punctuation("=")
        attributes[key] = parser.parse_attribute()
    return attributes | parser.parse_optional_attr_dict()


# A plain subclass shares its base's definition, and so costs next to nothing to import.
_NAMED: list[type[Operation]] = [
    type(name, (NamedOp,), {"name": f"linalg.{name}"})
    for name in (*SIGNATURES, *ELEMENTWISE, *_OTHERS)
]
OPS = join_all(_NAMED, Linalg)
