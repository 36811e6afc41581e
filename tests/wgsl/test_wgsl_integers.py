"""WebKit hands i32 arithmetic to C++, where overflow is undefined and the least i32 is a `long`."""

import re
from dataclasses import replace

import numpy as np
import pytest

import kernelpad
from kernelpad.compiler import compile_text
from kernelpad.ir.launches import launches_in
from kernelpad.legalize.passes import legalize
from kernelpad.legalize.plain import plain_variant
from kernelpad.wgsl.helpers import library
from kernelpad.wgsl.shader import print_shader
from tests.cases.arithmetic.cases import Program
from tests.cases.kernels import CASES
from tests.cases.limits import LIMIT_CASES
from tests.programs import EXAMPLES, PROGRAMS, name_of
from tests.support.wgsl_types import signed_arithmetic

# These compute only with exponents and counts of bits, which are far too small to overflow.
ADD_EXPONENTS = re.compile(
    r"wide_\w+|(un)?pack_f(32|64)|(cbrt|remf|extf_f32)_f64|(cut_to|split|remf)_f32|scaled|shrinkage"
    r"|truncf_f32_f16|nearest_exponent|offset_from_one|reduce_angle"
)
LEAST = re.compile(r"-\s*(2147483648|0x80000000)(?!u)|i32>?\((2147483648|0x80000000)u?\)")

SOURCES = {name_of(path): path.read_text for path in PROGRAMS + EXAMPLES}
SOURCES |= {name: lambda case=case: case.source for name, case in (CASES | LIMIT_CASES).items()}
SOURCES |= {
    f"{suite} in a {place}": lambda suite=suite, place=place: Program.of_suite(suite, place).text
    for suite in ("i32", "index", "operators by constants", "constants")
    for place in ("launch", "parallel")
}


def in_kernels(wgsl):
    return [text for function, text in signed_arithmetic(wgsl) if function not in library()]


def test_the_reader_tells_signed_from_unsigned():
    wgsl = """fn f(a: i32, b: vec4u, x: f32) -> i32 {
      var n = 1;
      n *= i32(b.x + 1u);
      let y = -x * 2.0 + f32(abs(a));
      return select(-1, f(-a, b, y) << 2u, y < 1e-3 && !(a - 1 > 0));
    }"""
    found = [text for _, text in signed_arithmetic(wgsl)]
    assert [text[:3] for text in found] == ["n *", "abs", "-a", "f(-", "a -"]


def test_the_library_adds_only_exponents_in_i32():
    wgsl = "\n".join(library().values())
    assert [each for each in signed_arithmetic(wgsl) if not ADD_EXPONENTS.fullmatch(each[0])] == []
    assert not LEAST.search(re.sub("//.*", "", wgsl))


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.thorough
def test_only_indices_that_a_launch_has_proved_are_added_in_i32(name):
    compiled = compile_text(SOURCES[name]())
    texts = [compiled.wgsl.text]
    for function, sites in launches_in(compiled.module).items():
        variant = replace(plain_variant(function, sites), check_indices=True, wrap_indices=True)
        kernels = legalize([(function, variant)], compiled.options)
        texts.append(print_shader(kernels, [sites]).listing.text)
        assert in_kernels(texts[-1]) == []
    assert not LEAST.search(re.sub(r"//.*|/\*.*?\*/", "", "".join(texts)))


def test_a_hash_is_computed_in_u32_and_an_index_plainly():
    text = """func.func @hash(%a: memref<8x5xi32>) {
      %c1 = arith.constant 1 : index
      %c8 = arith.constant 8 : index
      %k = arith.constant 1103515245 : i32
      %c16 = arith.constant 16 : i32
      gpu.launch blocks(%i, %by, %bz) in (%gx = %c8, %gy = %c1, %gz = %c1)
          threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
        %x = memref.load %a[%i, %c1] : memref<8x5xi32>
        %h = arith.muli %x, %k : i32
        %high = arith.shrui %h, %c16 : i32
        %mixed = arith.xori %h, %high : i32
        memref.store %mixed, %a[%i, %c1] : memref<8x5xi32>
        gpu.terminator
      }
      return
    }"""
    program, a = kernelpad.compile(text), np.arange(40, dtype=np.int32).reshape(8, 5)
    assert "let h = u32(x) * u32(k);" in program.wgsl
    assert "let high = h >> 16u;" in program.wgsl
    assert in_kernels(program.wgsl)
    h = a[:, 1].astype(np.uint32) * 1103515245
    program.run(a)
    assert a[:, 1].tolist() == (h ^ h >> 16).view(np.int32).tolist()
