// The user's Python, which takes turns with the MLIR in the source's pane.

import { computed, effect } from "@preact/signals-core";
import { stepsOf } from "../../editor/pipeline-text";
import type { PythonEditor } from "../../editor/python-editor";
import { isWritten } from "../../link";
import { el } from "../dom";
import type { Workspace } from "../workspace";

function setUpTabs({ dom, opener: { showsPython }, program }: Workspace): void {
  const tabs = [dom.byId("mlir-tab"), dom.byId("python-tab")];
  for (const [index, tab] of tabs.entries()) {
    tab.onclick = () => {
      showsPython.value = index === 1;
    };
    tab.onkeydown = (event) => {
      if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;
      event.preventDefault();
      tabs[1 - index].click();
      tabs[1 - index].focus();
    };
    effect(() => {
      const isShown = showsPython.value === (index === 1);
      Object.assign(tab, { ariaSelected: `${isShown}`, tabIndex: isShown ? 0 : -1 });
      dom.byId(tab.getAttribute("aria-controls")!).hidden = !isShown;
    });
  }
  effect(() => void tabs[1].classList.toggle("filled", isWritten(program.python.value)));
}

function stateOf({ program, python }: Workspace): string {
  const last = python.last.value;
  if (python.state.value === "loading") return "Starting Python…";
  if (python.state.value === "running") return "Running…";
  if (!isWritten(program.python.value)) return "";
  if (!program.recipe.value.press || !last)
    return last ? "Changed since it ran." : "Not run yet. It runs in a sandbox, with no network.";
  if (last.problem) return "";
  return last.passes.length > 0
    ? "It ran."
    : "It ran, but a pipeline needs a ModulePass with a name.";
}

/** A pass that the pipeline does not name would do nothing, which is easy to miss. */
function offerUnusedPasses({ dom, opener, program, python }: Workspace): void {
  const { passes = "" } = program.options.value;
  const used = stepsOf(passes).map(({ name }) => name);
  const defined = program.recipe.value.press ? (python.last.value?.passes ?? []) : [];
  const offer = (name: string) => {
    const longer = passes.replace(/[\s,]*$/, passes && ",") + name;
    const onclick = () => opener.editPipeline({ passes: longer });
    return el("button", { className: "link", onclick }, `Add ${name} to the pipeline`);
  };
  const unused = defined.map(({ name }) => name).filter((name) => !used.includes(name));
  dom.byId("python-passes").replaceChildren(...unused.slice(0, 4).map(offer));
}

async function openEditor({ dom, opener, program, python }: Workspace): Promise<PythonEditor> {
  const { PythonEditor, SAMPLE, passAround } = await import("../../editor/python-editor");
  const editor = new PythonEditor({
    parent: dom.byId("python-editor"),
    onEdit: (text) => opener.editPipeline({ python: text }),
  });
  program.python.subscribe((text) => {
    if (text !== editor.view.state.doc.toString()) editor.load(text);
  });
  effect(() => {
    const problem = program.recipe.value.press ? python.last.value?.problem : null;
    queueMicrotask(() => editor.mark(problem ?? null));
  });
  dom.onClick("python-sample", () => editor.append(SAMPLE));
  const missingPass = computed(() => {
    const last = program.recipe.value.press ? python.last.value : null;
    return last && !last.problem && last.passes.length === 0
      ? passAround(program.python.value)
      : "";
  });
  dom.bindShown("python-wrap", () => missingPass.value);
  dom.onClick("python-wrap", () => editor.append(missingPass.value));
  return editor;
}

/** Gives what brings the Python on show at a line, or with none, the MLIR. */
export function setUpPythonTab(workspace: Workspace): (pythonLine?: number) => void {
  const { dom, notices, opener, program, python } = workspace;
  let editor: Promise<PythonEditor> | null = null;
  opener.showsPython.subscribe((isShown) => {
    if (!isShown || editor) return;
    editor = openEditor(workspace);
    editor.catch((error) => {
      editor = null;
      notices.reportFailure("The Python editor did not load.")(error);
    });
  });
  setUpTabs(workspace);
  dom.bindText("python-output", () => python.printed.value);
  dom.bindText("python-state", () => stateOf(workspace));
  dom.bindShown("python-sample", () => !isWritten(program.python.value));
  effect(() => offerUnusedPasses(workspace));

  return (pythonLine) => {
    opener.showsPython.value = pythonLine !== undefined;
    if (pythonLine !== undefined) void editor?.then((opened) => opened.goTo(pythonLine));
  };
}
