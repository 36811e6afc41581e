"""The options and the pipeline in a request of the page's. Private.

Nothing here runs a user's Python: what that made comes from the sandbox, as `staged`.
"""

from dataclasses import replace
from functools import lru_cache
from typing import Any

from kernelpad.ir.unit import Options, Rewritten

Json = dict[str, Any]


def options_of(asked: Json) -> Options:
    """Without its pipeline."""
    return Options(asked.get("float", "relaxed"), asked.get("f64", "exact"), part=asked.get("part"))


def options_after(source: str, asked: Json) -> Options:
    """With what its pipeline makes of `source`. Raises `KernelpadError`."""
    options = options_of(asked)
    if "staged" in asked:
        return replace(options, rewritten=Rewritten.of(asked["staged"]))
    if passes := asked.get("passes"):
        return replace(options, rewritten=_rewrite(source, passes, options))
    return options


@lru_cache(2)
def _rewrite(source: str, passes: str, options: Options) -> Rewritten:
    from kernelpad.lab.run import apply_pipeline

    return apply_pipeline(source, passes, options=options)[-1].rewritten


def outcome(source: str, asked: Json) -> Json:
    from kernelpad.lab.run import run_pipeline

    return run_pipeline(source, asked.get("passes", ""), options=options_of(asked))


def offers() -> list[Json]:
    from kernelpad.lab.offers import offers

    return offers()
