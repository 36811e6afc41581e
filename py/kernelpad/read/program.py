"""Text to a verified program."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    FunctionType,
    ModuleOp,
    StringAttr,
    TensorType,
    TupleType,
    UnrankedTensorType,
    VectorType,
)
from xdsl.ir import Attribute, Operation, SSAValue

from kernelpad.ir.builder import walk
from kernelpad.ir.diagnostics import Diagnostic, KernelpadError, error, format_bytes
from kernelpad.ir.dialects.pointers import is_pointer
from kernelpad.ir.limits import MAX_LINES, MAX_SOURCE
from kernelpad.ir.origins import KEEP
from kernelpad.ir.outline import Outline
from kernelpad.ir.retype import defined_by
from kernelpad.ir.source_loops import place_of
from kernelpad.ir.types import (
    COMPLEX_PARTS,
    HOST_SCALARS,
    element_of,
    held_as,
    in_workgroup_space,
    leaves_of,
    name_of,
    scalar_of,
)
from kernelpad.ir.unit import Options, Rewritten, Unit
from kernelpad.read.advice import root_cause
from kernelpad.read.conventions.argument_names import name_arguments
from kernelpad.read.conventions.externals import libm_op
from kernelpad.read.conventions.languages import identify_binary, identify_language
from kernelpad.read.conventions.snippets import place_loose_ops
from kernelpad.read.entries import Entry, find_entries, id_argument, refuse_overlaps
from kernelpad.read.lexer import LINE_BREAK
from kernelpad.read.locations import locations_of
from kernelpad.read.parser import Extension, RewrittenParser, SourceParser
from kernelpad.read.parts import Part, code_of, describe, parts_of
from kernelpad.read.verify import verify, verify_as_signless

_SIGNED_DIALECTS = ("stablehlo", "chlo", "tosa")  # Whose ops mean what their types' signs say.
TOO_LONG = (
    f"the text is over the limit of {format_bytes(MAX_SOURCE)}. Pass large constants as arguments."
)


@dataclass
class Reading:
    module: ModuleOp
    names: dict[SSAValue, str]  # As written.
    uses: set[str]
    notes: list[Diagnostic]
    outline: Outline
    part: int | None = None
    entries: list[Entry] = field(default_factory=list)


def read(text: str, options: Options) -> tuple[Unit, list[Entry]]:
    if options.rewritten is None:
        found = read_source(text, options.part)
    else:
        lines = len(LINE_BREAK.findall(text)) + 1
        places = ((min(line, lines), column) for line, column in options.rewritten.places)
        found = read_rewritten(replace(options.rewritten, places=tuple(places)))
        found.part = options.part or options.rewritten.part
        found.entries = find_entries(found.module, found.names)
        notes = (*found.notes, *options.rewritten.notes)
        found.notes = [*{n.message: n for n in notes if (n.line or 0) <= lines}.values()]
    if options.overlaps:
        refuse_overlaps(found.entries, options.overlaps)
    places = {place_of(op) for op in walk(found.module) if _takes_i64(op)}
    unit = Unit(found.module, options, found.uses, found.notes, part=found.part, i64_places=places)
    unit.outline = found.outline
    if options.rewritten is not None:  # The source may have a plugin's ops, which cannot be read.
        with suppress(KernelpadError):
            unit.outline = read_source(text, options.part).outline
    return unit, found.entries


def _takes_i64(op: Operation) -> bool:
    return any(held_as(scalar_of(each)) == "i64" for each in (*op.operands, *op.results))


def read_source(text: str, part: int | None, extension: Extension | None = None) -> Reading:
    _check_text(text)
    parts, read_part = parts_of(text), partial(_read, text, extension)
    if part is not None or not parts:
        return read_part(part)
    return _read_default(read_part, parts)


def read_rewritten(rewritten: Rewritten, extension: Extension | None = None) -> Reading:
    """With the limits and checks of a source, for it may come from a stranger's Python."""
    _check_text(rewritten.text)
    return _checked(RewrittenParser(rewritten, extension))


def _check_text(text: str) -> None:
    if len(text) > MAX_SOURCE:
        raise error(None, TOO_LONG)
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise error(None, f"the text is over the limit of {MAX_LINES:,} lines. Use loops.")
    if binary := identify_binary(text):
        raise KernelpadError(binary)


