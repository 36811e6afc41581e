"""CONTRIBUTING.md lists what an upgrade of xDSL must check."""

import ast
import re

from xdsl.parser import AffineParser, Parser
from xdsl.utils.mlir_lexer import MLIRLexer

from tools.paths import PYTHON_SOURCE

CONTRIBUTING = PYTHON_SOURCE.parent / "CONTRIBUTING.md"


def private_names():
    classes = Parser, AffineParser, MLIRLexer
    names = {name for kind in classes for name in (*dir(kind), *kind.__dataclass_fields__)}
    return {name for name in names if re.match("_[^_]", name)}


def test_the_list_of_xdsls_private_names_is_true():
    overridden, used = set(), set()
    for file in (PYTHON_SOURCE / "kernelpad").rglob("*.py"):
        if not re.search(r"[pP]arser|Lexer", text := file.read_text()):
            continue
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.ClassDef) and re.search("Parser|Lexer", node.name):
                overridden |= {f.name for f in node.body if isinstance(f, ast.FunctionDef)}
            elif isinstance(node, ast.Attribute):
                used.add(node.attr)
    rows = dict(re.findall(r"^\| (Overridden|Only used) \|(.*)", CONTRIBUTING.read_text(), re.M))
    listed = {row: set(re.findall(r"`(\w+)`", cell)) for row, cell in rows.items()}
    private = private_names()
    assert listed == {
        "Overridden": overridden & private,
        "Only used": (used - overridden) & private,
    }
