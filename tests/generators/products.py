"""Seeded contractions of any layout and of awkward sizes, each pinned to tiles of any shape."""

from random import Random

import numpy as np

from kernelpad.schedule.schedules import Tiled, as_text
from tests.cases.schedules import Case

DTYPES = {"f32": "f4", "f16": "f2", "i32": "i4", "i8": "i1"}


def memref(shape, element):
    return f"memref<{'x'.join(map(str, shape))}x{element}>"


def counters(axes):
    return ", ".join(f"%{axis}" for axis in axes)


def parallel(axes, sizes):
    """The head of a loop over the axes, after the constants that it and its body use."""
    text = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(5))
    text += "".join(f"%{axis}_end = arith.constant {n} : index\n" for axis, n in sizes.items())
    lower, step = (", ".join([f"%c{n}"] * len(axes)) for n in range(2))
    upper = ", ".join(f"%{axis}_end" for axis in axes)
    return f"{text}scf.parallel ({counters(axes)}) = ({lower}) to ({upper}) step ({step}) {{\n"


def operand(random, name, axes, sizes, element, *kinds):
    """Read as it is, as a pad of a smaller array, or as two arrays joined.

    Gives its arguments by name, the text that defines `%name_value`, and all its values.
    """
    shape = [sizes[axis] for axis in axes]
    whole = np.random.default_rng(random.randrange(99)).integers(-4, 5, shape)
    whole, at = whole.astype(DTYPES[element]), random.randrange(len(axes))
    kind, cut = (
        random.choice(kinds or ["plain", "plain", "padded", "joined"]),
        random.choice([1, 3, 4, 4]),
    )
    if kind == "plain" or cut >= shape[at]:
        load = f"memref.load %{name}[{counters(axes)}] : {memref(shape, element)}"
        return {name: whole}, f"%{name}_value = {load}\n", whole
    head, rest = (part.copy() for part in np.split(whole, [cut], at))
    arguments = {name: rest}
    if kind == "padded":
        np.moveaxis(whole, at, 0)[:cut] = 2
        other = f"arith.constant {'2.0' if element[0] == 'f' else 2} : {element}"
    else:
        arguments[f"{name}_head"] = head
        other = f"memref.load %{name}_head[{counters(axes)}] : {memref(head.shape, element)}"
    moved = counters([*axes[:at], f"{name}_at", *axes[at + 1 :]])
    text = f"""%{name}_inside = arith.cmpi sge, %{axes[at]}, %c{cut} : index
        %{name}_value = scf.if %{name}_inside -> {element} {{
          %{name}_at = arith.subi %{axes[at]}, %c{cut} : index
          %{name}_own = memref.load %{name}[{moved}] : {memref(rest.shape, element)}
          scf.yield %{name}_own : {element}
        }} else {{
          %{name}_other = {other}
          scf.yield %{name}_other : {element}
        }}\n"""
    return arguments, text, whole


def function(arrays, body, schedule):
    elements = {np.dtype(dtype): element for element, dtype in DTYPES.items()}
    typed = (f"%{name}: {memref(a.shape, elements[a.dtype])}" for name, a in arrays.items())
    if schedule:
        body = body.replace("scf.parallel", f"// kernelpad.schedule: {schedule}\nscf.parallel")
    return f"func.func @f({', '.join(typed)}) {{\n{body}}}\nreturn\n}}"


def _tiles(random):
    slices = random.choice([1, 1, 2, 3, 4])
    return Tiled(
        threads=(random.choice([1, 2, 3, 4]), random.choice([1, 2, 3, 4])),
        outputs=random.choice([(4, 1), (4, 2), (4, 4), (4, 4), (8, 4), (4, 8)]),
        depth=4 * slices * random.choice([1, 2]),
        slices=slices,
        groups=random.choice([1, 1, 1, 2, 3, 19]),
        buffers=random.choice([1, 2]),
    )


def make_product(seed):
    random, sizes = Random(seed), {}

    def group(names, choices):
        taken = names[: random.choice([1, 1, 2])]
        several = [1, 2, 3, 4, 8]
        sizes.update(
            {name: random.choice(choices if taken[1:] == "" else several) for name in taken}
        )
        sizes[taken[0]] = max(2, sizes[taken[0]])
        return taken

    def shuffled(axes):
        return "".join(random.sample(axes, len(axes))) if random.random() < 0.6 else axes

    rows, columns = (group(names, [3, 10, 16, 21, 32, 38]) for names in ("ip", "jq"))
    terms = group("kr", [3, 8, 23, 48, 70, 161])
    batch = group("h", [2, 3]) if random.random() < 0.3 else ""
    left, right, out = map(
        shuffled, (batch + rows + terms, batch + terms + columns, batch + rows + columns)
    )
    element = random.choice(["f32", "f32", "f32", "f16", "i32", "i8"])
    wide, kind = f"{element[0]}32", element[0]
    arrays = {"out": np.ones([sizes[axis] for axis in out], DTYPES[wide])}
    arrays["bias"] = np.arange(sizes[columns[0]], dtype=DTYPES[wide])
    inner, factors = "", []
    for name, axes in (("a", left), ("b", right)):
        arguments, text, values = operand(random, name, axes, sizes, element)
        arrays, inner = arrays | arguments, inner + text
        factors.append(values.astype(float))
        if element != wide:
            widen = "extf" if kind == "f" else "extsi"
            inner += f"%{name}_wide = arith.{widen} %{name}_value : {element} to {wide}\n"
    end = "value" if element == wide else "wide"
    inner += f"""%product = arith.mul{kind} %a_{end}, %b_{end} : {wide}
        %next = arith.add{kind} %{terms[-1]}_sum, %product : {wide}\n"""
    result = "next"
    for axis, start in reversed([*zip(terms, ["start", f"{terms[0]}_sum"], strict=False)]):
        inner = f"""%{axis}_total = scf.for %{axis} = %c0 to %{axis}_end step %c1
            iter_args(%{axis}_sum = %{start}) -> {wide} {{
          {inner}scf.yield %{result} : {wide} }}\n"""
        result = f"{axis}_total"
    place = f"%out[{counters(out)}] : {memref(arrays['out'].shape, wide)}"
    body = f"""{parallel(batch + rows + columns, sizes)}%start = memref.load {place}
        {inner}%shift = memref.load %bias[%{columns[0]}] : {memref(arrays["bias"].shape, wide)}
        %shifted = arith.add{kind} %{result}, %shift : {wide}
        memref.store %shifted, {place}\n"""
    bias = arrays["bias"].reshape([-1 if axis == columns[0] else 1 for axis in out])
    expected, tiles = 1 + np.einsum(f"{left},{right}->{out}", *factors) + bias, _tiles(random)
    source = function(arrays, body, as_text(tiles))
    return Case(source, [*arrays.values()], [expected], 1 + (tiles.groups > 1))
