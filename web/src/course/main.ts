// Puts the course together, and shows what the address asks for.

import { decodeLink, type Shared } from "../link";
import { registerOffline } from "../offline";
import { byId, dismiss, dom, notify, offerUpdate } from "../page";
import { setUpPopovers } from "../ui/chrome/popovers";
import { setUpSplitters } from "../ui/chrome/splitters";
import { setUpTheme } from "../ui/chrome/theme";
import { messageOf, withPlainLineEnds } from "../ui/format";
import { author, setUpAuthor, stopAuthoring } from "./author";
import { decodeExercise, type Exercise } from "./exercise-link";
import { wishOf } from "./playground-inputs";
import { setUpProgress } from "./progress";
import { setUpProgressMenu } from "./progress-menu";
import type { ReviewPage } from "./review/review";
import { opened } from "./saved-exercises";
import { client } from "./state";
import { setUpStudy, study, task } from "./study";
import { lessons, type Task, taskOf } from "./tasks";
import { setUpWorkbench } from "./workbench";

type Place =
  | { view: "contents" | "review" }
  | { view: "task"; task: Task; link?: string }
  | { view: "author"; exercise: Exercise };

let review: ReviewPage | undefined;

async function partOf({ source, part }: Shared): Promise<string> {
  if (!part) return source;
  notify({ topic: "link", text: `Reading part ${part} of the program…`, isLasting: true });
  return String(await client.mark({ job: "part", source, part }).finally(() => dismiss("link")));
}

async function newExercise(program: Shared): Promise<Place> {
  if (program.passes)
    throw new Error("An exercise holds no pipeline. Under Passes, open a stage as a new program.");
  const { entry, grid, block } = program;
  const [solution, inputs] = [
    withPlainLineEnds(await partOf(program)),
    program.inputs?.map(wishOf),
  ];
  const blank = { title: "", task: "", hints: [], limits: { on_gpu: true }, formerly: {} };
  const exercise = { ...blank, solution, starter: solution, entry, grid, block, inputs };
  return { view: "author", exercise };
}

async function placeOf(fragment: string): Promise<Place> {
  if (fragment === "") return { view: "contents" };
  if (fragment === "#teach") return newExercise({ source: byId("author").dataset.sample! });
  if (fragment === "#review") {
    review = (await import("./review/review")).page;
    return { view: "review" };
  }
  const lesson = lessons.find(({ id }) => fragment === `#${id}`);
  if (lesson) return { view: "task", task: lesson };
  const given = await decodeExercise("exercise", fragment);
  if (given) return { view: "task", task: taskOf(given), link: fragment };
  const draft = await decodeExercise("edit", fragment);
  if (draft) return { view: "author", exercise: draft };
  const program = await decodeLink(fragment);
  if (program) return newExercise(program);
  throw new Error("There is no lesson at this address. Choose one from the list.");
}

function show(place: Place): void {
  for (const view of ["contents", "task", "author", "review"])
    byId(view).hidden = view !== place.view;
  byId("desk").hidden = byId("workbench").hidden = ["contents", "review"].includes(place.view);
  byId("programs").hidden = place.view !== "author";
  byId("editor-title").hidden = place.view === "author";
  stopAuthoring();
  if (place.view === "review") review?.enter();
  else review?.leave();
  if (place.view === "task") {
    const { id, title } = place.task;
    if (place.link) opened.put(id, { title, link: place.link });
    study(place.task);
  } else task.value = null;
  if (place.view === "author") author(place.exercise);

  for (const link of byId("lessons-menu").querySelectorAll("a"))
    link.ariaCurrent = String(link.hash === location.hash);
  const heading = byId(place.view).querySelector("h2")!;
  document.title = `${heading.textContent} · Kernelpad`;
  heading.focus({ preventScroll: true });
  for (const scrolled of [window, byId("brief")]) scrolled.scrollTo(0, 0);
}

async function followAddress(): Promise<void> {
  const fragment = location.hash;
  dismiss("link");
  const place = await placeOf(fragment).catch((error): Place => {
    notify({ topic: "link", text: messageOf(error), problem: true });
    return { view: "contents" };
  });
  if (fragment === location.hash) show(place);
}

setUpTheme(dom);
setUpPopovers(dom.frame);
setUpSplitters(dom.frame);
setUpWorkbench();
setUpStudy();
setUpAuthor();
setUpProgress();
setUpProgressMenu();
byId("lessons-menu").onclick = () => byId("lessons-menu").hidePopover();
addEventListener("hashchange", followAddress);
void followAddress();

const stopWaiting = client.on("ready", () => {
  stopWaiting();
  void registerOffline(offerUpdate);
});
