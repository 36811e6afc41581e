"""Packs Python for the browser: Pyodide itself, and archives that unpack at its file system's root.

The archives are separate so that NumPy and the rarer readers can come later, and so that a change
to Kernelpad rebuilds and downloads again only its own.
"""

import gzip
import io
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from tools.cache import cached, digest
from tools.environment import pip, requirements, run
from tools.imports import imported_names, module_file, reachable
from tools.paths import NODE_MODULES, PYTHON_SOURCE, TOOLS

PYODIDE = NODE_MODULES / "pyodide"
PYODIDE_INFO = json.loads((PYODIDE / "pyodide-lock.json").read_text(encoding="utf-8"))["info"]
PYTHON_VERSION = PYODIDE_INFO["python"].rpartition(".")[0]
STANDARD_LIBRARY = f"lib/python{PYTHON_VERSION}"
SITE_PACKAGES = f"{STANDARD_LIBRARY}/site-packages"
RECIPE = [
    PYODIDE / "package.json",
    *(TOOLS / name for name in ("python_bundle.py", "imports.py", "precompile.py", "pyodide.mjs")),
]

NATIVE_ONLY = [
    "__main__.py",
    "api",
    "benchmark",  # Its page brings it: see tools/benchmark.py.
    "blame.py",
    "cli",
    "jax_stages.py",
    "runtime/files.py",
    "link.py",
    "notebook.py",
    "executable/markup.py",
    "server.py",
    "calls/local.py",
    "calls/reruns.py",
    "calls/warm.py",
    "runtime/local_device.py",
    "runtime/native.py",
    "runtime/native_calls.py",
    "runtime/native_timers.py",
    "runtime/resident.py",
    "runtime/tunings.py",
    "runtime/wasm_native.py",
    "runtime/write_back.py",
    "site",
]

# Files and folders that the page fetches, with the parts of xDSL that only they use, when one is
# first imported. So a wrong entry costs a download, and breaks nothing.
ON_DEMAND = re.compile(
    "/(?:frameworks|stablehlo|chlo|tosa|tm_tensor|iree|complex|algorithms|export)"
)
# These come with all the rest of xDSL, when a pipeline is first used.
LAB = re.compile("/(?:lab/|compare/|page/comparing|course/rewrites)")
# What these hold besides Python is text that an export embeds. It comes on demand too.
EMBEDDED = ["display", "export"]
OP_NAMES = Path("kernelpad/ir/dialects/names.py")

# Networks, processes, terminals and developers' tools, of no use to a compiler in a worker.
UNUSED_STANDARD_LIBRARY = """
    _pyrepl bdb.py cProfile.py configparser.py doctest.py ftplib.py html http imaplib.py
    mailbox.py modulefinder.py multiprocessing optparse.py pdb.py pickletools.py plistlib.py
    poplib.py profile.py pstats.py pydoc.py smtplib.py socketserver.py sqlite3 trace.py unittest
    wave.py wsgiref xml xmlrpc encodings/cp[05-9]* encodings/cp1* encodings/iso* encodings/mac*
    email/mime logging/config.py logging/handlers.py urllib/request.py urllib/robotparser.py
    asyncio/proactor_events.py asyncio/windows_* ctypes/macholib concurrent/futures/process.py
""".split()  # noqa: SIM905
UNUSED_NUMPY = """
    **/tests **/*.pyi **/*.pxd **/*.a **/*_tests.* _core/_simd.* _core/include _core/lib
    _pyinstaller conftest.py f2py random/_examples random/lib testing
    linalg/lapack_lite.* polynomial lib/recfunctions.py ma/mrecords.py
""".split()  # noqa: SIM905
# NumPy imports these at their first use, which no statement shows. `np.unique` needs `ma`, which as
# source would assert on the docstrings that the rest of NumPy has lost.
LAZY_NUMPY = ["numpy.ma", "numpy.random"]
XDSL_WHEEL_EXTRAS = ["benchmarks", "docs", "scripts", "tests", "typings"]
# These import every dialect and pass on demand; Kernelpad imports the ones it uses by name.
XDSL_REGISTRIES = ["xdsl.dialects", "xdsl.universe"]
# xDSL's ops import these only to be canonicalized or folded, which no stage but a pipeline asks.
XDSL_REWRITING = ("xdsl.transforms", "xdsl.interpreter")
# For a user's Python. They come with the lab, but for those that the compiler's imports load.
LAB_STANDARD_LIBRARY = """
    _markupbase.py _pydatetime.py _pyio.py _strptime.py argparse.py calendar.py cmd.py code.py
    compileall.py concurrent/interpreters/*.py csv.py ctypes/_aix.py ctypes/wintypes.py email/*.py
    filecmp.py fileinput.py getopt.py getpass.py gettext.py graphlib.py importlib/metadata/*.py
    importlib/resources/*.py mimetypes.py netrc.py pty.py py_compile.py pyclbr.py pyodide/console.py
    rlcompleter.py runpy.py sched.py shelve.py shlex.py symtable.py tabnanny.py tarfile.py
    timeit.py tomllib/*.py uuid.py zipapp.py zoneinfo/*.py */__main__.py asyncio/tools.py
    encodings/cp2* encodings/cp424.py encodings/hp_* encodings/k* encodings/p[at]* encodings/tis*
""".split()  # noqa: SIM905


