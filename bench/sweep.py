"""Times each kind of kernel at growing sizes, odd ones too, and reports the cliffs: the sizes that
take longer than a larger one. A time is of the launches of one call, repeated without waiting."""

import argparse
import sys
from collections.abc import Callable, Iterator, Mapping

from bench.crew import add_jobs_option, prepared
from kernelpad.benchmark.everyday import KINDS
from kernelpad.benchmark.measure import Trial
from kernelpad.benchmark.problems import Everyday
from kernelpad.runtime.native import native_device
from kernelpad.runtime.steps import complete

SIDES = (61, 128, 255, 256, 512, 1000, 1024, 2047, 2048, 4096)
LENGTHS = (1000, 4096, 16385, 65536, 250001, 1 << 18, 1 << 20, 3000017, 1 << 22, 1 << 24)
USUAL = ("map", "transpose", "rows", "columns", "total", "softmax", "product", "scan", "sort")
USUAL += ("fft", "stencil")
NOISE, NOISE_SECONDS = 1.15, 3e-6  # A cliff is beyond both.
_TIMING_SECONDS = 0.04

Point = tuple[str, int]


def sizes_of(kind: str) -> tuple[int, ...]:
    if kind == "convolution":
        return tuple(side // 8 for side in SIDES)
    return LENGTHS if KINDS[kind].inputs == ("n",) else SIDES


def prepare(point: Point) -> Callable[[], float]:
    trial = Trial(Everyday(KINDS[point[0]], point[1]), native_device())
    complete(trial.check())
    return lambda: complete(trial.seconds_per_step(_TIMING_SECONDS))


def cliffs(seconds: Mapping[Point, float]) -> Iterator[tuple[Point, Point]]:
    """Each with the quickest of the larger sizes."""
    for point, time in seconds.items():
        larger = [other for other in seconds if other[0] == point[0] and other[1] > point[1]]
        best = min(larger, key=seconds.__getitem__, default=point)
        if time > max(NOISE * seconds[best], seconds[best] + NOISE_SECONDS):
            yield point, best


def print_tables(seconds: Mapping[Point, float], kinds: list[str], count: int) -> None:
    slow = dict(cliffs(seconds))

    def cell(point: Point) -> str:
        text = f"{1e6 * seconds[point]:.1f}" if point in seconds else "failed"
        return f"**{text}**" if point in slow else text

    for sizes in dict.fromkeys(map(sizes_of, kinds)):
        print(f"\n| µs | {' | '.join(map(str, sizes[:count]))} |\n|---|{'--:|' * count}")
        for kind in (kind for kind in kinds if sizes_of(kind) == sizes):
            print(f"| {kind} | {' | '.join(cell((kind, size)) for size in sizes[:count])} |")
    print(f"\nCliffs: {len(slow)}")
    for point, best in slow.items():
        times = seconds[point] / seconds[best]
        print(f"- {point[0]}: {point[1]} takes {times:.2f} times as long as {best[1]}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.sweep", description=__doc__)
    parser.add_argument("kinds", nargs="*", default=[*USUAL], help=f"of {', '.join(KINDS)}")
    parser.add_argument("--small", action="store_true", help="three sizes, to try it")
    add_jobs_option(parser)
    options = parser.parse_args()
    if unknown := {*options.kinds} - {*KINDS}:
        parser.error(f"there is no kind {min(unknown)}")
    count = 3 if options.small else len(SIDES)
    points = [(kind, size) for kind in options.kinds for size in sizes_of(kind)[:count]]
    seconds: dict[Point, float] = {}
    with prepared(prepare, points, options.jobs) as timers:
        for point, timer in timers.items():
            try:
                seconds[point] = timer()
            except RuntimeError as failure:
                print(f"{point[0]} at {point[1]} failed: {failure}")
        for point in {point for pair in cliffs(seconds) for point in pair}:  # It may be noise.
            seconds[point] = sorted([seconds[point], timers[point](), timers[point]()])[1]
    print(native_device().adapter.name)
    print_tables(seconds, options.kinds, count)
    sys.exit(len(seconds) < len(points))


if __name__ == "__main__":
    main()
