"""Specializes an entry for several devices, and writes it with its runtime as one ES module."""

import hashlib
from collections.abc import Collection, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple, cast
from urllib.parse import quote

from kernelpad.compiler import Compiled
from kernelpad.executable.code import Executable
from kernelpad.executable.signature import ArrayParameter, Extent, Signature
from kernelpad.export.declarations import declarations_of
from kernelpad.export.functions import host_code
from kernelpad.export.interface import (
    Fixed,
    known_arguments,
    parameter_record,
    parameters_of,
    result_records,
)
from kernelpad.export.javascript import Code, call, literal, record
from kernelpad.export.linker import link
from kernelpad.export.parts import Parts
from kernelpad.export.targets import ANY, AUDIENCES, MESA, SUBGROUPS, Audience
from kernelpad.export.writes import written_arguments
from kernelpad.ir.diagnostics import Fault, KernelpadError, error
from kernelpad.read.entries import Entry
from kernelpad.runtime.binding import is_by_reference
from kernelpad.runtime.session import geometry_of
from kernelpad.runtime.utilities import copy_shader
from kernelpad.specialize.entry import builds_of, specialize

_RUNTIME = Path(__file__).with_name("runtime")
_COPIED_AXES = 4  # As in runtime/copies.js.
# An entry with more gets no code for memrefs that overlap, which would take long and be large.
_MOST_MEMREFS, _MOST_SHADERS = 8, 16
_SEES_OFFSETS = ("memref.reinterpret_cast", "memref.extract_strided_metadata")
_HEAD = """// Made by Kernelpad from MLIR. It needs nothing but WebGPU:
//
//   const program = await load();
//   const { results, stdout } = await program.run(...args);
//
// Its runtime comes first, from Kernelpad's folder export/, where it has comments and types.

"""


class Exported(NamedTuple):
    code: str
    declarations: str
    data: bytes | None  # For the data file.


def export_module(
    compiled: Compiled,
    entry: Entry,
    fixed: Sequence[Fixed] = (),
    grid: Sequence[int] | None = None,
    block: Sequence[int] | None = None,
    data_file: str | None = None,
    audiences: Sequence[Audience] = AUDIENCES,
) -> Exported:
    """`fixed` has a shape, a number or None for each argument, as far as it goes.

    Large constants go to the `data_file`, if there is one. Raises `KernelpadError`.
    """
    try:
        if len(fixed) > (count := len(entry.parameters)):
            raise Fault(f"@{entry.name} takes {count} arguments, not {len(fixed)}.")
        writer = _ModuleWriter(compiled, entry, geometry_of(entry, grid, block), data_file)
        return writer.write([*fixed, *[None] * (count - len(fixed))], audiences)
    except Fault as fault:
        raise error(entry, str(fault)) from None


