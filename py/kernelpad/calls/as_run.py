"""The shaders that a call would get, without making the call."""

from collections.abc import Sequence
from typing import Any, cast

from kernelpad.calls.opening import open_session
from kernelpad.compiler import Compiled
from kernelpad.executable.code import Executable
from kernelpad.executable.target import Target
from kernelpad.ir.diagnostics import Diagnostic
from kernelpad.ir.passes import Listing, Observer
from kernelpad.read.entries import Entry
from kernelpad.runtime.device import Device
from kernelpad.schedule.pins import Wishes
from kernelpad.specialize.builds import Builds
from kernelpad.specialize.entry import Specialization, signature_of


def listing_of(executable: Executable) -> Listing:
    """One after another, just as the device gets them. Each is a WGSL module of its own."""
    if not executable.shaders:
        return Listing("// These inputs launch no kernel.\n", [[], []])
    origins = [list(lines) for shader in executable.shaders for lines in shader.origins]
    return Listing("\n".join(shader.code for shader in executable.shaders), origins)


async def describe(
    program: Compiled,
    entry: Entry,
    given: Sequence[Any],
    device: Device,
    grid: Sequence[int] | None,
    block: Sequence[int] | None,
    observe: Observer | None = None,
) -> tuple[Listing, Sequence[Diagnostic]]:
    """`observe` is shown every pass on the way, so the work is then done anew."""
    session = open_session(program, entry, given, device, print, grid, block)
    if observe:
        suited, number = cast(Compiled, session.program), program.entries.index(entry)

        def observed(arguments: Sequence[Any], target: Target) -> Executable:
            signature = signature_of(suited, number, arguments)
            again = suited.replanned(Wishes(tunings=dict(target.tunings)), observe)
            builds = Builds(again, again.entries[number], observe)
            executable = Specialization(builds, signature, target).executable()
            builds.show_legalizing(executable.shaders)
            return executable

        session.specialize = observed
    executable = await session.executable()
    return listing_of(executable), executable.notes
