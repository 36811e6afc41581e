#!/usr/bin/env python3
"""Build, serve and test Kernelpad. Each command sets up what it needs in .venv and node_modules."""

import argparse
import runpy
import subprocess
import sys
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("Kernelpad needs Python 3.11 or newer.")

from tools import checks, environment
from tools.paths import DIST, PYTHON_SOURCE


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    build = commands.add_parser("build", help="build the static site")
    serve = commands.add_parser("serve", help="build the site and serve it on 127.0.0.1")
    for command in (build, serve):
        command.add_argument("--out", type=Path, default=DIST, help="folder (default: dist)")
    serve.add_argument("--port", type=int, default=8000)
    test = commands.add_parser("test", help="run the linters, the type checkers and the tests")
    test.add_argument("--models", action="store_true", help="also download and test GPT-2 (549 MB)")
    test.add_argument("--thorough", action="store_true", help="also run the longest tests")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    if arguments.command == "test":
        checks.run_all(with_models=arguments.models, is_thorough=arguments.thorough)
        return
    environment.prepare("site")
    environment.run_python("-m", "tools.site", arguments.out.resolve())
    if arguments.command == "serve":
        # By path, because the package and what it depends on need not be installed.
        server = runpy.run_path(str(PYTHON_SOURCE / "kernelpad/server.py"))
        server["serve"](arguments.port, arguments.out)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
    except KeyboardInterrupt:
        sys.exit(130)
