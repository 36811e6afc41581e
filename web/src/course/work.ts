// A student's work on one task. docs/teaching.md has the format.

import { isObject } from "../link";

export interface Work {
  /** `null` until the starter is edited. */
  text: string | null;
  /** How many have been shown. */
  hints: number;
  done: boolean;
  /** The text that last passed. */
  passed?: string;
  /** Texts that something other than typing replaced, oldest first. */
  earlier: Version[];
}

export interface Version {
  text: string;
  /** When it was replaced, in ms since 1970. */
  at: number;
  /** Set if another person wrote it in this browser: their name, which may be empty. */
  whose?: string;
}

export const UNTOUCHED: Work = { text: null, hints: 0, done: false, earlier: [] };

/** Puts `text` in the place of the present one, which joins the earlier versions. */
export function replacingText(work: Work, text: string | null): Work {
  const kept = work.text === null ? [] : [{ text: work.text, at: Date.now() }];
  const others = work.earlier.filter((version) => version.text !== work.text);
  return { ...work, text, earlier: [...others, ...kept].filter((each) => each.text !== text) };
}

/** Loses nothing of either. Where both have a text, `newer`'s becomes the present one. */
export function merged(older: Work, newer: Work): Work {
  const versions = new Map([...older.earlier, ...newer.earlier].map((each) => [each.text, each]));
  const both = {
    text: older.text,
    hints: Math.max(older.hints, newer.hints),
    done: older.done || newer.done,
    passed: newer.passed ?? older.passed,
    earlier: [...versions.values()].sort((a, b) => a.at - b.at),
  };
  return replacingText(both, newer.text ?? older.text);
}

/** Gives `null` if it is damaged. */
export function checkedWork(json: unknown): Work | null {
  if (!isObject(json)) return null;
  const { text, hints, done, earlier } = json;
  const passed = typeof json.passed === "string" ? json.passed : undefined;
  const isVersion = (each: unknown) =>
    isObject(each) &&
    typeof each.text === "string" &&
    Number.isSafeInteger(each.at) &&
    ["string", "undefined"].includes(typeof each.whose);
  const fits =
    (text === null || typeof text === "string") &&
    Number.isSafeInteger(hints) &&
    Number(hints) >= 0 &&
    typeof done === "boolean" &&
    Array.isArray(earlier) &&
    earlier.every(isVersion);
  return fits ? ({ text, hints, done, passed, earlier } as Work) : null;
}

/** Loses no text: the present one joins the earlier versions. */
export const cleared = (work: Work): Work => ({
  ...replacingText(work, null),
  hints: 0,
  done: false,
  passed: undefined,
});

/** Makes way for another person. Its texts stay in this browser, but enter no export. */
export function leftBy(name: string, work: Work): Work {
  const rest = cleared(work);
  return { ...rest, earlier: rest.earlier.map((each) => ({ whose: name, ...each })) };
}

export const ownPart = (work: Work): Work => ({
  ...work,
  earlier: work.earlier.filter(({ whose }) => whose === undefined),
});

export const isBegun = ({ text, done }: Work): boolean => done || text !== null;

export const hasChangedSincePass = ({ text, passed }: Work): boolean =>
  passed !== undefined && text !== passed;
