"""The legalizing passes, in order. They work on copies, for a kernel may have many variants."""

from collections.abc import Iterator, Sequence
from functools import partial

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Block
from xdsl.rewriter import Rewriter

from kernelpad.ir.builder import Builder
from kernelpad.ir.dialects.gpu_launch import FuncOp
from kernelpad.ir.launches import launches_in
from kernelpad.ir.passes import Observer, Pass
from kernelpad.ir.unit import Options, Unit
from kernelpad.legalize import narrow, strict
from kernelpad.legalize.arithmetic import legalize_arithmetic
from kernelpad.legalize.atomics import generalize_atomics
from kernelpad.legalize.barriers import order_storage
from kernelpad.legalize.choices import resolve_choices
from kernelpad.legalize.collectives import expand_collectives
from kernelpad.legalize.endless import bound_loops, check_steps
from kernelpad.legalize.expand import expand_copies
from kernelpad.legalize.faults import check_faults
from kernelpad.legalize.geometry import fit_geometry
from kernelpad.legalize.jam import jam_threads
from kernelpad.legalize.kernel import Kernel
from kernelpad.legalize.loops import expand_odd_loops
from kernelpad.legalize.memory import flatten_memory
from kernelpad.legalize.messages import log_messages
from kernelpad.legalize.nesting import limit_nesting
from kernelpad.legalize.overflow import check_overflow
from kernelpad.legalize.plain import plain_variant
from kernelpad.legalize.storage import choose_storage
from kernelpad.legalize.subgroups import check_subgroups
from kernelpad.legalize.uniformity import make_barriers_uniform
from kernelpad.legalize.variant import Variant
from kernelpad.legalize.watch import watch_loops

PASSES: list[Pass[Kernel]] = [
    Pass(
        "check-faults",
        check_faults,
        "Has an access or a division report a fault, where a launch cannot rule one out.",
    ),
    Pass("expand-copies", expand_copies, "Writes each copy of an array inside a kernel as loops."),
    Pass(
        "log-messages",
        log_messages,
        "Has prints and failed assertions append to a log that the host reads.",
    ),
    Pass(
        "expand-collectives",
        expand_collectives,
        "Runs shuffles and reductions through workgroup memory, at the width that they name.",
    ),
    Pass(
        "generalize-atomics",
        generalize_atomics,
        "Spells out the arithmetic of the atomic updates that are not on i32.",
    ),
    Pass(
        "check-steps",
        check_steps,
        "Has a loop report a step that is not positive, for a launch that may have one.",
    ),
    Pass(
        "choose-storage",
        choose_storage,
        "Notes which buffers pack narrow elements into words, and whether shader-f16 will do.",
    ),
    *narrow.PASSES,
    Pass(
        "expand-loops",
        expand_odd_loops,
        "Makes a while loop of each loop that counts in a type that WGSL lacks.",
    ),
    Pass(
        "resolve-choices",
        resolve_choices,
        "Carries a number in place of each chosen or swapped memref, for WGSL has no such values.",
    ),
    Pass(
        "fit-geometry",
        fit_geometry,
        "Builds in the block size, and rebuilds the ids of a launch that cannot run as it is.",
    ),
    Pass(
        "flatten-memory",
        flatten_memory,
        "Makes each allocation one flat array, of vec4s where aligned, and each access one index.",
    ),
    Pass(
        "check-subgroups",
        check_subgroups,
        "Has a kernel that shuffles in the device's own subgroups check their size and order.",
    ),
    Pass(
        "check-overflow",
        check_overflow,
        "Has index arithmetic report an overflow, for a launch that cannot be proved to have none.",
    ),
    Pass(
        "limit-nesting",
        limit_nesting,
        "Runs the arms of very deeply nested branches in turn, each under a flag.",
    ),
    Pass(
        "make-barriers-uniform",
        make_barriers_uniform,
        "Lifts barriers out of branches that depend on the thread, and guards the work instead.",
    ),
    Pass(
        "bound-loops",
        bound_loops,
        "Has a launched kernel's while loops count their turns, and give up at a limit.",
    ),
    Pass(
        "jam-threads",
        jam_threads,
        "Has an invocation run several threads from barrier to barrier, if a block is too large.",
    ),
    Pass(
        "watch-loops",
        watch_loops,
        "Has loops report an early end, on the one software driver that cuts long loops short.",
    ),
    Pass(
        "legalize-arithmetic",
        legalize_arithmetic,
        "Rewrites what WGSL cannot compute or rejects, then folds constants and removes dead code.",
    ),
    *strict.PASSES,
    Pass(
        "order-storage", order_storage, "Makes barriers order buffer accesses where that matters."
    ),
]


def legalize(
    wanted: Sequence[tuple[FuncOp, Variant]], options: Options, observe: Observer | None = None
) -> list[Kernel]:
    kernels = [Kernel(function.clone(), variant, options) for function, variant in wanted]
    module = ModuleOp([])
    _hold(module, kernels)
    if observe:
        observe("legalize", _EXTRACT.name, _EXTRACT.summary, module)
    for step in PASSES:
        for kernel in kernels:
            step.run(kernel)
        if observe:
            observe("legalize", step.name, step.summary, module)
    return kernels


def _hold(module: ModuleOp, kernels: Sequence[Kernel]) -> None:
    if kernels:
        builder = Builder(module.body.block, kernels[0].function)
        block = Block([kernel.function for kernel in kernels])
        builder.op("gpu.module", (), (), [block], sym_name=StringAttr("kernels"))


def _extract_kernels(unit: Unit) -> None:
    """Leaves only the kernels in the module, each in its plain variant."""
    if unit.kernels is None:
        unit.kernels = [
            Kernel(function.clone(), plain_variant(function, sites), unit.options)
            for function, sites in launches_in(unit.module).items()
        ]
        for op in list(unit.module.ops):
            Rewriter.erase_op(op)
        unit.module.attributes.clear()
        _hold(unit.module, unit.kernels)


_EXTRACT = Pass(
    "extract-kernels",
    _extract_kernels,
    "Sets the kernels apart from the host code, which the runtime will interpret.",
)


def every_pass() -> Iterator[Pass[Unit]]:
    def on_each_kernel(step: Pass[Kernel], unit: Unit) -> None:
        _extract_kernels(unit)
        for kernel in unit.kernels or ():
            step.run(kernel)

    yield _EXTRACT
    for step in PASSES:
        yield Pass(step.name, partial(on_each_kernel, step), step.summary)
