"""Sorts. A long line with an order on keys gets a radix sort, and any other a bitonic network."""

from typing import cast

from xdsl.dialects.builtin import i32

from kernelpad.ir.builder import Builder
from kernelpad.ir.dialects.algorithms import SortOp
from kernelpad.schedule.algorithms.bitonic import BitonicSort
from kernelpad.schedule.algorithms.code import (
    Account,
    Picker,
    Setting,
    as_word,
    clamped,
    from_word,
    is_at_most,
    temporaries,
)
from kernelpad.schedule.algorithms.lines import Lines
from kernelpad.schedule.algorithms.neighbours import Ends
from kernelpad.schedule.algorithms.orders import Order
from kernelpad.schedule.algorithms.radix import TILES, RadixSort
from kernelpad.schedule.schedules import Sort

_FEW = 8  # Elements, for which the networks are much the same.
_FEW_TILES = 4  # They are merged in fewer launches than a radix sort takes.


def expand(host: Builder, op: SortOp, setting: Setting, picker: Picker, ends: Ends) -> Account:
    lines, order = Lines.of(host, op), Order(op)
    length = lines.length

    def network(form: Sort, host: Builder = host) -> BitonicSort:
        return BitonicSort(host, op, lines, order, ends, form)

    def fits(form: Sort) -> bool:
        if form.by == "steps":
            return True
        is_fit = network(form).fits if form.by == "bitonic" else form.tile in (0, *TILES)
        return has_tiles and is_fit and (form.by == "bitonic" or bool(order.keys))

    usual = network(Sort("bitonic"))
    tile = usual.tile_size(length) or 0
    has_tiles = setting.has_workgroups and tile > 0
    is_long = not usual.knocks_out and not is_at_most(length, _FEW_TILES * tile)
    default = Sort("steps" if not has_tiles else "radix" if order.keys and is_long else "bitonic")
    others = [Sort("bitonic", size, steps) for size in (tile, tile // 2) for steps in (1, 2, 3)]
    if usual.knocks_out:  # The others would also fill the places that nothing reads.
        others = [each for each in others if fits(each) and network(each).knocks_out]
    else:
        others = [*(Sort("radix", size) for size in (1024, 2048, TILES[-1])), *others]
    form = picker.pick(default, () if is_at_most(length, _FEW) else others, fits)

    if form.by == "steps":
        usual.by_steps()
        return "parallel", "a bitonic sort, one step to a launch"
    if form.by == "radix":
        if not isinstance(length, int):
            short, host = host.either(host.compare("sle", length, _FEW_TILES * tile))
            network(Sort("bitonic"), short).by_tiles(tile)
        radix = RadixSort(host, lines, order, setting, form.tile or TILES[-1])
        _by_digits(host, op, lines, order, radix)
        if_short = "" if isinstance(length, int) else ", or a bitonic sort if the lines are short"
        return "parallel", f"a radix sort, by keys of {len(radix.digits) * 8} bits{if_short}"
    chosen = network(form)
    tile = cast(int, chosen.tile_size(length))
    if not chosen.knocks_out:
        chosen.by_tiles(tile)
        return "parallel", f"a bitonic sort, by workgroups within tiles of {tile} elements"
    chosen.by_knockout()
    if is_at_most(length, tile):
        return "parallel", "a bitonic sort, each line in one workgroup"
    return "parallel", f"a selection, in which each tile of {tile} keeps {chosen.survivors}"


def _by_digits(host: Builder, op: SortOp, lines: Lines, order: Order, radix: RadixSort) -> None:
    """One other array moves with the keys. Several follow at the end, by their origins."""
    rest = [at for at in range(len(op.inputs)) if at not in order.sources]
    moved = order.sources + ([] if rest[1:] else rest)
    inputs, outputs = ([arrays[at] for at in moved] for arrays in (op.inputs, op.outputs))
    if not rest[1:]:
        return radix.write(inputs, outputs)
    with temporaries(host, [i32] * 2, lines.sizes, "origins") as (before, after):
        thread, line, at = lines.threads(host, lines.length)
        thread.store(as_word(thread, at), before, line(at))
        radix.write([*inputs, before], [*outputs, after])
        thread, line, at = lines.threads(host, lines.length)
        origin = clamped(thread, from_word(thread, thread.load(after, line(at))), lines.length)
        for n in rest:
            thread.store(thread.load(op.inputs[n], line(origin)), op.outputs[n], line(at))
