"""Looks at what `specialize` has to choose from. Nothing is launched."""

from kernelpad.calls.local import LocalRun
from kernelpad.compiler import compile_text
from kernelpad.runtime.steps import complete
from kernelpad.specialize.entry import Specialization, builds_of, signature_of


def choices_of(source, arguments=()):
    """Each loop that a call would choose a schedule for, once for each fingerprint."""
    compiled, choices = compile_text(source), []
    number = compiled.entries.index(compiled.entry(None))

    def look(given, target):
        signature = signature_of(compiled, number, given)
        return Specialization(builds_of(compiled, number), signature, target).executable(choices)

    with LocalRun(compiled, compiled.entry(None), arguments) as run:
        run.session.specialize = look
        complete(run.session.executable())
    return [*{choice.key: choice for choice in choices}.values()]


def executable_of(source, *arguments):
    compiled = compile_text(source)
    with LocalRun(compiled, compiled.entry(None), arguments) as run:
        return complete(run.session.executable())
