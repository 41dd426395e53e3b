// How far the profile can be trusted, and what the run's time went on.

/** @import { Clocks } from "./types.js" */

import { profile } from "./data.js";
import { element } from "./dom.js";
import { duration, meter, percent } from "./labels.js";

/** @typedef {[name: string, value: string, share: number, meaning: string]} Measure */

export function qualityView() {
  const { clocks } = profile.run;
  return element(
    "div",
    { class: "reading" },
    section("The profile", sampling(), shortfalls()),
    clocks &&
      section("The run", `It took ${duration(clocks.wall_seconds)} by the clock.`, times(clocks)),
    profile.library.length > 0 && section("Library code", libraryTotal(), libraryShares()),
  );
}

/** @param {string} title @param {string} lead @param {Measure[]} measures */
export function section(title, lead, measures) {
  const rows = measures.map(([name, value, share, meaning]) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, name),
      element("td", { class: "value" }, value),
      element("td", { class: "bar" }, meter(share)),
      element("td", { class: "muted" }, meaning),
    ),
  );
  const table = element("table", {}, element("tbody", {}, rows));
  return element("section", {}, element("h2", {}, title), element("p", {}, lead), table);
}

function sampling() {
  const { samples, sampler } = profile.quality;
  const taken = `${samples.toLocaleString("en")} samples from ${sampler}.`;
  if (samples === 0) return taken;
  // The 95% interval of a binomial share, at its widest.
  const margin = (100 * 1.96 * 0.5) / Math.sqrt(samples);
  return `${taken} Chance alone moves a share by up to ${margin.toFixed(1)} points, 19 times in 20.`;
}

/** @param {string} name @param {number} share @returns {Measure} */
function shareOf(name, share, meaning = "") {
  return [name, percent(share), share, meaning];
}

function shortfalls() {
  const { lost_percent, cut_percent, unplaced_percent, idle_percent } = profile.quality;
  return [
    shareOf("Lost", lost_percent, "Samples that the kernel dropped."),
    shareOf("Cut short", cut_percent, "Stacks that end early, so outer callers miss this time."),
    shareOf("Unplaced", unplaced_percent, "Time with no frame in your source."),
    shareOf("Idle threads", idle_percent, "OpenMP or rayon threads spinning or looking for work."),
  ];
}

/** @param {Clocks} clocks @returns {Measure[]} */
function times({ user_seconds, system_seconds, blocked_seconds }) {
  const sum = user_seconds + system_seconds + blocked_seconds || 1;
  /** @type {(name: string, seconds: number, meaning: string) => Measure} */
  const time = (name, seconds, meaning) => [
    name,
    duration(seconds),
    (100 * seconds) / sum,
    meaning,
  ];
  return [
    time("User", user_seconds, "In the program and its libraries, over all threads."),
    time("System", system_seconds, "In the kernel on its behalf: page faults, files."),
    time("Blocked", blocked_seconds, "No thread ran. More cores do not shorten this."),
  ];
}

function libraryTotal() {
  const share = percent(profile.library_percent);
  return `${share} of the time is in code that is not yours. It counts for the line that called it.`;
}

function libraryShares() {
  return profile.library.map(({ category, percent: share }) =>
    shareOf(
      category.replace(/^./, (initial) => initial.toUpperCase()),
      share,
    ),
  );
}
