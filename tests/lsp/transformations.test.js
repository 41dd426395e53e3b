// The transformations in the editor: few lenses and quick fixes, and the rest on request.

import assert from "node:assert/strict";
import test from "node:test";
import { LspClient } from "../support/lsp-client.js";
import { idleMachine } from "../support/programs.js";

const kernels = `double a[3000][3000], b[3000][3000], c[3000][3000];
void columns(void) {
    for (int j = 0; j < 3000; j++)
        for (int i = 1; i < 3000; i++)
            a[i][j] = a[i - 1][j] + b[i][j];
}
void copy(void) {
    for (int row = 0; row < 3000; row++)
        for (int column = 0; column < 3000; column++)
            c[row][column] = a[row][column];
}
`;

const titles = async (editor) => (await editor.lenses("a.c")).map((lens) => lens.command.title);

test("an interchange that pays has a lens, and one that does not is a refactoring", async (t) => {
  const editor = await LspClient.editing(t, { "a.c": kernels, ...idleMachine });
  const offered = async (place) => (await editor.actions("a.c", place)).map((it) => it.title);
  assert.ok((await offered("j < 3000")).includes("Interchange the j and i loops"));
  assert.deepEqual(await offered("row < 3000"), ["Parallelize with OpenMP"]);
  const { textDocument, position } = editor.at("a.c", "row < 3000");
  const refactorings = await editor.request("textDocument/codeAction", {
    textDocument,
    range: { start: position, end: position },
    context: { diagnostics: [], only: ["refactor"] },
  });
  assert.equal(refactorings[0].title, "Interchange the row and column loops");

  const lenses = (await editor.lenses("a.c")).filter((it) => it.command.title === "Interchange");
  assert.equal(lenses.length, 1);
  await editor.execute(lenses[0].command.command, ...lenses[0].command.arguments);
  assert.match(editor.text("a.c"), /for \(int i = 1.*\n.*for \(int j = 0/);
  assert.ok(!(await titles(editor)).some((title) => /Interchange|Offload/.test(title)));
});

test("with a device, the lens says when the transfer would eat the gain", async (t) => {
  const files = { "a.c": kernels, ...idleMachine };
  files["looplens.toml"] += 'device = "generic"\n';
  const editor = await LspClient.editing(t, files);
  const estimates = (await titles(editor)).filter((title) => title.startsWith("Offload"));
  assert.equal(estimates.length, 2);
  assert.equal(estimates[1], "Offload: the transfer would eat the gain (modelled)");
});
