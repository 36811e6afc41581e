"""The one way that a user's name reaches WGSL."""

import re
from functools import cache

from kernelpad.wgsl.helpers import calls_in, library

_KEYWORDS = """alias break case const const_assert continue continuing default diagnostic discard
else enable false fn for if let loop override requires return struct switch true var while"""

_RESERVED = """NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto
await become binding_array cast catch class co_await co_return co_yield coherent column_major
common compile compile_fragment concept const_cast consteval constexpr constinit crate debugger
decltype delete demote demote_to_helper do dynamic_cast enum explicit export extends extern
external fallthrough filter final finally friend from fxgroup get goto groupshared highp impl
implements import inline instanceof interface layout lowp macro macro_rules match mediump meta mod
module move mut mutable namespace new nil noexcept noinline nointerpolation non_coherent
noncoherent noperspective null nullptr of operator package packoffset partition pass patch
pixelfragment precise precision premerge priv protected pub public readonly ref regardless register
reinterpret_cast require resource restrict self set shared sizeof smooth snorm static static_assert
static_cast std subroutine super target template this thread_local throw trait try type typedef
typeid typename typeof union unless unorm unsafe unsized use using varying virtual volatile wgsl
where with writeonly yield"""

# What a kernel's body uses, words that naga takes for types, and a macro of Metal's.
_USED_BY_KERNELS = """abs array arrayLength bitcast bool ceil countLeadingZeros countOneBits
countTrailingZeros floor fma max min round select storageBarrier trunc workgroupBarrier
workgroupUniformLoad atomic ptr sampler ray_query acceleration_structure assert"""

_USED_BY_DECLARATIONS = "function private read read_write storage uniform workgroup write"

_TAKEN = frozenset(f"{_KEYWORDS} {_RESERVED} {_USED_BY_KERNELS}".split())
_TYPE = re.compile(r"[iuf](16|32|64)|vec[234][iufh]?|mat[234]x[234][fh]?|texture_\w+|sampler_\w+")


@cache
def _taken(is_global: bool) -> frozenset[str]:
    """A local may hide whatever only helpers call. Kernels call those named with an underscore."""
    if is_global:
        called = calls_in("".join(library().values()))
        return _TAKEN.union(called, _USED_BY_DECLARATIONS.split())
    return _TAKEN.union(name for name in library() if "_" in name)


def cleaned(hint: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", hint).strip("_")[:48]


class Namer:
    """Gives names that are legal and unique within one scope and the module around it."""

    def __init__(self, module: "Namer | None" = None) -> None:
        self._taken = _taken(module is None)
        self._used: set[str] = set(module._used) if module else set()
        self._counts: dict[str, int] = {}

    def fresh(self, hint: str | None) -> str:
        stem = cleaned(hint or "")
        if not stem[:1].isalpha():
            stem = f"v{stem}"
        name = stem if hint else ""
        if name in self._taken or _TYPE.fullmatch(name):
            name += "_"
        while not name or name in self._used:
            count = self._counts[stem] = self._counts.get(stem, 0) + 1
            name = f"{stem}_{count}" if hint else f"{stem}{count}"
        self._used.add(name)
        return name
