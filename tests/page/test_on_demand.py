"""The page downloads the rarer readers when one is imported, so other programs must import none."""

import subprocess
import sys
from pathlib import Path

from tools.paths import PYTHON_SOURCE, STATIC
from tools.python_bundle import on_demand_files

USE = """
import sys
import kernelpad, kernelpad.page.door, kernelpad.page.live, kernelpad.course.marking

for path in sys.argv[1:]:
    kernelpad.compile(open(path, encoding="utf-8").read()).run(check="softmax" in path)
print(*(m.__file__ for name, m in sys.modules.items() if name.startswith("kernelpad.")), sep="\\n")
"""


def test_programs_in_the_usual_dialects_load_none():
    names = ("heat", "add", "matmul", "kernel", "softmax")
    paths = [next(STATIC.glob(f"examples/??-{name}.mlir")) for name in names]
    found = subprocess.check_output(
        [sys.executable, "-c", USE, *paths], cwd=PYTHON_SOURCE, text=True
    )
    loaded = [Path(line) for line in found.splitlines()]
    assert len(loaded) > 100
    assert PYTHON_SOURCE / "kernelpad/frameworks/__init__.py" in on_demand_files()
    assert not on_demand_files() & set(loaded)
