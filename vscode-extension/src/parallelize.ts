// Applies the best fix to the loop at the cursor, or to one in the Hotspots tree.

import * as vscode from "vscode";
import { ExecuteCommandRequest, type Position } from "vscode-languageclient/node";
import { serverCommands } from "./protocol";
import { isAnalyzed, type Server } from "./server";

export async function showSource(file: vscode.Uri, at: Position, viewColumn?: vscode.ViewColumn) {
  const selection = new vscode.Range(at.line, at.character, at.line, at.character);
  const editor = await vscode.window.showTextDocument(file, { selection, viewColumn });
  editor.revealRange(selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  return editor;
}

/** The cursor, as the server's commands take it. */
export async function cursorPlace(server: Server, editor = vscode.window.activeTextEditor) {
  if (!editor || !isAnalyzed(editor.document)) {
    throw new Error("Put the cursor in a loop of a saved C, C++ or Rust file first.");
  }
  const { code2ProtocolConverter } = await server.client();
  return code2ProtocolConverter.asTextDocumentPositionParams(
    editor.document,
    editor.selection.active,
  );
}

export async function parallelize(server: Server, editor: vscode.TextEditor | undefined) {
  const place = await cursorPlace(server, editor);
  const client = await server.client();
  const command = serverCommands.parallelize;
  await client.sendRequest(ExecuteCommandRequest.type, { command, arguments: [place] });
}
