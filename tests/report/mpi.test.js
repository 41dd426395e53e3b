// The report page's view of an MPI program.

import assert from "node:assert/strict";
import test from "node:test";
import { launchBrowser, newPage, screenshot } from "../support/browser.js";
import { mpiSample, Project } from "../support/project.js";
import { needs } from "../support/tools.js";

test("the report shows ranks, calls and traffic", needs("chromium", "Open MPI"), async (t) => {
  const project = new Project(mpiSample());
  project.looplens("survey", "graph.c");
  project.looplens("report", "--html", "report.html");
  const browser = await launchBrowser();
  t.after(() => browser.close());
  const page = await newPage(browser);
  await page.goto(project.uri("report.html"));
  await page.getByRole("tab", { name: "MPI" }).click();

  await page.getByText(/At most [\d.]+×/).waitFor();
  assert.equal(await page.getByRole("img", { name: /computing .* waiting/ }).count(), 4);
  const cells = await page
    .locator(".traffic td[title]")
    .evaluateAll((all) => all.map((it) => it.title));
  const pairs = ["0 to 2", "1 to 2", "1 to 3", "2 to 3", "3 to 0"];
  assert.deepEqual(
    cells,
    pairs.map((pair) => `${pair}: 20 messages, 80 MiB`),
  );
  await screenshot(page, "report-mpi");
  await page
    .getByRole("row", { name: /MPI_Reduce/ })
    .getByRole("button")
    .click();
  await page.getByText("MPI_Reduce(&own").waitFor();
});
