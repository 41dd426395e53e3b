// Notifications. They quote the user's code and file names, which must stay text.

import * as vscode from "vscode";
import {
  ErrorCodes,
  type MessageActionItem,
  MessageType,
  ResponseError,
} from "vscode-languageclient/node";

/** A notification would turn `[label](command:...)` into a link. */
export function asText(message: string): string {
  return message.replaceAll("](", "]\u200b(");
}

export function showError(error: unknown): void {
  let message = error instanceof Error ? error.message : String(error);
  if (error instanceof ResponseError && error.code === ErrorCodes.PendingResponseRejected) {
    message = "The server stopped before it answered, and starts again. Try once more.";
  }
  void vscode.window.showErrorMessage(asText(message));
}

export async function showServerMessage(params: {
  type: MessageType;
  message: string;
  actions?: MessageActionItem[];
}): Promise<MessageActionItem | null> {
  const { type, message, actions = [] } = params;
  const answer =
    type === MessageType.Info
      ? vscode.window.showInformationMessage(asText(message), ...actions)
      : vscode.window.showWarningMessage(asText(message), ...actions);
  return (await answer) ?? null;
}
