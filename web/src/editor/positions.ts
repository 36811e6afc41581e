import type { Text } from "@codemirror/state";

/** The offset of a compiler position. The compiler counts code points; the editor, UTF-16 units. */
export function offsetOf(doc: Text, line: number, column: number): number {
  const { from, text } = doc.line(Math.min(Math.max(line, 1), doc.lines));
  return from + [...text].slice(0, Math.max(column - 1, 0)).join("").length;
}

export interface Span {
  from: number;
  to: number;
  text: string;
}

/** The match of the global `pattern` that touches `offset`. */
export function spanAt(doc: Text, offset: number, pattern: RegExp): Span | null {
  const line = doc.lineAt(offset);
  for (const match of line.text.matchAll(pattern)) {
    const from = line.from + match.index;
    const to = from + match[0].length;
    if (from <= offset && offset <= to) return { from, to, text: match[0] };
  }
  return null;
}
