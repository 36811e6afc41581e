// Runs the exported model through the page's own code: `node gpt2.mjs CHECKPOINT COUNT PROMPT...`.

import { createReadStream } from "node:fs";
import { createRequire } from "node:module";
import { Readable } from "node:stream";
import { ByteReader } from "../../web/src/gpt2/bytes";
import { stretchesOf } from "../../web/src/gpt2/checkpoint";
import { Model, shapesOf } from "../../web/src/gpt2/model";

const [checkpoint, ...numbers] = process.argv.slice(2);
const [count, ...prompt] = numbers.map(Number);

const dawn = createRequire(import.meta.url)("./dawn.node");
Object.assign(globalThis, dawn.globals);
const exported = await import(new URL("gpt2-model.mjs", import.meta.url).href);
const model = new Model(exported, await exported.load({ gpu: dawn.create([]) }));
const file = new ByteReader(
  Readable.toWeb(createReadStream(checkpoint, { highWaterMark: 1 << 22 })),
);
await model.upload(file, await stretchesOf(file, shapesOf(exported)), () => {});

async function greedy(count: number) {
  const tokens = [];
  const begun = performance.now();
  for await (const _ of model.read(prompt));
  const read = performance.now();
  for await (const token of model.write(prompt, 0, count)) tokens.push(token);
  return { tokens, reading: (read - begun) / 1000, writing: (performance.now() - read) / 1000 };
}

await greedy(2); // Compiles the shaders.
const timed = await greedy(count);
const logits = [...(await model.arrays.logits.read()).data];
const { description, vendor } = model.program.device.adapterInfo;
const report = JSON.stringify({ ...timed, logits, adapter: description || vendor });
process.stdout.write(`${report}\n`, () => process.exit()); // Dawn would keep Node alive.
