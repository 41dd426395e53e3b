// How far the profile can be trusted, and what the run's time went on.

/** @import { ClocksView } from "looplens" */
/** @import { Measure } from "report/widgets/measures.js" */

import { profile } from "report/data.js";
import { element } from "report/widgets/dom.js";
import { duration, percent } from "report/widgets/labels.js";
import { measureTable } from "report/widgets/measures.js";

export function qualityView() {
  const { clocks } = profile.run;
  return element(
    "div",
    { class: "reading" },
    measureTable("The profile", sampling(), shortfalls()),
    clocks &&
      measureTable(
        "The run",
        `It took ${duration(clocks.wall_seconds)} by the clock.`,
        times(clocks),
      ),
    profile.library.length > 0 && measureTable("Library code", libraryTotal(), libraryShares()),
  );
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

/** @param {ClocksView} clocks @returns {Measure[]} */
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
