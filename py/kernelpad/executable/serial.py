"""Serial host code as a WebAssembly module, and how to talk to it.

The module imports nothing. It exports its `memory`, and `run(routine)`, which gives a `Status`.
Numbers cross in words of 8 bytes: an integer as a signed i64, and any float as an f64. A view is
the address of its array's header, its offset, its sizes and its strides.
"""

from dataclasses import dataclass
from enum import IntEnum

WORD, PAGE = 8, 1 << 16
RESUME = -1  # In place of a routine's number, after a pause.

# The addresses of words.
LOG_END = 0  # Where the records end that the last `run` wrote.
FREE = 8  # The caller's: where its arrays end. Scratch arrays follow.
ROOM = 16  # The caller's: the bytes of scratch that the memory limit allows.
EXCHANGE = 24  # A routine's arguments, and then its results.
MAX_WORDS = 960  # Of those. A WebAssembly function has at most 1000 parameters.
GLOBALS = EXCHANGE + WORD * MAX_WORDS  # For each global, the address of its array's header.

# Before an array's elements.
STATE = 0  # A byte.
IS_SHIFTED = 1  # A byte: 1 if its views need not start where their types say.
NUMBER = 4  # An i32: the caller's for it, or the complement of its place among the module's names.
COUNT = 8  # An i64.
HEADER = 16


class Status(IntEnum):
    DONE = 0
    PAUSED = 1
    FAILED = 2  # The last record says why.


class State(IntEnum):
    STORED_TO = 0
    UNCHANGED = 1
    CONSTANT = 2


@dataclass(frozen=True)
class Routine:
    """Does the loop or the call whose `routine` detail is its number.

    It takes that instruction's operands and then `captured`, and gives that instruction's results.
    """

    captured: tuple[int, ...]
    globals: tuple[int, ...]
    written: tuple[int, ...]  # The places of the arguments through which it may store.
    ops: int  # In one turn or call, without those of inner loops.
    is_innermost: bool  # No loop is inside it, and if it is a loop, no call.
