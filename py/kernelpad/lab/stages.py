"""The IR between two passes is text, so that each stage is a program that our reader has checked.

Reading it again also turns ops of xDSL's own classes into ours.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from xdsl.dialects import func, get_all_dialects
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from kernelpad.ir.builder import find
from kernelpad.ir.diagnostics import KernelpadError, error
from kernelpad.ir.dialects.registry import DIALECTS, op_named
from kernelpad.ir.listing import TracingPrinter
from kernelpad.ir.origins import OriginAttr
from kernelpad.ir.unit import Rewritten, Unit
from kernelpad.read.entries import DISTINCT, NAME
from kernelpad.read.parser import Extension
from kernelpad.read.program import Reading, read_rewritten

Side = Literal["arg_attrs", "res_attrs"]


@dataclass(frozen=True)
class Stage:
    name: str  # Of its pass, with the options.
    summary: str
    rewritten: Rewritten

    def describe(self, previous: "Stage | None") -> dict[str, Any]:
        """As the page's pass viewer takes it."""
        changed = previous is None or previous.rewritten.text != self.rewritten.text
        heading = {"phase": "pipeline", "name": self.name, "summary": self.summary}
        return {**heading, "changed": changed, "listing": self.rewritten.as_listing()}


class _Printer(TracingPrinter):
    def __init__(self, generic: Iterable[Operation]) -> None:
        super().__init__()
        self._generic = set(generic)

    def print_op(self, op: Operation) -> None:
        outer, self.print_generic_format = self.print_generic_format, op in self._generic
        super().print_op(op)
        self.print_generic_format = outer


def text_of(module: ModuleOp, generic: Iterable[Operation] = ()) -> Rewritten:
    printer = _Printer(generic)
    printer.print_op(module)
    return Rewritten(printer.text.getvalue() + "\n", tuple(printer.places))


def keep_names(module: ModuleOp, names: Mapping[SSAValue, str]) -> None:
    """Callers pass arguments by name, so one that would print as another gets an attribute."""
    for function in module.walk():
        if not isinstance(function, func.FuncOp) or not function.body.blocks:
            continue
        seen = Counter[str | None]()
        for argument in function.args:
            hint = argument.name_hint
            printed = f"{hint}_{seen[hint]}" if hint and seen[hint] else hint or str(seen[None])
            seen[hint] += 1
            is_named = NAME in declared(function, "arg_attrs", argument.index)
            if names.get(argument, printed) != printed and not is_named:
                declare(function, "arg_attrs", argument.index, NAME, StringAttr(names[argument]))


def note_distinct(unit: Unit) -> None:
    """So that a run whose arrays overlap after all is refused, and not given a wrong answer."""
    functions = {op.sym_name.data: op for op in find(unit.module, func.FuncOp)}
    for name, first, second in sorted(pair for pair in unit.distinct if len(pair) == 3):
        if function := functions.get(name):
            known = declared(function, "arg_attrs", first).get(DISTINCT)
            others = [
                *(known.data if isinstance(known, ArrayAttr) else ()),
                IntegerAttr(second, 64),
            ]
            declare(function, "arg_attrs", first, DISTINCT, ArrayAttr(dict.fromkeys(others)))


def declared(function: func.FuncOp, side: Side, position: int) -> Mapping[str, Attribute]:
    """The attributes of an argument or a result."""
    found = list(getattr(function, side) or ())
    return found[position].data if position < len(found) else {}


def declare(function: func.FuncOp, side: Side, position: int, name: str, value: Attribute) -> None:
    type = function.function_type
    count = len(type.inputs if side == "arg_attrs" else type.outputs)
    rows = [dict(declared(function, side, at)) for at in range(count)]
    rows[position][name] = value
    function.properties[side] = ArrayAttr(map(DictionaryAttr, rows))


def read_back(module: ModuleOp, extension: Extension) -> Reading:
    """Raises `KernelpadError`, on a line of the source, if the IR is no valid program."""
    ops = list(module.walk())
    _check_values(ops)
    for op in ops:
        op.attributes.pop(OriginAttr.name, None)
        if not op_named(op.name) and op.name not in extension.ops:
            _adopt(type(op), extension)
    # xDSL's syntax for an op need not be MLIR's, nor its generic form be ours.
    strangers = [op for op in ops if type(op) is not op_named(op.name)]
    refusals: list[KernelpadError] = []
    for generic in (strangers, ()) if strangers else ((),):
        try:
            return read_rewritten(_printed(module, generic, ops), extension)
        except KernelpadError as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _printed(module: ModuleOp, generic: Iterable[Operation], ops: list[Operation]) -> Rewritten:
    try:
        return text_of(module, generic)
    except (
        Exception
    ):  # An op's own syntax trusts that the op is valid. The reader will say why not.
        return text_of(module, ops)


def _check_values(ops: list[Operation]) -> None:
    """The reader would tell these faults in terms of a text that the user never saw."""
    present = {*ops, *(block for op in ops for region in op.regions for block in region.blocks)}
    for op in ops:
        for value in op.operands:
            if type(value).__name__ == "ErasedSSAValue":
                raise error(op, f"{op.name} uses a value that was erased. Replace its uses first.")
            if value.owner not in present:
                maker = value.op.name if isinstance(value, OpResult) else "a block"
                raise error(
                    op, f"{op.name} uses a value of {maker} that is not in the module. Insert it."
                )


def _adopt(kind: type[Operation], extension: Extension) -> None:
    """A pass may leave ops that we cannot run, for a later one to lower."""
    extension.ops[kind.name] = kind
    dialect = kind.name.partition(".")[0]
    if dialect not in DIALECTS and (make := get_all_dialects().get(dialect)):
        extension.attributes |= {each.name: each for each in make().attributes}
