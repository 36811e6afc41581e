"""Writes answers to the lessons in few words."""

import re

from kernelpad.course.exercise import Exercise
from kernelpad.course.marking import mark
from kernelpad.runtime.cpu import Cpu
from kernelpad.runtime.steps import complete
from tools.lessons import read_lessons

BY_ID = {lesson.id: lesson for lesson in read_lessons() if not lesson.pipeline}
SHARED = "#gpu.address_space<workgroup>"


def exercise_of(id):
    return Exercise(BY_ID[id].solution, BY_ID[id].limits)


def marks_for(exercise, text, seed=1):
    return complete(mark(exercise, text, Cpu(), seed))


def complaints(marks):
    return "\n".join(f"{goal.label}. {goal.advice}" for goal in marks.goals if not goal.met)


def edited(id, *changes):
    """The lesson's solution, with each pair of an old and a new text exchanged."""
    text = BY_ID[id].solution
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text, old
        text = text.replace(old, new)
    return text


def launch(body, blocks=1, threads=1, workgroup=""):
    """Each size is a number, or a pair for x and y. In the body, %i is the global id along x."""
    (gx, gy), (sx, sy) = (n if isinstance(n, tuple) else (n, 1) for n in (blocks, threads))
    return f"""gpu.launch blocks(%bx, %by, %bz) in (%gx = %c{gx}, %gy = %c{gy}, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c{sx}, %sy = %c{sy}, %sz = %c1)
      {workgroup and f"workgroup({workgroup})"} {{
      %start_of_block = arith.muli %bx, %sx : index
      %i = arith.addi %start_of_block, %tx : index
      {body}
      gpu.terminator
    }}
    """


def main(id, body):
    """With the lesson's arguments. It defines %c3 (index), %n3 (i32) and %f3 (f32) as they are
    used, and `load` and `store` stand for those of `memref`, with their types left out."""
    head = BY_ID[id].solution.partition("{")[0]
    types = dict(re.findall(r"(%\w+): (memref<[^,>]+(?:, \S+?>)?>|!\w+)", head + body))
    types |= dict(re.findall(r"(%\w+) = memref.alloca?\(\) : (\S+)", body))
    body = re.sub(
        r"(?<![.\w])((?:load|store \S+,) (%\w+)\[[^]]*\])",
        lambda access: f"memref.{access[1]} : {types[access[2]]}",
        body,
    )
    forms = {"c": "{} : index", "n": "{} : i32", "f": "{}.0 : f32"}
    constants = "".join(
        f"%{kind}{number} = arith.constant {forms[kind].format(number)}\n"
        for kind, number in sorted(set(re.findall(r"%([cnf])(\d+)\b", body)))
    )
    return f"{head}{{\n{constants}{body}\nreturn\n}}"
