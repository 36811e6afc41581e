// Integer arithmetic that takes more than an operator, and the way to WebAssembly for the rest.

/** @import { Value } from "./types" */

import { fromBase64 } from "./constants.js";
import { DIVISION_BY_ZERO, KernelpadError } from "./errors.js";

export const signed = BigInt.asIntN;
export const unsigned = BigInt.asUintN;

/** @type {(line: number, value: bigint) => bigint} */
export function divisor(line, value) {
  if (value) return value;
  throw new KernelpadError(DIVISION_BY_ZERO, line);
}

/** @type {(a: bigint, b: bigint) => bigint} */
export const floorDivide = (a, b) => a / b - BigInt(a % b !== 0n && a < 0n !== b < 0n);

/** @type {(a: bigint, b: bigint) => bigint} */
export const ceilDivide = (a, b) => -floorDivide(-a, b);

/** Op `number` of a module is its export of that name. @type {(base64: string) => (line: number, number: number, ...operands: Value[]) => Value} */
export function operationsIn(base64) {
  /** @type {Value} */
  let operations;
  return (line, number, ...operands) => {
    operations ??= new WebAssembly.Instance(new WebAssembly.Module(fromBase64(base64))).exports;
    try {
      return operations[number](...operands);
    } catch (error) {
      throw error instanceof WebAssembly.RuntimeError
        ? new KernelpadError(DIVISION_BY_ZERO, line)
        : error;
    }
  };
}
