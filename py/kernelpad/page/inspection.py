"""What the page shows of a program without running it. Private."""

from contextlib import suppress
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from kernelpad.compiler import Compiled, compile_text
from kernelpad.ir.diagnostics import KernelpadError
from kernelpad.ir.listing import listing_of
from kernelpad.ir.passes import Listing
from kernelpad.ir.unit import Options
from kernelpad.read.locations import locations_of
from kernelpad.read.parser import SourceParser
from kernelpad.read.parts import code_of


def shown(listing: Listing, program: Compiled) -> dict[str, Any]:
    return {**vars(listing), "standIns": program.outline.stand_ins(listing.origins)}


class Stages:
    """Collects the IR after each pass."""

    def __init__(self) -> None:
        self.found: list[dict[str, Any]] = []

    def _add(self, phase: str, name: str, summary: str, listing: Listing) -> None:
        is_changed = not self.found or self.found[-1]["listing"]["text"] != listing.text
        stage = {"phase": phase, "name": name, "summary": summary, "changed": is_changed}
        self.found.append({**stage, "listing": vars(listing)})

    def observe(self, phase: str, name: str, summary: str, module: ModuleOp) -> None:
        self._add(phase, name, summary, listing_of(module))

    def finish(self, listing: Listing, program: Compiled) -> None:
        summary = "Prints each kernel as an entry point, with the helper functions that it calls."
        self._add("wgsl", "print-wgsl", summary, listing)
        for stage in self.found:
            stage["listing"] = shown(Listing(**stage["listing"]), program)


def stages(source: str, options: Options | None = None) -> list[dict[str, Any]]:
    """As far as the program gets."""
    collected = Stages()
    with suppress(KernelpadError):
        program = compile_text(source, options or Options(), collected.observe)
        collected.finish(program.wgsl, program)
    return collected.found


def python_lines(source: str) -> dict[int, str]:
    return {line: str(frame) for line, frame in locations_of(source).frames()}


def references(source: str, part: int | None = None) -> list[dict[str, Any]]:
    """Every `%name` with its type and its definition, as far as the text parses."""
    try:
        parser = SourceParser(code_of(source, part))
    except KernelpadError:  # There is no such part.
        return []
    with suppress(KernelpadError):
        parser.read()

    def place(position: int) -> dict[str, int]:
        return dict(zip(("line", "column"), parser.place(position), strict=True))

    return [
        {
            **place(mention.span.start),
            "length": mention.span.len,
            "type": ", ".join(str(value.type) for value in mention.values),
            "definition": place(mention.definition.start),
        }
        for mention in sorted(parser.mentions, key=lambda mention: mention.span.start)
    ]
