"""Every op that Kernelpad reads. Whatever is not here is refused by name.

A dialect is imported when a program first uses it, for the page's start-up pays for each.
"""

from functools import cache, partial
from importlib import import_module
from typing import Any

from xdsl.context import Context
from xdsl.ir import Dialect, Operation

# The files of each dialect. Each has a list `OPS`, and may have `ATTRIBUTES`.
DIALECTS: dict[str, tuple[str, ...]] = {
    "affine": ("affine",),
    "arith": ("arith",),
    "async": ("asynchronous",),
    "bufferization": ("bufferization",),
    "builtin": ("builtin", "conversion"),
    "cf": ("cf",),
    "chlo": ("stablehlo.chlo",),
    "complex": ("complex",),
    "func": ("func",),
    "gpu": ("gpu_matrices", "gpu", "gpu_launch", "gpu_collectives"),
    "index": ("index",),
    "iree_linalg_ext": ("iree_linalg_ext",),
    "linalg": ("linalg",),
    "llvm": ("llvm_arithmetic", "llvm"),
    "math": ("math",),
    "memref": ("memref_dma", "memref_shapes", "memref", "memref_atomics", "memref_view"),
    "mhlo": ("stablehlo.mhlo",),
    "polygeist": ("polygeist",),
    "printf": ("printf",),
    "scf": ("scf", "scf_forall"),
    "sdy": ("stablehlo.shardy",),
    "stablehlo": ("stablehlo",),
    "stencil": ("stencil",),
    "tensor": ("tensor",),
    "tm_tensor": ("tm_tensor",),
    "tosa": ("tosa",),
    "ub": ("ub",),
    "util": ("iree_util",),
    "vector": ("vector_ops", "vector"),
}
# The files with the `kernelpad` dialect, which passes make and a program cannot use.
INTERNAL: tuple[str, ...] = (
    "origins",
    "dialects.vector",
    "dialects.device_ops",
    "dialects.host_ops",
    "dialects.dispatch",
    "dialects.algorithms",
)


def _gather(dialect: str, name: str) -> list[Any]:
    files = (import_module(f"kernelpad.ir.dialects.{file}") for file in DIALECTS.get(dialect, ()))
    return [item for file in files for item in getattr(file, name, ())]


def ops_of(dialect: str) -> dict[str, type[Operation]]:
    return {op.name: op for op in _gather(dialect, "OPS")}


@cache
def _ops_in(file: str) -> dict[str, type[Operation]]:
    """A later entry replaces an earlier one of the same name: that is how a subclass takes over."""
    return {op.name: op for op in import_module(f"kernelpad.ir.dialects.{file}").OPS}


def op_named(name: str) -> type[Operation] | None:
    """Looks in a dialect's files from last to first, and imports no more of them than it must."""
    for file in reversed(DIALECTS.get(name.partition(".")[0], ())):
        if kind := _ops_in(file).get(name):
            return kind
    return None


def all_op_names() -> list[str]:
    return import_module("kernelpad.ir.dialects.names").OP_NAMES


def _internal(name: str) -> list[Any]:
    files = (import_module(f"kernelpad.ir.{file}") for file in INTERNAL)
    items = (item for file in files for item in getattr(file, name, ()))
    return [item for item in items if item.name.startswith("kernelpad.")]


@cache
def internal_dialect() -> Dialect:
    """What a dump of a stage may hold, beyond what a program may."""
    return Dialect(
        "kernelpad", _internal("OPS") + _internal("INTERNAL_OPS"), _internal("ATTRIBUTES")
    )


def _attributes_of(dialect: str) -> Dialect:
    return Dialect(dialect, [], list(dict.fromkeys(_gather(dialect, "ATTRIBUTES"))))


def register_dialects(context: Context) -> Context:
    for dialect in DIALECTS:
        context.register_dialect(dialect, partial(_attributes_of, dialect))
    return context


def new_context() -> Context:
    """Attributes of other dialects, such as spirv's and nvvm's, are kept as opaque text."""
    return register_dialects(Context(allow_unregistered=True))
