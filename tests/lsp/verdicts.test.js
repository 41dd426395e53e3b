// Lenses, hints, hovers and diagnostics, before any survey.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import test from "node:test";
import { LspClient } from "../support/lsp-client.js";
import { loopsInC } from "../support/programs.js";
import { positionOf, Project } from "../support/project.js";

function editing(t, text, options) {
  return LspClient.editing(t, { "a.c": text }, options);
}

test("a loop's lens gives its verdict, and offers the fix if there is one", async (t) => {
  const editor = await editing(t, loopsInC);
  assert.deepEqual(await editor.lensTitles("a.c", "i < N"), [
    "independent iterations",
    "Parallelize",
  ]);
  const [carried, ...others] = await editor.lensTitles("a.c", "k < N");
  assert.match(carried, /^carries .*squares/);
  assert.deepEqual(others, []);
  const [first] = await editor.lenses("a.c");
  assert.deepEqual(first.range.start, positionOf(loopsInC, "for (int i"));
});

test("lenses follow the unsaved text, through a half-typed state", async (t) => {
  const editor = await editing(t, loopsInC);
  await editor.edit("a.c", (text) => text.replace("(long)i * i;", "squares[i -"));
  const halfTyped = await editor.lensTitles("a.c", "i < N");
  assert.ok(!halfTyped.some((title) => /independent|Parallelize/.test(title)), `${halfTyped}`);
  await editor.edit("a.c", (text) => text.replace("squares[i -", "i ? squares[i - 1] : 1;"));
  assert.match((await editor.lensTitles("a.c", "i < N"))[0], /^carries/);
});

test("a burst of edits is applied in order", async (t) => {
  const editor = await editing(t, loopsInC);
  const edits = Array.from({ length: 300 }, () => editor.edit("a.c", (text) => `\n${text}`));
  await Promise.all(edits);
  const [first] = await editor.lenses("a.c");
  assert.equal(first.range.start.line, positionOf(loopsInC, "for (int i").line + 300);
});

test("a hint names a variable's role, within the range and the settings", async (t) => {
  const editor = await editing(t, loopsInC);
  const { line, character } = positionOf(loopsInC, "sum +=");
  const range = { start: { line, character: 0 }, end: { line: line + 1, character: 0 } };
  const hints = (await editor.hints("a.c", range)).map((hint) => [hint.label, hint.position]);
  assert.deepEqual(hints, [["reduction(+)", { line, character: character + "sum".length }]]);
  await editor.configure({ variableHints: false });
  assert.deepEqual(await editor.hints("a.c"), []);
});

test("a hover on a loop's first line explains it, and so does a click on its lens", async (t) => {
  const editor = await editing(t, loopsInC);
  assert.match(await editor.hover("a.c", "j < N"), /`sum` is a reduction with `\+`/);
  assert.match(await editor.hover("a.c", "k < N"), /^\*\*carries[^]*squares/);
  assert.equal(await editor.hover("a.c", "sum +="), undefined);
  const { command } = (await editor.lenses("a.c")).at(-1);
  await editor.execute(command.command, ...command.arguments);
  assert.match((await editor.receive("window/showMessage")).message, /^carries/);
});

test("a race is a diagnostic with a fix, and a serial loop is none", async (t) => {
  const racy = loopsInC.replace("    for (int j", "#pragma omp parallel for\n    for (int j");
  const editor = await editing(t, racy);
  const { diagnostics } = await editor.receive("textDocument/publishDiagnostics");
  const found = diagnostics.map(({ code, range }) => [code, range.start.line]);
  assert.deepEqual(found, [["omp-race", positionOf(racy, "sum +=").line]]);
  const [action] = await editor.actions("a.c", "sum +=");
  await editor.apply(action.edit);
  assert.match(editor.text("a.c"), /reduction\(\+: ?sum\)/);
  const mended = await editor.receive("textDocument/publishDiagnostics", (p) => p.version === 2);
  assert.deepEqual(mended.diagnostics, []);
});

test("code nested past the limit says so, and within it gets verdicts", async (t) => {
  const nested = (depth) =>
    `long deep(long x) { return ${"(".repeat(depth)}x${")".repeat(depth)}; }\n${loopsInC}`;
  const editor = await editing(t, nested(20_000));
  const { diagnostics } = await editor.receive("textDocument/publishDiagnostics");
  assert.match(diagnostics[0].message, /nest/);

  await editor.edit("a.c", () => nested(4_000));
  assert.equal((await editor.lensTitles("a.c", "i < N"))[0], "independent iterations");
});

test("an untrusted workspace gets verdicts, and no program is started", async (t) => {
  const programs = new Project();
  for (const name of ["cc", "c++", "gcc", "g++", "clang", "cargo", "cmake", "make"]) {
    programs.write(name, `#!/bin/sh\n: > "${programs.path("started")}"\nexit 1\n`, { mode: 0o755 });
  }
  const env = { PATH: programs.root, CC: undefined, CXX: undefined };
  const text = loopsInC.replaceAll(/\bN\b/g, "1000").replace("#define 1000 1000", "");

  const untrusted = await editing(t, text, { env, initializationOptions: { trusted: false } });
  assert.equal((await untrusted.lensTitles("a.c", "i < 1000"))[0], "independent iterations");
  await assert.rejects(untrusted.request("looplens/targets", {}), /not trusted/);
  await assert.rejects(untrusted.execute("looplens.survey", {}), /not trusted/);
  const profile = untrusted.project.uri("perf.data");
  await assert.rejects(untrusted.execute("looplens.import", { profile }), /not trusted/);
  assert.ok(!existsSync(programs.path("started")));

  const trusted = await editing(t, text, { env, initializationOptions: { trusted: true } });
  await trusted.lenses("a.c");
  assert.ok(existsSync(programs.path("started")), "the same steps do start one when trusted");
});
