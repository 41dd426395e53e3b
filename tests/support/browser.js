// A headless Chromium that reaches nothing but this machine.

import path from "node:path";
import { chromium } from "playwright-core";
import { PATIENCE_MS } from "./eventually.js";
import { tools } from "./tools.js";

export function launchBrowser() {
  return chromium.launch({
    executablePath: tools.chromium,
    args: [
      "--disable-background-networking",
      "--disable-gpu",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}

export async function newPage(browser, options) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
  page.setDefaultTimeout(PATIENCE_MS);
  return page;
}

/** Saves a picture if LOOPLENS_SCREENSHOTS names a folder for it. */
export async function screenshot(page, name) {
  const folder = process.env.LOOPLENS_SCREENSHOTS;
  if (folder) await page.screenshot({ path: path.join(folder, `${name}.png`) });
}
