"""The buffers in which kernels tell the runtime of faults, failed assertions and output."""

from collections.abc import Callable, Iterator, Sequence

from kernelpad.executable.layout import Layout
from kernelpad.executable.shaders import (
    CLAIM,
    FAULTS,
    HEADER_WORDS,
    LOG,
    LOG_WORDS,
    LOOP_BUDGET,
    MAX_AXES,
    FaultKind,
    Message,
    Shader,
    Stray,
)
from kernelpad.ir.diagnostics import Diagnostic, Fault, KernelpadError, format_bytes
from kernelpad.ir.printf import format_values
from kernelpad.ir.scalars import DIVISION_BY_ZERO, Scalar, from_bits
from kernelpad.ir.types import WIDE_SCALARS
from kernelpad.runtime.buffers import Buffer
from kernelpad.runtime.memory import WORD, Memory

_FAULTS = {  # A cause comes before what may follow from it.
    FaultKind.STEP: "this loop has a step of zero or less. Steps must be positive.",
    FaultKind.ENDLESS: "this loop ran past the limit on one thread's time in a while loop, so it "
    "may never end. Check its condition, or spread the work over more launches.",
    FaultKind.LOOP_CUT: f"this loop was cut short: Mesa's software driver has a limit of "
    f"{LOOP_BUDGET} iterations for each thread. If it does end, run it on a GPU or in the page, "
    "or spread the work over more threads.",
    FaultKind.OVERFLOW: "an index here went over the limit of the GPU's 32 bits, or was negative "
    "and read as unsigned. Keep it smaller, use a signed op, or compute in i32 if it should wrap.",
    FaultKind.SUBGROUPS: "this device's subgroups are not as it reported them. Above this loop, "
    "write: // kernelpad.schedule: default",
}
FAULT_WORDS = CLAIM + 2 + 3 * MAX_AXES
_SIZES = {FAULTS: ("faults", FAULT_WORDS), LOG: ("log", LOG_WORDS)}

Record = tuple[list[int], Message, list[Scalar]]  # Who wrote it and when, then what.


class Reports:
    def __init__(self, memory: Memory, print: Callable[[str], object]) -> None:
        self._memory = memory
        self._print = print
        self._strays: dict[int, Stray] = {}
        self.buffers = {
            role: Buffer("i32", Layout.flat(count), name, None, purpose=name)
            for role, (name, count) in _SIZES.items()
        }

    def expect(self, shader: Shader) -> None:
        """Learns what the reports of a shader mean, before it runs."""
        self._strays |= shader.strays

    @property
    def unread_faults(self) -> int | None:
        """The device's buffer, if a kernel that could report there has run."""
        faults = self.buffers[FAULTS]
        return faults.device_id if faults.only_on_device else None

    async def check_faults(self) -> None:
        """Raises what a kernel has reported."""
        if self.unread_faults is not None:
            (faults := self.buffers[FAULTS]).on_host = True
            self.raise_any((await self._memory.read_span(faults, 0, FAULT_WORDS)).tolist())

    def raise_any(self, words: Sequence[int]) -> None:
        lines, (key, *record) = words[:CLAIM], words[CLAIM + 1 :]
        if key:
            stray = self._strays[key]
            raise KernelpadError(Diagnostic("error", stray.line, 1, _describe(stray, record)))
        for kind, message in _FAULTS.items():
            if lines[kind]:
                raise KernelpadError(Diagnostic("error", lines[kind], 1, message))

    async def drain(self, messages: Sequence[Message]) -> None:
        """Prints what the last launch logged, in an order that does not depend on the device."""
        log = self.buffers[LOG]
        count = int((await self._memory.read_span(log, 0, 1))[0])
        if not count:
            return
        words = await self._memory.read_span(log, 1, min(count, LOG_WORDS - 1))
        self._memory.clear(log)
        records = sorted(_records(words.view("u4").tolist(), messages), key=lambda r: r[0])
        for (bz, by, bx, _, z, y, x), message, values in records:
            if message.is_assertion:
                who = f"thread {x, y, z} of block {bx, by, bz}"
                text = f"assertion failed in {who}: {message.text}"
                raise KernelpadError(Diagnostic("error", message.line, 1, text))
            self._print(format_values(message.text, values, message.types))
        if count >= LOG_WORDS:
            raise Fault(
                f"this launch printed more than the limit of {format_bytes(LOG_WORDS * WORD)}, "
                "at 32 bytes a message and 4 or 8 a value. Print from fewer threads."
            )


def _describe(stray: Stray, record: Sequence[int]) -> str:
    if stray.kind == "zero":
        return DIVISION_BY_ZERO
    lows, highs, shape = (record[part::3][: stray.rank] for part in range(3))
    index = [high << 32 | low % 2**32 for low, high in zip(lows, highs, strict=True)]
    name = f"%{stray.array}" if stray.array else "this array"
    cause = f"the index {index} is out of bounds for {name}, whose shape is {shape} here"
    if stray.kind == "index":
        return f"{cause}. Guard the access, or check the loop's bounds."
    return (
        f"{cause}: the view reaches outside its allocation. Check its offsets, sizes and strides."
    )


def _records(words: list[int], messages: Sequence[Message]) -> Iterator[Record]:
    """A record that did not fit was not written, and ends the log."""
    at = 0
    while at < len(words) and words[at]:
        message, values = messages[words[at] - 1], []
        header, at = words[at + 1 : at + HEADER_WORDS], at + HEADER_WORDS
        for type in message.types:
            is_wide = type in WIDE_SCALARS
            values.append(from_bits(words[at] | (words[at + 1] << 32 if is_wide else 0), type))
            at += 1 + is_wide
        yield header, message, values
