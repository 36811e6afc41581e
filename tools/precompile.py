"""Runs inside Pyodide, and replaces source files under /mount by their bytecode.

With /mount/imports.txt, only the files that importing those modules loads: bytecode starts several
times faster than source, but is a larger download.
"""

import sys

ROOT = "/mount"
SITE_PACKAGES = f"{ROOT}/lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"


def loaded_files(modules: list[str]) -> list[str]:
    sys.dont_write_bytecode = True
    sys.path.append(SITE_PACKAGES)
    for name in modules:
        __import__(name)
    files = (getattr(module, "__file__", None) or "" for module in list(sys.modules.values()))
    zipped = f"/lib/python{sys.version_info.major}{sys.version_info.minor}.zip"
    return [file.replace(zipped, SITE_PACKAGES.removesuffix("/site-packages")) for file in files]


def main() -> None:
    from pathlib import Path

    if (imports := Path(ROOT, "imports.txt")).exists():
        files = {Path(file) for file in loaded_files(imports.read_text().split())}
        imports.unlink()
    else:
        files = set(Path(ROOT).rglob("*.py"))

    import py_compile

    for file in sorted(files):
        if file.suffix == ".py" and file.is_relative_to(ROOT) and file.exists():
            # xDSL and Kernelpad rely on their assertions and docstrings.
            keep_all = not {"xdsl", "kernelpad"}.isdisjoint(file.parts)
            py_compile.compile(
                str(file),
                cfile=f"{file}c",
                dfile=str(file).removeprefix(ROOT),
                doraise=True,
                optimize=0 if keep_all else 2,
                invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
            )
            file.unlink()


main()
