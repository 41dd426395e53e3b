// The one way in which the other scripts come by a `looplens` executable.

import { execFileSync } from "node:child_process";
import path from "node:path";

export const root = path.dirname(import.meta.dirname);

/** Builds the server, and returns the path that Cargo gives for it. */
export function buildServer({ debug }) {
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
