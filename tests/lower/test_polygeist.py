"""What Polygeist's ops cannot mean here. `polygeist_nests.mlir` has what they do."""

import pytest

import kernelpad


def parallel(counter, end, body):
    return f"scf.parallel (%{counter}) = (%c0) to (%{end}) step (%c1) {{\n{body}\n}}"


BARRIER = '"polygeist.barrier"(%t) : (index) -> ()'
REFUSED = {
    "has no threads to wait for": '"polygeist.barrier"() : () -> () // here',
    "must be the same in every block": parallel("b", "n", parallel("t", "b", BARRIER)).replace(
        "(%b) step (%c1) {", "(%b) step (%c1) { // here"
    ),
    "counter of an outer parallel loop": parallel(
        "t", "n", parallel("u", "n", f"{BARRIER} // here")
    ),
    "it takes 0 or 3 or 6 indices": """"polygeist.gpu_wrapper"(%n) ({ // here
        "polygeist.polygeist_yield"() : () -> () }) : (index) -> ()""",
    "only loads and stores can": """
        %rest = "polygeist.subindex"(%a, %c1) : (memref<?xf32>, index) -> memref<?xf32>
        func.call @f(%rest, %n) : (memref<?xf32>, index) -> () // here""",
}


@pytest.mark.parametrize("reason", REFUSED)
def test_refuses_on_the_line(reason):
    source = f"""func.func @f(%a: memref<?xf32>, %n: index) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      {REFUSED[reason]}
      return
    }}"""
    with pytest.raises(kernelpad.KernelpadError, match=reason) as refusal:
        kernelpad.compile(source)
    assert "// here" in source.splitlines()[refusal.value.diagnostic.line - 1]
