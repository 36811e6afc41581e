// The shapes of array inputs: a picture's, and those whose `?` follows another input.

import type { ArrayParameter, Parameter } from "../../protocol";
import { product } from "../format";
import { type Choice, isUpload } from "./forms";

/** Full HD fits. With four channels of 8 bytes it is half of the buffer that every GPU offers. */
const MOST_PIXELS = 1 << 21;

export const fitsType = ({ shape }: ArrayParameter, sizes: number[]): boolean =>
  sizes.length === shape.length && shape.every((size, at) => size === null || size === sizes[at]);

/** The shape in which the parameter holds a picture of so many rows and columns. */
export function shapeForPicture(parameter: ArrayParameter, [height, width]: number[]): number[] {
  const { shape, defaultShape, picture } = parameter;
  if (!picture) return defaultShape;
  const { rows, channels } = picture;
  const usual = channels !== null && [1, 4].includes(defaultShape[channels]);
  const sizes = shape.map(
    (size, at) => size ?? (at !== channels ? 1 : usual ? defaultShape[at] : 3),
  );
  const batch = product(sizes.slice(0, Math.min(rows, channels ?? rows)));
  const room = MOST_PIXELS / Math.max(batch, 1);
  const [tall, wide] = shape.slice(rows);
  const scale =
    tall !== null
      ? tall / height
      : wide !== null
        ? wide / width
        : Math.min(Math.sqrt(room / (height * width)), 1);
  /** Beside a fixed side, a very long picture is cropped. */
  const scaled = (size: number, other: number | null) =>
    Math.max(Math.round(Math.min(size * scale, room / (other || 1))), 1);
  sizes.splice(rows, 2, tall ?? scaled(height, wide), wide ?? scaled(width, tall));
  return sizes;
}

/** Unless the choice says nothing of it. */
export function shapeOf(parameter: ArrayParameter, choice: Choice | null): number[] | undefined {
  if (!choice || "value" in choice) return undefined;
  if (!isUpload(choice) || !choice.picture) return choice.shape;
  const isTyped = choice.shape && fitsType(parameter, choice.shape);
  return isTyped ? choice.shape : shapeForPicture(parameter, choice.picture);
}

interface Followed {
  shape: number[];
  /** The names of the inputs that it follows. */
  leaders: string[];
}

/** For each preset with no shape of its own, what uploads and typed shapes make of its `?`. */
export function followedShapes(
  parameters: Parameter[],
  choices: (Choice | null)[],
): (Followed | undefined)[] {
  const groups = new Map<number, { size: number; leader: string }>();
  for (const [at, parameter] of parameters.entries()) {
    const shape = parameter.kind === "array" && shapeOf(parameter, choices[at]);
    if (!shape || !fitsType(parameter, shape)) continue;
    for (const [axis, group, offset] of parameter.ties)
      if (!groups.has(group))
        groups.set(group, { size: shape[axis] - offset, leader: parameter.name });
  }
  return parameters.map((parameter, at) => {
    if (parameter.kind !== "array" || isUpload(choices[at]) || shapeOf(parameter, choices[at]))
      return undefined;
    const [shape, leaders] = [[...parameter.defaultShape], new Set<string>()];
    for (const [axis, group, offset] of parameter.ties) {
      const known = groups.get(group);
      if (!known) continue;
      shape[axis] = Math.max(known.size + offset, 0);
      leaders.add(known.leader);
    }
    return leaders.size > 0 ? { shape, leaders: [...leaders] } : undefined;
  });
}
