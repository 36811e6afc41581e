// Which arrays are on show, and how: the view's wishes, or else what the program declares.

import { channelAxes, kindsFor, partnersOf, usualKind, usualPicture } from "./kinds.js";
import { product } from "./numbers.js";
import { sizesOf, sliceAs } from "./slice.js";

/** @import { ArrayInfo, PlotKind, Slice, ViewSettings, Wishes } from "./types" */

/** @type {PlotKind[]} What arrows can lie over. */
const GROUNDS = ["heatmap", "diverging", "image"];
/** Grids fit if they have the same proportions, to within this share. */
const MOST_STRETCH = 0.03;

/** @param {ArrayInfo} array */
export const isPicturable = ({ shape }) => shape.length > 0 && product(shape) > 0;

/**
 * How each array that could lie beneath these arrows would be shown there.
 * @param {Slice} arrows
 * @param {ArrayInfo[]} arrays
 * @param {Wishes} wishes
 */
export function groundsFor(arrows, arrays, { range } = {}) {
  const [rows, columns] = sizesOf(arrows);
  return arrays.filter(isPicturable).flatMap((array) => {
    const kind = array.view?.kind === "arrows" ? "heatmap" : array.view?.kind;
    const usual = kind ?? usualPicture(array.shape);
    if (!GROUNDS.includes(usual) || array.shape.length < 2) return [];
    const isAlike = `${array.shape}` === `${arrows.array.shape}`;
    const ground = sliceAs(array, usual, { range, index: isAlike ? arrows.index : undefined });
    const [down, across] = sizesOf(ground);
    return Math.abs((down * columns) / (across * rows) - 1) <= MOST_STRETCH ? [ground] : [];
  });
}

/**
 * @param {Slice} slice
 * @param {ArrayInfo[]} arrays
 * @param {Wishes} wishes
 * @returns {Slice}
 */
function withField(slice, arrays, wishes) {
  const { array } = slice;
  const declared = arrays.filter(({ view }) => view);
  const before = declared[declared.indexOf(array) - 1];
  const others = slice.channel === undefined ? partnersOf(array, arrays) : [];
  const later = others.filter((other) => arrays.indexOf(other) > arrays.indexOf(array));
  const partner =
    others.find(({ id }) => id === wishes.partner) ??
    later.find(({ view }) => view?.kind === "arrows") ??
    later[0] ??
    others[0];
  const isLaid = array.view?.kind === "arrows" && before?.view?.kind !== "arrows";
  const over = wishes.over ?? (isLaid ? before?.id : "");
  const under = groundsFor(slice, arrays, wishes).find((ground) => ground.array.id === over);
  return { ...slice, partner, under, range: under?.range ?? slice.range };
}

/**
 * Of two arrays that declare arrows together, the second is no field by itself.
 * @param {ArrayInfo} array
 * @param {ArrayInfo[]} arrays
 * @returns {PlotKind | undefined}
 */
function declaredKind(array, arrays) {
  if (array.view?.kind !== "arrows" || channelAxes(array.shape, "arrows").length > 0)
    return array.view?.kind;
  const before = partnersOf(array, arrays.slice(0, arrays.indexOf(array)));
  return before.filter(({ view }) => view?.kind === "arrows").length % 2 ? "diverging" : "arrows";
}

/**
 * @param {ArrayInfo} array
 * @param {ArrayInfo[]} arrays
 * @param {Wishes} wishes
 * @returns {Slice}
 */
function fit(array, arrays, wishes, isPaired = false) {
  const kinds = kindsFor(array, arrays).filter((kind) => !isPaired || kind !== "table");
  const usual = usualKind(array);
  // Whoever picked a plane, and named no axis of channels, wants to see just that plane.
  const isSliced = (wishes.axes ?? wishes.index) && wishes.channel === undefined;
  /** @type {(PlotKind | undefined)[]} */
  const liked = [
    wishes.kind,
    declaredKind(array, arrays),
    usual !== "table" && isSliced ? "heatmap" : undefined,
    usual,
    usualPicture(array.shape),
  ];
  const kind = liked.find((each) => each && kinds.includes(each)) ?? kinds[0];
  const slice = sliceAs(array, kind, wishes);
  return kind === "arrows" ? withField(slice, arrays, wishes) : slice;
}

