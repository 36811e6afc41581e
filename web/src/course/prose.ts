// Text and code samples as DOM nodes. Nothing here parses markup.

import type { Language } from "@codemirror/language";
import { highlightCode } from "@lezer/highlight";
import { highlighter } from "../editor/common";
import { mlirLanguage } from "../editor/mlir";
import { el } from "../ui/dom";

/** A blank line parts paragraphs, and `backticks` set code. */
export function plainProse(text: string): DocumentFragment {
  const prose = new DocumentFragment();
  for (const paragraph of text.trim().split(/\n\s*\n/)) {
    const pieces = paragraph
      .split(/`([^`]+)`/)
      .map((piece, index) => (index % 2 ? el("code", {}, piece) : piece));
    prose.append(el("p", { className: "plain" }, ...pieces));
  }
  return prose;
}

export function coloured(
  source: string,
  parser: Language["parser"] = mlirLanguage.parser,
): DocumentFragment {
  const code = new DocumentFragment();
  highlightCode(
    source,
    parser.parse(source),
    highlighter,
    (text, className) => code.append(className ? el("span", { className }, text) : text),
    () => code.append("\n"),
  );
  return code;
}

/** Python gets its colours when its editor has arrived. */
export function codeSample(source: string, language: "mlir" | "python"): HTMLElement {
  const code = language === "mlir" ? coloured(source) : source;
  return el("pre", { tabIndex: 0 }, el("code", { className: `language-${language}` }, code));
}

/** A copy to put on the page, with its MLIR in colour. */
export function dressed(prose: DocumentFragment): DocumentFragment {
  const copy = document.importNode(prose, true);
  for (const code of copy.querySelectorAll("code.language-mlir"))
    code.replaceChildren(coloured(code.textContent));
  // A sample may scroll sideways, which the keyboard can do only if it takes the focus.
  for (const sample of copy.querySelectorAll("pre")) sample.tabIndex = 0;
  return copy;
}
