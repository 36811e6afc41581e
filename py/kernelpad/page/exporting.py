"""The File menu's exports."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import replace

from kernelpad.compiler import Compiled
from kernelpad.export.files import files_of
from kernelpad.export.html import page_of
from kernelpad.ir.diagnostics import Fault, KernelpadError
from kernelpad.page.setup import Json, binds_of, geometry_of, inputs_of
from kernelpad.read.entries import Entry


def exported(program: Compiled, entry: Entry, setup: Json, blobs: Sequence[bytes]) -> bytes:
    """Answers `Export` of web/src/protocol.ts."""
    entry = replace(entry, binds=binds_of(entry, setup))
    try:
        if setup["name"].endswith(".html"):
            given = inputs_of(entry, setup, blobs)
            return page_of(program, entry, given, *geometry_of(entry, setup), setup["view"])
        return _module(program, entry, setup, blobs)
    except KernelpadError as failure:
        line, message = failure.diagnostic.line, failure.diagnostic.message
        raise Fault(f"Line {line}: {message}" if line else message) from None


def _module(program: Compiled, entry: Entry, setup: Json, blobs: Sequence[bytes]) -> bytes:
    """Numbers stay free, and so does a `?` to which the form gives no size."""
    sized = [
        wish if wish and wish.keys() & {"shape", "npy", "lost"} else None
        for wish in setup["inputs"]
    ]
    given = inputs_of(entry, {"inputs": sized, "binds": {}}, blobs)
    files = files_of(program, entry, setup["name"], given, *geometry_of(entry, setup))
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return packed.getvalue()
