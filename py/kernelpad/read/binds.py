"""Reads what an entry's arguments are bound to.

%state: tensor<8xf32> {kernelpad.bind = "result0"}, %t: f32 {kernelpad.bind = "time"}
"""

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute

from kernelpad.executable.binds import LIVE, Binds, check_bind, result_of
from kernelpad.executable.signature import Parameter, Returned
from kernelpad.ir.diagnostics import Fault, error
from kernelpad.ir.nearest import nearest
from kernelpad.ir.symbols import Function

BIND = "kernelpad.bind"


def first_value(declared: Mapping[str, Attribute]) -> float | None:
    """Of an argument that is bound to the clock or the pointer."""
    source = declared.get(BIND)
    return LIVE.get(source.data) if isinstance(source, StringAttr) else None


def declared_binds(
    function: Function,
    parameters: Sequence[Parameter],
    declarations: Sequence[Mapping[str, Attribute]],
    results: Sequence[Returned],
) -> Binds:
    """`declarations` has an item for each parameter."""
    if any(BIND in each.data for each in getattr(function, "res_attrs", None) or ()):
        raise error(function, f'{BIND} is on a result. Put it on the argument: {BIND} = "result0".')
    binds: dict[int, str] = {}
    for at, (parameter, declared) in enumerate(zip(parameters, declarations, strict=True)):
        if (source := declared.get(BIND)) is None:
            continue
        text = source.data if isinstance(source, StringAttr) else ""
        if text not in LIVE and result_of(text) is None:
            guess = nearest(text, [*LIVE, *(f"result{n}" for n in range(len(results)))])
            others = ", ".join(f'"{each}"' for each in LIVE)
            raise error(
                function,
                f"%{parameter.name} cannot be bound to {str(source)[:80]}. "
                + f'Did you mean "{guess}"? ' * bool(guess)
                + f'{BIND} takes "result0", "result1" and so on, or one of {others}.',
            )
        try:
            check_bind(parameter, text, results)
        except Fault as fault:
            raise error(function, str(fault)) from None
        binds[at] = text
    return binds
