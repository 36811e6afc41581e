// The table as a file for spreadsheets.

import { unparse } from "papaparse";
import { columns, students } from "./classroom";
import { outcomeOf } from "./marker";

const FORMULA = "[=+\\-@＝＋－＠]";
/** What a spreadsheet would take for a formula, a number, a date or a truth value. */
const NOT_TEXT = new RegExp(`^${FORMULA}|^[\\d\\s.,:/%e()$+-]*\\d[\\s%)]*$|^(?:true|false)$`, "i");
/** In many countries a spreadsheet starts a new cell at a semicolon, even within these quotes. */
const AFTER_SEMICOLON = new RegExp(`;(?=[\\s"]*${FORMULA})`, "g");
/** Without it Excel does not read UTF-8. */
const BYTE_ORDER_MARK = "\ufeff";

const WORDS = { waiting: "not marked", "no answer": "" } as Record<string, string>;

export function csv(): string {
  const text = (cell: string) => cell.replace(AFTER_SEMICOLON, ";'");
  const rows = students.value.map((student) => {
    const states = columns.value.map((column) => outcomeOf(student, column).state);
    const passed = states.filter((state) => state === "passed").length;
    const words = states.map((state) => WORDS[state] ?? state);
    return [text(student.label), text(student.file), passed, ...words];
  });
  const head = ["Student", "File", "Passed", ...columns.value.map(({ title }) => text(title))];
  const quotes = (value: unknown) => typeof value === "string" && value !== "";
  return `${BYTE_ORDER_MARK}${unparse([head, ...rows], { escapeFormulae: NOT_TEXT, quotes })}\r\n`;
}
