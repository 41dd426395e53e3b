// What was run, how long it took, and what the reader must know before believing the rest.

import { profile } from "report/data.js";
import { element, prose } from "report/widgets/dom.js";
import { duration } from "report/widgets/labels.js";

/** Two runs of one program differ by about this much anyway. */
const RUN_TO_RUN = 1.05;

export function header() {
  const { command, finished_at } = profile.run;
  const when = new Date(finished_at * 1000).toLocaleString(undefined, {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return element(
    "header",
    {},
    element(
      "div",
      { class: "title" },
      element("p", { class: "muted" }, `Looplens survey · ${when}`),
      element("h1", { title: command }, command),
    ),
    element("dl", {}, facts()),
    element("div", { class: "warnings" }, warnings()),
  );
}

function facts() {
  const { run, previous } = profile;
  return [
    run.clocks && fact("Wall time", duration(run.clocks.wall_seconds)),
    fact("CPU time", duration(run.cpu_seconds)),
    fact("Threads", String(run.threads)),
    previous && fact("Against the survey before", change(previous.speedup)),
  ];
}

/** @param {string} name @param {string} value */
function fact(name, value) {
  return element("div", {}, element("dt", {}, name), element("dd", {}, value));
}

/** @param {number} speedup */
function change(speedup) {
  if (speedup > RUN_TO_RUN) return `${speedup.toFixed(2)}× faster`;
  return speedup < 1 / RUN_TO_RUN ? `${(1 / speedup).toFixed(2)}× slower` : "about the same";
}

function warnings() {
  const stale = "The source has changed since this survey. Survey again for today's times.";
  return [...(profile.stale ? [stale] : []), ...profile.notes].map((text) =>
    element("p", { class: "warning", role: "note" }, prose(text)),
  );
}
