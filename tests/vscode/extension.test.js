// The packaged extension in a real VS Code, used as a person would use it.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { screenshot } from "../support/browser.js";
import { eventually } from "../support/eventually.js";
import { buildAndRun, busyInC, endlessInC } from "../support/programs.js";
import { positionOf, Project, rustSample, sample } from "../support/project.js";
import { needs } from "../support/tools.js";
import { VsCode } from "../support/vscode.js";

const hotLens = /[\d.]+%\stime\s·\sindependent\siterations/;

describe("VS Code", needs("code-server", "chromium"), () => {
  let code;
  before(async () => (code = await VsCode.start()));
  after(() => code?.stop());

  test("C++: survey, lens, hotspots, report and quick fix", async (t) => {
    const text = sample("knn.cpp");
    const loop = positionOf(text, "for (size_t i");
    const project = new Project({ "knn.cpp": text });
    const serial = buildAndRun(project, "knn.cpp", "20");
    const window = await code.open(t, project, "knn.cpp");
    const { page, report } = window;
    await window.goTo(loop);
    await window.lens(/^independent\siterations/).waitFor();

    await window.run("Looplens: Run Survey");
    await window.lens(hotLens).waitFor();
    await window.line(/distances\[i\].*[\d.]+%/).waitFor();
    await page.locator('.view-overlays [class*="TextEditorDecorationType"]').first().waitFor();
    await window.status.getByText(/% in Knn::predict/).waitFor();
    await window
      .notification(/knn\.cpp:21/)
      .getByText("Show Output")
      .click();
    await window.line(/of\s600\scorrect/).waitFor();
    await window.run("View: Toggle Panel Visibility");

    await window.run("View: Show Looplens");
    await page
      .getByRole("treeitem")
      .getByText(/% Knn::distance/)
      .last()
      .click();
    await window.cursorIsAt(positionOf(text, "double distance(").line);
    await page
      .getByRole("treeitem")
      .getByText(/% Knn::predict/)
      .first()
      .click();
    await window.cursorIsAt(loop.line);
    await screenshot(page, "vscode-editor");
    await window.lens(hotLens).getByText(hotLens).click();
    await page.locator(".monaco-hover", { hasText: "Measured:" }).waitFor();
    await screenshot(page, "vscode-hover");

    await window.run("View: Close Primary Side Bar");
    await window.status.click();
    await report.getByRole("heading", { name: "Loop in Knn::predict" }).first().waitFor();
    await screenshot(page, "vscode-report");
    await report.getByRole("tab", { name: "Flame graph" }).click();
    await report.getByRole("treeitem", { name: "main", exact: true }).click();
    await window.cursorIsAt(positionOf(text, "int main").line);

    await window.goTo(loop);
    await window.quickFix(/OpenMP/);
    await window.line(/#pragma\somp\sparallel\sfor/).waitFor();
    await page.keyboard.press("Control+s");
    await eventually(() => assert.match(project.read("knn.cpp"), /#pragma omp parallel for/));
    assert.equal(buildAndRun(project, "knn.cpp", "20"), serial);
  });

  test("Rust: survey with arguments, lens, and a quick fix in two files", async (t) => {
    const files = rustSample();
    const project = new Project(files);
    const run = () => project.run("cargo", "run", "--quiet", "--", "200");
    const serial = run();
    const window = await code.open(t, project, "src/main.rs", { colorScheme: "light" });
    await window.goTo(positionOf(files["src/main.rs"], "for i in"));

    await window.run("Looplens: Choose What to Survey…");
    await window.pick("mandelbrot");
    await window.answer("Arguments for mandelbrot", "800");
    await window.lens(hotLens).waitFor();
    await window.notification("mandelbrot 800").waitFor();
    await screenshot(window.page, "vscode-rust");

    await window.quickFix(/rayon/);
    await eventually(() => assert.match(project.read("Cargo.toml"), /rayon/));
    await eventually(() => assert.match(project.read("src/main.rs"), /par_iter_mut/));
    assert.equal(run(), serial);
  });

  test("asks once what to run, cancels, and parallelizes from the report", async (t) => {
    const files = { "busy.c": busyInC, "endless.c": endlessInC, "lib.c": "int one = 1;\n" };
    const project = new Project(files);
    const window = await code.open(t, project, "lib.c", { colorScheme: "light" });
    for (const isAsked of [true, false]) {
      await window.run("Looplens: Run Survey");
      if (isAsked) await window.pick("endless.c");
      const progress = window.notification(/Surveying endless\.c.*\d\d samples/);
      await progress.getByRole("button", { name: "Cancel" }).click();
      await window.notification("Show Report").waitFor();
      await window.run("Notifications: Clear All Notifications");
    }

    await window.run("Looplens: Show Report");
    await window.report.getByRole("heading", { name: "endless" }).waitFor();
    project.looplens("survey", "busy.c");
    await window.report.getByRole("button", { name: "Parallelize" }).first().click();
    await window.line(/#pragma\somp\sparallel\sfor/).waitFor();
    await screenshot(window.page, "vscode-report-light");
  });

  test("imports a gmon.out, asking for its program", async (t) => {
    const project = new Project({ "a.c": busyInC });
    project.run("cc", "-O1", "-g", "-pg", "a.c", "-o", "app");
    project.run("./app");
    const window = await code.open(t, project, "a.c");
    await window.run("Looplens: Import Profile");
    await window.chooseFile("Profile to import", "gmon.out");
    await window.chooseFile("The executable", "app");
    await window.notification("gprof").waitFor();
    await window.lens(/%\stotal/).waitFor();
  });
});
