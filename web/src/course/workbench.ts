// The editor, its Check button, and the verdict. Lessons and the teacher's form both work on it.

import { batch, effect, signal } from "@preact/signals-core";
import { Stopped } from "../client";
import { SourceEditor } from "../editor/source-editor";
import { encodeLink } from "../link";
import { bindEnabled, bindShown, bindText, byId, notices, onClick, reportFailure } from "../page";
import { el } from "../ui/dom";
import { messageOf } from "../ui/format";
import { diagnosticItem, onlyNew } from "../ui/results/diagnostics";
import { compilerKnowledge } from "../ui/state/knowledge";
import { marksView } from "./marks-view";
import type { Marks, Standard } from "./protocol";
import { client, compiled, loading, marked, source, startFailure, tab } from "./state";
import { pointAtSource, setUpTabs } from "./tabs";

/** Whoever has put a text on the workbench. */
export interface Owner {
  standard(): Standard;
  onEdit(text: string): void;
  onPass?(): void;
  /** Where to go after a pass. */
  next?: { label: string; href: string };
}

let editor: SourceEditor;
let owner: Owner | null = null;
const checks = signal(0);
/** Why the last check gave no marks. */
const failure = signal("");

export function openText(text: string, newOwner: Owner): void {
  if (checks.peek() > 0) void client.stop();
  owner = newOwner;
  editor.load(text);
  batch(() => {
    source.value = text;
    compiled.value = marked.value = null;
    failure.value = "";
    tab.value = "result";
  });
}

/** Gives `null` if it was stopped or could not be marked, which the Result tab then says. */
export async function mark(standard: Standard, text: string): Promise<Marks | null> {
  const asker = owner;
  checks.value++;
  failure.value = "";
  try {
    return (await client.mark({ exercise: standard, source: text })) as Marks;
  } catch (error) {
    if (owner !== asker) return null;
    marked.value = null;
    tab.value = "result";
    failure.value =
      error instanceof Stopped ? "Stopped. Is there a loop that never ends?" : messageOf(error);
    return null;
  } finally {
    checks.value--;
  }
}

async function check(): Promise<void> {
  if (!owner || checks.peek() > 0 || byId("workbench").hidden) return;
  const [asker, text, standard] = [owner, source.peek(), owner.standard()];
  const marks = await mark(standard, text);
  if (marks?.passed) asker.onPass?.();
  if (!marks || owner !== asker) return;
  batch(() => {
    marked.value = { source: text, standard, marks };
    tab.value = "result";
  });
  byId("result").scrollTo(0, 0);
  byId("verdict").scrollIntoView({ block: "nearest" });
}

async function compile(text: string): Promise<void> {
  try {
    const result = await client.compile({ source: text });
    if (result && text === source.peek()) compiled.value = { source: text, result };
  } catch (error) {
    if (error instanceof Stopped) return text === source.peek() ? compile(text) : undefined;
    failure.value = messageOf(error);
  }
}

function showProblems(): void {
  if (compiled.value?.source !== source.value) {
    if (!compiled.value) byId("problems").replaceChildren();
    return;
  }
  const { diagnostics, explanations } = compiled.value.result;
  const faults = marked.value?.source === source.value ? marked.value.marks.diagnostics : [];
  queueMicrotask(() => {
    editor.mark(onlyNew([...diagnostics, ...faults]));
    editor.explain(explanations);
  });
  const shown = source.value.trim() === "" ? [] : diagnostics;
  byId("problems").replaceChildren(...shown.map((each) => diagnosticItem(each, editor, notices)));
}

function showMarks(): void {
  const marks = marked.value?.marks;
  const next = marks?.passed && owner?.next;
  byId("verdict").replaceChildren(
    ...(marks ? [el("strong", {}, marks.passed ? "Passed" : "Not yet")] : []),
    ...(next ? [el("a", { className: "button primary", href: next.href }, next.label)] : []),
  );
  byId("verdict").dataset.passed = String(marks?.passed ?? "");
  byId("marks").replaceChildren(...(marks ? marksView(marks, (line) => editor.goTo(line, 1)) : []));
}

function status(): string {
  if (loading.value) return loading.value.part !== "compiler" ? "" : "Starting the compiler…";
  return checks.value > 0 ? "Checking…" : "";
}

function state(): string {
  if (checks.value > 0) return "running";
  if (failure.value || startFailure.value) return "error";
  if (marked.value) return "done";
  return compiled.value ? "ready" : "loading";
}

async function openInPlayground(): Promise<void> {
  const { entry, grid, block } = owner?.standard() ?? {};
  const { entries = [], defaultEntry } = compiled.peek()?.result ?? {};
  // The marker starts %out as zeros, where the playground would choose noise.
  const inputs = entries
    .find(({ name }) => name === (entry ?? defaultEntry))
    ?.parameters.map(({ name, kind }) =>
      name === "out" && kind === "array" ? { preset: "zeros" as const } : null,
    );
  open(`./${await encodeLink({ source: source.peek(), entry, inputs, grid, block })}`, "_blank");
}

export function setUpWorkbench(): void {
  editor = new SourceEditor({
    parent: byId("source-editor"),
    knowledge: compilerKnowledge(client),
    onEdit(text) {
      source.value = text;
      owner?.onEdit(text);
    },
    onPoint: pointAtSource,
  });
  setUpTabs(editor);

  effect(() => {
    if (compiled.value?.source !== source.value && owner) void compile(source.value);
  });
  effect(showProblems);
  effect(showMarks);
  effect(() => {
    document.body.dataset.state = state();
  });
  bindText("status", status);
  bindText("check-failure", () => startFailure.value ?? failure.value);
  bindShown("unchecked", () => !marked.value && !failure.value && !startFailure.value);
  bindShown("edited", () => marked.value && marked.value.source !== source.value);
  bindShown("stop", () => checks.value > 0);
  bindEnabled("check", () => checks.value === 0);

  onClick("check", check);
  onClick("stop", () => client.stop());
  onClick("to-playground", () => openInPlayground().catch(reportFailure("It did not open.")));
  addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    void check();
  });
}
