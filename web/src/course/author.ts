// The teacher's form. What is in it lives in the address bar, so a reload or a bookmark keeps it.

import { byId, copy, onClick, reportFailure } from "../page";
import type { Triple } from "../protocol";
import { messageOf } from "../ui/format";
import { type Exercise, encodeExercise } from "./exercise-link";
import type { Limits, Marks } from "./protocol";
import { marked, source } from "./state";
import { standardOf } from "./tasks";
import { mark, openText } from "./workbench";

type Program = "solution" | "starter";

/** Browsers limit how often the address may change. */
const SAVE_PAUSE_MS = 400;

let draft: Exercise | null = null;
/** Until the starter is edited, it follows the solution. */
let starterFollows = false;
let saving: number | undefined;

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
  });
}

function fillForm({ title, task, hints, limits, entry, grid, block }: Exercise): void {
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
  const saved = draft;
  const fragment = saved && (await encodeExercise("edit", saved));
  if (fragment && saved === draft) history.replaceState(null, "", fragment);
}

function update(changes: Partial<Exercise>): void {
  draft = { ...draft!, ...changes };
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
  openText(draft![program], {
    standard: () => standardOf(draft!),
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
}

async function makeLink(): Promise<void> {
  const exercise = draft!;
  const standard = standardOf(exercise);
  const refuse = (program: Program, marks: Marks, problem: string) => {
    edit(program);
    marked.value = { source: exercise[program], program: exercise[program], standard, marks };
    say(problem);
  };
  say("");
  const ofSolution = await mark(standard, exercise.solution);
  if (!ofSolution || exercise !== draft) return;
  if (!ofSolution.passed)
    return refuse("solution", ofSolution, "The solution does not pass. Result says why.");
  const ofStarter = await mark(standard, exercise.starter);
  if (!ofStarter || exercise !== draft) return;
  if (ofStarter.passed) {
    const remedy = "Take out what students should write, or set a limit that it breaks.";
    return refuse("starter", ofStarter, `The starter already passes. ${remedy}`);
  }

  const shown = source.peek() === exercise.solution ? ofSolution : ofStarter;
  marked.value = { source: source.peek(), program: source.peek(), standard, marks: shown };
  const link = location.origin + location.pathname + (await encodeExercise("exercise", exercise));
  byId<HTMLInputElement>("exercise-link").value = link;
  byId<HTMLAnchorElement>("try-exercise").href = link;
  byId("no-inputs").hidden = ofSolution.values.some(({ given }) => given);
  byId("exercise-made").hidden = false;
  byId("exercise-made").scrollIntoView({ block: "nearest" });
}

export function author(exercise: Exercise): void {
  draft = exercise;
  starterFollows = exercise.starter === exercise.solution;
  fillForm(exercise);
  say("");
  edit("solution");
}

export function stopAuthoring(): void {
  draft = null;
}

export function setUpAuthor(): void {
  const [form, link] = [byId("exercise-form"), byId<HTMLInputElement>("exercise-link")];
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
  onClick("copy-exercise-link", () => copy(link.value, "Link"));
  link.onfocus = () => link.select();
}
