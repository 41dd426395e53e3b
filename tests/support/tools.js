// Where the server and the outside tools are. A test whose tool is missing skips, except in CI.

import { existsSync } from "node:fs";
import path from "node:path";

export const repository = path.resolve(import.meta.dirname, "../..");

/** Both are made by `node vscode-extension/package.mjs --debug`. */
export const server = path.join(repository, "vscode-extension/dist/looplens");
export const vsix = path.join(repository, "target/looplens-debug.vsix");

/** A conda prefix that holds code-server and nvim, as .ci/run makes it. */
const editors = process.env.LOOPLENS_EDITORS ?? "/opt/looplens-editors";

function onPath(...names) {
  const folders = [path.join(editors, "bin"), ...process.env.PATH.split(path.delimiter)];
  return folders.flatMap((folder) => names.map((name) => path.join(folder, name))).find(existsSync);
}

export const tools = {
  chromium: onPath("chromium", "chromium-browser", "google-chrome"),
  nvim: onPath("nvim"),
  "Open MPI": onPath("mpirun.openmpi"),
  "code-server": existsSync(path.join(editors, "share/code-server")) ? editors : undefined,
};

/** The options of a test that needs these tools. */
export function needs(...names) {
  const missing = names.filter((name) => !tools[name]).join(" and ");
  if (missing && process.env.CI) throw new Error(`${missing} must be installed, as .ci/run does`);
  return { skip: missing !== "" && `needs ${missing}; .ci/run shows how to install it` };
}
