"""The three ways to use a module that docs/export.md shows, each with a file of constants."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from bench.dawn.pack import dawn_packages
from tests.programs import EXAMPLES
from tools.environment import run_node_tool
from tools.paths import ROOT

WEIGHTS = np.arange(8192, dtype=np.float32)
MODEL = f"""func.func @main(%x: tensor<8192xf32>) -> tensor<8192xf32> {{
  %w = arith.constant dense<"0x{WEIGHTS.tobytes().hex()}"> : tensor<8192xf32>
  %y = arith.mulf %x, %w : tensor<8192xf32>
  return %y : tensor<8192xf32>
}}"""
USE = """import {{ load }} from "./{name}";
const program = await load({options});
const {{ results }} = await program.run(new Float32Array(8192).fill(2));
const last = results[0].data[8191];
program.dispose();
"""


@pytest.fixture(scope="module")
def model(modules):
    return modules.export(MODEL)


def documented(language):
    text = (ROOT / "docs/export.md").read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_documented_page_runs(modules, served, page):
    modules.export(EXAMPLES[0].read_text()).rename(modules.folder / "heat.js")
    (html,) = documented("html")
    (modules.folder / "plain.html").write_text(f'<link rel="icon" href="data:,"><body>{html}')
    page.goto(served[1] + "plain.html")
    expect(page.locator("body")).to_contain_text("0.3977")


def test_a_bundler(modules, served, page, model):
    folder = modules.folder
    script = USE.format(name=model.name, options="") + "document.body.append(last);"
    (folder / "main.js").write_text(script)
    options = "--bundle", "--minify", "--format=esm", "--log-level=warning"
    run_node_tool("esbuild", folder / "main.js", *options, f"--outfile={folder / 'out/app.js'}")
    shutil.copy(model.with_suffix(".bin"), folder / "out")
    html = '<link rel="icon" href="data:,"><script type="module" src="app.js"></script>'
    (folder / "out/index.html").write_text(html)
    page.goto(served[1] + "out/index.html")
    expect(page.locator("body")).to_have_text("16382")


def test_node_with_the_webgpu_package(modules, model, tmp_path):
    shutil.copy(model.with_suffix(".bin"), tmp_path)
    shutil.copy(model, tmp_path / "model.mjs")
    (tmp_path / "node_modules").symlink_to(dawn_packages())
    script = USE.format(name="model.mjs", options="{ gpu: create([]) }")
    script += """import { requestDevice } from "./model.mjs";
const device = await requestDevice(create([]));
gc();
await new Promise((resolve) => setTimeout(resolve));
await (await load({ device })).run(new Float32Array(8192));
"""
    (main := tmp_path / "main.mjs").write_text(
        f'import {{ create }} from "webgpu";\n{script}console.log(last);\nprocess.exit();'
    )
    # Dawn refuses Mesa's software driver, so it is offered Chromium's too.
    drivers = ":".join(map(str, Path("/usr/lib").glob("chromium*/vk_swiftshader_icd.json")))
    environment = os.environ | {"VK_ADD_DRIVER_FILES": drivers}
    command = ["node", "--expose-gc", main]
    assert subprocess.check_output(command, env=environment, timeout=120) == b"16382\n"


def test_constants_can_be_passed_and_must_be_whole(modules, model):
    assert model.stat().st_size < 100_000 and model.with_suffix(".bin").stat().st_size > 4 * 8192
    last, cut = modules.script(
        model,
        """const data = new Float32Array(await (await fetch(given)).arrayBuffer()).fill(3, 0, 8192);
        const other = await module.load({ device, data });
        const { results } = await other.run(ramp(8192));
        other.dispose();
        return [results[0].data[2], await failure(() => module.load({ data: ramp(4) }))];""",
        model.with_suffix(".bin").name,
    )
    assert last == 6 and "take 32776 bytes, and the data given has 16" in cut["message"]


def test_the_declarations_check_a_call(modules, model, tmp_path):
    heat = modules.export(EXAMPLES[0].read_text())
    for module, name in ((heat, "heat"), (model, "model")):
        shutil.copy(module.with_suffix(".d.ts"), tmp_path / f"{name}.d.ts")
    (main := tmp_path / "main.ts").write_text("""
        import { load } from "./heat.js";
        import * as model from "./model.js";
        const [heat, plate] = [await load(), new Float32Array(258 * 258)];
        await heat.run({ shape: [258, 258], data: plate }, heat.array("spare"), 0.2);
        // @ts-expect-error
        await heat.run(plate, new Int32Array(1));
        // @ts-expect-error
        await heat.run(plate);
        const [kept] = (await (await model.load()).keep(plate)).results;
        export const data: Float32Array = (await kept.read()).data;
    """)
    options = "--ignoreConfig", "--noEmit", "--strict", "--target", "es2022", "--module", "preserve"
    run_node_tool("tsc", main, *options)


def test_the_documented_frame_feeds_results_back(modules):
    (frame,) = (each for each in documented("js") if "bind" in each)
    source = """func.func @main(%u: tensor<2xf32> {kernelpad.bind = "result1"},
        %t: tensor<f32> {kernelpad.bind = "time"}) -> (tensor<2xf32>, tensor<2xf32>) {
      %all = stablehlo.broadcast_in_dim %t, dims = [] : (tensor<f32>) -> tensor<2xf32>
      %next = stablehlo.add %u, %all : tensor<2xf32>
      return %all, %next : tensor<2xf32>, tensor<2xf32>
    }"""
    loop = f"""const {{ signature }} = module;
      let args = [program.array("u", Float32Array.of(0, 100)), 0];
      for (const seconds of [1, 2, 3]) {{ {frame} }}
      return [...(await args[0].read()).data];"""
    assert modules.script(source, loop) == [6, 106]