def add_python(assets: Path) -> dict[str, object]:
    """Writes the files, and gives `PYTHON_BUNDLE` of web/src/worker/loader.ts."""

    def describe(file: Path) -> dict[str, object]:
        return {"url": file.relative_to(assets).as_posix(), "bytes": file.stat().st_size}

    def add(archive: Path) -> dict[str, object]:
        # Not `.tar.gz`: some hosts serve that as an encoding, which the browser then takes off.
        return describe(shutil.copyfile(archive, assets / f"{archive.stem}-{digest(archive)}.bin"))

    (core := assets / f"pyodide-{digest(PYODIDE / 'package.json')}").mkdir()
    shutil.copy(PYODIDE / "pyodide.asm.mjs", core)
    shutil.copy(PYODIDE / "pyodide.asm.wasm", core)
    zipfile.ZipFile(core / "empty.zip", "w").close()
    libraries, own = _libraries(), _kernelpad()
    readers = [libraries / "reader-libraries.tgz", own / "readers.tgz"]
    lab = [libraries / "lab-libraries.tgz", own / "lab.tgz"]
    return {
        "lock": {"info": PYODIDE_INFO, "packages": {}},
        "standardLibrary": f"/{STANDARD_LIBRARY}",
        "wasm": describe(core / "pyodide.asm.wasm"),
        "emptyZip": describe(core / "empty.zip"),
        "compiler": [add(libraries / "libraries.tgz"), add(own / "kernelpad.tgz")],
        "numpy": add(libraries / "numpy.tgz"),
        "onDemand": {
            "readers": {"archives": [*map(add, readers)], "modules": _modules_in(*readers)},
            "lab": {"archives": [*map(add, lab)], "modules": _modules_in(own / "lab.tgz")},
        },
    }


def _modules_in(*archives: Path) -> list[str]:
    files: list[Path] = []
    for archive in archives:
        with tarfile.open(archive) as opened:
            files += [Path(name).relative_to(SITE_PACKAGES) for name in opened.getnames()]
    modules = (file.with_suffix("") for file in files if file.suffix in (".py", ".pyc"))
    return [".".join(module.parts).removesuffix(".__init__") for module in modules]


@cache
def on_demand_files() -> set[Path]:
    """What `ON_DEMAND` or `LAB` matches, less what any other file imports at its top."""
    sources = {file for file in kernelpad_files() if file.suffix == ".py"}
    rare = _matching(ON_DEMAND, sources) | _matching(LAB, sources)
    waiting = list(sources - rare)
    while waiting:
        for name in imported_names(waiting.pop(), PYTHON_SOURCE, nested=False):
            if (file := module_file(name, [PYTHON_SOURCE])) in rare:
                rare.remove(file)
                waiting.append(file)
    return rare


def lab_files() -> set[Path]:
    return _matching(LAB, on_demand_files())


def _matching(pattern: re.Pattern[str], files: Iterable[Path]) -> set[Path]:
    return {file for file in files if pattern.search(file.relative_to(PYTHON_SOURCE).as_posix())}


def kernelpad_files() -> list[Path]:
    package = PYTHON_SOURCE / "kernelpad"
    return [
        file
        for file in sorted(package.rglob("*"))
        if (file.suffix in (".py", ".wgsl", ".mlir") or _is_embedded(file))
        and not any(file.is_relative_to(package / name) for name in NATIVE_ONLY)
    ]


def _is_embedded(file: Path) -> bool:
    folder = file.relative_to(PYTHON_SOURCE / "kernelpad").parts[0]
    return folder in EMBEDDED and file.suffix in (".js", ".ts", ".wgsl", ".css", ".html")


def wheels() -> list[Path]:
    def download(folder: Path) -> None:
        pip(
            "download",
            *("--platform", f"pyemscripten_{PYODIDE_INFO['abi_version']}_wasm32"),
            *("--python-version", PYTHON_VERSION),
            *("--only-binary", ":all:", "--no-deps", "--dest", folder),
            *requirements("pyodide"),
        )

    key = digest(PYODIDE_INFO["abi_version"], *requirements("pyodide"))
    return sorted(cached("wheels", key, download).glob("*.whl"))


