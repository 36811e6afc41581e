"""What a schedule is chosen from: the nests, the arrays, the sizes and the device."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, cast

from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import MemRefType, ModuleOp, NoneAttr, StridedLayoutAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from kernelpad.analysis.trips import counters_of, static_range
from kernelpad.ir.builder import Builder, Index, find, named, walk
from kernelpad.ir.dialects.dispatch import NestOp
from kernelpad.ir.simplify import simplify
from kernelpad.ir.types import dense_strides
from kernelpad.ir.unit import Options
from kernelpad.schedule.map.choose import lane_types
from kernelpad.schedule.nests import unflatten
from kernelpad.schedule.profiles import Profile
from kernelpad.schedule.schedules import Schedule

Axes = dict[SSAValue, range]  # Counters that are walked as one, the last fastest.
_TELLING = re.compile(r"arith\.\w+f|math\.\w+|memref\.(load|store)|gpu\.launch_func")


@dataclass(frozen=True)
class Capacity:
    """The device, as far as a schedule depends on it."""

    threads: int  # The most in a workgroup.
    workgroup_bytes: int
    subgroup_size: int  # 0 unless it has subgroups of one size, made of consecutive threads.
    profile: Profile


@dataclass(frozen=True)
class Array:
    element: Attribute
    allocation: int  # Equal for arrays that may overlap.
    offset: int | None
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    is_padded: bool  # Whether its rows may lie further apart on the device than its strides say.
    is_private: bool  # Whether nothing but these nests ever sees it.

    @property
    def is_contiguous(self) -> bool:
        return not self.is_padded and self.strides == dense_strides(self.sizes)

    @property
    def flat(self) -> "Array":
        """Of one that is contiguous."""
        return replace(self, sizes=(math.prod(self.sizes),), strides=(1,))

    @property
    def type(self) -> MemRefType:
        is_plain = self.offset == 0 and self.strides == dense_strides(self.sizes)
        layout = NoneAttr() if is_plain else StridedLayoutAttr(self.strides, self.offset)
        return MemRefType(self.element, self.sizes, layout)


@dataclass(frozen=True)
class Fixed:
    """An index that is built into the kernel."""

    value: int


@dataclass(frozen=True)
class Situation:
    """Nests that run in turn. Each input of each is an argument's number, or fixed."""

    uses: tuple[tuple[NestOp, tuple[int | Fixed, ...]], ...]
    arguments: tuple[Array | Attribute, ...]
    options: Options
    # Proved to have no fault. Only then may a schedule read past an edge, as vectors and tiles do.
    is_safe: bool

    @property
    def lanes(self) -> tuple[str, ...]:
        return lane_types(self.options) if self.is_safe else ()

    def instantiate(self) -> tuple[ModuleOp, Block]:
        """A module of one function, which runs their loops with every size static."""
        types = [each.type if isinstance(each, Array) else each for each in self.arguments]
        first = self.uses[0][0]
        builder = Builder(Block(arg_types=types), first)
        for nest, inputs in self.uses:
            mapping: dict[SSAValue, SSAValue] = {}
            for argument, input in zip(nest.body.block.args, inputs, strict=True):
                if isinstance(input, Fixed):
                    mapping[argument] = builder.constant(input.value)
                else:
                    mapping[argument] = named(builder.block.args[input], argument.name_hint)
            for op in nest.body.ops:
                builder.keep(op.clone(mapping))
        module = ModuleOp([function_of(builder, first.sym_name.data)])
        simplify(module)
        return module, builder.block

    def writes_any(self, loop: scf.ParallelOp, loads: Iterable[memref.LoadOp]) -> bool:
        """Whether a loop of an instance may store to an array that one of these reads."""
        arrays = zip(cast(Block, loop.parent).args, self.arguments, strict=True)
        homes: dict[SSAValue, int] = {
            value: array.allocation for value, array in arrays if isinstance(array, Array)
        }
        written = {homes.get(op.memref) for op in find(loop, memref.StoreOp)}
        return any(homes.get(op.memref) in written for op in loads)

    def fingerprint(self) -> str:
        arrays = [each for each in self.arguments if isinstance(each, Array)]
        ops = walk(self.instantiate()[0])
        bounds = [count_of(axes_of(op)) for op in ops if isinstance(op, scf.ParallelOp | scf.ForOp)]
        return fingerprint(arrays, bounds, ops, [1] * len(self.uses), self.options)


def fingerprint(
    arrays: Iterable[Array],
    bounds: Sequence[int],
    ops: Iterable[Operation],
    kind: Sequence[object],
    options: Options,
) -> str:
    """The same for the same work, whatever the program calls its values or puts around it.

    Tunings are stored under it, so it takes in only what later releases can keep the same: the
    arrays, the bounds, and how many of each float op, load and store the loops hold.
    """
    names = Counter(op.name for op in ops if _TELLING.fullmatch(op.name))
    shapes = sorted((str(array.element), array.sizes) for array in arrays)
    parts = [shapes, bounds, sorted(names.items()), kind, options.float, options.f64]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


class Problem(Protocol):
    """One kind of schedule, for one situation that it suits."""

    def candidates(self, capacity: Capacity) -> Sequence[Schedule]:
        """Those that fit the device, the most promising first."""
        ...

    def fits(self, schedule: Schedule, capacity: Capacity) -> bool: ...

    def worthwhile(self, capacity: Capacity) -> Iterable[Schedule]:
        """Those candidates that the cost model expects to beat the default on a real GPU."""
        ...

    def build(self, schedule: Schedule) -> ModuleOp:
        """Its first function takes the situation's arguments, and makes launches."""
        ...


def function_of(body: Builder, name: str) -> func.FuncOp:
    body.op("func.return")
    function = func.FuncOp(name, (body.block.arg_types, []), Region(body.block))
    function.location = body.origin.location
    return function


def loops_in(block: Block) -> list[scf.ParallelOp]:
    return [op for op in block.ops if isinstance(op, scf.ParallelOp)]


def axes_of(loop: scf.ParallelOp | scf.ForOp) -> Axes:
    """Empty unless the bounds are constants and the steps 1."""
    axes = {counter: static_range(counter) for counter in counters_of(loop)}
    is_plain = all(values is not None and values.step == 1 for values in axes.values())
    return cast(Axes, axes) if is_plain else {}


def drop_unit_axes(root: Operation) -> None:
    """Puts a constant for each counter of one value, so that no row seems to end with it."""
    for loop in (op for op in walk(root) if isinstance(op, scf.ParallelOp | scf.ForOp)):
        for counter, run in axes_of(loop).items():
            if len(run) == 1:
                counter.replace_all_uses_with(Builder.before(loop).constant(run[0], counter.type))


def count_of(axes: Axes) -> int:
    return math.prod(map(len, axes.values()))


def counters_at(
    builder: Builder, axes: Axes, position: Index, width: int = 1
) -> dict[SSAValue, SSAValue]:
    """Of the point `position * width` along the axes."""
    counts = [len(each) for each in axes.values()]
    if not counts:
        return {}
    parts: list[Index] = [
        *unflatten(builder, builder.value(position), [*counts[:-1], counts[-1] // width])
    ]
    parts[-1] = builder.mul(parts[-1], width)
    pairs = zip(axes.items(), parts, strict=True)
    return {c: builder.value(builder.add(part, run.start)) for (c, run), part in pairs}
