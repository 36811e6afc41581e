"""Each case marks the line at fault with `// here`, and gives words that the message must have."""

import re

import numpy as np
import pytest

import kernelpad

CONSTANTS = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %x = arith.constant 1.0 : f32
  %a = memref.alloc() : memref<4xf32>"""


def host(body, after=""):
    return f"func.func @main() {{{CONSTANTS}\n{body}\n  return\n}}\n{after}"


def kernel(body, threads=4, after="", mark=""):
    return host(
        f"""%threads = arith.constant {threads} : index
        gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) {mark}
                   threads(%i, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {{
          {body}
          gpu.terminator
        }}""",
        after,
    )


def keep(index):
    return f"""%int = arith.index_cast {index} : index to i32
        %float = arith.sitofp %int : i32 to f32
        memref.store %float, %a[%i] : memref<4xf32>"""


DOUBLING = "#a0 = [1]\n" + "".join(f"#a{n + 1} = [#a{n}, #a{n}] // here\n" for n in range(40))
LONG_SUM = " + ".join(["d0"] * 10_001)
POINTER = '%p = "polygeist.memref2pointer"(%a) : (memref<4xf32>) -> !llvm.ptr'
FIELD, TEMP = "!stencil.field<[0,8]xf32>", "!stencil.temp<?xf32>"

WHEN_COMPILED = {
    "empty": "// here",
    "Did you mean arith.addf": host("%y = arith.adf %x, %x : f32 // here"),
    "nvvm.barrier0 is not supported": kernel('"nvvm.barrier0"() : () -> () // here'),
    "%y is not defined": host("%z = arith.negf %y : f32 // here\n%y = arith.negf %x : f32"),
    "%x has type f32, but is used here as i32": host("%y = arith.addi %x, %x : i32 // here"),
    "builtin.module is not valid": '"builtin.module"() : () -> () // here',
    "sparse constant": host("%y = arith.constant sparse<[[0]], [1.0]> : tensor<4xf32> // here"),
    "predicate must be from 0 to 15": host(
        '%y = "arith.cmpf"(%x, %x) <{predicate = -1}> : (f32, f32) -> i1 // here'
    ),
    "not closed": host(f'vector.print str "{"a" * 200} // here'),
    r"character '\\x1b'": host("\x1b[1m // here"),
    "closing }": "func.func @main() {\n  return // here",
    "nested more than": host("scf.execute_region { // here\n" * 300),
    "levels deep": host(f"%y = arith.constant {{a = {'[' * 3000}}} 1 // here"),
    "aliases": DOUBLING,
    "10,000 terms": host(f"%y = affine.apply affine_map<(d0) -> ({LONG_SUM})>(%c1) // here"),
    "too large": host("%y = memref.alloc() : memref<100000x100000xf32> // here"),
    "complex<f16>>, which is not supported": host(
        "%y = memref.alloc() : memref<2xcomplex<f16>> // here"
    ),
    "64 bits": host(f"%y = arith.constant {2**70} : index // here"),
    "@absent is not defined": host("call @absent() : () -> () // here"),
    "types differ": host("call @main(%x) : (f32) -> () // here"),
    "already defined on line 1": host("", "func.func private @main() // here"),
    "yields \\(index\\) where \\(f32\\)": host(
        "%t = arith.constant true\n%y = scf.if %t -> f32 { // here\n"
        "scf.yield %c1 : index } else { scf.yield %x : f32 }"
    ),
    "layout": host(
        "%y = memref.subview %a[1] [2] [1] : memref<4xf32> to memref<2xf32> // here",
    ),
    "in no function": "return // here\n" + host(""),
    "from outside it": "%n = arith.constant 1 : i32\n" + host("vector.print %n : i32 // here"),
    "vector.print runs only on the host": kernel("vector.print %x : f32 // here"),
    "@main is recursive": kernel("func.call @main() : () -> () // here"),
    "32 bits": kernel(
        f"%big = arith.constant {2**32} : index // here\n%y = arith.minsi %i, %big : index\n"
        + keep("%y")
    ),
    "thread's own memory": kernel(
        "%y = memref.alloca() : memref<700000xf32> // here\n"
        "memref.store %x, %y[%i] : memref<700000xf32>"
    ),
    "reads \\[1,9\\], which is outside the field's \\[0,8\\]": f"""
        func.func @main(%u: {FIELD}, %v: {FIELD}) {{
          %0 = stencil.load %u : {FIELD} -> {TEMP}
          %1 = stencil.apply(%at = %0 : {TEMP}) -> ({TEMP}) {{
            %2 = stencil.access %at[1] : {TEMP} // here
            stencil.return %2 : f32
          }}
          stencil.store %1 to %v(<[0], [8]>) : {TEMP} to {FIELD}
          return
        }}""",
    "halos count": host(f"%f = stencil.external_load %a : memref<4xf32> -> {FIELD} // here"),
    "one rank": f"""func.func @main(%u: {FIELD}) {{
          %0 = stencil.load %u : {FIELD} -> {TEMP}
          stencil.store %0 to %u(<[0, 0], [8, 8]>) : {TEMP} to {FIELD} // here
          return
        }}""",
    "no block \\^exti in this region. Did you mean \\^exit": host("cf.br ^exti // here\n^exit:"),
    "already a block \\^a": host("cf.br ^a\n^a: cf.br ^a\n^a: // here"),
    "passes \\(f32\\) to a block that takes \\(index\\)": host(
        "cf.br ^a(%x : f32) // here\n^a(%i: index):"
    ),
    "%late is not defined": host(
        "%z = arith.negf %late : f32 // here\n%late = arith.negf %x : f32\ncf.br ^a\n^a:"
    ),
    "first block": "func.func @main() {\n^a:\n  cf.br ^a // here\n}",
    "Wrap it in scf.execute_region": host(
        "scf.for %i = %c0 to %c4 step %c1 {\ncf.br ^a // here\n^a: scf.yield }"
    ),
    "block has no terminator": host("cf.br ^a\n^a: vector.print %x : f32 // here\n^b:"),
    "one case twice": host("cf.switch %c0 : index, [default: ^a, 1: ^a, 1: ^a] // here\n^a:"),
    "Write linalg.generic, with linalg.index": host("linalg.indexed_generic // here"),
    "holds arrays": host("%y = memref.alloc() : memref<2xmemref<4xf32>> // here"),
    "affine layout": host(
        "%y = memref.alloc() : memref<8xf32, affine_map<(i) -> (i floordiv 4, i mod 4)>> // here"
    ),
    "not in this file": host(
        "%y = arith.constant dense_resource<__elided__> : tensor<4xf32> // here"
    ),
    "@sbrk has no body and works on pointers": host(
        "%p = llvm.call @sbrk(%c4) : (index) -> !llvm.ptr // here",
        "llvm.func @sbrk(index) -> !llvm.ptr",
    ),
    "holds f32 as i32": host(
        f"{POINTER}\n%y = llvm.load %p : !llvm.ptr -> i32 // here\nvector.print %y : i32"
    ),
    "by parts of a f32": host(
        f"{POINTER}\n%q = llvm.getelementptr %p[2] : (!llvm.ptr) -> !llvm.ptr, i8\n"
        "llvm.store %x, %q : f32, !llvm.ptr // here"
    ),
    "cannot be followed": host(f"{POINTER}\nllvm.store %p, %p : !llvm.ptr, !llvm.ptr // here"),
    "recursive, and passes pointers": host(
        "",
        "llvm.func @f(%p: !llvm.ptr) { llvm.call @f(%p) : (!llvm.ptr) -> () // here\nllvm.return }",
    ),
    "'internal' cannot stand before": "func.func internal @main() { // here\n return }",
    "and not a number.*%c0 =": host("%y = memref.load %a[0] : memref<4xf32> // here"),
    "Name it first": host("%y = arith.addf %x, 1.0 : f32 // here"),
    "Write %a": host("%y = memref.load a[%c0] : memref<4xf32> // here"),
    "Write %sum": host("sum = arith.addf %x, %x : f32 // here"),
    "type is missing": host("%y = arith.addf %x, %x // here\n\n// A comment."),
    "only once": host("%x = arith.addf %x, %x : f32 // here"),
    "must follow the =": host("%y = %x + %x // here"),
    "arith.addi does not take f32. Use arith.addf": host("%y = arith.addi %x, %x : f32 // here"),
    "arith.divf does not take index. Use arith.divsi": host(
        "%y = arith.divf %c1, %c1 : index // here"
    ),
    "must be the array's": host("%y = memref.load %a[%c0] : f32 // here"),
    "Did you mean arith.max": "func.func @main() {\n  %y = arith.maxs // here",
    "step of 0": kernel("scf.for %k = %c0 to %c1 step %c0 { // here\n}"),
    "step of -1": host(
        "%back = arith.constant -1 : index\n"
        "scf.parallel (%i) = (%c4) to (%c0) step (%back) {} // here"
    ),
    "Did you mean memref.load": host("%y = memref.laod %a[%c0] : memref<4xf32> // here"),
    "Did you mean return": "func.func @main() {\n  retrun // here\n}",
    "Did you mean %total": host("%total = arith.negf %x : f32\nvector.print %totla : f32 // here"),
    "Did you mean @main": host("call @mian() : () -> () // here"),
    "Did you mean #map": "#map = affine_map<(i) -> (i)>\n"
    + host("%y = affine.apply #mpa(%c0) // here"),
    "Did you mean !row": "!row = memref<4xf32>\n" + host("%y = memref.alloc() : !rows // here"),
    "'float' is not a type. Did you mean f32": host("%y = arith.negf %x : float // here"),
    "Did you mean memref": host("%y = memref.alloc() : memerf<4xf32> // here"),
    "Did you mean index": "func.func @main(%n: indx) { // here\n return }",
    "'f23' is not a type": host("%y = memref.alloc() : memref<4xf23> // here"),
    "straight double quote": host("vector.print str \u201chi\u201d // here"),
    "no number 1e3": host("%y = arith.constant 1e3 : f32 // here"),
    "no number 2.0f": host("%y = arith.constant 2.0f : f32 // here"),
    "needs a float type": host("%y = arith.constant 8.0 : index // here"),
    "thousands of digits": host(f"%y = arith.constant {'9' * 5000} : index // here"),
    "expected ',' here, not '%x'. Write it as in": host("%y = arith.addf %x %x : f32 // here"),
    "expected 'to' at the end": host("%y = arith.index_cast %c0 : index // here"),
    "expected '>' at the end": host("%y = memref.alloc() : memref<4xf32 // here"),
    "2 operand types but had 1": host("call @main(%x) : (f32, f32) -> () // here"),
    "cannot stand here, after vector.print": host('vector.print "hi" // here'),
    "Did you mean arith.mulf": host("%y = arith.mul %x, %x : f32 // here"),
    "must be one value": host("%y = memref.load %a[%c0 + 1] : memref<4xf32> // here"),
    "gives 0 results": host("%y = memref.store %x, %a[%c0] : memref<4xf32> // here"),
    "a comment starts with //": host("# Adds. // here"),
    "a name must follow %": host("% y = arith.negf %x : f32 // here"),
    "Write @main": "func.func main() { // here\n return }",
    "Write %n": "func.func @main(n: i32) { // here\n return }",
    "an x after each size": host("%y = memref.alloc() : memref<4> // here"),
    "line 7 exists only between its braces.*out of place": host(
        "scf.for %i = %c0 to %c4 step %c1 { }\nvector.print %i : index } // here"
    ),
    "takes no minus": host("%y = arith.constant -0x7F800000 : f32 // here"),
    "is its bits": host("%y = arith.constant dense<[-0x7F800000]> : tensor<1xf32> // here"),
    "no semicolon": host("%y = arith.negf %x : f32; // here"),
    "has type memref<2xi8>, not memref<3xi8>": host(
        "%y = memref.get_global @g : memref<3xi8> // here",
        "memref.global @g : memref<2xi8> = dense<1>",
    ),
    "(?=.*f32)(?=.*i32)": "func.func @main(%x: f32) -> i32 {\n  return %x : f32 // here\n}",
    "%inner is not defined": host(
        "scf.for %i = %c0 to %c4 step %c1 { %inner = arith.negf %x : f32 }\n"
        "vector.print %inner : f32 // here"
    ),
    "kernelpad.default must be": """func.func @main( // here
        %a: memref<4xf32> {kernelpad.default = "plaid"}) { return }""",
}

WHEN_RUN = {
    "@launchRockets has no body": host(
        "call @launchRockets() : () -> () // here", "func.func private @launchRockets()"
    ),
    "other types": host(
        "call @printMemrefF32(%x) : (f32) -> () // here", "func.func private @printMemrefF32(f32)"
    ),
    "\\[4\\] is out of bounds for %a": host("memref.store %x, %a[%c4] : memref<4xf32> // here"),
    "division by zero": host("%y = arith.divsi %c1, %c0 : index // here\nvector.print %y : index"),
    "after its dealloc": host(
        "memref.dealloc %a : memref<4xf32>\nmemref.store %x, %a[%c0] : memref<4xf32> // here"
    ),
    "step of 0": host(
        "%y = memref.load %a[%c0] : memref<4xf32>\n%n = arith.fptosi %y : f32 to i32\n"
        "scf.for %i = %n to %n step %n : i32 { // here\nvector.print %i : i32 }"
    ),
    "is not a memref<5xf32>": host(
        "%y = memref.cast %a : memref<4xf32> to memref<?xf32>\n"
        "%z = memref.cast %y : memref<?xf32> to memref<5xf32> // here\n"
        "memref.store %x, %z[%c0] : memref<5xf32>"
    ),
    "nested too deeply": host("call @main() : () -> () // here"),
    "means nothing on the host": host("gpu.barrier // here"),
    "an index here went over the limit": kernel(
        "%k = arith.constant 1103181911 : index\n%y = arith.muli %i, %k : index // here\n"
        "%z = arith.addi %y, %c1 : index\n%w = arith.addi %z, %c1 : index\n"
        "%n = arith.constant 1000 : index\n%r = arith.remui %w, %n : index\n" + keep("%r")
    ),
    "workgroup memory, over": kernel(
        "%y = memref.alloca() : memref<99999xf32, 3>\n"
        "memref.store %x, %y[%i] : memref<99999xf32, 3>",
        mark="// here",
    ),
    "for one buffer": kernel(
        "memref.store %x, %big[%i] : memref<2000000000xf32>", mark="// here"
    ).replace("%threads =", "%big = memref.alloc() : memref<2000000000xf32>\n%threads ="),
}


def check(refusal, words, source):
    diagnostic = refusal.value.diagnostic
    assert re.search(words, diagnostic.message)
    assert "// here" in source.split("\n")[diagnostic.line - 1]


@pytest.mark.parametrize("words", WHEN_COMPILED)
def test_refused_when_compiled(words):
    with pytest.raises(kernelpad.KernelpadError) as refusal:
        kernelpad.compile(WHEN_COMPILED[words])
    check(refusal, words, WHEN_COMPILED[words])


@pytest.mark.parametrize("words", WHEN_RUN)
def test_refused_when_run(words):
    program = kernelpad.compile(WHEN_RUN[words])
    with pytest.raises(kernelpad.KernelpadError) as refusal:
        program.run(memory=1 << 40)
    check(refusal, words, WHEN_RUN[words])


INDEX_ARITHMETIC = """func.func @main(%a: memref<4xindex>, %n: index) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  scf.parallel (%i) = (%c0) to (%c4) step (%c1) {{
    %x = memref.load %a[%i] : memref<4xindex>
    {}
    memref.store %y, %a[%i] : memref<4xindex>
  }}
  return
}}"""
LAST = """%y = scf.for %k = %x to %n step %c3 iter_args(%largest = %c0) -> index {
    %larger = arith.maxsi %largest, %k : index
    scf.yield %larger : index }"""
UNSIGNED = "%w = arith.index_cast %x : index to i32 %y = arith.index_castui %w : i32 to index"


@pytest.mark.parametrize(
    ("body", "fits", "answer", "overflows"),
    [
        ("%y = arith.addi %x, %n : index", (2**31 - 3, 2), 2**31 - 1, (2**31 - 3, 3)),
        ("%y = arith.subi %x, %n : index", (-2, 2**31 - 2), -(2**31), (-3, 2**31 - 2)),
        ("%y = arith.muli %x, %x : index", (-46340, 0), 46340**2, (-46341, 0)),
        ("%y = arith.shli %n, %x : index", (30, 1), 2**30, (32, 1)),
        ("%y = arith.remui %x, %c3 : index", (5, 0), 2, (-5, 0)),
        (UNSIGNED, (7, 0), 7, (-1, 0)),
        (LAST, (2**31 - 9, 2**31 - 4), 2**31 - 6, (2**31 - 5, 2**31 - 1)),
    ],
    ids=["add", "sub", "mul", "shl", "remui", "castui", "loop"],
)
def test_an_index_is_exact_or_its_overflow_is_reported(body, fits, answer, overflows):
    program = kernelpad.compile(INDEX_ARITHMETIC.format(body))
    program.run(array := np.full(4, fits[0]), fits[1])
    assert array.tolist() == [answer] * 4
    with pytest.raises(kernelpad.KernelpadError, match=r"^8:.*32 bits"):
        program.run(np.full(4, overflows[0]), overflows[1])


def test_an_unsupported_op_is_pointed_at_by_column():
    with pytest.raises(kernelpad.KernelpadError) as refusal:
        kernelpad.compile("func.func @main() {\n  %a = foo.bar\n}")
    assert (refusal.value.diagnostic.line, refusal.value.diagnostic.column) == (2, 8)


def test_text_from_web_pages_and_windows_reads_as_it_looks():
    source = host('vector.print str "a\u00a0b"').replace("  ", "\u00a0\u200b").replace("\n", "\r\n")
    assert kernelpad.compile("\ufeff" + source).run().stdout == "a\u00a0b"


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
def test_any_line_break_ends_a_comment_and_counts_as_one(line_break):
    with pytest.raises(kernelpad.KernelpadError, match=r"^3:1:.*foo\.bar"):
        kernelpad.compile(line_break.join(["// One", "// Two", "foo.bar"]))
