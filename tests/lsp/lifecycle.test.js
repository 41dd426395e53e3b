// The server starts, survives what editors and users send it, and ends.

import assert from "node:assert/strict";
import test from "node:test";
import { LspClient } from "../support/lsp-client.js";
import { Project } from "../support/project.js";

test("the server exits when told to, with its input still open", async (t) => {
  const editor = await LspClient.start(t, new Project());
  await editor.request("shutdown");
  await editor.notify("exit");
  assert.deepEqual(await editor.exited, [0, null]);
});

test("an exit without a shutdown has status 1", async (t) => {
  const editor = await LspClient.start(t, new Project());
  await editor.notify("exit");
  assert.deepEqual(await editor.exited, [1, null]);
});

test("a hover is plain text for an editor that takes no Markdown", async (t) => {
  const capabilities = { textDocument: { hover: { contentFormat: ["plaintext"] } } };
  const files = { "a.c": "int a[9]; void f(void) { for (int i = 0; i < 9; i++) a[i] = 0; }\n" };
  const editor = await LspClient.editing(t, files, { capabilities });
  const { contents } = await editor.request("textDocument/hover", editor.at("a.c", "for"));
  assert.equal(contents.kind, "plaintext");
  assert.match(contents.value, /^independent/i);
});

test("the server exits when the editor goes away", async (t) => {
  const editor = await LspClient.start(t, new Project());
  assert.equal(await editor.leave(), 0);
});

test("positions count UTF-8 bytes only for an editor that offers that", async (t) => {
  const project = new Project();
  const capabilities = { general: { positionEncodings: ["utf-16", "utf-8"] } };
  const offering = await LspClient.start(t, project, { capabilities });
  const silent = await LspClient.start(t, project);
  assert.equal(offering.initialized.capabilities.positionEncoding, "utf-8");
  assert.equal(silent.initialized.capabilities.positionEncoding, "utf-16");
});

test("a wrong request gets an error, and the next one an answer", async (t) => {
  const editor = await LspClient.start(t, new Project({ "a.c": "int a;\n" }));
  await assert.rejects(editor.execute("looplens.fly", {}), /no command looplens.fly/);
  await assert.rejects(editor.execute("looplens.parallelize", 3), /argument of .* is wrong/);
  const untitled = { textDocument: { uri: "untitled:Untitled-1" } };
  assert.equal(await editor.request("textDocument/codeLens", untitled), null);
  await editor.open("a.c");
  const place = editor.at("a.c", "a;");
  await assert.rejects(editor.execute("looplens.parallelize", place), /no loop here/);
  assert.deepEqual(await editor.lenses("a.c"), []);
});

test("a wrong setting is reported", async (t) => {
  const editor = await LspClient.start(t, new Project());
  await editor.configure({ coldLoopPercent: "many" });
  assert.match((await editor.receive("window/showMessage")).message, /not valid.*"many"/);
});

test("a file past the size limit says so, until it shrinks", async (t) => {
  const editor = await LspClient.start(t, new Project());
  await editor.open("big.c", "int a;\n".repeat(1_300_000));
  const { diagnostics } = await editor.receive("textDocument/publishDiagnostics");
  assert.match(diagnostics[0].message, /big\.c is larger than/);
  await editor.edit("big.c", () => "int a;\n");
  const later = await editor.receive("textDocument/publishDiagnostics", (p) => p.version === 2);
  assert.deepEqual(later.diagnostics, []);
});
