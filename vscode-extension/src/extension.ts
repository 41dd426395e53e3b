// The extension starts the server and draws what it sends. It computes nothing itself.

import { setTimeout as delay } from "node:timers/promises";
import * as vscode from "vscode";
import { Heat } from "./heat";
import { HotspotsView } from "./hotspots";
import { askBuild, importProfile, type Job, runOnTarget } from "./jobs";
import { showError } from "./messages";
import { cursorPlace, parallelize, showSource } from "./parallelize";
import { type Hotspot, serverCommands } from "./protocol";
import { ReportPanel } from "./report";
import { fitScaling } from "./scaling";
import { isAnalyzed, Server } from "./server";
import { TargetChoice } from "./targets";

const WALKTHROUGH = "looplens.looplens#start";
const WALKTHROUGH_PAUSE_MS = 500;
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
  const run = (job: Job) => runOnTarget(server, () => targets.current(), job);
  const survey = { command: serverCommands.survey, title: "Surveying" };
  const commands: Record<string, (hotspot?: Partial<Hotspot>) => Promise<unknown>> = {
    "looplens.runSurvey": () => run(survey),
    "looplens.chooseTarget": () => runOnTarget(server, () => targets.ask(), survey),
    "looplens.askBuild": () => askBuild(server),
    "looplens.importProfile": () => importProfile(server),
    "looplens.fitScaling": () => fitScaling(server, targets),
    "looplens.showRoofline": async () => {
      const job = { command: serverCommands.roofline, title: "Placing the loops of" };
      if (await run(job)) await report.show("roofline");
    },
    "looplens.predictSpeedup": () => run({ command: serverCommands.predict, title: "Predicting" }),
    "looplens.checkDependences": async () =>
      run({
        command: serverCommands.check,
        title: "Checking dependences in",
        argument: await cursorPlace(server),
      }),
    "looplens.verifyFix": async () =>
      run({
        command: serverCommands.verify,
        title: "Verifying the fix in",
        argument: await cursorPlace(server),
      }),
    "looplens.tuneProgram": () => run({ command: serverCommands.tune, title: "Tuning" }),
    "looplens.getStarted": openWalkthrough,
    "looplens.showReport": () => report.show(),
    "looplens.parallelizeLoop": async (hotspot) => {
      const place = hotspot?.location;
      const editor = place
        ? await showSource(vscode.Uri.parse(place.uri), place.range.start)
        : vscode.window.activeTextEditor;
      await parallelize(server, editor);
    },
  };
  return Object.entries(commands).map(([id, act]) =>
    vscode.commands.registerCommand(id, async (hotspot?: Hotspot) => {
      await server.revive();
      await act(hotspot).catch(showError);
    }),
  );
}

/** VS Code reads the extensions' walkthroughs only when first asked for one, and shows its own. */
async function openWalkthrough(): Promise<void> {
  const open = () =>
    vscode.commands.executeCommand("workbench.action.openWalkthrough", WALKTHROUGH);
  await open();
  await delay(WALKTHROUGH_PAUSE_MS);
  await open();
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
