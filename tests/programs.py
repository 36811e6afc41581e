"""The programs under `programs/`, which say in CHECK comments what they must print."""

import re
from pathlib import Path

FOLDER = Path(__file__).with_name("programs")
EXAMPLES = sorted(Path(__file__).parents[1].glob("static/examples/*.mlir"))
PROGRAMS = sorted(FOLDER.glob("*/*.mlir"))


def name_of(path):
    return f"{path.parent.name}/{path.stem}"


def check_output(source, output):
    """Each CHECK must match whole words, in order, whatever the white space between them."""
    checks = re.findall(r"// CHECK: (.*)", source)
    assert checks
    rest = " ".join(output.split())
    for check in checks:
        wanted = " ".join(check.split())
        match = re.search(rf"(?<![\w.-]){re.escape(wanted)}(?![\w.])", rest)
        assert match, f"expected {wanted!r} in {rest!r}"
        rest = rest[match.end() :]
