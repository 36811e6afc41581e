"""`build.py test`: the linters, the type checkers, then all tests."""

from tools import environment, system
from tools.environment import run_node_tool, run_python


def run_all() -> None:
    system.require_test_programs()
    environment.prepare("site", "test")
    run_python("-m", "ruff", "check")
    run_python("-m", "ruff", "format", "--check")
    run_node_tool("biome", "check", "--error-on-warnings")
    run_node_tool("tsc")
    run_node_tool("tsc", "--project", "web/src/service-worker")
    run_python("-m", "pyright")
    run_python("-m", "pytest")
