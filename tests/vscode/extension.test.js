// The packaged extension in a real VS Code, used as a person would use it.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { screenshot } from "../support/browser.js";
import { eventually } from "../support/eventually.js";
import { buildAndRun, busyInC, endlessInC, gainingInC, idleMachine } from "../support/programs.js";
import { fixture, positionOf, Project, rustSample, sample } from "../support/project.js";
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
    await window.explain(hotLens, "Measured:");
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

    await window.run("Looplens: Fit Scaling");
    await window.answer("the sizes to run", "n=200,300,450");
    await window.answer("the program's arguments", "{n}");
    await window.answer("the size to predict", "n=5000");
    await window.lens(/O\(n²\)\s·\s~.*\sat\sn=5000/).waitFor();
    await screenshot(window.page, "vscode-scaling");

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

  test("predicts, and tunes with a preview and one undo", async (t) => {
    const window = await code.open(t, new Project({ "a.c": gainingInC, ...idleMachine }), "a.c");
    const { page, report } = window;
    await window.run("Looplens: Tune Program");
    const preview = page.locator(".bulk-edit-panel");
    await preview
      .getByText(/pragma\somp/)
      .first()
      .waitFor();
    await screenshot(page, "vscode-tune");
    await preview.getByRole("button", { name: "Apply" }).click();
    const pragma = window.line(/#pragma\somp\sparallel\sfor/);
    await pragma.waitFor();
    await window.goTo(positionOf(gainingInC, "int main"));
    await page.keyboard.press("Control+z");
    await pragma.waitFor({ state: "detached" });
    await window.lens(/~[\d.]+×\son\s\d+\scores/).waitFor();
    await window.lens(/too\ssmall\sto\spay/).waitFor();

    await window.run("Looplens: Show Report");
    await report.getByRole("tab", { name: "Speed-up" }).click();
    const heading = report.getByRole("heading", { name: /The whole program/ });
    const recommended = await heading.textContent();
    await screenshot(page, "vscode-speedup");
    await report.getByRole("checkbox", { name: "Loop at a.c:13" }).check();
    assert.notEqual(await heading.textContent(), recommended);
  });

  test("checks an indirect update, on an input that collides and one that does not", async (t) => {
    const text = fixture("check/update.c");
    const project = new Project({ "update.c": text, "looplens.toml": 'args = ["2"]\n' });
    const window = await code.open(t, project, "update.c");
    await window.lens(/Check\sdependences/).waitFor();
    await window.goTo(positionOf(text, "double old"));
    await window.run("Looplens: Check Dependences");
    await window.lens(/read-after-write\sseen\son\scells/).waitFor();
    await window.line(/old\s=.*iteration\s512\sreads\scells/).waitFor();
    await window.line(/old\s\/\s4.*iteration\s0\swrites\scells/).waitFor();
    await screenshot(window.page, "vscode-check");

    project.write("looplens.toml", 'args = ["3"]\n');
    await window.goTo(positionOf(text, "double old"));
    await window.run("Looplens: Check Dependences");
    await window
      .lens(/no\sdependence\sseen\sin\s1024\siterations.*Parallelize\s\(unsafe\)/)
      .waitFor();
  });

  test("imports a gmon.out, asking for its program, and shows the roofline", async (t) => {
    const project = new Project({ "a.c": busyInC, ...idleMachine });
    project.run("cc", "-O1", "-g", "-pg", "a.c", "-o", "app");
    project.run("./app");
    const window = await code.open(t, project, "a.c");
    await window.run("Looplens: Import Profile");
    await window.chooseFile("Profile to import", "gmon.out");
    await window.chooseFile("The executable", "app");
    await window.notification("gprof").waitFor();
    await window.lens(/%\stotal/).waitFor();

    await window.run("Looplens: Show Roofline");
    await window.report.getByRole("img", { name: "Roofline" }).waitFor();
    await window.lens(/-bound,/).waitFor();
    await screenshot(window.page, "vscode-roofline");
  });

  test("starts again with its log on, and shows that as output", async (t) => {
    const project = new Project({ "a.c": busyInC, ".vscode/settings.json": "{}" });
    const window = await code.open(t, project, "a.c");
    await window.lens(/independent|dependent/).waitFor();
    project.write(".vscode/settings.json", JSON.stringify({ "looplens.log": "debug" }));
    await window.run("Output: Focus on Output View");
    const actions = window.page.getByRole("toolbar", { name: "Output actions" });
    await actions.getByLabel("Switch Output").selectOption({ label: "Looplens" });
    await window.line(/\[info\].*(INFO|DEBUG)\s.*looplens/).waitFor();
  });

  test("opens its walkthrough", async (t) => {
    const window = await code.open(t, new Project({ "a.c": busyInC }), "a.c");
    const step = window.page.getByRole("heading", { name: "Read the verdicts" });
    await eventually(async () => {
      await window.run("Looplens: Get Started");
      await step.waitFor({ timeout: 10_000 });
    });
    await screenshot(window.page, "vscode-walkthrough");
  });
});
