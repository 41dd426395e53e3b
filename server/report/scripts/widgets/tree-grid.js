// A table whose rows fold. Only the rows in sight exist as elements, so its size costs nothing.

/** @import { Item } from "looplens" */

import { locationOf } from "report/data.js";
import { element, onKeys } from "report/widgets/dom.js";
import { describe, fileAndLine, itemLabel, meter, percent } from "report/widgets/labels.js";
import { openSource } from "report/widgets/source-pane.js";

/**
 * @typedef {object} Entry
 * @property {Item} item
 * @property {number[]} shares a percentage for each column
 * @property {(() => Entry[]) | null} children asked for when the row is opened
 * @property {boolean} [isOpen]
 * @property {number} [node] the node of the call tree that the row stands for, or its heaviest
 *
 * @typedef {{ entry: Entry, depth: number }} Row
 */

const ROW_HEIGHT = 26;
const SPARE_ROWS = 8;
/** Deep recursion would otherwise push the names out of sight. */
const DEEPEST_INDENT = 24;

export class TreeGrid {
  /** @type {Row[]} */
  #rows = [];
  #selected = 0;
  #id;
  #head;
  #body = element("div", { class: "rows", role: "rowgroup" });

  /**
   * @param {string} label
   * @param {(string | Node)[]} columns the headings of the shares
   */
  constructor(label, columns) {
    this.#id = label.replaceAll(" ", "-");
    const headings = ["Function or loop", ...columns, "Source"].map((heading) =>
      element("span", { role: "columnheader" }, heading),
    );
    this.#head = element("div", { class: "row head", role: "row" }, headings);
    const style = `--columns: ${columns.length}; --row-height: ${ROW_HEIGHT}px`;
    this.element = element(
      "div",
      { class: "grid", role: "treegrid", "aria-label": label, tabindex: 0, style },
      this.#head,
      this.#body,
    );
    this.element.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(this.element);
    this.#listenToKeys();
  }

  /** @param {Entry[]} entries */
  show(entries) {
    this.#rows = visibleRows(entries, 0);
    this.#select(0);
  }

  #listenToKeys() {
    const page = () => Math.floor(this.element.clientHeight / ROW_HEIGHT) - 2;
    onKeys(this.element, {
      ArrowDown: () => this.#select(this.#selected + 1),
      ArrowUp: () => this.#select(this.#selected - 1),
      PageDown: () => this.#select(this.#selected + page()),
      PageUp: () => this.#select(this.#selected - page()),
      Home: () => this.#select(0),
      End: () => this.#select(Infinity),
      ArrowRight: () => this.#stepIn(),
      ArrowLeft: () => this.#stepOut(),
      Enter: () => this.#open(),
    });
  }

  #open() {
    const entry = this.#rows.at(this.#selected)?.entry;
    if (entry) openSource(entry.node === undefined ? entry.item.location : locationOf(entry.node));
  }

  #stepIn() {
    const entry = this.#rows.at(this.#selected)?.entry;
    if (entry?.isOpen) this.#select(this.#selected + 1);
    else if (entry?.children) this.#toggle(this.#selected);
  }

  #stepOut() {
    const row = this.#rows.at(this.#selected);
    if (!row) return;
    if (row.entry.isOpen) return this.#toggle(this.#selected);
    const parent = this.#rows.slice(0, this.#selected).findLastIndex((r) => r.depth < row.depth);
    if (parent >= 0) this.#select(parent);
  }

  /** @param {number} index */
  #toggle(index) {
    const { entry, depth } = this.#rows[index];
    const rest = this.#rows.slice(index + 1);
    const end = rest.findIndex((row) => row.depth <= depth);
    entry.isOpen = !entry.isOpen;
    const after = end < 0 ? [] : rest.slice(end);
    this.#rows = [...this.#rows.slice(0, index), ...visibleRows([entry], depth), ...after];
    this.#select(index);
  }

  /** @param {number} index */
  #select(index) {
    this.#selected = Math.max(0, Math.min(index, this.#rows.length - 1));
    this.#body.style.height = `${this.#rows.length * ROW_HEIGHT}px`;
    const top = this.#selected * ROW_HEIGHT;
    const { clientHeight, scrollTop } = this.element;
    const lowest = top + ROW_HEIGHT + this.#head.offsetHeight - clientHeight;
    this.element.scrollTop = Math.min(top, Math.max(scrollTop, lowest));
    this.element.setAttribute("aria-rowcount", String(this.#rows.length + 1));
    this.element.setAttribute("aria-activedescendant", `${this.#id}-${this.#selected}`);
    this.#draw();
  }

  #draw() {
    const { clientHeight, scrollTop } = this.element;
    const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
    const rows = this.#rows.slice(first, first + clientHeight / ROW_HEIGHT + 2 * SPARE_ROWS);
    this.#body.replaceChildren(...rows.map((row, offset) => this.#row(row, first + offset)));
  }

  /** @param {Row} row @param {number} index */
  #row({ entry, depth }, index) {
    const { item, shares, children, isOpen = false } = entry;
    const attributes = {
      class: "row",
      role: "row",
      id: `${this.#id}-${index}`,
      "aria-rowindex": index + 2,
      "aria-level": depth + 1,
      "aria-expanded": children && isOpen,
      "aria-selected": index === this.#selected,
      title: describe(item),
      style: `top: ${index * ROW_HEIGHT}px; --depth: ${Math.min(depth, DEEPEST_INDENT)}`,
    };
    const twisty = element("span", { class: "twisty", "aria-hidden": true });
    const row = element(
      "div",
      attributes,
      cell("label", twisty, itemLabel(item), depth === 0 && owner(item)),
      shares.map((share) => cell("number", meter(share), element("span", {}, percent(share)))),
      cell("where muted", item.location && fileAndLine(item.location)),
    );
    row.addEventListener("click", ({ target }) => {
      if (children && target === twisty) return this.#toggle(index);
      this.#select(index);
      this.#open();
    });
    return row;
  }
}

/** Many loops read alike, so one with no row above it names its function. @param {Item} item */
function owner(item) {
  return item.function && element("span", { class: "owner muted" }, `in ${item.function}`);
}

/** @param {string} className @param {Parameters<typeof element>[2][]} children */
function cell(className, ...children) {
  return element("span", { class: className, role: "gridcell" }, ...children);
}

/** Entries and their open descendants, in order. @param {Entry[]} entries @param {number} depth */
function visibleRows(entries, depth) {
  const rows = [];
  const pending = entries.map((entry) => ({ entry, depth })).reverse();
  for (let row; (row = pending.pop());) {
    rows.push(row);
    const children = row.entry.isOpen ? (row.entry.children?.() ?? []) : [];
    for (const entry of children.toReversed()) pending.push({ entry, depth: row.depth + 1 });
  }
  return rows;
}
