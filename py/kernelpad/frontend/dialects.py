"""Every op that Kernelpad reads. Whatever is not here is refused by name."""

from xdsl.context import Context
from xdsl.dialects.arith import Arith
from xdsl.dialects.func import Func
from xdsl.dialects.printf import Printf
from xdsl.ir import Operation

from kernelpad.frontend import (
    affine,
    arith,
    builtin,
    gpu,
    gpu_launch,
    index,
    math,
    memref,
    scf,
    stencil,
    vector,
)

_FILES = (affine, arith, builtin, gpu, gpu_launch, index, math, memref, scf, stencil, vector)

# A later entry replaces an earlier one of the same name: that is how a subclass takes over.
OPS: dict[str, type[Operation]] = {
    op.name: op
    for ops in (Func.operations, Printf.operations, *(file.OPS for file in _FILES))
    for op in ops
}


def new_context() -> Context:
    """Attributes of other dialects, such as spirv's and nvvm's, are kept as opaque text."""
    context = Context(allow_unregistered=True)
    for attributes in (Arith.attributes, *(getattr(file, "ATTRIBUTES", ()) for file in _FILES)):
        for attribute in attributes:
            context.load_attr_or_type(attribute)
    return context
