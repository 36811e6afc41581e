// Draws a slice of an array straight from its GPU buffer.

import { readBack } from "../export/device/readback.js";
import { arrowGrid, inksOf } from "./arrows.js";
import arrowsShader from "./arrows.wgsl";
import cellsShader from "./cells.wgsl";
import columnsShader from "./columns.wgsl";
import { rgb } from "./css-colour.js";
import fieldShader from "./field.wgsl";
import glowShader from "./glow.wgsl";
import imageShader from "./image.wgsl";
import pictureShader from "./picture.wgsl";
import { FIRST_FRAME, lookOf, NUMBER_BITS, PROBE_REACH, rowsOf } from "./points.js";
import pointsShader from "./points.wgsl";
import scaleShader from "./scale.wgsl";
import sliceShader from "./slice.wgsl";
import {
  BAR_GAP,
  CHEQUER_WIDTH,
  CHEQUERS,
  colourMapOf,
  LINE_MARGIN,
  LINE_WIDTH,
  MARK_WIDTH,
  SMOOTH_SIDE,
  SPECIAL_COLOURS,
  STRIPE_WIDTH,
  specialsIn,
} from "./style.js";
import surveyShader from "./survey.wgsl";

/** @import { Drawn, Placed, Placement, Plane, Range, View } from "./types" */

const THREADS = 64;
/** Few enough that their atomics do not contend, and enough to fill a GPU. */
const SURVEY_GROUPS = 256;
const POINT_GROUPS = 1024;
const MOST_STOPS = 10;
const OWN_VECTORS = 6;
const PLOT_BYTES = 112 + 16 * (MOST_STOPS + OWN_VECTORS);
/** The longer `Survey`, that of points.wgsl. */
const SURVEY_BYTES = 48;
const COLUMN_BYTES = 16;
const CELL_BYTES = 4;
/** The side of a workgroup in cells.wgsl and field.wgsl. */
const CELLS_SIDE = 8;
/** A larger field is sampled down to this. */
const LONGEST_FIELD = 2048;
/** As slice.wgsl numbers them. */
const PACKINGS = [null, "i8", "ui8", "i16", "ui16", "f16", "bf16"];
const SPANS = ["", "bars", "diverging"];

/** @param {string} css */
const colour = (css) => `vec3f(${rgb(css)})`;

/** @param {string} css */
const opaque = (css) => [...rgb(css), 1];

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
 * A slice as the shaders' `Plot` has it: x before y.
 * @typedef {Pick<Placed, "buffer" | "element" | "packed" | "offset"> & {
 *   size: number[], strides: number[], channelStride: number }} Span
 */

/** @typedef {[picture: keyof typeof PICTURES, buffers: (GPUBuffer | null)[]]} Layer */

export class Plotter {
  #canvas = new OffscreenCanvas(1, 1);
  #context = /** @type {GPUCanvasContext} */ (this.#canvas.getContext("webgpu"));
  #format = navigator.gpu.getPreferredCanvasFormat();
  /** @type {Map<string, GPUBuffer>} */
  #buffers = new Map();
  /** @type {Map<string, GPUComputePipeline>} Each is compiled when it is first needed. */
  #reducers = new Map();
  /** @type {Map<string, GPURenderPipeline>} */
  #pictures = new Map();

  /** @param {GPUDevice} device */
  constructor(device) {
    this.device = device;
  }

