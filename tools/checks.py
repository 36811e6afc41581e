"""`build.py test`: the linters, the type checkers, then all tests."""

from concurrent.futures import ThreadPoolExecutor

from tools import environment, system
from tools.environment import run_node_tool, run_python
from tools.paths import DIST

WORKERS = 3  # One more than CI's cores, since tests in a browser often wait.


def run_all(*, with_models: bool, is_thorough: bool) -> None:
    system.require_test_programs()
    environment.prepare("site", "test", *["models"] * with_models)
    run_python("-m", "ruff", "check")
    run_python("-m", "ruff", "format", "--check")
    run_node_tool("biome", "check", "--error-on-warnings")
    run_node_tool("tsc")
    run_node_tool("tsc", "--project", "web/src/service-worker")
    with ThreadPoolExecutor() as beside:
        # The build fills the caches, so that pytest's workers do not each do that.
        built = beside.submit(run_python, "-m", "tools.site", DIST)
        run_python("-m", "pyright")
        built.result()
    left_out = ["not models"] * (not with_models) + ["not thorough"] * (not is_thorough)
    chosen = ["-m", " and ".join(left_out)]
    run_python("-m", "pytest", "--numprocesses", str(WORKERS), "--dist", "loadfile", *chosen)
