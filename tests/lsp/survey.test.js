// Surveys through the server: progress, results on the text, cancelling and failures.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { CancellationTokenSource } from "vscode-languageserver-protocol/node";
import { eventually } from "../support/eventually.js";
import { LspClient } from "../support/lsp-client.js";
import { busyInC, endlessInC, loopsInC } from "../support/programs.js";
import { positionOf, Project } from "../support/project.js";
import { server } from "../support/tools.js";

const hotLens = /^([5-9]\d|100)\.\d% time · independent iterations · at most [\d.]+× on \d+ cores$/;

function editing(t, text, others) {
  return LspClient.editing(t, { "a.c": text, ...others });
}

function survey(editor, argument, more) {
  return editor.execute("looplens.survey", { uri: editor.project.uri("a.c"), ...argument }, more);
}

async function loopLens(editor, needle) {
  return (await editor.lensTitles("a.c", needle))[0];
}

test("a survey", async (t) => {
  const editor = await editing(t, busyInC);
  assert.equal(await editor.request("looplens/hotspots", {}), null);
  const summary = await survey(editor, { arguments: "'two words'" });
  const hotLine = positionOf(busyInC, "values[i] =").line;

  await t.test("shows progress and the program's output, and sums itself up", async () => {
    // A reply can overtake the notifications that were sent before it.
    await editor.receive("$/progress", ({ value }) => value.kind === "end");
    const kinds = editor.all("$/progress").map(({ value }) => value.kind);
    assert.deepEqual([...new Set(kinds)], ["begin", "report", "end"]);
    assert.ok(editor.all("window/logMessage").some((m) => m.message === "done with two words"));
    assert.match(summary, /The loop at a\.c:9 takes .*independent iterations/);
  });

  await t.test("has the arguments in its page only if they are asked for", async () => {
    const page = (params) => editor.request("looplens/report", params);
    assert.ok(!(await page({})).includes("'two words'"));
    assert.ok((await page({ includeArguments: true })).includes("'two words'"));
  });

  await t.test("puts the time on loops, functions and lines", async () => {
    await editor.receive("workspace/codeLens/refresh");
    assert.match(await loopLens(editor, "i < N"), hotLens);
    assert.match(await loopLens(editor, "void work"), /^[\d.]+% total · [\d.]+% self$/);
    assert.match(await editor.hover("a.c", "i < N"), /Measured: [\d.]+% of the CPU time/);
    const hint = (await editor.hints("a.c")).find(({ position }) => position.line === hotLine);
    assert.match(hint.label, /^[\d.]+%$/);
    const heat = await editor.request("looplens/heat", editor.at("a.c", "work"));
    assert.equal(heat.find(({ line }) => line === hotLine).level, "hottest");
  });

  await t.test("lists its hotspots", async () => {
    const { groups, stale } = await editor.request("looplens/hotspots", {});
    const [best] = groups[0].children;
    assert.deepEqual([stale, best.verdict, best.fixable], [false, "independent", true]);
    assert.deepEqual(best.location.range.start, positionOf(busyInC, "for (int i"));
  });

  await t.test("hides cold loops, unless the setting says not to", async () => {
    assert.equal(await loopLens(editor, "c < 4"), undefined);
    await editor.configure({ coldLoopPercent: 0 });
    assert.match(await loopLens(editor, "c < 4"), /^0\.\d% time · independent/);
  });

  await t.test("follows a loop that moves, and goes stale when it changes", async () => {
    await editor.edit("a.c", (text) => `// Two\n// lines\n${text}`);
    assert.match(await loopLens(editor, "i < N"), hotLens);
    await editor.edit("a.c", (text) => text.replace("3 + values", "4 + values"));
    assert.match(await loopLens(editor, "i < N"), /% time \(stale\) · independent/);
    assert.match((await editor.request("looplens/hotspots", {})).status, /stale/);
  });

  await t.test("is still there after a restart", async (t) => {
    const restarted = await LspClient.start(t, editor.project);
    await restarted.open("a.c");
    assert.match(await loopLens(restarted, "i < N"), hotLens);
  });
});

