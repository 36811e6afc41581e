// Binding arguments: the menu of each field, and the offer to feed results back.

import { computed } from "@preact/signals-core";
import { resultOf } from "../../../../py/kernelpad/display/live.js";
import type { Entry } from "../../protocol";
import { el } from "../dom";
import { count } from "../format";
import { UNBOUND } from "../state/forms";
import type { Program } from "../state/program";
import { amended } from "../state/settings";
import type { Workspace } from "../workspace";

const MEANINGS: Record<string, string> = {
  time: "Seconds of Play since Reset",
  frame: "Calls since Reset",
  "pointer.x": "0 to 1, across the picture",
  "pointer.y": "0 to 1, down the picture",
  "pointer.dx": "Movement across since the last call",
  "pointer.dy": "Movement down since the last call",
  "pointer.down": "Whether the pointer is pressed",
};
const MOST_NAMED = 3;

/** `sources` is by position. */
function rebind(program: Program, sources: Map<number, string>): void {
  const forms = amended(program.settings.peek(), program.entry.peek(), ({ fields }) => ({
    fields: fields.map((field, at) => {
      const source = sources.get(at) ?? field.bind;
      return { ...field, bind: source === (field.declaredBind ?? UNBOUND) ? undefined : source };
    }),
  }));
  program.changeSettings({ forms });
}

function meaningOf({ resultNames }: Entry, source: string): string {
  const result = resultOf(source);
  return result === null ? MEANINGS[source] : `The last call's ${resultNames[result] ?? "result"}`;
}

/** Adds the menu to the heading of `field`. Gives what brings it up to date. */
export function addBindMenu(
  { dom, program }: Workspace,
  field: HTMLElement,
  entry: Entry,
  position: number,
): () => void {
  const { name, sources } = entry.parameters[position];
  if (sources.length === 0) return () => {};
  const select = el(
    "select",
    { ariaLabel: `Bind ${name} to` },
    new Option("Not bound", UNBOUND),
    ...sources.map((source) => new Option(`${source}: ${meaningOf(entry, source)}`, source)),
  );
  select.onchange = () => rebind(program, new Map([[position, select.value]]));
  const [label, meaning] = [el("code", { ariaHidden: "true" }), el("p", { className: "meaning" })];
  const menu = el("span", { className: "bind" }, dom.icon("link"), label, select);
  field.firstElementChild!.append(menu);
  field.append(meaning);
  return () => {
    const source: string | undefined = program.binds.peek()[position];
    select.value = source ?? UNBOUND;
    select.title = source ? meaningOf(entry, source) : "Bind to a result, the clock or the pointer";
    label.textContent = source ?? "";
    meaning.textContent = MEANINGS[source] ?? "";
    field.classList.toggle("fed", resultOf(source) !== null);
    field.classList.toggle("live", source in MEANINGS);
  };
}

export function setUpOffer({ dom, program }: Workspace): void {
  const { entry, binds } = program;
  const parameters = computed(() => entry.value?.parameters ?? []);
  const positions = (test: (at: number) => unknown) => [...parameters.value.keys()].filter(test);
  const fed = computed(() => positions((at) => resultOf(binds.value[at]) !== null));
  const offered = computed(() => positions((at) => parameters.value[at].offer && !binds.value[at]));
  const named = (all: number[]) =>
    all.length > MOST_NAMED
      ? count(all.length, "argument")
      : new Intl.ListFormat("en").format(all.map((at) => parameters.value[at].name));

  dom.bindShown(
    "feedback",
    () => parameters.value.some(({ offer }) => offer) && fed.value.length + offered.value.length,
  );
  dom.bindText("feedback-text", () =>
    fed.value.length > 0
      ? `Each call's results go into ${named(fed.value)}.`
      : `Step and Play can pass results on to ${named(offered.value)}.`,
  );
  dom.bindText("feed-back", () => (fed.value.length > 0 ? "Unbind" : "Feed results back"));
  dom.onClick("feed-back", () => {
    const changes = fed.value.length
      ? fed.value.map((at) => [at, UNBOUND] as const)
      : offered.value.map((at) => [at, parameters.value[at].offer!] as const);
    rebind(program, new Map(changes));
  });
}
