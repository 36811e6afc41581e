// The review page, which loads when it is first opened. It stores nothing.

import { effect } from "@preact/signals-core";
import { keepOffline } from "../../offline";
import { bindShown, bindText, byId, notify, onClick, reportFailure } from "../../page";
import { download, el } from "../../ui/dom";
import { acceptDrops } from "../../ui/drops";
import { count } from "../../ui/format";
import { openAnswer, setUpAnswerDialog } from "./answer-dialog";
import * as classroom from "./classroom";
import { csv } from "./csv";
import { allowPython, isMarking, markAll, stop, tally } from "./marker";
import { setUpTable } from "./table";

type Chosen = { path: string; file: File };

const { columns, exercises, refused, students } = classroom;

const isShown = () => !byId("review").hidden;
async function mark(): Promise<void> {
  if (isShown()) await markAll().catch(reportFailure("Marking has stopped."));
}
const take = (files: Chosen[]) => classroom.addFiles(files).then(mark);

/** Course platforms give each student a folder, whose name may be all that tells files apart. */
async function filesIn(entry: FileSystemEntry): Promise<Chosen[]> {
  if (/^(?:\.|__MACOSX$)/.test(entry.name)) return [];
  if (entry.isFile) {
    const file = await new Promise<File>((...ends) => (entry as FileSystemFileEntry).file(...ends));
    return [{ path: entry.fullPath.split("/").slice(1).slice(-2).join("/"), file }];
  }
  const [reader, found] = [(entry as FileSystemDirectoryEntry).createReader(), [] as Chosen[]];
  for (;;) {
    const some = await new Promise<FileSystemEntry[]>((...ends) => reader.readEntries(...ends));
    if (some.length === 0) return found;
    for (const inner of some) found.push(...(await filesIn(inner)));
  }
}

function takeDropped({ items }: DataTransfer): void {
  const found = [...items].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesIn(entry) : file ? [{ path: file.name, file }] : [];
  });
  Promise.all(found).then((all) => take(all.flat()), reportFailure("The folder was not read."));
}

function exerciseItem(column: classroom.Column): HTMLElement {
  const answers = students.value.filter((s) => classroom.answerOf(s, column) !== undefined);
  const choice = el(
    "select",
    { ariaLabel: `Mark ${column.title} against` },
    el("option", { value: "" }, "Mark it against…"),
    ...exercises.value.map(({ ids, title }) => el("option", { value: ids[0] }, title)),
  );
  choice.onchange = () => {
    classroom.assign(column, choice.value);
    void mark();
  };
  return el(
    "li",
    { className: column.task ? "" : "unknown" },
    el("strong", {}, column.title),
    ` · ${count(answers.length, "answer")}`,
    el("p", { className: "aside" }, classroom.basisOf(column)),
    !column.task && exercises.value.length > 0 && choice,
  );
}

async function addLinks(): Promise<void> {
  const field = byId<HTMLInputElement>("review-links");
  const problems = await classroom.addLinks(field.value);
  byId("link-problems").textContent = problems.join("\n");
  if (problems.length === 0) field.value = "";
  void mark();
}

function progress(): string {
  const { marked, waiting, unmarked } = tally.value;
  const total = count(marked + waiting + unmarked, "answer");
  if (waiting > 0) return `${isMarking.value ? "Marking" : "Stopped"}: ${marked} of ${total}`;
  const share = unmarked > 0 ? `${marked} of ${total}` : total;
  return `${count(students.value.length, "student")} · ${share} marked`;
}

function saveCsv(): void {
  download("kernelpad-marks.csv", csv());
  if (tally.value.waiting + tally.value.unmarked > 0)
    notify({ topic: "csv", text: "Some answers are still to be marked, and the file says so." });
}

const picker = byId<HTMLInputElement>("class-files");
picker.onchange = () => {
  void take([...picker.files!].map((file) => ({ path: file.name, file })));
  picker.value = "";
};
onClick("choose-files", () => picker.click());
acceptDrops({ target: byId("drop-zone"), isOpen: isShown, onDrop: takeDropped });
byId("link-form").onsubmit = (event) => {
  event.preventDefault();
  void addLinks();
};

effect(() => {
  const items = refused.value.map(({ file, why }) =>
    el("li", {}, el("strong", {}, file), ` was left out. ${why}`),
  );
  byId("refused-files").replaceChildren(...items);
});
effect(() => {
  const listed = columns.value.filter(({ origin }) => origin !== "course");
  byId("review-exercises").replaceChildren(...listed.map(exerciseItem));
});
effect(() => {
  const { marked, waiting } = tally.value;
  const bar = byId<HTMLProgressElement>("marking-bar");
  Object.assign(bar, { max: marked + waiting || 1, value: marked, hidden: waiting === 0 });
});
setUpTable(openAnswer);
setUpAnswerDialog();

bindShown("class", () => students.value.length);
bindText("marking-progress", progress);
bindShown("stop-marking", () => isMarking.value);
bindShown("resume-marking", () => !isMarking.value && tally.value.waiting);
bindShown("python-waits", () => tally.value.python);
bindText("python-count", () => count(tally.value.python, "answer"));
onClick("stop-marking", stop);
onClick("resume-marking", mark);
onClick("run-python", () => {
  allowPython();
  void mark();
});
onClick("save-csv", saveCsv);
onClick("clear-class", () => {
  stop();
  classroom.clear();
});

// A teacher may come here once, and mark on a train.
void keepOffline("sandbox", "lab");

export const page = {
  enter: (): void => void classroom.recallMade().then(mark),
  /** The lessons need the same compiler. */
  leave(): void {
    stop();
    byId<HTMLDialogElement>("answer").close();
  },
};

export type ReviewPage = typeof page;
