"""The front door for the page's worker. `web/src/protocol.ts` describes each message. Private."""

import asyncio
import json
import zlib
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache
from time import perf_counter
from typing import TYPE_CHECKING, Any

from kernelpad.compiler import Compiled, compile_text
from kernelpad.display.parameters import describe_parameter
from kernelpad.executable.binds import sources_of
from kernelpad.ir.diagnostics import Diagnostic, Fault, KernelpadError
from kernelpad.ir.dialects.registry import all_op_names
from kernelpad.ir.passes import Listing
from kernelpad.page import inspection, pipelines
from kernelpad.read.entries import Entry, default_entry
from kernelpad.read.locations import with_python_line
from kernelpad.read.parts import Part, parts_of
from kernelpad.runtime.device import Device, DeviceError

if TYPE_CHECKING:
    from kernelpad.check.run import Report
    from kernelpad.page.live import LiveSession
    from kernelpad.page.live_check import CheckedArrays

Json = dict[str, Any]
_OF_SESSION = ("call", "place", "plane", "read", "paint", "save")


class Page:
    def __init__(
        self,
        connect: Callable[[], Awaitable[Device]],
        printed: Callable[[str], object] = lambda _: None,
    ) -> None:
        """`printed` hears what a call prints, before the call ends."""
        self._connect, self._printed = connect, printed
        self._compile = lru_cache(1)(compile_text)  # A run follows a compile of the same text.
        self._live: LiveSession | CheckedArrays | None = None
        self._source = ""  # Of that session.

    def ask(self, method: str, request: str) -> str:
        """Needs neither NumPy nor a device."""
        answers: dict[str, Callable[..., Any]] = {
            "compile": lambda source, **asked: _traced(self._describe(source, **asked), source),
            "stages": lambda source, **asked: _stages(source, asked),
            "passes": pipelines.offers,
            "applyPipeline": lambda source, **asked: pipelines.outcome(source, asked),
            "references": inspection.references,
            "operations": all_op_names,
            "pythonLines": inspection.python_lines,
        }
        return json.dumps(answers[method](**json.loads(request)))

    async def do(self, method: str, request: str, blobs: Sequence[bytes] = ()) -> Any:
        """Gives JSON, unless the answer has bytes."""
        arguments = json.loads(request)
        if method == "unpack":
            from kernelpad.page.uploads import unpack_upload

            return unpack_upload(self._program(arguments)[1].parameters, blobs[0], arguments)
        if method == "export":
            from kernelpad.page.exporting import exported

            return exported(*self._program(arguments), arguments, blobs)
        if method == "compare":
            from kernelpad.page.comparing import answer

            return json.dumps(await answer(arguments, blobs, await self._device(arguments)))
        if method == "mark" and "python" in arguments:
            from kernelpad.course import rewrites

            return json.dumps(await rewrites.answer_page(**arguments))
        if method == "mark" and "job" in arguments:
            from kernelpad.course import authoring

            return json.dumps(await authoring.answer_page(**arguments))
        if method == "mark":
            from kernelpad.course.marking import answer_page

            return json.dumps(await answer_page(**arguments))
        starts = {
            "open": self._open,
            "check": self._check,
            "trace": self._trace,
            "asRun": self._as_run,
        }
        if start := starts.get(method):
            if method in ("open", "check"):
                self._source = arguments["source"]
            return json.dumps(_traced(await start(arguments, blobs), arguments["source"]))
        if method not in _OF_SESSION or not hasattr(self._live, method):
            raise Fault("No program is open. Run one first.")
        answer = await getattr(self._live, method)(**arguments)
        return answer if isinstance(answer, bytes) else json.dumps(_traced(answer, self._source))

    def _describe(self, source: str, **asked: Any) -> Json:
        parts = [{"number": part.number, "title": part.title} for part in parts_of(source)]
        try:
            compiled = self._compile(source, pipelines.options_after(source, asked))
        except KernelpadError as failure:
            refusal = {"wgsl": {"text": "", "origins": []}, "entries": [], "defaultEntry": None}
            refusal |= {"explanations": [], "parts": parts, "part": None, "homes": []}
            return {**_verdict(False, [failure.diagnostic]), **refusal}
        default = default_entry(compiled.entries)
        homes = _homes(source, parts_of(source))
        return {
            **_verdict(True, compiled.diagnostics),
            "wgsl": inspection.shown(compiled.wgsl, compiled),
            "explanations": [vars(explanation) for explanation in compiled.explanations],
            "entries": [_describe_entry(entry, homes) for entry in compiled.entries],
            "defaultEntry": default and default.name,
            "parts": parts,
            "part": compiled.part,
            "homes": list(homes.values()),
        }

    async def _open(self, setup: Json, blobs: Sequence[bytes]) -> Json:
        from kernelpad.page.live import LiveSession

        await self._close()
        try:
            compiled, entry = self._program(setup)
            self._live = LiveSession(
                compiled, entry, setup, blobs, await self._device(setup), self._printed
            )
        except KernelpadError as failure:
            return {**_verdict(False, [failure.diagnostic]), "arrays": []}
        return {**_verdict(True, []), "arrays": self._live.describe_arrays()}

    async def _as_run(self, setup: Json, blobs: Sequence[bytes]) -> Json:
        """Runs nothing, and leaves an open session as it is."""
        from kernelpad.calls.as_run import describe
        from kernelpad.page.setup import geometry_of, inputs_of
        from kernelpad.runtime.cpu import Cpu

        device, stages = await self._device(setup), inspection.Stages()
        nothing = {"adapter": None, "wgsl": vars(Listing("", [])), "stages": []}
        if isinstance(device, Cpu):
            return {**_verdict(True, []), **nothing}
        try:
            compiled, entry = self._program(setup)
            observe = stages.observe if setup.get("stages") else None
            given, geometry = inputs_of(entry, setup, blobs), geometry_of(entry, setup)
            listing, notes = await describe(compiled, entry, given, device, *geometry, observe)
        except KernelpadError as failure:
            return {**_verdict(False, [failure.diagnostic]), **nothing}
        if observe:
            stages.finish(listing, compiled)
        wgsl = inspection.shown(listing, compiled)
        shown = {"adapter": device.adapter.name, "wgsl": wgsl, "stages": stages.found}
        return {**_verdict(True, notes), **shown}

    async def _check(self, setup: Json, blobs: Sequence[bytes]) -> Json:
        from kernelpad.page.live_check import CheckedArrays, describe

        await self._close()  # The device serves one session at a time.
        started = perf_counter()
        checked = describe(report := await self._report(setup, blobs))
        ms = (perf_counter() - started) * 1000
        self._live = CheckedArrays(report)
        arrays = self._live.describe_arrays()
        return {
            **checked,
            "ms": ms,
            "arrays": arrays,
            "submits": 0,
            "timeline": [],
            "profile": None,
        }

    async def _trace(self, setup: Json, blobs: Sequence[bytes]) -> Json:
        report = await self._report({**setup, "device": "cpu"}, blobs, setup.get("launch", "auto"))
        if not report.launches and not report.ok:
            raise Fault(str(next(d for d in report.diagnostics if d.severity == "error").message))
        return {"launches": report.launches, "trace": report.trace}

    async def _report(self, setup: Json, blobs: Sequence[bytes], trace: Any = None) -> "Report":
        from kernelpad.check.run import check
        from kernelpad.page.setup import geometry_of, inputs_of

        try:
            compiled, entry = self._program(setup)
            given = inputs_of(entry, setup, blobs)
        except KernelpadError as failure:
            raise Fault(failure.diagnostic.message) from None
        device = await self._device(setup)
        return await check(compiled, entry, given, device, *geometry_of(entry, setup), trace=trace)

    async def _close(self) -> None:
        if (previous := self._live) is not None:
            self._live = None
            await previous.close()

    def _program(self, setup: Json) -> tuple[Compiled, Entry]:
        compiled = self._compile(setup["source"], pipelines.options_after(setup["source"], setup))
        return compiled, compiled.entry(setup.get("entry"))

    async def _device(self, setup: Json) -> Device:
        """The CPU if that is asked for, or if there is no GPU: the worker tells the page why."""
        if setup.get("device") != "cpu":
            with suppress(DeviceError):
                device = await self._connect()
                device.tunings = setup.get("tunings", {}).get(device.adapter.name, {})
                return device
        from kernelpad.runtime.cpu import Cpu

        return Cpu(lambda: asyncio.sleep(0.001))  # A timer, so that messages get their turn.


