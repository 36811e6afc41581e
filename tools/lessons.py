"""Reads the lessons in static/lessons/. docs/teaching.md describes their files."""

import re
import runpy
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from markupsafe import Markup

from tools.paths import PYTHON_SOURCE, STATIC

LESSONS = STATIC / "lessons"

# By path, because the package and what it depends on need not be installed.
_EXERCISE = runpy.run_path(str(PYTHON_SOURCE / "kernelpad/course/exercise.py"))
CEILINGS = _EXERCISE["CEILINGS"]

_MARKDOWN = MarkdownIt("commonmark", {"html": False, "typographer": True})
_MARKDOWN.enable(["table", "smartquotes"])
_LAYOUT = re.compile(
    r"\+\+\+\n(?P<head>.*?)^\+\+\+\n(?P<text>.*?)"
    r"^## Task\n(?P<task>.*?)(?:^## Hints\n(?P<hints>.*))?",
    re.DOTALL | re.MULTILINE,
)
_TRIAL = re.compile(
    r"// (?P<title>.+)\n// ops: (?P<ops>[\w.]+ \d+(?:, [\w.]+ \d+)*)\n"
    r"(?:// limits: (?P<limits>.+)\n)?"
    r"(?P<source>(?s:.+?))(?:^// means:\n(?P<meaning>(?s:.+)))?",
    re.MULTILINE,
)
_TEXT_FIELDS = ("title", "part", "summary")
_RESERVED_IDS = ("teach", "review")


@dataclass(frozen=True)
class Lesson:
    id: str
    title: str
    part: str
    summary: str
    text: Markup
    task: Markup
    hints: list[Markup]
    starter: str
    solution: str
    limits: dict[str, Any]
    # Where the answer is a pass: its name, and the fields of each `Trial`, the sample's first.
    pipeline: str | None
    trials: list[dict[str, Any]]


def read_lessons(folder: Path = LESSONS) -> list[Lesson]:
    """In the order of their files' names. Exits with a message if one is malformed."""
    lessons: dict[str, Lesson] = {}
    for path in sorted(folder.glob("*.md")):
        try:
            lesson = read_lesson(path)
            if lesson.id in lessons or lesson.id in _RESERVED_IDS:
                raise ValueError(f"The name {lesson.id} is taken. Rename the lesson's files.")
        except ValueError as problem:
            sys.exit(f"{path}: {problem}")
        lessons[lesson.id] = lesson
    return list(lessons.values())


def read_lesson(path: Path) -> Lesson:
    if not (name := re.fullmatch(r"\d+[a-z]?-([a-z][a-z0-9-]*)", path.stem)):
        raise ValueError("Name it like 07-my-lesson.md, in lower case.")
    if not (parts := _LAYOUT.fullmatch(path.read_text(encoding="utf-8-sig"))):
        raise ValueError("It needs front matter between two `+++` lines, and a `## Task` heading.")
    head = tomllib.loads(parts["head"])
    limits, pipeline = head.pop("limits", {}), head.pop("pipeline", None)
    if head.keys() != set(_TEXT_FIELDS) or not all(isinstance(v, str) for v in head.values()):
        raise ValueError("Its front matter must have a title, a part and a summary, then [limits].")
    if not isinstance(limits, dict):
        raise ValueError("Its limits must stand under a line [limits].")
    if not isinstance(pipeline, str | None):
        raise ValueError("Its pipeline must be the name of the pass to write, in quotes.")
    _EXERCISE["check_limits"](limits)
    language = "py" if pipeline else "mlir"
    programs = _beside(path, "programs.mlir").split("// -----\n") if pipeline else []
    return Lesson(
        id=name[1],
        **head,
        text=Markup(_MARKDOWN.render(parts["text"])),
        task=Markup(_MARKDOWN.render(parts["task"])),
        hints=_list_items(parts["hints"] or ""),
        starter=_beside(path, f"starter.{language}"),
        solution=_beside(path, f"solution.{language}"),
        limits=limits,
        pipeline=pipeline,
        trials=[_trial(program, limits) for program in programs],
    )


def _trial(program: str, limits: dict[str, Any]) -> dict[str, Any]:
    if not (parts := _TRIAL.fullmatch(program)):
        raise ValueError("Start each of its programs with `// A title`, then `// ops: scf.for 4`.")
    limits = limits | tomllib.loads(f"own = {{{parts['limits'] or ''}}}")["own"]
    _EXERCISE["check_limits"](limits)
    return {
        "title": parts["title"],
        "source": parts["source"],
        "meaning": parts["meaning"] or parts["source"],
        "ops": {name: int(count) for name, count in map(str.split, parts["ops"].split(", "))},
        "limits": limits,
    }


def _list_items(markdown: str) -> list[Markup]:
    blocks = SyntaxTreeNode(_MARKDOWN.parse(markdown)).children
    if any(block.type not in ("ordered_list", "bullet_list") for block in blocks):
        raise ValueError("Under `## Hints` there must be a list, with an item for each hint.")
    return [
        Markup(_MARKDOWN.renderer.render(item.to_tokens()[1:-1], _MARKDOWN.options, {}))
        for block in blocks
        for item in block.children
    ]


def _beside(lesson: Path, ending: str) -> str:
    if not (path := lesson.with_suffix(f".{ending}")).is_file():
        raise ValueError(f"{path.name} is missing.")
    return path.read_text(encoding="utf-8-sig")
