"""MLIR's own programs, as an oracle."""

import platform
import subprocess
from pathlib import Path

from tools.system import MLIR_OPT, MLIR_RUNNER

TO_LLVM = """
    --convert-elementwise-to-linalg --empty-tensor-to-alloc-tensor
    --one-shot-bufferize=bufferize-function-boundaries --convert-bufferization-to-memref
    --scf-forall-to-for --convert-linalg-to-loops --lower-vector-mask
    --lower-vector-multi-reduction --convert-vector-to-scf --expand-strided-metadata --lower-affine
    --convert-complex-to-standard
    --arith-expand --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm
    --reconcile-unrealized-casts
""".split()  # noqa: SIM905


def pipe(command, text):
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def mlir_opt(flags, text):
    return pipe([MLIR_OPT.require(), *flags], text)


def mlir_runner(text):
    program = Path(MLIR_RUNNER.require()).resolve()
    found = (next(program.parents[1].glob(f"lib/libmlir_{c}runner_utils.*")) for c in ("", "c_"))
    libraries = ",".join(map(str, found))
    options = ["--entry-point-result=void", f"--shared-libs={libraries}"]
    if platform.machine() == "x86_64":  # These convert to bf16 without subnormals.
        options.append("--mattr=-avx512bf16,-avxneconvert")
    return pipe([program, *options], text)
