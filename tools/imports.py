"""Reads import statements without running them."""

import ast
from collections.abc import Container, Iterable, Iterator
from pathlib import Path


def module_file(name: str, folders: Iterable[Path]) -> Path | None:
    stem = name.replace(".", "/")
    candidates = (folder / f"{stem}{end}" for folder in folders for end in (".py", "/__init__.py"))
    return next((file for file in candidates if file.is_file()), None)


def imported_names(file: Path, root: Path, *, nested: bool = True) -> Iterator[str]:
    """Every dotted name that may be a module which `file` imports; if `nested`, at any depth."""
    package = file.relative_to(root).parts[:-1]
    tree = ast.parse(file.read_bytes(), file)
    for node in ast.walk(tree) if nested else tree.body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = package[: len(package) + 1 - node.level] if node.level else ()
            module = ".".join([*parent, *filter(None, [node.module])])
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)


def reachable(
    names: Iterable[str], package: Path, registries: Container[str], unused: tuple[str, ...]
) -> set[Path]:
    """The files of `package` that `names` can lead to, less what `registries` import on demand
    and what only the `unused` modules lead to."""
    root = package.parent
    found: set[Path] = set()
    waiting = list(names)
    seen: set[str] = set()
    while waiting:
        if (name := waiting.pop()) in seen or name.startswith(unused):
            continue
        seen.add(name)
        if "." in name:
            waiting.append(name.rpartition(".")[0])
        if (file := module_file(name, [root])) and file.is_relative_to(package):
            found.add(file)
            waiting += imported_names(file, root, nested=name not in registries)
    return found
