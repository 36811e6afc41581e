"""Writes the instructions of host functions. What runs on a device is left to a subclass."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, cast

from xdsl.dialects import func, memref, scf
from xdsl.ir import Operation, Region, SSAValue

from kernelpad.analysis.trips import is_unsigned
from kernelpad.executable import code
from kernelpad.host.details import Details, access_details, describe, describe_global, type_of
from kernelpad.host.survey import Survey
from kernelpad.ir.builder import body_of, constant_of, terminator_of
from kernelpad.ir.dialects.host_ops import AlternativesOp
from kernelpad.ir.dialects.memref import GlobalOp
from kernelpad.ir.source_loops import place_of
from kernelpad.ir.symbols import Function, callee_of, resolve
from kernelpad.ir.types import INTEGER_BITS, element_of, is_memref, name_of, scalar_of


class HostCode:
    """One executable, while it is being written."""

    def __init__(
        self,
        writer_for: Callable[["HostCode", Function], "Writer"],
        known_globals: dict[Operation, code.Global],
    ) -> None:
        """`known_globals` spares other executables of the module the reading of their contents."""
        self.sources: dict[code.Instruction, Operation] = {}
        # Of each value, where it was last written. A function takes the same ones each time.
        self.registers: dict[SSAValue, int] = {}
        self._writer_for, self._known_globals = writer_for, known_globals
        self._callees: list[Function] = []
        self._globals: dict[code.Global, int] = {}

    def function_number(self, callee: Function) -> int:
        """The entry is number 0, and may rely on its signature. So even it is written anew."""
        if callee not in self._callees:
            self._callees.append(callee)
        return 1 + self._callees.index(callee)

    def global_of(self, declaration: Operation) -> code.Global:
        if declaration not in self._known_globals:
            self._known_globals[declaration] = describe_global(cast(GlobalOp, declaration))
        return self._known_globals[declaration]

    def global_number(self, declaration: Operation) -> int:
        return self._globals.setdefault(self.global_of(declaration), len(self._globals))

    def finish(self, entry: code.Function) -> code.Executable:
        functions = [entry]
        functions += (self._writer_for(self, each).function(each) for each in self._callees)
        executable = code.Executable(tuple(functions), tuple(self._globals))
        if not (survey := Survey(executable)).routines:
            return executable
        from kernelpad.host.serial import compile_serial  # Most programs have nothing for it.

        return replace(executable, serial=compile_serial(executable, survey))


class Writer:
    """For one function."""

    def __init__(self, host: HostCode) -> None:
        self.host = host
        self._initial: list[Any] = []
        self._types: list[str | code.ArrayType] = []
        self._instructions: list[code.Instruction] = []
        self._stood_for: Operation | None = None

    @contextmanager
    def standing_for(self, op: Operation) -> Iterator[None]:
        """What is written meanwhile is on this op's line, for its code may serve others too."""
        outer, self._stood_for = self._stood_for, op
        yield
        self._stood_for = outer

    def function(self, function: Function) -> code.Function:
        body, type = self.region(function.body), function.function_type
        types = (tuple(map(str, each)) for each in (type.inputs, type.outputs))
        elements = tuple(name_of(element_of(each)) for each in type.outputs)
        return self.finish(function.sym_name.data, body, *types, elements)

    def finish(self, name: str, body: code.Block, *types: tuple[str, ...]) -> code.Function:
        return code.Function(name, tuple(self._initial), tuple(self._types), body, *types)

    def register(self, initial: Any = None, type: str | code.ArrayType = "index") -> int:
        self._types.append(type)
        self._initial.append(initial)
        return len(self._initial) - 1

    def define(self, values: Iterable[SSAValue]) -> list[int]:
        """Gives them new registers, for the same ops may be written in several places."""
        fresh = {value: self.register(None, type_of(value)) for value in values}
        self.host.registers |= fresh
        return [*fresh.values()]

    def use(self, values: Iterable[SSAValue]) -> list[int]:
        return [self.host.registers[value] for value in values]

    def emit(
        self,
        op: Operation,
        name: str,
        operands: Sequence[int] = (),
        results: Sequence[int] = (),
        details: Details | None = None,
        blocks: Sequence[code.Block] = (),
    ) -> code.Instruction:
        line, column = (number or None for number in place_of(self._stood_for or op))
        instruction = code.Instruction(
            name, tuple(operands), tuple(results), details or {}, tuple(blocks), line, column
        )
        self._instructions.append(instruction)
        self.host.sources[instruction] = op
        return instruction

    def block(
        self, end: Operation, arguments: Sequence[int], fill: Callable[[], Sequence[int] | None]
    ) -> code.Block:
        """`fill` writes its instructions, and gives what it yields."""
        outer, self._instructions = self._instructions, []
        self.emit(end, "yield", fill() or ())
        (*instructions, last), self._instructions = self._instructions, outer
        return code.Block(tuple(arguments), tuple(instructions), last)

    def region(self, region: Region) -> code.Block:
        arguments = self.define(region.block.args)
        return self.block(terminator_of(region), arguments, lambda: self.contents(region))

    def contents(self, region: Region) -> list[int]:
        for op in body_of(region):
            self.write(op)
        return self.use(terminator_of(region).operands)

    def write(self, op: Operation) -> None:
        if op.name == "arith.constant":
            (value,) = op.results
            self.host.registers[value] = self.register(constant_of(value), type_of(value))
        elif op.name == "gpu.wait":
            self.define(op.results)
        elif isinstance(op, AlternativesOp):
            self.contents(op.bodies[0])
        else:
            self.translate(op)

    def translate(self, op: Operation) -> code.Instruction:
        (name, details), operands = self._describe(op), self.use(op.operands)
        regions = [region for region in op.regions if region.blocks]
        if isinstance(op, scf.IndexSwitchOp):
            regions = [*op.case_regions, op.default_region]
        elif isinstance(op, scf.ParallelOp):
            regions += terminator_of(op.body).regions
        blocks = [*map(self.region, regions)]
        return self.emit(op, name, operands, self.define(op.results), details, blocks)

    def _describe(self, op: Operation) -> tuple[str, Details]:
        match op:
            case scf.ForOp() if is_unsigned(op):
                return op.name, {"unsigned_bits": INTEGER_BITS[scalar_of(op.lb)]}
            case scf.ForOp():
                counter, *carried = op.body.block.args
                is_periodic = not counter.first_use and all(map(is_memref, carried))
                return op.name, {"is_periodic": is_periodic}
            case scf.IfOp():
                return op.name, {"cases": (1,)}
            case scf.IndexSwitchOp():
                return op.name, {"cases": tuple(op.cases.iter_values())}
            case func.CallOp() if callee_of(op).body.blocks:
                return op.name, {"function": self.host.function_number(callee_of(op))}
            case memref.GetGlobalOp():
                number, hint = self.host.global_number(resolve(op, op.name_)), op.memref.name_hint
                return op.name, {"global": number, "name": f"%{hint}" if hint else "this"}
        if op.name == "memref.generic_atomic_rmw":
            return "memref.atomic_rmw", access_details(op)
        return describe(op)
