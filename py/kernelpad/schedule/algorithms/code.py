"""Pieces of IR that the expansions write. Integer arithmetic folds where it can."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import TypeVar, cast

from xdsl.dialects.builtin import IntegerType, MemRefType, ModuleOp, StringAttr, SymbolRefAttr, i32
from xdsl.ir import Attribute, Region, SSAValue

from kernelpad.ir.builder import Builder, Index, body_of, captured_by, producer, walk
from kernelpad.ir.dialects.memref_atomics import UpdateOp
from kernelpad.ir.source_loops import Kind
from kernelpad.ir.symbols import fresh_symbol
from kernelpad.ir.types import FLOAT_BITS, INDEX, SCALAR_BITS, name_of
from kernelpad.loops.sizes import THREAD_BUDGET, iterations
from kernelpad.schedule.nests import allocate, unflatten
from kernelpad.schedule.schedules import Form, Schedule
from kernelpad.schedule.situation import function_of

Values = Sequence[SSAValue]
Account = tuple[Kind, str]  # What `explain` says of an op.
_Form = TypeVar("_Form", bound=Form)

THREADS, WARP = 256, 32
WORKGROUP_BYTES = 16384  # What every device has.
MOST_WORDS = 30_000_000  # Of a temporary that a form could do without. Every device binds so many.


@dataclass(frozen=True)
class Setting:
    has_workgroups: bool
    is_strict: bool  # Floats must be combined in the program's order.


class Picker:
    """Settles one op's form: the first wish that suits it, or else the default."""

    def __init__(self, *wishes: Schedule | None) -> None:
        self._wishes = wishes
        self.picked: Form | None = None
        self.candidates: list[Form] = []  # Worth timing beside the default.

    def pick(self, default: _Form, others: Iterable[_Form], fits: Callable[[_Form], bool]) -> _Form:
        self.candidates = [each for each in others if each != default and fits(each)]
        wishes = (cast(_Form, each) for each in self._wishes if type(each) is type(default))
        self.picked = next((each for each in wishes if each == default or fits(each)), default)
        return self.picked


def _folding(
    name: str, fold: Callable[[int, int], int]
) -> Callable[[Builder, Index, Index], Index]:
    def compute(builder: Builder, a: Index, b: Index) -> Index:
        if isinstance(a, int) and isinstance(b, int):
            return fold(a, b)
        return builder.compute(f"arith.{name}", a, b)

    return compute


least, most = _folding("minsi", min), _folding("maxsi", max)
quotient, remainder = _folding("divui", operator.floordiv), _folding("remui", operator.mod)
shifted_up, shifted_down = _folding("shli", operator.lshift), _folding("shrui", operator.rshift)
masked, toggled = _folding("andi", operator.and_), _folding("xori", operator.xor)


def product(builder: Builder, sizes: Sequence[Index]) -> Index:
    return reduce(builder.mul, sizes, cast(Index, 1))


def is_at_most(count: Index, limit: int) -> bool:
    """False for a count that only the run knows."""
    return isinstance(count, int) and count <= limit


def clamped(builder: Builder, at: Index, count: Index) -> Index:
    """It changes only places past the end. Elsewhere it lets a kernel be proved safe."""
    return least(builder, most(builder, at, 0), builder.sub(count, 1))


def spread_over_banks(builder: Builder, slot: Index) -> Index:
    """Permutes each 32 slots, so that threads whose slots are 8 or 64 apart do not clash."""
    return toggled(builder, slot, masked(builder, shifted_down(builder, slot, 3), WARP - 1))


def width_of(item: Attribute) -> int:
    """In bits, on the device."""
    return 32 if item == INDEX else SCALAR_BITS[name_of(item)]


def as_words(builder: Builder, value: SSAValue) -> Values:
    """Its bits, the high word first."""
    bits = width_of(value.type)
    if value.type == INDEX:
        return [as_word(builder, value)]
    if name_of(value.type) in FLOAT_BITS:
        value = builder.compute("arith.bitcast", value, type=IntegerType(bits))
    if bits <= 32:
        return [value if bits == 32 else builder.compute("arith.extui", value, type=i32)]
    halves = builder.compute("arith.shrui", value, 32), value
    return [builder.compute("arith.trunci", half, type=i32) for half in halves]


