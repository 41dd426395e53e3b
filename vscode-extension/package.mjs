// Makes looplens.vsix with the server inside. With --debug it takes the unoptimised server that the
// tests have built already, and writes target/looplens-debug.vsix.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";

const extension = import.meta.dirname;
const root = path.dirname(extension);
const dist = path.join(extension, "dist");
const debug = process.argv.includes("--debug");

/** Builds the server, and returns the path that Cargo gives for it. */
function buildServer() {
  // A plain debug build would compile much again, without the features that the tests turn on.
  const command = debug ? ["test", "--no-run", "--workspace"] : ["build", "--release"];
  const messages = execFileSync(
    "cargo",
    [...command, "--locked", "--message-format=json-render-diagnostics"],
    { cwd: root, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], maxBuffer: Infinity },
  );
  return messages
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .find((it) => it.executable && it.target.name === "looplens" && !it.profile.test).executable;
}

rmSync(dist, { recursive: true, force: true });
mkdirSync(dist);
mkdirSync(path.join(root, "target"), { recursive: true });
const server = path.join(dist, "looplens");
copyFileSync(buildServer(), server);
writeFileSync(path.join(dist, "report.schema.json"), execFileSync(server, ["schema", "report"]));
await build({
  entryPoints: [path.join(extension, "src/extension.ts")],
  outfile: path.join(dist, "extension.js"),
  bundle: true,
  minify: !debug,
  platform: "node",
  target: "node20",
  external: ["vscode"],
});
await createVSIX({
  cwd: extension,
  packagePath: path.join(root, debug ? "target/looplens-debug.vsix" : "looplens.vsix"),
  target: `${process.platform}-${process.arch}`,
  dependencies: false,
  allowMissingRepository: true,
  skipLicense: true,
});
