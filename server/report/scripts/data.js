// The survey that the page was made from.

/** @type {import("looplens").PageData} */
export const pageData = JSON.parse(document.getElementById("data")?.textContent ?? "");
export const { profile, sources } = pageData;

/** The nodes with no parent. @type {number[]} */
export const roots = [];

/** Each node's children, the largest first. @type {number[][]} */
export const childrenOf = profile.tree.map(() => []);

/** A node and all above it, the outermost first. @param {number | null} node */
export function ancestry(node) {
  const nodes = [];
  for (let above = node; above !== null; above = profile.tree[above].parent) nodes.push(above);
  return nodes.reverse();
}

/** Library code has no source of the user's, so it stands where it is called. @param {number} node */
export function locationOf(node) {
  const items = ancestry(node).map((above) => profile.items[profile.tree[above].item]);
  return items.findLast((item) => item.location)?.location ?? null;
}

profile.tree.forEach(({ parent }, node) => {
  (parent === null ? roots : childrenOf[parent]).push(node);
});
