// A folder that the user has not trusted, in a real VS Code.

import assert from "node:assert/strict";
import test from "node:test";
import { eventually } from "../support/eventually.js";
import { loopsInC } from "../support/programs.js";
import { positionOf, Project } from "../support/project.js";
import { needs } from "../support/tools.js";
import { VsCode } from "../support/vscode.js";

// Only the compiler can say which way the #if goes.
const text = `${loopsInC}
void fill(void) {
    for (int m = 1; m < N; m++) {
#if __SIZEOF_INT__ > 1
        squares[m] = m;
#else
        squares[m] = squares[m - 1];
#endif
    }
}
`;

test(
  "verdicts and fixes need no trust, and the compiler runs once it is given",
  needs("code-server", "chromium"),
  async (t) => {
    const code = await VsCode.start({ asksForTrust: true });
    t.after(() => code.stop());
    const window = await code.open(t, new Project({ "a.c": text }), "a.c", {
      viewport: { width: 1280, height: 1000 },
    });
    await window.lens(/^unknown/).waitFor();

    await window.run("Looplens: Run Survey");
    const refusal = window.notification("needs a trusted workspace");
    await refusal.waitFor();
    await window.goTo(positionOf(text, "sum +="));
    await window.run("Looplens: Parallelize Loop");
    await window.line(/#pragma\somp.*reduction/).waitFor();

    await refusal.getByRole("button", { name: "Manage Workspace Trust" }).click();
    await window.page
      .getByRole("button", { name: /^Trust\b/ })
      .first()
      .click();
    await window.page.getByText(/You trust this folder/).waitFor();
    await window.page.keyboard.press("Escape");
    await eventually(async () => {
      const lenses = await window.page.locator(".codelens-decoration").allInnerTexts();
      assert.ok(lenses.length > 0);
      assert.doesNotMatch(lenses.join("\n"), /unknown/);
    });
  },
);
