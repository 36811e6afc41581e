"""One launch of a shader: its values, and the uniform struct that they make."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from kernelpad.executable.layout import Layout
from kernelpad.executable.shaders import Member, Shader, check_index
from kernelpad.ir.scalars import fit
from kernelpad.runtime.buffers import Buffer, View

_FORMATS = {"i32": "<i", "index": "<i", "f32": "<f", "i64": "<q", "f64": "<d"}


@dataclass
class Launch:
    shader: Shader
    grid: tuple[int, ...]
    block: tuple[int, ...]
    arguments: Sequence[Any]
    # For a buffer that is copied into one with others: that one, and its first element there.
    packed: dict[Buffer, tuple[Buffer, int]] = field(default_factory=dict)

    def uniforms(self, base: Sequence[int]) -> bytes:
        """For the dispatch that starts at block `base`."""
        members = []
        for member in self.shader.members:
            value = self._value(member, base)
            if member.type == "index":
                check_index(value, member.name)
            members.append(struct.pack(_FORMATS[member.type], fit(member.type)(value)))
        words = b"".join(members)
        return words + bytes(-len(words) % 16)

    def _value(self, member: Member, base: Sequence[int]) -> Any:
        match member.kind:
            case "zero":
                return 0
            case "grid" | "block" | "base":
                return {"grid": self.grid, "block": self.block, "base": base}[member.kind][
                    member.axis
                ]
            case "scalar":
                return self.arguments[member.argument]
        view: View = self.arguments[member.argument]
        buffer = view.buffer
        layout = Layout.flat(buffer.count) if member.is_flat else buffer.layout
        start = layout.lead + self.packed.get(buffer, (None, 0))[1]
        match member.kind:
            case "size":
                return view.sizes[member.axis]
            case "start":
                return start
            case "length":
                return buffer.count and layout.distance(buffer.count - 1) + 1
            case "stride":
                return layout.distance(view.strides[member.axis])
        return start + layout.distance(view.offset) - member.less
