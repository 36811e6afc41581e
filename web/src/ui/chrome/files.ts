// Examples, and files in and out.

import { encodeLink } from "../../link";
import { download, pickFile } from "../dom";
import { acceptDrops } from "../drops";
import { dropInput, isInput } from "../inputs/upload";
import { bind, entryOf } from "../state/settings";
import type { Workspace } from "../workspace";
import { uploadedNames } from "./share";

const NOT_EXPORTED = "Nothing was exported.";

/** `item` is one of the Examples menu's. */
export async function exampleText(item: HTMLElement): Promise<string> {
  const response = await fetch(item.dataset.url!);
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  return response.text();
}

/** The course's page takes a program's link as the solution of a new exercise. */
async function makeExercise({ program, compiler }: Workspace): Promise<void> {
  const uploaded = uploadedNames(program);
  if (uploaded) throw new Error(`An exercise holds no uploads. Choose a preset for ${uploaded}.`);
  if (program.options.value.passes)
    throw new Error("An exercise holds no pipeline. Under Passes, open a stage as a new program.");
  // Also where the part is the default one: the others must not reach the students.
  const part = (await compiler.compileNow()).part ?? program.options.value.part;
  location.assign(`learn.html${await encodeLink({ ...program.snapshot(), part })}`);
}

/** With the entry, inputs, options and view as they are at the click. */
async function exportProgram(workspace: Workspace, ending: ".html" | ".js"): Promise<void> {
  const { autosave, backend, compiler, notices, program, session } = workspace;
  const [text, atClick, view] = [program.source.value, program.settings.value, program.view.value];
  notices.notify({ topic: "export", text: "Exporting…", isLasting: true });
  try {
    const compiled = await compiler.compileNow();
    if (!compiled.ok) throw new Error("Fix the program's errors first.");
    const using = bind(atClick, compiled);
    const entry = entryOf(compiled, using);
    const [setup, blobs] = session.requestFor(text, entry, using);
    const stem = autosave.stem();
    const bytes = await backend.client.export({
      setup: { ...setup, name: stem.replace(/[^\w-]/g, "_") + ending, view },
      blobs,
    });
    download(stem + (ending === ".js" ? ".zip" : ending), bytes as Uint8Array<ArrayBuffer>);
  } finally {
    notices.dismiss("export");
  }
}

export function setUpFiles(workspace: Workspace): void {
  const { dom, notices, program, opener, shaders, autosave } = workspace;
  const { reportFailure } = notices;
  const open = (file: File) =>
    opener.openFile(file).catch(reportFailure(`${file.name} could not be opened.`, "file"));
  const save = (ending: string, text: string) => download(autosave.stem() + ending, text);

  for (const item of dom.byId("examples-menu").querySelectorAll<HTMLElement>("[data-url]")) {
    item.onclick = () =>
      exampleText(item)
        .then((text) => opener.openText(text, item.dataset.passes))
        .catch(reportFailure("The example could not be opened."));
  }
  dom.onClick("new-program", () => opener.openText(""));
  dom.onClick("open-file", () => pickFile(".mlir,.txt,.md,.py").then(open));
  dom.onClick("download-mlir", () => {
    const { name, file } = autosave.names.value;
    download((!name && file) || `${autosave.stem()}.mlir`, program.source.value);
  });
  dom.onClick("download-python", () =>
    download(autosave.names.value.pythonFile ?? "passes.py", program.python.value),
  );
  dom.bindShown("download-python", () => program.python.value);
  dom.onClick("download-wgsl", () =>
    save(shaders.isAsRun.value ? "-as-run.wgsl" : ".wgsl", shaders.text.value),
  );
  dom.bindEnabled("download-wgsl", () => shaders.isCurrent.value && shaders.text.value);
  dom.onClick("export-page", () =>
    exportProgram(workspace, ".html").catch(reportFailure(NOT_EXPORTED)),
  );
  dom.onClick("export-module", () =>
    exportProgram(workspace, ".js").catch(reportFailure(NOT_EXPORTED)),
  );
  dom.onClick("make-exercise", () =>
    makeExercise(workspace).catch(reportFailure("No exercise was made.")),
  );
  acceptDrops({
    target: document.body,
    onDrop: ({ files: [file] }, at) =>
      file && (isInput(file) ? dropInput(workspace, file, at) : open(file)),
  });
}
