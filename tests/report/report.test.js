// The page that `looplens report --html` writes, in a browser.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { launchBrowser, newPage, screenshot } from "../support/browser.js";
import { positionOf, Project, sample } from "../support/project.js";
import { needs } from "../support/tools.js";

const views = ["Best places", "Top-down", "Bottom-up", "Flat", "Flame graph", "Quality"];
const markup = '</script><img src=x onerror="document.title=1"><!--<script>';
const source = sample("knn.cpp").replace(
  "i++) {\n            distances",
  `i++) { // ${markup}\n            distances`,
);

describe("the report", needs("chromium"), () => {
  let project, browser;
  before(async () => {
    project = new Project({ "knn.cpp": source });
    project.looplens("survey", "knn.cpp");
    project.looplens("report", "--html", "report.html");
    browser = await launchBrowser();
  });
  after(() => browser?.close());

  /** The test fails if the page throws, or asks for any other file. */
  async function open(t, view, { file = "report.html", ...options } = {}) {
    const page = await newPage(browser, options);
    const faults = [];
    page.on("pageerror", (error) => faults.push(error));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on(
      "request",
      (request) => request.url() !== project.uri(file) && faults.push(request.url()),
    );
    t.after(async () => {
      await page.close();
      assert.deepEqual(faults, []);
    });
    await page.goto(project.uri(file));
    await page.getByRole("tab", { name: view }).click();
    return page;
  }

  /** Writes the same page around other data. */
  function variant(file, change) {
    const data = /(?<=<script id="data"[^>]*>).*?(?=<\/script>)/;
    const html = project.read("report.html").replace(data, (json) => {
      const parsed = JSON.parse(json);
      change(parsed.profile);
      return JSON.stringify(parsed).replaceAll("<", "\\u003c");
    });
    project.write(file, html);
    return { file };
  }

  const selected = (page) => page.locator('[role=tabpanel]:visible [aria-selected="true"]');
  const shownLine = (page) => page.locator("aside [aria-current]").getAttribute("data-line");
  const lineOf = (needle) => String(positionOf(source, needle).line + 1);

  test("leads to the loop that calls the hot function", async (t) => {
    const page = await open(t, "Best places");
    const best = page.locator(".place").first();
    assert.match(await best.innerText(), /Loop in Knn::predict[^]*independent iterations[^]*cop/);
    assert.match(await best.getByLabel("Call path").innerText(), /main[^]*predict[^]*loop at 21/);
    await best.getByRole("button", { name: "main" }).click();
    assert.equal(await shownLine(page), lineOf("int main("));
  });

  test("keeps the user's text as text", async (t) => {
    const page = await open(t, "Best places");
    assert.ok((await page.locator(".place .listing").first().innerText()).includes(markup));
    const named = variant("named.html", (profile) => {
      for (const item of profile.items) item.name = item.function = `vector<T> ${markup}`;
      profile.run.command = markup;
      profile.notes.push(markup);
    });
    const renamed = await open(t, "Quality", named);
    for (const view of views.slice(0, -1)) {
      await renamed.getByRole("tab", { name: view }).click();
      assert.ok((await renamed.getByRole("tabpanel").innerText()).includes(`vector<T> ${markup}`));
    }
    assert.equal(await renamed.locator("img").count(), 0);
  });

  test("walks the top-down tree by keyboard", async (t) => {
    const page = await open(t, "Best places");
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await press("ArrowRight", "Tab");
    assert.match(await selected(page).innerText(), /main/);
    await press("ArrowRight", "ArrowDown", "ArrowDown", "Enter");
    assert.equal(await selected(page).getAttribute("aria-level"), "4");
    assert.equal(await shownLine(page), lineOf("for (size_t i"));
    await press("Escape", "ArrowLeft");
    assert.ok(await page.locator("aside").isHidden());
    assert.equal(await page.getByRole("row", { name: "Knn::distance" }).count(), 0);
    await press("ArrowLeft");
    assert.match(await selected(page).innerText(), /Knn::predict/);
  });

  test("sums an item's time over its callers from the bottom up", async (t) => {
    const twoCallers = variant("callers.html", (profile) => {
      profile.places = [];
      profile.items = ["main", "left", "right", "leaf"].map((name) => ({
        ...profile.items[0],
        name,
      }));
      const nodes = [
        [0, null, 100, 10],
        [1, 0, 60, 20],
        [3, 1, 40, 40],
        [2, 0, 30, 5],
        [3, 3, 25, 25],
      ];
      profile.tree = nodes.map(([item, parent, total_percent, self_percent]) => ({
        item,
        parent,
        total_percent,
        self_percent,
      }));
    });
    const page = await open(t, "Bottom-up", twoCallers);
    await selected(page).waitFor();
    const rows = await page.locator(".rows .row").allInnerTexts();
    assert.deepEqual(
      rows.map((row) => /(\w+)\s+([\d.]+)%/.exec(row).slice(1).join(" ")),
      ["leaf 65.0", "left 40.0", "right 25.0", "left 20.0", "main 10.0", "right 5.0"],
    );
  });

  test("filters and sorts the flat profile", async (t) => {
    const page = await open(t, "Flat");
    await page.getByLabel("Show").selectOption("Functions");
    await page.getByLabel("Filter").fill("knn::");
    assert.match(await selected(page).innerText(), /Knn::predict/);
    await page.getByLabel("Sort").selectOption("By self time");
    const own = await page.locator(".rows .row > :nth-child(3)").allInnerTexts();
    const shares = own.map((text) => parseFloat(text) || 0);
    assert.ok(shares.length >= 2);
    assert.deepEqual(
      shares,
      shares.toSorted((a, b) => b - a),
    );
  });

  test("opens and zooms frames of the flame graph", async (t) => {
    const page = await open(t, "Flame graph");
    const frame = page.getByRole("treeitem", { name: "for (size_t d" });
    const share = async () =>
      (await frame.boundingBox()).width / (await page.getByRole("tree").boundingBox()).width;
    assert.ok((await share()) < 0.9);
    await frame.dblclick();
    assert.ok((await share()) > 0.99);
    await page.keyboard.press("Backspace");
    assert.ok((await share()) < 0.9);
    await page.keyboard.press("ArrowUp");
    assert.equal(await selected(page).innerText(), "Knn::distance");
    await frame.click();
    assert.equal(await shownLine(page), lineOf("for (size_t d"));
    await screenshot(page, "report-source");
  });

  test("tells the quality of the profile", async (t) => {
    const lossy = variant("lossy.html", ({ quality }) => {
      Object.assign(quality, {
        samples: 2500,
        lost_percent: 1,
        cut_percent: 2,
        unplaced_percent: 3,
      });
    });
    const page = await open(t, "Quality", lossy);
    const text = await page.getByRole("tabpanel").innerText();
    assert.match(text, /2,500 samples.* 2\.0 points/);
    assert.match(text, /Lost\s+1\.0%[^]*Cut short\s+2\.0%[^]*Unplaced\s+3\.0%[^]*Blocked/);
  });

  test("draws only what is in sight of 10,000 nodes, however wide or deep", async (t) => {
    const count = 10_000;
    for (const [shape, parentOf] of [
      ["wide", () => 0],
      ["deep", (node) => node - 1],
    ]) {
      const large = variant(`${shape}.html`, (profile) => {
        const nodes = [...Array(count).keys()];
        profile.places = [];
        profile.items = nodes.map((node) => ({ ...profile.items[0], name: `f${node}` }));
        profile.tree = nodes.map((node) => ({
          item: node,
          parent: node ? parentOf(node) : null,
          total_percent: node && shape === "wide" ? 100 / count : 100,
          self_percent: 100 / count,
        }));
      });
      const page = await open(t, "Quality", large);
      for (const view of ["Top-down", "Bottom-up", "Flat"]) {
        await page.getByRole("tab", { name: view }).click();
        await page.getByRole("treegrid").press("End");
        assert.match(await selected(page).innerText(), /f9999/);
      }
      await page.getByRole("tab", { name: "Flame graph" }).click();
      await page.getByRole("treeitem", { name: "f0", exact: true }).waitFor();
      assert.ok((await page.locator("main *").count()) < 3000, shape);
    }
  });

  const themes = {
    light: { colorScheme: "light" },
    dark: { colorScheme: "dark" },
    "high-contrast": { colorScheme: "dark", forcedColors: "active" },
  };
  for (const [name, theme] of Object.entries(themes)) {
    test(`is legible in the ${name} theme`, async (t) => {
      const page = await open(t, "Quality", theme);
      for (const view of views) {
        await page.getByRole("tab", { name: view }).click();
        const { lowestContrast, isDark } = await page.evaluate(measureColours);
        await screenshot(page, `report-${name}-${view.toLowerCase().replace(" ", "-")}`);
        assert.equal(isDark, theme.colorScheme === "dark");
        assert.ok(lowestContrast.ratio >= 4.5, `${view}: ${JSON.stringify(lowestContrast)}`);
      }
    });
  }
});

/** Runs in the page. Finds the lowest contrast of any text against what is behind it, as in WCAG 2. */
function measureColours() {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (layers) => {
    for (const colour of layers) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data]
      .map((value) => value / 255)
      .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const behind = (node) =>
    node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : [];
  const hasText = (node) => [...node.childNodes].some((child) => child.data?.trim());
  const contrasts = [...document.querySelectorAll("body :not(:disabled)")]
    .filter((node) => node.checkVisibility() && hasText(node))
    .map((node) => {
      const pair = [luminance(behind(node)), luminance([getComputedStyle(node).color])];
      return {
        ratio: (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05),
        text: node.textContent,
      };
    });
  return {
    lowestContrast: contrasts.sort((a, b) => a.ratio - b.ratio)[0],
    isDark: luminance(behind(document.body)) < 0.5,
  };
}