def _read_default(read_part: Callable[[int | None], Reading], parts: list[Part]) -> Reading:
    """The whole text if it is one program, for `// -----` may be only a rule. Else one part."""
    mains = [part for part in parts if "main" in part.functions]
    named = [part for part in parts if part.is_dump or part.is_file]
    default = next(iter(mains or named or parts * (len(parts) == 1)), None)
    try:
        whole = read_part(None)
    except KernelpadError as refusal:
        if default is not None:
            try:
                return _noted(read_part(default.number), default, parts)
            except KernelpadError as own:
                refusal = own if len(mains) > 1 or named else refusal
        if len(parts) > 1:
            message = f"{refusal.diagnostic.message} {describe(parts)}"
            refusal = KernelpadError(replace(refusal.diagnostic, message=message))
        raise refusal from None
    roots = [entry.name for entry in whole.entries if entry.is_root]
    if default and len(set(roots)) < len(roots) and set(roots) <= set(default.functions):
        return _noted(read_part(default.number), default, parts)  # Versions of one program.
    return whole


def _noted(found: Reading, part: Part, parts: list[Part]) -> Reading:
    if len(parts) > 1:
        message = f"only part {part.number} of {len(parts)} is read. {describe(parts)}"
        found.notes.insert(0, Diagnostic("note", part.line, 1, message))
    return found


def _read(text: str, extension: Extension | None, part: int | None) -> Reading:
    parser = SourceParser(code := code_of(text, part), extension)
    try:
        found = _checked(parser)
    except KernelpadError as refusal:
        foreign = not parser.mentions and identify_language(code, refusal.diagnostic.line)
        raise KernelpadError(foreign or root_cause(code, refusal.diagnostic)) from None
    if locations := locations_of(text):
        found.names |= name_arguments(found.module, parser.definitions, locations)
    found.part = part
    if extension is None or found.uses.isdisjoint(extension.ops):  # Else a pass may yet make them.
        found.entries = find_entries(found.module, found.names)
    return found


def _checked(parser: SourceParser) -> Reading:
    module = parser.read()
    notes = [*parser.notes.values(), *place_loose_ops(module)]
    names = {value: at.text[1:] for value, at in parser.definitions.items()}
    uses = set(_uses(module))
    ignores_signs = "signs" in uses and uses.isdisjoint(_SIGNED_DIALECTS)
    (verify_as_signless if ignores_signs else verify)(module, names)
    return Reading(module, names, uses, notes, Outline(module, parser.further_lines()))


def _uses(module: ModuleOp) -> Iterator[str]:
    for op in module.walk():
        if op.name != "vector.print":  # Of a scalar, it needs no lowering.
            yield op.name.partition(".")[0]
            yield op.name
        if op.regions and KEEP in op.attributes:
            yield KEEP
        if op.name == "ub.unreachable" or any(len(region.blocks) > 1 for region in op.regions):
            yield "cf"
        if isinstance(op, func.FuncOp) and _is_whole(op):
            type = op.function_type
            if not op.body.blocks:
                for each in leaves_of([*type.inputs, *type.outputs]):
                    yield from _element_uses(each)
            if op.body.blocks and id_argument(op):
                yield "work item"
            name = op.sym_name.data
            if libm_op(name, type.inputs.data, type.outputs.data) or name.startswith("polybench_"):
                yield "libm"
        elif op.name == "memref.global" and (type := op.properties.get("type")):
            yield from _element_uses(type)
        for value in defined_by(op):
            yield from _containers(value.type)


def _is_whole(function: func.FuncOp) -> bool:
    """One in the generic form may lack anything, which verifying will report."""
    name, type = map(function.properties.get, ("sym_name", "function_type"))
    is_named = isinstance(name, StringAttr)
    return is_named and isinstance(type, FunctionType) and len(function.regions) == 1


def _element_uses(type: Attribute) -> Iterator[str]:
    """What must be lowered before the elements are of the core's types."""
    name = name_of(element_of(getattr(type, "payload", None) or type))
    if name in HOST_SCALARS or not (held := held_as(name)):
        return
    if name[:2] in ("ui", "si"):
        yield "signs"
    if name in COMPLEX_PARTS:
        yield "complex"
    elif not name.endswith(held):
        yield "odd widths"


def _containers(type: Attribute | None) -> Iterator[str]:
    if type is None or name_of(type) in HOST_SCALARS:
        return
    if type.name == TupleType.name:
        yield "tuple"
        yield from (use for leaf in leaves_of([type]) for use in _containers(leaf))
    yield from _element_uses(type)
    if is_pointer(type):
        yield "llvm"
    if type.name == "gpu.mma_matrix":
        yield "matrix"
    if in_workgroup_space(type):
        yield "workgroup space"
    while type is not None:
        if isinstance(type, TensorType | UnrankedTensorType):
            yield "tensor"
        elif isinstance(type, VectorType):
            yield "vector"
        type = getattr(type, "element_type", None)