class _ModuleWriter:
    def __init__(
        self, compiled: Compiled, entry: Entry, geometry: list[int], data_file: str | None
    ) -> None:
        self._number, self._entry, self._geometry = compiled.entries.index(entry), entry, geometry
        self._compiled = cast(Compiled, compiled.again(entry, (), True))
        self._data_file = data_file
        self._parts = Parts(narrow_f64=compiled.plan.narrow_f64, has_data_file=bool(data_file))

    def write(self, fixed: Sequence[Fixed], audiences: Sequence[Audience]) -> Exported:
        entry, parts, plan = self._entry, self._parts, self._compiled.plan
        parameters = parameters_of(entry, fixed)
        known = known_arguments(parameters, fixed, plan)
        executables = self._specialize(self._compiled, known, audiences)
        written = {at for each in executables.values() for at in written_arguments(each)}
        written &= {at for at, each in enumerate(parameters) if is_by_reference(each)}
        signature = {
            "name": entry.name,
            "line": entry.line,
            "parameters": [
                parameter_record(parameter, fixed[at], at in written)
                | record(bind=entry.binds.get(at))
                for at, parameter in enumerate(parameters)
            ],
            "results": result_records(entry, executables[audiences[-1]].functions[0]),
        }
        variants = self._variants(self._compiled, executables)
        is_small = len(executables[audiences[-1]].shaders) <= _MOST_SHADERS
        overlapping = self._overlapping(known, written) if is_small else None
        for stated in (*signature["parameters"], *signature["results"]):
            if stated["held"]:
                parts.element(stated["held"])
        widths = sorted({plan.width(name) for name in parts.elements})
        copiers = {w: parts.shader(copy_shader(_COPIED_AXES, w, is_within=False)) for w in widths}
        load_data = self._seal_data() if parts.data else None
        definition = record(
            signature=Code("signature"),
            elements=parts.elements,
            copiers=copiers,
            geometry=[Code(f"{size}n") for size in self._geometry],
            variants=variants,
            overlapping=overlapping,
            loadData=load_data,
        )
        ending = (
            f"export const signature = {literal(signature, '')};\n\n"
            f"const definition = {literal(definition, '')};\n\n"
            "export const load = (options) => loadProgram(definition, options);\n"
            "export { requestDevice };\n"
        )
        runtime = link(sorted(_RUNTIME.glob("*.js")), ending + parts.declarations.text(but="wgsl"))
        return Exported(
            f"{_HEAD}{runtime}\n// The program.\n\n{parts.declarations.text()}{ending}",
            declarations_of(signature["parameters"], signature["results"]),
            bytes(parts.data) or None,
        )

    def _seal_data(self) -> Code:
        """Ends the data with a digest, and gives the function that loads just that data."""
        data = self._parts.data
        data += (mark := hashlib.sha256(data).digest()[:8])
        url = f"() => new URL({literal('./' + quote(self._data_file or ''))}, import.meta.url)"
        return call("dataFile", Code(url), len(data), [*mark])

    def _specialize(
        self, program: Compiled, known: Sequence[Extent | int | None], audiences: Sequence[Audience]
    ) -> dict[Audience, Executable]:
        signature = Signature(self._number, (*known, *self._geometry))
        may_shuffle = builds_of(program, self._number).has_time_loops
        wanted = (each for each in audiences if may_shuffle or each is not SUBGROUPS)
        return {each: specialize(program, signature, each.target) for each in wanted}

    def _variants(self, program: Compiled, executables: dict[Audience, Executable]) -> list[Any]:
        columns = {"any" if row is None else row: at for row, at in program.plan.columns.items()}
        plan = self._parts.declarations.name("plan", columns)
        variants = [
            record(suits=audience.suits(each), plan=plan, entry=host_code(each, self._parts))
            for audience, each in executables.items()
        ]
        while variants[1:] and variants[-2]["entry"] == variants[-1]["entry"]:
            del variants[-2]
        return variants

    def _overlapping(
        self, known: Sequence[Extent | int | None], written: Collection[int]
    ) -> dict[str, Any] | None:
        """Code that is right however the memrefs share memory, if that could matter."""
        memrefs = [
            (at, cast(ArrayParameter, each).stated)
            for at, each in enumerate(self._entry.parameters)
            if is_by_reference(each)
        ]
        pairs = [
            (a, b)
            for (a, first), (b, second) in combinations(memrefs, 2)
            if first == second and (a in written or b in written)
        ]
        if not pairs or len(memrefs) > _MOST_MEMREFS:
            return None
        numbers = [None if isinstance(each, Extent) else each for each in known]
        try:
            program = cast(Compiled, self._compiled.again(self._entry, pairs, True))
            executables = self._specialize(program, numbers, (MESA, ANY))
        except KernelpadError:  # The module then refuses such a call.
            return None
        tops = (op for function in executables[ANY].functions for op in function.body.instructions)
        sees_offsets = any(op.name in _SEES_OFFSETS for top in tops for op in top.walk())
        return {
            "bind": call("bindOverlapping", sees_offsets),
            "variants": self._variants(program, executables),
        }
