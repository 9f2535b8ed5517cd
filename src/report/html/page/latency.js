// The fates and latencies of each logged run.

/** @import { Latency, LogSummary } from "#schema" */
import { createElement, createTable } from "#dom";
import { formatCount, formatDuration, formatNumber } from "#format";

const FIGURES = /** @type {const} */ ([
  ["worstUs", "worst"],
  ["p95Us", "95th percentile"],
  ["medianUs", "median"],
]);
const STAGE_HELP =
  "queue: until the executor has the drawlist · submit: the engine takes it · present: the engine writes it";

/** @param {LogSummary[]} logs The slowest first. All charts share one logarithmic axis. */
export function createLatencyCharts(logs) {
  const getPower = (/** @type {number} */ microseconds) => Math.log10(Math.max(microseconds, 1));
  const latencies = logs.flatMap((log) => log.latencies);
  const low = Math.max(
    0,
    Math.ceil(latencies.reduce((min, each) => Math.min(min, getPower(each.medianUs)), 9)) - 1,
  );
  const high = Math.ceil(
    latencies.reduce((max, each) => Math.max(max, getPower(each.worstUs)), low + 1),
  );
  const getPercent = (/** @type {number} */ microseconds) =>
    `${(100 * Math.max(0, getPower(microseconds) - low)) / (high - low)}%`;
  const ticks = Array.from({ length: high - low + 1 }, (_, index) => 10 ** (low + index));

  const createRow = (
    /** @type {Latency} */ latency,
    /** @type {number} */ index,
    /** @type {Latency[]} */ all,
  ) => [
    all[index - 1]?.route !== latency.route && [
      createElement("b", {}, latency.route),
      createElement("span", { class: "muted" }, ` ${formatCount(latency.frameCount, "frame")}`),
    ],
    latency.stage,
    createElement(
      "div",
      { class: "bar", style: `--decades:${high - low}` },
      FIGURES.map(([key]) =>
        createElement("i", { class: key, style: `width:${getPercent(latency[key])}` }),
      ),
    ),
    ...FIGURES.toReversed().map(([key]) => formatDuration(latency[key])),
  ];
  const createChart = (/** @type {LogSummary} */ log, /** @type {number} */ index) => {
    const axis = createElement(
      "div",
      { class: "axis" },
      ticks.map((tick) =>
        createElement("span", { style: `left:${getPercent(tick)}` }, formatDuration(tick)),
      ),
    );
    const fates = log.fates
      .map(([fate, count]) => `${formatNumber(count)} ${fate.replaceAll("_", " ")}`)
      .join(", ");
    return createElement(
      "details",
      { class: "card log", open: index === 0 },
      createElement(
        "summary",
        {},
        createElement("b", {}, log.name),
        createElement("span", { class: "muted" }, ` ${log.description}: ${fates}`),
      ),
      log.latencies.length > 0 &&
        createTable(
          ["Route", "Stage", axis, "Median", "p95", "Worst"],
          log.latencies.map(createRow),
          { class: "latencies" },
        ),
    );
  };
  const legend = FIGURES.toReversed().flatMap(([key, label]) => [
    createElement("i", { class: `swatch ${key}` }),
    `${label} `,
  ]);
  return [
    createElement("p", { class: "legend muted" }, legend, `· ${STAGE_HELP}`),
    ...logs.map(createChart),
  ];
}
