// The plots' shaders, put together from their parts.

import arrowsShader from "./arrows.wgsl";
import cellsShader from "./cells.wgsl";
import columnsShader from "./columns.wgsl";
import { rgb } from "./css-colour.js";
import fieldShader from "./field.wgsl";
import glowShader from "./glow.wgsl";
import imageShader from "./image.wgsl";
import pictureShader from "./picture.wgsl";
import { MOST_STOPS, OWN_VECTORS } from "./plot-structs.js";
import { NUMBER_BITS, PROBE_REACH } from "./points.js";
import pointsShader from "./points.wgsl";
import scaleShader from "./scale.wgsl";
import sliceShader from "./slice.wgsl";
import {
  BAR_GAP,
  CHEQUER_WIDTH,
  CHEQUERS,
  LINE_MARGIN,
  LINE_WIDTH,
  MARK_WIDTH,
  SMOOTH_SIDE,
  SPECIAL_COLOURS,
  STRIPE_WIDTH,
} from "./style.js";
import surveyShader from "./survey.wgsl";

/** @typedef {keyof typeof REDUCERS} Reducer */
/** @typedef {keyof typeof PICTURES} Picture */

/** @param {string} css */
const colour = (css) => `vec3f(${rgb(css)})`;

/** @param {string[]} parts */
const shaderOf = (parts) => `${[sliceShader, ...parts].join("\n")}
  const MOST_STOPS = ${MOST_STOPS};
  const OWN_VECTORS = ${OWN_VECTORS};
  const LINE_MARGIN = ${LINE_MARGIN};
  const BAR_GAP = ${BAR_GAP};
  const SMOOTH_SIDE = ${SMOOTH_SIDE};
  const NUMBER_BITS = ${NUMBER_BITS};
  const PROBE_REACH = f32(${PROBE_REACH});
  const LINE_WIDTH = f32(${LINE_WIDTH});
  const STRIPE_WIDTH = f32(${STRIPE_WIDTH});
  const MARK_WIDTH = f32(${MARK_WIDTH});
  const CHEQUER_WIDTH = f32(${CHEQUER_WIDTH});
  const CHEQUERS = array(${CHEQUERS.map(colour)});
  const SPECIAL_COLOURS = array(${Object.values(SPECIAL_COLOURS).map(colour)});`;

/** For each compute pass, its shader's parts and its entry point. */
const REDUCERS = {
  survey: { parts: [surveyShader], entryPoint: "main" },
  cells: { parts: [scaleShader, cellsShader], entryPoint: "main" },
  line: { parts: [scaleShader, columnsShader], entryPoint: "line" },
  bars: { parts: [scaleShader, columnsShader], entryPoint: "bars" },
  points: { parts: [pointsShader], entryPoint: "main" },
  field: { parts: [fieldShader], entryPoint: "main" },
};

/** What each fragment entry point needs besides picture.wgsl. */
const PICTURES = {
  heatmap: "",
  line: "",
  bars: "",
  image: imageShader,
  glow: glowShader,
  arrows: arrowsShader,
};

/** @type {GPUBlendComponent} */
const OVER = { srcFactor: "one", dstFactor: "one-minus-src-alpha" };

/**
 * @param {GPUDevice} device
 * @param {Reducer} name
 */
export function compileReducer(device, name) {
  const { parts, entryPoint } = REDUCERS[name];
  const module = device.createShaderModule({ code: shaderOf(parts) });
  return device.createComputePipeline({ layout: "auto", compute: { module, entryPoint } });
}

/**
 * @param {GPUDevice} device
 * @param {Picture} entryPoint
 * @param {GPUTextureFormat} format
 */
export function compilePicture(device, entryPoint, format) {
  const code = shaderOf([scaleShader, pictureShader, PICTURES[entryPoint]]);
  const module = device.createShaderModule({ code });
  const blend = entryPoint === "arrows" ? { color: OVER, alpha: OVER } : undefined;
  return device.createRenderPipeline({
    layout: "auto",
    vertex: { module },
    fragment: { module, entryPoint, targets: [{ format, blend }] },
  });
}
