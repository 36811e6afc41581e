"""Looks at what `specialize` has to choose from, and has the tuner choose."""

from kernelpad.calls.local import LocalRun
from kernelpad.compiler import compile_text
from kernelpad.runtime.steps import complete
from kernelpad.specialize.entry import Specialization, builds_of, signature_of
from kernelpad.tune.tuner import Tuner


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


def tuned(source, arguments, most):
    compiled, heard = compile_text(source), []
    with LocalRun(compiled, compiled.entry(None), arguments) as run:
        tuner = Tuner(lambda t: heard.append(len(t.trials)), most)
        complete(tuner.call(run.session))
        run.update()
    assert heard == [n for tuning in tuner.tunings for n in range(tuning.total + 1)]
    return tuner.tunings
