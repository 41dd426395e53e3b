// Positions are right after emoji, accents and tabs, in the units that the editor chose.

import assert from "node:assert/strict";
import test from "node:test";
import { LspClient } from "../support/lsp-client.js";

const text = `double a[9999], sum;\r
void f(void) {\r
\t/* é😀 */\tfor (int i = 0; i < 9999; i++) /* 😀😀 */\tsum += a[i];\r
#pragma omp parallel for\r
\t/* 😀 */\tfor (int k = 0; k < 9999; k++) /* 漢😀 */\tsum -= a[k];\r
}\r
`;
const lines = text.split("\n");

for (const [encoding, units, bytesPerUnit] of [
  ["utf-16", "utf16le", 2],
  ["utf-8", "utf8", 1],
]) {
  const before = ({ line, character }) =>
    Buffer.from(lines[line], units).toString(units, 0, character * bytesPerUnit);
  const after = (position) => lines[position.line].slice(before(position).length);
  const offset = (position) =>
    lines.slice(0, position.line).join("\n").length +
    Math.sign(position.line) +
    before(position).length;

  test(`what is sent and received counts in ${encoding}`, async (t) => {
    const capabilities = { general: { positionEncodings: [encoding] } };
    const editor = await LspClient.editing(t, { "a.c": text }, { capabilities });
    const textDocument = { uri: editor.project.uri("a.c") };

    const [lens] = await editor.lenses("a.c");
    assert.match(after(lens.range.start), /^for \(int i/);
    const hints = await editor.hints("a.c");
    const role = hints.find((hint) => hint.label === "reduction(+)");
    assert.match(before(role.position), /\tsum$/);
    const { diagnostics } = await editor.receive("textDocument/publishDiagnostics");
    assert.match(after(diagnostics[0].range.start), /^sum -= /);

    const { line, character } = lens.range.start;
    const hover = (at) =>
      editor.request("textDocument/hover", { textDocument, position: { line, character: at } });
    assert.equal(await hover(character - 1), null);
    assert.deepEqual((await hover(character)).range.start, lens.range.start);

    const range = { start: role.position, end: role.position };
    const asked = { textDocument, range, context: { diagnostics: [] } };
    const [action] = await editor.request("textDocument/codeAction", asked);
    const edited = action.edit.changes[textDocument.uri].reduceRight(
      (so, { range: { start, end }, newText }) =>
        so.slice(0, offset(start)) + newText + so.slice(offset(end)),
      text,
    );
    editor.project.looplens("fix", "a.c:3", "--write");
    assert.notEqual(edited, text);
    assert.equal(edited, editor.project.read("a.c"));
  });
}
