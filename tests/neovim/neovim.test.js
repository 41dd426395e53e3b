// Lens, survey and fix in Neovim, with nothing but standard LSP.

import assert from "node:assert/strict";
import path from "node:path";
import test from "node:test";
import { buildAndRun, busyInC } from "../support/programs.js";
import { positionOf, Project } from "../support/project.js";
import { needs, server, tools } from "../support/tools.js";

test("Neovim shows the lens, runs a survey and takes the fix", needs("nvim"), () => {
  const marked = busyInC.replace("for (int i", "/* é😀 */ for (int i");
  const text = `\uFEFF${marked.replaceAll("\n", "\r\n")}`;
  const project = new Project({ "a.c": text, "b.c": text, "looplens.toml": "" });
  const line = String(positionOf(text, "for (int i").line + 1);
  const script = path.join(import.meta.dirname, "session.lua");
  const nvim = [tools.nvim, "--headless", "--clean", "-n", "-l", script, server, "a.c", line];
  const seen = JSON.parse(project.run("env", `XDG_STATE_HOME=${project.parent}`, ...nvim));

  assert.equal(seen.encoding, "utf-8");
  assert.equal(seen.before, "independent iterations | Parallelize");
  assert.match(seen.after, /^[\d.]+% time · independent iterations · at most .* \| Parallelize$/);
  assert.match(seen.hint, /^[\d.]+%$/);
  project.looplens("fix", `b.c:${line}`, "--write");
  assert.equal(project.read("a.c"), project.read("b.c"));
  assert.equal(buildAndRun(project, "a.c"), "done with nothing\n");
});
