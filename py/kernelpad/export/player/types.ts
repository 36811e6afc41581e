import type { DeclaredView, ScalarParameter, ViewSettings } from "../../display/types";
import type { loadProgram } from "../runtime/program.js";
import type { Definition } from "../runtime/types";

export type { DeviceArray } from "../runtime/device-array.js";
export type Program = Awaited<ReturnType<typeof loadProgram>>;
export type Signature = Definition["signature"];

/** What `html.py` tells the page. */
export interface Setup {
  title: string;
  description: string;
  view: ViewSettings;
  inputs: Input[];
  /** What the user knows `arg0`, `result0` and so on as. */
  names: Record<string, string>;
  views: Record<string, DeclaredView>;
}

/** One of the two. A tensor of no axes may be either. */
export interface Input {
  number?: { parameter: ScalarParameter; value: string };
  /** `data` is deflated, in base64, and left out for zeros. */
  array?: { shape: number[]; dtype: string; data?: string };
}

export type Elements = ArrayLike<number | bigint> & ArrayBufferView;
export type Scalar = number | bigint | boolean | number[];
