// Gets the WebGPU device, and a new one after it is lost.

import { limitsOf } from "../../../py/kernelpad/export/device/limits.js";
import { emit } from "./emit";
import { Executor, GpuError } from "./executor";

const BROWSERS = "To run on a GPU, use a current Chrome, Edge, Firefox or Safari with WebGPU on.";

const WANTED_FEATURES: GPUFeatureName[] = ["timestamp-query", "subgroups", "shader-f16"];
const SOFTWARE = /swiftshader|llvmpipe|basic render/i;
const APPLE = /^(Mac|iP)/;

export interface Connection {
  executor: Executor;
  name: string;
  /** Empty where the browser keeps it back. */
  vendor: string;
  /** Whether shaders reach Metal through another compiler than Chromium's Tint. */
  isBareMetal: boolean;
  limits: Record<string, number>;
  isSoftware: boolean;
  /** The smallest size of a subgroup, or 0 where shaders cannot use them. */
  subgroups: number;
  hasF16: boolean;
  hasTimestamps: boolean;
}

export class Gpu {
  /** The newest device, which may be lost. */
  current: Connection | null = null;
  #request: Promise<Connection> | null = null;

  /** `isPlain` asks for the default limits and no feature, instead of the adapter's best. */
  constructor(private readonly isPlain = false) {}

  /** Rejects with a `GpuError` if there is no WebGPU, and tries afresh the next time. */
  connect(): Promise<Connection> {
    this.#request ??= this.#open().catch((error: Error) => {
      this.#request = null;
      emit("gpu", { available: false, reason: error.message });
      throw new GpuError(error.message);
    });
    return this.#request;
  }

  async #open(): Promise<Connection> {
    const adapter = await findAdapter();
    const best = {
      requiredLimits: limitsOf(adapter),
      requiredFeatures: WANTED_FEATURES.filter((feature) => adapter.features.has(feature)),
    };
    const device = await adapter.requestDevice(this.isPlain ? {} : best);
    const limits = limitsOf(device);
    const features = [...(this.isPlain ? device : adapter).features].sort();
    const {
      description,
      vendor,
      architecture,
      isFallbackAdapter,
      subgroupMinSize = 0,
    } = adapter.info;
    const isSoftware = isFallbackAdapter || SOFTWARE.test(`${description} ${architecture}`);
    const executor = new Executor(device, isSoftware);
    device.lost.then(() => {
      this.#request = null;
      emit("lost", { message: executor.failures.lost!.message });
    });
    const name = description || `${vendor} ${architecture}`.trim() || "WebGPU adapter";
    emit("gpu", { available: true, name, limits, features });
    const subgroups = device.features.has("subgroups") ? subgroupMinSize : 0;
    // Firefox names no vendor, and only Chromium has `userAgentData`.
    const isApple = vendor === "apple" || APPLE.test(navigator.platform);
    const isBareMetal = isApple && !("userAgentData" in navigator);
    this.current = {
      executor,
      name,
      vendor: vendor || (isApple ? "apple" : ""),
      isBareMetal,
      limits,
      isSoftware,
      subgroups,
      hasF16: device.features.has("shader-f16"),
      hasTimestamps: device.features.has("timestamp-query"),
    };
    return this.current;
  }
}

async function findAdapter(): Promise<GPUAdapter> {
  if (!isSecureContext) {
    throw new Error("WebGPU needs HTTPS or localhost, and this page was loaded from neither.");
  }
  if (!navigator.gpu) throw new Error(`This browser has no WebGPU. ${BROWSERS}`);
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) throw new Error(`This browser offers no WebGPU adapter. ${BROWSERS}`);
  return adapter;
}
