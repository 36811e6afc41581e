import numpy as np
import pytest
from PIL import Image

from tests.examples.running import EXAMPLES
from tools.examples import read_example
from tools.pictures import draw

# Each call adds the ramp to the sums.
PROGRAM = """// Title
// Description
{}

func.func @main(%ramp: memref<2x3xf32> {{kernelpad.default = "ramp"}},
                %sums: memref<2x3xf32> {{kernelpad.default = "zeros"}}) {{
  linalg.add ins(%ramp, %sums : memref<2x3xf32>, memref<2x3xf32>) outs(%sums : memref<2x3xf32>)
  return
}}
"""


@pytest.fixture
def picture(tmp_path):
    def of(source):
        (path := tmp_path / "1-new.mlir").write_text(source)
        return draw(read_example(path), tmp_path / "picture.webp")

    return of


def test_every_example_has_a_group_and_something_to_notice():
    assert [name for name, each in EXAMPLES.items() if not (each.group and each.notice)] == []


@pytest.mark.parametrize(
    ("header", "caption", "high"),
    [("", "%ramp", "1"), ("// picture: %sums after 3 calls", "%sums after 3 calls", "3")],
)
def test_the_header_chooses_the_array_and_the_calls(picture, tmp_path, header, caption, high):
    drawn = picture(PROGRAM.format(header))
    assert (drawn["caption"], drawn["low"], drawn["high"]) == (caption, "0", high)
    pixels = np.asarray(Image.open(tmp_path / "picture.webp"))
    assert pixels.shape == (2, 3, 3)
    assert [pixels[0, 0].tolist(), pixels[1, 2].tolist()] == [[68, 1, 84], [253, 231, 37]]


def test_a_picture_follows_the_binds_the_declared_view_and_the_headers_numbers(picture, tmp_path):
    drawn = picture("""// Title
// Description
// picture: after 4 calls with %more = 0.25
!t = tensor<8x8x3xf32>
func.func @main(%old: !t {kernelpad.bind = "result0", kernelpad.default = "zeros"}, %more: f32)
    -> (!t {kernelpad.view = "image"}) {
  %colour = arith.constant dense<[1.0, 0.5, 0.0]> : tensor<3xf32>
  %new = tensor.generate {
    ^bb0(%y: index, %x: index, %c: index):
      %0 = tensor.extract %old[%y, %x, %c] : !t
      %1 = tensor.extract %colour[%c] : tensor<3xf32>
      %2 = math.fma %1, %more, %0 : f32
      tensor.yield %2 : f32
  } : !t
  return %new : !t
}""")
    assert drawn["caption"] == "the result after 4 calls with %more = 0.25"
    pixels = np.asarray(Image.open(tmp_path / "picture.webp"))
    np.testing.assert_allclose(pixels[4, 4], [255, 128, 0], atol=4)


@pytest.mark.parametrize(
    ("type", "subject", "size"),
    [
        ("3x8x12xi8", "Picture", (12, 8)),
        ("8x12x3xf32", "Picture", (12, 8)),
        ("8x16x2xf32", "Heat map", (768, 384)),
        ("50x3xf32", "Points", (768, 576)),
    ],
)
def test_the_shape_picks_the_view_as_in_the_page(picture, type, subject, size):
    drawn = picture(f"// Title\n// Description\nfunc.func @main(%a: memref<{type}>) {{ return }}")
    assert drawn["alt"].startswith(subject)
    assert (drawn["width"], drawn["height"]) == size


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("func.func @main() { return }", "must start with a `// Title`"),
        (PROGRAM.format("// picture: sums"), "write `// picture: %name"),
        (PROGRAM.format("// picture: %total"), "has no array %total"),
        (PROGRAM.format("// picture: with %n = 2"), "has no argument %n"),
        (PROGRAM.format("").replace("linalg.add", "linalg.sum"), "linalg.sum"),
    ],
    ids=["title", "picture", "array", "number", "program"],
)
def test_a_faulty_example_stops_the_build_with_its_name(picture, source, message):
    with pytest.raises(SystemExit, match=f"1-new.mlir.*{message}"):
        picture(source)