  /**
   * What is drawn has the range that suits the values, even if the view fixes another. It takes a
   * readback of a few bytes.
   * @param {Record<string, Placed>} arrays
   * @param {View} view
   * @returns {{ picture: ImageBitmap, drawn: Promise<Drawn> }}
   */
  draw(arrays, view) {
    let span = spanIn(arrays[view.array], view);
    const components = view.arrows?.map((plane) => spanIn(arrays[plane.array], plane));
    this.#resize(view);
    const encoder = this.device.createCommandEncoder();
    const survey = this.#cleared(encoder, "survey", SURVEY_BYTES);
    /** @type {Layer[]} */
    const layers = [];
    if (!Object.values(arrays).some(({ shape }) => shape.includes(0))) {
      const field = components && this.#field(encoder, components, view);
      if (field && view.kind === "arrows") span = field;
      layers.push(
        view.kind === "points"
          ? this.#points(encoder, span, survey, view)
          : this.#values(encoder, span, survey, view),
      );
      if (field) layers.push(this.#arrows(encoder, field, view));
    }
    this.#render(encoder, layers, view);
    this.device.queue.submit([encoder.finish()]);
    const drawn = readBack(this.device, survey, 0, SURVEY_BYTES, (bytes) =>
      drawnFrom(new Uint32Array(bytes), span, view),
    );
    return { picture: this.#canvas.transferToImageBitmap(), drawn };
  }

  /**
   * A heat map, an image, a line or bars.
   * @param {GPUCommandEncoder} encoder
   * @param {Span} span
   * @param {GPUBuffer} survey
   * @param {View} view
   * @returns {Layer}
   */
  #values(encoder, span, survey, view) {
    const [{ width, height }, { kind, range }] = [this.#canvas, view];
    const cells = [Math.min(span.size[0], width), Math.min(span.size[1], height)];
    const plot = this.#describe("plot", span, cells, view, range === "auto" ? [] : [[range[1]]]);
    const given = [plot, span.buffer, survey];
    this.#survey(encoder, given, span);
    if (kind === "image") return [kind, given];
    if (kind === "line" || kind === "bars") {
      const columns = this.#room("reduced", width * COLUMN_BYTES);
      this.#reduce(encoder, kind, [...given, columns], Math.ceil(width / THREADS));
      return [kind, [plot, null, null, columns]];
    }
    const levels = this.#room("reduced", cells[0] * cells[1] * CELL_BYTES);
    this.#reduce(encoder, "cells", [...given, levels], ...groupsOver(cells));
    return ["heatmap", [plot, null, survey, levels]];
  }

  /**
   * @param {GPUCommandEncoder} encoder
   * @param {Span} span
   * @param {GPUBuffer} survey
   * @param {View} view
   * @returns {Layer}
   */
  #points(encoder, span, survey, view) {
    const { width, height } = this.#canvas;
    const { centre, half } = view.frame ?? FIRST_FRAME;
    const { radius, lone, crowd } = lookOf(span.size[0], this.#canvas, view.pixelRatio ?? 1);
    const plot = this.#describe("plot", span, [width, height], view, [
      centre,
      half.map((each) => 1 / each),
      ...rowsOf(view.turn, this.#canvas),
      [radius, lone, crowd],
      view.probe ?? [-1e3, -1e3],
    ]);
    const cover = this.#cleared(encoder, "reduced", width * height * CELL_BYTES);
    const groups = Math.min(Math.ceil(span.size[0] / THREADS), POINT_GROUPS);
    this.#reduce(encoder, "points", [plot, span.buffer, survey, cover], groups);
    return ["glow", [plot, null, null, cover]];
  }

  /**
   * Brings two components together. Gives their magnitudes, each of which follows its components.
   * @param {GPUCommandEncoder} encoder
   * @param {Span[]} components
   * @param {View} view
   * @returns {Span}
   */
  #field(encoder, components, view) {
    const size = components[0].size.map((side) => Math.min(side, LONGEST_FIELD));
    const buffer = this.#room("field", 3 * size[0] * size[1] * CELL_BYTES);
    for (const [at, span] of components.entries()) {
      const plot = this.#describe(`component ${at}`, span, size, view, [[at]]);
      this.#reduce(encoder, "field", [plot, span.buffer, null, buffer], ...groupsOver(size));
    }
    const strides = [3, 3 * size[0]];
    return { buffer, element: "f32", packed: null, offset: 2, size, strides, channelStride: -1 };
  }

  /**
   * @param {GPUCommandEncoder} encoder
   * @param {Span} field
   * @param {View} view
   * @returns {Layer}
   */
  #arrows(encoder, field, view) {
    const { width, height } = this.#canvas;
    const { grid, longest, stroke } = arrowGrid(field.size, [width, height], view.pixelRatio ?? 1);
    /** @type {View} */
    const alone = { ...view, kind: "arrows", channels: 1 };
    const plot = this.#describe("arrows", field, grid, alone, [[longest, stroke, ...inksOf(view)]]);
    const given = [plot, field.buffer, this.#cleared(encoder, "fastest", SURVEY_BYTES)];
    this.#survey(encoder, given, field);
    return ["arrows", given];
  }

