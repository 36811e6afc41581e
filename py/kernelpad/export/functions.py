"""An executable's host code as async JavaScript. Registers get generated names.

`at(line)` notes the source line for a failure, and gives the machine.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from kernelpad.executable.code import ArrayType, Block, Executable, Function, Instruction
from kernelpad.export.arithmetic import expression
from kernelpad.export.interface import is_dense
from kernelpad.export.javascript import Code, call, indented, literal, record
from kernelpad.export.output import external, printed
from kernelpad.export.parts import Parts
from kernelpad.ir.scalars import Arithmetic
from kernelpad.ir.types import FLOAT_BITS, INTEGER_BITS

_OPERATIONS = "\0"  # Stands for a name that is known only once the function is written.


def host_code(executable: Executable, parts: Parts) -> Code:
    """Names the entry. The functions that it calls are local to it, so they can be recursive."""
    called, lines = [0], list[str]()
    for number in called:
        writer = _FunctionWriter(executable, executable.functions[number], parts, called)
        head, *body = writer.lines()
        lines += [f"async function function{number}{head}" if number else head, *body]
        if not number:
            entry, lines = lines, []
    head, *body = entry
    arrow = f"async {head.removesuffix('{')}=> {{"
    return parts.declarations.name("entry", Code("\n".join([arrow, *indented(lines), *body])))


class _FunctionWriter:
    def __init__(
        self, executable: Executable, function: Function, parts: Parts, called: list[int]
    ) -> None:
        self._executable, self._function, self._parts = executable, function, parts
        self._called = called
        self._aliases: dict[int, Code] = {}
        self._operations: list[tuple[Arithmetic, Sequence[Any]]] = []
        self._lines: list[str] = []
        self._indent = ""

    def lines(self) -> list[str]:
        body = self._function.body
        with self._braces(f"({', '.join(['at', *self._values(body.arguments)])})"):
            self._emit(f"return {literal(self._block(body))};")
        if not self._operations:
            return self._lines
        name = self._parts.operations(self._operations)
        return [line.replace(_OPERATIONS, name) for line in self._lines]

    def _emit(self, line: str) -> None:
        self._lines.append(self._indent + line)

    @contextmanager
    def _braces(self, head: str) -> Iterator[None]:
        if head.startswith("else"):
            self._lines[-1] += f" {head} {{"
        else:
            self._emit(f"{head} {{")
        self._indent += "  "
        yield
        self._indent = self._indent[2:]
        self._emit("}")

    def _value(self, register: int) -> Code:
        constant, type = self._function.registers[register], self._function.types[register]
        if not isinstance(type, ArrayType) and type not in (*FLOAT_BITS, *INTEGER_BITS):
            return Code("null")  # A token.
        if constant is None:
            return self._aliases.get(register) or Code(f"v{register}")
        return literal(float(constant)) if type in FLOAT_BITS else Code(f"{int(constant)}n")

    def _values(self, registers: Sequence[int]) -> list[Code]:
        return [*map(self._value, registers)]

    def _numbers(self, registers: Sequence[int]) -> list[Code]:
        """Sizes and offsets are no bigints."""
        values = self._values(registers)
        return [Code(v[:-1] if v[-1] == "n" else f"Number({v})") for v in values]

    def _mixed(self, static: Sequence[int | None], dynamic: Iterator[Code]) -> list[Any]:
        return [next(dynamic) if number is None else number for number in static]

    def _define(self, registers: Sequence[int], value: str) -> None:
        names = [Code(f"v{register}") for register in registers]
        target = literal(names) if names[1:] else "".join(names)
        self._emit(f"const {target} = {value};" if names else f"{value};")

    def _declare(self, registers: Sequence[int], values: Sequence[Code] = ()) -> None:
        pairs = zip(registers, values or [None] * len(registers), strict=True)
        if declared := [f"v{each}" + (f" = {value}" if value else "") for each, value in pairs]:
            self._emit(f"let {', '.join(declared)};")

    def _assign(self, registers: Sequence[int], values: Sequence[Code]) -> None:
        pairs = [(Code(f"v{r}"), v) for r, v in zip(registers, values, strict=True) if v != f"v{r}"]
        if pairs:
            target, value = map(literal, zip(*pairs, strict=True)) if pairs[1:] else pairs[0]
            self._emit(f"{target} = {value};")

    def _block(self, block: Block, given: Sequence[Code] = ()) -> list[Code]:
        """`given` stand for its last arguments. Gives what it yields."""
        self._aliases |= zip(reversed(block.arguments), reversed(given), strict=False)
        for op in block.instructions:
            self._instruction(op)
        return self._values(block.end.operands)

    def _instruction(self, op: Instruction) -> None:
        match op.name:
            case "scf.for" | "scf.parallel":
                self._counted(op)
            case "scf.while":
                self._while(op)
            case "scf.if" | "scf.index_switch":
                self._branch(op)
            case "memref.atomic_rmw":
                self._atomic(op)
            case "func.call":
                if (number := op.details["function"]) not in self._called:
                    self._called.append(number)
                callee, values = Code(f"function{number}"), self._values(op.operands)
                results = f"await {call('callFunction', _at(op), callee, *values)}"
                self._define(op.results, f"({results})[0]" if len(op.results) == 1 else results)
            case "cf.assert" | "fail":
                condition, *values = self._values(op.operands) or [None]
                failure = call("fail", op.line or 0, op.details["message"], *values)
                self._emit(f"if (!{condition}) {failure};" if condition else f"{failure};")
            case _ if op.is_arithmetic:
                self._define(op.results, self._arithmetic(op, self._values(op.operands)))
            case _:
                self._define(op.results, self._expression(op))

    def _arithmetic(self, op: Instruction, values: Sequence[Code]) -> str:
        if simple := expression(op, values):
            return simple
        types = [self._function.types[register] for register in op.operands]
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
        at, details, values = _at(op), op.details, self._values(op.operands)
        match op.name:
            case "launch":
                return self._launch(op)
            case "external":
                return external(op, at, values)
            case "print" | "print_format" | "print_character" | "gpu.printf":
                types = [self._function.types[register] for register in op.operands]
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
                return call("sizeAlong", at, values[0], *self._numbers(op.operands[1:]))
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
        names, sizes = [*map(self._parts.shader, shaders)], self._numbers(op.operands[:6])
        is_sure = not shaders[1:] and shaders[0].most_threads is None
        function, which = ("launch", names[0]) if is_sure else ("launchOneOf", names)
        arguments = self._values(op.operands[6:])
        return f"await {call(function, _at(op), which, sizes[:3], sizes[3:], *arguments)}"

    def _allocation(self, op: Instruction) -> str:
        details = op.details
        sizes = self._mixed(details["shape"], iter(self._numbers(op.operands)))
        more = record(
            layout=None if is_dense(details["shape"], *details["layout"]) else details["layout"],
            room=self._executable.slots[details["slot"]].bytes if "slot" in details else None,
            isZeroed=None if details["is_zeroed"] else False,
        )
        element = self._parts.element(details["element"])
        return call("allocate", _at(op), details["name"], element, sizes, *[more] * bool(more))

    def _view(self, op: Instruction, source: Code) -> Code:
        details, dynamic = op.details, iter(self._numbers(op.operands[1:]))
        window = [self._mixed(part, dynamic) for part in details.get("slice", ())]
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
                sizes = self._mixed(details["sizes"], dynamic)
                return call("expand", source, details["groups"], sizes)
        return source

    def _atomic(self, op: Instruction) -> None:
        """The host is one thread, so this is a load, some arithmetic and a store."""
        at, values, (old,) = _at(op), self._values(op.operands), self._values(op.results)
        place = values[op.details["array"] :]
        self._define(op.results, f"await {call('loadElement', at, *place)}")
        if op.blocks:
            (new,) = self._block(op.blocks[0], [old])
        elif combiner := op.details.get("combiner"):
            operands = op.results[0], op.operands[0]
            combining = Instruction(f"arith.{combiner['mnemonic']}", operands, op.results, combiner)
            new = Code(self._arithmetic(combining, [old, values[0]]))
        else:
            new = values[0]
        self._emit(f"await {call('storeElement', at, new, *place)};")

    def _branch(self, op: Instruction) -> None:
        (selector,), cases = self._values(op.operands), op.details["cases"]
        self._declare(op.results)
        for number, block in enumerate(op.blocks):
            words = ["else"] * bool(number)
            if number < len(cases):
                test = selector if op.name == "scf.if" else f"{selector} === {cases[number]}n"
                words.append(f"if ({test})")
            with self._braces(" ".join(words)):
                self._assign(op.results, self._block(block))

    def _while(self, op: Instruction) -> None:
        before, after = op.blocks
        self._declare(before.arguments, self._values(op.operands))
        self._declare(op.results)
        with self._braces("for (;;)"):
            condition, *passed = self._block(before)
            self._assign(op.results, passed)
            self._emit(f"if (!{condition}) break;")
            self._assign(before.arguments, self._block(after, self._values(op.results)))
            self._emit(f"await {_at(op)}.pause();")

    def _counted(self, op: Instruction) -> None:
        """No device takes an `scf.parallel` that is here, so its iterations run in turn."""
        body, *combiners = op.blocks
        rank = len(body.arguments) if op.name == "scf.parallel" else 1
        bounds, bits = self._values(op.operands[: 3 * rank]), op.details.get("unsigned_bits")
        if bits:
            bounds = [call("unsigned", bits, bound) for bound in bounds]
        self._declare(op.results, self._values(op.operands[3 * rank :]))
        totals = self._values(op.results)
        for step in bounds[2 * rank :]:
            if step[0] not in "123456789":
                self._emit(f"{call('checkStep', op.line or 0, step)};")

        def nest(axis: int) -> None:
            counter, (lower, upper, step) = f"v{body.arguments[axis]}", bounds[axis::rank]
            if bits:
                self._aliases[body.arguments[axis]] = call("signed", bits, Code(counter))
            head = f"for (let {counter} = {lower}; {counter} < {upper}; {counter} += {step})"
            with self._braces(head):
                if axis + 1 < rank:
                    return nest(axis + 1)
                given = self._block(body, totals * (op.name == "scf.for"))
                for at, combiner in enumerate(combiners):
                    (given[at],) = self._block(combiner, [totals[at], given[at]])
                self._assign(op.results, given)
                self._emit(f"await {_at(op)}.pause();")

        nest(0)


def _at(op: Instruction) -> Code:
    return Code(f"at({op.line or 0})")


def _is_short(type: str | ArrayType) -> bool:
    """WebAssembly takes these integers as numbers."""
    return type in ("i1", "i8", "i16", "i32")
