// The page's machinery without its interface, as globals for tests to drive.

import * as views from "../../py/kernelpad/display/style.js";
import { Client, type Events } from "../../web/src/client";
import * as links from "../../web/src/link";
import { registerOffline } from "../../web/src/offline";
import { Executor } from "../../web/src/worker/executor";
import { Gpu } from "../../web/src/worker/gpu";
import { installNumpy, installPart, startPyodide } from "../../web/src/worker/loader";
import { connectPort } from "../../web/src/worker/port";

const EVENTS = [
  "loading",
  "ready",
  "gpu",
  "progress",
  "frame",
  "lost",
  "failed",
  "restart",
] as const;

/** Sets `client`, and `events`: the details of its events so far, by name. */
function startClient(): void {
  const client = new Client();
  client.attachCanvases([document.querySelector("canvas")!]);
  const events: Record<string, Events[keyof Events][]> = {};
  for (const name of EVENTS) {
    events[name] = [];
    client.on(name, (detail) => events[name].push(detail));
  }
  Object.assign(globalThis, { client, events });
}

/** Sets `pyodide`: the worker's Python on this thread, with the GPU as its global `connect_port`. */
async function startPython(): Promise<void> {
  const gpu = new Gpu();
  const pyodide = await startPyodide();
  await installNumpy(pyodide);
  await installPart(pyodide, "readers");
  pyodide.globals.set("connect_port", () => connectPort(gpu));
  Object.assign(globalThis, { pyodide, gpu });
}

Object.assign(globalThis, {
  ...links,
  ...views,
  Executor,
  registerOffline,
  startClient,
  startPython,
});