  /**
   * @param {GPUCommandEncoder} encoder
   * @param {GPUBuffer[]} buffers
   * @param {Span} span
   */
  #survey(encoder, buffers, { size }) {
    const across = Math.min(Math.ceil(size[0] / THREADS), SURVEY_GROUPS);
    const down = Math.min(size[1], Math.ceil(SURVEY_GROUPS / across));
    this.#reduce(encoder, "survey", buffers, across, down);
  }

  /**
   * @param {GPUCommandEncoder} encoder
   * @param {keyof typeof REDUCERS} name
   * @param {(GPUBuffer | null)[]} buffers
   * @param {number[]} groups
   */
  #reduce(encoder, name, buffers, ...groups) {
    const { parts, entryPoint } = REDUCERS[name];
    const pipeline =
      this.#reducers.get(name) ??
      this.device.createComputePipeline({
        layout: "auto",
        compute: { module: this.device.createShaderModule({ code: shaderOf(parts) }), entryPoint },
      });
    this.#reducers.set(name, pipeline);
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, this.#bind(pipeline, buffers));
    pass.dispatchWorkgroups(groups[0], groups[1]);
    pass.end();
  }

  /**
   * @param {GPUCommandEncoder} encoder
   * @param {Layer[]} layers
   * @param {View} view
   */
  #render(encoder, layers, { theme }) {
    const [view, clearValue] = [this.#texture().createView(), opaque(theme.background)];
    const pass = encoder.beginRenderPass({
      colorAttachments: [{ view, clearValue, loadOp: "clear", storeOp: "store" }],
    });
    for (const [name, buffers] of layers) {
      const pipeline = this.#pictures.get(name) ?? this.#compilePicture(name);
      this.#pictures.set(name, pipeline);
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, this.#bind(pipeline, buffers));
      pass.draw(3);
    }
    pass.end();
  }

  /** @param {keyof typeof PICTURES} entryPoint */
  #compilePicture(entryPoint) {
    const code = shaderOf([scaleShader, pictureShader, PICTURES[entryPoint]]);
    const module = this.device.createShaderModule({ code });
    const blend = entryPoint === "arrows" ? { color: OVER, alpha: OVER } : undefined;
    return this.device.createRenderPipeline({
      layout: "auto",
      vertex: { module },
      fragment: { module, entryPoint, targets: [{ format: this.#format, blend }] },
    });
  }

  /** WebKit reallocates at each `configure`, so that is done only when the canvas asks for it. */
  #texture() {
    try {
      return this.#context.getCurrentTexture();
    } catch {
      // The first time; and Firefox forgets the configuration when a picture is taken off.
      this.#context.configure({ device: this.device, format: this.#format, alphaMode: "opaque" });
      return this.#context.getCurrentTexture();
    }
  }

  /**
   * @param {string} name
   * @param {number} size
   */
  #room(name, size, usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC) {
    const known = this.#buffers.get(name);
    if (known && known.size >= size) return known;
    known?.destroy();
    const buffer = this.device.createBuffer({ size, usage: usage | GPUBufferUsage.COPY_DST });
    this.#buffers.set(name, buffer);
    return buffer;
  }

  /**
   * @param {GPUCommandEncoder} encoder
   * @param {string} name
   * @param {number} size
   */
  #cleared(encoder, name, size) {
    const buffer = this.#room(name, size);
    encoder.clearBuffer(buffer, 0, size);
    return buffer;
  }

  /** @param {View} view */
  #resize(view) {
    for (const side of /** @type {const} */ (["width", "height"])) {
      const largest = this.device.limits.maxTextureDimension2D;
      const pixels = Math.min(Math.max(Math.round(view[side]), 1), largest);
      if (this.#canvas[side] !== pixels) this.#canvas[side] = pixels;
    }
  }

  /**
   * A `Plot` of slice.wgsl, in the buffer of that name.
   * @param {string} name
   * @param {Span} span
   * @param {number[]} cells
   * @param {View} view
   * @param {number[][]} own
   */
  #describe(name, { size, strides, offset, channelStride, element, packed }, cells, view, own) {
    const [bytes, map] = [new ArrayBuffer(PLOT_BYTES), colourMapOf(view)];
    const [integers, floats] = [new Int32Array(bytes), new Float32Array(bytes)];
    const { anchor, ends } = measured(view.range === "auto" ? [0, 0] : view.range, element);
    integers.set([...size, ...strides, offset, +(element === "i32"), +(view.range === "auto")]);
    floats.set([view.pixelRatio ?? 1, ...ends, this.#canvas.width, this.#canvas.height], 7);
    floats.set([view.theme.line, view.theme.background].flatMap(opaque), 12);
    integers.set([...cells, anchor, PACKINGS.indexOf(packed)], 20);
    const spans = Math.max(SPANS.indexOf(view.kind), 0);
    integers.set([view.channels ?? 1, channelStride, spans, map.length], 24);
    floats.set(map.flatMap(opaque), 28);
    for (const [at, vector] of own.entries()) floats.set(vector, 28 + 4 * (MOST_STOPS + at));
    const buffer = this.#room(name, PLOT_BYTES, GPUBufferUsage.UNIFORM);
    this.device.queue.writeBuffer(buffer, 0, bytes);
    return buffer;
  }

  /**
   * @param {GPUPipelineBase} pipeline
   * @param {(GPUBuffer | null)[]} buffers
   */
  #bind(pipeline, buffers) {
    return this.device.createBindGroup({
      layout: pipeline.getBindGroupLayout(0),
      entries: buffers.flatMap((buffer, binding) =>
        buffer ? [{ binding, resource: { buffer } }] : [],
      ),
    });
  }
}

