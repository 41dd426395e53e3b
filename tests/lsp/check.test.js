// Checks through the server: the lens, the marks at both ends, and the fix that a run gives or takes.

import assert from "node:assert/strict";
import test from "node:test";
import { LspClient } from "../support/lsp-client.js";
import { fixture, positionOf } from "../support/project.js";

const loop = "for (int i = 0; i < CELLS; i++) {";

test("a check marks both ends, and a clean one enables an unsafe fix", async (t) => {
  const editor = await LspClient.editing(t, { "a.c": fixture("check/update.c") });
  const check = (args) =>
    editor.execute("looplens.check", { ...editor.at("a.c", loop), arguments: args });
  const titles = async () => (await editor.lensTitles("a.c", loop)).slice(1);
  assert.deepEqual(await titles(), ["Check dependences"]);

  assert.match(
    await check("2"),
    /read-after-write seen on cells.*iteration 0 writes it on line 19/,
  );
  assert.match(await editor.hover("a.c", loop), /iteration 512 reads it on line 18/);
  assert.deepEqual(await editor.actions("a.c", loop), []);

  assert.match(await check("3"), /no dependence seen in 1024 iterations/);
  assert.deepEqual(await titles(), [
    "no dependence seen in 1024 iterations",
    "Parallelize (unsafe)…",
    "Check dependences",
  ]);
  const [action] = await editor.actions("a.c", loop);
  assert.match(action.title, /OpenMP.*unsafe unless/);
  assert.equal(action.isPreferred, false);
});

test("an end in another file is marked there, until the code changes", async (t) => {
  const callee = "void bump(int *bin) {\n  *bin = *bin * 2 + 1;\n}\n";
  const editor = await LspClient.editing(t, {
    "bump.c": callee,
    "main.c":
      "void bump(int *);\nint bin;\nint main(void) {\n  for (int i = 0; i < 9; i++)\n    bump(&bin);\n}\n",
    Makefile: "app: main.o bump.o\n\t$(CC) -o $@ $^\n",
  });
  editor.open("main.c");
  await editor.execute("looplens.check", editor.at("main.c", "for"));
  const marks = async (name) =>
    (await editor.hints(name))
      .filter(({ label }) => label.startsWith("iteration"))
      .map(({ position, label }) => `${position.line} ${label}`);
  const { line } = positionOf(callee, "*bin =");
  const labels = ["iteration 0 writes bin", "iteration 1 reads bin", "iteration 1 overwrites bin"];
  assert.deepEqual(
    await marks("bump.c"),
    labels.map((label) => `${line} ${label}`),
  );
  assert.deepEqual(
    await marks("main.c"),
    labels.map((label) => `4 ${label}`),
  );

  editor.edit("bump.c", (text) => text.replace("* 2", "* 3"));
  assert.deepEqual(await marks("main.c"), []);
  assert.match((await editor.lensTitles("main.c", "for"))[1], /\(stale\)$/);
});
