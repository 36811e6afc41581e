// The program with its arrays, which carry over from call to call.

import { Live, resultOf } from "../../display/live.js";
import { elementAt, liveScalar, parseScalar, scalarText, unpacked } from "./values.js";

/** @import { ArrayInfo } from "../../display/types" */
/** @import { DeviceArray, Program, Scalar, Setup, Signature } from "./types" */

export class Calls {
  /** Since the arrays were made. */
  count = 0;
  /** After a failure the arrays can be looked at, but take no more calls. */
  hasFailed = false;
  isPainted = false;
  live = new Live();
  /** @type {(DeviceArray | undefined)[]} By position. */
  #arguments = [];
  /** @type {(DeviceArray | undefined)[]} */
  #results = [];
  /** @type {Scalar[]} The numbers that were fed back, by position. */
  #fed = [];
  /** For each argument, the result that is fed back into it. */
  #feedback;
  #signature;
  #setup;
  #starts;

  /**
   * @param {Program} program
   * @param {Signature} signature
   * @param {Setup} setup
   */
  constructor(program, signature, setup) {
    this.program = program;
    this.#signature = signature;
    this.#setup = setup;
    this.#feedback = signature.parameters.map(({ bind }) => resultOf(bind));
    this.#starts = Promise.all(setup.inputs.map(({ array }) => array && unpacked(array)));
  }

  /** @returns {(ArrayInfo & { held: DeviceArray })[]} */
  get arrays() {
    const lists = Object.entries({ arg: this.#arguments, result: this.#results });
    return lists.flatMap(([kind, list]) =>
      list.flatMap((held, at) => {
        if (!held) return [];
        const [id, { shape, element }] = [kind + at, held];
        const isFedBack = kind === "result" && this.#feedback.includes(at);
        const { names, views } = this.#setup;
        return [{ id, name: names[id] ?? id, shape, element, view: views[id], isFedBack, held }];
      }),
    );
  }

  /** Makes the arrays from the inputs. */
  async reset() {
    const starts = await this.#starts;
    for (const held of new Set([...this.#arguments, ...this.#results])) held?.dispose();
    this.#results = [];
    this.#arguments = this.#setup.inputs.map(
      ({ array }, at) => array && this.program.array(at, { shape: array.shape, data: starts[at] }),
    );
    this.#fed = [];
    this.live = new Live();
    this.count = 0;
    this.hasFailed = this.isPainted = false;
  }

  /**
   * Resolves once the call is submitted.
   * @param {string[]} numbers As the fields have them, by position.
   * @param {boolean} isPlaying
   */
  async call(numbers, isPlaying) {
    this.#passOnResults();
    this.count++;
    const live = this.live.next(isPlaying);
    const given = this.#setup.inputs.map(({ number }, at) => {
      const now = live[this.#signature.parameters[at].bind ?? ""];
      if (number && now !== undefined) return liveScalar(number.parameter, now);
      const held = this.#arguments[at] ?? this.#fed[at];
      return held ?? (number && parseScalar(number.parameter, numbers[at]));
    });
    const { results, stdout } = await this.program.keep(...given);
    const declared = this.#signature.results;
    this.#results = results.map((result, at) => (declared[at].isArray ? result : undefined));
    await this.#feedBack(results);
    const returned = declared.map(async ({ type, element, isArray }, at) => {
      const result = results[at];
      if (isArray && result.shape.length > 0) return [];
      const value = isArray ? elementAt((await result.read()).data, element, 0) : result;
      const name = this.#setup.names[`result${at}`] ?? `result${at}`;
      const isFedBack = this.#feedback.includes(at);
      return [{ name, type, text: scalarText(value, element), isFedBack }];
    });
    return { stdout, returned: (await Promise.all(returned)).flat() };
  }

  /**
   * As in calls/motion.py: an array that is fed back is both the result and the argument.
   * @param {Scalar[]} results
   */
  async #feedBack(results) {
    const before = new Set(this.#arguments);
    const next = this.#arguments.map((held, at) =>
      this.#feedback[at] === null ? held : undefined,
    );
    for (const [at, from] of this.#feedback.entries()) {
      if (from === null) continue;
      const held = this.#results[from];
      if (!held) this.#fed[at] = results[from];
      // Only tensors, which nothing stores to, may share memory.
      const mayShare = !next.includes(held) || this.#signature.parameters[at].isTensor;
      next[at] = !held || mayShare ? held : this.program.array(at, await held.read());
    }
    this.#arguments = next;
    for (const held of before)
      if (!next.includes(held) && !this.#results.includes(held)) held?.dispose();
  }

  /** An entry that returns its arrays in another order gets them back in that order. */
  #passOnResults() {
    const { parameters, results } = this.#signature;
    const returned = [...this.#results.keys()].filter((at) => this.#results[at]);
    const arrays = new Set(returned.map((at) => this.#results[at]));
    const places = [...this.#arguments.keys()].filter((at) => arrays.has(this.#arguments[at]));
    const fits =
      !this.#feedback.some((from) => from !== null && this.#results[from]) &&
      arrays.size === places.length &&
      returned.every((from, at) => results[from].type === parameters[places[at]]?.type);
    if (fits)
      for (const [at, from] of returned.entries())
        this.#arguments[places[at]] = this.#results[from];
    for (const held of arrays) if (!this.#arguments.includes(held)) held?.dispose();
    this.#results = [];
  }
}
