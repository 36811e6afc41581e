// The thread view: one launch's threads beside its buffers. It needs only `styles/threads.css`.

import { el, focusIn } from "../ui/dom";
import { count, product } from "../ui/format";
import { detailsOf, linesOf, valuesByLine } from "./details";
import { Diagram } from "./diagram";
import { intervalName, launchSize } from "./names";
import { type Scene, type Selection, select } from "./scene";
import type { Launch, Traced } from "./trace";

export interface ThreadViewOptions {
  /** The source lines that the user points at. `settled` asks for them to be scrolled to. */
  onLines(lines: number[], settled: boolean): void;
  /** The selected thread's values, by source line. */
  onValues?(byLine: Map<number, string>): void;
  /** Asks for another launch to be shown. Without it there is no choice. */
  onLaunch?(index: number): void;
  /** Where the controls go, if not above the diagram. */
  toolbar?: HTMLElement;
}

/** As the reference has it. */
const MOST_THREADS = 4096;

const threadsIn = ({ grid, block }: Launch) => product(grid) * product(block);

function whyNoTrace({ launches }: Traced): string {
  if (launches.length === 0) return "This program launches no kernel and has no parallel loop.";
  const [smallest] = launches.toSorted((a, b) => threadsIn(a) - threadsIn(b));
  return (
    `The ${launches.length > 1 ? "smallest " : ""}launch, on line ${smallest.line}, has ` +
    `${count(threadsIn(smallest), "thread")}, and this view draws up to ` +
    `${MOST_THREADS.toLocaleString("en")}. Make its arrays or its grid smaller.`
  );
}

export class ThreadView {
  readonly #launches = el("select", { ariaLabel: "Launch", hidden: true });
  readonly #intervals = el("select", { ariaLabel: "Part of the launch" });
  readonly #steps = [this.#stepButton(-1, "Previous barrier"), this.#stepButton(1, "Next barrier")];
  readonly #stepper = el("div", { className: "controls" }, ...this.#steps, this.#intervals);
  readonly #controls = el("div", { className: "thread-controls" }, this.#launches, this.#stepper);
  readonly #stage = el("div", { className: "thread-stage" });
  readonly #details = el("div", {
    className: "thread-details",
    role: "group",
    ariaLabel: "Details",
    tabIndex: -1,
  });
  readonly #body = el("div", { className: "thread-body" }, this.#stage, this.#details);
  readonly #message = el("p", { className: "empty", role: "status" });
  #diagram: Diagram | null = null;
  #scene: Scene | null = null;

  constructor(
    parent: HTMLElement,
    private readonly options: ThreadViewOptions,
  ) {
    const key = (kind: string) => el("span", { className: `access ${kind}` }, kind);
    this.#controls.append(el("span", { className: "thread-key" }, key("read"), " ", key("write")));
    const root = el("div", { className: "thread-view" }, this.#message, this.#body);
    if (options.toolbar) options.toolbar.append(this.#controls);
    else root.prepend(this.#controls);
    parent.append(root);

    this.#launches.onchange = () => options.onLaunch?.(Number(this.#launches.value));
    this.#intervals.onchange = () => this.#goTo(this.#intervals.selectedIndex);
    root.onkeydown = (event) => {
      if (event.key !== "Escape" || !this.#scene || this.#scene.selection.of === "launch") return;
      event.preventDefault();
      this.#pick({ of: "launch" });
    };
    new ResizeObserver(() => this.#diagram?.fit()).observe(root);
    this.say("");
  }

  /** Shows a sentence in place of any launch. */
  say(message: string): void {
    this.#message.textContent = message;
    this.#body.hidden = this.#controls.hidden = true;
    this.#scene = this.#diagram = null;
    this.#stage.replaceChildren();
    this.options.onValues?.(new Map());
  }

  show(traced: Traced): void {
    const [{ trace }, before] = [traced, this.#scene];
    if (!trace) {
      this.say(whyNoTrace(traced));
      return;
    }
    if (trace.threads.length === 0) {
      this.say(`The launch on line ${trace.line} has no threads.`);
      this.#listLaunches(traced);
      this.#controls.hidden = false;
      this.#stepper.hidden = true;
      return;
    }
    this.#message.textContent = trace.truncated
      ? "This launch does too much to record, so only its beginning is here."
      : "";
    this.#body.hidden = this.#controls.hidden = false;
    this.#listLaunches(traced);
    this.#stepper.hidden = trace.intervals < 2;
    this.#intervals.replaceChildren(
      new Option("Whole launch"),
      ...Array.from({ length: trace.intervals }, (_, at) => new Option(intervalName(trace, at))),
    );
    this.#diagram = new Diagram(trace, (selection) => this.#pick(selection));
    this.#stage.replaceChildren(this.#diagram.element);
    this.#details.scrollTop = 0;

    // An edit keeps the thread that was picked, unless there is now a fault to show.
    const kept = before?.selection;
    const [fault] = trace.faults;
    this.#scene = { trace, selection: { of: "launch" }, block: 0, interval: null };
    if (fault) this.#pick({ of: "fault", fault });
    else if (kept?.of === "thread" && kept.thread < trace.threads.length) this.#pick(kept);
    else this.#render(this.#scene);
    this.#diagram.fit();
    this.#diagram.reveal();
  }

  #listLaunches({ launches, trace }: Traced): void {
    this.#launches.hidden = launches.length < 2 || !this.options.onLaunch;
    this.#launches.replaceChildren(
      ...launches.map((launch) => {
        const { index, name, line, traceable } = launch;
        const size = traceable ? launchSize(launch) : "too many threads to draw";
        return el(
          "option",
          { value: String(index), selected: index === trace?.index, disabled: !traceable },
          `${index + 1}. ${name}, line ${line} · ${size}`,
        );
      }),
    );
  }

  #stepButton(direction: -1 | 1, label: string): HTMLElement {
    const button = el("button", { className: "icon-button", ariaLabel: label, title: label });
    button.dataset.step = String(direction);
    button.onclick = () =>
      button.ariaDisabled === "true" || this.#goTo(this.#intervals.selectedIndex + direction);
    return button;
  }

  /** Position 0 is the whole launch. */
  #goTo(position: number): void {
    if (this.#scene) this.#render({ ...this.#scene, interval: position > 0 ? position - 1 : null });
  }

  #pick(selection: Selection): void {
    if (!this.#scene) return;
    // Another thread's story stays at the same step, for comparing the two.
    const staysPut = selection.of === "site" || selection.of === this.#scene.selection.of;
    if (!staysPut) this.#details.scrollTop = 0;
    this.#render(select(this.#scene, selection));
    if (selection.of === "fault") this.options.onLines(linesOf(selection.fault), true);
    if (selection.of === "fault" || selection.of === "site") this.#diagram?.reveal();
  }

  #render(scene: Scene): void {
    this.#scene = scene;
    this.#diagram?.paint(scene);
    const position = (scene.interval ?? -1) + 1;
    this.#intervals.selectedIndex = position;
    const last = scene.trace.intervals > 1 ? scene.trace.intervals : 0;
    this.#steps[0].ariaDisabled = String(position === 0);
    this.#steps[1].ariaDisabled = String(position >= last);

    const hadFocus = focusIn(this.#details);
    const { onLines } = this.options;
    this.#details.replaceChildren(
      ...detailsOf(scene, { onLines, pick: (selection) => this.#pick(selection) }),
    );
    const current = this.#details.querySelector<HTMLElement>("[aria-current]");
    if (hadFocus) (current ?? this.#details).focus();
    this.options.onValues?.(valuesByLine(scene));
  }
}
