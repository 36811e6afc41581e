"""Sorts. A long line with an order on keys gets a radix sort, and any other a bitonic network."""

from xdsl.dialects.builtin import i32

from kernelpad.ir.builder import Builder
from kernelpad.ir.dialects.algorithms import SortOp
from kernelpad.schedule.algorithms.bitonic import BitonicSort
from kernelpad.schedule.algorithms.code import (
    Account,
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
from kernelpad.schedule.algorithms.radix import RadixSort

_KNOCKOUT = 4  # A round of a selection must shorten a line by this factor.
_FEW_TILES = 4  # They are merged in fewer launches than a radix sort takes.


def expand(host: Builder, op: SortOp, setting: Setting, ends: Ends) -> Account:
    lines, order = Lines.of(host, op), Order(op)
    network = BitonicSort(host, op, lines, order, ends)
    length, tile = lines.length, network.tile_size(lines.length)
    if not setting.has_workgroups or tile is None:
        network.by_steps()
        return "parallel", "a bitonic sort, one step to a launch"
    if is_at_most(length, tile):
        network.by_knockout()
        return "parallel", "a bitonic sort, each line in one workgroup"
    if isinstance(length, int) and 0 < network.survivors * _KNOCKOUT <= tile:
        network.by_knockout()
        return "parallel", f"a selection, in which each tile of {tile} keeps {network.survivors}"
    if order.keys and not is_at_most(length, _FEW_TILES * tile):
        if not isinstance(length, int):
            short, host = host.either(host.compare("sle", length, _FEW_TILES * tile))
            BitonicSort(short, op, lines, order, ends).by_tiles(tile)
        radix = RadixSort(host, lines, order, setting)
        _by_digits(host, op, lines, order, radix)
        if_short = "" if isinstance(length, int) else ", or a bitonic sort if the lines are short"
        return "parallel", f"a radix sort, by keys of {len(radix.digits) * 8} bits{if_short}"
    network.by_tiles(tile)
    return "parallel", f"a bitonic sort, by workgroups within tiles of {tile} elements"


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
