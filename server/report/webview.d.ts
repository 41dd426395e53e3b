/** Exists only in a webview of VS Code. */
declare const acquireVsCodeApi:
  | (() => {
      postMessage(message: unknown): void;
      getState(): string | undefined;
      setState(state: string): void;
    })
  | undefined;
