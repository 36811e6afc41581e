// The Pipeline field, and the button that runs the user's Python.

import { effect } from "@preact/signals-core";
import { PipelineField } from "../../editor/pipeline-field";
import { isWritten } from "../../link";
import type { PassInfo } from "../../protocol";
import { awaitsPress } from "../state/python";
import type { Workspace } from "../workspace";

export function setUpPipelineBar({ dom, backend, opener, program, python }: Workspace): void {
  const { settings, current } = program;
  let builtIn: PassInfo[] | undefined;
  const field = new PipelineField({
    parent: dom.byId("pipeline"),
    async passes() {
      builtIn ??= await backend.client.passes();
      const own = python.last.peek()?.passes ?? [];
      return [...own, ...builtIn.filter((pass) => !own.some(({ name }) => name === pass.name))];
    },
    onEdit: (passes) => opener.editPipeline({ passes }),
  });
  settings.subscribe(({ passes = "" }) => {
    if (passes !== field.view.state.doc.toString()) field.load(passes);
  });
  current.subscribe((result) => result && queueMicrotask(() => field.mark(result.diagnostics[0])));

  dom.onClick("run-python", python.press);
  dom.bindShown("run-python", () => opener.showsPython.value || isWritten(program.python.value));
  dom.bindEnabled("run-python", () => isWritten(program.python.value));
  effect(() => {
    const { latest, recipe } = program;
    const isAwaited =
      opener.showsPython.value || (latest.value && awaitsPress(latest.value.result));
    dom.byId("run-python").classList.toggle("primary", Boolean(isAwaited && !recipe.value.press));
  });
}
