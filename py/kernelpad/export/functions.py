"""An executable's host code as async JavaScript: its functions, loops and branches."""

import math
from collections.abc import Sequence

from kernelpad.executable.code import Block, Executable, Function, Instruction
from kernelpad.export.instructions import InstructionWriter
from kernelpad.export.javascript import Code, call, indented, literal
from kernelpad.export.parts import Parts
from kernelpad.export.routines import Routines
from kernelpad.export.statements import at_line

_SHORT_LOOP = 64  # Turns. It stays in JavaScript, where a few loads or stores move no whole array.


def host_code(executable: Executable, parts: Parts) -> Code:
    """Names the entry. The functions that it calls are local to it, so they can be recursive."""
    called, routines = [0], Routines(executable, parts)
    (head, *body), *callees = (
        _FunctionWriter(executable, executable.functions[number], parts, called, routines).whole()
        for number in called
    )
    for number, lines in zip(called[1:], callees, strict=True):
        body[:0] = indented([f"async function function{number}{lines[0]}", *lines[1:]])
    arrow = f"async {head.removesuffix('{')}=> {{"
    return parts.declarations.name("entry", Code("\n".join([arrow, *body])))


class _FunctionWriter(InstructionWriter):
    def __init__(
        self,
        executable: Executable,
        function: Function,
        parts: Parts,
        called: list[int],
        routines: Routines,
    ) -> None:
        """It adds to `called` the functions that it needs."""
        super().__init__(executable, function, parts)
        self._called, self._routines = called, routines

    def whole(self) -> list[str]:
        body = self.function.body
        with self.braces(f"({', '.join(['at', *self.values(body.arguments)])})"):
            self.emit(f"return {literal(self._block(body))};")
        return self.finish()

    def write(self, op: Instruction) -> None:
        if "routine" in op.details and self._turns(op) > _SHORT_LOOP:
            return self._routine(op)
        match op.name:
            case "scf.for" | "scf.parallel":
                self.declare(op.results, self.values(op.operands[3 * _rank(op) :]))
                self._loops(op)
            case "scf.while":
                self._while(op)
            case "scf.if" | "scf.index_switch":
                self._branch(op)
            case "memref.atomic_rmw":
                self._atomic(op)
            case "func.call":
                if (number := op.details["function"]) not in self._called:
                    self._called.append(number)
                callee, values = Code(f"function{number}"), self.values(op.operands)
                self._unpack(op, f"await {call('callFunction', at_line(op), callee, *values)}")
            case _:
                super().write(op)

    def _unpack(self, op: Instruction, results: str) -> None:
        self.define(op.results, f"({results})[0]" if len(op.results) == 1 else results)

    def _routine(self, op: Instruction) -> None:
        results, constants = self._routines.run(op, self), self.function.registers
        is_signed = op.name == "scf.for" and "unsigned_bits" not in op.details
        is_open = is_signed and None in (constants[each] for each in op.operands[:2])
        if not (is_open and self._routines.is_innermost(op) and self._executable.shaders):
            return self._unpack(op, results)
        lower, upper, step = self.values(op.operands[:3])
        self.declare(op.results, self.values(op.operands[3:]))
        with self.braces(f"if ({upper} - {lower} <= {_SHORT_LOOP}n * {step})"):
            self._loops(op)
        with self.braces("else"):
            self.emit(f"{literal(self.values(op.results))} = " * bool(op.results) + f"{results};")

    def _turns(self, op: Instruction) -> float:
        """Of its innermost loops, if their bounds are constant."""
        if op.name in ("func.call", "scf.while", "scf.parallel") or "unsigned_bits" in op.details:
            return math.inf
        inner = max((self._turns(i) for b in op.blocks for i in b.instructions), default=1)
        if op.name != "scf.for":
            return inner
        bounds = [self.function.registers[each] for each in op.operands[:3]]
        if None in bounds or bounds[2] <= 0:
            return math.inf
        return max(1, -((bounds[0] - bounds[1]) // bounds[2])) * inner

    def _block(self, block: Block, given: Sequence[Code] = ()) -> list[Code]:
        """`given` stand for its last arguments. Gives what it yields."""
        self.aliases |= zip(reversed(block.arguments), reversed(given), strict=False)
        for op in block.instructions:
            self.write(op)
        return self.values(block.end.operands)

    def _atomic(self, op: Instruction) -> None:
        """The host is one thread, so this is a load, some arithmetic and a store."""
        at, values, (old,) = at_line(op), self.values(op.operands), self.values(op.results)
        place = values[op.details["array"] :]
        self.define(op.results, f"await {call('loadElement', at, *place)}")
        if op.blocks:
            (new,) = self._block(op.blocks[0], [old])
        elif combiner := op.details.get("combiner"):
            operands = op.results[0], op.operands[0]
            combining = Instruction(f"arith.{combiner['mnemonic']}", operands, op.results, combiner)
            new = Code(self._arithmetic(combining, [old, values[0]]))
        else:
            new = values[0]
        self.emit(f"await {call('storeElement', at, new, *place)};")

    def _branch(self, op: Instruction) -> None:
        (selector,), cases = self.values(op.operands), op.details["cases"]
        self.declare(op.results)
        for number, block in enumerate(op.blocks):
            words = ["else"] * bool(number)
            if number < len(cases):
                test = selector if op.name == "scf.if" else f"{selector} === {cases[number]}n"
                words.append(f"if ({test})")
            with self.braces(" ".join(words)):
                self.assign(op.results, self._block(block))

    def _while(self, op: Instruction) -> None:
        before, after = op.blocks
        self.declare(before.arguments, self.values(op.operands))
        self.declare(op.results)
        with self.braces("for (;;)"):
            condition, *passed = self._block(before)
            self.assign(op.results, passed)
            self.emit(f"if (!{condition}) break;")
            self.assign(before.arguments, self._block(after, self.values(op.results)))
            self.emit(f"await {at_line(op)}.pause();")

    def _loops(self, op: Instruction) -> None:
        """No device takes an `scf.parallel` that is here, so its iterations run in turn."""
        (body, *combiners), rank = op.blocks, _rank(op)
        bounds, bits = self.values(op.operands[: 3 * rank]), op.details.get("unsigned_bits")
        if bits:
            bounds = [call("unsigned", bits, bound) for bound in bounds]
        totals = self.values(op.results)
        for step in bounds[2 * rank :]:
            if step[0] not in "123456789":
                self.emit(f"{call('checkStep', op.line or 0, step)};")

        def nest(axis: int) -> None:
            counter, (lower, upper, step) = f"v{body.arguments[axis]}", bounds[axis::rank]
            if bits:
                self.aliases[body.arguments[axis]] = call("signed", bits, Code(counter))
            head = f"for (let {counter} = {lower}; {counter} < {upper}; {counter} += {step})"
            with self.braces(head):
                if axis + 1 < rank:
                    return nest(axis + 1)
                given = self._block(body, totals * (op.name == "scf.for"))
                for at, combiner in enumerate(combiners):
                    (given[at],) = self._block(combiner, [totals[at], given[at]])
                self.assign(op.results, given)
                self.emit(f"await {at_line(op)}.pause();")

        nest(0)


def _rank(loop: Instruction) -> int:
    return len(loop.blocks[0].arguments) if loop.name == "scf.parallel" else 1
