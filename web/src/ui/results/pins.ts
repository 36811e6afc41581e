// The comments that pin schedules, as `schedule/pins.py` reads them.

import type { ChangeSpec, Text } from "@codemirror/state";

const PIN = /^\s*\/\/\s*kernelpad\.schedule:(.*)/;
const NO_CODE = /^\s*(?:\/\/|$)/;

export interface Pin {
  schedule: string;
  /** Its own, and that of its loop. */
  line: number;
  loop: number;
}

/** Of several above one loop, the last counts. */
export function pinsIn(doc: Text): Pin[] {
  const pins: Pin[] = [];
  let [line, waiting] = [0, [] as Omit<Pin, "loop">[]];
  for (const text of doc.iterLines()) {
    line++;
    const schedule = PIN.exec(text)?.[1].trim();
    if (schedule !== undefined) waiting.push({ schedule, line });
    else if (!NO_CODE.test(text)) {
      pins.push(...waiting.map((pin) => ({ ...pin, loop: line })));
      waiting = [];
    }
  }
  return pins;
}

/** The lines that are no pins, so that a loop is found again after pins have come and gone. */
export function withoutPins(doc: Text): { text: string; lines: number[] } {
  const kept = [...doc.iterLines()].flatMap((text, at) => (PIN.test(text) ? [] : [at + 1]));
  return { text: kept.map((line) => doc.line(line).text).join("\n"), lines: kept };
}

/** The edit that gives a loop that pin, or none. */
export function pinning(doc: Text, loop: number, schedule: string | null): ChangeSpec {
  const { from, text } = doc.line(loop);
  const removals = pinsIn(doc)
    .filter((pin) => pin.loop === loop)
    .map(({ line }) => ({ from: doc.line(line).from, to: doc.line(line + 1).from }));
  const insert = `${/^\s*/.exec(text)![0]}// kernelpad.schedule: ${schedule}\n`;
  return schedule === null ? removals : [...removals, { from, insert }];
}
