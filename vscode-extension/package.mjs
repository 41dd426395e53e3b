// Makes looplens.vsix with the server inside. With --debug it takes the unoptimised server that the
// tests have built already, and writes target/looplens-debug.vsix.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";
import { buildServer, root } from "../scripts/build-server.js";

const extension = import.meta.dirname;
const dist = path.join(extension, "dist");
const debug = process.argv.includes("--debug");

rmSync(dist, { recursive: true, force: true });
mkdirSync(dist);
mkdirSync(path.join(root, "target"), { recursive: true });
const server = path.join(dist, "looplens");
copyFileSync(buildServer({ debug }), server);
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
