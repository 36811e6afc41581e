// The teacher's form. What is in it lives in the address bar, so a reload or a bookmark keeps it.

import { signal } from "@preact/signals-core";
import { Stopped } from "../client";
import { byId, copy, onClick, reportFailure } from "../page";
import type { Triple } from "../protocol";
import { count, messageOf } from "../ui/format";
import { readWishes, setUpWishes, showWishes } from "./author-inputs";
import { currentId, withFormerId } from "./exercise-id";
import { type Exercise, encodeExercise, withoutSolution } from "./exercise-link";
import type { Limits, Vetted } from "./protocol";
import { made } from "./saved-exercises";
import { client, marked } from "./state";
import { standardOf } from "./tasks";
import { marking, openText } from "./workbench";

type Program = "solution" | "starter";

/** Browsers limit how often the address may change. */
const SAVE_PAUSE_MS = 400;

/** Chat programs cut messages at about this length. */
const SAFE_LENGTH = 2000;

const draft = signal<Exercise | null>(null);
/** Until the starter is edited, it follows the solution. */
let starterFollows = false;
let saving: number | undefined;
/** Any other fragment is a link that is being followed, which a late save must not undo. */
let ownFragment = "";

const field = (name: string) =>
  byId<HTMLFormElement>("exercise-form").elements.namedItem(name) as HTMLInputElement;
const ceilingFields = () => [...document.querySelectorAll<HTMLInputElement>("[data-ceiling]")];
const names = (text: string) => text.split(/[\s,]+/).filter(Boolean);

function readLimits(): Limits {
  const limits: Limits = field("on_gpu").checked ? { on_gpu: true } : {};
  for (const { name, value, validity } of ceilingFields())
    if (value !== "" && validity.valid) limits[name] = Number(value);
  for (const name of ["uses", "without"])
    if (names(field(name).value).length > 0) limits[name] = names(field(name).value);
  return limits;
}

function readSizes(name: string): Triple | undefined {
  const { value, validity } = field(name);
  if (value === "" || !validity.valid) return undefined;
  const [x, y = 1, z = 1] = names(value).map(Number);
  return [x, y, z];
}

function readForm(): void {
  const hints = field("hints").value.split("\n");
  update({
    title: field("title").value,
    task: field("task").value,
    hints: hints.filter((hint) => hint.trim() !== ""),
    limits: readLimits(),
    entry: field("entry").value.trim() || undefined,
    grid: readSizes("grid"),
    block: readSizes("block"),
    inputs: readWishes(),
    hidesSolution: field("holds").value === "results" || undefined,
  });
}

function fillForm(exercise: Exercise): void {
  const { title, task, hints, limits, entry, grid, block, inputs, hidesSolution } = exercise;
  showWishes(inputs);
  field("holds").value = hidesSolution ? "results" : "solution";
  field("entry").value = entry ?? "";
  field("grid").value = grid?.join(", ") ?? "";
  field("block").value = block?.join(", ") ?? "";
  field("title").value = title;
  field("task").value = task;
  field("hints").value = hints.join("\n");
  field("on_gpu").checked = limits.on_gpu === true;
  for (const input of [...ceilingFields(), field("uses"), field("without")])
    input.value = [limits[input.name] ?? []].flat().join(", ");
}

async function saveInAddress(): Promise<void> {
  const saved = draft.value;
  const fragment = saved && (await encodeExercise("edit", saved));
  if (!fragment || saved !== draft.value || location.hash !== ownFragment) return;
  history.replaceState(null, "", fragment);
  ownFragment = location.hash;
}

function update(changes: Partial<Exercise>): void {
  draft.value = { ...draft.value!, ...changes };
  say("");
  clearTimeout(saving);
  saving = window.setTimeout(
    () => saveInAddress().catch(reportFailure("The exercise could not be kept in the address.")),
    SAVE_PAUSE_MS,
  );
}

function edit(program: Program): void {
  for (const each of ["solution", "starter"])
    byId(`edit-${each}`).ariaPressed = String(each === program);
  openText(draft.value![program], {
    standard: () => standardOf(draft.value!),
    onEdit(text) {
      starterFollows &&= program === "solution";
      update(starterFollows ? { solution: text, starter: text } : { [program]: text });
    },
  });
}

/** Whatever is said, the link before it is out of date. */
function say(problem: string): void {
  byId("exercise-problem").textContent = problem;
  byId("exercise-made").hidden = true;
  if (problem) byId("exercise-problem").scrollIntoView({ block: "nearest" });
}

/** Its errors are of the form, so they stand under that and not under Result. */
async function ask<T>(job: "vet" | "cases", exercise: Exercise): Promise<T | null> {
  const request = { job, exercise: standardOf(exercise), source: exercise.starter };
  const answer = await marking(() =>
    client.mark(request).catch((error) => {
      if (error instanceof Stopped) throw error;
      if (exercise === draft.value) say(messageOf(error));
      return null;
    }),
  );
  return exercise === draft.value ? (answer as T | null) : null;
}

async function makeLink(): Promise<void> {
  const exercise = draft.value!;
  say("");
  const vetted = await ask<Vetted>("vet", exercise);
  if (!vetted) return;
  const { problem, program, marks, varies } = vetted;
  if (byId(`edit-${program}`).ariaPressed !== "true") edit(program);
  const [source, standard] = [exercise[program], standardOf(exercise)];
  marked.value = { source, program: source, standard, marks };
  if (problem) return say(problem);

  const cases = exercise.hidesSolution && (await ask<object[]>("cases", exercise));
  if (cases === null) return;
  const [students, own] = await Promise.all([
    encodeExercise("exercise", cases ? withoutSolution(exercise, cases) : exercise),
    encodeExercise("edit", exercise),
  ]);
  if (exercise !== draft.value) return;
  made.put(currentId(exercise), { title: exercise.title, link: own });

  const page = location.origin + location.pathname;
  byId<HTMLInputElement>("exercise-link").value = page + students;
  byId<HTMLAnchorElement>("try-exercise").href = page + students;
  byId<HTMLInputElement>("own-link").value = page + own;
  byId("no-inputs").hidden = varies;
  byId("long-link").hidden = students.length <= SAFE_LENGTH;
  byId("link-length").textContent = (page + students).length.toLocaleString("en");
  byId("holds-solution").hidden = Boolean(cases);
  byId("holds-results").hidden = !cases;
  byId("case-count").textContent = count(cases ? cases.length : 0, "trial");
  byId("exercise-made").hidden = false;
  byId("exercise-made").scrollIntoView({ block: "nearest" });
}

export function author(exercise: Exercise): void {
  draft.value = withFormerId(exercise);
  ownFragment = location.hash;
  starterFollows = exercise.starter === exercise.solution;
  fillForm(exercise);
  say("");
  edit("solution");
}

export function stopAuthoring(): void {
  draft.value = null;
}

export function setUpAuthor(): void {
  const form = byId("exercise-form");
  setUpWishes(draft);
  form.oninput = readForm;
  // The browser cannot point at a field that is folded away.
  const unfold = ({ target }: Event) =>
    (target as Element).closest("details")?.setAttribute("open", "");
  form.addEventListener("invalid", unfold, { capture: true });
  form.onsubmit = (event) => {
    event.preventDefault();
    makeLink().catch((error) => say(messageOf(error)));
  };
  onClick("edit-solution", () => edit("solution"));
  onClick("edit-starter", () => edit("starter"));
  for (const id of ["exercise-link", "own-link"]) {
    const link = byId<HTMLInputElement>(id);
    onClick(`copy-${id}`, () => copy(link.value, "Link"));
    link.onfocus = () => link.select();
  }
}
