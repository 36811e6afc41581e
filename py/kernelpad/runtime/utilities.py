"""The runtime's own shaders. They move bits, whatever the arrays hold."""

from functools import cache

from kernelpad.executable.effort import Effort, Tally
from kernelpad.executable.shaders import Bound, Member, Shader

THREADS = 256
BULK = 16
_MOST_BLOCKS = 1 << 15  # Along x.


def grid_for(count: int) -> tuple[int, int, int]:
    blocks = -(-count // THREADS)
    return min(blocks, _MOST_BLOCKS), -(-blocks // _MOST_BLOCKS), 1


def _shader(
    name: str, bindings: dict[str, Bound], members: list[Member], body: str, tally: Tally
) -> Shader:
    lines = [
        f"@group(0) @binding({number}) var<storage, "
        f"{'read' if binding.stored_on is None else 'read_write'}> {declaration};"
        for number, (declaration, binding) in enumerate(bindings.items())
    ]
    code = f"""// The runtime's own.
{chr(10).join(lines)}
@group(0) @binding({len(bindings)}) var<uniform> params: Params;
struct Params {{ {", ".join(f"{member.name}: u32" for member in members)} }}

@compute @workgroup_size({THREADS})
fn {name}(@builtin(global_invocation_id) global: vec3u) {{
  var rest = global.y * {_MOST_BLOCKS * THREADS}u + global.x;
{body}
}}
"""
    return Shader(name, 0, code, (), (*bindings.values(),), (*members,), Effort((), 64, (), tally))


def _place(array: str, argument: int, rank: int) -> list[Member]:
    strides = (Member(f"{array}{axis}", "index", "stride", argument, axis) for axis in range(rank))
    return [Member(array, "index", "offset", argument), *strides]


def _sizes(rank: int) -> list[Member]:
    return [Member(f"size{axis}", "index", "size", 0, axis) for axis in range(rank)]


def _indices(rank: int) -> str:
    """Of the element that a thread takes. Threads past the last do nothing."""
    lines = (
        f"  let i{axis} = rest % params.size{axis};\n  rest /= params.size{axis};\n"
        for axis in reversed(range(rank))
    )
    return "".join(lines) + "  if rest > 0u { return; }\n"


def _at(array: str, rank: int) -> str:
    return " + ".join([f"params.{array}", *(f"i{n} * params.{array}{n}" for n in range(rank))])


def _type(width: int, *, is_written: bool) -> str:
    if width < 4 and is_written:
        return "array<atomic<u32>>"
    return "array<vec2u>" if width == 8 else "array<u32>"


def _load(array: str, at: str, width: int, *, is_written: bool) -> str:
    """A line that sets `bits`."""
    if width >= 4:
        return f"  let bits = {array}[{at}];\n"
    word = f"{array}[old / {4 // width}u]"
    word = f"atomicLoad(&{word})" if is_written else word
    shift = f"old % {4 // width}u * {8 * width}u"
    return f"  let old = {at};\n  let bits = extractBits({word}, {shift}, {8 * width}u);\n"


def _store(array: str, at: str, width: int) -> str:
    """Lines that store `bits`. Other threads may store to the rest of the word."""
    if width >= 4:
        return f"  {array}[{at}] = bits;"
    return f"""  let at = {at};
  let shift = at % {4 // width}u * {8 * width}u;
  atomicAnd(&{array}[at / {4 // width}u], ~({256**width - 1:#x}u << shift));
  atomicOr(&{array}[at / {4 // width}u], bits << shift);"""


@cache
def copy_shader(rank: int, width: int, *, is_within: bool) -> Shader:
    """Takes a source and a target. `is_within` says that they lie in one buffer."""
    written = Bound((0, 1) if is_within else (1,), 0)
    bindings = {f"written: {_type(width, is_written=True)}": written}
    if not is_within:
        bindings[f"words: {_type(width, is_written=False)}"] = Bound((0,), None)
    load = _load("written" if is_within else "words", _at("old", rank), width, is_written=is_within)
    members = [*_sizes(rank), *_place("old", 0, rank), *_place("young", 1, rank)]
    body = _indices(rank) + load + _store("written", _at("young", rank), width)
    return _shader("copy", bindings, members, body, (0, 1, 0, 0, 1))


@cache
def bulk_copy_shader() -> Shader:
    """Takes a source, a target and how many runs of `BULK` bytes to copy from their starts."""
    bindings = {"old: array<vec4u>": Bound((0,), None), "young: array<vec4u>": Bound((1,), 0)}
    body = "  if rest < params.count { young[rest] = old[rest]; }"
    return _shader("copy", bindings, [Member("count", "i32", "scalar", 2)], body, (0, 1, 0, 0, 1))


@cache
def append_shader(width: int) -> Shader:
    """Takes one element, and a log of 64-bit entries whose first counts the others."""
    bindings = {
        f"words: {_type(width, is_written=False)}": Bound((0,), None),
        "entries: array<vec2u>": Bound((1,), 0),
    }
    body = f"""  if rest > 0u {{ return; }}
{_load("words", "params.at", width, is_written=False)}  entries[0].x++;
  entries[entries[0].x] = vec2u(bits);"""
    return _shader("append", bindings, _place("at", 0, 0), body, (0, 1, 0, 0, 1))


@cache
def disc_shader(width: int) -> Shader:
    """Takes a plane, the centre's row and column, the radius squared, and an element's bits."""
    names = ("y", "x", "radius2", "bits")
    scalars = [Member(name, "i32", "scalar", at) for at, name in enumerate(names, start=1)]
    body = f"""{_indices(2)}  let apart = vec2u(i0, i1) - vec2u(params.y, params.x);
  if dot(apart, apart) > params.radius2 {{ return; }}
  let bits = params.bits;
{_store("plane", _at("at", 2), width)}"""
    members = [*_sizes(2), *_place("at", 0, 2), *scalars]
    bindings = {f"plane: {_type(width, is_written=True)}": Bound((0,), 0)}
    return _shader("paint", bindings, members, body, (0, 0, 1))
