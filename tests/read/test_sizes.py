"""Which `?` of an entry's arrays go together, for the page's form."""

import pytest

from kernelpad.compiler import lower_text

M, T = "memref<?x?xf32>", "tensor<?x?xf32>"
ROW = "memref<?xf32>"
CONSTANTS = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(4))


def shapes(text, **given):
    """What the form makes of the arrays that it is given no shape for."""
    entry = lower_text(text).entry("main")
    named = [(each, entry.ties.get(at, [])) for at, each in enumerate(entry.parameters)]
    sizes = {
        group: given[each.name][axis] - offset
        for each, ties in named
        if each.name in given
        for axis, group, offset in ties
    }
    return {
        each.name: [sizes[group] + offset if group in sizes else None for _, group, offset in ties]
        for each, ties in named
        if each.name not in given and ties
    }


def rows(body, helpers=""):
    arguments = ", ".join(f"%{name}: {ROW}" for name in ("a", "out", "other"))
    return f"""{helpers} func.func @main({arguments}) {{
      {CONSTANTS} %n = memref.dim %a, %c0 : {ROW}  %m = memref.dim %out, %c0 : {ROW}
      {body}
      return
    }}"""


def loop(end, index="%j = arith.addi %i, %c0 : index", guard=False):
    body = f"%v = memref.load %a[%j] : {ROW}  memref.store %v, %out[%i] : {ROW}"
    if guard:
        body = f"%in = arith.cmpi ult, %j, %n : index  scf.if %in {{ {body} }}"
    return f"scf.for %i = %c0 to {end} step %c1 {{ {index} {body} }}"


AHEAD = "%j = arith.addi %i, %c2 : index"
COPY = f"""func.func private @copy(%p: {ROW}, %q: {ROW}) {{
  memref.copy %p, %q : {ROW} to {ROW}  return }}"""
KERNEL = f"""gpu.launch blocks(%x, %y, %z) in (%gx = %n, %gy = %c1, %gz = %c1)
    threads(%p, %q, %r) in (%bx = %c1, %by = %c1, %bz = %c1) {{
  %v = memref.load %a[%x] : {ROW}  memref.store %v, %out[%x] : {ROW}  gpu.terminator }}"""
AFFINE = f"""affine.for %i = 0 to %m {{ affine.for %k = 0 to 3 {{
  %v = affine.load %a[%i + %k] : {ROW}  affine.store %v, %out[%i] : {ROW} }} }}"""


@pytest.mark.parametrize(
    ("body", "size"),
    [
        (loop("%n"), 40),
        (loop("%m", AHEAD), 38),
        (loop("%m", AHEAD, guard=True), 40),
        ("%end = arith.subi %n, %c2 : index " + loop("%end", AHEAD), 40),
        (loop("%m", "%j = arith.muli %i, %c2 : index"), None),
        (AFFINE, 38),
        (KERNEL, 40),
        (
            f"func.call @copy(%a, %out) : ({ROW}, {ROW}) -> () "
            f"func.call @copy(%other, %other) : ({ROW}, {ROW}) -> ()",
            40,
        ),
    ],
)
def test_loops_kernels_and_calls(body, size):
    assert shapes(rows(body, COPY), a=[40]) == ({"out": [size]} if size else {})


def test_products_and_convolutions():
    product = f"""func.func @main(%a: {T}, %b: {T}, %c: {T}) -> {T} {{
      %r = linalg.matmul ins(%a, %b : {T}, {T}) outs(%c : {T}) -> {T}
      return %r : {T}
    }}"""
    assert shapes(product, a=[3, 4]) == {"b": [4, None], "c": [3, None]}
    assert shapes(product, a=[3, 4], b=[4, 5]) == {"c": [3, 5]}
    blur = f"""func.func @main(%a: {M} {{kernelpad.default = "picture"}}, %k: memref<3x5xf32>,
        %out: {M}) {{
      linalg.conv_2d ins(%a, %k : {M}, memref<3x5xf32>) outs(%out : {M})
      return
    }}"""
    assert shapes(blur, a=[40, 60]) == {"out": [38, 56]}
    assert lower_text(blur).entry(None).parameters[2].default_shape == (254, 380)
