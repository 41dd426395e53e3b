// The extension starts the server and draws what it sends. It computes nothing itself.

import * as vscode from "vscode";
import { Heat } from "./heat";
import { HotspotsView } from "./hotspots";
import { importProfile, survey } from "./jobs";
import { showError } from "./messages";
import { parallelize, showSource } from "./parallelize";
import type { Hotspot } from "./protocol";
import { ReportPanel } from "./report";
import { isAnalyzed, Server } from "./server";
import { TargetChoice } from "./targets";

const TYPING_PAUSE_MS = 400;

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const server = new Server(context.asAbsolutePath("dist/looplens"));
  const report = new ReportPanel(server);
  running = server;
  context.subscriptions.push(
    server,
    report,
    ...registerCommands(server, report, new TargetChoice(server, context.workspaceState)),
    ...keepDrawn(server, report),
  );
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

function registerCommands(server: Server, report: ReportPanel, targets: TargetChoice) {
  const commands: Record<string, (hotspot?: Partial<Hotspot>) => Promise<void>> = {
    "looplens.runSurvey": () => survey(server, () => targets.current()),
    "looplens.chooseTarget": () => survey(server, () => targets.ask()),
    "looplens.importProfile": () => importProfile(server),
    "looplens.showReport": () => report.show(),
    "looplens.parallelizeLoop": async (hotspot) => {
      const place = hotspot?.location;
      const editor = place
        ? await showSource(vscode.Uri.parse(place.uri), place.range.start)
        : vscode.window.activeTextEditor;
      await parallelize(server, editor);
    },
  };
  return Object.entries(commands).map(([id, run]) =>
    vscode.commands.registerCommand(id, (hotspot?: Hotspot) => run(hotspot).catch(showError)),
  );
}

/** Draws again whenever the survey, the text, the settings or the visible files change. */
function keepDrawn(server: Server, report: ReportPanel): { dispose(): unknown }[] {
  const hotspots = new HotspotsView(server);
  const heat = new Heat(server);
  // A view that fails keeps its last picture. The server has logged why.
  const draw = () => Promise.allSettled([hotspots.refresh(), heat.refresh()]);
  let pause: NodeJS.Timeout | undefined;
  return [
    hotspots,
    heat,
    server.onDidChangeSurvey(() => Promise.allSettled([draw(), report.refresh()])),
    vscode.window.onDidChangeActiveTextEditor(draw),
    vscode.window.onDidChangeVisibleTextEditors(draw),
    vscode.workspace.onDidChangeConfiguration(async (event) => {
      if (event.affectsConfiguration("looplens")) await draw();
    }),
    vscode.workspace.onDidSaveTextDocument(async (document) => {
      if (isAnalyzed(document)) await Promise.allSettled([report.refresh()]);
    }),
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      if (!isAnalyzed(document)) return;
      clearTimeout(pause);
      pause = setTimeout(() => void draw(), TYPING_PAUSE_MS);
    }),
    new vscode.Disposable(() => {
      clearTimeout(pause);
    }),
  ];
}
