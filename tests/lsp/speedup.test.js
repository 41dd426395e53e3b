// Predicting, verifying and tuning through the server.

import assert from "node:assert/strict";
import test from "node:test";
import { eventually } from "../support/eventually.js";
import { LspClient } from "../support/lsp-client.js";
import { gainingInC, idleMachine } from "../support/programs.js";

test("predict, verify and tune", async (t) => {
  const editor = await LspClient.editing(t, { "a.c": gainingInC, ...idleMachine });
  // An editor leaves the byte order mark of the saved file out of its buffer.
  editor.project.write("a.c", `\u{FEFF}${gainingInC}`);
  const target = { uri: editor.project.uri("a.c") };

  await t.test("the lens has the gain, and a tiny loop's fix is not preferred", async () => {
    assert.match(await editor.execute("looplens.predict", target), /for the loop at a\.c:9: loop/);
    assert.match((await editor.lensTitles("a.c", "i < N"))[0], / · ~[\d.]+× on \d+ cores/);
    assert.match(await editor.hover("a.c", "i < N"), /Counted: one entry, with 2000 iterations/);
    const [verdict, action] = await editor.lensTitles("a.c", "j < 8");
    assert.deepEqual(
      [verdict.split(" · ").at(-1), action],
      ["too small to pay", "Parallelize anyway"],
    );
    const isPreferred = async (needle) => (await editor.actions("a.c", needle))[0].isPreferred;
    assert.deepEqual([await isPreferred("i < N"), await isPreferred("j < 8")], [true, false]);
  });

  await t.test("verify gives the measured gain beside the predicted one", async () => {
    const summary = await editor.execute("looplens.verify", editor.at("a.c", "i < N"));
    assert.match(summary, /^Same results with the fix at a\.c:9; [\d.]+× as fast .* Predicted: /);
  });

  await t.test("tune asks, and then makes one edit", async () => {
    editor.accepts = () => {};
    assert.match(await editor.execute("looplens.tune", target), /^With one fix the program runs/);
    await eventually(() => assert.match(editor.text("a.c"), /#pragma omp parallel for.*\n.*i < N/));
    assert.equal(editor.all("workspace/applyEdit").length, 1);
    assert.ok(editor.all("window/logMessage").some((m) => /too small to pay/.test(m.message)));
  });
});