test("a survey from the terminal appears unasked, and is fresh however the file is saved", async (t) => {
  const text = busyInC.replace("N; i++) {", "N; i++) { // déjà").replaceAll("\n", "\r\n");
  const saved = Buffer.concat([Buffer.from("\uFEFF"), Buffer.from(text, "latin1")]);
  const editor = await LspClient.start(t, new Project({ "a.c": saved }));
  await editor.open("a.c", text);
  assert.equal(await loopLens(editor, "i < N"), "independent iterations");
  editor.project.looplens("survey", "a.c");
  await editor.receive("looplens/surveyChanged");
  assert.match(await loopLens(editor, "i < N"), hotLens);
  assert.equal((await editor.request("looplens/hotspots", {})).stale, false);
});

test("a survey run from a build folder appears too", async (t) => {
  const editor = await editing(t, busyInC, { "build/.keep": "" });
  editor.project.run("cc", "-O2", "-g", "a.c", "-o", "build/app");
  editor.project.run("env", "-C", "build", server, "survey", "./app");
  await editor.receive("looplens/surveyChanged");
  assert.match(await loopLens(editor, "i < N"), hotLens);
});

test("a damaged survey is reported once and left alone", async (t) => {
  const editor = await editing(t, loopsInC, { ".looplens/survey.json": '{"ver' });
  assert.equal(await loopLens(editor, "i < N"), "independent iterations");
  assert.match((await editor.receive("window/showMessage")).message, /survey\.json/);
  assert.equal(await editor.request("looplens/report", {}), null);
  assert.equal(editor.all("window/showMessage").length, 1);
  assert.equal(editor.project.read(".looplens/survey.json"), '{"ver');
});

test("a failed build is an error, and a failed run keeps its samples", async (t) => {
  const editor = await editing(t, busyInC, { "broken.c": "int main(void) { return oops; }\n" });
  await assert.rejects(survey(editor, { uri: editor.project.uri("broken.c") }), /build/);
  assert.ok(editor.all("window/logMessage").some(({ message }) => message.includes("oops")));
  await assert.rejects(survey(editor, { arguments: "'open" }), /quotation mark/);
  assert.match(await survey(editor, { arguments: "x 3" }), /exited with status 3/);
  assert.match(await loopLens(editor, "i < N"), hotLens);
});

test("the program in the current file is the obvious target", async (t) => {
  const editor = await editing(t, busyInC, { "b.c": loopsInC, "lib.c": "int one = 1;\n" });
  const from = (name) => editor.request("looplens/targets", { uri: editor.project.uri(name) });
  assert.equal((await from("b.c")).obvious.uri, editor.project.uri("b.c"));
  const { obvious, targets } = await from("lib.c");
  assert.deepEqual([obvious, targets.map(({ label }) => label)], [null, ["a.c", "b.c"]]);
});

function isRunning(pid) {
  try {
    return !/^State:\s+Z/m.test(readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch {
    return false;
  }
}

const waysToStop = {
  "the Cancel button": (editor) => editor.notify("window/workDoneProgress/cancel", { token: "t" }),
  "a cancelled request": (_, request) => request.cancel(),
  "a shutdown": (editor) => editor.request("shutdown"),
  "an editor that goes away": (editor) => editor.leave(),
  "a SIGTERM": (editor) => editor.process.kill(),
};

for (const [way, stop] of Object.entries(waysToStop)) {
  test(`requests are answered during a survey, and ${way} leaves no process`, async (t) => {
    const editor = await editing(t, endlessInC);
    const request = new CancellationTokenSource();
    const argument = { uri: editor.project.uri("a.c") };
    const params = { command: "looplens.survey", arguments: [argument], workDoneToken: "t" };
    editor.request("workspace/executeCommand", params, request.token).catch(() => {});
    const { message } = await editor.receive("window/logMessage", (m) => /^pids/.test(m.message));
    const pids = message.split(" ").slice(1);
    assert.deepEqual((await editor.lensTitles("a.c", "for (;;)")).slice(1), ["Check dependences"]);
    await assert.rejects(survey(editor), /running already/);
    assert.deepEqual(pids.map(isRunning), [true, true]);
    await stop(editor, request);
    await eventually(() => assert.deepEqual(pids.filter(isRunning), []));
  });
}
