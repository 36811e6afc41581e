"""Finds the host code that can be compiled: that which never needs the device, or its caller."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from kernelpad.executable.code import ArrayType, Block, Executable, Function, Instruction
from kernelpad.executable.externals import External
from kernelpad.executable.serial import MAX_WORDS
from kernelpad.ir.types import HOST_SCALARS, dense_strides

LOOPS = ("scf.for", "scf.while", "scf.parallel")
ACCESSES = ("memref.load", "memref.store", "memref.atomic_rmw")
PRINTS = ("print", "print_character", "print_format", "gpu.printf", "external")
_VIEWS = "subview transpose cast memory_space_cast assume_alignment collapse_shape expand_shape"
LOOSE_VIEWS = ("memref.reinterpret_cast", "memref.extract_strided_metadata")  # May leave an array.
VIEWS = (*(f"memref.{name}" for name in _VIEWS.split()), *LOOSE_VIEWS)
_OTHERS = (
    *("scf.if", "scf.index_switch", "func.call", "cf.assert", "fail"),
    *("memref.copy", "memref.dealloc", "memref.dim", "memref.rank"),
)
_PRINTERS = (
    External.PRINT_FLOAT,
    External.PRINT_INTEGER,
    External.PRINT_MARK,
    External.PRINT_CHARACTER,
)
_MOST_INSTRUCTIONS = 20_000  # Of one function. An engine would take seconds over more.


@dataclass
class Facts:
    """Of an instruction or a block, with all that it holds. Callees are not looked into."""

    is_serial: bool = True
    size: int = 0
    height: int = 0  # Of its nest of loops.
    used: set[int] = field(default_factory=set)  # The registers that come from outside.
    names: set[str] = field(default_factory=set)
    callees: set[int] = field(default_factory=set)
    globals: set[int] = field(default_factory=set)

    def add(self, other: "Facts") -> None:
        self.is_serial &= other.is_serial
        self.size += other.size
        self.height = max(self.height, other.height)
        self.used |= other.used
        self.names |= other.names
        self.callees |= other.callees
        self.globals |= other.globals


class Survey:
    def __init__(self, executable: Executable) -> None:
        self._executable = executable
        self.facts: dict[Instruction, Facts] = {}  # Of those that have blocks, and of calls.
        self._blocks: dict[Block, set[int]] = {}  # What each uses.
        self.bodies = [self._of_block(each, each.body) for each in executable.functions]
        for function, facts in zip(executable.functions, self.bodies, strict=True):
            facts.is_serial &= _fit(function, function.body.arguments, function.body.end.operands)
        self.reach = cache(self._reach)
        self.routines = [*self._routines()]

    def _reach(self, function: int) -> frozenset[int]:
        """The functions that it may come to call."""
        found, waiting = set[int](), [function]
        while waiting:
            waiting += (new := self.bodies[waiting.pop()].callees - found)
            found |= new
        return frozenset(found)

    def is_recursive(self, function: int) -> bool:
        return function in self.reach(function)

    def callees(self, facts: Facts) -> set[int]:
        return facts.callees.union(*map(self.reach, facts.callees))

    def with_callees(self, facts: Facts) -> list[Facts]:
        return [facts, *(self.bodies[each] for each in self.callees(facts))]

    def captured(self, function: Function, op: Instruction) -> list[int]:
        """What its blocks use from outside, but for constants."""
        inner = set[int]().union(*(self._blocks[block] for block in op.blocks))
        return sorted(each for each in inner if function.registers[each] is None)

    def _routines(self) -> Iterator[tuple[Function, Instruction]]:
        """Each serial loop and recursive call that the stepper may come to, inner ones too."""
        for number, function in enumerate(self._executable.functions):
            facts = self.bodies[number]
            if self.is_recursive(number) and self._is_serial(facts) and self.has_loops(facts):
                continue
            for op in (inner for top in function.body.instructions for inner in top.walk()):
                if self._is_routine(function, op):
                    yield function, op

    def has_loops(self, facts: Facts) -> bool:
        return any(each.height for each in self.with_callees(facts))

    def _is_serial(self, facts: Facts) -> bool:
        return all(each.is_serial for each in self.with_callees(facts))

    def _is_routine(self, function: Function, op: Instruction) -> bool:
        if op.name == "func.call":
            return self.is_recursive(op.details["function"]) and self._is_serial(self.facts[op])
        if op.name not in LOOPS or not self._is_serial(facts := self.facts[op]):
            return False
        # A loop that only copies or swaps arrays does that where they are, and may be replayed.
        names = set[str]().union(*(each.names for each in self.with_callees(facts)))
        has_arrays = "memref.copy" in names or any(_is_array(function, each) for each in facts.used)
        if has_arrays and names.isdisjoint(ACCESSES):
            return False
        return _fit(function, [*op.operands, *self.captured(function, op)], op.results)

    def _of_block(self, function: Function, block: Block) -> Facts:
        total, made = Facts(used={*block.end.operands}), {*block.arguments}
        scratch = _Scratch(function)
        for op in block.instructions:
            facts = self._of_instruction(function, op)
            total.add(facts)
            total.is_serial &= scratch.follow(op, facts.used)
            made.update(op.results)
        total.is_serial &= not scratch.within(block.end.operands)
        total.is_serial &= total.size <= _MOST_INSTRUCTIONS and _are_plain(
            function, block.arguments
        )
        total.used -= made
        self._blocks[block] = total.used
        return total

    def _of_instruction(self, function: Function, op: Instruction) -> Facts:
        is_serial = _are_plain(function, op.operands + op.results) and self._can_do(function, op)
        facts = Facts(is_serial, 1, 0, {*op.operands}, {op.name})
        for block in op.blocks:
            facts.add(self._of_block(function, block))
        facts.height += op.name in LOOPS
        if op.name == "func.call":
            facts.callees.add(op.details["function"])
        elif op.name == "memref.get_global":
            facts.globals.add(op.details["global"])
        if op.blocks or facts.callees:
            self.facts[op] = facts
        return facts

    def _can_do(self, function: Function, op: Instruction) -> bool:
        if op.name in PRINTS:
            is_printer = op.name != "external" or External[op.details["kind"]] in _PRINTERS
            return is_printer and not any(_is_array(function, each) for each in op.operands)
        if op.name == "memref.get_global":
            return self._executable.globals[op.details["global"]].contents is not None
        if op.name == "memref.alloc":
            offset, strides = op.details["layout"]
            dense = dense_strides([size or 0 for size in op.details["shape"]])
            return not offset and all(a in (None, b) for a, b in zip(strides, dense, strict=True))
        return op.is_arithmetic or op.name in (*LOOPS, *ACCESSES, *VIEWS, *_OTHERS)


class _Scratch:
    """The arrays of one block. They are stacked, so none may outlive it or its own dealloc."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._owners: dict[int, set[int]] = {}  # The arrays that each register may be a view of.
        self._sure: set[int] = set()  # The registers that can be nothing else.
        self._freed: set[int] = set()

    def within(self, registers: Sequence[int] | set[int]) -> set[int]:
        return set[int]().union(*(self._owners.get(each, ()) for each in registers))

    def follow(self, op: Instruction, used: set[int]) -> bool:
        touched = self.within(used) if self._owners else set[int]()
        if not touched.isdisjoint(self._freed):
            return False
        if op.name == "memref.dealloc":
            self._freed |= touched
            return used <= self._sure
        if op.name == "memref.alloc" or (op.name in VIEWS and op.operands[0] in self._sure):
            self._sure.add(op.results[0])
        for result in (each for each in op.results if _is_array(self._function, each)):
            self._owners[result] = {result} if op.name == "memref.alloc" else touched
        return True


