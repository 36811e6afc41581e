// The results as a table, on the page and in Markdown.

import { el } from "../ui/dom";
import { failureOf, number, type Results, ratio } from "./results";

const COLUMNS = ["Program", "Size", "Unit", "GPU", "NumPy", "vs NumPy", "vs copy", "Error"];
const WORD_COLUMNS = 3;

const BROWSERS = { Edge: "Edg", Firefox: "Firefox", Chrome: "Chrome", Safari: "Version" };
const SYSTEMS = { Android: "Android", iOS: "iPhone|iPad", macOS: "Mac", Windows: "Windows" };

function rows({ series }: Results): string[][] {
  return series.flatMap(({ title, unit, sizes, points }) =>
    points.map(({ rate, numpy, copy, error }, at) => [
      title,
      sizes[at],
      unit,
      number(rate),
      numpy ? number(numpy) : "",
      numpy ? ratio(rate, numpy) : "",
      copy ? ratio(rate, copy) : "",
      error ? error.toExponential(0) : `${error ?? ""}`,
    ]),
  );
}

export function machine({ adapter, isSoftware }: Results): string {
  const agent = navigator.userAgent;
  const browsers = Object.entries(BROWSERS).flatMap(([name, token]) => {
    const version = new RegExp(`${token}/(\\d+)`).exec(agent)?.[1];
    return version ? [`${name} ${version}`] : [];
  });
  const systems = Object.entries({ ...SYSTEMS, ChromeOS: "CrOS", Linux: "Linux" });
  const system = systems.find(([, pattern]) => new RegExp(pattern).test(agent))?.[0];
  const browser = browsers.length && system ? `${browsers[0]} on ${system}` : agent;
  return `${adapter}${isSoftware ? " (software)" : ""}, ${browser}`;
}

export function table(results: Results): HTMLElement[] {
  const head = el("tr", {}, ...COLUMNS.map((name) => el("th", { scope: "col" }, name)));
  const body = rows(results).map(([title, ...cells], at, all) =>
    el(
      "tr",
      { className: title === all[at - 1]?.[0] ? "continued" : "" },
      el("th", { scope: "row" }, title),
      ...cells.map((cell) => el("td", {}, cell)),
    ),
  );
  return [el("thead", {}, head), el("tbody", {}, ...body)];
}

export function markdown(results: Results): string {
  const rule = COLUMNS.map((_, at) => (at < WORD_COLUMNS ? "---" : "--:"));
  const lines = [COLUMNS, rule, ...rows(results)].map((cells) => `| ${cells.join(" | ")} |`);
  const failures = results.series.filter(failureOf).map((s) => `${s.title}. ${failureOf(s)}`);
  const unfinished = results.series.some(({ end }) => !end) ? ["The run did not finish."] : [];
  const title = `Kernelpad ${document.body.dataset.version} benchmark: ${machine(results)}`;
  return `${[title, lines.join("\n"), ...failures, ...unfinished].join("\n\n")}\n`;
}
