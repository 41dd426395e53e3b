// The best places to parallelise, each with its verdict, its next step and the calls that reach it.

/** @import { Candidate, FilePosition, Item } from "looplens" */

import { profile, sources } from "report/data.js";
import { askEditor, editor } from "report/editor.js";
import { button, element, prose } from "report/widgets/dom.js";
import {
  duration,
  fileAndLine,
  meter,
  percent,
  staleBadge,
  verdictBadge,
} from "report/widgets/labels.js";
import { listing } from "report/widgets/listing.js";
import { openSource, sourceLink } from "report/widgets/source-pane.js";

const EXCERPT_LINES = 10;

const actionTitles = {
  parallelize: "Ready to parallelize",
  review: "Needs a look",
  restructure: "Needs a change first",
  "already-parallel": "Already parallel",
};

export function placesView() {
  const cards = profile.places.map(card);
  const none = "No loop takes a notable share of the time. The flat profile shows what does.";
  return element(
    "div",
    { class: "reading" },
    cards.length ? element("ol", { class: "places" }, cards) : element("p", {}, none),
  );
}

/** @param {Candidate} place @param {number} index */
function card(place, index) {
  const item = profile.items[place.item];
  return element(
    "li",
    { class: `place ${place.action}` },
    heading(place, item, index + 1),
    item.location && excerpt(item.location),
    element(
      "div",
      { class: "step" },
      element("p", {}, prose(place.advice)),
      fixButton(place, item),
    ),
    checkResult(item),
    place.library_note && element("p", { class: "aside" }, prose(place.library_note)),
    place.path.length > 1 && callPath(place),
  );
}

/** @param {Candidate} place @param {Item} item @param {number} rank */
function heading(place, item, rank) {
  const before = item.previous_seconds === null ? "" : `, was ${duration(item.previous_seconds)}`;
  return element(
    "div",
    { class: "heading" },
    element(
      "div",
      {},
      element("p", { class: "action" }, `${rank}. ${actionTitles[place.action]}`),
      element("h2", {}, sourceLink(item, `Loop in ${item.function ?? "the program"}`)),
      element(
        "p",
        { class: "badges" },
        item.verdict && verdictBadge(item.verdict, item.summary ?? item.verdict),
        staleBadge(item),
        item.gain && element("span", {}, item.gain),
        item.location && element("span", { class: "muted" }, fileAndLine(item.location)),
      ),
    ),
    element(
      "div",
      { class: "share" },
      element("strong", {}, percent(item.total_percent)),
      meter(item.total_percent),
      element("span", { class: "muted" }, duration(item.total_seconds) + before),
    ),
  );
}

/** @param {FilePosition} location */
function excerpt(location) {
  const source = sources[location.file];
  const end = source?.loops.find(([first]) => first === location.line)?.[1];
  if (!source?.lines.length || end === undefined) return null;
  const last = Math.min(end, location.line + EXCERPT_LINES - 1);
  const lines = listing(source, location.line, last);
  if (last < end) lines.append(element("p", { class: "muted" }, `… to line ${end}`));
  lines.addEventListener("click", ({ target }) => {
    const line = target instanceof Element && target.closest(".line")?.getAttribute("data-line");
    if (line && getSelection()?.isCollapsed) openSource({ ...location, line: +line, column: 1 });
  });
  return lines;
}

/** @param {Candidate} place @param {Item} item */
function fixButton({ action }, { location }) {
  if (action !== "parallelize" || !location) return null;
  if (!editor) return element("code", { class: "command" }, command("fix", location));
  return button("primary", () => askEditor("parallelize", location), "Parallelize");
}

/** What a run showed of the loop's dependences, or how to find out. @param {Item} item */
function checkResult({ check, verdict, location }) {
  if (check) {
    const badge = verdictBadge(check.has_dependences ? "dependent" : "conditional", check.summary);
    const remarks = check.remarks.map((remark) => element("p", {}, prose(remark)));
    return element("div", { class: "aside" }, element("p", {}, "In a run: ", badge), remarks);
  }
  if (!location || (verdict !== "unknown" && verdict !== "conditional")) return null;
  const how = element("code", { class: "command" }, command("check", location));
  return element("p", { class: "muted" }, "To see what happens on your input: ", how);
}

/**
 * Quoted for a shell, since it is there to be pasted into one.
 * @param {string} name @param {FilePosition} location
 */
function command(name, location) {
  const place = fileAndLine(location).replace(/^-/, "./-");
  const isPlain = /^[\w./:+-]+$/.test(place);
  return `looplens ${name} ${isPlain ? place : `'${place.replaceAll("'", "'\\''")}'`}`;
}

/** @param {Candidate} place */
function callPath(place) {
  const steps = place.path.map((index) => {
    const item = profile.items[index];
    const name = item.kind === "loop" ? `loop at ${item.location?.line}` : item.name;
    return element("li", { "aria-current": index === place.item || null }, sourceLink(item, name));
  });
  return element("ol", { class: "path", "aria-label": "Call path" }, steps);
}
