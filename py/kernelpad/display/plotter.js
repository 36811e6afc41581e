// Draws a slice of an array straight from its GPU buffer.

import { readBack } from "../export/device/readback.js";
import { arrowGrid, inksOf } from "./arrows.js";
import { compilePicture, compileReducer } from "./plot-shaders.js";
import { drawnFrom, opaque, plotBytes, SURVEY_BYTES, spanIn } from "./plot-structs.js";
import { FIRST_FRAME, lookOf, rowsOf } from "./points.js";

/** @import { Picture, Reducer } from "./plot-shaders.js" */
/** @import { Span } from "./plot-structs.js" */
/** @import { Drawn, Placed, View } from "./types" */

const THREADS = 64;
/** Few enough that their atomics do not contend, and enough to fill a GPU. */
const SURVEY_GROUPS = 256;
const POINT_GROUPS = 1024;
const COLUMN_BYTES = 16;
const CELL_BYTES = 4;
/** The side of a workgroup in cells.wgsl and field.wgsl. */
const CELLS_SIDE = 8;
/** A larger field is sampled down to this. */
const LONGEST_FIELD = 2048;

/** @typedef {[picture: Picture, buffers: (GPUBuffer | null)[]]} Layer */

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
   * @param {Reducer} name
   * @param {(GPUBuffer | null)[]} buffers
   * @param {number[]} groups
   */
  #reduce(encoder, name, buffers, ...groups) {
    const pipeline = this.#reducers.get(name) ?? compileReducer(this.device, name);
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
      const pipeline = this.#pictures.get(name) ?? compilePicture(this.device, name, this.#format);
      this.#pictures.set(name, pipeline);
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, this.#bind(pipeline, buffers));
      pass.draw(3);
    }
    pass.end();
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
  #describe(name, span, cells, view, own) {
    const bytes = plotBytes(span, cells, this.#canvas, view, own);
    const buffer = this.#room(name, bytes.byteLength, GPUBufferUsage.UNIFORM);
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
