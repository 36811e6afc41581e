// The uniform struct of a dispatch.

/** @import { Launch, Member, Value } from "./types" */

import { checkIndex } from "./errors.js";
import { distance, flatLayout, roundUp } from "./layout.js";

/** @type {(member: Member, launch: Launch, base: number[]) => Value} */
export function memberValue({ kind, argument = 0, axis = 0, less = 0, isFlat }, it, base) {
  if (kind === "scalar") return it.args[argument];
  if (kind === "zero") return 0;
  if (kind === "base") return base[axis];
  if (kind === "grid" || kind === "block") return it[kind][axis];
  const { array, offset, sizes, strides } = it.args[argument];
  const layout = isFlat ? flatLayout(array.count) : array.layout;
  const start = layout.lead + (it.packed?.get(array) ?? 0);
  if (kind === "size") return sizes[axis];
  if (kind === "start") return start;
  if (kind === "length") return array.count && distance(layout, array.count - 1) + 1;
  if (kind === "stride") return distance(layout, strides[axis]);
  return start + distance(layout, offset) - less;
}

const structBytes = new DataView(new ArrayBuffer(1 << 16));

/** Good until the next call. @type {(members: Member[], values: Value[]) => DataView} */
export function uniformStruct(members, values) {
  let at = 0;
  for (const [number, { name, type }] of members.entries()) {
    const value = values[number];
    if (type === "f32") structBytes.setFloat32(at, value, true);
    else if (type === "f64") structBytes.setFloat64(at, value, true);
    else if (type === "i64") structBytes.setBigInt64(at, BigInt(value), true);
    else structBytes.setInt32(at, type === "index" ? checkIndex(value, name) : Number(value), true);
    at += type.endsWith("64") ? 8 : 4;
  }
  return new DataView(structBytes.buffer, 0, roundUp(at, 16));
}
