"""Runs inside Pyodide, and replaces source files under /mount by their bytecode.

With /mount/imports.txt, only the files that importing those modules loads: bytecode starts several
times faster than source, but is a larger download.
"""

import sys

ROOT = "/mount"
SITE_PACKAGES = f"{ROOT}/lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
PLAIN_DECORATORS = {
    *("property", "staticmethod", "classmethod", "abstractmethod", "overload"),
    *("cache", "cached_property", "contextmanager"),
}
UNCHECKED = b"\x01" + bytes(11)  # The rest of a header that names no source (PEP 552).


def loaded_files(modules: list[str]) -> list[str]:
    sys.dont_write_bytecode = True
    sys.path.append(SITE_PACKAGES)
    for name in modules:
        __import__(name)
    files = (getattr(module, "__file__", None) or "" for module in list(sys.modules.values()))
    zipped = f"/lib/python{sys.version_info.major}{sys.version_info.minor}.zip"
    return [file.replace(zipped, SITE_PACKAGES.removesuffix("/site-packages")) for file in files]


def bytecode(source: bytes, name: str, is_ours: bool) -> bytes:
    import ast
    import marshal
    from importlib.util import MAGIC_NUMBER

    tree = ast.parse(source, name)
    for node in ast.walk(tree) if is_ours else ():
        # Only decorators read a function's annotations and docstring, a fifth of its bytecode.
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and all(
            ast.unparse(each) in PLAIN_DECORATORS for each in node.decorator_list
        ):
            node.returns = None
            for argument in ast.walk(node.args):
                if isinstance(argument, ast.arg):
                    argument.annotation = None
            if ast.get_docstring(node) is not None:
                node.body[0] = ast.copy_location(ast.Pass(), node.body[0])
    code = compile(tree, name, "exec", dont_inherit=True, optimize=0 if is_ours else 2)
    return MAGIC_NUMBER + UNCHECKED + marshal.dumps(code)


def main() -> None:
    from pathlib import Path

    if (imports := Path(ROOT, "imports.txt")).exists():
        files = {Path(file) for file in loaded_files(imports.read_text().split())}
        imports.unlink()
    else:
        files = set(Path(ROOT).rglob("*.py"))

    for file in sorted(files):
        if file.suffix == ".py" and file.is_relative_to(ROOT) and file.exists():
            # xDSL and Kernelpad rely on their assertions, and on their classes' annotations.
            is_ours = not {"xdsl", "kernelpad"}.isdisjoint(file.parts)
            name = str(file).removeprefix(ROOT)
            Path(f"{file}c").write_bytes(bytecode(file.read_bytes(), name, is_ours))
            file.unlink()


main()
