// Reads the table at the head of a .safetensors file. This is imported only when one is uploaded.

import { parseSafetensorsMetadata } from "@huggingface/hub";
import type { Tensor } from "../protocol";

const PATH = "upload.safetensors";
export const LENGTH_BYTES = 8;

/** The library asks for ranges of a file, and gets them from memory: nothing is sent anywhere. */
function rangesOf(bytes: Uint8Array, size: number): typeof fetch {
  return async (_, options) => {
    const range = new Headers(options?.headers).get("Range") ?? "";
    const [first = 0, last = bytes.length - 1] = range.match(/\d+/g)?.map(Number) ?? [];
    const headers = { "Content-Range": `bytes ${first}-${last}/${size}`, ETag: PATH };
    return new Response(bytes.slice(first, last + 1), { status: 206, headers });
  };
}

/** `bytes` may be just the head of a file of that `size`. */
export async function tensorsOf(
  file: string,
  bytes: Uint8Array,
  size = bytes.length,
): Promise<Tensor[]> {
  try {
    const asked = { repo: "local/upload", path: PATH, fetch: rangesOf(bytes, size) };
    const parsed = await parseSafetensorsMetadata(asked);
    const { __metadata__, ...tensors } = parsed.sharded ? parsed.headers[PATH] : parsed.header;
    const length = new DataView(bytes.buffer, bytes.byteOffset).getBigUint64(0, true);
    const data = LENGTH_BYTES + Number(length);
    return Object.entries(tensors).map(([name, { dtype, shape, data_offsets }]) => {
      return { name, dtype, shape, start: data + data_offsets[0], end: data + data_offsets[1] };
    });
  } catch (error) {
    const cause = (error as Error).message.replace(`Failed to parse file ${PATH}: `, "");
    throw new Error(`${file} is not a whole .safetensors file (${cause}). Write it again.`);
  }
}
