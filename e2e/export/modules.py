"""Exports programs into a served folder, and runs scripts on them in one page."""

from itertools import count
from pathlib import Path

from playwright.sync_api import Page

import kernelpad

# What a script can use, beside `module` and `program`.
HELPERS = """
  const f32 = (...numbers) => new Float32Array(numbers);
  const list = (data) => Array.from(data, (x) => typeof x === "bigint" ? `${x}` : x);
  const ramp = (count) => new Float32Array(count).map((_, at) => at);
  const failure = async (work) => {
    try { await work(); } catch ({ name, message, line, stdout }) {
      return { name, message, line, stdout };
    }
  };
  const upload = (data, size = data.byteLength) => {
    const { STORAGE, COPY_SRC, COPY_DST } = GPUBufferUsage;
    const buffer = device.createBuffer({ size, usage: STORAGE | COPY_SRC | COPY_DST });
    device.queue.writeBuffer(buffer, 0, data);
    return buffer;
  };
  const download = async (buffer, Data = Float32Array) => {
    const { MAP_READ, COPY_DST } = GPUBufferUsage;
    const staging = device.createBuffer({ size: buffer.size, usage: MAP_READ | COPY_DST });
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(buffer, 0, staging, 0, buffer.size);
    device.queue.submit([encoder.finish()]);
    await staging.mapAsync(GPUMapMode.READ);
    return list(new Data(staging.getMappedRange()));
  };
  const counting = async (Kind, method, work) => {
    let calls = 0;
    const real = Kind.prototype[method];
    Kind.prototype[method] = function (...args) { calls++; return real.apply(this, args); };
    await work().finally(() => { Kind.prototype[method] = real; });
    return calls;
  };
"""


class Modules:
    def __init__(self, page: Page, folder: Path) -> None:
        self.page, self.folder, self._numbers = page, folder, count()

    def path(self) -> Path:
        return self.folder / f"module{next(self._numbers)}.js"

    def export(self, source, *arguments, **options) -> Path:
        program = kernelpad.compile(source) if isinstance(source, str) else source
        return program.export(self.path(), *arguments, **options)[0]

    def script(self, module, body, given=None):
        """On a device with WebGPU's default limits and no feature. Takes a source or a path."""
        path = module if isinstance(module, Path) else self.export(module)
        return self.page.evaluate(
            f"""async ([file, given]) => {{
              self.device ??= await (await navigator.gpu.requestAdapter()).requestDevice();
              const module = await import(`./${{file}}`);
              const program = await module.load({{ device }});
              {HELPERS}
              return (async () => {{ {body} }})().finally(() => program.dispose());
            }}""",
            [path.name, given],
        )
