"""Puts the built site into the wheel, as `kernelpad/site`."""

import os
import subprocess
import sys
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import (  # pyright: ignore[reportMissingImports]
    BuildHookInterface,
)


class SiteHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        self.site = tempfile.TemporaryDirectory()
        # pip isolates its build through PYTHONPATH, which would hide .venv's packages from .venv.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        command = [sys.executable, "build.py", "build", "--out", self.site.name]
        subprocess.run(command, cwd=self.root, env=environment, check=True)
        build_data["force_include"][self.site.name] = "kernelpad/site"
