// Starts the language server, and starts it again when it dies, or when trust or how it starts changes.

import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import * as vscode from "vscode";
import {
  DidChangeConfigurationNotification,
  LanguageClient,
  LogMessageNotification,
  type Middleware,
  RevealOutputChannelOn,
  ShowMessageNotification,
  ShowMessageRequest,
  State,
  type TextDocumentPositionParams,
} from "vscode-languageclient/node";
import { showError, showServerMessage } from "./messages";
import { type Scope, serverCommands, surveyChanged } from "./protocol";

const sources = [
  ...["c", "cpp", "rust"].map((language) => ({ scheme: "file", language })),
  // VS Code has no language for OpenCL, and extensions give it different names.
  { scheme: "file", pattern: "**/*.cl" },
];

/** A fix may edit these too, so the server must see their unsaved text. */
const buildFiles = {
  scheme: "file",
  pattern:
    "**/{Cargo.toml,CMakeLists.txt,*.cmake,meson.build,meson.options,meson_options.txt,GNUmakefile,Makefile,makefile,Makefile.*,*.mk,configure.ac,looplens.toml}",
};

/** The server reads these only as it starts. */
const startSettings = ["looplens.serverPath", "looplens.log"];

function settings(): vscode.WorkspaceConfiguration {
  return vscode.workspace.getConfiguration("looplens");
}

export function isAnalyzed(document: vscode.TextDocument): boolean {
  return vscode.languages.match(sources, document) > 0;
}

export class Server implements vscode.Disposable {
  /** What the build and the surveyed program print. */
  readonly programOutput = vscode.window.createOutputChannel("Looplens Survey");
  /** The client's own messages, and the server's standard error. */
  private readonly log = vscode.window.createOutputChannel("Looplens", { log: true });
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeSurvey = this.changed.event;
  private readonly subscriptions: { dispose(): unknown }[];
  private running: Promise<LanguageClient>;
  private lastFile = vscode.window.activeTextEditor?.document.uri;

  constructor(private readonly bundledPath: string) {
    this.running = this.start();
    this.subscriptions = [
      this.programOutput,
      this.log,
      this.changed,
      vscode.workspace.onDidGrantWorkspaceTrust(() => {
        this.restart();
      }),
      vscode.workspace.onDidChangeConfiguration(async (event) => {
        if (startSettings.some((name) => event.affectsConfiguration(name))) this.restart();
        else if (event.affectsConfiguration("looplens")) await this.sendSettings();
      }),
      vscode.window.onDidChangeActiveTextEditor((editor) => {
        if (editor?.document.uri.scheme === "file") this.lastFile = editor.document.uri;
      }),
    ];
  }

  client(): Promise<LanguageClient> {
    return this.running;
  }

  /** The client gives up on a server that keeps dying, or cannot start. A command tries again. */
  async revive(): Promise<void> {
    const seen = this.running;
    const client = await seen.catch(() => undefined);
    if (!client?.needsStop() && seen === this.running) this.restart();
  }

  /** The file last worked in, which stays the same while the report or a panel has the focus. */
  scope(): Scope {
    return this.lastFile?.scheme === "file" ? { uri: this.lastFile.toString() } : {};
  }

  async stop(): Promise<void> {
    const client = await this.running.catch(() => undefined);
    await client?.dispose();
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private async sendSettings(): Promise<void> {
    const client = await this.running;
    await client.sendNotification(DidChangeConfigurationNotification.type, {
      settings: { looplens: settings() },
    });
  }

  private restart(): void {
    this.running = this.stop().then(
      () => this.start(),
      () => this.start(),
    );
  }

  private async start(): Promise<LanguageClient> {
    const command = settings().get<string>("serverPath", "") || this.bundledPath;
    const level = settings().get<string>("log", "off");
    const isLogging = level !== "off";
    const env = isLogging ? { ...process.env, LOOPLENS_LOG: level } : undefined;
    const client = new LanguageClient(
      "looplens",
      "Looplens",
      { command, args: ["lsp"], options: { env } },
      {
        documentSelector: [...sources, buildFiles],
        initializationOptions: () => ({
          trusted: vscode.workspace.isTrusted,
          settings: settings(),
        }),
        outputChannel: this.log,
        stdioOptions: isLogging ? { stdout: showAsLog, stderr: showAsLog } : undefined,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        middleware: lensesAtCursor,
      },
    );
    client.onNotification(surveyChanged, () => {
      this.changed.fire();
    });
    client.onDidChangeState(({ newState }) => {
      if (newState !== State.Running) return;
      // Only now, or the client's own handlers would replace these.
      client.onRequest(ShowMessageRequest.type, showServerMessage);
      client.onNotification(
        ShowMessageNotification.type,
        (params) => void showServerMessage(params),
      );
      client.onNotification(LogMessageNotification.type, ({ message }) => {
        this.programOutput.appendLine(message);
      });
      this.changed.fire();
    });
    await client.start();
    return client;
  }
}

/** The client would mark each line as an error. */
function showAsLog(input: Readable, channel: vscode.LogOutputChannel): void {
  createInterface({ input }).on("line", (line) => {
    channel.info(line);
  });
}

/** Lenses that need the editor: LSP cannot open a hover, nor knows which target the user chose. */
const atCursor = new Map<string, string>([
  [serverCommands.explain, "editor.action.showHover"],
  [serverCommands.check, "looplens.checkDependences"],
]);

const lensesAtCursor: Middleware = {
  async executeCommand(command, args, next): Promise<unknown> {
    const editor = vscode.window.activeTextEditor;
    const counterpart = atCursor.get(command);
    if (!counterpart || !editor) return Promise.resolve(next(command, args)).catch(showError);
    const { line, character } = (args[0] as TextDocumentPositionParams).position;
    editor.selection = new vscode.Selection(line, character, line, character);
    return vscode.commands.executeCommand(counterpart);
  },
};
