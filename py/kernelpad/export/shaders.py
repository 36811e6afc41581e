"""A shader as the record that a module's runtime launches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from kernelpad.executable.effort import Effort, Formula, Loop
from kernelpad.executable.shaders import (
    FAULTS,
    HANDOVER,
    LOG,
    SPILL,
    Bound,
    Member,
    Scratch,
    Shader,
)
from kernelpad.export.javascript import Code, literal, record

_PROVIDERS = {FAULTS: "bindFaults", LOG: "bindLog", HANDOVER: "bindHandover", SPILL: "bindSpill"}
# As `executable/effort.py` has them, but in floats, for an estimate need not be exact.
_ESTIMATES = {
    "counter": "({0} + {1}) / 2",
    "dim": "{0}[{1}]",
    "addi": "{0} + {1}",
    "subi": "{0} - {1}",
    "muli": "{0} * {1}",
    "shli": "{0} * 2 ** {1}",
    "select": "Math.max({0}, {1}, {2})",
    "min": "Math.min({0}, {1})",
    "max": "Math.max({0}, {1})",
    "shr": "{0} / 2 ** {1}",
    "rem": "{1} - 1",
    "div": "Math.ceil({0} / ({1} || 1))",
}
_PLACES = {
    "gpu.thread_id": "isLast * (block[{0}] - 1)",
    "gpu.block_id": "isLast * (grid[{0}] - 1)",
    "gpu.global_id": "isLast * (grid[{0}] * block[{0}] - 1)",
    "gpu.block_dim": "block[{0}]",
    "gpu.grid_dim": "grid[{0}]",
}


def shader_record(shader: Shader, code: Code, element: Callable[[str], Code]) -> dict[str, Any]:
    """`code` names its WGSL."""
    scratch = shader.scratch
    messages = [
        record(line=m.line, isAssertion=m.is_assertion, text=m.text, types=[*map(element, m.types)])
        for m in shader.messages
    ]
    return record(
        code=code,
        entryPoint=shader.entry_point,
        bindings=[*map(_binding, shader.bindings)],
        members=[*map(_member, shader.members)],
        ops=_ops(shader.effort),
        overrides=shader.overrides or None,
        mostThreads=shader.most_threads,
        split=Code("dispatchInParts") if shader.is_split else None,
        scratch=None
        if scratch == Scratch()
        else record(
            blockBytes=scratch.block_bytes,
            threadBytes=scratch.thread_bytes,
            threads=scratch.threads,
            heads=scratch.heads,
            isSolitary=scratch.is_solitary,
        ),
        messages=messages or None,
        strays=[(key, asdict(stray)) for key, stray in shader.strays] or None,
    )


def _binding(bound: Bound) -> dict[str, Any]:
    first, *others = bound.arguments
    stored = [at for at in bound.arguments if at >= 0 and at not in bound.only_read]
    provider = _PROVIDERS.get(first, "bindTogether" * bool(others))
    return record(
        arguments=bound.arguments if first >= 0 else (),
        stored=None if bound.stored_on is None else stored,
        storedOn=(first >= 0 and bound.stored_on) or None,
        isHandedOver=bound.is_handed_over or None,
        provide=Code(provider) or None,
    )


def _member(member: Member) -> dict[str, Any]:
    numbers = {"argument": member.argument, "axis": member.axis, "less": member.less}
    return record(
        name=member.name if member.type == "index" else None,
        type=member.type,
        kind=member.kind,
        **{key: number or None for key, number in numbers.items()},
        isFlat=member.is_flat or None,
    )


def _ops(effort: Effort) -> int | Code:
    """Of one thread: a number, unless the launch decides the trips of its loops."""
    formulas, used = effort.formulas, set(_bounds(effort.loops))
    for at in reversed(range(len(formulas))):
        name, *details = formulas[at]
        if at in used and name not in ("constant", "argument", *_PLACES):
            used.update(details)
    if not any(formulas[at][0] in ("argument", *_PLACES) for at in used):
        known = tuple(f if at in used else ("constant", None) for at, f in enumerate(formulas))
        ops, is_guessed = Effort(known, effort.ops, effort.loops).of_a_thread((), (), ())
        if not is_guessed:
            return min(ops, 1 << 52)
    arrays = {details[0] for name, *details in formulas if name == "memref.dim"}
    lines = [f"const f{at} = {_formula(formulas[at], at in arrays)};" for at in sorted(used)]
    lines.append(f"return {literal(_loops(effort.loops))};")
    body = "".join(f"    {line}\n" for line in lines)
    return Code(f"effort({1 + effort.ops}, ({{ grid, block, args }}, isLast) => {{\n{body}  }})")


def _bounds(loops: Sequence[Loop]) -> Iterator[int]:
    for loop in loops:
        yield from (*loop.bounds, *_bounds(loop.inner))


def _loops(loops: Sequence[Loop]) -> list[Any]:
    return [
        (each.is_counted, [Code(f"f{at}") for at in each.bounds], each.ops, _loops(each.inner))
        for each in loops
    ]


def _formula(formula: Formula, is_array: bool) -> str:
    name, *details = formula
    if name == "constant":
        return "NaN" if details[0] is None else literal(float(details[0]))
    if name == "argument":
        return f"args[{details[0]}].sizes" if is_array else f"Number(args[{details[0]}])"
    if name in _PLACES:
        return _PLACES[name].format(*details)
    estimate = next((text for part, text in _ESTIMATES.items() if part in name), "{0}")
    return estimate.format(*(f"f{at}" for at in details))
