import type { EditorState, Extension } from "@codemirror/state";
import { wgsl as wgslLanguage } from "@iizukak/codemirror-lang-wgsl";
import { goToDefinition } from "./definitions";
import { spanAt } from "./positions";

const NAME = /[A-Za-z_]\w*/g;
const DECLARATION =
  /(?<=\b(?:let|const|override|fn|struct|alias|var(?:<[^>]*>)?)\s+)\w+|\b\w+(?=\s*:)/g;

/** The nearest declaration above, else the first below: module-scope names may come in any order. */
function findDeclaration({ doc }: EditorState, offset: number): number | null {
  const name = spanAt(doc, offset, NAME);
  if (!name) return null;
  const places = [...doc.toString().matchAll(DECLARATION)]
    .filter(([text]) => text === name.text)
    .map((m) => m.index);
  return places.filter((place) => place <= name.from).at(-1) ?? places[0] ?? null;
}

export const wgsl: Extension = [wgslLanguage(), goToDefinition(findDeclaration)];
