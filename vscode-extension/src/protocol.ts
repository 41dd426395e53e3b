// What the server offers beyond standard LSP. The other half is server/src/lsp/protocol.rs.

import {
  type Location,
  NotificationType0,
  RequestType,
  type TextDocumentIdentifier,
} from "vscode-languageclient/node";

export const serverCommands = {
  survey: "looplens.survey",
  check: "looplens.check",
  import: "looplens.import",
  parallelize: "looplens.parallelize",
  predict: "looplens.predict",
  verify: "looplens.verify",
  tune: "looplens.tune",
  scale: "looplens.scale",
  roofline: "looplens.roofline",
  explain: "looplens.explain",
} as const;

/** The `data` of an import's error when it would work with a `program`. */
export const NEEDS_PROGRAM = "needs-program";

/** Says which project is meant: the one that owns this file or folder. */
export interface Scope {
  uri?: string;
}

export interface ReportParams extends Scope {
  /** Shows the program's command line, which a page that may be passed on must not have. */
  includeArguments?: boolean;
}

export interface Target {
  label: string;
  detail: string;
  uri: string;
  /** Picks among the programs of a project. */
  name?: string;
}

export interface Targets {
  /** What a choice is remembered under. */
  project: string;
  targets: Target[];
  /** The one to run without asking: the only one, or the only one that the current file is part of. */
  obvious: Target | null;
}

export interface Hotspot {
  kind: "group" | "loop" | "function" | "note";
  label: string;
  description: string;
  tooltip: string;
  verdict?: "independent" | "conditional" | "dependent" | "unknown";
  location?: Location;
  fixable: boolean;
  children: Hotspot[];
}

export interface Hotspots {
  /** A few words for a status bar. */
  status: string;
  summary: string;
  stale: boolean;
  groups: Hotspot[];
}

export interface LineHeat {
  line: number;
  level: "warm" | "hot" | "hottest";
}

export const targetsRequest = new RequestType<Scope, Targets, void>("looplens/targets");
export const hotspotsRequest = new RequestType<Scope, Hotspots | null, void>("looplens/hotspots");
export const reportRequest = new RequestType<ReportParams, string | null, void>("looplens/report");
export const heatRequest = new RequestType<
  { textDocument: TextDocumentIdentifier },
  LineHeat[],
  void
>("looplens/heat");
export const surveyChanged = new NotificationType0("looplens/surveyChanged");
