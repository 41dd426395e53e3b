// The schemas, as a validator of another make reads them, and the completions in a real shell.

import assert from "node:assert/strict";
import test from "node:test";
import Ajv from "ajv";
import { busyInC } from "../support/programs.js";
import { fixture, Project } from "../support/project.js";

function faults(project, format, value) {
  const schema = JSON.parse(project.looplens("schema", format));
  const validate = new Ajv({ unknownFormats: "ignore", logger: false }).compile(schema);
  return validate(value) ? [] : validate.errors.map((it) => `${it.dataPath} ${it.message}`);
}

test("real reports fit the report's schema, and a wrong verdict does not", () => {
  const project = new Project({ "a.c": busyInC, "b.c": fixture("verdicts/scalars.c") });
  const [analysis, survey] = [["analyze"], ["survey", "a.c"]].map((command) =>
    JSON.parse(project.looplens(...command, "--format", "json")),
  );
  assert.deepEqual(faults(project, "report", analysis), []);
  assert.deepEqual(faults(project, "report", survey), []);
  survey.loops[0].verdict = "parallel";
  assert.match(faults(project, "report", survey)[0], /loops\[0\]\.verdict/);
});

test("the schema of looplens.toml takes words in both forms, and no unknown key", () => {
  const project = new Project();
  const config = { cflags: "-O2 -g", "build-args": ["all"], env: { N: "1" }, timeout: 5 };
  assert.deepEqual(faults(project, "config", config), []);
  assert.match(faults(project, "config", { flags: "-O2" })[0], /additional/);
  assert.match(faults(project, "config", { timeout: 0 })[0], /timeout/);
});

test("bash completes a kind of fix, and only the public schemas", () => {
  const project = new Project();
  project.write("script", project.looplens("completions", "bash"));
  const offered = (...words) => {
    const typed = `COMP_WORDS=(looplens ${words.join(" ")}) COMP_CWORD=${words.length}`;
    const asked = `_looplens looplens ${words.at(-1)} ${words.at(-2)}`;
    return project.run("bash", "-c", `. ./script; ${typed}; ${asked}; echo "\${COMPREPLY[*]}"`);
  };
  assert.equal(offered("fix", "--kind", "ti"), "tile time-tile\n");
  assert.match(offered("schema", "''"), / config report\n$/);
});
