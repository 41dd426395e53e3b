// Quick fixes and the Parallelize command, as edits that an editor can apply.

import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import test from "node:test";
import { LspClient } from "../support/lsp-client.js";
import { buildAndRun, loopsInC } from "../support/programs.js";
import { Project, rustSample } from "../support/project.js";

test("a quick fix builds and prints the same", async (t) => {
  const editor = await LspClient.editing(t, { "a.c": loopsInC });
  const before = buildAndRun(editor.project, "a.c");
  for (const inLoop of ["sum +=", "(long)i * i"]) {
    const [action] = await editor.actions("a.c", inLoop);
    assert.deepEqual([action.kind, action.isPreferred], ["quickfix", true]);
    await editor.apply(action.edit);
  }
  assert.equal(editor.text("a.c").match(/#pragma omp parallel for/g).length, 2);
  assert.equal(buildAndRun(editor.project, "a.c"), before);
  assert.deepEqual(await editor.actions("a.c", "k < N"), []);
});

test("the edit is that of the command line, however the file is saved", async (t) => {
  const forms = {
    clean: loopsInC,
    crlf: loopsInC.replaceAll("\n", "\r\n"),
    tabs: loopsInC.replaceAll("    ", "\t"),
    bom: `\uFEFF${loopsInC}`,
    "bom before a loop":
      "\uFEFFint a[99]; void f(void) { for (int i = 0; i < 99; i++) a[i] = i; }\n",
  };
  for (const [form, text] of Object.entries(forms)) {
    const editor = await LspClient.editing(t, { "a.c": text, "b.c": text });
    const place = editor.at("a.c", "for (int i");
    editor.project.looplens("fix", `b.c:${place.position.line + 1}`, "--write");
    await editor.execute("looplens.parallelize", place);
    assert.notEqual(editor.text("a.c"), text, form);
    assert.equal(editor.text("a.c"), editor.project.read("b.c"), form);
  }
});

test("a rayon fix edits the manifest too, in its unsaved text if it is open", async (t) => {
  const editor = await LspClient.editing(t, rustSample());
  const versions = ({ edit }) => edit.documentChanges.map((file) => file.textDocument.version);
  assert.deepEqual(versions((await editor.actions("src/main.rs", "for i in"))[0]), [1, null]);

  await editor.open("Cargo.toml");
  await editor.edit("Cargo.toml", (text) => `# Not saved\n# yet\n${text}`);
  const [action] = await editor.actions("src/main.rs", "for i in");
  assert.deepEqual(versions(action), [1, 2]);
  await editor.apply(action.edit);
  assert.match(editor.text("src/main.rs"), /use rayon::prelude[^]*par_iter_mut/);
  assert.match(editor.text("Cargo.toml"), /^# Not saved\n# yet\n[^]*\[dependencies\]\nrayon = /);
});

test("an editor without versioned edits gets plain ones", async (t) => {
  const editor = await LspClient.editing(t, { "a.c": loopsInC }, { capabilities: {} });
  const [{ edit }] = await editor.actions("a.c", "j < N");
  assert.deepEqual(Object.keys(edit.changes), [editor.project.uri("a.c")]);
});

test("a file opened through a link is edited under that name", async (t) => {
  const editor = await LspClient.start(t, new Project({ "real/a.c": loopsInC }));
  symlinkSync("real", editor.project.path("link"));
  await editor.open("link/a.c");
  const [{ edit }] = await editor.actions("link/a.c", "j < N");
  assert.equal(edit.documentChanges[0].textDocument.uri, editor.project.uri("link/a.c"));
});

test("a lens from before an edit changes nothing", async (t) => {
  const editor = await LspClient.editing(t, { "a.c": loopsInC });
  const { command } = (await editor.lenses("a.c")).find((l) => l.command.title === "Parallelize");
  await editor.edit("a.c", (text) => text.replace(/.*é😀.*\n.*\n.*\n.*\n/, ""));
  await assert.rejects(editor.execute(command.command, ...command.arguments), /has changed/);
  assert.deepEqual(editor.all("workspace/applyEdit"), []);
});

test("an action gets its edit when it is chosen, for the files as they are then", async (t) => {
  const codeAction = { dataSupport: true, resolveSupport: { properties: ["edit"] } };
  const files = { "a.c": loopsInC, Makefile: "CFLAGS = -O2\na: a.c\n" };
  const capabilities = { textDocument: { codeAction } };
  const editor = await LspClient.editing(t, files, { capabilities });
  const [action] = await editor.actions("a.c", "j < N");
  assert.equal(action.edit, undefined);
  editor.project.write("Makefile", `# One\n# Two\n${files.Makefile}`);
  const { edit } = await editor.request("codeAction/resolve", action);
  assert.equal(edit.changes[editor.project.uri("Makefile")][0].range.start.line, 2);
  await editor.edit("a.c", (text) => `${text}\n`);
  await assert.rejects(editor.request("codeAction/resolve", action), /has changed/);
});

test("Parallelize says why a loop has no fix, and what a lone file still needs", async (t) => {
  const editor = await LspClient.editing(t, { "a.c": loopsInC });
  const parallelize = (needle) => editor.execute("looplens.parallelize", editor.at("a.c", needle));
  await assert.rejects(parallelize("k < N"), /has no fix: .*squares/);
  await parallelize("j < N");
  assert.match((await editor.receive("window/showMessage")).message, /-fopenmp/);
});

test("an unsafe fix is applied only once its risk is accepted, to the text that it was made for", async (t) => {
  const scatter = `static int out[100], to[100];
void aim(int i, int at) { to[i] = at; }
void scatter(void) {
    for (int i = 0; i < 100; i++) out[to[i]] = i;
}
`;
  const editor = await LspClient.editing(t, { "a.c": scatter, Makefile: "CFLAGS = -O2\na: a.c\n" });
  assert.equal((await editor.actions("a.c", "for ("))[0].isPreferred, false);
  await editor.execute("looplens.parallelize", editor.at("a.c", "for ("));
  assert.equal(editor.text("a.c"), scatter);
  for (const change of [
    () => editor.edit("a.c", (text) => `\n${text}`),
    () => editor.project.write("Makefile", "# Mine\nCFLAGS = -O2\na: a.c\n"),
  ]) {
    // The server reads answers apart from notifications, so a request must see the change in first.
    editor.accepts = () => (change(), editor.lensTitles("a.c", "for ("));
    const late = editor.execute("looplens.parallelize", editor.at("a.c", "for ("));
    await assert.rejects(late, /has changed/);
  }
  editor.accepts = () => {};
  await editor.execute("looplens.parallelize", editor.at("a.c", "for ("));
  assert.match(editor.text("a.c"), /#pragma omp parallel for/);
  assert.equal(editor.all("window/showMessageRequest").length, 4);
});
