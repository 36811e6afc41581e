"""Functions made of structured statements, and the module that holds them."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from heapq import heappop, heappush
from itertools import groupby
from typing import Any, NamedTuple

from kernelpad.executable.serial import PAGE
from kernelpad.host.wasm.values import (
    F32,
    F64,
    I32,
    I64,
    Local,
    Operand,
    Token,
    Type,
    Value,
    signed_leb,
    unsigned_leb,
)

BLOCK, LOOP, IF, ELSE, END = b"\x02\x40", b"\x03\x40", b"\x04\x40", b"\x05", b"\x0b"
TRAP, JUMP, JUMP_IF, RETURN = b"\x00", b"\x0c", b"\x0d", b"\x0f"
_STORES = {I32: 0x36, I64: 0x37, F32: 0x38, F64: 0x39}
_NARROW_STORES = {1: 0x3A, 2: 0x3B}


class Construct:
    """A block, a loop or an `if`. Its arms are lists of tokens and statements."""

    def __init__(self, opcode: bytes, start: int, condition: Value | None = None) -> None:
        self.opcode, self.start, self.condition = opcode, start, condition
        self.arms: list[list[Any]] = [[]]
        self.outlasted_by: set[Local] = set()


class Label:
    """It stands twice among statements, and a jump from between goes to the second place."""


class Set(NamedTuple):
    local: Local


class Jump(NamedTuple):
    opcode: bytes
    target: object


class Global(Value):
    def __init__(self, type: Type, number: int) -> None:
        super().__init__(type, (b"\x23" + unsigned_leb(number),))
        self.setter = b"\x24" + unsigned_leb(number)


class Function:
    def __init__(
        self, module: "Module", parameters: Sequence[Type], results: Sequence[Type] = ()
    ) -> None:
        self.module, self.number = module, len(module.functions)
        module.functions.append(self)
        self.parameters, self.results = [Local(type, 0) for type in parameters], [*results]
        self.locals = [*self.parameters]
        self.body: list[Any] = []
        self.now = 1  # It counts the statements.
        self._arm, self._loops = self.body, list[Construct]()

    def emit(self, *parts: Value | Token | Set | Jump) -> None:
        for part in parts:
            for token in part.code if isinstance(part, Value) else (part,):
                self._arm.append(token)
                self._note(token.local if isinstance(token, Set) else token)
        self.now += 1

    def _note(self, token: object) -> None:
        if type(token) is Local:
            token.last = self.now
            if loop := next((each for each in self._loops if each.start > token.first), None):
                loop.outlasted_by.add(token)

    def local(self, type: Type) -> Local:
        self.locals.append(local := Local(type, self.now))
        return local

    def variable(self, initial: Value) -> Local:
        self.set(local := self.local(initial.type), initial)
        return local

    def let(self, value: Value) -> Value:
        """Computes it once, here."""
        return value if value.constant is not None or type(value) is Local else self.variable(value)

    def set(self, target: Local | Global, value: Operand) -> None:
        self.emit(target.like(value), target.setter if isinstance(target, Global) else Set(target))

    def set_all(self, targets: Sequence[Local], values: Sequence[Value]) -> None:
        """Reads all the values before it writes any target."""
        assert [each.type for each in targets] == [each.type for each in values]
        self.emit(*values, *map(Set, reversed(targets)))

    def store(self, address: Value, value: Value, offset: int = 0, width: int = 0) -> None:
        self.emit(address, value, storing(value.type, offset, width))

    def clear(self, address: Value, size: Value) -> None:
        self.emit(address, address.like(0), size, b"\xfc\x0b\x00")

    def move(self, target: Value, source: Value, size: Value) -> None:
        self.emit(target, source, size, b"\xfc\x0a\x00\x00")

    def call(self, callee: "Function", *arguments: Value) -> list[Local]:
        assert [each.type for each in arguments] == [each.type for each in callee.parameters]
        results = [*map(self.local, callee.results)]
        self.emit(*arguments, b"\x10" + unsigned_leb(callee.number), *map(Set, reversed(results)))
        return results

    def use(self, helper: Callable[..., Any], *arguments: Value) -> Any:
        """Calls the function that `helper(function, *parameters)` writes, once for the module.

        That gives what the function does: nothing, a value or a tuple of values.
        """
        if (callee := self.module.helpers.get(helper)) is None:
            callee = Function(self.module, [each.type for each in arguments])
            given = helper(callee, *callee.parameters)
            values = (given,) if isinstance(given, Value) else given or ()
            callee.results = [each.type for each in values]
            callee.give(*values)
            self.module.helpers[helper] = callee
        results = self.call(callee, *arguments)
        return results[0] if len(results) == 1 else results

    def give(self, *values: Value) -> None:
        self.emit(*values, RETURN)

    def give_if(self, condition: Value, *values: Value) -> None:
        with self.when(condition):
            self.give(*values)

    def jump(self, target: Construct, condition: Value | None = None) -> None:
        """To the start of a loop, or the end of anything else."""
        if condition is None:
            self.emit(Jump(JUMP, target))
        else:
            self.emit(condition, Jump(JUMP_IF, target))

    def block(self) -> Any:
        return self._open(Construct(BLOCK, self.now))

    def when(self, condition: Value) -> Any:
        for token in condition.code:
            self._note(token)
        return self._open(Construct(IF, self.now + 1, condition))

    def otherwise(self, construct: Construct) -> None:
        """Within a `when`, goes on in its other arm."""
        self._arm = []
        construct.arms.append(self._arm)

    @contextmanager
    def loop(self) -> Iterator[Construct]:
        """It ends unless something jumps to it."""
        with self._open(Construct(LOOP, self.now)) as loop:
            self._loops.append(loop)
            yield loop
            for local in self._loops.pop().outlasted_by:
                local.last = self.now

    @contextmanager
    def _open(self, construct: Construct) -> Iterator[Construct]:
        outer, self._arm, self.now = self._arm, construct.arms[0], self.now + 2
        outer.append(construct)
        yield construct
        self._arm, self.now = outer, self.now + 1

    def number_locals(self) -> list[Type]:
        """Gives the type at each index. Locals that are never alive together share one."""
        types: list[Type] = []
        taken: dict[Type, list[tuple[int, int]]] = {type: [] for type in Type}
        for local in self.locals:
            ends = taken[local.type]
            if ends and ends[0][0] < local.first:
                local.index = heappop(ends)[1]
            else:
                local.index = len(types)
                types.append(local.type)
            heappush(ends, (local.last, local.index))
        return types

    def statements(self) -> list[Any]:
        """Once its locals have their numbers."""
        return self.body


class Module:
    def __init__(self) -> None:
        self.functions: list[Function] = []
        self.helpers: dict[Hashable, Function] = {}
        self._globals: list[Global] = []

    def global_(self) -> Global:
        """An i32, at first zero."""
        self._globals.append(Global(I32, len(self._globals)))
        return self._globals[-1]

    def encode(self, exports: Mapping[str, Function], memory_bytes: int | None = None) -> bytes:
        types = [
            b"\x60" + _sized(bytes(each.type for each in f.parameters)) + _sized(bytes(f.results))
            for f in self.functions
        ]
        numbers = {type: at for at, type in enumerate(dict.fromkeys(types))}
        named = [
            _sized(name.encode()) + b"\0" + unsigned_leb(f.number) for name, f in exports.items()
        ]
        memories = [b"\0" + unsigned_leb(-(-memory_bytes // PAGE))] if memory_bytes else []
        sections = {
            1: [*numbers],
            3: [unsigned_leb(numbers[type]) for type in types],
            5: memories,
            6: [b"\x7f\x01\x41\x00" + END] * len(self._globals),
            7: named + [_sized(b"memory") + b"\x02\x00"] * len(memories),
            10: [*map(_code, self.functions)],
        }
        parts = (bytes([id]) + _sized(_vector(items)) for id, items in sections.items() if items)
        return b"\0asm\x01\0\0\0" + b"".join(parts)


def storing(type: Type, offset: int, width: int = 0) -> bytes:
    return bytes([_NARROW_STORES.get(width, _STORES[type]), 0]) + unsigned_leb(offset)


def _sized(data: bytes) -> bytes:
    return unsigned_leb(len(data)) + data


def _vector(items: Sequence[bytes]) -> bytes:
    return unsigned_leb(len(items)) + b"".join(items)


def _code(function: Function) -> bytes:
    runs = groupby(function.number_locals()[len(function.parameters) :])
    code = [_vector([unsigned_leb(len([*run])) + bytes([type]) for type, run in runs])]
    _encode(function.statements(), {}, code)
    return _sized(b"".join(code) + END)


def _encode(statements: Sequence[Any], depths: dict[object, int], code: list[bytes]) -> None:
    for each in statements:
        match each:
            case bytes():
                code.append(each)
            case Local():
                code.append(b"\x20" + unsigned_leb(each.index))
            case Set(local):
                code.append(b"\x21" + unsigned_leb(local.index))
            case Jump(opcode, target):
                code.append(opcode + unsigned_leb(len(depths) - 1 - depths[target]))
            case Label() if each in depths:
                code.append(END)
                del depths[each]
            case Label():
                code.append(BLOCK)
                depths[each] = len(depths)
            case Construct():
                _encode(each.condition.code if each.condition else (), depths, code)
                depths[each] = len(depths)
                for opcode, arm in zip((each.opcode, ELSE), each.arms, strict=False):
                    code.append(opcode)
                    _encode(arm, depths, code)
                code.append(END)
                del depths[each]
            case _:
                code.append(b"\x41" + signed_leb(each()))
