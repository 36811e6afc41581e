"""Chooses the tiles of attention, and whether one kernel is better than its parts."""

import math

from xdsl.dialects import memref
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from kernelpad.ir.builder import Builder, body_of, find, replace
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.types import LANES
from kernelpad.loops.scheduled import kernel_on
from kernelpad.lower.serial import inner_reductions, serialize
from kernelpad.schedule.accesses import Accesses
from kernelpad.schedule.attention.kernel import Kernel, Shape, mask_of
from kernelpad.schedule.attention.recognise import Attending, attending_of
from kernelpad.schedule.contraction.recognise import add_start_last, is_along_terms
from kernelpad.schedule.schedules import Attention, Schedule
from kernelpad.schedule.situation import (
    Array,
    Capacity,
    Situation,
    count_of,
    drop_unit_axes,
    loops_in,
)

# Of those with as many rows, the fastest on an H100 comes first.
_SHAPES = [
    Attention((16, 16), (4, 4), 32),
    Attention((16, 8), (4, 8), 32),
    Attention((8, 16), (8, 4), 16),
    Attention((16, 8), (4, 8), 16),
    Attention((16, 8), (4, 4), 16),
    Attention((8, 8), (4, 4), 16),
    Attention((16, 8), (4, 4), 32),
    Attention((16, 8), (4, 2), 16),
    Attention((16, 8), (4, 2), 8),
]
_MAX_OUTPUTS, _MAX_DEPTH, _MAX_OPS = 128, 32, 8000
_AMPLE = 32  # With so many scores, a thread multiplies about as well as in a plain contraction.
_LARGE = 1 << 25  # So many scores fill the largest buffer that WebGPU promises.


class Attentions:
    """Raises `Fault` unless the loops are attention, and nothing else wants their temporaries."""

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        if len(situation.uses) != 4 or not situation.is_safe or situation.options.float == "strict":
            raise Fault("it is not attention whose sums may be reordered")
        _, self._found = self._instantiate()
        scoring, weighing = self._found.scoring, self._found.weighing
        self._rows, self._batch = count_of(scoring.rows.axes), count_of(scoring.batch)
        self._keys = count_of(weighing.terms)
        keys, values = (
            is_along_terms(Accesses(c.loop), c.columns, c.terms) for c in (scoring, weighing)
        )
        self._sizes = (keys, values), count_of(scoring.terms), count_of(weighing.columns.axes)

    def _instantiate(self) -> tuple[ModuleOp, Attending]:
        module, block = self._situation.instantiate()
        for tree in [tree for loop in loops_in(block) for tree in inner_reductions(loop)]:
            serialize(tree)
        drop_unit_axes(module)
        found = attending_of(loops_in(block))
        arguments = dict[SSAValue, object](zip(block.args, self._situation.arguments, strict=True))
        temporaries = (arguments.get(each) for each in found.temporaries)
        if not all(isinstance(each, Array) and each.is_private for each in temporaries):
            raise Fault("its scores are used elsewhere too")
        read = [*find(found.scoring.loop, memref.LoadOp), *found.weighing.columns.loads]
        if self._situation.writes_any(found.weighing.loop, read):
            raise Fault("it writes an array that its products read")
        return module, found

    def shape(self, schedule: Attention) -> Shape:
        return Shape(schedule, *self._sizes)

    def _groups(self, schedule: Attention) -> int:
        return self._batch * -(-self._rows // self.shape(schedule).weights.span)

    def candidates(self, capacity: Capacity) -> list[Schedule]:
        """The largest tiles that leave work for every core."""
        gpu = capacity.profile
        found = [
            each
            for each in _SHAPES
            if self.fits(each, capacity)
            and self.shape(each).registers <= gpu.registers_in_thread
            and self.shape(each).bytes <= gpu.workgroup_bytes
        ]
        found.sort(key=lambda each: -min(self._groups(each), 2 * gpu.cores))
        return [*found]

    def worthwhile(self, capacity: Capacity) -> list[Schedule]:
        """A workgroup takes all the keys, so few rows of many keys are better done in parts.

        Small tiles pay only by what a mask lets them skip, or by the memory that they save.
        """
        cores, is_masked = capacity.profile.cores, bool(mask_of(self._found))
        is_large = self._batch * self._rows * self._keys >= _LARGE

        def pays(schedule: Schedule) -> bool:
            assert isinstance(schedule, Attention)
            is_full = 2 * self._rows > self.shape(schedule).weights.span
            is_quick = math.prod(schedule.scores) * (1 + is_masked) >= _AMPLE
            return is_full and self._groups(schedule) >= cores and (is_quick or is_large)

        return [*filter(pays, self.candidates(capacity))]

    def fits(self, schedule: Schedule, capacity: Capacity) -> bool:
        if not isinstance(schedule, Attention):
            return False
        (across, _), (keys, rows), depth = schedule.threads, schedule.scores, schedule.depth
        if not (0 < math.prod(schedule.threads) <= capacity.threads and 0 < depth <= _MAX_DEPTH):
            return False
        shape, found = self.shape(schedule), self._found
        ops = len(body_of(found.scoring.loop.body)), len(found.tail)
        return (
            0 < rows <= across  # So that there is a thread for each row.
            and keys > 0
            and keys % LANES == depth % LANES == across * keys % depth == 0
            and all(
                rows * n <= min(_MAX_OUTPUTS, _MAX_OPS // size)
                for n, size in zip((keys, shape.values.outputs), ops, strict=True)
            )
            and shape.bytes <= capacity.workgroup_bytes
        )

    def build(self, schedule: Schedule) -> ModuleOp:
        assert isinstance(schedule, Attention)
        module, found = self._instantiate()
        add_start_last(found.scoring)
        add_start_last(found.weighing)
        host, shape = Builder.before(found.scoring.loop), self.shape(schedule)
        loops, blocks = loops_in(host.block), self._groups(schedule) // self._batch
        is_masked = bool(mask_of(found))
        grid = [self._batch, blocks] if is_masked else [blocks, self._batch]
        kernel = kernel_on(host, [*grid, 1], math.prod(schedule.threads))
        block, batch = kernel.id("block_id", 0), kernel.id("block_id", 1)
        if is_masked:  # A causal mask leaves the last rows most to do, so they go first.
            block, batch = kernel.sub(blocks - 1, batch), block
        Kernel(kernel, found, shape, self._situation.lanes, block, batch).write()
        for loop in loops:
            replace(loop)
        return module