/** @param {number[]} cells */
const groupsOver = (cells) => cells.map((side) => Math.ceil(side / CELLS_SIDE));

/**
 * @param {Placed} placed
 * @param {Plane & Partial<View>} plane
 * @returns {Span}
 */
function spanIn({ shape, strides, offset, ...held }, { axes, index, channel = -1, isBytes }) {
  const hidden = [...shape.keys()].filter((axis) => !axes.includes(axis) && axis !== channel);
  /** @param {number} axis */
  const isOutside = (axis) => shape[axis] > 0 && !(index[axis] >= 0 && index[axis] < shape[axis]);
  if (axes.some((axis) => !(axis in shape)) || hidden.some(isOutside)) {
    throw new Error(`The plot's slice lies outside the ${shape.join("×")} array.`);
  }
  // An axis that is not there is one element long.
  const [x, y] = axes.toReversed();
  return {
    ...held,
    packed: isBytes && held.packed ? "ui8" : held.packed,
    size: [shape[x] ?? 1, shape[y] ?? 1],
    strides: [strides[x] ?? 0, strides[y] ?? 0],
    channelStride: strides[channel] ?? 0,
    offset: hidden.reduce((sum, axis) => sum + index[axis] * strides[axis], offset),
  };
}

/**
 * @param {Uint32Array} survey
 * @param {Span} span
 * @param {View} view
 * @returns {Drawn}
 */
function drawnFrom(survey, { element, size }, { kind, frame = FIRST_FRAME, channels }) {
  /** @type {(at: number) => Range} */
  const endsAt = (at) =>
    survey[at] || survey[at + 1]
      ? [fromKey(~survey[at], element), fromKey(survey[at + 1], element)]
      : [0, 0];
  const drawn = { range: endsAt(0), origin: 0, specials: specialsIn(survey[2]) };
  if (kind !== "points") return drawn;
  const points = {
    frame,
    extents: [6, 8, 10].slice(0, channels).map(endsAt),
    reach: new Float32Array(survey.buffer)[5],
    count: size[0],
    outside: survey[3],
    nearest: survey[4] ? ~survey[4] & (2 ** NUMBER_BITS - 1) : null,
  };
  return { ...drawn, points };
}

/**
 * A range as `measure` in scale.wgsl would give it, though its ends need not be of the type.
 * @param {Range} range
 * @param {Placement["element"]} element
 */
function measured(range, element) {
  if (element === "i32") {
    const from = Math.min(Math.max(Math.floor(range[0]), -(2 ** 31)), 2 ** 31 - 1);
    return { anchor: from + 2 ** 31, ends: range.map((end) => end - from) };
  }
  const [bias, mantissaBits] = [127, 23];
  const anchor = Math.max(Math.floor(Math.log2(Math.max(...range.map(Math.abs)))) + bias, 1);
  return { anchor, ends: range.map((end) => end * 2 ** (bias + mantissaBits - anchor)) };
}

/**
 * As `from_key` in slice.wgsl.
 * @param {number} key
 * @param {Placement["element"]} element
 */
function fromKey(key, element) {
  const flipped = key ^ 0x80000000;
  if (element === "i32") return flipped;
  return new Float32Array(Int32Array.of(flipped < 0 ? ~key : flipped).buffer)[0];
}
