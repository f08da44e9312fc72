import { csvFormatRows } from "d3-dsv";
import type { Entry } from "../words";

/** A spreadsheet would take these for a formula, a number, a date or a truth value. */
const notText = /^(?:\s*[=+\-@＝＋－＠]|[\t\r\n']|[\d\s.,:/%]+(?:e\d+)?$|true$|false$)/i;
/** Where the list separator is not a comma, a spreadsheet starts a new cell at these, quotes or not. */
const formulaAfterSeparator = /([;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g;

const asText = (word: string) => (notText.test(word) ? "'" : "") + word.replace(formulaAfterSeparator, "$1'");

export function toCsv(entries: Entry[], withScores: boolean): Blob {
  const rows = entries.map(({ word, count, score }) => [asText(word), `${count}`, `${score ?? ""}`]);
  const table = [["word", "count", "score"], ...rows].map((row) => (withScores ? row : row.slice(0, 2)));
  // Without the byte order mark, Excel does not read UTF-8.
  return new Blob(["\uFEFF", csvFormatRows(table), "\n"], { type: "text/csv;charset=utf-8" });
}
