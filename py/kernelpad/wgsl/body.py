"""Prints the body of a legal kernel.

A value with a name, or with several uses, gets a `let`. The others wait to be written into the
expression that uses them, but never past a store, a barrier or control flow.
"""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import f16
from xdsl.ir import Operation, Region, SSAValue

from kernelpad.analysis.trips import is_unsigned
from kernelpad.ir.builder import body_of, constant_of, producer, terminator_of
from kernelpad.ir.diagnostics import error, line_of
from kernelpad.ir.dialects import gpu
from kernelpad.ir.dialects.device_ops import CompareExchangeOp, StoreLaneOp, UniformLoadOp
from kernelpad.ir.dialects.memref_atomics import UpdateOp
from kernelpad.ir.dialects.vector import SubgroupReadOp
from kernelpad.ir.simplify import meaningful_name
from kernelpad.ir.traits import element_access
from kernelpad.ir.types import DEVICE_INTEGERS, is_vector, memref_type, scalar_of
from kernelpad.legalize.atomic_words import NATIVE, is_atomic
from kernelpad.legalize.loops import may_step_too_far
from kernelpad.wgsl.expressions import COMPONENTS, is_read_unsigned, spell
from kernelpad.wgsl.namer import Namer
from kernelpad.wgsl.syntax import (
    LEAST_I32,
    Expr,
    binary,
    call,
    combine,
    literal,
    prefix,
    signed,
    type_name,
    unsigned,
)

MAX_DEPTH = 56  # Tint stops a little deeper.
_MAX_INLINE = 56  # Characters.
_SERIAL_NAME = re.compile(r"[a-z]\d+")
_WORTH_REPEATING = re.compile(r"[\w.]+ [-+*] \d+|(vec4.|i32)\(-?[\w.]+(e-\d+)?\)")


@dataclass(frozen=True)
class Line:
    text: str
    origins: frozenset[int] = frozenset()


