"""Damages the project's own programs, and looks for a crash or a hang in compiling them.

python -m tests.generators.mutations --minutes 20 --keep FOLDER
"""

import argparse
import random
import re
import signal
import time
import traceback
from collections import Counter
from functools import cache
from itertools import count
from pathlib import Path

from kernelpad.compiler import compile_text
from kernelpad.ir.diagnostics import KernelpadError

ROOT = Path(__file__).parents[2]
CPU_SECONDS = 10  # For one case. The slowest undamaged program takes about one.

TOKEN = re.compile(r'"[^"\n]*"|[%@^#!][\w$.-]+|[fi]\d+|index|\d+(?:\.\d+)?|x|[\w.]+|->|\s+|.')
KINDS = [r"%", r"@", r"\^", r"[#!]", r'"', r"\d+\.", r"\d", r"([fi]\d+|index)$", r"\w+\.", r"\w"]
NUMBERS = ["0", "1", "2", "3", "-1", "65536", "1000000", "2147483647", "2147483648", "?"]
NUMBERS += ["9223372036854775807", "-9223372036854775808", "9" * 40, "0xFFFFFFFF"]
TYPES = ["i1", "i8", "i16", "i32", "i64", "index", "f16", "bf16", "f32", "f64", "i7", "i0"]
NOISE = [*'{}()[]<>,:=%@^#!"?*-\\\0\u00a0\ufeff\u201c\ud800', "\n```\n", "\n// -----\n", "loc("]


class Hang(BaseException):
    """Not an Exception, so that nothing in the compiler catches it."""


@cache
def programs():
    paths = [*ROOT.glob("static/**/*.mlir"), *ROOT.glob("tests/**/*.mlir")]
    texts = {path: re.sub(r"(?m)^\s*//.*\n", "", path.read_text()) for path in sorted(paths)}
    return list(texts.values())


@cache
def kind_of(token):
    return next((kind for kind in KINDS if re.match(kind, token)), None)


def swap_like(text, choose):
    """A token for another of its kind, which often still parses and so reaches the passes."""
    tokens = TOKEN.findall(text)
    places = [at for at, token in enumerate(tokens) if kind_of(token)]
    at = choose.choice(places)
    old, kind = tokens[at], kind_of(tokens[at])
    if old.isdecimal() and choose.random() < 0.7:
        new = choose.choice(NUMBERS)
    elif old in TYPES:
        new = choose.choice(TYPES)
    else:
        near = [tokens[n] for n in places if abs(n - at) < 300 and kind_of(tokens[n]) == kind]
        new = choose.choice(near)
    if kind not in ("%", "@") and choose.random() < 0.5:  # Everywhere, so that types still agree.
        return "".join(new if token == old else token for token in tokens)
    return "".join([*tokens[:at], new, *tokens[at + 1 :]])


def damage_token(text, choose):
    tokens = TOKEN.findall(text)
    at, other = (choose.choice([n for n, t in enumerate(tokens) if t.strip()]) for _ in "ab")
    tokens[at] = choose.choice(["", tokens[at] * 2, tokens[other], choose.choice(NOISE)])
    return "".join(tokens)


def damage_line(text, choose):
    lines = text.split("\n")
    line = lines.pop(at := choose.randrange(len(lines)))
    foreign = choose.choice(choose.choice(programs()).split("\n"))
    near = max(0, at + choose.randint(-6, 6))
    to, new = choose.choice([(at, []), (at, [line, line]), (near, [line]), (at, [line, foreign])])
    return "\n".join([*lines[:to], *new, *lines[to:]])


def cut_short(text, choose):
    return text[: choose.randrange(len(text) // 2, len(text))]


def mutant(seed):
    choose = random.Random(seed)
    # Short programs more often, so that each gets about the same time.
    (text,) = choose.choices(programs(), [1 / len(each) for each in programs()])
    ways = [swap_like, damage_token, damage_line, cut_short]
    for way in choose.choices(ways, [30, 5, 10, 1], k=choose.choice([1, 1, 1, 2, 3])):
        text = way(text, choose)
    return text


def outcome(text):
    """Gives "compiled" or "refused". Raises whatever went wrong in the compiler itself."""

    def give_up(*_):
        raise Hang

    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
    try:
        compile_text(text)
        return "compiled"
    except KernelpadError as refusal:
        if refusal.__cause__:  # A fault of ours, which a user would be told of politely.
            raise refusal.__cause__ from None
        assert (refusal.diagnostic.line or 1) <= len(text.splitlines()) + 1, refusal
        return "refused"
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    parser.add_argument("--keep", type=Path, help="a folder for the first case of each failure")
    options = parser.parse_args()
    counts, end = Counter(), time.monotonic() + 60 * options.minutes
    for seed in count(options.seed):
        if time.monotonic() > end:
            break
        text = mutant(seed)
        try:
            counts[outcome(text)] += 1
        except (Exception, Hang) as failure:
            frames = traceback.extract_tb(failure.__traceback__)
            ours = [frame for frame in frames if "/py/kernelpad/" in frame.filename] or frames
            kind = f"{type(failure).__name__} in {Path(ours[-1].filename).name}:{ours[-1].lineno}"
            counts[kind] += 1
            if counts[kind] == 1:
                print(f"seed {seed}: {kind}: {str(failure)[:200]}", flush=True)
                if options.keep:
                    (options.keep / f"{seed}.mlir").write_text(text, errors="backslashreplace")
                    (options.keep / f"{seed}.txt").write_text(traceback.format_exc())
    print(f"{counts.total()} cases: {dict(counts)}")
    return int(bool(counts.keys() - {"compiled", "refused"}))


if __name__ == "__main__":
    raise SystemExit(main())
