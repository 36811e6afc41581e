// Says which argument of the model takes each stretch of a .safetensors file.

import type { Tensor } from "../protocol";
import { dimensions, product } from "../ui/format";
import { LENGTH_BYTES, tensorsOf } from "../worker/safetensors";
import type { ByteReader } from "./bytes";

export const FLOAT_BYTES = 4;
const MAX_HEADER_BYTES = 1 << 20; // GPT-2's has 14 kB.
/** Checkpoints may also hold the causal mask, and the embedding a second time. */
const UNUSED = /^(h\.\d+\.attn\.(masked_)?bias|lm_head\.weight)$/;
const LAYER_WEIGHT = /^(ln_\d|attn_c_\w+|mlp_c_\w+)_(weight|bias)$/;

export type Shapes = ReadonlyMap<string, readonly number[]>;

export interface Stretch {
  start: number;
  end: number;
  /** Null for bytes that the model does not need. */
  to: Place | null;
}

interface Place {
  argument: string;
  firstElement: number;
}

interface Wanted {
  shape: readonly number[];
  places: (Place & { count: number })[];
}

/** It says what the file is instead. */
export class WrongFile extends Error {}

/** Reads the file's header. The stretches are in the file's order. */
export async function stretchesOf(file: ByteReader, shapes: Shapes): Promise<Stretch[]> {
  const missing = wantedFor(shapes);
  const stretches: Stretch[] = [];
  let end = 0;
  for (const tensor of (await readHeader(file)).sort((a, b) => a.start - b.start)) {
    const name = tensor.name.replace(/^transformer\./, "");
    if (tensor.start < end) throw new WrongFile("its arrays overlap");
    end = tensor.end;
    if (UNUSED.test(name)) {
      stretches.push({ start: tensor.start, end, to: null });
      continue;
    }
    let { start } = tensor;
    for (const { count, ...to } of placesOf(tensor, missing.get(name))) {
      stretches.push({ start, end: start + count * FLOAT_BYTES, to });
      start += count * FLOAT_BYTES;
    }
    if (start !== end) throw new WrongFile(`${tensor.name} has the wrong number of bytes`);
    missing.delete(name);
  }
  const [lacking] = missing.keys();
  if (lacking) throw new WrongFile(`it lacks ${lacking}`);
  return stretches;
}

async function readHeader(file: ByteReader): Promise<Tensor[]> {
  const foreign = new WrongFile("it is not in the safetensors format");
  const prefix = new Uint8Array(LENGTH_BYTES);
  await file.fill(prefix);
  const length = Number(new DataView(prefix.buffer).getBigUint64(0, true));
  if (length > MAX_HEADER_BYTES) throw foreign;
  const head = new Uint8Array(LENGTH_BYTES + length);
  head.set(prefix);
  await file.fill(head.subarray(LENGTH_BYTES));
  // How long a stream is shows only at its end.
  return tensorsOf("", head, Number.MAX_SAFE_INTEGER).catch(() => Promise.reject(foreign));
}

function placesOf({ name, dtype, shape }: Tensor, wanted: Wanted | undefined): Wanted["places"] {
  if (!wanted) throw new WrongFile(`it holds ${name}, which that model does not have`);
  const [found, needed] = [shape, wanted.shape].map(dimensions);
  if (found !== needed) throw new WrongFile(`its ${name} is ${found} and not ${needed}`);
  if (dtype !== "F32") throw new WrongFile(`its ${name} is ${dtype} and not F32`);
  return wanted.places;
}

/** By their names in a checkpoint. The model stacks the layers, and splits the embedding. */
function wantedFor(shapes: Shapes): Map<string, Wanted> {
  const whole = (argument: string) => {
    return { argument, firstElement: 0, count: product(shapes.get(argument)!) };
  };
  const parts = ["wte_early", "wte_late"];
  const [[early, width], [late]] = parts.map((part) => shapes.get(part)!);
  const wanted = new Map<string, Wanted>();
  wanted.set("wte.weight", { shape: [early + late, width], places: parts.map(whole) });
  for (const [argument, shape] of shapes) {
    const name = argument.replace(/^(attn|mlp)_/, "$1.").replace(/_(weight|bias)$/, ".$1");
    if (LAYER_WEIGHT.test(argument)) {
      const [layers, ...each] = shape;
      const count = product(each);
      for (let layer = 0; layer < layers; layer++) {
        const place = { argument, firstElement: layer * count, count };
        wanted.set(`h.${layer}.${name}`, { shape: each, places: [place] });
      }
    } else if (name !== argument) {
      wanted.set(name, { shape, places: [whole(argument)] });
    }
  }
  return wanted;
}