def written_arrays(function: Function, op: Instruction) -> set[int] | None:
    """The registers from outside it through which it may store. None if that may be any."""
    found: set[int] = set()
    sources: dict[int, int] = {}
    made: set[int] = set()

    def source(register: int) -> int:
        return sources.get(register, register)

    for each in op.walk():
        if each.name in VIEWS:
            sources[each.results[0]] = source(each.operands[0])
        elif each.name in ("memref.store", "memref.atomic_rmw", "memref.copy"):
            array = each.operands[each.details.get("array", 1)]
            found.add(source(array))
        elif each.name == "func.call":
            found.update(map(source, each.operands))
        if each.name not in ("memref.alloc", "memref.get_global"):
            made.update(each.results, *(block.arguments for block in each.blocks))
    return None if any(_is_array(function, each) for each in found & made) else found


def _is_array(function: Function, register: int) -> bool:
    return isinstance(function.types[register], ArrayType)


def _are_plain(function: Function, registers: Sequence[int]) -> bool:
    types = (function.types[each] for each in registers)
    return all(
        t.shape is not None if isinstance(t, ArrayType) else t in HOST_SCALARS for t in types
    )


def _fit(function: Function, *lists: Sequence[int]) -> bool:
    def words(type: str | ArrayType) -> int:
        return 2 + 2 * len(type.strides) if isinstance(type, ArrayType) else 1

    return all(sum(words(function.types[n]) for n in each) <= MAX_WORDS for each in lists)
