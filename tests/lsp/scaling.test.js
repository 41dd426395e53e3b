// Complexity and fitted scaling: on hover, on the lens, and in the report page.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import path from "node:path";
import test from "node:test";
import { launchBrowser, newPage, screenshot } from "../support/browser.js";
import { LspClient } from "../support/lsp-client.js";
import { needs, repository } from "../support/tools.js";

const program = readFileSync(path.join(repository, "fixtures/scaling/overtaken.c"), "utf8");

test("scaling", async (t) => {
  const editor = await LspClient.editing(t, { "a.c": program });
  const scale = (sizes) =>
    editor.execute("looplens.scale", {
      uri: editor.project.uri("a.c"),
      arguments: "{n}",
      sizes,
      at: "n=50000",
    });

  await t.test("the hover has the complexity before anything has run", async () => {
    assert.match(await editor.hover("a.c", "i < n"), /Complexity: `O\(n²\)`. This loop runs `n`/);
    await assert.rejects(scale("n=1,2"), /too few sizes/);
  });

  await t.test("a fit is summed up, and put on the lens and the hover", async () => {
    assert.match(await scale("n=1000,2000,4000"), /Scales as O\(n²\).*Predicted at n=50000/);
    assert.match((await editor.lensTitles("a.c", "i < n")).join("|"), /\|O\(n²\) · ~.* at n=50000/);
    assert.match(await editor.hover("a.c", "i < 8000"), /Scales as `O\(n\)`/);
  });

  await t.test("the report plots the points and the fit", needs("chromium"), async () => {
    editor.project.looplens("report", "--html", "report.html");
    const browser = await launchBrowser();
    t.after(() => browser.close());
    const page = await newPage(browser);
    await page.goto(editor.project.uri("report.html"));
    await page.getByRole("tab", { name: "Scaling" }).click();
    assert.equal(await page.locator(".plot .dot:not(.hollow)").count(), 3);
    assert.match(await page.locator(".plot .hollow title").textContent(), /n=50000: predicted/);
    await screenshot(page, "report-scaling");
    await page.getByRole("button", { name: "settle", exact: true }).click();
    await page.getByText("O(n)", { exact: true }).waitFor();
  });
});
