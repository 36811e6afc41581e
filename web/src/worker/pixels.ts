// Decodes uploaded pictures to the sizes that their arrays have. `runtime/pictures.py` lays them out.

import type { Setup } from "../protocol";

/** Those of the last request, for the inputs are made anew after every edit. */
let decoded = new Map<string, Uint8Array>();

/** RGBA bytes. The picture is scaled to cover that size, and cropped about its middle. */
async function pixelsOf(file: Uint8Array, rows: number, columns: number): Promise<Uint8Array> {
  if (rows * columns === 0) return new Uint8Array();
  const picture = await createImageBitmap(new Blob([file as Uint8Array<ArrayBuffer>]));
  try {
    const scale = Math.max(rows / picture.height, columns / picture.width);
    const [width, height] = [picture.width * scale, picture.height * scale];
    const canvas = new OffscreenCanvas(columns, rows);
    const context = canvas.getContext("2d", { willReadFrequently: true })!;
    context.imageSmoothingQuality = "high";
    // A picture that is only cropped keeps its very pixels.
    const [left, top] = [columns - width, rows - height].map((spare) =>
      scale === 1 ? Math.round(spare / 2) : spare / 2,
    );
    context.drawImage(picture, left, top, width, height);
    return new Uint8Array(context.getImageData(0, 0, columns, rows).data.buffer);
  } finally {
    picture.close();
  }
}

/** The blobs, with pixels in place of each picture's file. */
export async function withPixels(inputs: Setup["inputs"], blobs: Uint8Array[]) {
  const [before, made] = [decoded, [...blobs]];
  decoded = new Map();
  for (const input of inputs) {
    if (!input || !("pixels" in input)) continue;
    const { pixels, id, file, size } = input;
    const key = `${id} ${size}`;
    made[pixels] =
      before.get(key) ??
      (await pixelsOf(blobs[pixels], ...size).catch(() => {
        const sizes = size.join("×");
        throw new Error(`This browser cannot scale ${file} to ${sizes}. Use a smaller array.`);
      }));
    decoded.set(key, made[pixels]);
  }
  return made;
}
