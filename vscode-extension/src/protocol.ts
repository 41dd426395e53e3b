// What the server offers beyond standard LSP. The types come from server/src/lsp/protocol.rs.

import { NotificationType0, RequestType } from "vscode-languageclient/node";
import type { Protocol } from "./generated";

export type * from "./generated";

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
  ask: "looplens.ask",
  explain: "looplens.explain",
} as const satisfies Record<string, Protocol["command"]>;

/** The `data` of an import's error when it would work with a `program`. */
export const NEEDS_PROGRAM: Protocol["errorData"] = "needs-program";

type Requests = Protocol["requests"];

function request<Method extends keyof Requests>(method: Method) {
  return new RequestType<Requests[Method]["params"], Requests[Method]["result"], void>(method);
}

export const targetsRequest = request("looplens/targets");
export const hotspotsRequest = request("looplens/hotspots");
export const reportRequest = request("looplens/report");
export const heatRequest = request("looplens/heat");
export const surveyChanged = new NotificationType0(
  "looplens/surveyChanged" satisfies Protocol["notification"],
);
