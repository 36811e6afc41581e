"""Writes a case as a program in the `stencil` dialect. Its last argument counts the steps."""

from collections.abc import Iterator

from bench.cases import Case


def program(case: Case) -> str:
    bounds = "x".join(f"[{-case.halo},{size + case.halo}]" for size in case.shape)
    arguments = [f"%u{i}" for i in range(len(case.levels))]
    carried = ", ".join(f"%{level} = %u{i}" for i, level in enumerate(case.levels))
    arguments += [f"%{field}" for field in case.fields if field not in case.levels]
    parameters = ", ".join(f"{argument}: !field" for argument in arguments)
    types = ", ".join("!field" for _ in case.levels)
    inputs = [field for field in case.fields if field != "next"]
    loads = "\n    ".join(f"%{x}_values = stencil.load %{x} : !field -> !temp" for x in inputs)
    operands = ", ".join(f"%{x}_at = %{x}_values : !temp" for x in inputs)
    body = "\n      ".join(_point_update(case))
    rotated = ", ".join(f"%{level}" for level in case.rotate(case.levels))
    return f"""\
!field = !stencil.field<{bounds}xf32>
!temp = !stencil.temp<{"?x" * len(case.shape)}f32>

func.func @{case.equation}({parameters}, %steps: index) {{
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %end:{len(case.levels)} = scf.for %step = %zero to %steps step %one
      iter_args({carried}) -> ({types}) {{
    {loads}
    %updated = stencil.apply({operands}) -> (!temp) {{
      {body}
    }}
    stencil.store %updated to %next(<{[0] * len(case.shape)}, {list(case.shape)}>) : !temp to !field
    scf.yield {rotated} : {types}
  }}
  func.return
}}
"""


def _point_update(case: Case) -> Iterator[str]:
    for distance, weight in enumerate(case.weights):
        yield f"%weight{distance} = arith.constant {weight:.8e} : f32"
    total = "%term0"
    for i, (offset, distance) in enumerate(case.taps):
        yield f"%tap{i} = stencil.access %now_at{list(offset)} : !temp"
        yield f"%term{i} = arith.mulf %weight{distance}, %tap{i} : f32"
        if i > 0:
            yield f"%sum{i} = arith.addf {total}, %term{i} : f32"
            total = f"%sum{i}"
    if case.equation == "heat":
        yield f"stencil.return {total} : f32"
        return
    centre = [0] * len(case.shape)
    yield f"%past = stencil.access %old_at{centre} : !temp"
    yield f"%stiffness = stencil.access %speed_at{centre} : !temp"
    yield f"%force = arith.mulf %stiffness, {total} : f32"
    yield "%doubled = arith.addf %tap0, %tap0 : f32"
    yield "%inertia = arith.subf %doubled, %past : f32"
    yield "%future = arith.addf %inertia, %force : f32"
    yield "stencil.return %future : f32"