def _stages(source: str, asked: Json) -> list[Json]:
    try:
        return inspection.stages(source, pipelines.options_after(source, asked))
    except KernelpadError:
        return []


def _verdict(ok: bool, diagnostics: Sequence[Diagnostic]) -> Json:
    return {"ok": ok, "diagnostics": [asdict(diagnostic) for diagnostic in diagnostics]}


def _traced(answer: Any, source: str) -> Any:
    """Adds to each remark on a line the line of Python that it came from."""
    for remarks, words in (("diagnostics", "message"), ("explanations", "text")):
        if isinstance(answer, dict) and remarks in answer:
            answer[remarks] = [
                {**each, words: with_python_line(each[words], each["line"], source)}
                for each in answer[remarks]
            ]
    return answer


def _homes(source: str, parts: Sequence[Part]) -> dict[int, int]:
    """For the first line of each program in the text, a digest. Dumps are all of one program."""
    texts = {part.line: source[slice(*part.extent)] for part in parts if not part.is_dump}
    if dumps := [part for part in parts if part.is_dump]:
        texts[dumps[0].line] = ""
    homes: dict[int, int] = {}
    copies: dict[int, int] = {}
    for line, text in sorted(texts.items()) or [(1, source)]:
        digest = zlib.crc32(text.strip().encode(errors="replace"))
        copies[digest] = copies.get(digest, -1) + 1
        homes[line] = digest + (copies[digest] << 32)
    return homes


def _describe_entry(entry: Entry, homes: dict[int, int]) -> Json:
    launch = {"grid": entry.grid or (1, 1, 1), "block": entry.block or (1, 1, 1)}
    return {
        "name": entry.name,
        "line": entry.line,
        "home": max(bisect_right(list(homes), entry.line) - 1, 0),
        "parameters": [
            describe_parameter(parameter)
            | {"bind": entry.binds.get(at), "offer": entry.offer.get(at), "sources": sources}
            | {"ties": entry.ties.get(at, [])}
            for at, (parameter, sources) in enumerate(
                zip(entry.parameters, sources_of(entry), strict=True)
            )
        ],
        "resultNames": [result.name for result in entry.results],
        "launch": launch if entry.is_kernel else None,
    }
