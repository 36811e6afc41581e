"""JavaScript for the instructions that have no blocks and call no function."""

from collections.abc import Iterator, Sequence
from typing import Any

from kernelpad.executable.code import ArrayType, Executable, Function, Instruction
from kernelpad.export.arithmetic import expression
from kernelpad.export.interface import is_dense
from kernelpad.export.javascript import Code, call, record
from kernelpad.export.output import external, printed
from kernelpad.export.parts import Parts
from kernelpad.export.statements import Statements, at_line
from kernelpad.ir.scalars import Arithmetic

_OPERATIONS = "\0"  # Stands for a name that is known only once the function is written.


class InstructionWriter(Statements):
    def __init__(self, executable: Executable, function: Function, parts: Parts) -> None:
        super().__init__(function)
        self._executable, self._parts = executable, parts
        self._operations: list[tuple[Arithmetic, Sequence[Any]]] = []

    def finish(self) -> list[str]:
        name = self._parts.operations(self._operations) if self._operations else ""
        return [line.replace(_OPERATIONS, name) for line in self.lines]

    def write(self, op: Instruction) -> None:
        values = self.values(op.operands)
        if op.name in ("cf.assert", "fail"):
            guard = f"if (!{values.pop(0)}) " if op.name == "cf.assert" else ""
            self.emit(f"{guard}{call('fail', op.line or 0, op.details['message'], *values)};")
        elif op.is_arithmetic:
            self.define(op.results, self._arithmetic(op, values))
        else:
            self.define(op.results, self._expression(op))

    def _arithmetic(self, op: Instruction, values: Sequence[Code]) -> str:
        if simple := expression(op, values):
            return simple
        types = [self.function.types[register] for register in op.operands]
        if (key := (Arithmetic(**op.details), types)) not in self._operations:
            self._operations.append(key)
        operands = [
            Code(f"Number({value})") if _is_short(type) else value
            for value, type in zip(values, types, strict=True)
        ]
        result = call(_OPERATIONS, op.line or 0, self._operations.index(key), *operands)
        if op.results[1:]:
            return f"{result}.map(BigInt)"
        return f"BigInt({result})" if _is_short(op.details["targets"][0]) else result

    def _expression(self, op: Instruction) -> str:
        at, details, values = at_line(op), op.details, self.values(op.operands)
        match op.name:
            case "launch":
                return self._launch(op)
            case "external":
                return external(op, at, values)
            case "print" | "print_format" | "print_character" | "gpu.printf":
                types = [self.function.types[register] for register in op.operands]
                return f"{at}.print({printed(op, values, types)})"
            case "memref.load":
                return f"await {call('loadElement', at, *values)}"
            case "memref.store":
                return f"await {call('storeElement', at, *values)}"
            case "memref.copy":
                return f"await {call('copyView', at, *values)}"
            case "memref.alloc":
                return self._allocation(op)
            case "memref.dealloc":
                return call("deallocate", at, values[0])
            case "memref.get_global":
                declared = self._executable.globals[details["global"]]
                return call("globalView", at, self._parts.global_(declared))
            case "memref.dim":
                return call("sizeAlong", at, values[0], *self.numbers(op.operands[1:]))
            case "memref.rank":
                return f"BigInt({values[0]}.sizes.length)"
            case "memref.extract_strided_metadata":
                return call("stridedMetadata", *values)
            case "memref.extract_aligned_pointer_as_index":
                return call("addressOf", at, *values)
        view = self._view(op, values[0])
        if "type" not in details:
            return view
        return call("typed", at, view, details["type"], details["shape"], *details["layout"])

    def _launch(self, op: Instruction) -> str:
        shaders = [self._executable.shaders[number] for number in op.details["shaders"]]
        names, sizes = [*map(self._parts.shader, shaders)], self.numbers(op.operands[:6])
        is_sure = not shaders[1:] and shaders[0].most_threads is None
        function, which = ("launch", names[0]) if is_sure else ("launchOneOf", names)
        arguments = self.values(op.operands[6:])
        return f"await {call(function, at_line(op), which, sizes[:3], sizes[3:], *arguments)}"

    def _allocation(self, op: Instruction) -> str:
        details = op.details
        sizes = _mixed(details["shape"], iter(self.numbers(op.operands)))
        more = record(
            layout=None if is_dense(details["shape"], *details["layout"]) else details["layout"],
            room=self._executable.slots[details["slot"]].bytes if "slot" in details else None,
            isZeroed=None if details["is_zeroed"] else False,
        )
        element = self._parts.element(details["element"])
        return call("allocate", at_line(op), details["name"], element, sizes, *[more] * bool(more))

    def _view(self, op: Instruction, source: Code) -> Code:
        details, dynamic = op.details, iter(self.numbers(op.operands[1:]))
        window = [_mixed(part, dynamic) for part in details.get("slice", ())]
        match op.name:
            case "memref.subview":
                return call("subview", source, *window, details["axes"])
            case "memref.reinterpret_cast":
                return call("reinterpret", source, *window)
            case "memref.transpose":
                return call("along", source, details["axes"])
            case "memref.collapse_shape":
                return call("collapse", source, details["groups"])
            case "memref.expand_shape":
                sizes = _mixed(details["sizes"], dynamic)
                return call("expand", source, details["groups"], sizes)
        return source


def _mixed(static: Sequence[int | None], dynamic: Iterator[Code]) -> list[Any]:
    return [next(dynamic) if number is None else number for number in static]


def _is_short(type: str | ArrayType) -> bool:
    """WebAssembly takes these integers as numbers."""
    return type in ("i1", "i8", "i16", "i32")
