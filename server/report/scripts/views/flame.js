// The call tree as a flame graph that hangs from the top, with loops as frames.

import { ancestry, childrenOf, locationOf, profile, roots } from "report/data.js";
import { button, element, onKeys } from "report/widgets/dom.js";
import { describe, fileAndLine, itemLabel, percent } from "report/widgets/labels.js";
import { openSource } from "report/widgets/source-pane.js";

/** @typedef {{ node: number, depth: number, left: number, width: number }} Frame */

const FRAME_HEIGHT = 24;
const DOUBLE_CLICK_MS = 300;
/** A frame narrower than this percentage of the graph is left out until a zoom widens it. */
const NARROWEST_FRAME = 0.15;
const NARROWEST_LABEL = 2;
/** So many levels are drawn below the zoomed frame. Zooming in on the last shows the next. */
const DEEPEST_FRAME = 200;

export function flameView() {
  return roots.length
    ? new FlameGraph().element
    : element("p", { class: "reading" }, "No samples.");
}

class FlameGraph {
  /** The drawn frames by node, those of one depth from left to right. @type {Map<number, Frame>} */
  #frames = new Map();
  #selected = roots[0];
  #graph = element("div", {
    class: "flame",
    role: "tree",
    "aria-label": "Flame graph",
    tabindex: 0,
  });
  #detail = element("p", { class: "label" });
  #reset = button("plain", () => this.#zoom(null), "Show all");

  constructor() {
    const zoom = button("plain", () => this.#zoom(this.#selected), "Zoom in");
    this.element = element(
      "div",
      { class: "filling" },
      element("div", { class: "toolbar" }, zoom, this.#reset, this.#detail),
      element("div", { class: "scrolling" }, this.#graph, legend()),
    );
    this.#listenToMouse();
    this.#listenToKeys();
    this.#zoom(null);
  }

  #listenToMouse() {
    /** @param {MouseEvent} event */
    const nodeOf = ({ target }) =>
      target instanceof HTMLElement && target.dataset.node ? +target.dataset.node : this.#selected;
    // Opening the source moves the frames, so it waits to see whether a second click comes.
    let opening = 0;
    this.#graph.addEventListener("dblclick", () => this.#zoom(this.#selected));
    this.#graph.addEventListener("click", (event) => {
      clearTimeout(opening);
      if (event.detail > 1 || event.target === this.#graph) return;
      this.#select(nodeOf(event));
      opening = setTimeout(() => openSource(locationOf(this.#selected)), DOUBLE_CLICK_MS);
    });
    this.#graph.addEventListener("mouseover", (event) => this.#showDetail(nodeOf(event)));
    this.#graph.addEventListener("mouseleave", () => this.#showDetail(this.#selected));
  }

  #listenToKeys() {
    onKeys(this.#graph, {
      ArrowUp: () => this.#select(profile.tree[this.#selected].parent),
      ArrowDown: () => this.#select(childrenOf[this.#selected][0]),
      ArrowLeft: () => this.#select(this.#neighbour(-1)),
      ArrowRight: () => this.#select(this.#neighbour(1)),
      Enter: () => openSource(locationOf(this.#selected)),
      " ": () => this.#zoom(this.#selected),
      Backspace: () => this.#zoom(null),
    });
  }

  /** @param {number} step */
  #neighbour(step) {
    const depth = this.#frames.get(this.#selected)?.depth;
    const row = [...this.#frames.values()].filter((frame) => frame.depth === depth);
    return row[row.findIndex(({ node }) => node === this.#selected) + step]?.node;
  }

  /** @param {number | null | undefined} node */
  #select(node) {
    if (typeof node !== "number" || !this.#frames.has(node)) return;
    this.#selected = node;
    this.#graph.querySelector("[aria-selected=true]")?.setAttribute("aria-selected", "false");
    const frame = this.#graph.querySelector(`#frame-${node}`);
    frame?.setAttribute("aria-selected", "true");
    frame?.scrollIntoView({ block: "nearest" });
    this.#graph.setAttribute("aria-activedescendant", `frame-${node}`);
    this.#showDetail(node);
  }

  /** @param {number} node */
  #showDetail(node) {
    const { item, total_percent, self_percent } = profile.tree[node];
    const { location } = profile.items[item];
    const times = `${percent(total_percent)} total · ${percent(self_percent)} self`;
    const facts = location ? `${times} · ${fileAndLine(location)}` : times;
    const parts = [...itemLabel(profile.items[item]), element("span", { class: "muted" }, facts)];
    this.#detail.replaceChildren(...parts.filter((part) => part instanceof Node));
  }

  /** @param {number | null} node */
  #zoom(node) {
    const frames = layOut(node);
    this.#frames = new Map(frames.map((frame) => [frame.node, frame]));
    this.#graph.replaceChildren(element("div", { role: "none" }, frames.map(frameElement)));
    this.#graph.style.height = `${((frames.at(-1)?.depth ?? 0) + 1) * FRAME_HEIGHT}px`;
    this.#reset.disabled = node === null;
    this.#select(this.#frames.has(this.#selected) ? this.#selected : frames[0]?.node);
  }
}

/** The frames by depth, with `zoomed` as wide as the graph. @param {number | null} zoomed */
function layOut(zoomed) {
  /** @type {Frame[]} */
  const frames = ancestry(zoomed).map((node, depth) => ({ node, depth, left: 0, width: 100 }));
  const scale = zoomed === null ? 1 : 100 / profile.tree[zoomed].total_percent;
  /** @param {number[]} nodes @param {number} depth @param {number} left */
  const place = (nodes, depth, left) => {
    for (const node of nodes) {
      const width = profile.tree[node].total_percent * scale;
      if (width >= NARROWEST_FRAME) frames.push({ node, depth, left, width });
      left += width;
    }
  };
  const firstParent = Math.max(frames.length - 1, 0);
  if (zoomed === null) place(roots, 0, 0);
  for (let index = firstParent; index < frames.length; index++) {
    const { node, depth, left } = frames[index];
    if (depth < firstParent + DEEPEST_FRAME) place(childrenOf[node], depth + 1, left);
  }
  return frames;
}

/** @param {Frame} frame */
function frameElement({ node, depth, left, width }) {
  const item = profile.items[profile.tree[node].item];
  const share = percent(profile.tree[node].total_percent);
  const attributes = {
    class: `frame ${item.kind} ${item.verdict ?? ""}`,
    id: `frame-${node}`,
    role: "treeitem",
    "aria-label": item.name,
    "data-node": node,
    "aria-level": depth + 1,
    title: `${describe(item)}\n${share}`,
    style: `top: ${depth * FRAME_HEIGHT}px; left: ${left}%; width: ${width}%`,
  };
  return element("div", attributes, width >= NARROWEST_LABEL && item.name);
}

function legend() {
  const keys = Object.entries({
    function: "function",
    "loop independent": "independent loop",
    "loop conditional": "conditional",
    "loop dependent": "dependent",
    "loop unknown": "unknown",
    library: "library",
  }).map(([style, text]) => element("span", {}, element("i", { class: `frame ${style}` }), text));
  const help = "Click or Enter opens the source. Double-click or Space zooms in, Backspace out.";
  return element("p", { class: "legend muted" }, keys, element("span", {}, help));
}
