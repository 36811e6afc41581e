"""A beginner's likely slips get their remedy, in words that the lessons so far have taught."""

import re

import pytest

from tests.course.answers import BY_ID, complaints, edited, exercise_of, marks_for

TERMS = [
    *("region", "yield", "cast", "operand", "subscript", "identifier", "dialect", "terminator"),
    *("barrier", "atomic", "workgroup", "guard", "host", "block", "shape", "axis", "race"),
    *("global", "launch", "constant", "affine", "iteration"),
]
SUM, LOAD = "%sum = arith.addf %x, %y : f32", "memref.load %b[%c0] : memref<1xf32>"
STORE = "memref.store %sum, %out[%c0] : memref<1xf32>"
LAST = "memref.store %difference, %out[%i] : memref<19xf32>"

# What is written in place of part of the solution, and part of the message.
SLIPS = [
    ("one-thread", SUM, "%sum = %x + %y", "as in %sum = arith.addf"),
    ("one-thread", "%x, %y", "%a, %b", "get an element of it first"),
    ("one-thread", "%x, %y : f32", "%a, %b : memref<1xf32>", "Load its elements first"),
    ("one-thread", "%x, %y", "%x, %c1", "%c1 has type index"),
    ("one-thread", "%x, %y", "%x, 2.5", "%value = arith.constant 2.5 : f32"),
    ("one-thread", " %x, %y", "(%x, %y)", "Expected a %name"),
    ("one-thread", "%b[%c0]", "%b[0]", "%c0 = arith.constant 0 : index"),
    ("one-thread", "%b[%c0]", "%b[%c1]", "out of bounds"),
    ("one-thread", LOAD, "memref.load %b[%c0]", "`: memref<"),
    ("one-thread", STORE, "%out[%c0] = %sum", "memref.store"),
    ("one-thread", "gpu.terminator", "", "End it with gpu.terminator"),
    ("one-thread", "  return", "", "End it with func.return"),
    ("one-thread", SUM, f"gpu.terminator {SUM}", "last op before the }"),
    ("one-thread", "  return", f"{STORE} return", "only between its braces"),
    ("many-threads", "%sx = %c8", "%sx = 8", "%c8 = arith.constant 8 : index"),
    ("many-threads", "%sx = %c8", "%sx = %c4", "%c4 = arith.constant 4 : index"),
    ("many-threads", "8 : index", "8", "%c8 has type i64"),
    ("many-threads", "%out[%tx]", "%out[%c1]", "an element of its own"),
    ("many-threads", "%sy = %c1", "%sy = %c8", "one of them would do"),
    ("grids", "%out[%i]", "%out[%tx]", "other blocks"),
    ("grids", "%a[%i]", "%a[%first + %tx]", "Compute it first"),
    ("grids", "%a[%i]", "%a[%bx, %tx]", "takes 1 index, not 2"),
    ("grids", "muli", "mulf", "Use arith.muli"),
    ("guards", "%c19 : index", "%c19 : i1", "%i has type index"),
    ("guards", "slt, ", "", "Write it as in: %less = arith.cmpi slt"),
    ("guards", "scf.if %inside {", "scf.if %inside", "Expected '{'"),
    ("guards", "scf.if %inside", "scf.if (%inside)", "Expected a %name"),
    ("guards", f"{LAST}\n    }}", f"}} {LAST}", "move this line in there"),
    ("guards", LAST, f"{LAST} }} else {{ return", "Nothing can leave early"),
    ("two-dimensions", "global_id y", "global_id %y", "gpu.global_id x"),
    ("two-dimensions", "%out[%row, %column]", "%out[%row]", "takes 2 indices, not 1"),
    ("two-dimensions", "%out[%row, %column]", "%out[%column, %row]", "axis 0 ends there"),
    ("two-dimensions", "_fits : i1", "_fits : index", "%row_fits has type i1"),
]


def taught_by(id):
    lessons = list(BY_ID.values())[: list(BY_ID).index(id) + 1]
    return " ".join(lesson.text + lesson.task for lesson in lessons).lower()


@pytest.mark.parametrize(("id", "old", "new", "remedy"), SLIPS)
def test_a_slip_is_explained_in_known_words(id, old, new, remedy):
    message = complaints(marks_for(exercise_of(id), edited(id, old, new)))
    assert remedy in message
    assert [term for term in TERMS if term in message.lower() and term not in taught_by(id)] == []


@pytest.mark.parametrize("id", list(BY_ID)[:5])
def test_a_first_lesson_shows_every_op_that_its_kernel_needs_before_the_hints(id):
    needed = re.findall(r"\b(?:arith|memref|gpu|scf)\.\w+(?: [xy]$)?", BY_ID[id].solution, re.M)
    assert [op for op in needed if op not in taught_by(id)] == []
