export class KernelpadError extends Error {
  name = "KernelpadError";
  /** What the call had printed. */
  stdout = "";

  /** Without a line, it gets that of the op which was running. @param {string} message @param {number} [line] */
  constructor(message, line) {
    super(message);
    this.line = line;
  }
}

export const DIVISION_BY_ZERO =
  "integer division by zero, which MLIR leaves undefined. Guard the divisor.";

/** @type {(items: unknown[]) => string} */
export const listed = (items) => `[${items.map((item) => item ?? "?").join(", ")}]`;

/** @param {number} count */
export function formatBytes(count) {
  const power = Math.min(3, Math.floor(Math.log2(count || 1) / 10));
  return `${+(count / 1024 ** power).toPrecision(4)} ${["bytes", "KiB", "MiB", "GiB"][power]}`;
}

/** @type {(value: number | bigint, what: string) => number} */
export function checkIndex(value, what) {
  if (value >= -(2 ** 31) && value < 2 ** 31) return Number(value);
  throw new KernelpadError(
    `${what} holds ${value}, over the limit of the GPU's 32-bit index. Keep it smaller.`,
  );
}

/** `message` has {0}, {1} and so on for the values. @type {(line: number, message: string, ...values: unknown[]) => never} */
export function fail(line, message, ...values) {
  const text = message.replace(/\{(\d+)\}/g, (all, at) => String(values[at] ?? all));
  throw new KernelpadError(text, line || undefined);
}
