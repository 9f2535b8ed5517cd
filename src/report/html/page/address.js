// What the page shows, as the fragment of its URL. Runs, findings and pairs count from 1 there.

/**
 * @typedef {object} Address
 * @property {number} [run] Without it and `finding`, the page shows the overview.
 * @property {number} [finding]
 * @property {number} [pair]
 * @property {number} [step]
 * @property {number} [frame]
 * @property {string} [view]
 * @property {number} [side] The screen that has `cell`, where there are two.
 * @property {[number, number]} [cell] The column and the row. A row below 1 is in history.
 */

const NUMBER_KEYS = /** @type {const} */ (["run", "finding", "pair", "step", "frame", "side"]);

/**
 * @param {string} fragment
 * @returns {Address}
 */
export function parseAddress(fragment) {
  const parameters = new URLSearchParams(fragment.slice(1));
  /** @type {Address} */
  const address = { view: parameters.get("view") ?? undefined };
  for (const key of NUMBER_KEYS) {
    const value = parameters.get(key) ?? "";
    if (/^\d+$/.test(value)) address[key] = Number(value);
  }
  const cell = parameters.get("cell")?.match(/^(\d+),(-?\d+)$/);
  if (cell) address.cell = [Number(cell[1]), Number(cell[2])];
  return address;
}

/** @param {Address} address */
export function formatAddress(address) {
  const entries = Object.entries(address).filter(([, value]) => value !== undefined);
  return `#${entries.map(([key, value]) => `${key}=${value}`).join("&")}`;
}

/** Browsers refuse more than about 20 history updates a second. */
const UPDATE_DELAY_MS = 60;
let updateTimer = 0;

/**
 * Writes `address` to the URL, without a history entry or a `hashchange` event.
 * @param {Address} address
 */
export function replaceAddress(address) {
  cancelReplacement();
  updateTimer = setTimeout(
    () => history.replaceState(null, "", formatAddress(address)),
    UPDATE_DELAY_MS,
  );
}

export const cancelReplacement = () => clearTimeout(updateTimer);
