"""The IR of any stage as text, and back. Unlike a program, it may use the `kernelpad` dialect."""

from io import StringIO

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.printer import Printer

from kernelpad.ir.dialects.registry import internal_dialect
from kernelpad.read.parser import SourceParser
from kernelpad.read.verify import verify


class _DumpParser(SourceParser):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.ctx.load_dialect(internal_dialect())
        self._internal = {op.name: op for op in internal_dialect().operations}

    def _find_op(self, name: str) -> type[Operation]:
        return self._internal.get(name) or super()._find_op(name)


def dump(module: ModuleOp) -> str:
    Printer(text := StringIO()).print_op(module)
    return text.getvalue()


def parse_dump(text: str) -> ModuleOp:
    """Raises `KernelpadError`, as reading a program does."""
    parser = _DumpParser(text)
    module = parser.read()
    verify(module, {value: at.text[1:] for value, at in parser.definitions.items()})
    return module