class BodyPrinter:
    def __init__(
        self, namer: Namer, known: dict[Hashable, Expr], is_unrolled: bool, indices_wrap: bool
    ) -> None:
        """`known` has the arguments, the workgroup arrays, and ids by op name and axis."""
        self.lines: list[Line] = []
        self._namer = namer
        self._known = known
        self._is_unrolled = is_unrolled
        self._indices_wrap = indices_wrap
        self._waiting: dict[SSAValue, Expr] = {}
        self._depth = 1
        self._is_atomic = cache(is_atomic)

    def print(self, region: Region) -> None:
        for op in body_of(region):
            match op:
                case scf.IfOp():
                    self._if(op)
                case scf.ForOp():
                    self._for(op)
                case scf.WhileOp():
                    self._while(op)
                case scf.IndexSwitchOp():
                    self._switch(op)
                case memref.StoreOp() | StoreLaneOp():
                    target, value = self._element(op), self._take(op.value)
                    if scalar_of(op.memref) == "f16":
                        value = _as_f16(value, is_vector(op.value))
                    text = (
                        f"atomicStore(&{target}, {value});"
                        if self._is_atomic(op.memref)
                        else f"{target} = {value};"
                    )
                    self._statement(op, text, target, value)
                case UpdateOp() | CompareExchangeOp():
                    self._update(op)
                case gpu.BarrierOp():
                    if op.address_spaces is None:
                        self._statement(op, "storageBarrier();")
                    self._statement(op, "workgroupBarrier();")
                case memref.AllocaOp():
                    if op.memref not in self._known:
                        name = self._namer.fresh(op.memref.name_hint or "scratch")
                        self._write(op, f"var {name}: {array_type(op.memref)};")
                        self._known[op.memref] = Expr(name)
                case _:
                    for result, expr in zip(op.results, self._compute(op), strict=True):
                        if result.first_use:
                            self._define(result, replace(expr, lines=expr.lines | {line_of(op)}))

    def _compute(self, op: Operation) -> list[Expr]:
        if op.name == "arith.constant":
            return [literal(constant_of(op.results[0]), scalar_of(op.results[0]))]
        if isinstance(op, gpu.IdOp):
            return [signed(self._known[op.name, op.axis])]
        if isinstance(op, UniformLoadOp):
            self._flush()  # It is a barrier too.
            return [Expr(f"workgroupUniformLoad(&{self._element(op)})")]
        if isinstance(op, memref.LoadOp):
            element = self._element(op)
            if scalar_of(op.memref) == "f16":
                return [call(type_name(op.res.type), element)]
            return [
                combine(f"atomicLoad(&{element})", [element])
                if self._is_atomic(op.memref)
                else element
            ]
        if isinstance(op, memref.DimOp):
            return [signed(Expr(f"arrayLength(&{self._known[op.source]})"))]
        if isinstance(op, SubgroupReadOp):
            distance = op.distance.value.data
            function = f"subgroupShuffle{'Down' if distance > 0 else 'Up'}"
            read = call(function, self._take(op.value), Expr(f"{abs(distance)}u"))
            return [self._let("neighbour", replace(read, lines=read.lines | {line_of(op)}))]
        if len(op.results) > 1:  # Each result's text repeats the operands.
            self._flush()
        return spell(op, [self._take(operand) for operand in op.operands], self._indices_wrap)

    def _update(self, op: UpdateOp | CompareExchangeOp) -> None:
        element = self._element(op)
        values = [self._take(value) for value in op.operands[:-2]]
        function = NATIVE[op.kind] if isinstance(op, UpdateOp) else "atomicCompareExchangeWeak"
        expr = call(function, replace(element, text=f"&{element}"), *values)
        expr = replace(expr, lines=expr.lines | {line_of(op)})
        self._flush()
        if isinstance(op, CompareExchangeOp):
            attempt = self._let("attempt", expr)
            self._known[op.found] = Expr(f"{attempt}.old_value")
            self._known[op.exchanged] = Expr(f"{attempt}.exchanged")
        elif op.result.first_use:
            self._known[op.result] = self._let(op.result.name_hint or "old", expr)
        else:
            self._write(op, f"{expr};", expr)

    def _element(self, op: Operation) -> Expr:
        array, (first, *lanes) = cast(tuple[SSAValue, Sequence[SSAValue]], element_access(op))
        index = self._take(first)
        if index.operator == "i32":
            index = unsigned(index)
        lane = f".{COMPONENTS[constant_of(lanes[0])]}" if lanes else ""
        return combine(f"{self._known[array]}[{index}]{lane}", [index])

    def _define(self, value: SSAValue, expr: Expr) -> None:
        name = value.name_hint
        if expr.number is not None:
            # Arithmetic with a zero or an infinity is spelt without it, and would leave it unused.
            name = None if repr(abs(expr.number)) in ("0.0", "inf") else meaningful_name(value)
        if name and self._is_unrolled and _SERIAL_NAME.fullmatch(name):
            name = None  # Such as t1, t2, t3: eight copies of each would bury the arithmetic.
        user = value.get_user_of_unique_use()
        is_slight = expr.number is not None or _WORTH_REPEATING.fullmatch(expr.text)
        if name is None and is_slight and not expr.variables:
            self._known[value] = expr if user else replace(expr, lines=frozenset())
        elif name is None and user and _may_inline(value, user) and len(expr.text) <= _MAX_INLINE:
            self._waiting[value] = expr
        else:
            self._bind(value, expr)

    def _bind(self, value: SSAValue, expr: Expr) -> None:
        hint = value.name_hint
        if hint is None and (load := producer(value, "memref.load")):
            hint = self._known[load.operands[0]].text
        if expr.operator == "i32" and is_read_unsigned(value):
            self._known[value] = signed(self._let(hint, unsigned(expr)), is_vector(value))
            return
        is_const = expr.number is not None and "(" not in expr.text
        name = self._let(hint, expr, "const" if is_const else "let")
        self._known[value] = replace(name, number=expr.number)

    def _let(self, hint: str | None, expr: Expr, keyword: str = "let") -> Expr:
        name = self._namer.fresh(hint)
        self._write(None, f"{keyword} {name} = {expr};", expr)
        return Expr(name, variables=frozenset([name] if keyword == "var" else []))

    def _take(self, value: SSAValue) -> Expr:
        return self._waiting.pop(value, None) or self._known[value]

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, {}
        for value, expr in waiting.items():
            self._bind(value, expr)

    def _write(self, op: Operation | None, text: str, *parts: Expr) -> None:
        origins = combine(text, parts).lines | ({line_of(op)} if op else set())
        self.lines.append(Line("  " * self._depth + text, origins))

    def _statement(self, op: Operation, text: str, *parts: Expr) -> None:
        self._flush()
        self._write(op, text, *parts)

    @contextmanager
    def _indented(self, op: Operation) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise error(op, f"this is nested deeper than WGSL's limit of {MAX_DEPTH}. Flatten it.")
        yield
        self._depth -= 1

    def _variable(self, op: Operation, value: SSAValue, hint: str | None = None) -> Expr:
        name = self._namer.fresh(value.name_hint or hint)
        self._statement(op, f"var {name}: {type_name(value.type)};")
        return Expr(name, variables=frozenset([name]))

    def _carry(
        self, op: Operation, arguments: Sequence[SSAValue], initial: Iterable[SSAValue]
    ) -> list[Expr]:
        starts = [self._take(value) for value in initial]
        self._flush()
        for argument, start in zip(arguments, starts, strict=True):
            start = replace(start, lines=start.lines | {line_of(op)})
            self._known[argument] = self._let(argument.name_hint or "carried", start, "var")
        return [self._known[argument] for argument in arguments]

    def _assign(self, end: Operation, targets: Sequence[Expr], values: Iterable[SSAValue]) -> None:
        """All at once, as MLIR does: a swap must not see its own first half."""
        pairs = zip(targets, [self._take(value) for value in values], strict=True)
        moves = [(target, new) for target, new in pairs if target.text != new.text]
        self._flush()
        assigned: set[str] = set()
        for position, (target, new) in enumerate(moves):
            if new.variables & assigned:
                kept = self._let(f"next_{target}", replace(new, lines=new.lines | {line_of(end)}))
                moves[position] = target, kept
            assigned.add(target.text)
        for target, new in moves:
            self._write(end, f"{target} = {new};", new)

    def _arm(self, op: Operation, region: Region, targets: Sequence[Expr]) -> None:
        with self._indented(op):
            self.print(region)
            end = terminator_of(region)
            self._assign(end, targets, end.operands)

    def _results(self, op: Operation) -> list[Expr]:
        self._known |= {result: self._variable(op, result, "chosen") for result in op.results}
        return [self._known[result] for result in op.results]

    def _if(self, op: scf.IfOp) -> None:
        condition = self._take(op.cond)
        targets = self._results(op)
        self._statement(op, f"if {condition} {{", condition)
        self._arm(op, op.true_region, targets)
        if op.false_region.blocks and (targets or body_of(op.false_region)):
            self._write(op, "} else {")
            self._arm(op, op.false_region, targets)
        self._write(op, "}")

    def _switch(self, op: scf.IndexSwitchOp) -> None:
        self._flush()
        selector, targets = self._take(op.arg), self._results(op)
        cases = zip(op.cases.iter_values(), op.case_regions, strict=True)
        labels = [(literal(n, "i32"), body) for n, body in cases if n in DEVICE_INTEGERS]
        if LEAST_I32 in op.cases.iter_values():  # No i32 constant spells it.
            selector, labels = unsigned(selector), [(unsigned(n), body) for n, body in labels]
        self._write(op, f"switch {selector} {{")
        arms = [(f"case {label}", body) for label, body in labels]
        with self._indented(op):
            for label, region in (*arms, ("default", op.default_region)):
                self._write(op, f"{label} {{")
                self._arm(op, region, targets)
                self._write(op, "}")
        self._write(op, "}")

    def _for(self, op: scf.ForOp) -> None:
        counter, *arguments = op.body.block.args
        lower = self._take(op.lb)
        variables = self._carry(op, arguments, op.iter_args)
        upper, step = self._take(op.ub), self._take(op.step)
        name = self._namer.fresh(counter.name_hint or "n")
        at = self._known[counter] = Expr(name)
        left, right = (unsigned(at), unsigned(upper)) if is_unsigned(op) else (at, upper)
        test = binary(left, "<", right)
        if may_step_too_far(op):
            advance = f"{name} = {call('step_toward', upper, at, step)}"
        else:
            advance = f"{name}++" if step.number == 1 else f"{name} += {step}"
        self._write(op, f"for (var {name} = {lower}; {test}; {advance}) {{", lower)
        self._arm(op, op.body, variables)
        self._write(op, "}")
        self._known |= zip(op.results, variables, strict=True)

    def _while(self, op: scf.WhileOp) -> None:
        before, after = op.regions
        variables = self._carry(op, before.block.args, op.operands)
        test = terminator_of(before)
        forwarded = test.operands[1:]
        passed = [
            self._known[value]
            if value in before.block.args
            else self._variable(op, result, value.name_hint)
            for value, result in zip(forwarded, op.results, strict=True)
        ]
        start = len(self.lines)
        self._write(op, "loop {")
        with self._indented(op):
            self.print(before)
            condition = self._take(test.operands[0])
            self._assign(test, passed, forwarded)
            is_simple = len(self.lines) == start + 1
            if not is_simple:
                self._write(test, f"if {prefix('!', condition)} {{ break; }}", condition)
        if is_simple:
            del self.lines[start]
            self._write(op, f"while {condition} {{", condition)
        self._known |= zip((*after.block.args, *op.results), passed * 2, strict=True)
        self._arm(op, after, variables)
        self._write(op, "}")


def _may_inline(value: SSAValue, user: Operation) -> bool:
    """A vector is narrowed a lane at a time, which would repeat its text."""
    is_repeated = is_vector(value) and user.name in ("arith.truncf", "arith.trunci")
    return user.parent is cast(Operation, value.owner).parent and not is_repeated


def _as_f16(value: Expr, is_vector: bool) -> Expr:
    """It is an f16's value already. A literal has only the digits that tell which f32 that is."""
    exact = value if value.number is None else call("f32", value)
    return call("vec4h" if is_vector else "f16", exact)


def array_type(array: SSAValue) -> str:
    type = memref_type(array)
    count = f", {type.element_count()}" if type.has_static_shape() else ""
    element = "atomic<i32>" if is_atomic(array) else type_name(type.element_type)
    if scalar_of(array) == "f16":
        element = "f16" if type.element_type == f16 else "vec4h"
    return f"array<{element}{count}>"
