// Every function and loop once, to filter and to sort.

import { profile } from "report/data.js";
import { element } from "report/widgets/dom.js";
import { describe } from "report/widgets/labels.js";
import { TreeGrid } from "report/widgets/tree-grid.js";

export function flatView() {
  const grid = new TreeGrid("Flat profile", ["Total", "Self"]);
  const filter = element("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter",
  });
  const kind = menu("Show", { "": "Everything", loop: "Loops", function: "Functions" });
  const order = menu("Sort", { 0: "By total time", 1: "By self time" });
  const count = element("p", { class: "muted", role: "status" });
  const update = () => {
    const wanted = filter.value.toLowerCase();
    const entries = profile.items
      .filter((item) => item.kind.startsWith(kind.value))
      .filter((item) => describe(item).toLowerCase().includes(wanted))
      .map((item) => ({ item, shares: [item.total_percent, item.self_percent], children: null }));
    grid.show(entries.sort((a, b) => b.shares[+order.value] - a.shares[+order.value]));
    count.textContent = `${entries.length} of ${profile.items.length}`;
  };
  const bar = element("div", { class: "toolbar" }, filter, kind, order, count);
  bar.addEventListener("input", update);
  update();
  return element("div", { class: "filling" }, bar, grid.element);
}

/** @param {string} label @param {Record<string, string>} choices */
function menu(label, choices) {
  const options = Object.entries(choices).map(([value, text]) =>
    element("option", { value }, text),
  );
  return element("select", { "aria-label": label }, options);
}
