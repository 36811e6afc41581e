// Times exported modules on Dawn: `node driver.mjs DAWN.node FOLDER SECONDS STEPS CORNER`.
// The folder has `example.mjs` and `large.mjs`. It prints one JSON object.

import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [dawn, folder, ...numbers] = process.argv.slice(2);
const [seconds, checkedSteps, corner] = numbers.map(Number);
const gpu = createRequire(import.meta.url)(dawn).create([]);
const [example, large] = await Promise.all(
  ["example", "large"].map((name) => import(pathToFileURL(`${folder}/${name}.mjs`))),
);

async function millisecondsOf(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

const device = await example.requestDevice(gpu);
const plates = [0, 1].map(() => new Float32Array(258 * 258).fill(1));
const firstStep = await millisecondsOf(async () => {
  await (await example.load({ device })).run(...plates, 0.2, 1);
});

const program = await large.load({ device });
const { shape } = large.signature.parameters[0];
const start = new Float32Array(shape[0] * shape[1]);
for (let at = 0; at < start.length; at++) start[at] = ((at * 7919) % 1009) / 1009;
const fields = [0, 1].map((at) => program.array(at, start));
const steps = (count) => millisecondsOf(() => program.run(...fields, count));
await steps(checkedSteps);
const { data } = await fields[0].read();
const rows = Array.from({ length: corner }, (_, row) => row * shape[1]);

let count = 48;
while ((await steps(count)) < 125 * seconds) count *= 2;
const fastest = Math.min(await steps(2 * count), await steps(2 * count));
console.log(
  JSON.stringify({
    adapter: device.adapterInfo.description || device.adapterInfo.device,
    firstStep,
    stepsPerSecond: (2000 * count) / fastest,
    corner: rows.map((first) => [...data.subarray(first, first + corner)]),
  }),
);
process.exit(); // Dawn would keep Node alive.
