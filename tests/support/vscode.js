// A real VS Code (code-server in Chromium) with the packaged extension installed.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { launchBrowser, newPage } from "./browser.js";
import { eventually } from "./eventually.js";
import { Project } from "./project.js";
import { tools, vsix } from "./tools.js";

const quietSettings = {
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "editor.stickyScroll.enabled": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "git.enabled": false,
  "json.schemaDownload.enable": false,
  "security.workspace.trust.startupPrompt": "never",
  "window.autoDetectColorScheme": true,
  "window.title": "${activeEditorShort}",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

export class VsCode {
  static async start({ asksForTrust = false } = {}) {
    const home = new Project({ "data/User/settings.json": JSON.stringify(quietSettings) });
    const node = path.join(tools["code-server"], "bin/node");
    const common = [
      path.join(tools["code-server"], "share/code-server/out/node/entry.js"),
      ...["--user-data-dir", home.path("data"), "--extensions-dir", home.path("extensions")],
      ...["--config", home.path("config.yaml"), "--disable-telemetry", "--disable-update-check"],
    ];
    const env = { ...process.env, EXTENSIONS_GALLERY: "{}" };
    execFileSync(node, [...common, "--install-extension", vsix], { env, stdio: "pipe" });
    const serving = [
      ...["--bind-addr", "127.0.0.1:0", "--auth", "none", "--disable-proxy"],
      ...["--disable-getting-started-override"],
      ...(asksForTrust ? [] : ["--disable-workspace-trust"]),
    ];
    const code = new VsCode();
    code.process = spawn(node, [...common, ...serving], {
      env,
      stdio: ["ignore", "pipe", "ignore"],
    });
    process.on("exit", () => code.process.kill());
    let log = "";
    code.process.stdout.on("data", (text) => (log += text));
    code.host = await eventually(() => /listening on http:\/\/(\S+?)\//.exec(log)[1]);
    code.browser = await launchBrowser();
    return code;
  }

  async stop() {
    await this.browser.close();
    this.process.kill();
    await once(this.process, "exit");
  }

  /** Opens a window on the project, with one file showing, for the length of a test. */
  async open(test, project, file, pageOptions) {
    const page = await newPage(this.browser, { colorScheme: "dark", ...pageOptions });
    test.after(() => page.close());
    // Without the host in it, the file counts as another and edits land in a second tab.
    const uri = `vscode-remote://${this.host}${encodeURI(project.path(file))}`;
    const payload = encodeURIComponent(JSON.stringify([["openFile", uri]]));
    const folder = encodeURIComponent(project.root);
    await page.goto(`http://${this.host}/?folder=${folder}&payload=${payload}`);
    const window = new Window(page);
    await window.status.waitFor();
    return window;
  }
}

class Window {
  constructor(page) {
    this.page = page;
    this.status = page.locator('.statusbar-item[id$="looplens.status"]');
    this.report = page.frameLocator("iframe.webview.ready").frameLocator("#active-frame");
  }

  /** Runs a command from the palette, by its whole name. */
  async run(command) {
    await this.#fromPalette(`>${command}`, command);
  }

  /** Starts again if the palette closes first, as it does when anything else takes the focus. */
  async #fromPalette(typed, expected) {
    const soon = { timeout: 10_000 };
    const input = this.page.locator(".quick-input-box input");
    const first = this.page.locator(".quick-input-list .monaco-list-row.focused", {
      hasText: expected,
    });
    await eventually(async () => {
      await this.page.keyboard.press("F1");
      await input.fill(typed, soon);
      await first.waitFor(soon);
    });
    await this.page.keyboard.press("Enter");
  }

  /** Chooses from the list that is open. */
  async pick(label) {
    const name = this.page.locator(".quick-input-list .monaco-list-row .label-name");
    await name.getByText(label, { exact: true }).first().click();
  }

  /** Answers the input box that asks `title`. */
  async answer(title, text) {
    await this.page.locator(".quick-input-title", { hasText: title }).waitFor();
    await this.page.locator(".quick-input-box input").fill(text);
    await this.page.keyboard.press("Enter");
  }

  /** Chooses a file of the project's top folder in the dialog that asks `title`. */
  async chooseFile(title, name) {
    await this.page.locator(".quick-input-title", { hasText: title }).waitFor();
    await this.pick(name);
  }

  /** Moves the cursor to a position counted from 0. */
  async goTo({ line, character }) {
    await this.#fromPalette(`:${line + 1}:${character + 1}`, `line ${line + 1}`);
    await this.cursorIsAt(line);
  }

  cursorIsAt(line) {
    return this.page.locator(".statusbar-item", { hasText: `Ln ${line + 1},` }).waitFor();
  }

  lens(text) {
    return this.page.locator(".codelens-decoration", { hasText: text }).first();
  }

  /** Clicks again if the lenses are redrawn meanwhile, which loses the click or closes its hover. */
  async explain(lensText, hoverText) {
    const hover = this.page.locator(".monaco-hover", { hasText: hoverText }).first();
    await eventually(async () => {
      await this.lens(lensText).getByText(lensText).click({ delay: 150, timeout: 10_000 });
      await hover.waitFor({ timeout: 5_000 });
    });
  }

  line(text) {
    return this.page.locator(".view-line", { hasText: text }).first();
  }

  notification(text) {
    return this.page.locator(".notification-toast", { hasText: text }).first();
  }

  /** Takes the first quick fix at the cursor, whose title must match. */
  async quickFix(title) {
    const focused = this.page.locator(".action-widget .monaco-list-row.focused");
    // The editor drops the request if the cursor has only just moved.
    const offered = await eventually(async () => {
      await this.page.keyboard.press("Control+.");
      return focused.innerText({ timeout: 10_000 });
    });
    assert.match(offered, title);
    await this.page.keyboard.press("Enter");
  }
}
