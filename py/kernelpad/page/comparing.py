"""Answers `CompareRequest` of web/src/compare/protocol.ts."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from kernelpad.compare import wording
from kernelpad.compare.comparison import Setup, Side, SideError, Step, compare, compare_steps
from kernelpad.ir.unit import Rewritten
from kernelpad.page.live_check import MOST_PICTURES, difference
from kernelpad.page.pipelines import options_of
from kernelpad.page.setup import inputs_of
from kernelpad.read.entries import Entry
from kernelpad.runtime.device import Device

Json = dict[str, Any]


async def answer(request: Json, blobs: Sequence[bytes], device: Device) -> Json:
    used_inputs = False

    def arguments(entry: Entry) -> list[Any]:
        """The form may have been filled in for another program."""
        nonlocal used_inputs
        used_inputs = [parameter.type for parameter in entry.parameters] == request["types"]
        return inputs_of(entry, request, blobs) if used_inputs else []

    setup = Setup(arguments, request.get("entry"), request.get("grid"), request.get("block"))
    sides = [*map(_side, request["sides"])]
    try:
        found = await (
            compare(sides[0], sides[1], setup, device)
            if sides[1:]
            else compare_steps(sides[0], setup, device)
        )
    except SideError as failure:
        return {"refused": failure.side.name, "diagnostic": asdict(failure.diagnostic)}
    wrong = wording.first_wrong(found)
    arrays = wrong.agreement.arrays[:MOST_PICTURES] if wrong and wrong.agreement else []
    return {
        "agrees": found.agrees,
        "headline": wording.headline(found),
        "details": wording.details(found),
        "speed": wording.speed(found),
        "method": wording.method(found),
        "usedInputs": used_inputs,
        "rows": [
            wording.cells(row, found.rows[0])
            | {"wgsl": row.wgsl, "timing": row.timing and asdict(row.timing)}
            for row in found.rows
        ],
        "pictures": [difference(*array) for array in arrays],
    }


def _side(asked: Json) -> Side:
    options = options_of(asked)
    passes = [
        Step(each["name"], replace(options, rewritten=Rewritten.of(each["listing"])))
        for each in asked["stages"]
    ]
    return Side.of(asked["name"], asked["source"], options, passes)
