"""Exports programs into a served folder, and runs scripts on them in one page."""

from base64 import b64decode, b64encode
from itertools import count
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

import kernelpad
from kernelpad.compiler import compile_text
from kernelpad.executable.signature import ArrayParameter
from kernelpad.export.module import export_module
from kernelpad.ir.types import held_as
from kernelpad.runtime.arguments import check_array
from kernelpad.runtime.buffers import HOST_DTYPES
from kernelpad.runtime.stated import as_stated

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
CALL = """
  const decode = ({ type, bytes }) => new self[type](Uint8Array.fromBase64(bytes).buffer);
  const encode = ({ shape, data }) =>
    [shape, new Uint8Array(data.buffer, data.byteOffset, data.byteLength).toBase64()];
  const args = given.map((each) => each.shape ? { ...each, data: decode(each) } : each.value);
  const { results } = await program.run(...args);
  return [args, results].map((values) => values.map((each) => each.data && encode(each)));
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

    def write(self, source, fixed=(), **options) -> Path:
        """With the options of `export_module`."""
        compiled, path = compile_text(source), self.path()
        self.entry = compiled.entry(None)
        path.write_text(export_module(compiled, self.entry, fixed, **options).code)
        return path

    def call(self, source, inputs, *, is_fixed=False, **options):
        """Gives the array arguments as they end, and the arrays that are returned."""
        fixed = [np.shape(each) or None for each in inputs] * is_fixed
        path, entry = self.write(source, fixed, **options), self.entry
        found = self.script(path, CALL, [*map(_sent, entry.parameters, inputs)])
        return [
            [_received(each.stated, *array) for each, array in zip(*pair, strict=True) if array]
            for pair in zip((entry.parameters, entry.results), found, strict=True)
        ]


def _sent(parameter, value):
    if not isinstance(parameter, ArrayParameter):
        return {"value": np.asarray(value).item()}
    held = check_array(parameter, np.asarray(value))
    name = "uint8" if held.dtype == bool else held.dtype.name
    type = f"{'Big' * (name == 'int64')}{name.capitalize()}Array"
    return {"shape": np.shape(value), "type": type, "bytes": b64encode(held.tobytes()).decode()}


def _received(stated, shape, text):
    held = np.frombuffer(b64decode(text), HOST_DTYPES[held_as(stated)])
    return as_stated(held.reshape(shape + [2] * ("complex" in stated)), stated)
