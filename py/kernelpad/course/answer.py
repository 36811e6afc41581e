"""A student's program at each level that a limit can ask about."""

from collections import Counter
from typing import cast

from xdsl.dialects.builtin import ArrayAttr
from xdsl.ir import Attribute, Operation

from kernelpad.compiler import Compiled, Lowered, compile_text, lower_text
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.dialects.linalg.structured import GenericOp, word_of
from kernelpad.ir.symbols import symbol_name

_LOOPS = ("scf.for", "scf.while", "affine.for")


class Answer:
    def __init__(self, text: str) -> None:
        self.written: dict[str, int] = {}  # Each op of the source, and the line of its first use.
        self.counts = Counter[str]()  # Of each op of the source.
        # Lowered ops keep their locations, which so lead back to the ops of the source.
        # For each: the names of that op and of those around it, from the outermost in its function.
        self.nests: dict[Attribute, list[str]] = {}
        self.carriers: set[Attribute] = set()  # The loops that carry a value.
        self.reductions: set[Attribute] = set()  # The ops within a generic that reduces.
        # The line and number of each iterator that is called parallel, and is a reduction.
        self.false_promises: list[tuple[int, int]] = []
        self.compiled: Compiled = compile_text(text, observe=self._note_ops)
        self.lowered: Lowered = lower_text(text, self.compiled.options)
        self.serial_loops = [loop for loop in self.compiled.explanations if loop.kind == "serial"]

    def _note_ops(self, phase: str, _name: str, _summary: str, module: Operation) -> None:
        if phase != "read":
            return
        for op in module.walk():
            self.written.setdefault(op.name, line_of(op))
            self.counts[op.name] += 1
            parent = op.parent_op()
            around = self.nests[parent.location] if parent and not _is_named(parent) else []
            self.nests.setdefault(op.location, [*around, op.name])  # Implicit ops share a place.
            if op.name in _LOOPS and any(result.first_use for result in op.results):
                self.carriers.add(op.location)
            if isinstance(op, GenericOp):
                self._note_iterators(op)

    def _note_iterators(self, op: GenericOp) -> None:
        outputs = op.maps()[op.input_count() :]
        for number, kind in enumerate(cast(ArrayAttr[Attribute], op.attributes["iterator_types"])):
            if any(number not in map.used_dims() for map in outputs):
                self.reductions |= {inner.location for inner in op.walk()}
                if word_of(kind) == "parallel":
                    self.false_promises.append((line_of(op), number))

    def line_using(self, name: str) -> int | None:
        """`name` is an op or a dialect."""
        lines = (line for op, line in self.written.items() if f"{op}.".startswith(f"{name}."))
        return next(lines, None)


def _is_named(op: Operation) -> bool:
    return op.parent is None or symbol_name(op) is not None
