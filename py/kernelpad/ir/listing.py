"""IR as text, with the place in the source that each line came from."""

from io import StringIO

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.printer import Printer

from kernelpad.ir.passes import Listing
from kernelpad.ir.source_loops import Place, place_of


class TracingPrinter(Printer):
    """Notes the place of each printed line, or (0, 0)."""

    def __init__(self) -> None:
        self.text = StringIO()
        super().__init__(stream=self.text)
        self.places: list[Place] = []

    def print_op(self, op: Operation) -> None:
        first = self._current_line
        super().print_op(op)
        self.places += [(0, 0)] * (self._current_line + 1 - len(self.places))
        if not isinstance(op, ModuleOp):
            own = place_of(op)  # Inner ops have claimed their lines already.
            self.places[first:] = [each if each[0] else own for each in self.places[first:]]


def listing_of(module: ModuleOp) -> Listing:
    printer = TracingPrinter()
    printer.print_op(module)
    return Listing(printer.text.getvalue(), [[line] if line else [] for line, _ in printer.places])
