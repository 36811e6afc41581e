"""The IR between two passes is text, so that each stage is a program that our reader has checked.

Reading it again also turns ops of xDSL's own classes into ours.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from xdsl.dialects import func, get_all_dialects
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp, StringAttr
from xdsl.ir import Operation, OpResult, SSAValue

from kernelpad.ir.diagnostics import KernelpadError, error
from kernelpad.ir.dialects.registry import DIALECTS, op_named
from kernelpad.ir.listing import TracingPrinter
from kernelpad.ir.origins import OriginAttr
from kernelpad.ir.unit import Rewritten
from kernelpad.read.entries import NAME
from kernelpad.read.parser import Extension
from kernelpad.read.program import Reading, read_rewritten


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
        declared = [dict(each.data) for each in function.arg_attrs or ()]
        declared += [{} for _ in function.args[len(declared) :]]
        seen = Counter[str | None]()
        for argument, attributes in zip(function.args, declared, strict=False):
            hint = argument.name_hint
            printed = f"{hint}_{seen[hint]}" if hint and seen[hint] else hint or str(seen[None])
            seen[hint] += 1
            if names.get(argument, printed) != printed:
                attributes.setdefault(NAME, StringAttr(names[argument]))
                function.arg_attrs = ArrayAttr(map(DictionaryAttr, declared))


def read_back(module: ModuleOp, extension: Extension) -> Reading:
    """Raises `KernelpadError`, on a line of the source, if the IR is no valid program."""
    ops = list(module.walk())
    _check_values(ops)
    for op in ops:
        op.attributes.pop(OriginAttr.name, None)
        if op.name.startswith("kernelpad."):
            raise error(op, f"{op.name} is the compiler's own, and no program may hold it.")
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
