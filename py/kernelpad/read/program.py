"""Text to a verified program."""

from collections.abc import Iterator
from dataclasses import replace

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, TensorType, UnrankedTensorType, VectorType
from xdsl.ir import Attribute

from kernelpad.ir.diagnostics import Diagnostic, KernelpadError, error, format_bytes
from kernelpad.ir.dialects.pointers import is_pointer
from kernelpad.ir.limits import MAX_LINES, MAX_SOURCE
from kernelpad.ir.types import in_workgroup_space
from kernelpad.ir.unit import Options, Unit
from kernelpad.read.conventions.externals import libm_op
from kernelpad.read.conventions.languages import identify_binary, identify_language
from kernelpad.read.entries import Entry, find_entries, id_argument
from kernelpad.read.parser import SourceParser
from kernelpad.read.parts import Part, code_of, describe, parts_of
from kernelpad.read.verify import verify

TOO_LONG = (
    f"the text is over the limit of {format_bytes(MAX_SOURCE)}. Pass large constants as arguments."
)


def read(text: str, options: Options) -> tuple[Unit, list[Entry]]:
    if len(text) > MAX_SOURCE:
        raise error(None, TOO_LONG)
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise error(None, f"the text is over the limit of {MAX_LINES:,} lines. Use loops.")
    if binary := identify_binary(text):
        raise KernelpadError(binary)
    parts = parts_of(text)
    if options.part is not None or not parts:
        return _read(text, options, options.part)
    return _read_default(text, options, parts)


def _read_default(text: str, options: Options, parts: list[Part]) -> tuple[Unit, list[Entry]]:
    """The whole text if it is one program, for `// -----` may be only a rule. Else one part."""
    mains = [part for part in parts if "main" in part.functions]
    dumps = [part for part in parts if part.is_dump]
    default = next(iter(mains or dumps or parts * (len(parts) == 1)), None)
    try:
        unit, entries = _read(text, options, None)
    except KernelpadError as refusal:
        if default is not None:
            try:
                return _read_noting(text, options, default, parts)
            except KernelpadError as own:
                refusal = own if len(mains) > 1 or dumps else refusal
        if len(parts) > 1:
            message = f"{refusal.diagnostic.message} {describe(parts)}"
            refusal = KernelpadError(replace(refusal.diagnostic, message=message))
        raise refusal from None
    roots = [entry.name for entry in entries if entry.is_root]
    if default and len(set(roots)) < len(roots) and set(roots) <= set(default.functions):
        return _read_noting(text, options, default, parts)  # Versions of one program.
    return unit, entries


def _read_noting(
    text: str, options: Options, part: Part, parts: list[Part]
) -> tuple[Unit, list[Entry]]:
    unit, entries = _read(text, options, part.number)
    if len(parts) > 1:
        message = f"only part {part.number} of {len(parts)} is read. {describe(parts)}"
        unit.diagnostics.insert(0, Diagnostic("note", part.line, 1, message))
    return unit, entries


def _read(text: str, options: Options, part: int | None) -> tuple[Unit, list[Entry]]:
    parser = SourceParser(code := code_of(text, part))
    try:
        module = parser.read()
    except KernelpadError as refusal:
        foreign = not parser.mentions and identify_language(code, refusal.diagnostic.line)
        raise KernelpadError(foreign or refusal.diagnostic) from None
    names = {value: at.text[1:] for value, at in parser.definitions.items()}
    verify(module, names)
    entries = find_entries(module, names, parser.is_unsigned)
    notes = list(parser.notes.values())
    return Unit(module, options, set(_uses(module)), notes, part=part), entries


def _uses(module: ModuleOp) -> Iterator[str]:
    for op in module.walk():
        if op.name != "vector.print":  # Of a scalar, it needs no lowering.
            yield op.name.partition(".")[0]
            yield op.name
        if op.name == "ub.unreachable" or any(len(region.blocks) > 1 for region in op.regions):
            yield "cf"
        if isinstance(op, func.FuncOp):
            type = op.function_type
            if op.body.blocks and id_argument(op):
                yield "work item"
            if libm_op(op.sym_name.data, type.inputs.data, type.outputs.data):
                yield "libm"
        arguments = (a for region in op.regions for block in region.blocks for a in block.args)
        for value in (*op.results, *arguments):
            yield from _containers(value.type)


def _containers(type: Attribute | None) -> Iterator[str]:
    if type is not None and is_pointer(type):
        yield "llvm"
    if type is not None and type.name == "gpu.mma_matrix":
        yield "matrix"
    if in_workgroup_space(type):
        yield "workgroup space"
    while type is not None:
        if isinstance(type, TensorType | UnrankedTensorType):
            yield "tensor"
        elif isinstance(type, VectorType):
            yield "vector"
        type = getattr(type, "element_type", None)
