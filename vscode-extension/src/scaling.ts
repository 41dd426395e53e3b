// Asks for what "Fit Scaling" needs: the sizes, where they go, and the size to predict.

import * as vscode from "vscode";
import { runOnTarget } from "./jobs";
import { serverCommands } from "./protocol";
import type { Server } from "./server";
import type { Choice, TargetChoice } from "./targets";

const REMEMBERED = "scaling";

interface Answers {
  sizes: string;
  arguments: string;
  at: string;
}

export async function fitScaling(server: Server, targets: TargetChoice) {
  const { memory } = targets;
  const argument = {};
  const choose = async (): Promise<Choice | undefined> => {
    const choice = await targets.current();
    const answers = choice && (await ask(memory.get<Answers>(REMEMBERED)));
    if (!answers) return undefined;
    await memory.update(REMEMBERED, answers);
    Object.assign(argument, answers);
    return { ...choice, arguments: answers.arguments };
  };
  await runOnTarget(server, choose, { command: serverCommands.scale, title: "Scaling", argument });
}

async function ask(before?: Answers): Promise<Answers | undefined> {
  const sizes = await vscode.window.showInputBox({
    title: "Fit Scaling (1 of 3): the sizes to run",
    prompt: "Three or more values for each parameter, as in n=200,400,800 steps=10,20,40.",
    value: before?.sizes ?? "n=200,400,800",
  });
  if (sizes === undefined) return undefined;
  const places = [...sizes.matchAll(/(\w+)=/g)].map(([, name = ""]) => `{${name}}`);
  const stillFits = before && places.every((place) => before.arguments.includes(place));
  const typed = await vscode.window.showInputBox({
    title: "Fit Scaling (2 of 3): the program's arguments",
    prompt: `${places.join(" and ")} will be replaced by each size. Quote as in a shell.`,
    value: stillFits ? before.arguments : places.join(" "),
  });
  if (typed === undefined) return undefined;
  const at = await vscode.window.showInputBox({
    title: "Fit Scaling (3 of 3): the size to predict",
    prompt: "As in n=3000. Leave it empty for the largest that is run.",
    value: stillFits ? before.at : "",
  });
  return at === undefined ? undefined : { sizes, arguments: typed, at };
}
