// What `load` gives.

/** @import { InTurn } from "./device-array.js" */
/** @import { Definition, Description, Given, Value, Variant } from "./types" */

import { GpuError } from "../device/failures.js";
import { bindArray, checkArray, overlaps, refuseOverlap, sizesFor } from "./arguments.js";
import { describe, firstSuiting, requestDevice } from "./connect.js";
import { DeviceArray } from "./device-array.js";
import { KernelpadError } from "./errors.js";
import { Machine } from "./machine.js";
import { newArray, release } from "./memory.js";
import { fetchResult, keepResult } from "./results.js";
import { heldScalar, isComplex, statedScalar } from "./stated.js";

/**
 * @param {Definition} definition
 * @param {{ device?: GPUDevice, gpu?: GPU, data?: ArrayBuffer, print?: (text: string) => void }} options
 */
export async function loadProgram(definition, options = {}) {
  const { device, gpu, data, print } = options;
  if ("queue" in options || (device && !device.queue)) {
    throw new TypeError("load takes a GPUDevice as { device }.");
  }
  const constants = await definition.loadData?.(data);
  const found = describe(device ?? (await requestDevice(gpu)));
  const machine = new Machine(found, definition.copiers, constants, print);
  const variant = await firstSuiting(found, definition.variants);
  // Under Node a device ends with the GPU object that it came from, so that must stay alive.
  return new Program(definition, found, machine, variant, !device);
}

class Program {
  #definition;
  #gpu;
  #machine;
  #variant;
  #owned;
  /** Ends when all that was asked so far has. @type {Promise<unknown>} */
  #last = Promise.resolve();
  #stopper = new AbortController();
  #isDisposed = false;

  /**
   * @param {Definition} definition @param {Description} gpu @param {Machine} machine
   * @param {Variant} variant @param {boolean} owned False if the device is the caller's.
   */
  constructor(definition, gpu, machine, variant, owned) {
    this.#definition = definition;
    this.#gpu = gpu;
    this.#machine = machine;
    this.#variant = variant;
    this.#owned = owned;
    this.device = gpu.device;
  }

  /** @param {Value[]} args */
  run(...args) {
    return this.#call(args, false);
  }

  /** As `run`, but arrays come back as `DeviceArray`s, and it does not wait for the GPU. @param {Value[]} args */
  keep(...args) {
    return this.#call(args, true);
  }

  finish() {
    return this.#inTurn(() => this.#machine.finish());
  }

  /** For the parameter of that position or name. @param {number | string} which @param {Value} value */
  array(which, value) {
    value ??= {};
    const { signature, elements } = this.#definition;
    const parameter = signature.parameters.find(({ name }, at) => which === at || which === name);
    if (!parameter?.isArray) throw new TypeError(`@${signature.name} takes no array ${which}.`);
    const element = elements[parameter.held];
    const isEmpty = value.constructor === Object && !value.data && !value.buffer;
    const given = isEmpty ? null : checkArray(parameter, value, element);
    const sizes = given?.sizes ?? sizesFor(parameter, value.shape);
    const view = newArray(this.#variant.plan, `%${parameter.name}`, element, sizes);
    const array = new DeviceArray(this.#machine, this.#inTurn, view, parameter);
    if (given) array.write(given.source).catch(this.#machine.postpone);
    return array;
  }

  /** Rejects the call that is running, and those that wait. */
  stop() {
    this.#stopper.abort();
    this.#stopper = new AbortController();
  }

  dispose() {
    this.stop();
    this.#isDisposed = true;
    this.#last = this.#last.then(() => {
      const { queue, lasting } = this.#machine;
      for (const resource of queue.executor.resources.values()) resource.destroy?.();
      for (const made of [queue.executor.resources, lasting]) made.clear();
      if (this.#owned) this.device.destroy();
      [this.#owned, this.#machine.data] = [false, undefined];
    });
  }

  /** @type {InTurn} */
  #inTurn = (work) => {
    const machine = this.#machine;
    const result = this.#last.then(async () => {
      if (this.#isDisposed) throw new KernelpadError("This program was disposed of.");
      [machine.line, machine.stdout] = [this.#definition.signature.line, ""];
      try {
        const done = await work();
        await this.#rest();
        return done;
      } catch (error) {
        // What the device objects to now only follows from this.
        await this.#rest().catch(() => {});
        throw await this.#placed(error);
      }
    });
    this.#last = result.catch(() => {});
    return result;
  };

  /** Gives back what only one call needed, and submits what is left. */
  async #rest() {
    const machine = this.#machine;
    const { temporaries, passing, queue } = machine;
    const borrowed = passing.get("borrowed") ?? [];
    for (const array of temporaries) release(machine, array);
    passing.clear();
    await queue.flush().finally(() => {
      for (const id of borrowed) queue.executor.resources.delete(id);
    });
  }

  /** @param {unknown} failure */
  async #placed(failure) {
    const { line, stdout, queue, pool } = this.#machine;
    let error = failure;
    if (failure instanceof GpuError) {
      // Whatever was made since the device refused something may be invalid too.
      await queue.wait().catch(() => {});
      queue.forgetPrepared();
      pool.trim(0);
      error = new KernelpadError(failure.message);
    }
    if (!(error instanceof KernelpadError)) return error;
    const placed = new KernelpadError(`line ${error.line ?? line}: ${error.message}`);
    return Object.assign(placed, { line: error.line ?? line, stdout, cause: failure });
  }

