// Draws a slice of an array straight from its GPU buffer.

import { readBack } from "../export/device/readback.js";
import cellsShader from "./cells.wgsl";
import columnsShader from "./columns.wgsl";
import { rgb } from "./css-colour.js";
import pictureShader from "./picture.wgsl";
import scaleShader from "./scale.wgsl";
import sliceShader from "./slice.wgsl";
import {
  COLOUR_MAP,
  LINE_MARGIN,
  LINE_WIDTH,
  MARK_WIDTH,
  SPECIAL_COLOURS,
  STRIPE_WIDTH,
  specialsIn,
} from "./style.js";
import surveyShader from "./survey.wgsl";

/** @import { Drawn, Placement, Range, View } from "./types" */

const THREADS = 64;
/** Few enough that their atomics do not contend, and enough to fill a GPU. */
const SURVEY_GROUPS = 256;
const PLOT_BYTES = 96;
const COLUMN_BYTES = 16;
const CELL_BYTES = 4;
/** The side of a workgroup in cells.wgsl. */
const CELLS_SIDE = 8;
/** As slice.wgsl numbers them. */
const PACKINGS = [null, "i8", "i16", "f16", "bf16"];

/** @param {string} css */
const colour = (css) => `vec3f(${rgb(css)})`;

/**
 * A slice as the shaders' `Plot` has it: x before y.
 * @typedef {{ size: number[], strides: number[], offset: number }} Span
 */

export class Plotter {
  #canvas = new OffscreenCanvas(1, 1);
  #context = /** @type {GPUCanvasContext} */ (this.#canvas.getContext("webgpu"));
  #format = navigator.gpu.getPreferredCanvasFormat();
  #buffers;
  /** @type {GPUBuffer | null} A line's columns, or a heat map's cells. */
  #reduced = null;
  #survey;
  #reducers;
  #pictures;

  /** @param {GPUDevice} device */
  constructor(device) {
    this.device = device;
    const { STORAGE, UNIFORM, COPY_SRC, COPY_DST } = GPUBufferUsage;
    this.#buffers = {
      plot: device.createBuffer({ size: PLOT_BYTES, usage: UNIFORM | COPY_DST }),
      survey: device.createBuffer({ size: 12, usage: STORAGE | COPY_SRC | COPY_DST }),
    };

