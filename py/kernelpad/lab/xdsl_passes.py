"""Which of xDSL's passes keep the results of our programs. tests/lab/test_offers.py runs each."""

from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from kernelpad.analysis.trips import is_unsigned, static_count
from kernelpad.ir.builder import children, find
from kernelpad.ir.diagnostics import error
from kernelpad.ir.limits import MAX_UNROLLED

OFFERED = {
    "canonicalize": "Folds constants and identities, and removes trivial loops and dead ops.",
    "cse": "Merges ops that compute the same value, and loads with no store between them.",
    "dce": "Removes ops whose results nothing uses.",
    "licm": "Moves what is the same in every iteration out of each scf.for.",
    "control-flow-hoist": "Moves the ops of an if before it, if all are safe to run anyway.",
    "scf-for-loop-flatten": "Makes one loop of an scf.for over tiles and the one over their "
    "points.",
    "scf-for-loop-unroll": "Unrolls every scf.for whose bounds are constants, whole.",
    "lift-arith-to-linalg": "Rewrites sums, differences and products of float tensors as linalg "
    "ops.",
    "empty-tensor-to-alloc-tensor": "Rewrites tensor.empty as bufferization.alloc_tensor.",
}
REFUSED = {
    "arith-add-fastmath": "it changes answers, by making promises about floats that may be false",
    "convert-linalg-to-loops": "it fails on tensors and on some named ops. Use linalg-to-loops",
    "convert-scf-to-cf": "it leaves branches in regions that cannot hold them",
    "convert-stencil-to-ll-mlir": "it indexes outside its subviews. Use lower-stencil",
    "linalg-generalize-named-ops": "it fails on some named ops. Use generalize",
    "mlir-opt": "it would run another program. Pipe that program's output to Kernelpad",
    "scf-for-loop-range-folding": "the bounds that it computes may wrap, which changes the count",
    "scf-parallel-loop-tiling": "it skips points if a step is not 1, and drops reductions. Use "
    "tile",
    "shape-inference": "it gives some stencils bounds that do not verify. Use lower-stencil",
    "stencil-inlining": "it loses values that a stencil takes from outside. Use lower-stencil",
}
CLEAN_UPS = ("canonicalize", "licm", "control-flow-hoist")  # They move loops, but build no nest.
_READ_BOUNDS = ("canonicalize", "scf-for-loop-flatten", "scf-for-loop-unroll")


def check_fit(name: str, module: ModuleOp) -> None:
    """Refuses the programs that an offered pass would get wrong, or never finish."""
    for loop in find(module, scf.ForOp) if name in _READ_BOUNDS else ():
        if is_unsigned(loop):
            raise error(loop, f"{name} is refused: it takes this loop's unsigned bounds as signed.")
        if name == "scf-for-loop-unroll" and _unrolled(loop) > MAX_UNROLLED:
            raise error(
                loop,
                f"{name} is refused: this loop would pass the limit of {MAX_UNROLLED:,} ops. "
                "Use unroll, with a factor.",
            )


def _unrolled(op: Operation) -> int:
    copies = isinstance(op, scf.ForOp) and static_count(op)
    return 1 + (copies or 1) * sum(map(_unrolled, children(op)))
