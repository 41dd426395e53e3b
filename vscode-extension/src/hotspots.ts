// The Hotspots tree and the status bar item, both drawn from one answer of the server.

import * as vscode from "vscode";
import { type Hotspot, type Hotspots, hotspotsRequest } from "./protocol";
import type { Server } from "./server";

const verdictIcons = {
  independent: new vscode.ThemeIcon("pass", new vscode.ThemeColor("charts.green")),
  conditional: new vscode.ThemeIcon("pass", new vscode.ThemeColor("charts.yellow")),
  dependent: new vscode.ThemeIcon("link", new vscode.ThemeColor("charts.red")),
  unknown: new vscode.ThemeIcon("question"),
};

const kindIcons = {
  group: undefined,
  loop: new vscode.ThemeIcon("sync"),
  function: new vscode.ThemeIcon("symbol-function"),
  note: new vscode.ThemeIcon("lightbulb"),
};

export class HotspotsView implements vscode.TreeDataProvider<Hotspot>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly tree = vscode.window.createTreeView("looplens.hotspots", {
    treeDataProvider: this,
  });
  private readonly status = vscode.window.createStatusBarItem(
    "looplens.status",
    vscode.StatusBarAlignment.Left,
  );
  private hotspots: Hotspots | null = null;

  constructor(private readonly server: Server) {
    this.status.name = "Looplens";
    this.drawStatus();
    this.status.show();
  }

  async refresh(): Promise<void> {
    const client = await this.server.client();
    const hotspots = await client.sendRequest(hotspotsRequest, this.server.scope());
    // Drawing again would lose the selection and what the user has folded.
    if (JSON.stringify(hotspots) === JSON.stringify(this.hotspots)) return;
    this.hotspots = hotspots;
    this.tree.message = hotspots?.summary;
    this.drawStatus();
    this.changed.fire();
  }

  getChildren(parent?: Hotspot): Hotspot[] {
    return parent?.children ?? this.hotspots?.groups ?? [];
  }

  getTreeItem(hotspot: Hotspot): vscode.TreeItem {
    const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;
    const foldable = hotspot.kind === "group" ? Expanded : Collapsed;
    const item = new vscode.TreeItem(hotspot.label, hotspot.children.length ? foldable : None);
    item.description = hotspot.description;
    item.tooltip = hotspot.tooltip;
    item.iconPath = hotspot.verdict ? verdictIcons[hotspot.verdict] : kindIcons[hotspot.kind];
    item.contextValue = hotspot.fixable ? "fixable" : undefined;
    if (hotspot.location) {
      const { line, character } = hotspot.location.range.start;
      const selection = new vscode.Range(line, character, line, character);
      const file = vscode.Uri.parse(hotspot.location.uri);
      item.command = { title: "Open", command: "vscode.open", arguments: [file, { selection }] };
    }
    return item;
  }

  dispose(): void {
    vscode.Disposable.from(this.tree, this.status, this.changed).dispose();
  }

  private drawStatus(): void {
    const { hotspots, status } = this;
    status.text = hotspots
      ? `$(${hotspots.stale ? "history" : "flame"}) ${hotspots.status}`
      : "$(flame) Run Survey";
    status.tooltip = hotspots?.summary ?? "Looplens: build, run and sample the program";
    status.command = hotspots ? "looplens.showReport" : "looplens.runSurvey";
  }
}
