// Waits for a state, not for a time, so that tests pass on a loaded machine.

import { setTimeout as sleep } from "node:timers/promises";

export const PATIENCE_MS = 120_000;

/** Repeats `check` until it stops throwing, and returns its result. */
export async function eventually(check) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(50);
    }
  }
}