    const constants = `
      const LINE_MARGIN = ${LINE_MARGIN};
      const LINE_WIDTH = f32(${LINE_WIDTH});
      const STRIPE_WIDTH = f32(${STRIPE_WIDTH});
      const MARK_WIDTH = f32(${MARK_WIDTH});
      const SPECIAL_COLOURS = array(${Object.values(SPECIAL_COLOURS).map(colour)});
      const COLOUR_STOPS = ${COLOUR_MAP.length};
      const COLOUR_MAP = array(${COLOUR_MAP.map(colour)});`;
    /** @param {string[]} parts */
    const compile = (...parts) =>
      device.createShaderModule({ code: [sliceShader, ...parts, constants].join("\n") });
    /** @param {GPUShaderModule} module */
    const compute = (module) =>
      device.createComputePipeline({ layout: "auto", compute: { module } });
    const module = compile(scaleShader, pictureShader);
    /** @param {string} entryPoint */
    const render = (entryPoint) =>
      device.createRenderPipeline({
        layout: "auto",
        vertex: { module },
        fragment: { module, entryPoint, targets: [{ format: this.#format }] },
      });
    this.#survey = compute(compile(surveyShader));
    this.#reducers = {
      heatmap: compute(compile(scaleShader, cellsShader)),
      line: compute(compile(scaleShader, columnsShader)),
    };
    this.#pictures = { heatmap: render("heatmap"), line: render("line") };
  }

  /**
   * @param {GPUBuffer} elements
   * @param {Placement} placement
   * @param {View} view
   */
  draw(elements, placement, view) {
    const slice = spanIn(placement, view);
    const isEmpty = placement.shape.includes(0);
    this.#resize(view);
    const { width, height } = this.#canvas;
    const cells = [Math.min(slice.size[0], width), Math.min(slice.size[1], height)];
    const isLine = view.kind === "line";
    const reduced = this.#room(isLine ? width * COLUMN_BYTES : cells[0] * cells[1] * CELL_BYTES);
    const { plot, survey } = this.#buffers;
    this.device.queue.writeBuffer(plot, 0, this.#describe(slice, cells, placement, view));

    const encoder = this.device.createCommandEncoder();
    encoder.clearBuffer(survey);
    if (!isEmpty) {
      const pass = encoder.beginComputePass();
      const across = Math.min(Math.ceil(slice.size[0] / THREADS), SURVEY_GROUPS);
      pass.setPipeline(this.#survey);
      pass.setBindGroup(0, this.#bind(this.#survey, [plot, elements, survey]));
      pass.dispatchWorkgroups(across, Math.min(slice.size[1], Math.ceil(SURVEY_GROUPS / across)));
      const reducer = this.#reducers[view.kind];
      pass.setPipeline(reducer);
      pass.setBindGroup(0, this.#bind(reducer, [plot, elements, survey, reduced]));
      if (isLine) pass.dispatchWorkgroups(Math.ceil(width / THREADS));
      else
        pass.dispatchWorkgroups(Math.ceil(cells[0] / CELLS_SIDE), Math.ceil(cells[1] / CELLS_SIDE));
      pass.end();
    }

    const pass = encoder.beginRenderPass({
      colorAttachments: [
        {
          view: this.#texture().createView(),
          clearValue: [...rgb(view.theme.background), 1],
          loadOp: "clear",
          storeOp: "store",
        },
      ],
    });
    if (!isEmpty) {
      const pipeline = this.#pictures[view.kind];
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, this.#bind(pipeline, [plot, null, isLine ? null : survey, reduced]));
      pass.draw(3);
    }
    pass.end();
    this.device.queue.submit([encoder.finish()]);
    return this.#canvas.transferToImageBitmap();
  }

  /**
   * Reads back the twelve bytes of the last picture's survey.
   * @param {Placement} placement
   * @param {View} view
   * @returns {Promise<Drawn>}
   */
  lastDrawn({ element }, view) {
    const { survey } = this.#buffers;
    return readBack(this.device, survey, 0, survey.size, (bytes) => {
      const [invertedLow, high, specials] = new Uint32Array(bytes);
      /** @type {Range} */
      const found =
        invertedLow || high ? [fromKey(~invertedLow, element), fromKey(high, element)] : [0, 0];
      const range = view.range === "auto" ? found : view.range;
      return { range, origin: 0, specials: specialsIn(specials) };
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

  /** @param {number} bytes */
  #room(bytes) {
    if (!this.#reduced || this.#reduced.size < bytes) {
      this.#reduced?.destroy();
      this.#reduced = this.device.createBuffer({ size: bytes, usage: GPUBufferUsage.STORAGE });
    }
    return this.#reduced;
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
   * The bytes of `Plot` in slice.wgsl.
   * @param {Span} span
   * @param {number[]} cells
   * @param {Placement} placement
   * @param {View} view
   */
  #describe({ size, strides, offset }, cells, { element, packed }, view) {
    const bytes = new ArrayBuffer(PLOT_BYTES);
    const integers = [...size, ...strides, offset, +(element === "i32"), +(view.range === "auto")];
    const { anchor, ends } = measured(view.range === "auto" ? [0, 0] : view.range, element);
    const floats = [
      view.pixelRatio ?? 1,
      ...ends,
      ...[this.#canvas.width, this.#canvas.height],
      ...[...rgb(view.theme.line), 1],
      ...[...rgb(view.theme.background), 1],
    ];
    new Int32Array(bytes).set(integers);
    new Float32Array(bytes).set(floats, integers.length);
    const last = [...cells, anchor, PACKINGS.indexOf(packed)];
    new Uint32Array(bytes).set(last, integers.length + floats.length);
    return bytes;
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

/**
 * @param {Placement} placement
 * @param {View} view
 * @returns {Span}
 */
function spanIn({ shape, strides, offset }, { axes, index }) {
  const hidden = [...shape.keys()].filter((axis) => !axes.includes(axis));
  /** @param {number} axis */
  const isOutside = (axis) => shape[axis] > 0 && !(index[axis] >= 0 && index[axis] < shape[axis]);
  if (axes.some((axis) => !(axis in shape)) || hidden.some(isOutside)) {
    throw new Error(`The plot's slice lies outside the ${shape.join("×")} array.`);
  }
  // An axis that is not there is one element long.
  const [x, y] = axes.toReversed();
  return {
    size: [shape[x] ?? 1, shape[y] ?? 1],
    strides: [strides[x] ?? 0, strides[y] ?? 0],
    offset: hidden.reduce((sum, axis) => sum + index[axis] * strides[axis], offset),
  };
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
