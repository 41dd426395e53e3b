import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["target/", "fixtures/", "vscode-extension/dist/", "**/generated.d.ts"]),
  js.configs.recommended,
  {
    files: ["vscode-extension/src/**/*.ts"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    },
  },
  {
    files: ["server/report/**/*.js"],
    languageOptions: { globals: { ...globals.browser, acquireVsCodeApi: "readonly" } },
    rules: {
      // In the page a module is a data URL, from which no relative path leads anywhere.
      "no-restricted-imports": [
        "error",
        { patterns: [{ regex: "^(?!report/)", message: 'Import it as "report/PATH".' }] },
      ],
    },
  },
  { files: ["scripts/*.js", "vscode-extension/*.mjs"], languageOptions: { globals: globals.node } },
  // Tests also hold functions that run inside the page.
  {
    files: ["tests/**/*.js"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
);
