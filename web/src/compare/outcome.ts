// Shows a comparison: the verdicts, the times, and the difference between two shaders.

import { DiffView } from "../editor/diff-view";
import { diffRows } from "../editor/stage-diff";
import { wgsl } from "../editor/wgsl";
import { el } from "../ui/dom";
import { count } from "../ui/format";
import { differenceFigure } from "../ui/results/differences";
import type { Comparison, Row } from "./protocol";

function bar({ timing }: Row, longest: number): HTMLElement {
  const span = (className: string, from: number, to: number) => {
    const element = el("span", { className });
    element.style.left = `${(100 * from) / longest}%`;
    element.style.width = `${(100 * (to - from)) / longest}%`;
    return element;
  };
  const parts = timing
    ? [span("median", 0, timing.median), span("range", timing.low, timing.high)]
    : [];
  return el("div", { className: "bar" }, ...parts);
}

function timesTable(rows: Row[]): HTMLElement {
  const longest = Math.max(...rows.map(({ timing }) => timing?.high ?? 0));
  const row = (each: Row) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, el("code", {}, each.name)),
      el("td", { className: "chart" }, bar(each, longest)),
      el("td", { className: "time" }, each.time, el("span", { className: "aside" }, each.spread)),
      el(
        "td",
        { className: "change" },
        each.speed,
        each.answer && el("span", { className: `aside ${each.answer}` }, `answer: ${each.answer}`),
      ),
    );
  return el("table", { ariaLabel: "GPU time" }, el("tbody", {}, ...rows.map(row)));
}

export class OutcomeView {
  readonly findings = el("div", { className: "pane-body findings", tabIndex: 0 });
  readonly shaders: HTMLElement;
  readonly #step = el("select", { ariaLabel: "Shaders to compare", hidden: true });
  readonly #tally = el("span", { className: "aside end" });
  readonly #diff: DiffView;

  constructor() {
    const parent = el("div", { className: "editor" });
    const head = el(
      "div",
      { className: "pane-head" },
      el("h3", {}, "WGSL"),
      this.#step,
      this.#tally,
    );
    this.shaders = el("section", { className: "pane shaders" }, head, parent);
    this.#diff = new DiffView(parent, "Difference between the shaders", () => {});
  }

  show(comparison: Comparison): void {
    const { agrees, headline, details, speed, method, usedInputs, rows, pictures } = comparison;
    const wrong = rows.find(({ answer }) => answer === "differs");
    const inputs = usedInputs ? "the playground's inputs" : `${rows[0].name}'s default inputs`;
    const figures = pictures.map((each) => differenceFigure(each, wrong!.name, rows[0].name));
    this.findings.replaceChildren(
      el(
        "div",
        { className: agrees ? "answers agree" : "answers" },
        el("strong", {}, headline),
        ...details.map((detail) => el("p", {}, detail)),
        el("p", { className: "aside" }, `They ran on ${inputs}.`),
      ),
      el("div", { className: "differences" }, ...figures),
      el(
        "div",
        { className: "times" },
        el("strong", {}, speed),
        (method || rows.length > 2) && timesTable(rows),
        el("p", { className: "aside" }, method),
      ),
    );
    this.findings.scrollTo(0, 0);

    const pairs = [[rows[0], rows.at(-1)!]];
    if (rows.length > 2) pairs.push(...rows.slice(1).map((row, at) => [rows[at], row]));
    this.#step.replaceChildren(...pairs.map(([a, b]) => el("option", {}, `${a.name} → ${b.name}`)));
    this.#step.hidden = pairs.length === 1;
    this.#step.onchange = () => this.#showShaders(pairs[this.#step.selectedIndex]);
    this.#showShaders(pairs[0]);
  }

  #showShaders([before, after]: Row[]): void {
    const rows = diffRows({ text: before.wgsl, origins: [] }, { text: after.wgsl, origins: [] });
    const lines = (wanted: string) => rows.filter(({ change }) => change === wanted).length;
    const [removed, added] = [lines("removed"), lines("added")];
    this.#tally.textContent =
      removed + added > 0
        ? `${count(added, "line")} added, ${removed} removed`
        : "The WGSL is the same.";
    this.#diff.show(rows, wgsl);
  }
}
