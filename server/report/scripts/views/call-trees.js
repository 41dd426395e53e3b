// The call tree from the top down, and from where the time is spent up to its callers.

/** @import { Entry } from "report/widgets/tree-grid.js" */

import { childrenOf, profile, roots } from "report/data.js";
import { element } from "report/widgets/dom.js";
import { TreeGrid } from "report/widgets/tree-grid.js";

/** The top-down tree starts with what takes at least this share open. */
const OPEN_FROM_PERCENT = 10;

export function topDownView() {
  const grid = new TreeGrid("Top-down call tree", ["Total", "Self"]);
  grid.show(roots.map(callee));
  return explained("Each row is called by, or nested in, the row above it.", grid);
}

export function bottomUpView() {
  const grid = new TreeGrid("Bottom-up call tree", ["Time"]);
  const entries = callers(profile.tree.map(({ self_percent }, node) => [node, self_percent]));
  if (entries[0]?.children) entries[0].isOpen = true;
  grid.show(entries);
  return explained("Where the time is spent. Open a row to see what it was spent for.", grid);
}

/** @param {string} text @param {TreeGrid} grid */
function explained(text, grid) {
  const bar = element("div", { class: "toolbar" }, element("p", { class: "muted" }, text));
  return element("div", { class: "filling" }, bar, grid.element);
}

/** @param {number} node @returns {Entry} */
function callee(node) {
  const { item, total_percent, self_percent } = profile.tree[node];
  const hasChildren = childrenOf[node].length > 0;
  return {
    item: profile.items[item],
    node,
    shares: [total_percent, self_percent],
    children: hasChildren ? () => childrenOf[node].map(callee) : null,
    isOpen: hasChildren && total_percent >= OPEN_FROM_PERCENT,
  };
}

/**
 * One entry for each item among the nodes, the heaviest first. Its children are the nodes' parents.
 * @param {[number, number][]} weighted nodes, each with the time that is followed upwards from it
 * @returns {Entry[]}
 */
function callers(weighted) {
  /** @type {Map<number, { node: number, time: number, parents: [number, number][] }>} */
  const byItem = new Map();
  for (const [node, time] of weighted.filter(([, time]) => time > 0).sort((a, b) => b[1] - a[1])) {
    const { item, parent } = profile.tree[node];
    const group = byItem.get(item) ?? { node, time: 0, parents: [] };
    group.time += time;
    if (parent !== null) group.parents.push([parent, time]);
    byItem.set(item, group);
  }
  const entries = [...byItem].map(([item, { node, time, parents }]) => ({
    item: profile.items[item],
    node,
    shares: [time],
    children: parents.length ? () => callers(parents) : null,
  }));
  return entries.sort((a, b) => b.shares[0] - a.shares[0]);
}
