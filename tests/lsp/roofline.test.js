// Strides, the roofline and OpenCL kernels, in the editor and on the report page.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import path from "node:path";
import test from "node:test";
import { launchBrowser, newPage, screenshot } from "../support/browser.js";
import { eventually } from "../support/eventually.js";
import { LspClient } from "../support/lsp-client.js";
import { positionOf } from "../support/project.js";
import { needs, repository } from "../support/tools.js";

const fixture = (name) => path.join(repository, "fixtures", name);
const read = (name) => readFileSync(fixture(name), "utf8");

test("a roofline", async (t) => {
  const text = read("roofline/kernels.c");
  const editor = await LspClient.editing(t, { "a.c": text });

  await t.test(
    "is not needed for the hint on a column-wise walk, which can be hidden",
    async () => {
      const strides = async () =>
        (await editor.hints("a.c")).filter((it) => /stride/.test(it.label));
      const [hint, ...others] = await strides();
      const { line, character } = positionOf(text, "b[k * n + j]");
      const end = { line, character: character + "b[k * n + j]".length };
      assert.deepEqual([hint.label, hint.position, others], ["stride n", end, []]);
      await editor.configure({ strideHints: false });
      await eventually(async () => assert.deepEqual(await strides(), []));
    },
  );

  editor.project.looplens("roofline", "a.c", "--machine", fixture("machines/two-cores.json"));

  await t.test("from a terminal reaches the lenses and the hover", async () => {
    const lenses = (await editor.lensTitles("a.c", "i < 1024")).join("\n");
    assert.match(lenses, /^compute-bound, .* · vectorised 4 × 32 bits$/m);
    assert.match(await editor.hover("a.c", "long i = 0; i < n"), /0\.083 operations for each byte/);
  });

  await t.test("is drawn on the page, and leads to the source", needs("chromium"), async (t) => {
    editor.project.looplens("report", "--html", "report.html");
    const browser = await launchBrowser();
    t.after(() => browser.close());
    const page = await newPage(browser);
    await page.goto(`${editor.project.uri("report.html")}#roofline`);
    await page.getByRole("img", { name: "Roofline" }).getByText("256-bit with FMA").waitFor();
    await screenshot(page, "report-roofline");
    await page.locator("circle", { hasText: "i < 1024" }).click();
    await page.getByRole("heading", { name: "a.c:33" }).waitFor();
  });
});

test("a kernel has a lens, a hover, a hint and its fixes", async (t) => {
  const editor = await LspClient.editing(t, { "a.cl": read("opencl/kernels.cl") });
  const [summary, action] = await editor.lensTitles("a.cl", "void saxpy");
  assert.match(summary, /^unit stride between work-items · 0\.17 operations for each byte/);
  assert.equal(action, "Vectorize");
  assert.match(await editor.hover("a.cl", "void shifts"), /no quick fix: `y\[i - 1\]`/);
  assert.ok((await editor.hints("a.cl")).some(({ label }) => label === "gather"));
  const actions = await editor.actions("a.cl", "SCALE * x[i]");
  assert.deepEqual(
    actions.map((it) => it.isPreferred),
    [true, false],
  );
  await editor.execute("looplens.parallelize", editor.at("a.cl", "for (j = 2"));
  assert.match(editor.text("a.cl"), /sum4 -= vload4/);
});
