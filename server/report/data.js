// The survey that the page was made from.

/** @type {import("./types.js").PageData} */
export const { profile, sources } = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** The nodes with no parent. @type {number[]} */
export const roots = [];

/** Each node's children, the largest first. @type {number[][]} */
export const childrenOf = profile.tree.map(() => []);

profile.tree.forEach(({ parent }, node) => {
  (parent === null ? roots : childrenOf[parent]).push(node);
});
