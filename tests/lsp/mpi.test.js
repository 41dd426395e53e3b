// MPI through the server: the calls' lenses and hovers, the fix, and a buffer in flight.

import assert from "node:assert/strict";
import test from "node:test";
import { LspClient } from "../support/lsp-client.js";
import { mpiSample } from "../support/project.js";
import { needs } from "../support/tools.js";

const receive = "MPI_Recv(second";

test("an MPI call is explained and fixed, and a use before its wait is a fault", async (t) => {
  const editor = await LspClient.editing(t, mpiSample());
  assert.deepEqual(await editor.lensTitles("graph.c", receive), [
    "MPI_Recv could overlap 1 statement",
    "Make Persistent",
  ]);
  assert.match(await editor.hover("graph.c", receive), /complete before line \d+ reads q/);
  const [action] = await editor.actions("graph.c", receive);
  assert.equal(action.title, "Make this MPI_Recv persistent and non-blocking");

  await editor.execute("looplens.parallelize", editor.at("graph.c", receive));
  const wait = "MPI_Wait(&second_recv, MPI_STATUS_IGNORE);";
  assert.match(editor.text("graph.c"), /advance\(x, n\);\s+MPI_Wait\(&second_recv/);
  await editor.edit("graph.c", (text) => text.replace(wait, `second[0] = 0; ${wait}`));
  await editor.receive("textDocument/publishDiagnostics", ({ diagnostics }) =>
    diagnostics.some(({ code }) => code === "mpi-buffer-in-flight"),
  );
});

test("a survey puts ranks on loops and figures on calls", needs("Open MPI"), async (t) => {
  const editor = await LspClient.editing(t, mpiSample());
  await editor.execute("looplens.survey", { uri: editor.project.uri("graph.c") });
  const [call] = await editor.lensTitles("graph.c", receive);
  assert.match(call, /^[\d.]+% time · 40 calls · 160 MiB/);
  assert.match(await editor.hover("graph.c", receive), /transferring and .* waiting/);
  const [loop] = await editor.lensTitles("graph.c", "step < steps");
  assert.match(loop, /% time · .* a rank \(.* to .* on rank \d\)/);
});
