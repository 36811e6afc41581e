"""Prepares programs in several processes at once, and then times them one at a time."""

import argparse
import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing import get_context
from typing import Any, TypeVar

Job = TypeVar("Job", bound=Hashable)
Timing = TypeVar("Timing")

_timers: dict[Hashable, Callable[[], Any]] = {}  # In a worker.


def add_jobs_option(parser: argparse.ArgumentParser) -> None:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    parser.add_argument(
        "--jobs", type=int, default=min(cores or 1, 16), help="processes that compile at once"
    )


@contextmanager
def prepared(
    prepare: Callable[[Job], Callable[[], Timing]], jobs: Sequence[Job], processes: int
) -> Iterator[dict[Job, Callable[[], Timing]]]:
    """Gives each job's timer once all are ready, so that nothing else runs beside a timing.

    `prepare` and the timer that it makes stay in one process. If it failed, the timer raises.
    """
    with ExitStack() as stack:
        workers = [
            stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
            for _ in range(max(1, min(processes, len(jobs))))
        ]
        owners = {job: workers[at % len(workers)] for at, job in enumerate(jobs)}
        futures = {job: owner.submit(_keep, prepare, job) for job, owner in owners.items()}
        wait(futures.values())
        yield {job: partial(_ask, owners[job], futures[job], job) for job in jobs}


def _ask(worker: ProcessPoolExecutor, preparing: Future[None], job: Hashable) -> Any:
    preparing.result()
    return worker.submit(_time, job).result()


def _keep(prepare: Callable[[Any], Callable[[], Any]], job: Hashable) -> None:
    with _as_text():
        _timers[job] = prepare(job)


def _time(job: Hashable) -> Any:
    with _as_text():
        return _timers[job]()


@contextmanager
def _as_text() -> Iterator[None]:
    """Not every exception can be pickled."""
    try:
        yield
    except Exception as failure:
        raise RuntimeError(" ".join(str(failure).split())[:200] or repr(failure)) from None
