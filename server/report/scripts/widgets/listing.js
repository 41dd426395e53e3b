// Lines of source, each with its number and its share of the time, less their common indentation.

import { element } from "report/widgets/dom.js";
import { percent } from "report/widgets/labels.js";

/**
 * @param {import("looplens").Source} source
 * @param {number} first
 * @param {number} last
 */
export function listing(source, first, last) {
  const times = new Map(source.times.map((time) => [time.line, time.total_percent]));
  const lines = source.lines.slice(first - 1, last);
  const margin = Math.min(...lines.map((text) => text.search(/\S/)).filter((at) => at >= 0));
  const rows = lines.map((text, index) => {
    const time = times.get(first + index) ?? 0;
    return element(
      "div",
      { class: "line", "data-line": first + index, style: `--heat: ${Math.sqrt(time / 100)}` },
      element("span", { class: "time" }, time >= 0.1 && percent(time)),
      element("span", { class: "number" }, String(first + index)),
      element("span", {}, text.slice(margin)),
    );
  });
  return element("div", { class: "listing" }, element("div", {}, rows));
}
