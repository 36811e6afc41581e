"""Updates an i64 or f64 atomically, from 32-bit atomics, with no thread waiting for another.

A GPU need not run a thread that others wait for, so a lock could hang. Instead each element has a
*head*: one word in the runtime's handover buffer. While it is even, the element is at rest in its
array. The thread that makes it odd becomes the element's *keeper*, and alone writes the array until
it has made the head even again. Meanwhile other threads leave their work in a *node*, hang that on
the head, and go on. A thread tries again only because another has got something done.

The buffer starts with a pool of nodes, and the heads follow. A node is four words: a spare one, a
value's two, and a flag that says it is taken. The first spare word counts out tickets. A *handle*
is a ticket plus 3, whose low bits are the address of the flag. The whole of it comes round only
after 2³⁰ tickets, so a head that still has it has not changed.
"""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import i1, i32
from xdsl.ir import Attribute, SSAValue

from kernelpad.executable.shaders import HANDOVER, POOL_WORDS
from kernelpad.ir.builder import Builder, Index, named
from kernelpad.ir.types import INDEX, memref_type
from kernelpad.legalize.atomic_words import compare_exchange, repeat, update
from kernelpad.legalize.geometry import block_number
from kernelpad.legalize.kernel import Field, Kernel
from kernelpad.lower.bits import from_pieces, to_pieces

# A running thread holds one node, and has at most one more on its head: enough for any GPU.
_BARE = 1  # An odd head with no node on it.

Values = Sequence[SSAValue]
_Access = Callable[[Builder, SSAValue, Index], Values]


