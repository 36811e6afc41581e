"""Draws the tuner's progress and its findings in a terminal."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kernelpad.tune.tuner import Tuning

_WIDTH = 24


def _bar(share: float) -> str:
    return f"{'#' * round(_WIDTH * share):.<{_WIDTH}}"


def progress(tuning: "Tuning") -> str:
    done = len(tuning.trials)
    return f"line {tuning.line} [{_bar(done / tuning.total)}] {done}/{tuning.total}"


def chart(tuning: "Tuning") -> str:
    """A longer bar is a faster schedule."""
    timed = sorted((t.seconds, t.schedule) for t in tuning.trials if t.seconds)
    shapes = dict.fromkeys("x".join(map(str, shape)) or "scalar" for shape in tuning.shapes)
    lines = [f"line {tuning.line}, on {', '.join(shapes)}:"]
    for seconds, schedule in timed:
        marks = "  <- kept" * (schedule == tuning.best) + "  (the model's pick)" * (
            schedule == tuning.modelled
        )
        lines.append(f"  {_bar(timed[0][0] / seconds)} {seconds * 1e6:10.1f} us  {schedule}{marks}")
    lines += [f"  rejected: {t.schedule}: {t.failure}" for t in tuning.trials if t.failure]
    return "\n".join(lines)
