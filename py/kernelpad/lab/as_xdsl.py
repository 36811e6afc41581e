"""What a user's pass would find under xdsl-opt, and so may count on here."""

from functools import cache
from typing import Any

from xdsl.context import Context
from xdsl.dialects import get_all_dialects

from kernelpad.ir.dialects.registry import op_named


def register_xdsl(context: Context) -> Context:
    """So that the pass can parse text, look ops up and fold them."""
    for name, make in get_all_dialects().items():
        context.register_dialect(name, make)
    return context


@cache
def teach_interpreter() -> None:
    """xDSL's interpreter looks an op up by its very class, of which ours may be a subclass."""
    from xdsl.interpreter import _InterpreterFunctionImpls

    register = _InterpreterFunctionImpls.register_from

    def register_from(self: Any, ft: Any, /, override: bool) -> None:
        register(self, ft, override)
        for table in (self._impl_dict, self._callable_impl_dict):
            for kind, implementation in list(table.items()):
                is_theirs = kind.__module__.startswith("xdsl.")
                if is_theirs and (ours := op_named(kind.name)) and issubclass(ours, kind):
                    table[ours] = implementation

    _InterpreterFunctionImpls.register_from = register_from
