"""Times everyday programs in Kernelpad, from StableHLO, and in jax.jit. Each answer is checked
against JAX's. A time is the median of whole warm calls, with the arrays on the device."""

import argparse
import statistics
import sys

from bench.crew import add_jobs_option, prepared
from bench.everyday.programs import PROGRAMS
from bench.everyday.timing import prepare
from kernelpad.runtime.native import native_device

MOST_SHARE = 2  # In the mean, so that one great win cannot hide the losses.


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.everyday", description=__doc__)
    parser.add_argument("names", nargs="*", default=[*PROGRAMS], help=f"of {', '.join(PROGRAMS)}")
    parser.add_argument("--small", action="store_true", help="tiny sizes, to try it")
    add_jobs_option(parser)
    options = parser.parse_args()
    if unknown := {*options.names} - {*PROGRAMS}:
        parser.error(f"there is no program {min(unknown)}")
    jobs, shares, peer = [(name, options.small) for name in options.names], [], "nothing"
    with prepared(prepare, jobs, options.jobs) as timers:
        print("| Program | Dispatches | Kernelpad, ms | JAX, ms | Share of JAX's speed |")
        print("|---|--:|--:|--:|--:|")
        for (name, _), timer in timers.items():
            try:
                dispatches, ours, theirs, peer = timer()
                shares.append(theirs / ours)
                cells = f"{dispatches} | {ours:.3f} | {theirs:.3f} | {theirs / ours:.2f}"
            except RuntimeError as failure:
                cells = f"| failed: {failure} | |"
            print(f"| `{name}` | {cells} |", flush=True)
    print(f"\n{len(shares)} of {len(jobs)} are right.")
    if shares:
        mean = statistics.geometric_mean(min(share, MOST_SHARE) for share in shares)
        print(f"Shares: geometric mean {mean:.2f}, none counted above 2; least {min(shares):.2f}.")
    print(f"Kernelpad ran on {native_device().adapter.name}, and JAX on {peer}.")
    sys.exit(len(shares) < len(jobs))


if __name__ == "__main__":
    main()
