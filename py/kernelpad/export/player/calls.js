// The program with its arrays, which carry over from call to call.

import { elementAt, parseScalar, scalarText, unpacked } from "./values.js";

/** @import { ArrayInfo } from "../../display/types" */
/** @import { DeviceArray, Program, Setup, Signature } from "./types" */

export class Calls {
  /** Since the arrays were made. */
  count = 0;
  /** After a failure the arrays can be looked at, but take no more calls. */
  hasFailed = false;
  isPainted = false;
  /** @type {(DeviceArray | undefined)[]} By position. */
  #arguments = [];
  /** @type {(DeviceArray | undefined)[]} */
  #results = [];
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
    this.#starts = Promise.all(setup.inputs.map(({ array }) => array && unpacked(array)));
  }

  /** @returns {(ArrayInfo & { held: DeviceArray })[]} */
  get arrays() {
    const lists = Object.entries({ arg: this.#arguments, result: this.#results });
    return lists.flatMap(([kind, list]) =>
      list.flatMap((held, at) => {
        if (!held) return [];
        const [id, { shape, element }] = [kind + at, held];
        const { names, views } = this.#setup;
        return [{ id, name: names[id] ?? id, shape, element, view: views[id], held }];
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
    this.count = 0;
    this.hasFailed = this.isPainted = false;
  }

  /**
   * Resolves once the call is submitted.
   * @param {string[]} numbers As the fields have them, by position.
   */
  async call(numbers) {
    this.#passOnResults();
    this.count++;
    const given = this.#setup.inputs.map(({ number }, at) =>
      number ? parseScalar(number.parameter, numbers[at]) : this.#arguments[at],
    );
    const { results, stdout } = await this.program.keep(...given);
    const declared = this.#signature.results;
    this.#results = results.map((result, at) => (declared[at].isArray ? result : undefined));
    const returned = declared.map(async ({ type, element, isArray }, at) => {
      const result = results[at];
      if (isArray && result.shape.length > 0) return [];
      const value = isArray ? elementAt((await result.read()).data, element, 0) : result;
      return [{ type, text: scalarText(value, element) }];
    });
    return { stdout, returned: (await Promise.all(returned)).flat() };
  }

  /** An entry that returns its arrays in another order gets them back in that order. */
  #passOnResults() {
    const { parameters, results } = this.#signature;
    const returned = [...this.#results.keys()].filter((at) => this.#results[at]);
    const arrays = new Set(returned.map((at) => this.#results[at]));
    const places = [...this.#arguments.keys()].filter((at) => arrays.has(this.#arguments[at]));
    const fits =
      arrays.size === places.length &&
      returned.every((from, at) => results[from].type === parameters[places[at]]?.type);
    if (fits)
      for (const [at, from] of returned.entries())
        this.#arguments[places[at]] = this.#results[from];
    for (const held of arrays) if (!this.#arguments.includes(held)) held?.dispose();
    this.#results = [];
  }
}
