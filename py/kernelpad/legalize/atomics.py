"""Builds every atomic update from the few that WGSL has, so that no thread waits for another."""

from collections.abc import Callable, Sequence
from typing import cast

from xdsl.dialects.builtin import i1, i32
from xdsl.ir import Attribute, Operation, SSAValue

from kernelpad.ir.builder import (
    Builder,
    Index,
    body_of,
    find,
    is_outside,
    named,
    replace,
    terminator_of,
)
from kernelpad.ir.dialects.memref_atomics import GenericUpdateOp, UpdateOp
from kernelpad.ir.traits import combiner_of
from kernelpad.ir.types import bytes_of, scalar_of
from kernelpad.legalize.atomic_words import NATIVE, compare_exchange, repeat, update
from kernelpad.legalize.handover import WideElement
from kernelpad.legalize.kernel import Kernel
from kernelpad.legalize.storage import Part
from kernelpad.lower.bits import from_pieces, to_pieces

_MINUS_ZERO = -(2**31)


def generalize_atomics(kernel: Kernel) -> None:
    """Spells out the arithmetic of each update, so that the passes for its type can see it."""
    for op in find(kernel.function, UpdateOp):
        if op.value.type != i32:
            _generalize(op)


def _generalize(op: UpdateOp) -> GenericUpdateOp:
    builder = Builder.before(op)
    body = builder.inside(op.value.type)
    new = body.compute(op.combiner, body.block.args[0], op.value) if op.combiner else op.value
    body.op("memref.atomic_yield", [new])
    generic = builder.op(GenericUpdateOp.name, [op.memref, *op.indices], [new.type], [body.block])
    replace(op, generic.results)
    return cast(GenericUpdateOp, generic)


def expand_private(op: UpdateOp | GenericUpdateOp) -> list[Operation]:
    """No other thread can see a thread's own memory, so a load and a store will do."""
    op = _generalize(op) if isinstance(op, UpdateOp) else op
    builder = Builder.before(op)
    old = builder.load(op.memref, op.indices)
    store = builder.store(_apply(builder, op, old), op.memref, op.indices)
    replace(op, [old])
    return [cast(Operation, old.owner), store]


def only_accumulate(ops: Sequence[Operation]) -> bool:
    """True if these updates all have one combiner and none sees the total: it may be in pieces."""
    combinations = {combination and combination[0] for combination in map(_combination, ops)}
    is_unseen = all(op.results[0].first_use is None for op in ops)
    return is_unseen and len(combinations) == 1 and None not in combinations


def _combination(op: Operation) -> tuple[str, SSAValue] | None:
    """The name of the op that combines the element with a term, and that term."""
    if not isinstance(op, GenericUpdateOp) or len(body := body_of(op.body)) != 1:
        return None
    if not _may_merge(body[0]) or terminator_of(op.body).operands[0] not in body[0].results:
        return None
    terms = [value for value in body[0].operands if is_outside(value, op)]
    return (body[0].name, terms[0]) if len(terms) == 1 else None


def _may_merge(op: Operation) -> bool:
    """Float terms that are multiplied together first may overflow, though the total would not."""
    return combiner_of(op) is not None and op.name != "arith.mulf"


def expand_update(
    kernel: Kernel, op: UpdateOp | GenericUpdateOp, words: SSAValue, at: Index, accumulates: bool
) -> None:
    """`at` is where the element starts in `words`."""
    builder = Builder.before(op)
    if isinstance(op, UpdateOp):
        if op.kind in NATIVE:
            replace(op, [update(builder, op.kind, op.value, words, at)])
            return
        op = _generalize(op)
        builder = Builder.before(op)
    combiner, term = (accumulates and _combination(op)) or (None, None)
    if combiner == "arith.addf" and kernel.options.float == "strict":
        combiner, term = None, None
    if term and (combiner, scalar_of(term)) == ("arith.addi", "i64"):
        _add_with_carry(builder, term, words, at)
    elif term and (combiner, scalar_of(term)) == ("arith.addf", "f32"):
        _add_by_exchange(builder, term, words, at)
    elif bytes_of(op.result) < 8:
        op.result.replace_all_uses_with(_retry(builder, op, words, at))
    else:
        element = WideElement(kernel, builder, words, at, op.result.type)
        if combiner and term:
            element.merge(combiner, term)
        else:
            op.result.replace_all_uses_with(element.replace(lambda b, old: _apply(b, op, old)))
    op.detach()
    op.erase()


def expand_packed_update(op: GenericUpdateOp, words: SSAValue, at: Index, part: Part) -> None:
    """`at` is the word that holds the element."""
    builder = Builder.before(op)

    def changed(inner: Builder, word: SSAValue) -> SSAValue:
        new = _apply(inner, op, part.read(inner, word))
        return part.replaced(inner, word, part.bits(inner, new))

    replace(op, [part.read(builder, _exchange(builder, words, at, changed))])


def _apply(builder: Builder, op: GenericUpdateOp, old: SSAValue) -> SSAValue:
    return builder.clone(op.body, {op.body.block.args[0]: old})[0]


def _retry(builder: Builder, op: GenericUpdateOp, words: SSAValue, at: Index) -> SSAValue:
    type: Attribute = op.result.type

    def changed(inner: Builder, word: SSAValue) -> SSAValue:
        return to_pieces(inner, _apply(inner, op, from_pieces(inner, [word], type)), i32)[0]

    return from_pieces(builder, [_exchange(builder, words, at, changed)], type)


def _exchange(
    builder: Builder, words: SSAValue, at: Index, changed: Callable[[Builder, SSAValue], SSAValue]
) -> SSAValue:
    """Gives the old word. The loop carries bits, which a float might not keep."""

    def attempt(inner: Builder, carried: Sequence[SSAValue]) -> list[SSAValue]:
        seen = named(carried[0], "seen")
        exchange = compare_exchange(inner, seen, changed(inner, seen), words, at)
        return [inner.compute("arith.xori", exchange.exchanged, 1), exchange.found]

    return repeat(builder, [builder.load(words, [at])], attempt)[0]


def _add_by_exchange(builder: Builder, addend: SSAValue, words: SSAValue, at: Index) -> None:
    """Takes the sum out, adds to it and puts it back, then does the same with what that displaced.

    Under contention a compare-exchange lets one thread win a round; here every round merges terms.
    """

    def attempt(inner: Builder, carried: Sequence[SSAValue]) -> list[SSAValue]:
        taken = update(inner, "assign", inner.constant(_MINUS_ZERO, i32), words, at)
        terms = [
            from_pieces(inner, [word], addend.type) for word in (taken, named(carried[0], "owed"))
        ]
        (total,) = to_pieces(inner, inner.compute("arith.addf", *terms), i32)
        displaced = named(update(inner, "assign", total, words, at), "displaced")
        # A displaced +0 changes no total but -0.
        counts = inner.compute(
            "arith.ori", inner.compare("ne", displaced, 0), inner.compare("eq", total, _MINUS_ZERO)
        )
        is_owed = inner.compute("arith.andi", inner.compare("ne", displaced, _MINUS_ZERO), counts)
        return [is_owed, displaced]

    repeat(builder, to_pieces(builder, addend, i32), attempt)


def _add_with_carry(builder: Builder, addend: SSAValue, words: SSAValue, at: Index) -> None:
    low, high = to_pieces(builder, addend, i32)
    before = update(builder, "addi", low, words, at)
    carry = builder.op("arith.addui_extended", [before, low], [i32, i1]).results[1]
    high = builder.compute("arith.addi", high, builder.compute("arith.extui", carry, type=i32))
    update(builder, "addi", high, words, builder.add(at, 1))
