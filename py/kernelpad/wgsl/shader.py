"""Prints legal kernels as one WGSL module, with an entry point for each."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from xdsl.dialects import memref

from kernelpad.ir.builder import find, walk
from kernelpad.ir.diagnostics import line_of
from kernelpad.ir.dialects import gpu
from kernelpad.ir.dialects.gpu_launch import LaunchFuncOp
from kernelpad.ir.passes import Listing
from kernelpad.ir.types import in_workgroup_space, is_vector, scalar_of
from kernelpad.legalize.kernel import Kernel
from kernelpad.wgsl.body import BodyPrinter, Line, array_type
from kernelpad.wgsl.helpers import calls_in, definitions
from kernelpad.wgsl.legend import legend
from kernelpad.wgsl.namer import Namer
from kernelpad.wgsl.syntax import Expr, type_name

_BUILTINS = {
    "gpu.global_id": ("global_invocation_id", "global"),
    "gpu.block_id": ("workgroup_id", "block"),
    "gpu.thread_id": ("local_invocation_id", "thread"),
    "gpu.grid_dim": ("num_workgroups", "grid"),
}


@dataclass(frozen=True)
class EntryPoint:
    name: str
    overrides: dict[int, str]  # The name of the block's size along each axis that is left open.


@dataclass(frozen=True)
class Shader:
    listing: Listing
    entry_points: list[EntryPoint]


def print_shader(kernels: Sequence[Kernel], launches: Sequence[Sequence[LaunchFuncOp]]) -> Shader:
    """`launches` has those of each kernel."""
    namer, lines, entry_points = Namer(), list[Line](), []
    names = [namer.fresh(kernel.function.sym_name.data) for kernel in kernels]
    if any(scalar_of(array) == "f16" for kernel in kernels for array in kernel.bindings):
        lines += [Line("enable f16;"), Line("")]
    for kernel, name, sites in zip(kernels, names, launches, strict=True):
        printer = _KernelPrinter(kernel, name, namer)
        lines += [*printer.print(sites), Line("")]
        entry_points.append(EntryPoint(name, printer.overrides))
    for helper in definitions(calls_in("\n".join(line.text for line in lines))):
        lines += [*map(Line, helper.split("\n")), Line("")]
    if not kernels:
        lines = [
            Line("// No kernels: add a gpu.launch, an scf.parallel or a stencil.apply."),
            Line(""),
        ]
    text = "\n".join(line.text for line in lines)
    return Shader(Listing(text, [sorted(line.origins - {0}) for line in lines]), entry_points)


class _KernelPrinter:
    def __init__(self, kernel: Kernel, name: str, namer: Namer) -> None:
        self.overrides: dict[int, str] = {}
        self._kernel = kernel
        self._name = name
        self._namer = namer
        self._known: dict[Hashable, Expr] = {}
        self._lines: list[Line] = []

    def print(self, launches: Sequence[LaunchFuncOp]) -> list[Line]:
        function = self._kernel.function
        self._declare_resources()
        size = ", ".join(self._workgroup_size())
        if self._lines:
            self._lines.append(Line(""))
        scope = Namer(self._namer)
        self._write(f"@compute @workgroup_size({size})")
        match self._declare_builtins(scope):
            case [] | [_] as few:
                self._write(f"fn {self._name}({''.join(few)}) {{")
            case many:
                self._write(f"fn {self._name}(", *(f"  {each}," for each in many), ") {")
        is_unrolled = any(is_vector(result) for op in walk(function) for result in op.results)
        body = BodyPrinter(scope, self._known, is_unrolled, self._kernel.variant.wrap_indices)
        body.print(function.body)
        self._lines += body.lines
        self._write("}")
        names = {value: str(self._known[value]).rpartition(".")[2] for value in self._kernel.roles}
        comment = legend(self._kernel, self._name, launches, names)
        return [*(Line(f"// {text}") for text in comment), *self._lines]

    def _write(self, *texts: str, line: int | None = None) -> None:
        origins = frozenset([line or line_of(self._kernel.function)])
        self._lines += [Line(text, origins) for text in texts]

    def _declare_resources(self) -> None:
        kernel, namer = self._kernel, self._namer
        bindings = kernel.bindings
        for number, (array, binding) in enumerate(bindings.items()):
            name = self._known[array] = Expr(namer.fresh(array.name_hint))
            access = "read_write" if binding.writable else "read"
            self._write(
                f"@group(0) @binding({number}) var<storage, {access}> {name}: {array_type(array)};"
            )
        if kernel.fields:
            struct, params, members = namer.fresh("Params"), namer.fresh("params"), Namer(Namer())
            self._write(f"@group(0) @binding({len(bindings)}) var<uniform> {params}: {struct};")
            self._write(f"struct {struct} {{")
            for value in kernel.fields:
                member = members.fresh(value.name_hint)
                self._known[value] = Expr(f"{params}.{member}")
                self._write(f"  {member}: {type_name(value.type)},")
            self._write("}")
        for op in find(kernel.function, memref.AllocaOp):
            if in_workgroup_space(op.memref.type):
                name = self._known[op.memref] = Expr(namer.fresh(op.memref.name_hint or "tile"))
                self._write(f"var<workgroup> {name}: {array_type(op.memref)};", line=line_of(op))

    def _workgroup_size(self) -> list[str]:
        variant = self._kernel.variant
        if variant.invocations:
            return [str(variant.invocations)]
        for axis, size in enumerate(variant.block):
            if size is None:
                name = self.overrides[axis] = self._namer.fresh(f"block_size_{gpu.AXES[axis]}")
                self._known["gpu.block_dim", axis] = Expr(name)
                self._write(f"override {name}: u32 = 1;  // Set by each launch.")
        sizes = [self.overrides.get(axis, str(size)) for axis, size in enumerate(variant.block)]
        while len(sizes) > 1 and sizes[-1] == "1":
            sizes.pop()
        return sizes

    def _declare_builtins(self, scope: Namer) -> list[str]:
        used = {op.name for op in find(self._kernel.function, gpu.IdOp)}
        parameters = []
        for op_name, (builtin, hint) in _BUILTINS.items():
            if op_name in used:
                name = scope.fresh(hint)
                parameters.append(f"@builtin({builtin}) {name}: vec3u")
                self._known |= {(op_name, n): Expr(f"{name}.{a}") for n, a in enumerate(gpu.AXES)}
        return parameters
