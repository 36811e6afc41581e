"""The programs that these tests run."""

from pathlib import Path

COUNT, ENDLESS, SQUARES = (
    Path(__file__).with_name(f"{name}.mlir").read_text() for name in ("count", "endless", "squares")
)
