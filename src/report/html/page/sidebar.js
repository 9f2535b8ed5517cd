// A run's findings, steps and evidence, beside its screen.

/** @import { Address } from "#address" */
/** @import { Child } from "#dom" */
/** @import { Scene } from "#scene" */
/** @import { LoggedFrame, Overview, RunDetail } from "#schema" */
import { formatAddress } from "#address";
import { createElement, createTable, getItem, setChildren, setCurrent } from "#dom";
import { formatCount, formatDuration, joinParts } from "#format";

/**
 * @param {string} title
 * @param {Child} content
 * @param {boolean} open
 */
const createSection = (title, content, open) =>
  content && createElement("details", { open }, createElement("summary", {}, title), content);

/** @param {string} text */
const createText = (text) => text !== "" && createElement("pre", { tabindex: 0 }, text);

/** @param {LoggedFrame} frame */
export function createRecordTable({ frameSeq, description, records }) {
  const rows = records.map(({ line, offsetUs, scope, stage, hash }) => [
    formatDuration(offsetUs),
    [stage, createElement("div", { class: "muted" }, joinParts(scope, hash))],
    `${line}`,
  ]);
  return [
    createElement("p", {}, `frameSeq ${frameSeq}: ${description}`),
    createTable(["Time", "Stage", "Line"], rows, { class: "records" }),
  ];
}

export class Sidebar {
  #records = createElement("div", { id: "records" });
  #recordSection = createElement(
    "details",
    { open: true },
    createElement("summary", {}, "Logged frame"),
    this.#records,
  );
  /** @type {LoggedFrame | undefined} */
  #loggedFrame;

  /**
   * @param {Overview} overview
   * @param {number} runIndex
   * @param {RunDetail} detail
   */
  constructor(overview, runIndex, detail) {
    const createItem = (
      /** @type {Address} */ address,
      /** @type {string} */ kind,
      /** @type {string} */ text,
      /** @type {string} */ note,
    ) =>
      createElement(
        "a",
        {
          class: `item ${kind}`,
          href: formatAddress({ run: runIndex + 1, ...address }),
          title: text,
        },
        createElement("span", {}, text),
        createElement("span", { class: "muted" }, note),
      );
    this.findingIndices = getItem(overview.runs, runIndex).findings;
    this.findings = createElement(
      "nav",
      { id: "findings" },
      this.findingIndices.map((finding, index) => {
        const [{ severity, rule }, { step, shot }] = [
          getItem(overview.findings, finding),
          getItem(detail.evidence, index),
        ];
        const frame = detail.shots[shot ?? -1]?.frame;
        return createItem(
          { finding: finding + 1 },
          severity,
          rule,
          joinParts(step !== null && `step ${step}`, frame !== undefined && `frame ${frame}`),
        );
      }),
    );
    this.steps = createElement(
      "nav",
      { id: "steps" },
      detail.steps.map(({ text, isOk, durationUs, frameCount }, step) =>
        createItem(
          { step },
          isOk ? "" : "fail",
          step ? `${step}  ${text}` : text,
          joinParts(frameCount > 0 && formatCount(frameCount, "frame"), formatDuration(durationUs)),
        ),
      ),
    );
    this.pairs = createElement(
      "nav",
      { id: "pairs" },
      detail.pairs.map(({ title }, index) => createItem({ pair: index + 1 }, "", title, "")),
    );
    this.element = createElement(
      "div",
      { id: "lists" },
      detail.notes.map((note) => createElement("p", { class: "note" }, note)),
      createSection("Findings", this.findingIndices.length > 0 && this.findings, true),
      createSection("Steps", detail.steps.length > 0 && this.steps, true),
      createSection("Beside the other variant", detail.pairs.length > 0 && this.pairs, true),
      createSection("Scenario", createText(detail.scenario), false),
      createSection(
        "Command and environment",
        createText([detail.command, detail.environment].filter(Boolean).join("\n\n")),
        false,
      ),
      this.#recordSection,
    );
  }

  /** @param {Scene} scene */
  update({ address, step, loggedFrame, panes }) {
    setCurrent(this.steps, this.steps.children[step]);
    setCurrent(this.pairs, this.pairs.children[(address.pair ?? 0) - 1]);
    setCurrent(
      this.findings,
      this.findings.children[this.findingIndices.indexOf((address.finding ?? 0) - 1)],
    );
    // Without a screen, the records take its place.
    this.#recordSection.hidden = !loggedFrame || panes.length === 0;
    if (loggedFrame && loggedFrame !== this.#loggedFrame)
      setChildren(this.#records, createRecordTable(loggedFrame));
    this.#loggedFrame = loggedFrame;
  }
}
