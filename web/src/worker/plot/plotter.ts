// Draws a slice of an array straight from its GPU buffer.

import type { Placement } from "../../protocol";
import { COLOUR_MAP, type Drawn, LINE_MARGIN, NAN_COLOUR, type View } from "../../view";
import { readBack } from "../readback";
import { rgb } from "./colours";
import columnsShader from "./columns.wgsl";
import pictureShader from "./picture.wgsl";
import scaleShader from "./scale.wgsl";
import sliceShader from "./slice.wgsl";
import surveyShader from "./survey.wgsl";

const THREADS = 64;
/** Few enough that their atomics do not contend, and enough to fill a GPU. */
const SURVEY_GROUPS = 256;
const PLOT_BYTES = 80;
const COLUMN_BYTES = 16;

const colour = (css: string) => `vec3f(${rgb(css)})`;

/** A slice as the shaders' `Plot` has it: x before y. */
interface Slice {
  size: [number, number];
  strides: [number, number];
  offset: number;
}

export class Plotter {
  readonly #canvas = new OffscreenCanvas(1, 1);
  readonly #context = this.#canvas.getContext("webgpu")!;
  readonly #format = navigator.gpu.getPreferredCanvasFormat();
  readonly #buffers: Record<"plot" | "survey" | "columns", GPUBuffer>;
  readonly #survey: GPUComputePipeline;
  readonly #columns: GPUComputePipeline;
  readonly #pictures: Record<View["kind"], GPURenderPipeline>;

  constructor(readonly device: GPUDevice) {
    const { STORAGE, UNIFORM, COPY_SRC, COPY_DST } = GPUBufferUsage;
    const widest = device.limits.maxTextureDimension2D;
    this.#buffers = {
      plot: device.createBuffer({ size: PLOT_BYTES, usage: UNIFORM | COPY_DST }),
      survey: device.createBuffer({ size: 12, usage: STORAGE | COPY_SRC | COPY_DST }),
      columns: device.createBuffer({ size: widest * COLUMN_BYTES, usage: STORAGE }),
    };

    const constants = `
      const LINE_MARGIN = ${LINE_MARGIN};
      const NAN_COLOUR = ${colour(NAN_COLOUR)};
      const COLOUR_STOPS = ${COLOUR_MAP.length};
      const COLOUR_MAP = array(${COLOUR_MAP.map(colour)});`;
    const compile = (...parts: string[]) =>
      device.createShaderModule({ code: [sliceShader, ...parts, constants].join("\n") });
    const compute = (module: GPUShaderModule) =>
      device.createComputePipeline({ layout: "auto", compute: { module } });
    const module = compile(scaleShader, pictureShader);
    const render = (entryPoint: string) =>
      device.createRenderPipeline({
        layout: "auto",
        vertex: { module },
        fragment: { module, entryPoint, targets: [{ format: this.#format }] },
      });
    this.#survey = compute(compile(surveyShader));
    this.#columns = compute(compile(scaleShader, columnsShader));
    this.#pictures = { heatmap: render("heatmap"), line: render("line") };
  }

  draw(elements: GPUBuffer, placement: Placement, view: View): ImageBitmap {
    const slice = sliceOf(placement, view);
    const isEmpty = placement.shape.includes(0);
    this.#resize(view);
    // Each time, because Firefox forgets the configuration when a picture is taken off the canvas.
    this.#context.configure({ device: this.device, format: this.#format, alphaMode: "opaque" });
    const { plot, survey, columns } = this.#buffers;
    this.device.queue.writeBuffer(plot, 0, this.#describe(slice, placement, view));

    const encoder = this.device.createCommandEncoder();
    encoder.clearBuffer(survey);
    if (!isEmpty) {
      const pass = encoder.beginComputePass();
      const across = Math.min(Math.ceil(slice.size[0] / THREADS), SURVEY_GROUPS);
      pass.setPipeline(this.#survey);
      pass.setBindGroup(0, this.#bind(this.#survey, [plot, elements, survey]));
      pass.dispatchWorkgroups(across, Math.min(slice.size[1], Math.ceil(SURVEY_GROUPS / across)));
      if (view.kind === "line") {
        pass.setPipeline(this.#columns);
        pass.setBindGroup(0, this.#bind(this.#columns, [plot, elements, survey, columns]));
        pass.dispatchWorkgroups(Math.ceil(this.#canvas.width / THREADS));
      }
      pass.end();
    }

    const pass = encoder.beginRenderPass({
      colorAttachments: [
        {
          view: this.#context.getCurrentTexture().createView(),
          clearValue: [...rgb(view.theme.background), 1],
          loadOp: "clear",
          storeOp: "store",
        },
      ],
    });
    if (!isEmpty) {
      const pipeline = this.#pictures[view.kind];
      const buffers = view.kind === "line" ? [plot, null, null, columns] : [plot, elements, survey];
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, this.#bind(pipeline, buffers));
      pass.draw(3);
    }
    pass.end();
    this.device.queue.submit([encoder.finish()]);
    return this.#canvas.transferToImageBitmap();
  }

  /** Reads back the twelve bytes of the last picture's survey. */
  lastDrawn(view: View): Promise<Drawn> {
    const { survey } = this.#buffers;
    return readBack(this.device, survey, 0, survey.size, (bytes) => {
      const [invertedLow, high, nan] = new Uint32Array(bytes);
      const found: Drawn["range"] = high ? [fromKey(~invertedLow), fromKey(high)] : [0, 0];
      return { range: view.range === "auto" ? found : view.range, nan: nan !== 0 };
    });
  }

  #resize(view: View): void {
    for (const side of ["width", "height"] as const) {
      const largest = this.device.limits.maxTextureDimension2D;
      const pixels = Math.min(Math.max(Math.round(view[side]), 1), largest);
      if (this.#canvas[side] !== pixels) this.#canvas[side] = pixels;
    }
  }

  /** The bytes of `Plot` in slice.wgsl. */
  #describe({ size, strides, offset }: Slice, { element }: Placement, view: View): ArrayBuffer {
    const bytes = new ArrayBuffer(PLOT_BYTES);
    const integers = [...size, ...strides, offset, +(element === "i32"), +(view.range === "auto")];
    const floats = [
      view.pixelRatio ?? 1,
      ...(view.range === "auto" ? [0, 0] : view.range),
      ...[this.#canvas.width, this.#canvas.height],
      ...[...rgb(view.theme.line), 1],
      ...[...rgb(view.theme.background), 1],
    ];
    new Int32Array(bytes).set(integers);
    new Float32Array(bytes).set(floats, integers.length);
    return bytes;
  }

  #bind(pipeline: GPUPipelineBase, buffers: (GPUBuffer | null)[]): GPUBindGroup {
    return this.device.createBindGroup({
      layout: pipeline.getBindGroupLayout(0),
      entries: buffers.flatMap((buffer, binding) =>
        buffer ? [{ binding, resource: { buffer } }] : [],
      ),
    });
  }
}

function sliceOf({ shape, strides, offset }: Placement, { axes, index }: View): Slice {
  const hidden = [...shape.keys()].filter((axis) => !axes.includes(axis));
  const isOutside = (axis: number) =>
    shape[axis] > 0 && !(index[axis] >= 0 && index[axis] < shape[axis]);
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

/** As `from_key` in slice.wgsl. */
function fromKey(key: number): number {
  const bits = key & 0x80000000 ? key & 0x7fffffff : ~key;
  return new Float32Array(Int32Array.of(bits).buffer)[0];
}
