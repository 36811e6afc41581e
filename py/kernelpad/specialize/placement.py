"""Says where a launch's arrays lie in their device buffers, and which of them share a binding."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from xdsl.ir import SSAValue

from kernelpad.analysis.polynomial import Polynomial
from kernelpad.analysis.ranges import Array
from kernelpad.executable.layout import Layout
from kernelpad.executable.shaders import Shader
from kernelpad.executable.target import Limits
from kernelpad.ir.diagnostics import Fault, format_bytes
from kernelpad.ir.types import LANES, in_workgroup_space, layout_of, memref_type, row_axis
from kernelpad.legalize.plain import has_vectors
from kernelpad.legalize.variant import Placement
from kernelpad.specialize.scope import fixed

Group = frozenset[int]  # The positions of arguments that are bound as one.
_ASSUMED_BYTES = 1 << 20


def place(
    parameter: SSAValue, array: Array, layout: Layout | None, group: Group, is_moved: bool
) -> Placement:
    """What is known, and static in the type too, is built into the shader. The rest is passed.

    An array `is_moved` if it may be copied into a buffer with others.
    """
    type, view, shared = memref_type(parameter), array.view, None
    if in_workgroup_space(type):
        if (shared := fixed(array.length)) is None:
            raise Fault("workgroup memory needs a size that is known before the run. Fix its size.")
        layout = Layout.flat(shared)
    static_offset, static_strides = layout_of(type)
    distances = [_distance(layout, stride) for stride in view.strides]
    is_fixed = layout and static_offset is not None and view.offset.is_constant and not is_moved
    phase = None
    if (
        layout
        and has_vectors(parameter)
        and all(d is not None and not d % LANES for d in distances[: row_axis(type)])
    ):
        step = LANES if layout.pitch == layout.row else layout.row
        if (view.offset - view.offset.constant).divided_by(step) is not None:
            phase = (layout.lead + view.offset.constant % step) % LANES
    return Placement(
        min(group),
        layout.position(view.offset.constant) if layout and is_fixed else None,
        tuple(None if s is None else d for s, d in zip(static_strides, distances, strict=True)),
        phase,
        shared,
    )


def _distance(layout: Layout | None, stride: Polynomial) -> int | None:
    if (number := fixed(stride)) is None or layout is None:
        return number if number in (0, 1) else None
    return layout.distance(number)


def merged(groups: Sequence[Group], pairs: Iterable[tuple[int, int]]) -> list[Group]:
    """With the two arguments of each pair in one group."""
    homes = {at: group for group in groups for at in group}
    for a, b in pairs:
        homes |= dict.fromkeys(joined := homes[a] | homes[b], joined)
    return [*dict.fromkeys(homes.values())]


def packing(
    shader: Shader, widths: Mapping[int, int], layouts: Sequence[Layout | None], limits: Limits
) -> list[tuple[int, int]]:
    """The pairs to bind as one, if the shader has too many bindings: the smallest, written last."""
    most = limits.max_storage_buffers_per_shader_stage
    largest = limits.largest_buffer
    found = [
        (each.stored_on is not None, widths[at] * layout.size if layout else _ASSUMED_BYTES, at)
        for each in shader.bindings
        if (at := each.arguments[0]) >= 0
        for layout in [layouts[at]]
    ]
    count, total, pairs = len(found), sum(size for _, size, _ in found), list[tuple[int, int]]()
    for _ in range(len(shader.bindings) - most):
        options = [
            (a[0] or b[0], a[1] + b[1], a, b)
            for a, b in combinations(found, 2)
            if widths[a[2]] == widths[b[2]] and a[1] + b[1] <= largest
        ]
        if not options:
            raise Fault(
                f"this kernel needs {count} arrays of {format_bytes(total)} in all, which do not "
                f"fit this device's limit of {most} buffers of {format_bytes(largest)} each. "
                "Split the kernel."
            )
        is_written, size, a, b = min(options)
        found = [*(each for each in found if each not in (a, b)), (is_written, size, a[2])]
        pairs.append((a[2], b[2]))
    return pairs
