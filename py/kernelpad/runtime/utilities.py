"""The runtime's own kernels, written in MLIR and compiled like any other.

Every element is 32 bits on the device, so they move i32 whatever the array holds.
"""

from functools import cache

from kernelpad.compiler import Compiled, compile_text


def _any_view(rank: int) -> str:
    return f"memref<{'?x' * rank}i32, strided<[{', '.join('?' * rank)}], offset: ?>>"


def _every_index(rank: int, array: str) -> tuple[str, str]:
    """The head of a parallel loop over an array, and its indices."""
    axes = range(rank)
    head = [
        *(f"%c{n} = arith.constant {n} : index" for n in range(max(rank, 2))),
        *(f"%n{a} = memref.dim {array}, %c{a} : {_any_view(rank)}" for a in axes),
    ]
    indices, sizes = (", ".join(f"%{letter}{a}" for a in axes) for letter in "in")
    zeros, ones = (", ".join([constant] * rank) for constant in ("%c0", "%c1"))
    head.append(f"scf.parallel ({indices}) = ({zeros}) to ({sizes}) step ({ones})")
    return "\n".join(head), indices


@cache
def copy_program(rank: int) -> Compiled:
    type, (loop, indices) = _any_view(rank), _every_index(rank, "%source")
    return compile_text(f"""
        func.func @copy(%source: {type}, %target: {type}) {{
          {loop} {{
            %word = memref.load %source[{indices}] : {type}
            memref.store %word, %target[{indices}] : {type}
          }}
          return
        }}""")


@cache
def disc_program() -> Compiled:
    type, (loop, indices) = _any_view(2), _every_index(2, "%plane")
    return compile_text(f"""
        func.func @paint(%plane: {type}, %y: index, %x: index, %radius2: index, %word: i32) {{
          {loop} {{
            %dy = arith.subi %i0, %y : index
            %dx = arith.subi %i1, %x : index
            %dy2 = arith.muli %dy, %dy : index
            %dx2 = arith.muli %dx, %dx : index
            %distance2 = arith.addi %dy2, %dx2 : index
            %inside = arith.cmpi sle, %distance2, %radius2 : index
            scf.if %inside {{
              memref.store %word, %plane[{indices}] : {type}
            }}
          }}
          return
        }}""")
