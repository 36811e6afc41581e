import type { SourceEditor } from "../../editor/source-editor";
import { encodeLink, type Shared } from "../../link";
import { type Diagnostic, OWN_FAULT } from "../../protocol";
import { el } from "../dom";
import type { Notices } from "../notices";

/** Drops repeats, and whatever is among `known`. */
export function onlyNew(diagnostics: Diagnostic[], known: Diagnostic[] = []): Diagnostic[] {
  const keyOf = ({ line, message }: Diagnostic) => `${line} ${message}`;
  const seen = new Set(known.map(keyOf));
  return diagnostics.filter(
    (diagnostic) => !seen.has(keyOf(diagnostic)) && seen.add(keyOf(diagnostic)),
  );
}

/** `program` is what a link must hold to show a fault of ours again. */
export function diagnosticItem(
  { severity, line, column, message, otherLine, pythonLine, pipelineColumn }: Diagnostic,
  editor: SourceEditor,
  notices: Notices,
  program: () => Shared = () => ({ source: editor.view.state.doc.toString() }),
): HTMLElement {
  const link = (to: number, at = 1) =>
    el("button", { className: "link", onclick: () => editor.goTo(to, at) }, `line ${to}`);
  return el(
    "li",
    { className: `diagnostic ${severity}` },
    el("span", { className: "severity" }, severity),
    line !== null && link(line, column ?? 1),
    otherLine !== undefined && link(otherLine),
    typeof pythonLine === "number" &&
      el(
        "button",
        { className: "link", onclick: () => editor.show?.(pythonLine) },
        `Python line ${pythonLine}`,
      ),
    pipelineColumn !== undefined && el("span", {}, "in the pipeline:"),
    el("span", { className: "message" }, message),
    message.startsWith(OWN_FAULT) && reproduction(notices, program),
  );
}

function reproduction(notices: Notices, program: () => Shared): HTMLElement {
  const link = async () => new URL(`./${await encodeLink(program())}`, location.href).href;
  const onclick = () => notices.copy(link(), "Link");
  return el("button", { className: "link", onclick }, "Copy a link that reproduces it");
}
