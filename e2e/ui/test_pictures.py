"""Pictures as inputs, and the shapes that the form shows, takes and works out."""

# ruff: noqa: RUF001

import base64
import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import Locator, expect

from e2e.ui.playground import Playground
from e2e.ui.test_exporting import opened, tab  # noqa: F401
from e2e.ui.test_sharing import link_to

RANDOM = np.random.default_rng(0).integers(0, 256, (6, 10, 3), np.uint8)
SEND = """(target, [kind, name, type, data]) => {
  const files = new DataTransfer();
  files.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name, { type }));
  const options = { bubbles: true, cancelable: true, dataTransfer: files, clipboardData: files };
  target.dispatchEvent(new (kind === "drop" ? DragEvent : ClipboardEvent)(kind, options));
}"""
TRANSPOSE = """func.func @turn(%out: memref<?x?xf32> {kernelpad.default = "zeros"},
    %in: memref<?x?xf32>, %n: i8) {
  linalg.transpose ins(%in : memref<?x?xf32>) outs(%out : memref<?x?xf32>) permutation = [1, 0]
  return
}"""


def identity(*types: str) -> str:
    """It returns the last."""
    arguments = ", ".join(f"%a{at}: tensor<{type}>" for at, type in enumerate(types))
    last = f"tensor<{types[-1]}>"
    return f"func.func @same({arguments}) -> {last} {{ return %a{len(types) - 1} : {last} }}"


def encoded(pixels: np.ndarray, format: str = "PNG", **options) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def send(target: Locator, kind: str, name: str, content: bytes) -> None:
    type = "image/png" if name.endswith(".png") else "image/jpeg"
    target.evaluate(SEND, [kind, name, type, base64.b64encode(content).decode()])


def result(pad: Playground) -> np.ndarray:
    pad.run()
    return pad.shown_array()


def test_a_picture_is_fitted_to_its_argument_as_the_type_changes(pad: Playground):
    pad.paste(identity(type := "?x?x3xf32"))
    pad.choose_file("mine.png", encoded(RANDOM), "Upload a0 as .npy")
    expect(pad.role("textbox", "a0 shape")).to_have_value("6×10×3")
    np.testing.assert_allclose(result(pad), RANDOM / 255, atol=1e-6)
    inputs = pad.role("region", "Inputs")
    for new, note, wanted in [
        ("1x3x?x?xui8", "RGB", RANDOM.transpose(2, 0, 1)[None]),
        ("?x?x4xi8", "RGBA", np.dstack([RANDOM, np.full((6, 10), 255, np.uint8)]).view(np.int8)),
        ("6x6xf64", "Grey, cropped from 6×10", RANDOM[:, 2:8] @ [0.299, 0.587, 0.114] / 255),
    ]:
        pad.replace(type, type := new)
        expect(inputs).to_contain_text(new)
        expect(inputs).to_contain_text(note)
        np.testing.assert_allclose(result(pad), wanted, atol=1e-5)
    pad.replace(type, "36xf64")
    expect(inputs.get_by_role("alert").first).to_contain_text("cannot hold a picture")


def test_a_photo_is_turned_and_scaled_and_a_broken_one_changes_nothing(pad, opened):  # noqa: F811
    pad.paste(text := identity("4xf32", "?x?x3xui8"))
    inputs, shape = pad.role("region", "Inputs"), pad.role("textbox", "a1 shape")
    expect(shape).to_be_visible()
    photo = np.zeros((3000, 4000, 3), np.uint8)
    photo[:, :2000, 0] = photo[:, 2000:, 2] = 255
    (exif := Image.Exif())[0x0112] = 6  # Its left side is the top.
    send(pad.source, "paste", "photo.jpg", jpeg := encoded(photo, "JPEG", exif=exif))
    expect(shape).to_have_value("1672×1254×3")
    expect(inputs).to_contain_text("RGB, scaled from 4000×3000")
    shape.fill("(2, 2, 3)")
    expect(inputs).to_contain_text("scaled and cropped")
    assert pad.text() == text

    def expect_photo() -> None:
        assert result(pad).argmax(-1).tolist() == [[0, 0], [2, 2]]

    expect_photo()
    notices = pad.page.locator("#notices")
    for name, broken in [
        ("cut.jpg", jpeg[:9000]),
        ("cut.png", encoded(RANDOM)[:99]),
        ("no.png", b""),
    ]:
        send(pad.body, "drop", name, broken)
        expect(notices).to_contain_text(f"No input was changed. This browser cannot read {name}")
    send(pad.role("combobox", "a0 contents"), "drop", "mine.png", encoded(RANDOM))
    expect(notices).to_contain_text("%a0 is a tensor<4xf32>, which cannot hold a picture")
    expect_photo()

    send(pad.body, "drop", "mine.png", encoded(RANDOM))
    expect(shape).to_have_value("6×10×3")
    expect(notices).not_to_contain_text("No input was changed")
    page = pad.download("File", "Export as a web page")
    pad.paste("")
    pad.paste(text)
    np.testing.assert_array_equal(result(pad), RANDOM)
    exported = opened(page)
    exported.expect_calls(1)
    exported.expect_picture_of(pad)


def test_an_output_follows_its_input_unless_its_shape_is_typed(pad: Playground):
    pad.paste(TRANSPOSE)
    inputs = pad.role("region", "Inputs")
    given, out = (pad.role("textbox", f"{name} shape") for name in ("in", "out"))
    for rows, text in enumerate(["({}, 60)", "[{},60]", "torch.Size([{}, 60])", "{}x60xf32"], 40):
        given.fill(text.format(rows))
        expect(out).to_have_value(f"60×{rows}")
    given.fill("(40,)")
    expect(inputs).to_contain_text("Type sizes that fit ?×?.")
    pad.upload("in", mine := np.float32(RANDOM[..., 0]))
    expect(inputs).to_contain_text("Shape 6×10")
    expect(inputs).to_contain_text("Follows in")
    expect(inputs).not_to_contain_text("Type sizes")
    np.testing.assert_array_equal(result(pad), mine.T)

    out.fill("3 3")
    pad.upload("in", mine[:4])
    expect(inputs).to_contain_text("Shape 4×10")
    expect(out).to_have_value("3 3")
    out.fill("")
    np.testing.assert_array_equal(result(pad), mine[:4].T)
    expect(out).to_have_value("10×4")


def test_in_a_link_a_shape_follows_only_if_it_says_so(pad: Playground, site_url: str):
    out = pad.role("textbox", "out shape")
    given = {"preset": "ramp", "shape": [4, 6]}
    pad.page.goto(link_to(site_url, source=TRANSPOSE, inputs=[None, given]))
    expect(pad.role("textbox", "in shape")).to_have_value("4×6")
    expect(out).to_have_value("16×16")
    out.fill("")
    expect(out).to_have_attribute("placeholder", "6×4")
    link = pad.share()
    pad.paste("")
    pad.page.goto(link)
    pad.role("textbox", "in shape").fill("5 7")
    expect(out).to_have_value("7×5")


@pytest.mark.parametrize("button", ["Run", "Step", "Check"])
def test_an_input_error_goes_with_its_cause(pad: Playground, button: str):
    pad.paste(TRANSPOSE)
    expect(pad.role("textbox", "n value")).to_be_visible()
    pad.run()
    pad.role("textbox", "n value").fill("300")
    pad.click(button)
    expect(pad.role("list", "Messages")).to_contain_text("cannot hold 300")
    pad.role("textbox", "n value").fill("30")
    expect(pad.body).not_to_contain_text("cannot hold 300")
