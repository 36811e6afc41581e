"""The syntax of the command line."""

import argparse
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from kernelpad.blame import LOCAL_SITE
from kernelpad.ir.diagnostics import Fault
from kernelpad.ir.limits import DEFAULT_MEMORY

_BYTES = re.compile(r"(\d{1,15}(?:\.\d+)?) *(?:([KMGT])(?:I?B)?|B)?")


class UsageError(Fault):
    """The command is wrong, and not the program."""


@contextmanager
def accessing(verb: str, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        raise UsageError(f"cannot {verb} {path}: {failure.strerror or failure}.") from None


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        raise UsageError(message)


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="kernelpad", description="Compile MLIR to WGSL and run it on WebGPU.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, help: str, needs_file: bool = True) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=help, description=help, allow_abbrev=False)
        sub.set_defaults(command=name)
        if name != "serve":
            sub.add_argument(
                "file",
                metavar="FILE",
                nargs=None if needs_file else "?",
                help="an MLIR file, or - for standard input",
            )
        return sub

    serve = add("serve", "serve the playground on 127.0.0.1")
    serve.add_argument(
        "--port", type=_whole(0, 65535), default=8000, metavar="N", help="default: 8000"
    )
    compile = add("compile", "print the WGSL")
    run = add("run", "run a program on this machine's GPU")
    explain = add("explain", "say how each loop runs, and why")
    tune = add("tune", "time each loop's schedules on this GPU, and remember the fastest")
    export = add("export", "write a program as an ES module, or as an HTML file that plays")
    link = add("link", "print a share link")
    opt = add("opt", "print the IR, after a pipeline of passes", needs_file=False)
    opt.add_argument("--list", action="store_true", help="list the passes and their options")
    compare = add("compare", "compare two programs' WGSL, answers and GPU time")
    compare.add_argument("other", metavar="OTHER", nargs="?", help="B; by default FILE, which is A")
    compare.add_argument(
        "-p",
        "--passes",
        dest="pipelines",
        action="append",
        default=[],
        metavar="PIPELINE",
        help="passes to run on B. Given twice, the first are for A",
    )
    compare.add_argument("--steps", action="store_true", help="check and time after each pass")
    for command in (compile, run, explain, tune, export, opt, compare):
        add_pipeline_options(command, with_passes=command is not compare)
        command.add_argument(
            "--float",
            choices=["relaxed", "strict"],
            default="relaxed",
            help="strict forbids reordering and fusing float arithmetic",
        )
        command.add_argument(
            "--f64",
            choices=["exact", "f32"],
            default="exact",
            help="f32 computes f64 as f32 on the GPU, which is much faster",
        )
    for command in (compile, run, explain, tune, export, link, opt, compare):
        command.add_argument(
            "--part",
            type=_whole(1, 1_000_000),
            metavar="N",
            help="which program, from 1, in a file with // ----- lines or several dumps",
        )
    for command in (run, tune, compare):
        command.add_argument(
            "--memory",
            type=_bytes,
            default=DEFAULT_MEMORY,
            metavar="SIZE",
            help=f"the most that the program's arrays may take; default: {DEFAULT_MEMORY >> 30}G",
        )
    for command in (compile, run, tune, export, compare):
        command.add_argument(
            "--entry", metavar="NAME", help="default: main, or the one uncalled function"
        )
        command.add_argument(
            "--arg",
            action="append",
            default=[],
            metavar="N=VALUE",
            help="fixes a number, or an array's shape: as 256x256, or as that of FILE.npy. "
            "For .html, what it starts as"
            if command is export
            else "an argument, by position or name: a number, or FILE.npy. "
            "Or FILE.npz or FILE.safetensors, for several",
        )
    run.add_argument("--save", metavar="OUT.npz", help="write the array arguments and the results")
    export.add_argument(
        "--out", required=True, metavar="NAME.js|NAME.html", help="others go beside it"
    )
    compile.add_argument(
        "--as-run",
        action="store_true",
        help="print the very shaders that these arguments get on this machine's GPU",
    )
    for command in (compile, run, export, compare):
        command.add_argument(
            "--grid", type=_sizes, metavar="X,Y,Z", help="blocks, for a lone gpu.func"
        )
        command.add_argument("--block", type=_sizes, metavar="X,Y,Z", help="threads in each block")
    for command in (run, compare):
        command.add_argument(
            "--device", choices=["gpu", "cpu"], default="gpu", help="where kernels run"
        )
    run.add_argument(
        "--check",
        action="store_true",
        help="look for races and other faults on the CPU, then compare the GPU's results with it",
    )
    run.add_argument(
        "--profile",
        action="store_true",
        help="give each kernel's GPU time, lines, bytes, operations and share of the GPU's peaks",
    )
    run.add_argument("--json", action="store_true", help="print one JSON object, on failure too")
    add_pipeline_options(link)
    link.add_argument("--base", default=LOCAL_SITE, metavar="URL", help="the site")
    return parser


def add_pipeline_options(command: argparse.ArgumentParser, *, with_passes: bool = True) -> None:
    if with_passes:
        command.add_argument(
            "-p",
            "--passes",
            default="",
            metavar="PIPELINE",
            help="passes to run first, such as 'tile{sizes=8,8},cse'. See kernelpad opt --list",
        )
    command.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="FILE.py",
        help="runs this Python, and registers its passes and dialects",
    )


def _sizes(text: str) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    if len(parts) > 3 or not all(part.isdecimal() for part in parts):
        raise argparse.ArgumentTypeError(f"'{text}' is not up to three sizes, such as 64,1,1")
    return [int(part) for part in parts]


def _whole(lowest: int, highest: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not lowest <= int(text) <= highest:
            raise argparse.ArgumentTypeError(f"'{text}' is not a number from {lowest} to {highest}")
        return int(text)

    return parse


def _bytes(text: str) -> int:
    size = _BYTES.fullmatch(text.strip().upper())
    if size and (count := int(float(size[1]) * 1024 ** " KMGT".index(size[2] or " "))):
        return count
    raise argparse.ArgumentTypeError(f"'{text}' is not a size, such as 16G or 512M")
