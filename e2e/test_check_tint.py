"""Check in the browser's Python, against SwiftShader, which flushes subnormals."""

from tests.support.kernels import kernel, line_of

CHECK = "(source) => client.check({ source, inputs: [] }, [])"


def test_a_flushed_subnormal_is_a_warning_on_its_line(tint):
    text = kernel(
        """%x = memref.load %f[%t] : !f
        %square = arith.mulf %x, %x : f32 // HERE
        %y = math.sqrt %square : f32  memref.store %y, %f[%t] : !f""",
        arguments="",
        before="""%f = memref.alloc(%c8) : !f  %small = arith.constant 1.0e-20 : f32
        linalg.fill ins(%small : f32) outs(%f : !f)""",
        after="%first = memref.load %f[%c0] : !f  vector.print %first : f32",
    )
    outcome = tint.page.evaluate(CHECK, text)
    (found,) = outcome["diagnostics"]
    assert (outcome["ok"], found["severity"]) == (True, "warning")
    assert (found["line"], "subnormal 1e-40" in found["message"]) == (line_of(text, "HERE"), True)
