// Builds elements. Strings always become text nodes, so nothing from an app is parsed as markup.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes] `false`, `null` and `undefined` leave an attribute out.
 * @param {(Child | Child[])[]} children
 */
export function createElement(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : `${value}`);
  }
  setChildren(element, ...children);
  return element;
}

/**
 * @param {Element} element
 * @param {(Child | Child[])[]} children
 */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat().flatMap((child) => (child ? [child] : [])));
}

/**
 * @param {Child | Child[]} label
 * @param {Attributes} attributes
 * @param {() => void} onClick
 */
export function createButton(label, attributes, onClick) {
  const button = createElement("button", { type: "button", ...attributes }, label);
  button.addEventListener("click", onClick);
  return button;
}

/**
 * @param {Child[]} headings
 * @param {(Child | Child[])[][]} rows
 * @param {Attributes} [attributes]
 */
export function createTable(headings, rows, attributes = {}) {
  const head = createElement(
    "tr",
    {},
    headings.map((heading) => createElement("th", {}, heading)),
  );
  const body = rows.map((cells) =>
    createElement(
      "tr",
      {},
      cells.map((cell) => createElement("td", {}, cell)),
    ),
  );
  return createElement(
    "table",
    attributes,
    createElement("thead", {}, head),
    createElement("tbody", {}, body),
  );
}

/** @param {string} kind A status or a severity. */
export const createBadge = (kind) => createElement("span", { class: `badge ${kind}` }, kind);

/**
 * Moves `aria-current` to `element`, and scrolls its list to it.
 * @param {Element} list
 * @param {Element | undefined} element
 */
export function setCurrent(list, element) {
  const previous = list.querySelector("[aria-current]");
  if (previous === (element ?? null)) return;
  previous?.removeAttribute("aria-current");
  element?.setAttribute("aria-current", "true");
  element?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/**
 * The item at an index that the report's own data gave.
 * @template Item
 * @param {readonly Item[]} items
 * @param {number} index
 */
export function getItem(items, index) {
  const item = items[index];
  if (item === undefined) throw new RangeError(`index ${index} is outside ${items.length} items`);
  return item;
}
