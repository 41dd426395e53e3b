// Runs a job in the server, with progress and a Cancel button.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import {
  ExecuteCommandRequest,
  ResponseError,
  WorkDoneProgress,
  WorkDoneProgressCancelNotification,
} from "vscode-languageclient/node";
import { asText } from "./messages";
import { NEEDS_PROGRAM, serverCommands } from "./protocol";
import type { Server } from "./server";
import { type Choice, pickFile } from "./targets";

/** A server command that builds and runs the user's program. */
export interface Job {
  command: string;
  /** Comes before the target's name in the progress message. */
  title: string;
  /** Joins the target in the command's argument: a loop's place, say. */
  argument?: object;
}

/** True if the job ran to its end. */
export async function runOnTarget(
  server: Server,
  choose: () => Promise<Choice | undefined>,
  { command, title, argument }: Job,
) {
  if (!(await isTrusted("This builds and runs the folder's program"))) return false;
  const choice = await choose();
  if (!choice) return false;
  const { uri, name, buildSystem, label } = choice.target;
  const whole = { ...argument, uri, name, buildSystem, arguments: choice.arguments };
  try {
    return await runJob(server, asText(`${title} ${label}`), command, whole);
  } catch (error) {
    server.programOutput.show(true);
    throw error;
  }
}

export async function importProfile(server: Server) {
  if (!(await isTrusted("An import reads this folder's programs and stores a survey in it")))
    return;
  const profile = await pickFile("Profile to import: perf.data, gmon.out or gprof's text");
  if (!profile) return;
  const run = (program?: string) =>
    runJob(server, "Importing the profile", serverCommands.import, {
      ...server.scope(),
      profile,
      program,
    });
  try {
    await run();
  } catch (error) {
    if (!(error instanceof ResponseError) || error.data !== NEEDS_PROGRAM) throw error;
    const program = await pickFile("The executable that wrote this profile");
    if (program) await run(program);
  }
}

export async function askBuild(server: Server) {
  if (!(await isTrusted("This runs the folder's build"))) return;
  await vscode.workspace.saveAll(false);
  server.programOutput.clear();
  try {
    const summary = await withProgress(
      server,
      "Asking the build",
      serverCommands.ask,
      server.scope(),
    );
    if (summary !== null) void vscode.window.showInformationMessage(asText(summary));
  } catch (error) {
    server.programOutput.show(true);
    throw error;
  }
}

async function isTrusted(reason: string): Promise<boolean> {
  if (vscode.workspace.isTrusted) return true;
  const manage = "Manage Workspace Trust";
  const message = `${reason}, so it needs a trusted workspace.`;
  if (await vscode.window.showWarningMessage(message, manage)) {
    await vscode.commands.executeCommand("workbench.trust.manage");
  }
  return false;
}

async function runJob(server: Server, title: string, command: string, argument: object) {
  // The build reads the files on disk, and the times must belong to the text on screen.
  await vscode.workspace.saveAll(false);
  server.programOutput.clear();
  const summary = await withProgress(server, title, command, argument);
  if (summary !== null) void offerResults(server, summary);
  return summary !== null;
}

async function withProgress(server: Server, title: string, command: string, argument: object) {
  const client = await server.client();
  const token = randomUUID();
  const options = { location: vscode.ProgressLocation.Notification, title, cancellable: true };
  return vscode.window.withProgress(options, async (progress, cancellation) => {
    const reports = client.onProgress(WorkDoneProgress.type, token, ({ message }) => {
      // An increment stops the bar's animation, which takes a core from the program being timed.
      progress.report({ message: message && asText(message), increment: 0 });
    });
    cancellation.onCancellationRequested(() =>
      client.sendNotification(WorkDoneProgressCancelNotification.type, { token }),
    );
    try {
      const params = { command, arguments: [argument], workDoneToken: token };
      return (await client.sendRequest(ExecuteCommandRequest.type, params)) as string | null;
    } finally {
      reports.dispose();
    }
  });
}

async function offerResults(server: Server, summary: string) {
  const [report, output] = ["Show Report", "Show Output"];
  const answer = await vscode.window.showInformationMessage(asText(summary), report, output);
  if (answer === report) await vscode.commands.executeCommand("looplens.showReport");
  if (answer === output) server.programOutput.show();
}
