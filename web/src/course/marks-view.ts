// Shows an answer's marks: what is wrong, then the numbers, then what is right.

import { icon } from "../page";
import { el } from "../ui/dom";
import { dimensions, product } from "../ui/format";
import type { Goal, Marks, Value } from "./protocol";

type GoTo = (line: number) => void;

function goalItem({ label, met, advice, line }: Goal, goTo: GoTo): HTMLElement {
  const place =
    line && el("button", { className: "link", onclick: () => goTo(line) }, `line ${line}`);
  return el(
    "li",
    { className: met ? "goal met" : "goal unmet" },
    el("span", { role: "img", ariaLabel: met ? "Met" : "Not met" }, icon(met ? "tick" : "close")),
    el("span", {}, el("span", { className: "label" }, label), " ", place || null),
    !met && el("p", {}, advice),
  );
}

/** One state of a value: as it was given, as it should end, or as the answer left it. */
interface Version {
  value: Value;
  kind: "given" | "expected" | "yours";
  rows: string[][];
}

function versionsOf(value: Value): Version[] {
  const all = [
    { value, kind: "given", rows: value.given },
    { value, kind: "expected", rows: value.expected },
    { value, kind: "yours", rows: value.actual },
  ];
  return all.filter((version): version is Version => version.rows !== null);
}

function title({ value: { name, shape, start, wrong }, kind }: Version): (Node | string)[] {
  const isPart = wrong.flat().length < product(shape);
  const part = isPart ? ` (part of ${dimensions(shape)}, from [${start.join(", ")}])` : "";
  return [el("code", {}, name), ` ${kind}${part}`];
}

function cells({ value, kind, rows }: Version, row: number): HTMLElement[] {
  return (rows[row] ?? []).map((text, column) => {
    if (kind === "given" || !value.wrong[row][column]) return el("td", {}, text);
    return el("td", { className: kind }, kind === "yours" ? el("mark", {}, text) : text);
  });
}

function columnHeads(first: number, count: number): HTMLElement {
  const head = (_: unknown, at: number) => el("th", { scope: "col" }, String(first + at));
  return el("tr", {}, el("td"), ...Array.from({ length: count }, head));
}

const firstColumn = ({ start }: Value) => start.at(-1) ?? 0;

/** Lists stand one above the other, so that an element's inputs are in its own column. */
function listTable(lists: Value[]): HTMLElement {
  const versions = lists.flatMap(versionsOf);
  const widest = Math.max(...versions.map(({ rows }) => rows[0]?.length ?? 0));
  const row = (version: Version) =>
    el("tr", {}, el("th", { scope: "row" }, ...title(version)), ...cells(version, 0));
  const heads = widest > 1 && columnHeads(firstColumn(lists[0]), widest);
  return el("table", { className: "lists" }, heads, ...versions.map(row));
}

function matrixTable(version: Version): HTMLElement {
  const { value, rows } = version;
  const row = (_: unknown, at: number) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, String(value.start.at(-2)! + at)),
      ...cells(version, at),
    );
  return el(
    "table",
    {},
    el("caption", {}, ...title(version)),
    columnHeads(firstColumn(value), rows[0]?.length ?? 0),
    ...rows.map(row),
  );
}

function tables(values: Value[]): HTMLElement[] {
  const [inputs, results] = [values.filter((v) => !v.expected), values.filter((v) => v.expected)];
  const isList = ({ shape }: Value) => shape.length < 2;
  const matrices = (chosen: Value[]) =>
    chosen
      .filter((value) => !isList(value))
      .flatMap(versionsOf)
      .map(matrixTable);
  const lists = Map.groupBy([...inputs, ...results].filter(isList), firstColumn);
  return [...matrices(results), ...[...lists.values()].map(listTable), ...matrices(inputs)];
}

export function marksView({ goals, values }: Marks, goTo: GoTo): HTMLElement[] {
  const list = (met: boolean) =>
    el(
      "ul",
      { className: "goals" },
      ...goals.filter((goal) => goal.met === met).map((goal) => goalItem(goal, goTo)),
    );
  const numbers = el(
    "div",
    { className: "values", tabIndex: 0, role: "group", ariaLabel: "Inputs and results" },
    ...tables(values),
  );
  // Where the numbers are right, the limits are the news.
  const differs = values.some(({ wrong }) => wrong.flat().includes(true));
  const parts = differs ? [list(false), numbers, list(true)] : [list(false), list(true), numbers];
  return parts.filter((part) => part.hasChildNodes());
}
