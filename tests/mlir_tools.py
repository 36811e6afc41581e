"""MLIR's own programs, as an oracle."""

import subprocess
from pathlib import Path

from tools.system import MLIR_OPT, MLIR_RUNNER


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
    return pipe([program, "--entry-point-result=void", f"--shared-libs={libraries}"], text)
