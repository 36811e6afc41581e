"""What the variants of one module share: shaders, constants and WebAssembly."""

from collections.abc import Sequence

from kernelpad.executable.code import Global
from kernelpad.executable.shaders import Shader
from kernelpad.export.javascript import Code, Declarations, call, literal, record, template
from kernelpad.export.shaders import shader_record
from kernelpad.ir.scalars import Arithmetic

_LARGE_CONSTANT = 16 << 10  # Bytes.


class Parts:
    def __init__(self, *, narrow_f64: bool, has_data_file: bool) -> None:
        self.declarations = Declarations()
        self.data = bytearray()
        self.elements: dict[str, Code] = {}
        self._narrow_f64, self._has_data_file = narrow_f64, has_data_file
        self._shaders: dict[str, Code] = {}
        self._ranges: dict[bytes, tuple[int, int]] = {}

    def element(self, name: str) -> Code:
        is_narrowed = name == "f64" and self._narrow_f64
        return self.elements.setdefault(name, Code("F64_AS_F32" if is_narrowed else name.upper()))

    def shader(self, shader: Shader) -> Code:
        code = self.declarations.name("wgsl", template(shader.code))
        members = shader_record(shader, code, self.element)
        if (key := literal(members)) not in self._shaders:
            identified = {"id": len(self._shaders), **members}
            self._shaders[key] = self.declarations.name("shader", identified)
        return self._shaders[key]

    def global_(self, declared: Global) -> Code:
        contents = declared.contents
        if contents and self._has_data_file and len(contents) >= _LARGE_CONSTANT:
            if contents not in self._ranges:
                self._ranges[contents] = len(self.data), len(contents)
                self.data += contents + bytes(-len(contents) % 8)
            contents = self._ranges[contents]
        members = record(
            name=f"@{declared.name}",
            line=declared.line,
            element=self.element(declared.element),
            shape=declared.shape,
            isConstant=declared.is_constant,
        )
        return self.declarations.name("global", {**members, "contents": contents})

    def operations(self, ops: Sequence[tuple[Arithmetic, Sequence[str]]]) -> Code:
        """A function that does each of these scalar ops, by its number."""
        from kernelpad.host.operations import operations_module

        module = operations_module(ops)
        return self.declarations.name("operations", call("operationsIn", module))