def from_words(builder: Builder, words: Values, item: Attribute) -> SSAValue:
    value, whole = words[0], IntegerType(bits := width_of(item))
    if item == INDEX:
        return from_word(builder, value)
    if bits < 32:
        value = builder.compute("arith.trunci", value, type=whole)
    elif bits > 32:
        high, low = (builder.compute("arith.extui", word, type=whole) for word in words)
        value = builder.compute("arith.ori", builder.compute("arith.shli", high, 32), low)
    return value if item == whole else builder.compute("arith.bitcast", value, type=item)


def as_word(builder: Builder, index: Index) -> SSAValue:
    return builder.compute("arith.index_cast", index, type=i32)


def from_word(builder: Builder, word: SSAValue) -> SSAValue:
    return builder.compute("arith.index_cast", word, type=INDEX)


def point_at(builder: Builder, flat: Index, sizes: Sequence[Index]) -> Values:
    return unflatten(builder, builder.value(flat), sizes) if sizes else []


def call(builder: Builder, region: Region, arguments: Values) -> Values:
    return builder.clone(region, dict(zip(region.block.args, arguments, strict=True)))


def load_all(builder: Builder, arrays: Values, at: Sequence[Index]) -> Values:
    return [builder.load(array, at) for array in arrays]


def store_all(builder: Builder, values: Values, arrays: Values, at: Sequence[Index]) -> None:
    for value, array in zip(values, arrays, strict=True):
        builder.store(value, array, at)


def update_atomically(
    builder: Builder, combiner: str, value: SSAValue, array: SSAValue, at: Sequence[Index]
) -> None:
    kind = combiner.removeprefix("arith.")
    number = UpdateOp.number_of(kind[:-1] if kind.endswith(("si", "ui")) else kind)
    builder.op("memref.atomic_rmw", [value, array, *at], [value.type], kind=number)


def select(builder: Builder, condition: SSAValue, these: Values, those: Values) -> Values:
    pairs = zip(these, those, strict=True)
    return [builder.compute("arith.select", condition, *pair) for pair in pairs]


def or_zero(builder: Builder, condition: SSAValue, index: Index) -> SSAValue:
    return builder.compute("arith.select", condition, *builder.values([index, 0]))


def changed_if(
    builder: Builder, condition: SSAValue, values: Values, change: Callable[[Builder], Values]
) -> Values:
    then, otherwise = builder.inside(), builder.inside()
    then.op("scf.yield", change(then))
    otherwise.op("scf.yield", values)
    types = [value.type for value in values]
    return builder.op("scf.if", [condition], types, [then.block, otherwise.block]).results


def longest_walk(*regions: Region) -> int:
    """How often a thread may run these regions in one launch."""
    return max(1, THREAD_BUDGET // 2 // (1 + sum(iterations(body_of(each)) for each in regions)))


def routine(
    host: Builder, name: str, types: Sequence[Attribute], fill: Callable[[Builder, Values], None]
) -> Callable[[Sequence[Index]], None]:
    """Makes a function, so that its kernels serve several calls. Gives a way to add a call."""
    module, body = cast(ModuleOp, host.origin.get_toplevel_object()), host.inside(*types)
    fill(body, body.block.args)
    function = function_of(body, fresh_symbol(module, name))
    function.sym_visibility = StringAttr("private")
    start, inside, passed = Builder.at_start(body.block, function), {*walk(function)}, []
    for value in captured_by(function):
        if constant := producer(value, "arith.constant"):
            own = start.keep(constant.clone()).results[0]
        else:
            own = body.block.insert_arg(value.type, len(body.block.args))
            passed.append(value)
        value.replace_uses_with_if(own, lambda use: use.operation in inside)
    function.update_function_type()
    module.body.block.add_op(function)
    callee = SymbolRefAttr(function.sym_name)

    def add_call(arguments: Sequence[Index]) -> None:
        host.op("func.call", [*arguments, *passed], callee=callee)

    return add_call


def shared_arrays(kernel: Builder, items: Sequence[Attribute], size: int) -> Values:
    return [kernel.local(MemRefType(item, [size]), shared=True) for item in items]


@contextmanager
def temporaries(
    host: Builder, items: Sequence[Attribute], sizes: Sequence[Index], name: str
) -> Iterator[Values]:
    arrays = [allocate(host, item, sizes, name) for item in items]
    yield arrays
    for array in arrays:
        host.op("memref.dealloc", [array])
