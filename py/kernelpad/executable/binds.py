"""What an argument can be bound to: a result of the call before, the clock or the pointer."""

import re
from collections.abc import Mapping, Sequence

from kernelpad.executable.signature import ArrayParameter, Interface, Parameter, Returned
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.types import COMPLEX_PARTS, FLOAT_BITS, agree, signless_name

Binds = Mapping[int, str]  # By the argument's position.

# Each with its value at the first call. `display/live.js` moves them on.
LIVE = {
    "time": 0,
    "frame": 0,
    "pointer.x": 0.5,
    "pointer.y": 0.5,
    "pointer.dx": 0,
    "pointer.dy": 0,
    "pointer.down": 0,
}
_WHOLE = ("frame", "pointer.down")
_RESULT = re.compile(r"result(0|[1-9][0-9]{0,8})")


def result_of(source: str) -> int | None:
    """3, for `result3`."""
    return int(found[1]) if (found := _RESULT.fullmatch(source)) else None


def takes_result(parameter: Parameter, result: Returned) -> bool:
    is_array = isinstance(parameter, ArrayParameter)
    if result.is_array != is_array or (result.is_array and result.type[:6] == "vector"):
        return False
    wanted = parameter.shape if is_array else None
    is_alike = signless_name(parameter.stated) == signless_name(result.stated)
    return is_alike and (wanted is None or result.shape is None or agree(wanted, result.shape))


def takes_live(parameter: Parameter, source: str) -> bool:
    number = parameter.number if isinstance(parameter, ArrayParameter) else parameter
    if number is None or number.stated in COMPLEX_PARTS:
        return False
    if number.type == "i1":
        return source == "pointer.down"
    return number.type in FLOAT_BITS or source in _WHOLE


def sources_of(entry: Interface) -> list[list[str]]:
    """For each argument, all that it can be bound to."""
    by_type: dict[str, list[str]] = {}
    for each in entry.parameters:
        if (type := _type_of(each)) not in by_type:
            by_type[type] = [*_results_for(each, entry.results)]
            by_type[type] += [source for source in LIVE if takes_live(each, source)]
    return [by_type[_type_of(each)] for each in entry.parameters]


def check_bind(parameter: Parameter, source: str, results: Sequence[Returned]) -> None:
    bound = f"%{parameter.name} is bound to {source}"
    fitting = ", ".join(_results_for(parameter, results))
    remedy = f"Bind it to {fitting}" if fitting else f"Return a {_type_of(parameter)} for it"
    if (at := result_of(source)) is None:
        if takes_live(parameter, source):
            return
        wanted = {"frame": "i32", "pointer.down": "i1"}.get(source, "f32")
        raise Fault(
            f"{bound}, which a {_type_of(parameter)} cannot hold. "
            f"Make it an {wanted} or a tensor<{wanted}>."
        )
    if at >= len(results):
        last = f"the last result is result{len(results) - 1}" if results else "nothing is returned"
        raise Fault(f"{bound}, but {last}. {remedy}.")
    if not takes_result(parameter, results[at]):
        raise Fault(f"{bound}, a {results[at].type}, but it is a {_type_of(parameter)}. {remedy}.")


def _results_for(parameter: Parameter, results: Sequence[Returned]) -> list[str]:
    return [f"result{at}" for at, each in enumerate(results) if takes_result(parameter, each)]


def _type_of(parameter: Parameter) -> str:
    return parameter.type if isinstance(parameter, ArrayParameter) else parameter.stated