  /** @param {Value[]} args @param {boolean} keeps */
  #call(args, keeps) {
    const [machine, { signal }] = [this.#machine, this.#stopper];
    return this.#inTurn(async () => {
      signal.throwIfAborted();
      await machine.queue.executor.failures.throwKnown();
      machine.begin(signal);
      const { operands, arrays } = this.#check(args);
      const { plan, entry } = await this.#bind(arrays);
      machine.plan = plan;
      const returned = await entry(machine.at, ...operands.map((each) => each.view ?? each)).catch(
        async (error) => {
          // A kernel's fault came first, and must not be left for the next call.
          if (!signal.aborted && !(error instanceof GpuError)) await machine.finish();
          throw error;
        },
      );
      machine.line = this.#definition.signature.line;
      for (const { finish } of arrays) await finish?.();
      const results = await this.#results(returned, operands, args, keeps);
      if (!keeps) await machine.finish();
      for (const { source } of arrays) source.dropHostCopy?.();
      machine.pool.end();
      return { results, stdout: machine.stdout, notes: machine.notes };
    });
  }

  /** @type {(returned: Value[], operands: Value[], args: Value[], keeps: boolean) => Promise<Value[]>} */
  async #results(returned, operands, args, keeps) {
    const [machine, { plan }, results] = [this.#machine, this.#variant, Array(0)];
    const stated = this.#definition.signature.results;
    const imaginary = returned.splice(stated.length);
    const taken = new Map(operands.map((given, at) => [given.view?.array, args[at]]));
    for (const [at, result] of stated.entries()) {
      const value = returned[at];
      if (!result.isArray) {
        results[at] = isComplex(result) ? [value, imaginary.shift()] : statedScalar(result, value);
      } else if (keeps) {
        results[at] = await keepResult(machine, this.#inTurn, plan, result, value, taken);
      } else results[at] = await fetchResult(machine, result, value, taken);
    }
    return results;
  }

  /** @param {Value[]} args */
  #check(args) {
    const { signature, elements, geometry } = this.#definition;
    const { name, parameters } = signature;
    if (args.length > parameters.length) {
      throw new TypeError(`@${name} takes ${parameters.length} arguments, not ${args.length}.`);
    }
    /** @type {[Given[], number[]]} */
    const [arrays, imaginary] = [[], []];
    const values = parameters.map((parameter, at) => {
      const [value, element] = [
        args[at] ?? parameter.fixed ?? parameter.default,
        elements[parameter.held],
      ];
      if (value === undefined) {
        throw new TypeError(
          `@${name} needs argument ${at}, %${parameter.name}: ${parameter.type}.`,
        );
      }
      if (parameter.isArray) {
        const isKept = value instanceof DeviceArray;
        const given = isKept
          ? DeviceArray.check(this.#machine, value, parameter)
          : checkArray(parameter, value, element);
        arrays.push(given);
        return given;
      }
      const [real, ...rest] = heldScalar(parameter, value, element);
      imaginary.push(...rest);
      return real;
    });
    return { operands: [...values, ...imaginary, ...geometry], arrays };
  }

  /** Gives the variant that can take them. @param {Given[]} arrays */
  async #bind(arrays) {
    for (const given of overlaps(arrays).flat()) {
      // A tensor is a value, whatever is then stored to a memref in the same place.
      if (given.parameter.isTensor) given.source = given.source.slice?.() ?? given.source;
    }
    const [{ overlapping }, groups] = [this.#definition, overlaps(arrays)];
    for (const group of groups) {
      if (overlapping) await overlapping.bind(this.#machine, group);
      else refuseOverlap(group, "and this module has no code for that");
    }
    this.#machine.plan = this.#variant.plan;
    for (const given of arrays) {
      if (!given.view) await bindArray(this.#machine, this.#variant.plan, given);
    }
    return groups[0] && overlapping ? firstSuiting(this.#gpu, overlapping.variants) : this.#variant;
  }
}
