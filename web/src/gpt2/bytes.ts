// Reads a stream in pieces of the sizes that its reader wants, holding one piece at a time.

const PIECE_BYTES = 4 << 20;

/** The stream ended early. */
export class CutShort extends Error {}

export class ByteReader {
  position = 0;
  readonly #chunks: ReadableStreamDefaultReader<Uint8Array>;
  readonly #piece = new Uint8Array(PIECE_BYTES);
  #rest: Uint8Array = new Uint8Array();

  constructor(stream: ReadableStream<Uint8Array>) {
    this.#chunks = stream.getReader();
  }

  async fill(bytes: Uint8Array): Promise<void> {
    for (let filled = 0; filled < bytes.length; ) {
      if (!this.#rest.length) {
        const { done, value } = await this.#chunks.read();
        if (done) throw new CutShort();
        this.#rest = value;
      }
      const part = this.#rest.subarray(0, bytes.length - filled);
      bytes.set(part, filled);
      this.#rest = this.#rest.subarray(part.length);
      filled += part.length;
    }
    this.position += bytes.length;
  }

  /** Each piece starts its buffer, and is overwritten by the next. */
  async *upTo(end: number): AsyncGenerator<Uint8Array<ArrayBuffer>> {
    while (this.position < end) {
      const piece = this.#piece.subarray(0, Math.min(PIECE_BYTES, end - this.position));
      await this.fill(piece);
      yield piece;
    }
  }

  async skipTo(end: number): Promise<void> {
    for await (const _ of this.upTo(end));
  }

  async skipRest(): Promise<void> {
    while (!(await this.#chunks.read()).done);
  }

  /** Stops a download that is still under way. */
  close(): void {
    this.#chunks.cancel().catch(() => {});
  }
}