/**
 * The arrays that declare a view, less those that are part of another's picture.
 * @param {ArrayInfo[]} arrays
 */
function declaredPictures(arrays) {
  let pictures = arrays.filter(({ view, shape }) => view && shape.length > 0);
  for (const array of pictures) {
    if (!pictures.includes(array)) continue;
    const { partner, under } = fit(array, arrays, {});
    pictures = pictures.filter((other) => other !== partner && other !== under?.array);
  }
  return pictures;
}

/** @param {ArrayInfo[]} arrays */
function usualArray(arrays) {
  const results = arrays.filter(({ id }) => id.startsWith("result"));
  return (
    results.find((array) => usualKind(array) === "image") ??
    [...results, ...arrays].find(({ shape }) => shape.length > 0) ??
    results[0] ??
    arrays[0]
  );
}

/**
 * None, one, or two that are both pictures.
 * @param {ArrayInfo[]} arrays
 * @param {ViewSettings} view
 * @returns {Slice[]}
 */
export function slicesOf(arrays, view) {
  const declared = declaredPictures(arrays);
  const named = arrays.find(({ id }) => id === view.array);
  const first = named ?? declared[0] ?? usualArray(arrays);
  if (!first) return [];
  // What was wished for a result does not suit the argument that shows until there is one.
  const wishes = named || !view.array ? view : {};
  const alone = fit(first, arrays, wishes);
  const { beside } = view;
  const second =
    beside === undefined
      ? alone.kind !== "table" && declared.slice(0, 2).findLast((array) => array !== first)
      : beside && arrays.find(({ id }) => id === beside.array);
  const isWanted = beside || (declared.length > 1 && second && second.view?.kind !== "table");
  if (!second || !isWanted || ![first, second].every(isPicturable)) return [alone];
  return [fit(first, arrays, wishes, true), fit(second, arrays, beside || {}, true)];
}

/**
 * The array to put beside this one: a declared one, else one of its shape, else any.
 * @param {ArrayInfo} array
 * @param {ArrayInfo[]} arrays
 */
export function companionOf(array, arrays) {
  // An argument may be the very array that was fed back.
  const results = arrays.filter(({ id }) => array.isFedBack && id.startsWith("result"));
  const all = [...declaredPictures(arrays), ...results, ...partnersOf(array, arrays), ...arrays];
  return all.find((other) => other.id !== array.id && isPicturable(other)) ?? array;
}

/**
 * The view after a change to one of its pictures.
 * @param {ViewSettings} view
 * @param {Slice[]} slices
 * @param {number} at
 * @param {Wishes} changes
 * @returns {ViewSettings}
 */
export function changedView(view, slices, at, changes) {
  const { beside, pass, ...first } = view;
  const [{ array, kind, channel }, own] = [slices[at], at === 0 ? first : beside || {}];
  const isUnnamed = at === 0 && !own.array;
  /** @type {Wishes} */
  let kept = isUnnamed || own.array === array.id ? own : { array: array.id };
  if (changes.array) kept = {};
  else if (changes.kind) {
    const isSameScale = [kind, changes.kind].every((k) => ["heatmap", "line", "bars"].includes(k));
    kept = isSameScale ? { ...kept, axes: undefined } : { array: kept.array, index: kept.index };
  }
  const wishes = { ...kept, ...changes };
  if (changes.index) wishes.channel ??= channel;
  if (at > 0) return { ...view, beside: wishes };
  // The second picture stays what it is.
  const second = changes.array && slices[1] && !beside ? { array: slices[1].array.id } : beside;
  return { ...wishes, beside: second, pass };
}
