// Keeps the thread view on the program as it is edited. Loaded when it is first opened.

import { effect } from "@preact/signals-core";
import type { SourceEditor } from "../../editor/source-editor";
import { ThreadView } from "../../threads/thread-view";
import { messageOf } from "../format";
import type { Workspace } from "../workspace";

/** A trace runs the whole program, so it waits for a pause in typing or dragging. */
const PAUSE_MS = 200;

export function setUpThreadsPane(workspace: Workspace, editor: SourceEditor): void {
  const { dom, session, pointer, threads } = workspace;
  const { source, current, entry, settings } = workspace.program;
  const { client } = workspace.backend;
  /** The text that the view's line numbers are of. */
  let traced: string | null = null;
  const isCurrent = () => traced === source.peek();
  const view = new ThreadView(dom.byId("threads"), {
    toolbar: dom.byId("threads-toolbar"),
    onLines: (lines, settled) => pointer.point("threads", isCurrent() ? lines : [], settled),
    onValues: (byLine) => queueMicrotask(() => editor.annotate(isCurrent() ? byLine : new Map())),
    onLaunch(index) {
      threads.launch.value = index;
    },
  });
  const badge = (text: string) =>
    Object.assign(dom.byId("threads-state"), { textContent: text, hidden: !text });

  function say(message: string): void {
    traced = null;
    badge("");
    view.say(message);
  }

  async function trace([setup, blobs]: ReturnType<typeof session.requestFor>, launch?: number) {
    const found = await client.trace({ ...setup, launch }, blobs);
    if (!found || !threads.isOpen.peek()) return;
    if (!found.trace && launch !== undefined) {
      threads.launch.value = undefined; // An edit has taken that launch away, or made it too large.
      return;
    }
    traced = setup.source;
    badge("");
    view.show(found);
  }

  effect(() => {
    if (!threads.isOpen.value) {
      if (isCurrent()) pointer.point("threads", [], false);
      return say("");
    }
    if (traced === null) view.say("Running the program on the CPU…");
    else badge(current.value?.ok === false ? "From before your edit" : "Updating…");
    if (!current.value?.ok) {
      if (current.value && traced === null) say("Threads appear once the source compiles.");
      return;
    }
    const request = session.requestFor(source.value, entry.value, settings.value);
    const launch = threads.launch.value;
    const start = () => trace(request, launch).catch((error) => say(messageOf(error)));
    const timer = setTimeout(start, traced === null ? 0 : PAUSE_MS);
    return () => {
      clearTimeout(timer);
      client.endTrace().catch(() => {});
    };
  });
}
