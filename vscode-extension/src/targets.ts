// Decides what a survey runs: the only candidate, or the user's choice, remembered for each project.

import path from "node:path";
import * as vscode from "vscode";
import { type Target, type Targets, targetsRequest } from "./protocol";
import type { Server } from "./server";

export interface Choice {
  target: Target;
  /** As typed for a shell. */
  arguments: string;
  /** Picked in the file dialog, so not expected among the project's targets. */
  browsed: boolean;
}

export class TargetChoice {
  constructor(
    private readonly server: Server,
    readonly memory: vscode.Memento,
  ) {}

  /** Asks only when there is no single answer and none is remembered. */
  async current(): Promise<Choice | undefined> {
    const found = await this.find();
    const remembered = this.memory.get<Choice>(key(found));
    if (remembered && isStillOffered(remembered, found)) return remembered;
    if (found.obvious) return { target: found.obvious, arguments: "", browsed: false };
    return this.remember(found, await pick(found));
  }

  /** Asks for the program and its arguments. */
  async ask(): Promise<Choice | undefined> {
    const found = await this.find();
    const choice = await pick(found);
    if (!choice) return undefined;
    const before = this.memory.get<Choice>(key(found));
    const typed = await vscode.window.showInputBox({
      title: `Arguments for ${choice.target.label}`,
      prompt: "Quote them as in a shell. Leave empty for none, or for those in looplens.toml.",
      value: before && isSame(before.target, choice.target) ? before.arguments : "",
    });
    return typed === undefined ? undefined : this.remember(found, { ...choice, arguments: typed });
  }

  private async find(): Promise<Targets> {
    const client = await this.server.client();
    return vscode.window.withProgress(
      { location: vscode.ProgressLocation.Window, title: "Looking for programs to survey" },
      () => client.sendRequest(targetsRequest, this.server.scope()),
    );
  }

  private async remember(found: Targets, choice?: Choice): Promise<Choice | undefined> {
    if (choice) await this.memory.update(key(found), choice);
    return choice;
  }
}

function key({ project }: Targets): string {
  return `target:${project}`;
}

function isSame(a: Target, b: Target): boolean {
  return a.uri === b.uri && a.name === b.name && a.buildSystem === b.buildSystem;
}

function isStillOffered(choice: Choice, { targets }: Targets): boolean {
  return choice.browsed || targets.some((target) => isSame(target, choice.target));
}

async function pick({ targets }: Targets): Promise<Choice | undefined> {
  const items: (vscode.QuickPickItem & { target?: Target })[] = [
    ...targets.map((target) => ({ label: target.label, description: target.detail, target })),
    { label: "Browse…", description: "an executable or a source file", alwaysShow: true },
  ];
  const picked = await vscode.window.showQuickPick(items, {
    title: "What should the survey run?",
    placeHolder: targets.length
      ? "The choice is remembered. “Choose What to Survey” changes it."
      : "No Cargo, CMake, Meson, autotools or Make project, and no file with main(), was found here.",
  });
  if (!picked) return undefined;
  const target = picked.target ?? (await browse());
  return target && { target, arguments: "", browsed: !picked.target };
}

async function browse(): Promise<Target | undefined> {
  const uri = await pickFile("Program to survey");
  if (uri === undefined) return undefined;
  const { fsPath } = vscode.Uri.parse(uri);
  return { label: path.basename(fsPath), detail: fsPath, uri };
}

export async function pickFile(title: string): Promise<string | undefined> {
  const defaultUri = vscode.workspace.workspaceFolders?.[0]?.uri;
  return (await vscode.window.showOpenDialog({ title, defaultUri }))?.[0]?.toString();
}
