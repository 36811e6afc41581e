// Whether the thread view is open, and on which launch.

import { batch, signal } from "@preact/signals-core";

export class Threads {
  readonly isOpen = signal(false);
  /** Without one, the view takes the first launch with a fault, else the first that it can draw. */
  readonly launch = signal<number | undefined>(undefined);

  open(launch?: number): void {
    batch(() => {
      this.launch.value = launch;
      this.isOpen.value = true;
    });
  }

  close(): void {
    batch(() => {
      this.isOpen.value = false;
      this.launch.value = undefined;
    });
  }
}
