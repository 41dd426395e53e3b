// Tints the lines that take the time.

import * as vscode from "vscode";
import { heatRequest, type LineHeat } from "./protocol";
import { isAnalyzed, type Server } from "./server";

const barWidths: Record<LineHeat["level"], number> = { warm: 1, hot: 2, hottest: 4 };

export class Heat implements vscode.Disposable {
  private readonly styles = Object.entries(barWidths).map(([level, width]) => ({
    level,
    style: vscode.window.createTextEditorDecorationType({
      isWholeLine: true,
      backgroundColor: new vscode.ThemeColor(`looplens.heat.${level}`),
      borderColor: new vscode.ThemeColor("looplens.heat.mark"),
      borderStyle: "solid",
      borderWidth: `0 0 0 ${width}px`,
      overviewRulerColor: new vscode.ThemeColor("looplens.heat.mark"),
      overviewRulerLane: vscode.OverviewRulerLane.Left,
    }),
  }));

  constructor(private readonly server: Server) {}

  async refresh(): Promise<void> {
    const editors = vscode.window.visibleTextEditors.filter(({ document }) => isAnalyzed(document));
    await Promise.all(editors.map((editor) => this.draw(editor)));
  }

  dispose(): void {
    for (const { style } of this.styles) style.dispose();
  }

  private async draw(editor: vscode.TextEditor): Promise<void> {
    const { uri, version } = editor.document;
    const client = await this.server.client();
    const lines = vscode.workspace.getConfiguration("looplens").get<boolean>("heat")
      ? await client.sendRequest(heatRequest, { textDocument: { uri: uri.toString() } })
      : [];
    if (editor.document.version !== version) return;
    for (const { level, style } of this.styles) {
      const ranges = lines
        .filter((heat) => heat.level === level)
        .map(({ line }) => new vscode.Range(line, 0, line, 0));
      editor.setDecorations(style, ranges);
    }
  }
}
