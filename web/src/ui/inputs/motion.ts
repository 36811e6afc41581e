// What Step and Play have besides the form: the pointer going in, and charts of what comes out.

import { computed, effect } from "@preact/signals-core";
import { History } from "../../../../py/kernelpad/display/history.js";
import { followPointer, isPointer } from "../../../../py/kernelpad/display/live.js";
import type { Workspace } from "../workspace";

function setUpStirring({ dom, program, backend }: Workspace): void {
  const isBound = computed(() => Object.values(program.binds.value).some(isPointer));
  const [plot, paints] = [dom.byId("plot"), dom.byId<HTMLInputElement>("brush-on")];
  const mark = () => plot.toggleAttribute("data-stirred", isBound.peek() && !paints.checked);
  paints.addEventListener("change", mark);
  isBound.subscribe((stirs) => {
    paints.checked = !stirs;
    mark();
  });
  followPointer(
    plot,
    () => isBound.peek(),
    // If the worker is gone, the next call reports it.
    (move) => void backend.client.point(move).catch(() => {}),
  );
}

function setUpHistory({ dom, session }: Workspace): void {
  const history = new History(dom.byId("history"));
  let calls = 0;
  effect(() => {
    const held = session.held.value;
    if (!held?.numbers) history.clear();
    else if (held.calls !== calls) history.add(held.numbers);
    calls = held?.calls ?? 0;
  });
}

export function setUpMotion(workspace: Workspace): void {
  setUpStirring(workspace);
  setUpHistory(workspace);
}
