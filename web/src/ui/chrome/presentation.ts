// Presentation mode: one pane at a time in large type, driven from the keyboard.

import { effect, signal } from "@preact/signals-core";
import type { Workspace } from "../workspace";

const SCALES = [1, 1.25, 1.5, 1.75, 2, 2.5, 3];
const SCROLL_PIXELS = 80;

function toggleFullScreen(): void {
  if (!document.fullscreenEnabled) return; // as on an iPhone
  const change = document.fullscreenElement
    ? document.exitFullscreen()
    : document.documentElement.requestFullscreen();
  change.catch(() => {}); // A frame may forbid it, and the presentation works without.
}

class Presentation {
  /** The pane on show, as the start of its id; null outside a presentation. */
  readonly slide = signal<string | null>(null);
  readonly scale = signal(innerWidth < 1200 ? 1.25 : 1.75);
  readonly tabs: HTMLButtonElement[];

  constructor(readonly workspace: Workspace) {
    this.tabs = [...workspace.dom.byId("slides").querySelectorAll("button")];
  }

  get slides(): string[] {
    return this.tabs.flatMap(({ hidden, dataset }) => (hidden ? [] : [dataset.slide!]));
  }

  get pane(): HTMLElement {
    return this.workspace.dom.byId(`${this.slide.peek()}-pane`);
  }

  show(next: string | undefined): void {
    const { program, threads } = this.workspace;
    if (!next || !this.slides.includes(next)) return;
    if (next === "passes" && program.view.peek().pass === undefined)
      program.changeView({ pass: "" });
    if (next === "threads" && !threads.isOpen.peek()) threads.open();
    this.slide.value = next;
    this.rest();
  }

  /** Takes the focus off whatever would use the keys for itself. */
  rest(): void {
    this.workspace.dom.frame.querySelector("main")!.focus();
  }

  enter(): void {
    this.show("source");
  }

  leave(): void {
    this.slide.value = null;
    if (document.fullscreenElement) void document.exitFullscreen();
    this.workspace.dom.byId("present").focus();
  }

  /** Through the steps of the pane, if it has any, and then on to the next pane. */
  advance(direction: 1 | -1): void {
    const stepper = this.pane.querySelector<HTMLElement>(
      `[data-step="${direction}"]:not([aria-disabled="true"])`,
    );
    if (stepper) stepper.click();
    else this.show(this.slides[this.slides.indexOf(this.slide.peek()!) + direction]);
  }

  scroll(direction: 1 | -1): void {
    for (const part of this.pane.querySelectorAll(
      ".cm-scroller, .pane-body, #table-scroller, .thread-stage",
    ))
      part.scrollBy({ top: direction * SCROLL_PIXELS });
  }

  resize(direction: 1 | -1): void {
    this.scale.value = SCALES[SCALES.indexOf(this.scale.peek()) + direction] ?? this.scale.peek();
  }
}

/** A presenter's remote sends Page Up and Page Down. */
const KEYS: Record<string, (talk: Presentation) => unknown> = {
  arrowright: (talk) => talk.advance(1),
  pagedown: (talk) => talk.advance(1),
  arrowleft: (talk) => talk.advance(-1),
  pageup: (talk) => talk.advance(-1),
  arrowdown: (talk) => talk.scroll(1),
  arrowup: (talk) => talk.scroll(-1),
  "+": (talk) => talk.resize(1),
  "=": (talk) => talk.resize(1),
  "-": (talk) => talk.resize(-1),
  r: ({ workspace }) => workspace.runner.run(),
  c: ({ workspace }) => workspace.runner.check(),
  s: ({ workspace }) => workspace.dom.byId("stop").click(),
  a({ workspace: { shaders } }) {
    shaders.isAsRun.value = !shaders.isAsRun.peek();
  },
  " "(talk) {
    talk.show("data");
    if (talk.slide.peek() === "data") talk.workspace.dom.byId("play").click();
  },
  e(talk) {
    talk.show("source");
    talk.pane.querySelector<HTMLElement>("[role=tabpanel]:not([hidden]) .cm-content")!.focus();
  },
  f: toggleFullScreen,
  escape: (talk) => talk.leave(),
};

/** A remote must go on working after a slider or a list has been clicked. */
function keepsKey(target: HTMLElement, key: string, hasShift: boolean): boolean {
  if (target.closest(".cm-editor")) return true;
  if (target.matches("select, [type=range], [type=checkbox]"))
    return key.startsWith("arrow") ? hasShift : key === " " && !target.matches("[type=range]");
  if (target.matches("input")) return !key.startsWith("page");
  return key === " " && target.closest("button") !== null;
}

function onKey(talk: Presentation, event: KeyboardEvent): void {
  const { altKey, ctrlKey, metaKey, code, defaultPrevented } = event;
  if (altKey && !ctrlKey && code === "KeyP") {
    event.preventDefault();
    if (talk.slide.peek()) talk.leave();
    else talk.enter();
  }
  if (!talk.slide.peek() || altKey || ctrlKey || metaKey) return;
  if (talk.workspace.dom.frame.querySelector(":popover-open")) return;
  const [key, target] = [event.key.toLowerCase(), event.target as HTMLElement];
  if (key === "escape" && target.closest("input, select, .cm-editor")) {
    talk.rest();
    return;
  }
  if (defaultPrevented || keepsKey(target, key, event.shiftKey)) return;
  const numbered = talk.tabs.find(({ ariaKeyShortcuts }) => ariaKeyShortcuts === key);
  if (!numbered && !Object.hasOwn(KEYS, key)) return;
  event.preventDefault();
  if (numbered) talk.show(numbered.dataset.slide);
  else KEYS[key](talk);
}

/** After a run, the audience wants to see what came of it. */
function followRuns(talk: Presentation): void {
  const { activity, report } = talk.workspace.runner;
  let wasCalling = false;
  activity.subscribe((now) => {
    const ended = wasCalling && !now ? report.peek() : null;
    wasCalling = now === "calling";
    if (!ended || !talk.slide.peek() || ended.ending === "stopped") return;
    const isSilent = ended.outcome?.ok && !ended.outcome.stdout && !ended.outcome.findings;
    queueMicrotask(() => talk.show(isSilent && talk.slides.includes("data") ? "data" : "results"));
  });
}

export function setUpPresentation(workspace: Workspace): void {
  const { dom, threads } = workspace;
  const talk = new Presentation(workspace);
  const { slide, scale, tabs } = talk;
  dom.onClick("present", () => talk.enter());
  dom.onClick("leave", () => talk.leave());
  addEventListener("keydown", (event) => onKey(talk, event));
  followRuns(talk);
  threads.isOpen.subscribe((open) => {
    if (slide.peek() && open !== (slide.peek() === "threads"))
      talk.show(open ? "threads" : "results");
  });
  for (const tab of tabs) tab.onclick = () => talk.show(tab.dataset.slide);

  const data = dom.byId("data-pane");
  new MutationObserver(() => {
    tabs.find(({ dataset }) => dataset.slide === "data")!.hidden = data.hidden;
    if (data.hidden && slide.peek() === "data") talk.show("results");
  }).observe(data, { attributeFilter: ["hidden"] });

  effect(() => {
    dom.frame.classList.toggle("presenting", slide.value !== null);
    dom.frame.style.setProperty("--scale", String(scale.value));
    for (const tab of tabs) {
      const isShown = tab.dataset.slide === slide.value;
      tab.ariaPressed = String(isShown);
      dom.byId(`${tab.dataset.slide}-pane`).classList.toggle("on-show", isShown);
    }
  });
  if (new URLSearchParams(location.search).has("present")) talk.enter();
}
