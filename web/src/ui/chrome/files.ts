// Examples, and files in and out.

import { encodeLink } from "../../link";
import { shader } from "../code/wgsl-pane";
import { bindEnabled, byId, download, onClick, pickFile } from "../dom";
import { reportFailure } from "../notices";
import { current, entry, snapshot, source } from "../state/program";
import { openExample, openFile, openText } from "../workspace";
import { uploadedNames } from "./share";

const open = (file: File) =>
  openFile(file).catch(reportFailure(`${file.name} could not be opened.`));
const fileName = (extension: string) => `${entry.value?.name ?? "program"}.${extension}`;

/** The course's page takes a program's link as the solution of a new exercise. */
async function makeExercise(): Promise<void> {
  const uploaded = uploadedNames();
  if (uploaded) throw new Error(`An exercise holds no uploads. Choose a preset for ${uploaded}.`);
  location.assign(`learn.html${await encodeLink(snapshot())}`);
}

function acceptDrops(): void {
  const carriesFiles = ({ dataTransfer }: DragEvent) => dataTransfer?.types.includes("Files");
  const showTarget = (shown: boolean) => document.body.classList.toggle("dropping", shown);
  addEventListener("dragover", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    showTarget(true);
  });
  addEventListener("dragleave", ({ relatedTarget }) => relatedTarget || showTarget(false));
  addEventListener("drop", (event) => {
    showTarget(false);
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    void open(file);
  });
}

export function setUpFiles(): void {
  for (const item of byId("examples-menu").querySelectorAll<HTMLElement>("[data-url]")) {
    item.onclick = () =>
      openExample(item.dataset.url!).catch(reportFailure("The example could not be opened."));
  }
  onClick("new-program", () => openText(""));
  onClick("open-file", () => pickFile(".mlir,.txt,.md").then(open));
  onClick("download-mlir", () => download(fileName("mlir"), source.value));
  onClick("download-wgsl", () => download(fileName("wgsl"), shader.value));
  bindEnabled("download-wgsl", () => current.value?.ok && shader.value);
  onClick("make-exercise", () => makeExercise().catch(reportFailure("No exercise was made.")));
  acceptDrops();
}
