"""Programs as a framework prints them: named arguments, lines of Python, one file for all."""

import io

import ml_dtypes
import numpy as np
from playwright.sync_api import expect
from safetensors.numpy import save

from e2e.ui.playground import Playground
from tests.read.test_locations import SCALE

UPLOAD = "Upload a .npz or .safetensors file"


def npz(**arrays) -> bytes:
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def layers(count: int) -> str:
    """Returns the last of its arguments."""
    names = (f"params['h'][{n // 2}]['attn']['{('bias', 'weight')[n % 2]}']" for n in range(count))
    arguments = (f'%arg{n}: tensor<2x3xbf16> loc("{name}")' for n, name in enumerate(names))
    return f"""func.func @main({", ".join(arguments)}) -> tensor<2x3xbf16> {{
  return %arg{count - 1} : tensor<2x3xbf16>
}}"""


def test_names_numbers_and_lines_of_python(pad: Playground):
    pad.paste(SCALE)
    pad.role("combobox", "x contents").select_option("ramp")
    pad.role("combobox", "p['größe'] contents").select_option("number")
    pad.role("textbox", "p['größe'] value").fill("6")
    pad.run()
    np.testing.assert_allclose(pad.shown_array(), [0, 2, 4, 6], rtol=1e-6)
    expect(pad.data).to_contain_text("result['y']")

    pad.point_at_word("linalg.map", "linalg.map")
    expect(pad.page.get_by_role("tooltip")).to_have_text("From /home/me/model.py:12, in layer")
    pad.paste(SCALE.replace("linalg.map", "linalg.mop"))
    expect(pad.problems).to_contain_text("(from /home/me/model.py:12, in layer)")


def test_one_file_fills_a_hundred_arguments(pad: Playground):
    pad.paste(layers(100))
    expect(pad.role("region", "Inputs")).to_contain_text("100 of 100")
    weights = {
        f"h.{n // 2}.attn.{('bias', 'weight')[n % 2]}": np.full((2, 3), n, ml_dtypes.bfloat16)
        for n in range(100)
    }
    whole = save(weights)
    for name, content, refusal in [
        ("cut.safetensors", whole[:200], "cut.safetensors is not a whole"),
        ("cut.safetensors", whole[:-5], "is not an array of numbers"),
        ("cut.npz", b"PK", "cut.npz is not a whole"),
        ("shape.npz", npz(arr_0=np.ones(5)), "arr_0 in shape.npz does not fit"),
    ]:
        pad.choose_file(name, content, UPLOAD)
        expect(pad.page.get_by_role("alert").filter(has_text=refusal)).to_be_visible()

    pad.choose_file("model.safetensors", whole, UPLOAD)
    expect(pad.page.get_by_text("model.safetensors gave 100 inputs.")).to_be_visible()
    pad.run()
    assert (pad.shown_array() == 99).all()

    pad.role("textbox", "Filter the inputs").fill("49.weight")
    expect(pad.role("region", "Inputs")).to_contain_text("1 of 100")
    last = "params['h'][49]['attn']['weight']"
    pad.choose_file("one.npz", npz(any=np.full((2, 3), 5.0)), f"Upload {last} as .npy")
    expect(pad.role("combobox", f"{last} contents")).to_contain_text("any of one.npz")
    pad.run()
    assert (pad.shown_array() == 5).all()
    pad.role("textbox", "Filter the inputs").fill("")


STABLEHLO = """module @jit_model {
  func.func public @main(%arg0: tensor<3x2xf32> loc("p['dense']['kernel']"),
                         %arg1: tensor<4x3xf32> loc("x")) -> tensor<4x2xf32> {
    %0 = stablehlo.dot_general %arg1, %arg0, contracting_dims = [1] x [0]
        : (tensor<4x3xf32>, tensor<3x2xf32>) -> tensor<4x2xf32>
    %cst = stablehlo.constant dense<1.000000e+00> : tensor<f32>
    %1 = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> tensor<4x2xf32>
    %2 = stablehlo.add %0, %1 : tensor<4x2xf32>
    return %2 : tensor<4x2xf32>
  }
}"""


def test_stablehlo_is_read_on_demand_and_runs_on_uploads(
    newcomer: Playground, site_url: str, problems: list[str]
):
    pad, requests = newcomer, []
    pad.page.context.on("request", lambda request: requests.append(request.url))
    pad.visit(site_url).expect_state("ready")
    pad.run()
    pad.paste("")
    pad.source.press_sequentially("stablehlodotg")
    expect(pad.page.get_by_role("option", name="stablehlo.dot_general")).to_be_visible()
    assert [url for url in requests if "/reader" in url or "/safetensors" in url] == []

    pad.page.context.route("**/readers-*", lambda route: route.abort(), times=1)
    pad.paste(STABLEHLO)
    expect(pad.problems).to_contain_text("did not load")
    assert all("Failed to load" in problem for problem in problems)
    problems.clear()
    pad.run()
    expect(pad.wgsl).to_contain_text("@compute")

    kernel, x = np.arange(6, dtype="f").reshape(3, 2), np.arange(12, dtype="f").reshape(4, 3)
    pad.choose_file("both.npz", npz(arr_0=kernel, arr_1=x), UPLOAD)
    expect(pad.page.get_by_text("both.npz gave 2 inputs.")).to_be_visible()
    pad.run()
    np.testing.assert_array_equal(pad.shown_array(), x @ kernel + 1)

    pad.choose_file("w.safetensors", save({"dense.kernel": -kernel, "mask": x}), UPLOAD)
    expect(pad.page.get_by_text("It has nothing for x. No argument takes mask.")).to_be_visible()
    pad.click("Dismiss")
    pad.run()
    np.testing.assert_array_equal(pad.shown_array(), 1 - x @ kernel)
