// Images: which values are black and white, and image.wgsl on the CPU.

import { levelOf, pixelOf, saturate, specialOf, stripes } from "./colour-scale.js";
import { channels } from "./css-colour.js";
import { CHEQUER_WIDTH, CHEQUERS, SMOOTH_SIDE } from "./style.js";

/** @import { Plot } from "./on-cpu.js" */
/** @import { Range, Values } from "./types" */

/**
 * 0 to 1 or 0 to 255, with room for a highlight or a filter that overshoots. Else the values' own.
 * @param {Range} found
 * @param {Range | null} before Play keeps it while it is nearly right, so that nothing flickers.
 * @returns {Range}
 */
export function imageRange([low, high], before) {
  const slack = (/** @type {number} */ white) => (before?.[1] === white ? 4 : 1);
  if (before?.[1] === 255 && high > 1 && high <= 1024 && low > -512) return before;
  if (low > -0.5 * slack(1) && high <= 4 * slack(1)) return [0, 1];
  return low > -128 && high > 32 && high <= 512 ? [0, 255] : [low, high];
}

/**
 * For each pixel along a side, the elements that it shows and their shares.
 * @param {number} pixels
 * @param {number} size
 * @param {boolean} isSmooth
 */
function sharesAlong(pixels, size, isSmooth) {
  const cells = Math.min(pixels, size);
  return Array.from({ length: pixels }, (_, pixel) => {
    const place = (pixel + 0.5) / pixels;
    if (isSmooth) {
      const at = Math.min(Math.max(place * size - 0.5, 0), size - 1);
      return { first: Math.floor(at), shares: at % 1 ? [1 - (at % 1), at % 1] : [1] };
    }
    const [first, end] = [0, 1].map((by) =>
      Math.floor(((Math.floor(place * cells) + by) * size) / cells),
    );
    return { first, shares: Array(end - first).fill(1 / (end - first)) };
  });
}

/**
 * @param {Plot} plot
 * @param {Values[]} planes Grey; or red, green, blue and perhaps opacity.
 */
export function drawImage({ range, pixels, width, height, pixelRatio }, planes, isClear = false) {
  const [{ columns, values }] = planes;
  const rows = values.length / columns;
  const isSmooth = Math.max(rows, columns) >= SMOOTH_SIDE && columns < width && rows < height;
  const [across, down] = [
    sharesAlong(width, columns, isSmooth),
    sharesAlong(height, rows, isSmooth),
  ];
  const [red, green = red, blue = red, alpha] = planes.map((plane) => plane.values);
  const [colours, chequers] = [[red, green, blue], CHEQUERS.map(channels)];
  const square = CHEQUER_WIDTH * pixelRatio;
  for (const [y, { first: top, shares: heights }] of down.entries()) {
    for (const [x, { first: left, shares: widths }] of across.entries()) {
      const sum = [0, 0, 0];
      let [clear, special] = [1, 0];
      for (let row = 0; row < heights.length; row++) {
        for (let column = 0; column < widths.length; column++) {
          const at = (top + row) * columns + left + column;
          const share =
            heights[row] * widths[column] * (alpha ? saturate(alpha[at] / range[1]) : 1);
          if (alpha) special = Math.max(special, specialOf(alpha[at]));
          clear -= share;
          for (let channel = 0; channel < 3; channel++) {
            special = Math.max(special, specialOf(colours[channel][at]));
            sum[channel] += 255 * share * saturate(levelOf(colours[channel][at], range));
          }
        }
      }
      const behind =
        chequers[(Math.floor((x + 0.5) / square) + Math.floor((y + 0.5) / square)) & 1];
      for (let channel = 0; channel < 3; channel++) {
        if (isClear) sum[channel] /= 1 - clear || 1;
        else sum[channel] += clear * behind[channel];
      }
      const pixel = pixelOf(sum, isClear ? 1 - clear : 1);
      pixels[y * width + x] = special ? stripes(special, x, y, pixelRatio) : pixel;
    }
  }
}
