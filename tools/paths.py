"""Where things are in the repository."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / ".cache"
DIST = ROOT / "dist"
NODE_MODULES = ROOT / "node_modules"
PYTHON_SOURCE = ROOT / "py"
STATIC = ROOT / "static"
TOOLS = ROOT / "tools"
VENV = ROOT / ".venv"
WEB = ROOT / "web"
STYLE = PYTHON_SOURCE / "kernelpad/display/style.js"