def heads_for_a_block(kernel: Kernel) -> int:
    local = (words for words in kernel.handed_over if words not in kernel.roles)
    return sum(memref_type(words).element_count() // 2 for words in local)


class WideElement:
    """The two words of `words` that start at `at`."""

    def __init__(
        self, kernel: Kernel, builder: Builder, words: SSAValue, at: Index, type: Attribute
    ) -> None:
        self._builder, self._words, self._at, self._type = builder, words, at, type
        self._buffer = kernel.runtime_buffer(HANDOVER, "handover")
        self._zero = kernel.argument_for(Field("zero"), i32, "zero")
        head = builder.add(_first_head(kernel, builder, words), _half(builder, at))
        self._head = named(builder.value(head), "head")

    def merge(self, combiner: str, term: SSAValue) -> None:
        """For an op whose terms may be combined in any order, where nobody looks at the result.

        A thread takes whatever is on the head and combines it with its own term. The keeper stores
        that in the array, and any other thread hangs it on the head.
        """

        def attempt(builder: Builder, carried: Values) -> Values:
            total, node, is_keeper = map(named, carried, ("total", "node", "is_keeper"))
            bare = builder.constant(_BARE, i32)
            found = named(update(builder, "assign", bare, self._buffer, self._head), "found")
            is_keeper = builder.compute("arith.ori", is_keeper, _is_even(builder, found))

            def take(inner: Builder) -> Values:
                self._release(inner, node)
                taken = inner.compute("arith.select", _is_even(inner, found), 0, found)
                return [inner.compute(combiner, self._read(inner, found), total), taken]

            total, node = _if(builder, builder.compare("ne", found, _BARE), take, [total, node])
            is_visitor = _not(builder, is_keeper)
            node = self._claim(builder, node, is_visitor)

            def hand_over(inner: Builder) -> Values:
                head = inner.compute("arith.select", is_keeper, 0, node)
                written = self._write(inner, total, head)
                exchange = compare_exchange(inner, bare, written, self._buffer, self._head)
                is_unused_lane = inner.compute(
                    "arith.andi", is_keeper, inner.compare("eq", exchange.found, 0)
                )
                return [inner.compute("arith.ori", exchange.exchanged, is_unused_lane)]

            has_place = builder.compute("arith.ori", is_keeper, builder.compare("ne", node, 0))
            (is_done,) = _if(builder, has_place, hand_over, [builder.constant(0, i1)])
            return [_not(builder, is_done), total, node, is_keeper]

        builder = self._builder
        initial = [term, builder.constant(0, i32), builder.constant(0, i1)]
        _, node, is_keeper = repeat(builder, initial, attempt)
        self._release(builder.when(is_keeper), node)

    def replace(self, compute: Callable[[Builder, SSAValue], SSAValue]) -> SSAValue:
        """For any update. Gives the value before it.

        The node on the head holds the newest value, and a thread puts its own in that one's place.
        The keeper copies the newest to the array, until none has come in the meantime.
        """

        def attempt(builder: Builder, carried: Values) -> Values:
            old, node, is_keeper = map(named, carried, ("old", "node", "is_keeper"))
            is_visitor = _not(builder, is_keeper)
            node = self._claim(builder, node, is_visitor)

            def publish(inner: Builder) -> Values:
                seen = named(inner.load(self._buffer, [self._head]), "seen")
                value = named(self._read(inner, seen), "value")

                def offer(current: Builder) -> Values:
                    written = self._write(current, compute(current, value), node, is_home=False)
                    return [self._swap(current, seen, written)]

                # What was read from a stale head may be anything, and must not raise a fault.
                place = self._index_after(inner, self._head, to_pieces(inner, value, i32))
                is_current = inner.compare("eq", inner.load(self._buffer, [place]), seen)
                (has_won,) = _if(inner, is_current, offer, [inner.constant(0, i1)])
                return [value, has_won, inner.compute("arith.andi", has_won, _is_even(inner, seen))]

            def copy_home(inner: Builder) -> Values:
                seen = named(inner.load(self._buffer, [self._head]), "seen")
                at_rest = inner.compute("arith.andi", seen, ~1)
                newest = named(self._read(inner, seen, is_home=False), "newest")
                written = self._write(inner, newest, at_rest, is_home=True)
                return [_not(inner, self._swap(inner, seen, written))]

            is_ready = builder.compute("arith.andi", is_visitor, builder.compare("ne", node, 0))
            old, is_published, is_keeper = _if(
                builder, is_ready, publish, [old, is_keeper, is_keeper]
            )
            (is_keeper,) = _if(builder, is_keeper, copy_home, [is_keeper])
            goes_on = builder.compute("arith.ori", is_keeper, _not(builder, is_published))
            return [goes_on, old, node, is_keeper]

        initial = [self._builder.constant(0, type) for type in (self._type, i32, i1)]
        return repeat(self._builder, initial, attempt)[0]

    def _swap(self, builder: Builder, seen: SSAValue, head: SSAValue) -> SSAValue:
        """Whoever takes a node off the head frees it."""
        has_won = compare_exchange(builder, seen, head, self._buffer, self._head).exchanged
        self._release(builder.when(has_won), seen)
        return has_won

    def _claim(self, builder: Builder, node: SSAValue, is_needed: SSAValue) -> SSAValue:
        """Tries one node of the pool, if `node` is 0. Gives its handle, or 0 again."""

        def claim(inner: Builder) -> Values:
            ticket = update(inner, "addi", inner.constant(4, i32), self._buffer, 0)
            handle = named(inner.compute("arith.ori", ticket, 3), "handle")
            flag = _flag_of(inner, handle)
            was_taken = update(inner, "assign", inner.constant(1, i32), self._buffer, flag)
            return [inner.compute("arith.select", inner.compare("eq", was_taken, 0), handle, 0)]

        lacks_one = builder.compute("arith.andi", is_needed, builder.compare("eq", node, 0))
        return named(_if(builder, lacks_one, claim, [node])[0], "node")

    def _release(self, builder: Builder, head: SSAValue) -> None:
        inner = builder.when(_not(builder, _is_even(builder, head)))
        inner.store(inner.constant(0, i32), self._buffer, [_flag_of(inner, head)])

    def _at_value(
        self, builder: Builder, head: SSAValue, is_home: bool | None, access: _Access
    ) -> Values:
        """Accesses the value that a head stands for: the array's or a node's, if not yet known."""
        at_home, in_node = builder.inside(), builder.inside()
        first = self._index_after(at_home, self._at, [head])
        at_home.op("scf.yield", access(at_home, self._words, first))
        first = in_node.sub(_flag_of(in_node, head), 2)
        in_node.op("scf.yield", access(in_node, self._buffer, first))
        blocks = [at_home.block, in_node.block]
        test = _is_even(builder, head) if is_home is None else builder.constant(int(is_home), i1)
        pieces = builder.op("scf.if", [test], [i32, i32], blocks).results
        return [*map(named, pieces, ("low", "high"))]

    def _read(self, builder: Builder, head: SSAValue, is_home: bool | None = None) -> SSAValue:
        def load(inner: Builder, array: SSAValue, first: Index) -> Values:
            return [inner.load(array, [inner.add(first, n)]) for n in range(2)]

        return from_pieces(builder, self._at_value(builder, head, is_home, load), self._type)

    def _write(
        self, builder: Builder, value: SSAValue, head: SSAValue, is_home: bool | None = None
    ) -> SSAValue:
        """Gives the head back once the value is there."""
        pieces = to_pieces(builder, value, i32)

        def store(inner: Builder, array: SSAValue, first: Index) -> Values:
            return [
                update(inner, "assign", word, array, inner.add(first, n))
                for n, word in enumerate(pieces)
            ]

        stored = self._at_value(builder, head, is_home, store)
        return builder.compute("arith.ori", head, self._zero_after(builder, stored))

    def _zero_after(self, builder: Builder, words: Values) -> SSAValue:
        """WGSL's atomics are relaxed: only a dependence makes one wait for another."""
        zero = self._zero
        for word in words:
            zero = builder.compute("arith.andi", zero, word)
        return zero

    def _index_after(self, builder: Builder, index: Index, words: Values) -> Index:
        zero = builder.compute("arith.index_cast", self._zero_after(builder, words), type=INDEX)
        return builder.add(index, zero)


def _first_head(kernel: Kernel, builder: Builder, words: SSAValue) -> Index:
    """Each array has a stretch of heads, and one in workgroup memory has it for each block."""
    if words not in kernel.handed_over:
        kernel.handed_over.append(words)
    first: Index = POOL_WORDS
    for earlier in kernel.handed_over[: kernel.handed_over.index(words)]:
        count = _half(builder, builder.sizes(earlier)[0])
        for axis in range(0 if earlier in kernel.roles else 3):
            count = builder.mul(builder.id("grid_dim", axis), count)
        first = builder.add(first, count)
    if words in kernel.roles:
        return first
    count = _half(builder, builder.sizes(words)[0])
    return builder.add(builder.mul(block_number(builder), count), first)


def _half(builder: Builder, number: Index) -> Index:
    return number // 2 if isinstance(number, int) else builder.compute("arith.shrsi", number, 1)


def _flag_of(builder: Builder, handle: SSAValue) -> SSAValue:
    flag = builder.compute("arith.andi", handle, POOL_WORDS - 1)
    return builder.compute("arith.index_cast", flag, type=INDEX)


def _is_even(builder: Builder, head: SSAValue) -> SSAValue:
    return builder.compare("eq", builder.compute("arith.andi", head, 1), 0)


def _not(builder: Builder, condition: SSAValue) -> SSAValue:
    return builder.compute("arith.xori", condition, 1)


def _if(
    builder: Builder, condition: SSAValue, then: Callable[[Builder], Values], otherwise: Values
) -> Values:
    taken, skipped = builder.inside(), builder.inside()
    taken.op("scf.yield", then(taken))
    skipped.op("scf.yield", otherwise)
    types = [value.type for value in otherwise]
    return builder.op("scf.if", [condition], types, [taken.block, skipped.block]).results
