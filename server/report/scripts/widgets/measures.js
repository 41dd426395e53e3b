// A titled table of measures, each with a bar for its share.

import { element } from "report/widgets/dom.js";
import { meter } from "report/widgets/labels.js";

/** @typedef {[name: string, value: string, share: number, meaning: string]} Measure */

/** @param {string} title @param {string} lead @param {Measure[]} measures */
export function measureTable(title, lead, measures) {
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