def _kernelpad() -> Path:
    files = {file.relative_to(PYTHON_SOURCE): file.read_bytes() for file in kernelpad_files()}

    def pack(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            for name, content in files.items():
                (copy := Path(scratch, SITE_PACKAGES, name)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                copy.write_bytes(content)
            packages = Path(scratch, SITE_PACKAGES)
            (packages / OP_NAMES).write_text(f"OP_NAMES = {_op_names()}")
            _precompile(Path(scratch))
            everything = _files_in(Path(scratch))
            readers, lab = (
                {packages / f"{file.relative_to(PYTHON_SOURCE)}c" for file in part}
                for part in (on_demand_files(), lab_files())
            )
            readers |= {packages / name for name in files if _is_embedded(PYTHON_SOURCE / name)}
            _archive(Path(scratch), everything - readers, folder / "kernelpad.tgz")
            _archive(Path(scratch), readers - lab, folder / "readers.tgz")
            _archive(Path(scratch), lab, folder / "lab.tgz")

    return cached("kernelpad", digest(*RECIPE, *map(str, files), *files.values()), pack)


def _op_names() -> str:
    code = "from kernelpad.ir.dialects.names import OP_NAMES; print(OP_NAMES)"
    return subprocess.check_output([sys.executable, "-c", code], cwd=PYTHON_SOURCE, text=True)


@cache
def _libraries() -> Path:
    unpacked = cached("unpacked", digest(*RECIPE, *wheels()), _unpack)
    folders = [unpacked / STANDARD_LIBRARY, unpacked / SITE_PACKAGES]
    sources = [file for file in kernelpad_files() if file.suffix == ".py"]
    used = {file: set(imported_names(file, PYTHON_SOURCE)) for file in sources}

    def imports_of(files: Iterable[Path]) -> list[str]:
        names = set[str]().union(*(used[file] for file in files))
        return sorted(name for name in names if module_file(name, folders))

    imports = imports_of(set(sources) - lab_files())
    at_start = imports_of(set(sources) - on_demand_files())

    def pack(folder: Path) -> None:
        print("Precompiling Python's libraries for the browser", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            root = shutil.copytree(unpacked, Path(scratch, "root"))
            xdsl = root / SITE_PACKAGES / "xdsl"
            needed, first = (
                reachable(each, xdsl, XDSL_REGISTRIES, XDSL_REWRITING)
                for each in (imports, at_start)
            )
            rare = needed - first
            (root / "imports.txt").write_text("\n".join([*imports, *LAZY_NUMPY]))
            _remove(file for file in _files_in(xdsl) if file.suffix != ".py")
            _precompile(root)
            everything, numpy = _files_in(root), _files_in(root / SITE_PACKAGES / "numpy")
            readers = {file for file in everything if file.with_suffix(".py") in rare}
            lab = (
                _files_in(xdsl)
                .difference(needed)
                .union(*map((root / STANDARD_LIBRARY).glob, LAB_STANDARD_LIBRARY))
            )
            lab = {file for file in lab if file.suffix == ".py"}  # What was loaded is bytecode.
            _archive(root, everything - numpy - readers - lab, folder / "libraries.tgz")
            _archive(root, lab, folder / "lab-libraries.tgz")
            _archive(root, numpy, folder / "numpy.tgz")
            _archive(root, readers, folder / "reader-libraries.tgz")

    return cached("libraries", digest(unpacked.name, *imports, "at start:", *at_start), pack)


def _files_in(folder: Path) -> set[Path]:
    return {path for path in folder.rglob("*") if path.is_file()}


def _unpack(root: Path) -> None:
    shutil.unpack_archive(PYODIDE / "python_stdlib.zip", root / STANDARD_LIBRARY)
    for wheel in wheels():
        shutil.unpack_archive(wheel, root / SITE_PACKAGES, "zip")
    for folder, patterns in [
        (STANDARD_LIBRARY, UNUSED_STANDARD_LIBRARY),
        (f"{SITE_PACKAGES}/numpy", UNUSED_NUMPY),
        (SITE_PACKAGES, ["*.dist-info", *XDSL_WHEEL_EXTRAS]),
    ]:
        for pattern in patterns:
            _remove(list((root / folder).glob(pattern)))


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _precompile(root: Path) -> None:
    run("node", TOOLS / "pyodide.mjs", TOOLS / "precompile.py", root)


def _archive(root: Path, files: Iterable[Path], target: Path) -> None:
    """The same files give the same bytes: no times, owners or order of the file system's."""
    with (
        gzip.GzipFile(target, "wb", mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as archive,
    ):
        for file in sorted(files):
            member = tarfile.TarInfo(file.relative_to(root).as_posix())
            member.size = len(content := file.read_bytes())
            archive.addfile(member, io.BytesIO(content))
