// The clock and the pointer, for arguments that are bound to them.

/** @typedef {{ x: number, y: number, dx: number, dy: number, down: boolean }} PointerMove In shares of the picture. */

const STEP_SECONDS = 1 / 60;
/** A longer wait between frames, as in a hidden tab, counts as this. */
const LONGEST_FRAME_SECONDS = 1;

/** From one Reset to the next. It starts as `LIVE` in executable/binds.py has it. */
export class Live {
  #calls = 0;
  #time = 0;
  /** @type {number | null} When Play last called, in milliseconds. */
  #lastFrame = null;
  #pointer = { x: 0.5, y: 0.5, dx: 0, dy: 0, down: false };
  /** So that a tap between two calls counts. */
  #wasPressed = false;

  /** @param {PointerMove} move */
  point(move) {
    const { dx, dy, down } = this.#pointer;
    this.#wasPressed ||= move.down && !down;
    this.#pointer = { ...move, dx: dx + move.dx, dy: dy + move.dy };
  }

  /** The time until the next call is not Play's. */
  pause() {
    this.#lastFrame = null;
  }

  /**
   * The values for the next call, by what an argument is bound to.
   * @param {boolean} isPlaying
   * @returns {Record<string, number>}
   */
  next(isPlaying) {
    const [now, last] = [performance.now(), this.#lastFrame];
    const played = isPlaying && last !== null ? (now - last) / 1000 : STEP_SECONDS;
    if (this.#calls > 0) this.#time += Math.min(played, LONGEST_FRAME_SECONDS);
    this.#lastFrame = isPlaying ? now : null;
    const { x, y, dx, dy, down } = this.#pointer;
    const isDown = down || this.#wasPressed;
    this.#pointer = { x, y, dx: 0, dy: 0, down };
    this.#wasPressed = false;
    return {
      time: this.#time,
      frame: this.#calls++,
      "pointer.x": x,
      "pointer.y": y,
      "pointer.dx": dx,
      "pointer.dy": dy,
      "pointer.down": Number(isDown),
    };
  }
}

/** @param {string | null | undefined} source */
export const isPointer = (source) => source?.startsWith("pointer.") ?? false;

/**
 * 3, for `result3`.
 * @param {string | null | undefined} source
 */
export const resultOf = (source) => (source?.startsWith("result") ? Number(source.slice(6)) : null);

/**
 * Tells of a mouse or of the first finger over any picture in `plot`, and of a drag that leaves it.
 * @param {HTMLElement} plot
 * @param {() => boolean} isWanted
 * @param {(move: PointerMove) => void} tell
 */
export function followPointer(plot, isWanted, tell) {
  /** @type {{ surface: Element, x: number, y: number, down: boolean } | null} */
  let last = null;
  /** @param {number} share */
  const within = (share) => Math.min(Math.max(share, 0), 1);

  /** @param {PointerEvent} event */
  function follow(event) {
    const { type, target, clientX, clientY } = event;
    const surface = /** @type {Element} */ (target).closest(".plot-surface");
    if (!surface || !event.isPrimary || !isWanted()) return;
    const { left, top, width, height } = surface.getBoundingClientRect();
    const here = { x: within((clientX - left) / width), y: within((clientY - top) / height) };
    // Where it comes in or lands is no movement, and a touch that is cancelled has no place.
    const from = last?.surface === surface ? last : null;
    const { x, y } = type === "pointercancel" && from ? from : here;
    const down = (event.buttons & 1) === 1 && (type === "pointerdown" || from?.down === true);
    if (type === "pointerdown" && down) surface.setPointerCapture(event.pointerId);
    tell({ x, y, dx: x - (from?.x ?? x), dy: y - (from?.y ?? y), down });
    last = { surface, x, y, down };
  }

  for (const type of /** @type {const} */ (["down", "move", "up", "cancel"]))
    plot.addEventListener(`pointer${type}`, follow);
  plot.addEventListener("pointerout", ({ isPrimary, relatedTarget }) => {
    if (!isPrimary || !last || last.surface.contains(/** @type {Node} */ (relatedTarget))) return;
    // The picture may go in the middle of a drag.
    if (last.down) tell({ x: last.x, y: last.y, dx: 0, dy: 0, down: false });
    last = null;
  });
}
