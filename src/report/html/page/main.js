// Shows the overview or one run, as the URL's fragment says.

/** @import { Overview, RunDetail } from "#schema" */
import { cancelReplacement, parseAddress } from "#address";
import { createOverview } from "#overview";
import { RunView } from "#run";

/** @param {string} id */
const readData = (id) => JSON.parse(document.getElementById(`data-${id}`)?.textContent ?? "null");

/** @param {[string[], ...unknown[][]]} table The keys, and then the values of each object. */
const readTable = ([keys, ...rows]) =>
  rows.map((row) => Object.fromEntries(keys.map((key, index) => [key, row[index]])));

/**
 * @param {number} runIndex
 * @returns {RunDetail}
 */
function readRunDetail(runIndex) {
  const detail = readData(`run-${runIndex}`);
  return { ...detail, shots: readTable(detail.shots), writes: readTable(detail.writes) };
}

/** @type {Overview} */
const overview = readData("overview");
const app = /** @type {HTMLElement} */ (document.getElementById("app"));
/** @type {HTMLElement | undefined} */
let overviewElement;
/** @type {RunView | undefined} */
let runView;

/** @param {HTMLElement} element */
function mountView(element) {
  if (element.isConnected) return;
  app.replaceChildren(element);
  element.querySelector("h1")?.focus();
}

function showAddress() {
  cancelReplacement();
  runView?.stopPlayback();
  const address = parseAddress(location.hash);
  const runIndex = overview.findings[(address.finding ?? 0) - 1]?.run ?? (address.run ?? 0) - 1;
  if (!overview.runs[runIndex]) {
    overviewElement ??= createOverview(overview);
    return mountView(overviewElement);
  }
  if (runView?.runIndex !== runIndex)
    runView = new RunView(overview, runIndex, readRunDetail(runIndex));
  mountView(runView.element);
  runView.show(address);
}

document.title = `${overview.status.toUpperCase()} ${overview.title} · frameaudit`;
addEventListener("hashchange", showAddress);
addEventListener("keydown", (event) => runView?.element.isConnected && runView.handleKey(event));
showAddress();
