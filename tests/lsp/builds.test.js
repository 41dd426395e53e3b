// The server asks the build by itself, where it may, and gives way to the user's own jobs.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import test from "node:test";
import { eventually } from "../support/eventually.js";
import { LspClient } from "../support/lsp-client.js";

const program = `#include <stdio.h>
#define N 3000
static double value[N];
int main(void) {
    for (int i = 1; i < N; i++) {
#ifdef CARRY
        value[i] = value[i - 1];
#endif
        for (int k = 0; k < 6000; k++) value[i] = 1 / (1 + i + value[i]);
    }
    printf("%f\\n", value[N - 1]);
}
`;

/** It notes the priority of each of its runs in looplens's folder, the only one that it can change. */
function makefile(flags, step = "true") {
  return `CFLAGS = ${flags}\napp: a.c\n\tnice >> .looplens/runs\n\t${step}\n\t$(CC) $(CFLAGS) a.c -o app\n`;
}

function runs({ project }) {
  const text = existsSync(project.path(".looplens/runs")) ? project.read(".looplens/runs") : "";
  return text.split("\n").filter(Boolean);
}

async function verdict(editor) {
  return (await editor.lensTitles("a.c", "for (int i"))[0];
}

function changeMakefile(editor, text) {
  editor.project.write("Makefile", text);
  const changes = [{ uri: editor.project.uri("Makefile"), type: 2 }];
  return editor.notify("workspace/didChangeWatchedFiles", { changes });
}

/** A fix waits for all that the server means to ask, so after one nothing more is to come. */
function parallelize(editor) {
  return editor.execute("looplens.parallelize", editor.at("a.c", "for (int i"));
}

const ended = ({ value }) => value.kind === "end";

test("the lenses follow the build once it has answered, and again when it changes", async (t) => {
  const gate = "until test -e .looplens/go; do sleep 0.05; done";
  const editor = await LspClient.editing(t, {
    "a.c": program,
    Makefile: makefile("-DCARRY", gate),
  });
  await editor.receive("$/progress", ({ value }) => value.title === "Asking the build");
  assert.match(await verdict(editor), /^unknown/);

  editor.project.write(".looplens/go", "");
  await editor.receive("workspace/codeLens/refresh");
  await eventually(async () => assert.match(await verdict(editor), /value/));
  assert.doesNotMatch(await verdict(editor), /^(unknown|independent)/);
  assert.equal(runs(editor)[0], "19");

  await changeMakefile(editor, makefile("-O1"));
  await eventually(async () => assert.match(await verdict(editor), /^independent/));
  assert.ok(!existsSync(editor.project.path("app")));
});

test("nothing is built without trust, or with the setting off", async (t) => {
  const files = { "a.c": program.replace(/#if.*#endif/s, ""), Makefile: makefile("-O1") };
  const off = { settings: { askBuild: false } };
  for (const initializationOptions of [{ trusted: false }, off]) {
    const editor = await LspClient.editing(t, files, { initializationOptions });
    await parallelize(editor);
    assert.ok(!existsSync(editor.project.path(".looplens")));
    const asked = editor.execute("looplens.ask", { uri: editor.project.uri("a.c") });
    if (initializationOptions === off) assert.match(await asked, /follow the build/);
    else await assert.rejects(asked, /not trusted/);
  }
});

test("a build that fails is left alone until a build file changes", async (t) => {
  const text = program.replace(/#if.*#endif/s, "");
  const editor = await LspClient.editing(t, { "a.c": text, Makefile: makefile("-O1", "false") });
  await editor.receive("$/progress", ended);
  assert.match(await editor.hover("a.c", "for (int i"), /failed in make/);
  await editor.notify("textDocument/didSave", { textDocument: { uri: editor.project.uri("a.c") } });
  await parallelize(editor);
  assert.match(editor.text("Makefile"), /-fopenmp/);
  assert.equal(runs(editor).length, 1);

  await changeMakefile(editor, makefile("-O1", "false"));
  await eventually(() => assert.equal(runs(editor).length, 2));
  await assert.rejects(editor.execute("looplens.ask", {}), /failed in make/);
});

test("the build in the background gives way to a job, in the editor or in a terminal", async (t) => {
  const slowInBackground = "test $$(nice) != 19 || sleep 600";
  const files = { "a.c": program, Makefile: makefile("-DCARRY", slowInBackground) };
  for (const survey of [
    (editor) => editor.execute("looplens.survey", {}),
    (editor) => editor.project.looplens("survey"),
  ]) {
    const editor = await LspClient.editing(t, files);
    await eventually(() => assert.deepEqual(runs(editor), ["19"]));
    assert.match(await survey(editor), /a\.c:\d/);
    assert.doesNotMatch(await verdict(editor), /^(unknown|independent)/);
  }
});

test("a fix that is taken at once waits for the proof of its edit", async (t) => {
  const picky = makefile("-O1", "! grep -q 'fopen[m]p' Makefile");
  const text = program.replace(/#if.*#endif/s, "");
  const editor = await LspClient.editing(t, { "a.c": text, Makefile: picky });
  await parallelize(editor);
  assert.match(editor.text("a.c"), /#pragma omp/);
  assert.equal(editor.text("Makefile"), picky);
});

test("a pragma that the build ignores has a diagnostic, and a lens that turns OpenMP on", async (t) => {
  const text = program.replace("    for (int i", "#pragma omp parallel for\n$&");
  const editor = await LspClient.editing(t, { "a.c": text, Makefile: makefile("-O1") });
  await editor.receive("textDocument/publishDiagnostics", ({ diagnostics }) =>
    diagnostics.some(({ code }) => code === "omp-ignored"),
  );
  const titles = await editor.lensTitles("a.c", "for (int i");
  assert.doesNotMatch(titles[0], /parallel/);
  assert.equal(titles[1], "Turn OpenMP on");
  await parallelize(editor);
  assert.equal(editor.text("a.c"), text);
  assert.match(editor.text("Makefile"), /-fopenmp/);
  assert.match(await verdict(editor), /parallel/);
});

test("of a folder's builds, the obvious one is that for the file at hand", async (t) => {
  const editor = await LspClient.editing(t, {
    "a.c": program,
    Makefile: makefile("-O1"),
    "Cargo.toml": "[package]\nname = 'tool'\nedition = '2021'\n",
    "src/main.rs": "fn main() {}",
  });
  const obvious = async (name) =>
    (await editor.request("looplens/targets", { uri: editor.project.uri(name) })).obvious;
  assert.equal((await obvious("a.c")).buildSystem, "Make");
  assert.equal((await obvious("src/main.rs")).buildSystem, "Cargo");
  assert.equal(await obvious(""), null);
});
