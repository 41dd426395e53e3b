// Numbers, names and verdicts as every view shows them.

/** @import { FilePosition, Item, Verdict } from "looplens" */

import { sources } from "report/data.js";
import { element } from "report/widgets/dom.js";

/** A mark as well as a colour, for those who cannot tell the colours apart. */
const verdictMarks = { independent: "✓", conditional: "≈", dependent: "✕", unknown: "?" };

const kindLabels = { function: "fn", loop: "loop", library: "lib", other: "–" };

/** @param {number} value */
export function percent(value) {
  return value > 0 && value < 0.05 ? "<0.1%" : `${value.toFixed(1)}%`;
}

/** @param {number} value */
export function duration(value) {
  return value < 0.9995
    ? `${(value * 1000).toFixed(0)} ms`
    : `${value.toFixed(value < 100 ? 2 : 0)} s`;
}

/** @param {number} value */
export function threeDigits(value) {
  const rounded = Number(value.toPrecision(3));
  return rounded < 1e6 ? String(rounded) : rounded.toExponential().replace("+", "");
}

/** @param {number} seconds */
export function shortTime(seconds) {
  if (seconds < 1e-3) return `${threeDigits(seconds * 1e6)} µs`;
  return seconds < 1 ? `${threeDigits(seconds * 1e3)} ms` : `${threeDigits(seconds)} s`;
}

/** @param {FilePosition} location */
export function fileAndLine({ file, line }) {
  return `${sources[file]?.name ?? file}:${line}`;
}

/** @param {number} value a percentage */
export function meter(value) {
  const fill = element("span", { style: `width: ${Math.min(value, 100)}%` });
  return element("span", { class: "meter", "aria-hidden": true }, fill);
}

/** @param {Verdict} verdict @param {string} text */
export function verdictBadge(verdict, text) {
  const mark = element("span", { "aria-hidden": true }, `${verdictMarks[verdict]} `);
  return element("span", { class: `badge ${verdict}` }, mark, text);
}

/** @param {Item} item */
export function staleBadge(item) {
  const title = "The text has changed since the survey";
  return item.stale && element("span", { class: "badge stale", title }, "stale");
}

/** An item's kind, name and verdict on one line. @param {Item} item */
export function itemLabel(item) {
  return [
    element("span", { class: `kind ${item.kind}` }, kindLabels[item.kind]),
    element("span", { class: `name ${item.kind}` }, item.name),
    item.verdict && verdictBadge(item.verdict, item.verdict),
    staleBadge(item),
  ];
}

/** All that is known of an item, for a tooltip. @param {Item} item */
export function describe({ name, function: owner, summary, location }) {
  const lines = [name, owner && `in ${owner}`, summary, location && fileAndLine(location)];
  return lines.filter(Boolean).join("\n");
}
