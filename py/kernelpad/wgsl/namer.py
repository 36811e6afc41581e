"""The one way that a user's name reaches WGSL."""

import re

from kernelpad.wgsl.helpers import library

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

# What generated code or its helpers call, and what a name must therefore not hide. Then words that
# one implementation takes for types, and macros of Metal that a name has been seen to hit.
_PREDECLARED = """abs acos acosh all any array arrayLength asin asinh atan atan2 atanh atomic bitcast
bool ceil clamp cos cosh countLeadingZeros countOneBits countTrailingZeros dot exp exp2 extractBits
firstLeadingBit firstTrailingBit floor fma fract frexp function insertBits inverseSqrt ldexp log
log2 max min mix modf pow private ptr read read_write reverseBits round sampler saturate select sign
sin sinh sqrt storage storageBarrier tan tanh trunc uniform workgroup workgroupBarrier
workgroupUniformLoad write immediate push_constant ray_query acceleration_structure assert"""

_TAKEN = frozenset(f"{_KEYWORDS} {_RESERVED} {_PREDECLARED}".split())
_TYPE = re.compile(r"[iuf](16|32|64)|vec[234][iufh]?|mat[234]x[234][fh]?|texture_\w*|sampler_\w*")


class Namer:
    """Gives names that are legal and unique within one scope and those around it."""

    def __init__(self, outer: "Namer | None" = None) -> None:
        self._used: set[str] = set(outer._used) if outer else set()
        self._counts: dict[str, int] = {}

    def fresh(self, hint: str | None) -> str:
        stem = re.sub(r"[^A-Za-z0-9]+", "_", hint or "").strip("_")[:48]
        if not stem[:1].isalpha():
            stem = f"v{stem}"
        name = stem if hint else ""
        if name in _TAKEN or name in library() or _TYPE.fullmatch(name):
            name = stem = f"my_{stem}"
        while not name or name in self._used:
            count = self._counts[stem] = self._counts.get(stem, 0) + 1
            name = f"{stem}_{count}" if hint else f"{stem}{count}"
        self._used.add(name)
        return name
