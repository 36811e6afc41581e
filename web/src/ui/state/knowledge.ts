// What the editor asks the compiler, only when it needs to.

import type { Client } from "../../client";
import type { Knowledge } from "../../editor/assist";
import type { Reference } from "../../protocol";

/** Help in the editor is optional: where the compiler fails, the list of problems says so. */
export function compilerKnowledge(
  client: Client,
  partOf: () => number | undefined = () => undefined,
): Knowledge {
  let operations: string[] = [];
  let known: { text: string; part?: number; references: Reference[] } | null = null;
  let traced: { text: string; lines: Promise<Record<number, string>> } | null = null;
  return {
    pythonLines(text) {
      if (!/\bloc\(/.test(text)) return Promise.resolve({});
      if (traced?.text !== text)
        traced = { text, lines: client.pythonLines(text).catch(() => ({})) };
      return traced.lines;
    },
    async operations() {
      if (operations.length === 0) operations = await client.operations().catch(() => []);
      return operations;
    },
    async references(text) {
      const part = partOf();
      if (known?.text === text && known.part === part) return known.references;
      const references = await client.references({ source: text, part }).catch(() => null);
      if (references) known = { text, part, references };
      return references ?? [];
    },
  };
}
