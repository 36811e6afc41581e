"""Runs a user's Python, and finds the passes and dialects in it. Nothing else runs their code."""

import inspect
import linecache
import os
import sys
import traceback
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import cast
from zlib import crc32

from xdsl.ir import Attribute, Dialect, Operation
from xdsl.passes import ModulePass

from kernelpad.ir.diagnostics import KernelpadError, sentence
from kernelpad.ir.dialects.registry import DIALECTS, op_named
from kernelpad.lab.errors import PipelineError
from kernelpad.lab.offers import pass_names
from kernelpad.lab.xdsl_passes import REFUSED
from kernelpad.read.parser import Extension


@dataclass(frozen=True)
class Plugin:
    name: str  # Of its file.
    text: str
    folder: Path | None = None  # Whose modules it may import.

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> "Plugin":
        name, data = os.fspath(path), Path(path).read_bytes()
        try:
            return cls(name, decode_source(data), Path(path).resolve().parent)
        except (SyntaxError, UnicodeDecodeError):
            raise PipelineError("python", "it is not UTF-8 text.", file=name) from None


@dataclass
class Loaded:
    passes: dict[str, type[ModulePass]] = field(default_factory=dict)
    extension: Extension = field(default_factory=Extension)
    files: set[str] = field(default_factory=set)


def load(plugins: Iterable[Plugin]) -> Loaded:
    loaded, imported = Loaded(), set[Path]()
    for plugin in plugins:
        if plugin.folder and Path(plugin.name).resolve() in imported:
            continue  # Run again, it would make classes that its importer's patterns do not match.
        loaded.files.add(plugin.name)
        with blaming_python(loaded.files), _importing_from(plugin.folder):
            modules = _with_neighbours(_execute(plugin), plugin.folder)
            loaded.files.update(str(module.__file__) for module in modules)
            imported.update(Path(str(module.__file__)).resolve() for module in modules[1:])
            for module in reversed(modules):
                for member in list(vars(module).values()):
                    _register(member, module.__name__, loaded)
    return loaded


@contextmanager
def _importing_from(folder: Path | None) -> Iterator[None]:
    """It comes last, so that no file there stands in for a library."""
    added = [str(folder)] if folder and str(folder) not in sys.path else []
    sys.path += added
    try:
        yield
    finally:
        sys.path[:] = [each for each in sys.path if each not in added]


def _with_neighbours(plugin: ModuleType, folder: Path | None) -> list[ModuleType]:
    """With the modules from its folder that it has imported, or imported anything from."""
    found = [plugin]
    for module in found if folder else ():
        for member in list(vars(module).values()):
            other = member if inspect.ismodule(member) else None
            if inspect.isclass(member) or inspect.isfunction(member):
                other = sys.modules.get(member.__module__)
            if other and other not in found and _is_in(other, cast(Path, folder)):
                found.append(other)
    return found


def _is_in(module: ModuleType, folder: Path) -> bool:
    package, file = module.__name__.partition(".")[0], getattr(module, "__file__", None)
    if not file or package in ("kernelpad", "xdsl"):
        return False
    path = Path(file).resolve()
    return path == folder / f"{package}.py" or path.is_relative_to(folder / package)


def _execute(plugin: Plugin) -> ModuleType:
    """As an import would, for dataclasses and IRDL look a class's module up by its name."""
    module = ModuleType(f"plugin_{crc32(plugin.name.encode(errors='replace')):x}")
    module.__file__ = plugin.name
    sys.modules[module.__name__] = module
    linecache.cache[plugin.name] = len(plugin.text), None, plugin.text.splitlines(True), plugin.name
    exec(compile(plugin.text, plugin.name, "exec", dont_inherit=True), vars(module))
    return module


def _register(member: object, home: str, loaded: Loaded) -> None:
    if isinstance(member, Dialect):
        for kind in (*member.operations, *member.attributes):
            is_theirs = kind.__module__.startswith("xdsl.") and member.name in DIALECTS
            if not is_theirs:  # Tutorials import `Arith` and the like, which we have.
                _extend(kind, loaded.extension)
                loaded.extension.dialects[member.name] = member
    elif not inspect.isclass(member) or not isinstance(getattr(member, "name", None), str):
        return
    elif issubclass(member, ModulePass):
        is_known = member.name in (*pass_names(), *REFUSED)
        is_imported = member.__module__.startswith(("xdsl.", "kernelpad."))
        if not inspect.isabstract(member) and not (is_known and is_imported):
            loaded.passes[member.name] = member
    elif member.__module__ == home and issubclass(member, Operation | Attribute):
        _extend(member, loaded.extension)


def _extend(kind: type[Operation] | type[Attribute], extension: Extension) -> None:
    if not issubclass(kind, Operation):
        extension.attributes[kind.name] = kind
    elif not _is_known(kind):
        extension.ops[kind.name] = kind


def _is_known(kind: type[Operation]) -> bool:
    """True for xDSL's class of an op that we have, and for a subclass that adds helpers to it."""
    bases = (base for base in kind.__mro__ if base.__module__.startswith(("xdsl.", "kernelpad.")))
    return bool(op_named(kind.name)) and any(vars(base).get("name") == kind.name for base in bases)


@contextmanager
def blaming_python(files: Collection[str], doer: str = "") -> Iterator[None]:
    """Gives an exception the last line of these files that it passed through."""
    try:
        yield
    except (KernelpadError, BrokenPipeError):
        raise
    except (Exception, SystemExit) as failure:
        raise python_error(failure, files, doer) from failure


def python_error(failure: BaseException, files: Collection[str], doer: str = "") -> PipelineError:
    what = f"{doer} raised {type(failure).__name__}" if doer else type(failure).__name__
    if isinstance(failure, SyntaxError) and failure.filename in files:
        place = failure.lineno, failure.offset, failure.filename
        return PipelineError("python", sentence(f"{what}: {failure.msg}"), *place)
    reason = str(failure).strip()  # xDSL's notes, which print the whole module, are left out.
    message = sentence(f"{what}: {reason}" if reason else what)
    frames = [f for f in traceback.extract_tb(failure.__traceback__) if f.filename in files]
    if not frames:
        return PipelineError("pipeline", message)
    return PipelineError(
        "python", message, frames[-1].lineno, (frames[-1].colno or 0) + 1, frames[-1].filename
    )
