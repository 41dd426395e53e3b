// Shows the server's report page in a webview, and follows its links into the editor.

import * as vscode from "vscode";
import { showError } from "./messages";
import { parallelize, showSource } from "./parallelize";
import { reportRequest } from "./protocol";
import type { Server } from "./server";

/** Sent by server/report/scripts/editor.js. Lines and characters count from 0. */
interface PageMessage {
  action: "open" | "parallelize";
  path: string;
  line: number;
  character: number;
  /** The line as the page knows it, if the page holds that file. */
  text?: string;
}

export class ReportPanel implements vscode.Disposable {
  private panel?: vscode.WebviewPanel;

  constructor(private readonly server: Server) {}

  /**
   * Opens where it was left, or at the view of a job's results. That leaves the focus alone, since
   * an editor that loses it drops the lenses that it was about to draw.
   */
  async show(view?: string): Promise<void> {
    const html = await this.page();
    if (html === null) {
      const run = "Run Survey";
      const answer = await vscode.window.showInformationMessage("There is no survey yet.", run);
      if (answer === run) await vscode.commands.executeCommand("looplens.runSurvey");
      return;
    }
    const preserveFocus = view !== undefined;
    this.panel ??= this.create(preserveFocus);
    this.panel.webview.html = view ? html.replace("<html", `<html data-view="${view}"`) : html;
    this.panel.reveal(undefined, preserveFocus);
  }

  async refresh(): Promise<void> {
    const html = this.panel && (await this.page());
    if (html && this.panel) this.panel.webview.html = html;
  }

  dispose(): void {
    this.panel?.dispose();
  }

  private async page(): Promise<string | null> {
    const client = await this.server.client();
    // The panel cannot be saved, so its page stays with the user.
    return client.sendRequest(reportRequest, { ...this.server.scope(), includeArguments: true });
  }

  private create(preserveFocus: boolean): vscode.WebviewPanel {
    const { Beside, Active } = vscode.ViewColumn;
    const panel = vscode.window.createWebviewPanel(
      "looplens.report",
      "Looplens Report",
      { viewColumn: vscode.window.activeTextEditor ? Beside : Active, preserveFocus },
      { enableScripts: true, retainContextWhenHidden: true, localResourceRoots: [] },
    );
    panel.webview.onDidReceiveMessage((message: PageMessage) => {
      this.follow(message, panel).catch(showError);
    });
    panel.onDidDispose(() => (this.panel = undefined));
    return panel;
  }

  private async follow(message: PageMessage, panel: vscode.WebviewPanel): Promise<void> {
    const { One, Beside } = vscode.ViewColumn;
    const column = panel.viewColumn === One ? Beside : One;
    const editor = await showSource(vscode.Uri.file(message.path), message, column);
    if (message.action === "open") return;
    const { text } = editor.document.lineAt(editor.selection.active);
    const hasMoved = message.text !== undefined && message.text !== text;
    if (!hasMoved) await parallelize(this.server, editor);
    await this.refresh();
    if (hasMoved) throw new Error("The file had changed. The report is up to date now: try again.");
  }
}
