"""A comparison in words, the same on the command line and in the page."""

from kernelpad.compare.comparison import Comparison, Row
from kernelpad.compare.race import Timing


def headline(comparison: Comparison) -> str:
    if not comparison.agrees:
        return "The answers differ."
    agreements = [row.agreement for row in comparison.rows if row.agreement]
    if all(each.is_exact for each in agreements):
        return "The answers are the same."
    largest = max(each.largest for each in agreements)
    return "The answers agree" + (
        f", within rounding: elements differ by up to {largest:.2g}." if largest else "."
    )


def first_wrong(comparison: Comparison) -> Row | None:
    """Later steps inherit its difference."""
    return next((row for row in comparison.rows if row.agreement and not row.agreement.holds), None)


def details(comparison: Comparison) -> list[str]:
    wrong = first_wrong(comparison)
    return [
        *(wrong.agreement.differences if wrong and wrong.agreement else ()),
        *comparison.culprits,
    ]


def speed(comparison: Comparison) -> str:
    """Of the last row against the first."""
    first, last = comparison.rows[0], comparison.rows[-1]
    if comparison.adapter is None:
        return "Nothing was timed, for the programs ran on the CPU."
    if first is last:
        return "There is only one step, so there is nothing to compare it with."
    if not (first.timing and last.timing):
        untimed = " or ".join(row.name for row in (first, last) if not row.timing)
        return f"There is no GPU time for {untimed}: it takes a kernel, and a run that ends well."
    if last.speed is None:
        overlap = first.timing.low <= last.timing.high and last.timing.low <= first.timing.high
        cause = "their spreads overlap" if overlap else "they are too close to tell apart"
        return f"Neither {first.name} nor {last.name} is measurably faster: {cause}."
    faster, slower = (last, first) if last.speed > 1 else (first, last)
    factor = _factor(max(last.speed, 1 / last.speed))
    verdict = f"{faster.name} is {factor} times as fast as {slower.name}"
    if faster.whole and slower.whole and (faster.whole.speed_over(slower.whole) or 1) < 1:
        times = f"{_duration(faster.whole.median)} against {_duration(slower.whole.median)}"
        return f"{verdict} in its kernels, but with its host code a call takes longer: {times}."
    return f"{verdict}."


def cells(row: Row, first: Row) -> dict[str, str]:
    timing = row.timing
    return {
        "name": row.name,
        "time": _duration(timing.median) if timing else "-",
        "spread": _spread(timing) if timing else "",
        "speed": _speed_cell(row, first),
        "answer": _answer_cell(row),
    }


def method(comparison: Comparison) -> str:
    turns = max((row.timing.turns for row in comparison.rows if row.timing), default=0)
    clock = "its timestamps" if comparison.has_timestamps else "the wall clock around each kernel"
    return (
        f"Time in kernels for one call on {comparison.adapter}, by {clock}: "
        f"the median of {turns} turns each. Host code and transfers are not counted."
    ) * bool(turns)


def _speed_cell(row: Row, first: Row) -> str:
    if row is first or not (row.timing and first.timing):
        return ""
    if row.speed is None:
        return "no clear change"
    return f"{_factor(max(row.speed, 1 / row.speed))}x {'faster' if row.speed > 1 else 'slower'}"


def _answer_cell(row: Row) -> str:
    if row.agreement is None:
        return ""
    return "differs" if not row.agreement.holds else "same" if row.agreement.is_exact else "agrees"


def _factor(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 1.2 else 1 if ratio < 20 else 0}f}"


def _duration(ms: float) -> str:
    scale, unit = (1e-3, "s") if ms >= 999.5 else (1, "ms") if ms >= 0.9995 else (1e3, "µs")
    return f"{ms * scale:.3g} {unit}"


def _spread(timing: Timing) -> str:
    return f"{_duration(timing.low)} to {_duration(timing.high)}"
