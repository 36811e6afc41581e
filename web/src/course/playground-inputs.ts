// An exercise's inputs, to and from those of the playground.

import type { Input, Parameter } from "../protocol";
import type { Wish } from "./protocol";

/** Seeds and bindings mean nothing to the marker. */
export function wishOf(input: object | null): Wish | null {
  const { value, preset, shape }: Wish = input ?? {};
  return value === undefined && !preset && !shape ? null : { value, preset, shape };
}

/** Like those of the marker's first trial. */
export function playgroundInputs(parameters: Parameter[], wishes: (Wish | null)[]) {
  function numberAt(position: number): string | undefined {
    const [parameter, { value, range }] = [parameters[position], wishes[position] ?? {}];
    const usual = (parameter?.kind === "array" ? parameter.number : parameter)?.default;
    if (value !== undefined || !range || usual === undefined) return value;
    return String(Math.min(Math.max(Number(usual), range[0]), range[1]));
  }
  function sizeOf(size: number | string): number {
    if (typeof size === "number") return size;
    const position = parameters.findIndex(({ name }) => name === size);
    return Math.trunc(Number(numberAt(position) ?? parameters[position]?.default)) || 0;
  }
  return parameters.map((parameter, position): Input | null => {
    const [value, { preset, shape }] = [numberAt(position), wishes[position] ?? {}];
    if (value !== undefined) return { value };
    if (parameter.kind === "scalar") return null;
    // The marker starts %out as zeros, where the playground would choose noise.
    const chosen = preset ?? parameter.default;
    const first = parameter.name === "out" && chosen === "noise" ? "zeros" : chosen;
    return first === parameter.default && !shape
      ? null
      : { preset: first, shape: shape?.map(sizeOf) };
  });
}
