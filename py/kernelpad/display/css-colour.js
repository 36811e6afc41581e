/** @type {Map<string, number[]>} */
const parsed = new Map();

/** @param {string} hex `#rrggbb` */
export const channels = (hex) => [1, 3, 5].map((at) => Number.parseInt(hex.slice(at, at + 2), 16));

/** @param {string} css */
function parse(css) {
  // The style reads back as `#rrggbb` or `rgba(…)`. Reading a pixel instead would meet the noise
  // that browsers add against fingerprinting.
  const context = contextOf(new OffscreenCanvas(1, 1));
  context.fillStyle = css;
  const style = context.fillStyle;
  const bytes = style.startsWith("#")
    ? channels(style)
    : [...style.matchAll(/[\d.]+/g)].map(Number);
  return bytes.slice(0, 3).map((byte) => byte / 255);
}

/** @param {OffscreenCanvas} canvas */
export const contextOf = (canvas) =>
  /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));

/**
 * Red, green and blue from 0 to 1.
 * @param {string} css A colour in sRGB: a name, `#rrggbb`, `rgb(…)`.
 */
export function rgb(css) {
  const colour = parsed.get(css) ?? parse(css);
  parsed.set(css, colour);
  return colour;
}
