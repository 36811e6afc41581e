// Draws the open program's arrays, and sends the pictures to the page.

import { Painter } from "../../../py/kernelpad/display/painter.js";
import type { Drawn, Moment, Source, View } from "../../../py/kernelpad/display/types";
import { emit } from "./emit";
import type { Gpu } from "./gpu";
import type { Python } from "./python";

export class Pictures {
  readonly #painters = [new Painter(), new Painter()];
  readonly #source: Source;

  constructor(
    python: Python,
    private readonly gpu: Gpu,
  ) {
    this.#source = {
      async place(array) {
        const placement = await python.do("place", { array });
        if (!placement) return null;
        const { executor } = gpu.current!;
        return { ...placement, buffer: executor.buffer(placement.buffer), device: executor.device };
      },
      async plane({ array, axes, index }) {
        const bytes = await python.do("plane", { array, axes, index });
        const numbers = new Float64Array(bytes.buffer, bytes.byteOffset, bytes.length / 8);
        return { values: numbers.subarray(2), columns: numbers[0], origin: numbers[1] };
      },
      judge: (work) => gpu.current!.executor.judge(work),
    };
  }

  forget(): void {
    for (const painter of this.#painters) painter.forget();
  }

  /** Resolves once they are sent; `drawn` takes a readback, which no frame waits for. */
  async send(views: View[], moment: Moment): Promise<{ drawn: Promise<Drawn[]> }> {
    const painted = [];
    for (const [at, view] of views.entries()) {
      painted.push(await this.#painters[at].paint(view, this.#source, moment));
      painted[at].drawn.catch(() => {}); // It may fail before the others are there to be awaited.
    }
    emit(
      "pictures",
      painted.map(({ picture }) => picture),
    );
    const drawn = Promise.all(painted.map((each) => each.drawn));
    await Promise.race([this.gpu.current?.executor.pacer.submitted(), drawn]);
    return { drawn };
  }
}
