// The first view: totals, the matrix of runs, the findings and the logs, with a filter.

/** @import { Child } from "#dom" */
/** @import { Overview, Run } from "#schema" */
import { formatAddress } from "#address";
import { createBadge, createButton, createElement, createTable, getItem, setChildren } from "#dom";
import { createFindingCard } from "#finding";
import { formatCount, formatDuration, formatNumber, joinParts } from "#format";
import { createLatencyCharts } from "#latency";

/** @typedef {Run & { href: string, rules: string[], searchText: string }} RunEntry */

/**
 * @param {string} id
 * @param {string} title
 * @param {Child[]} content
 */
const createSection = (id, title, content) =>
  content.length > 0 && createElement("section", { id }, createElement("h2", {}, title), content);

/**
 * For each scenario with several runs, a row of sizes for each variant or terminal.
 * @param {RunEntry[]} runs
 */
function createGrids(runs) {
  const createChip = (/** @type {RunEntry} */ { status, href, size, rules }) =>
    createElement(
      "a",
      { class: `chip ${status}`, href, title: joinParts(status, ...rules) },
      `${status === "pass" ? "✓" : "✕"} ${size}`,
    );
  const scenarios = Array.from(Map.groupBy(runs, (run) => run.scenario)).filter(
    ([, own]) => own.length > 1,
  );
  return scenarios.map(([scenario, own]) =>
    createElement(
      "div",
      { class: "card grid" },
      scenario && createElement("b", {}, scenario),
      Array.from(
        Map.groupBy(own, (run) => run.variant),
        ([variant, cells]) => [
          createElement("span", {}, variant),
          createElement("div", {}, cells.map(createChip)),
        ],
      ).flat(),
    ),
  );
}

/** @param {RunEntry[]} runs */
function createRunTable(runs) {
  const failedFirst = runs.toSorted(
    (a, b) => Number(a.status === "pass") - Number(b.status === "pass"),
  );
  const rows = failedFirst.map(({ status, href, name, rules, stepCount, durationUs }) => [
    createBadge(status ?? ""),
    createElement("a", { href }, name),
    rules.join(", "),
    formatNumber(stepCount),
    formatDuration(durationUs),
  ]);
  return rows.length
    ? [
        createTable(["Status", "Run", "Findings", "Steps", "Duration"], rows, {
          class: "card runs",
        }),
      ]
    : [];
}

/** @param {Overview} overview */
export function createOverview(overview) {
  /** @type {RunEntry[]} */
  const entries = overview.runs.map((run, index) => {
    const findings = run.findings.map((finding) => getItem(overview.findings, finding));
    const searchText = [run.name, ...findings.flatMap(({ rule, message }) => [rule, message])]
      .join("\n")
      .toLowerCase();
    return {
      ...run,
      href: formatAddress({ run: index + 1 }),
      rules: [...new Set(findings.map(({ rule }) => rule))],
      searchText,
    };
  });
  const runs = entries.filter((run) => run.status);
  const search = createElement("input", {
    id: "search",
    type: "search",
    placeholder: "Search runs and findings",
    "aria-label": "Search runs and findings",
  });
  const results = createElement("div");
  let status = "";
  const filters = /** @type {const} */ ([
    ["", "All"],
    ["fail", "Failed"],
    ["pass", "Passed"],
  ]).map(([value, label]) => {
    const count = createElement(
      "span",
      { class: "muted" },
      formatNumber(runs.filter((run) => !value || run.status === value).length),
    );
    return createButton([label, count], { value }, () => {
      status = value;
      renderResults();
    });
  });

  function renderResults() {
    const words = search.value.toLowerCase().split(/\s+/);
    const isMatch = (/** @type {Run} */ run, /** @type {string} */ text) =>
      (!status || run.status === status) && words.every((word) => text.includes(word));
    const shownRuns = runs.filter((run) => isMatch(run, run.searchText));
    const cards = overview.findings.flatMap((finding, index) => {
      const run = getItem(entries, finding.run);
      const text = [run.name, finding.severity, finding.rule, finding.message]
        .join("\n")
        .toLowerCase();
      const options = {
        href: formatAddress({ finding: index + 1 }),
        isDetailOpen: finding.rule === "app-crashed",
      };
      return finding.isListed && isMatch(run, text) ? [createFindingCard(finding, options)] : [];
    });
    for (const button of filters) button.ariaPressed = `${button.value === status}`;
    const grids = createSection("grids", "Sizes and variants", createGrids(shownRuns));
    const findings = createSection("cards", "Findings", cards);
    const runTable = createSection("runs", "Runs", createRunTable(shownRuns));
    const isEmpty = !cards.length && !shownRuns.length;
    setChildren(
      results,
      // A suite without a matrix has its table of runs as the summary.
      grids || runs.length === 1 ? [grids, findings, runTable] : [runTable, findings],
      isEmpty &&
        createElement(
          "p",
          { class: "placeholder" },
          search.value || status ? "Nothing matches." : "No findings.",
        ),
    );
  }
  search.addEventListener("input", renderResults);
  renderResults();

  const durationUs = runs.reduce((sum, run) => sum + (run.durationUs ?? 0), 0);
  const totals = joinParts(
    formatCount(overview.errorCount, "error"),
    formatCount(overview.warningCount, "warning"),
    overview.inconclusiveCount > 0 && `${formatNumber(overview.inconclusiveCount)} inconclusive`,
    runs.length > 0 && formatCount(runs.length, "run"),
    durationUs > 0 && `${formatDuration(durationUs)} of steps`,
  );
  return createElement(
    "main",
    { id: "overview" },
    createElement(
      "header",
      {},
      createBadge(overview.status),
      createElement("h1", { tabindex: -1 }, overview.title),
      createElement("span", { id: "totals", class: "muted end" }, totals),
    ),
    createElement(
      "div",
      { id: "filters" },
      search,
      runs.length > 1 &&
        createElement("div", { class: "group", role: "group", "aria-label": "Status" }, filters),
    ),
    overview.notes.map((note) => createElement("p", { class: "note" }, note)),
    results,
    createSection(
      "logs",
      "Latency of logged frames, slowest first",
      overview.logs.length ? createLatencyCharts(overview.logs) : [],
    ),
    createElement("footer", { class: "muted" }, `frameaudit ${overview.version}`),
  );
}
