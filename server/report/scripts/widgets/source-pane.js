// Opens a place in the source: in the editor if there is one, and else in a pane of the page.

/** @import { FilePosition, Item } from "looplens" */

import { sources } from "report/data.js";
import { askEditor, editor } from "report/editor.js";
import { button, element, onKeys } from "report/widgets/dom.js";
import { describe, fileAndLine } from "report/widgets/labels.js";
import { listing } from "report/widgets/listing.js";

/** The lines shown on each side of a place, so that a huge file opens as quickly as any. */
const PANE_REACH = 500;

export const sourcePane = element("aside", { "aria-label": "Source", hidden: "" });

/** @type {Element | null} */
let paneOpener = null;

function closeSource() {
  const hadFocus = sourcePane.contains(document.activeElement);
  sourcePane.hidden = true;
  if (hadFocus && paneOpener instanceof HTMLElement) paneOpener.focus();
}

/** @param {FilePosition | null} location */
export function openSource(location) {
  if (!location) return;
  if (editor) askEditor("open", location);
  else showInPane(location);
}

/** @param {FilePosition} location */
function showInPane(location) {
  const { file, line } = location;
  const source = sources[file];
  const text = source?.lines.length
    ? listing(source, Math.max(line - PANE_REACH, 1), line + PANE_REACH)
    : element("p", {}, "This file was missing or too large when the report was written.");
  text.tabIndex = 0;
  const title = element("h2", {}, fileAndLine(location));
  paneOpener = document.activeElement;
  sourcePane.replaceChildren(
    element("div", {}, title, button("plain", closeSource, "Close")),
    text,
  );
  sourcePane.hidden = false;
  const row = text.querySelector(`[data-line="${line}"]`);
  if (!(row instanceof HTMLElement)) return;
  row.setAttribute("aria-current", "location");
  text.scrollTop = row.offsetTop - text.clientHeight / 3;
}

/** A button that opens an item, or mere text if it has no source. @param {Item} item */
export function sourceLink(item, text = item.name) {
  const link = item.location
    ? button("link", () => openSource(item.location), text)
    : element("span", { class: "muted" }, text);
  link.title = describe(item);
  return link;
}

if (!editor) onKeys(document.body, { Escape: closeSource });
