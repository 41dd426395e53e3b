// A small editor: it starts `looplens lsp`, keeps buffers, and applies the edits that it is sent.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { createMessageConnection } from "vscode-languageserver-protocol/node";
import { eventually } from "./eventually.js";
import { positionOf, Project } from "./project.js";
import { server } from "./tools.js";

const capabilities = {
  window: { workDoneProgress: true },
  workspace: {
    applyEdit: true,
    workspaceEdit: { documentChanges: true },
    codeLens: { refreshSupport: true },
    inlayHint: { refreshSupport: true },
  },
};

export class LspClient {
  /** Every notification and request from the server, in order. */
  received = [];
  /** If set, it runs while a question is open, and then the first button is pressed. */
  accepts;
  #buffers = new Map();

  /** `initialize` replaces parts of the first request. The server is stopped after the test. */
  static async start(test, project, { env, ...initialize } = {}) {
    const client = new LspClient(project, env);
    test.after(() => client.leave());
    client.initialized = await client.request("initialize", {
      processId: process.pid,
      rootUri: project.uri(),
      capabilities,
      ...initialize,
    });
    await client.notify("initialized", {});
    return client;
  }

  /** Starts in a new project of these files, with the first of them open. */
  static async editing(test, files, options) {
    const client = await LspClient.start(test, new Project(files), options);
    await client.open(Object.keys(files)[0]);
    return client;
  }

  constructor(project, env) {
    this.project = project;
    this.process = spawn(server, ["lsp"], {
      env: { ...process.env, ...env },
      stdio: ["pipe", "pipe", "inherit"],
    });
    this.exited = once(this.process, "exit");
    this.connection = createMessageConnection(this.process.stdout, this.process.stdin);
    this.connection.onNotification((method, params) => void this.received.push({ method, params }));
    this.connection.onUnhandledProgress((params) => {
      this.received.push({ method: "$/progress", params });
    });
    this.connection.onRequest((method, params) => this.#answer(method, params));
    this.connection.listen();
  }

  async #answer(method, params) {
    this.received.push({ method, params });
    if (method === "window/showMessageRequest" && this.accepts) {
      await this.accepts();
      return params.actions[0];
    }
    if (method !== "workspace/applyEdit") return null;
    await this.apply(params.edit);
    return { applied: true };
  }

  request(method, ...params) {
    return this.connection.sendRequest(method, ...params);
  }

  notify(method, ...params) {
    return this.connection.sendNotification(method, ...params);
  }

  /** Goes away without a word, as an editor that crashes does. */
  async leave() {
    this.process.stdin.end();
    const [status] = await this.exited;
    this.connection.dispose();
    return status;
  }

  all(method) {
    return this.received.filter((message) => message.method === method).map((m) => m.params);
  }

  /** Waits for a message from the server that passes `test`. */
  receive(method, test = () => true) {
    return eventually(() => {
      const messages = this.all(method);
      assert.ok(messages.some(test), `no such ${method} in ${JSON.stringify(this.received)}`);
      return messages.find(test);
    });
  }

  text(name) {
    return this.#buffers.get(name)?.text ?? this.project.read(name);
  }

  open(name, text = this.project.read(name)) {
    this.#buffers.set(name, { text, version: 1 });
    const textDocument = { uri: this.project.uri(name), languageId: "", version: 1, text };
    return this.notify("textDocument/didOpen", { textDocument });
  }

  edit(name, change) {
    const buffer = this.#buffers.get(name);
    buffer.text = change(buffer.text);
    return this.notify("textDocument/didChange", {
      textDocument: { uri: this.project.uri(name), version: ++buffer.version },
      contentChanges: [{ text: buffer.text }],
    });
  }

  /** Applies a workspace edit to the buffers and to the files. Positions count UTF-16 units. */
  async apply({ documentChanges }) {
    for (const { textDocument, edits } of documentChanges) {
      const name = path.relative(this.project.root, fileURLToPath(textDocument.uri));
      assert.equal(textDocument.version, this.#buffers.get(name)?.version ?? null);
      const text = edits.reduceRight(splice, this.text(name));
      this.project.write(name, text);
      if (this.#buffers.has(name)) await this.edit(name, () => text);
    }
  }

  /** The parameters of a request about the first `needle` in a file. */
  at(name, needle) {
    const position = positionOf(this.text(name), needle);
    return { textDocument: { uri: this.project.uri(name) }, position };
  }

  lenses(name) {
    return this.request("textDocument/codeLens", { textDocument: { uri: this.project.uri(name) } });
  }

  /** The titles of the lenses on the line of `needle`. */
  async lensTitles(name, needle) {
    const { line } = this.at(name, needle).position;
    const lenses = (await this.lenses(name)).filter(({ range }) => range.start.line === line);
    return lenses.map((lens) => lens.command.title);
  }

  hints(name, range = { start: { line: 0, character: 0 }, end: { line: 1e6, character: 0 } }) {
    const textDocument = { uri: this.project.uri(name) };
    return this.request("textDocument/inlayHint", { textDocument, range });
  }

  async hover(name, needle) {
    return (await this.request("textDocument/hover", this.at(name, needle)))?.contents.value;
  }

  actions(name, needle) {
    const { textDocument, position } = this.at(name, needle);
    const range = { start: position, end: position };
    const context = { diagnostics: [] };
    return this.request("textDocument/codeAction", { textDocument, range, context });
  }

  execute(command, argument, more) {
    return this.request("workspace/executeCommand", { command, arguments: [argument], ...more });
  }

  configure(looplens) {
    return this.notify("workspace/didChangeConfiguration", { settings: { looplens } });
  }
}

function splice(text, { range, newText }) {
  const lines = text.split(/(?<=\n)/);
  const offset = ({ line, character }) => lines.slice(0, line).join("").length + character;
  return text.slice(0, offset(range.start)) + newText + text.slice(offset(range.end));
}
