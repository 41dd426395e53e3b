// Builds elements. A string always becomes a text node, so the user's names are never markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | null | undefined>} attributes
 * @param {(Child | Child[])[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null && value !== undefined) made.setAttribute(name, String(value));
  }
  for (const child of children.flat()) {
    if (child) made.append(child);
  }
  return made;
}

/**
 * @param {string} className
 * @param {() => void} action
 * @param {Child[]} children
 */
export function button(className, action, ...children) {
  const made = element("button", { class: className, type: "button" }, ...children);
  made.addEventListener("click", action);
  return made;
}

/**
 * @param {string[]} titles of the columns
 * @param {Node[]} rows
 * @param {string[]} figures those titles that stand over numbers
 */
export function table(titles, rows, figures = []) {
  const head = titles.map((title) =>
    element("th", { scope: "col", class: figures.includes(title) ? "value" : null }, title),
  );
  const parts = [element("thead", {}, element("tr", {}, head)), element("tbody", {}, rows)];
  return element("table", {}, parts);
}

/**
 * @param {HTMLElement} target
 * @param {Record<string, (() => void) | undefined>} actions by the key's name
 */
export function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  });
}

/** A sentence of the engine's, which puts code between backticks. @param {string} text */
export function prose(text) {
  return text
    .split(/`([^`]+)`/)
    .map((part, index) => (index % 2 ? element("code", {}, part) : part));
}
