// Draws one picture again and again, on the GPU where it can, and keeps its scale steady.

import { imageRange } from "./image.js";
import { drawOnCpu } from "./on-cpu.js";
import { Plotter } from "./plotter.js";
import { nextFrame } from "./points.js";

/** @import { Drawn, Frame, Moment, Placed, Plane, Range, Source, Values, View } from "./types" */

/** @typedef {{ picture: ImageBitmap, drawn: Promise<Drawn> }} Painted */

/** Points in space are drawn to find their middle, then to find their reach, and then for good. */
const MOST_TRIES = 3;

/**
 * The view with all that is known of its scale without a look at the values.
 * @param {View} view
 * @returns {View}
 */
function withScale(view) {
  const { kind, range, isBytes } = view;
  if (range === "auto") return isBytes ? { ...view, range: [0, 255] } : view;
  const [[low, high], most] = [range, Math.max(...range.map(Math.abs))];
  if (kind === "diverging") return { ...view, range: [-most, most] };
  const [centre, half] = [low / 2 + high / 2, high / 2 - low / 2].map((each) => [each, each, each]);
  return kind === "points" ? { ...view, frame: { centre, half } } : view;
}

/**
 * With the range that the picture has, where that is not the one that suits its values.
 * @param {Drawn} drawn
 * @param {View} view
 * @returns {Drawn}
 */
function asDrawn(drawn, { range }) {
  if (drawn.points) {
    const { centre, half } = drawn.points.frame;
    const ends = centre.flatMap((at, axis) => [at - half[axis], at + half[axis]]);
    return { ...drawn, range: [Math.min(...ends), Math.max(...ends)] };
  }
  if (range === "auto") return drawn;
  return { ...drawn, range: [range[0] - drawn.origin, range[1] - drawn.origin] };
}

/**
 * @param {View} view
 * @returns {Plane[]}
 */
function channelsOf({ array, axes, index, channel, channels = 1 }) {
  return Array.from({ length: channels }, (_, at) => ({
    array,
    axes,
    index: channel === undefined ? index : index.with(channel, at),
  }));
}

export class Painter {
  /** @type {Plotter | null} */
  #plotter = null;
  /** @type {{ of: string, range: Range | null, frame?: Frame }} What earlier pictures have found. */
  #scale = { of: "", range: null };

  /** The arrays have been made anew. */
  forget() {
    this.#scale = { of: "", range: null };
  }

  /**
   * Play does not wait for what a picture finds: that goes into the next.
   * @param {View} wanted
   * @param {Source} source
   * @param {Moment} moment
   * @returns {Promise<Painted>}
   */
  async paint(wanted, source, moment) {
    const view = withScale(wanted);
    const draw = await this.#prepare(view, source);
    if (view.range !== "auto" || !["image", "points"].includes(view.kind)) {
      const { picture, drawn } = await draw(view);
      return { picture, drawn: drawn.then((found) => asDrawn(found, view)) };
    }

    const of = JSON.stringify([view.array, view.kind, view.channel, view.channels, view.index]);
    const now = of === this.#scale.of ? moment : "start";
    if (of !== this.#scale.of) this.#scale = { of, range: null };
    const scale = this.#scale;
    for (let tries = 1; ; tries++) {
      /** @type {View} */
      const tried = { ...view, range: scale.range ?? [0, 1], frame: scale.frame };
      const { picture, drawn } = await draw(tried);
      const learnt = drawn.then((found) => {
        if (found.points) scale.frame = nextFrame(found.points, tries > 1 ? "start" : now);
        else scale.range = imageRange(found.range, now === "start" ? null : scale.range);
        return asDrawn(found, tried);
      });
      if (now === "playing") return { picture, drawn: learnt };
      await learnt;
      const isRight =
        scale.frame === tried.frame && `${scale.range ?? [0, 1]}` === `${tried.range}`;
      if (isRight || tries === MOST_TRIES) return { picture, drawn: learnt };
      picture.close();
    }
  }

  /**
   * @param {View} view
   * @param {Source} source
   * @returns {Promise<(view: View) => Promise<Painted>>}
   */
  async #prepare(view, source) {
    if (view.isClear) return prepareOnCpu(view, source); // The GPU's canvas is opaque.
    /** @type {Record<string, Placed>} */
    const arrays = {};
    for (const array of new Set([view, ...(view.arrows ?? [])].map((plane) => plane.array))) {
      const placed = await source.place(array);
      if (!placed) return prepareOnCpu(view, source);
      if (this.#plotter?.device !== placed.device) this.#plotter = new Plotter(placed.device);
      arrays[array] = placed;
    }
    const plotter = /** @type {Plotter} */ (this.#plotter);
    return (scaled) =>
      new Promise((resolve, reject) => {
        /** @type {Painted | undefined} */
        let painted;
        const drawn = source.judge(async () => {
          painted = plotter.draw(arrays, scaled);
          return painted.drawn;
        });
        if (painted) resolve({ picture: painted.picture, drawn });
        else drawn.catch(reject);
      });
  }
}

/**
 * @param {View} view
 * @param {Source} source
 * @returns {Promise<(view: View) => Promise<Painted>>}
 */
async function prepareOnCpu(view, source) {
  /** @param {Plane[]} planes */
  const fetched = async (planes) => {
    /** @type {Values[]} */
    const all = [];
    for (const plane of planes) all.push(await source.plane(plane));
    return all;
  };
  const channels = await fetched(view.kind === "arrows" ? [] : channelsOf(view));
  const components = await fetched(view.arrows ?? []);
  return async (scaled) => {
    const { picture, drawn } = drawOnCpu(channels, components, scaled);
    return { picture, drawn: Promise.resolve(drawn) };
  };
}
