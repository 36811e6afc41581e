// The editor, its Check button, and the verdict. Lessons and the teacher's form both work on it.

import { batch, computed, effect, signal } from "@preact/signals-core";
import { Stopped } from "../client";
import { SourceEditor } from "../editor/source-editor";
import { encodeLink, type Shared } from "../link";
import { bindEnabled, bindShown, bindText, byId, notices, onClick, reportFailure } from "../page";
import { el } from "../ui/dom";
import { messageOf } from "../ui/format";
import { diagnosticItem, onlyNew } from "../ui/results/diagnostics";
import { compilerKnowledge } from "../ui/state/knowledge";
import { marksView } from "./marks-view";
import type { PassDesk } from "./pass-desk";
import { playgroundInputs } from "./playground-inputs";
import type { Marks, PassTask, Standard } from "./protocol";
import {
  type Check,
  client,
  compiled,
  loading,
  marked,
  passTask,
  source,
  startFailure,
  tab,
} from "./state";
import { pointAtSource, setUpTabs } from "./tabs";

/** Whoever has put a text on the workbench. */
export interface Owner {
  standard(): Standard;
  pass?: PassTask;
  onEdit(text: string): void;
  onPass?(text: string): void;
  /** Where to go after a pass. */
  next?: { label: string; href: string };
}

let editor: SourceEditor;
let owner: Owner | null = null;
const checks = signal(0);
/** Why the last check gave no marks. */
const failure = signal("");
const desk = signal<PassDesk | null>(null);
let deskArriving: Promise<PassDesk> | undefined;

function edited(text: string): void {
  source.value = text;
  owner?.onEdit(text);
}

function stop(): void {
  desk.peek()?.stop();
  void client.stop();
}

async function openPython(text: string, task: PassTask, asker: Owner): Promise<void> {
  deskArriving ??= import("./pass-desk").then(({ PassDesk }) => PassDesk.load(edited));
  const arrived = desk.peek() ?? (await deskArriving);
  if (owner === asker) arrived.open(text, task);
  desk.value = arrived;
}

export function openText(text: string, newOwner: Owner): void {
  if (checks.peek() > 0) stop();
  owner = newOwner;
  const { pass = null } = newOwner;
  batch(() => {
    passTask.value = pass;
    source.value = text;
    compiled.value = marked.value = null;
    failure.value = "";
    tab.value = pass ? "rewrite" : "result";
  });
  editor.load(pass ? "" : text);
  if (pass)
    openPython(text, pass, newOwner).catch(
      reportFailure("The editor did not load. Reload the page."),
    );
}

const mark = (standard: Standard, text: string): Promise<Marks | null> =>
  marking(() => client.mark({ exercise: standard, source: text }) as Promise<Marks>);

/** Gives `null` if it was stopped or could not be marked, which the Result tab then says. */
export async function marking<T>(job: () => Promise<T>): Promise<T | null> {
  const asker = owner;
  checks.value++;
  failure.value = "";
  try {
    return await job();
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

async function checkOf(
  text: string,
  { pass, standard: standardNow }: Owner,
): Promise<Check | null> {
  if (pass) return marking(() => desk.peek()!.check(text, pass));
  const standard = standardNow();
  const marks = await mark(standard, text);
  return marks && { source: text, program: text, standard, marks };
}

const mayCheck = () => checks.value === 0 && (!passTask.value || desk.value);

async function check(): Promise<void> {
  if (!owner || !mayCheck() || byId("workbench").hidden) return;
  const asker = owner;
  const found = await checkOf(source.peek(), asker);
  if (found?.marks.passed) asker.onPass?.(found.source);
  if (!found || owner !== asker) return;
  batch(() => {
    marked.value = found;
    tab.value = "result";
  });
  byId("result").scrollTo(0, 0);
  byId("verdict").scrollIntoView({ block: "nearest" });
}

/** The MLIR that the WGSL and Passes tabs are of. */
const program = computed(() => (passTask.value ? marked.value?.program || null : source.value));

async function compile(text: string): Promise<void> {
  try {
    const result = await client.compile({ source: text });
    if (result && text === program.peek()) compiled.value = { source: text, result };
  } catch (error) {
    if (error instanceof Stopped) return text === program.peek() ? compile(text) : undefined;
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
  byId("marks").replaceChildren(...(marks ? marksView(marks, goTo) : []));
}

function goTo(line: number): void {
  if (passTask.peek()) desk.peek()?.editor.goTo(line);
  else editor.goTo(line, 1);
}

function status(): string {
  if (loading.value) return loading.value.part !== "compiler" ? "" : "Starting the compiler…";
  if (desk.value?.sandbox.state.value === "loading") return "Starting Python…";
  return checks.value > 0 ? "Checking…" : "";
}

function state(): string {
  if (checks.value > 0) return "running";
  if (failure.value || startFailure.value) return "error";
  if (marked.value) return "done";
  return (passTask.value ? desk.value : compiled.value) ? "ready" : "loading";
}

async function openInPlayground(): Promise<void> {
  const task = passTask.peek();
  const shared = task
    ? { source: task.trials[0].source, passes: task.pipeline, python: source.peek() }
    : sharedProgram();
  open(`./${await encodeLink(shared)}`, "_blank");
}

function sharedProgram(): Shared {
  const { entry, grid, block, inputs: wishes } = owner?.standard() ?? {};
  const { entries = [], defaultEntry } = compiled.peek()?.result ?? {};
  const parameters = entries.find(({ name }) => name === (entry ?? defaultEntry))?.parameters;
  const inputs = parameters && playgroundInputs(parameters, wishes ?? []);
  return { source: source.peek(), entry, inputs, grid, block };
}

export function setUpWorkbench(): void {
  editor = new SourceEditor({
    parent: byId("source-editor"),
    knowledge: compilerKnowledge(client),
    onEdit: edited,
    onPoint: pointAtSource,
  });
  setUpTabs(editor);

  effect(() => {
    if (program.value === null) compiled.value = null;
    else if (compiled.value?.source !== program.value && owner) void compile(program.value);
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
  bindEnabled("check", mayCheck);
  for (const id of ["check-label", "check-name"])
    bindText(id, () => (passTask.value ? "Run Python and check" : "Check"));
  bindText("editor-title", () => (passTask.value ? "Your pass" : "Your program"));
  bindShown("source-editor", () => !passTask.value);
  for (const id of ["python-editor", "rewrite-tab"]) bindShown(id, () => passTask.value);

  onClick("check", check);
  onClick("stop", stop);
  onClick("to-playground", () => openInPlayground().catch(reportFailure("It did not open.")));
  addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    void check();
  });
}
