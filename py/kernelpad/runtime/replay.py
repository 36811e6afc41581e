"""Time loops that only launch kernels are recorded for one period, then replayed in bulk.

Interpreting a step costs more, in a browser, than dispatching it.
"""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects import func, scf
from xdsl.ir import Operation

from kernelpad.core.types import is_memref
from kernelpad.frontend.symbols import callee_of
from kernelpad.lower.builder import walk
from kernelpad.lower.simplify import VIEWS, is_pure
from kernelpad.runtime.queue import Queue
from kernelpad.runtime.steps import Body, Env, Task

# These touch no data on the host. If one of them moves any, the queue spoils the recording.
_QUIET = VIEWS | {
    *("gpu.launch_func", "gpu.wait", "kernelpad.snapshot", "scf.yield", "func.return"),
    *("memref.alloc", "memref.dealloc", "memref.get_global"),
}
_MAX_PERIOD = 6
_ATTEMPTS = 2  # The first period also uploads the arrays and makes the pipelines.


def is_periodic(loop: scf.ForOp) -> bool:
    """True if what a step does depends on nothing but the arrays that the loop carries."""
    counter, *carried = loop.body.block.args
    return counter.first_use is None and all(map(is_memref, carried)) and _is_quiet(loop, calls=2)


def _is_quiet(root: Operation, calls: int) -> bool:
    for op in walk(root)[1:]:
        if isinstance(op, func.CallOp):
            callee = callee_of(op)
            if not (calls and callee.body.blocks and _is_quiet(callee, calls - 1)):
                return False
        elif not (is_pure(op) or op.name in _QUIET):
            return False
    return True


def run_periodic(
    queue: Queue, body: Body, env: Env, state: Callable[[Env], Sequence[Any]], steps: int
) -> Task:
    for _ in range(_ATTEMPTS):
        start, period = state(env), 0
        queue.recording = []
        while period < min(steps, _MAX_PERIOD) and (period == 0 or state(env) != start):
            yield body.run(env)
            period += 1
        steps -= period
        recording, queue.recording = queue.recording, None
        if recording is not None and period and state(env) == start:
            times, steps = divmod(steps, period)
            while times:
                times -= queue.repeat(recording, times)
                if queue.load >= 1:
                    yield queue.flush()
            break
    yield body.run(env, None, range(steps))
