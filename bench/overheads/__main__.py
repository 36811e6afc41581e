"""Measures what surrounds the kernels: device memory, compile time and the cost of a launch."""

import argparse
import math
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np

import kernelpad
from bench.gpt2_block import Sizes
from bench.overheads.by_hand import ByHand
from bench.overheads.programs import STEPS, TOLERANCE, Program, tiny_loop, transformer, with_repeat
from kernelpad.benchmark.cases import Array
from kernelpad.calls.local import LocalRun
from kernelpad.compiler import compile_text
from kernelpad.runtime.local_device import local_device
from kernelpad.runtime.steps import complete

FULL, SMALL = Sizes(tokens=1024, width=768, heads=12), Sizes(tokens=24, width=32, heads=4)


def check(who: str, found: Any, exact: Array) -> None:
    if not (error := np.abs(found - exact).max() / np.abs(exact).max()) < TOLERANCE:
        raise SystemExit(f"{who} is off by {error:.1e} of the largest value.")


def median_ms(work: Callable[[], object], repeats: int, clock: Callable[[], float]) -> float:
    times = []
    for _ in range(2 + repeats):  # The first two warm it up.
        start = clock()
        work()
        times.append(clock() - start)
    return 1e3 * statistics.median(times[2:])


def in_kernelpad(program: Program, arguments: Sequence[Array], exact: Array) -> Callable[[], Any]:
    resident = map(kernelpad.to_device, arguments)
    call = partial(kernelpad.compile(program.text).run, *resident, keep=True)
    for _ in ("cold", "warm"):
        check("Kernelpad", call().results[0].numpy(), exact)
    return call


def stablehlo_of(program: Program) -> str:
    xp = with_repeat(jax.numpy, lambda n, step, x: jax.lax.fori_loop(0, n, lambda _, x: step(x), x))
    arrays = [jax.ShapeDtypeStruct(each, np.float32) for each in program.shapes]
    traced = jax.jit(partial(program.function, xp)).trace(*arrays)
    return traced.lower(lowering_platforms=("cpu",)).as_text()


def memory(sizes: Sizes, _: int) -> Iterator[str]:
    program = transformer(sizes, 1)
    compiled, arguments = compile_text(program.text), program.arguments()
    with LocalRun(compiled, compiled.entry(None), arguments) as run:
        run.call()
        check("Kernelpad", run.results()[0], program.exact(arguments))
        executable, used = complete(run.session.executable()), run.session.machine.memory.peak_bytes
    live, most = {}, 0
    for op in (op for top in executable.functions[0].body.instructions for op in top.walk()):
        if op.name == "memref.alloc":
            live[op.results[0]] = 4 * math.prod(op.details["shape"])
            most = max(most, sum(live.values()))
        elif op.name == "memref.dealloc":
            del live[op.operands[0]]
    most += sum(each.nbytes for each in arguments)
    yield (
        f"One block: {used / 2**20:.2f} MiB on the device, {most / 2**20:.2f} MiB live at its "
        f"peak, ratio {used / most:.2f}"
    )


def compiling(sizes: Sizes, repeats: int) -> Iterator[str]:
    """The same function in linalg and as JAX prints it, in turns. The least of a few times."""
    for layers in (2, 12):
        program = transformer(sizes, layers)
        texts = {"linalg": program.text, "StableHLO": stablehlo_of(program)}
        kernels, seconds = {}, dict.fromkeys(texts, math.inf)
        for form, text in [*texts.items()] * min(repeats, 3):
            start = time.process_time()
            kernels[form] = kernelpad.compile(text).wgsl.count("@compute")
            seconds[form] = min(seconds[form], time.process_time() - start)
        for form in texts:
            yield f"{layers} layers, {form}: {kernels[form]} kernels, {seconds[form]:.2f} s of CPU"


def launching(_: Sizes, repeats: int) -> Iterator[str]:
    program = Program(tiny_loop, [(1024,)])
    exact = program.exact(arguments := program.arguments())
    call, by_hand = in_kernelpad(program, arguments, exact), ByHand(*arguments)
    by_hand.call()
    check("The loop by hand", by_hand.read(), exact)
    ours, theirs = (median_ms(each, repeats, time.process_time) for each in (call, by_hand.call))
    yield (
        f"{STEPS} tiny steps: {ours:.1f} ms of CPU for {call().dispatches} dispatches, "
        f"{theirs:.1f} ms for {2 * STEPS} by hand, ratio {ours / theirs:.2f}"
    )


def main() -> None:
    measures = {each.__name__: each for each in (memory, compiling, launching)}
    parser = argparse.ArgumentParser(prog="python -m bench.overheads", description=__doc__)
    parser.add_argument("--only", choices=measures, help="one measure")
    parser.add_argument("--small", action="store_true", help="tiny sizes and one timing, to try it")
    options = parser.parse_args()
    print(local_device("gpu").adapter.name)
    for name in [options.only] if options.only else measures:
        for line in measures[name](*((SMALL, 1) if options.small else (FULL, 21))):
            print(line, flush=True)


if __name__ == "__main__":
    main()
