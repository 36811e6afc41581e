"""A race's message gives the cause that applies, and a remedy that would work."""

import re

import numpy as np
import pytest

from tests.support.kernels import checked, function, kernel, line_of

NEXT = "%t1 = arith.addi %t, %c1 : index  %next = arith.remui %t1, %c8 : index\n"
FEW = "%few = arith.cmpi ult, %t, %c4 : index\n"
PUT = "memref.store %id, %tile[%t] : !tile\n"
GET = "%x = memref.load %tile[%next] : !tile\nmemref.store %x, %a[%t] : !a\n"
ROUNDS = "scf.for %round = %c0 to %c3 step %c1 { // LOOP\n"
SHIFT = """%on = arith.addi %g, %c1 : index
%x = memref.load %a[%on] : !a
memref.store %x, %a[%g] : !a\n"""
COUNT = """%x = memref.load %a[%c0] : !a  %y = arith.addi %x, %id : i32
memref.store %y, %a[%c0] : !a\n"""
ATOMIC = "%old = memref.atomic_rmw addi %i1, %a[%c0] : (i32, !a) -> i32\n"
PEEK = """%x = memref.load %a[%c0] : !a
%far = arith.addi %g, %c1 : index  memref.store %x, %a[%far] : !a"""
EACH = "scf.parallel (%g) = (%c0) to (%c8) step (%c1) { %id = arith.index_cast %g : index to i32\n"

# In the words, a name in braces is the line that has it as a comment.
CAUSES = {
    "no barrier": (kernel(NEXT + PUT + GET), "may come too early. Put a gpu.barrier between them."),
    "the next round's write": (
        kernel(f"{NEXT}{ROUNDS}{PUT} gpu.barrier // BARRIER\n{GET} }}"),
        "The write here is in a later round of the loop on line {LOOP}, and the barrier on line "
        "{BARRIER} comes only after it. Put a gpu.barrier at the end of the round.",
    ),
    "the next round's read, in a branch": (
        kernel(f"""{NEXT}{FEW}{PUT} gpu.barrier {ROUNDS} {GET} gpu.barrier
        scf.if %few {{ // IF\n{PUT} }} }}"""),
        "The read here is in a later round .* line {LOOP}.*outside the scf.if on line {IF}",
    ),
    "a barrier that is skipped": (
        kernel(f"""{NEXT}{PUT} %late = arith.cmpi ne, %b, %c0 : index
        scf.if %late {{ // IF
        gpu.barrier // BARRIER\n}} {GET}"""),
        "The barrier on line {BARRIER} would order them, but this block skips it, for it stands in "
        "the scf.if on line {IF}",
    ),
    "both in a branch": (
        kernel(f"{NEXT}{FEW} scf.if %few {{ // IF\n{PUT}{GET} }}"),
        "Both stand in the scf.if on line {IF}.*Split it in two",
    ),
    "one in each arm": (
        kernel(f"{NEXT}{FEW} scf.if %few {{ // IF\n{PUT} }} else {{\n{GET} }}"),
        "Both stand in the scf.if on line {IF}.*Split it in two",
    ),
    "a shuffle is no barrier": (
        kernel(f"""{NEXT}{PUT} %s, %valid = gpu.shuffle xor %id, %i1, %i8 : i32 // SHUFFLE
        {GET} memref.store %s, %a[%t] : !a"""),
        "The gpu.shuffle on line {SHUFFLE} orders no memory",
    ),
    "in place, in one block": (
        kernel(SHIFT),
        "before the old value has been read. Put a gpu.barrier",
    ),
    "in place, over two blocks": (
        kernel(SHIFT, blocks=2),
        "no barrier can order them.*write another",
    ),
    "two writes": (
        kernel("memref.store %id, %a[%c0] : !a"),
        "left to chance[^.]*. [^.]*of its own.$",
    ),
    "two blocks' writes": (kernel("memref.store %id, %a[%t] : !a", blocks=2), "other blocks.$"),
    "a lost update": (
        kernel(COUNT),
        "can be lost. A barrier cannot prevent that: use memref.atomic",
    ),
    "one that blocks lose": (kernel(COUNT, blocks=2, threads=1), "can be lost.*memref.atomic_rmw"),
    "an atomic and a read": (kernel(ATOMIC + PEEK), "only among atomics.*gpu.barrier"),
    "the same over blocks": (
        kernel(ATOMIC + PEEK, blocks=2),
        "Make the read atomic too, or move it",
    ),
    "iterations in place": (function(EACH + SHIFT + "}"), "any order. Read one array and write"),
    "iterations that count": (function(EACH + COUNT + "}"), "can be lost. Use scf.reduce"),
}


@pytest.mark.parametrize("name", CAUSES)
def test_every_message_gives_the_cause(name):
    text, words = CAUSES[name]
    marks = [mark for mark in ("LOOP", "BARRIER", "IF", "SHUFFLE") if f"// {mark}" in text]
    words = words.format(**{mark: line_of(text, f"// {mark}") for mark in marks})
    faults = checked(text, np.arange(32, dtype=np.int32)).faults
    races = [fault["message"] for fault in faults if fault["kind"] == "race"]
    assert races
    assert [race for race in races if not re.search(words, race)] == []
