// The page's link to VS Code. Its other end is vscode-extension/src/report.ts.

import { sources } from "report/data.js";

export const editor = typeof acquireVsCodeApi === "undefined" ? undefined : acquireVsCodeApi();

/**
 * @param {"open" | "parallelize"} action
 * @param {import("looplens").FilePosition} location
 */
export function askEditor(action, { file, line, column }) {
  const text = sources[file]?.lines[line - 1];
  const before = new TextEncoder()
    .encode(text ?? " ".repeat(column))
    .subarray(0, Math.max(column - 1, 0));
  const character = new TextDecoder().decode(before).length;
  editor?.postMessage({ action, path: file, line: line - 1, character, text });
}
