// A folder of the user's, made for one test.

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { repository, server } from "./tools.js";

const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "looplens-")));
// The machine that the tests measure under load must not become the user's own.
process.env.XDG_CACHE_HOME = path.join(scratch, "cache");
process.on("exit", () => fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));

export class Project {
  /** The folder goes when the tests end. Its name has a space and an accent, as real ones do. */
  constructor(files = {}) {
    this.parent = fs.mkdtempSync(path.join(scratch, "project-"));
    this.root = path.join(this.parent, "my projé");
    fs.mkdirSync(this.root);
    for (const [name, content] of Object.entries(files)) this.write(name, content);
  }

  path(name = "") {
    return path.join(this.root, name);
  }

  uri(name) {
    return pathToFileURL(this.path(name)).href;
  }

  read(name) {
    return fs.readFileSync(this.path(name), "utf8");
  }

  write(name, content, options) {
    fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), content, options);
  }

  /** Runs a program in the folder and returns what it prints. Throws if it fails. */
  run(program, ...args) {
    const env = { ...process.env, OMP_NUM_THREADS: "2", OMP_WAIT_POLICY: "passive" };
    return execFileSync(program, args, { cwd: this.root, env, encoding: "utf8", stdio: "pipe" });
  }

  looplens(...args) {
    return this.run(server, ...args);
  }
}

export function fixture(name) {
  return fs.readFileSync(path.join(repository, "fixtures", name), "utf8");
}

export function sample(name) {
  return fixture(`samples/${name}`);
}

export function rustSample() {
  const names = ["src/main.rs", "Cargo.toml"];
  return Object.fromEntries(names.map((name) => [name, sample(`mandelbrot-rs/${name}`)]));
}

/** The position of the first `needle` in `text`, in UTF-16 units and counted from 0. */
export function positionOf(text, needle) {
  const index = text.indexOf(needle);
  if (index < 0) throw new Error(`the text has no "${needle}"`);
  const lines = text.slice(0, index).split("\n");
  return { line: lines.length - 1, character: lines.at(-1).length };
}

/** The MPI sample, with a launcher that keeps to this machine. */
export function mpiSample() {
  const launcher =
    "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 " +
    "--mca btl self,vader --mca oob_tcp_if_include lo -n 4";
  return {
    "graph.c": fs.readFileSync(path.join(repository, "fixtures/mpi/graph.c"), "utf8"),
    "looplens.toml": `launcher = "${launcher}"\nargs = "1048576 20"\n`,
  };
}
