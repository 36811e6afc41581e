// What the tuner found, an entry for each adapter and loop. The format is in docs/schedules.md.

import { type Refusal, Store } from "./store";

/** Schedules by adapter, and then by the fingerprint of a loop at a size. */
export type Tunings = Record<string, Record<string, string>>;

const store = new Store("kernelpad.tuning.");
/** The browser tells only other tabs of a change to storage. */
const CHANGED_HERE = "kernelpad-tunings";

export function storedTunings(): Tunings {
  const found: Tunings = Object.create(null);
  for (const id of store.ids() ?? []) {
    const stored = store.read(id);
    if (stored.is !== "sound") continue; // That costs only speed.
    const { adapter, loop, schedule } = stored.fields;
    if (typeof adapter === "string" && typeof loop === "string" && typeof schedule === "string")
      found[adapter] = { ...found[adapter], [loop]: schedule };
  }
  return found;
}

export function storeTuning(adapter: string, loop: string, schedule: string): Refusal | null {
  const refusal = store.write(`${loop}.${adapter}`, { adapter, loop, schedule });
  dispatchEvent(new Event(CHANGED_HERE));
  return refusal;
}

export function forgetTunings(): void {
  for (const id of store.ids() ?? []) store.write(id, null);
  dispatchEvent(new Event(CHANGED_HERE));
}

export function whenTuningsMayChange(listener: () => void): void {
  for (const event of [CHANGED_HERE, "storage"]) addEventListener(event, listener);
}
