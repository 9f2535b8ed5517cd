// Resolves an address to the frame, finding and screens that a run's view shows.

/** @import { Address } from "#address" */
/** @import { CellReader } from "#cells" */
/** @import { Comparison, Evidence, LoggedFrame, Run, RunDetail, Screen, Shot } from "#schema" */
import { getItem } from "#dom";

/** @typedef {[number, number, number, number]} Rectangle */
/**
 * @typedef {object} Settings
 * @property {boolean} marks
 * @property {boolean} changed
 * @property {boolean} rewritten
 * @property {boolean} history
 * @property {"auto" | "fit" | number} zoom
 */
/**
 * One screen or picture. `rows` begins with `historyCount` rows of history.
 * @typedef {Omit<Screen, "marks"> & { historyCount: number, image?: string | null, marks: Record<string, Rectangle[]> }} Pane
 */
/**
 * @typedef {object} Scene
 * @property {Address} address
 * @property {number | null} shotIndex Null before the first frame.
 * @property {Shot | undefined} shot
 * @property {number} step
 * @property {Evidence | undefined} evidence
 * @property {Comparison | undefined} comparison
 * @property {LoggedFrame | undefined} loggedFrame
 * @property {[string, string][]} views The name and label of each view that applies.
 * @property {string} view
 * @property {Pane[]} panes
 */

/**
 * The index of the last shot up to screen frame `frame`.
 * @param {RunDetail} detail
 * @param {number} frame
 */
export const findShot = ({ shots }, frame) =>
  Math.max(
    0,
    shots.findLastIndex((shot) => shot.frame <= frame),
  );

/**
 * @param {Address} address
 * @param {Run} run
 * @param {CellReader} reader
 * @param {Settings} settings
 * @returns {Scene}
 */
export function resolveScene(address, run, reader, settings) {
  const { detail } = reader;
  const evidence = detail.evidence[run.findings.indexOf((address.finding ?? 0) - 1)];
  const pair = detail.pairs[(address.pair ?? 0) - 1];
  const step = address.step ?? evidence?.step;
  let shotIndex = evidence?.shot ?? pair?.sides[1].shot ?? null;
  if (address.frame !== undefined) shotIndex = findShot(detail, address.frame);
  else if (shotIndex === null) {
    const stepShot = detail.steps[step ?? -1]?.shot;
    shotIndex = stepShot === undefined ? detail.lastShot : stepShot;
  }
  const shot = detail.shots[shotIndex ?? -1];
  if (!shot) shotIndex = null;
  const loggedFrame = detail.loggedFrames[evidence?.loggedFrame ?? shot?.loggedFrame ?? -1];
  const comparison = evidence?.comparison ?? pair;

  /** @type {Map<string, [string, () => Pane[]]>} */
  const views = new Map();
  if (comparison) {
    const panes = comparison.sides.map((side) => convertScreen(side, settings));
    views.set("both", ["Both", () => panes]);
    views.set("first", [comparison.sides[0].label, () => panes.slice(0, 1)]);
    views.set("second", [comparison.sides[1].label, () => panes.slice(1)]);
    views.set("slider", ["Slider", () => panes]);
  }
  if (evidence?.picture) {
    const picture = {
      label: "",
      cols: 0,
      rows: [],
      cursor: null,
      shot: null,
      historyCount: 0,
      marks: {},
    };
    views.set("picture", ["Difference", () => [{ ...picture, image: evidence.picture }]]);
  }
  if (shotIndex !== null) {
    const pane = buildShotPane(reader, shotIndex, evidence, settings);
    views.set("frame", ["Frame", () => [pane]]);
    const intended = loggedFrame?.intended;
    if (intended && !comparison) {
      views.set("intended", [
        "Beside intended",
        () => [convertScreen(intended, settings), { ...pane, label: "actual" }],
      ]);
    }
  }
  const view =
    address.view && views.has(address.view) ? address.view : (views.keys().next().value ?? "");
  return {
    address,
    shotIndex,
    shot,
    step: step ?? shot?.step ?? 0,
    evidence,
    comparison,
    loggedFrame,
    views: Array.from(views, ([name, [label]]) => [name, label]),
    view,
    panes: views.get(view)?.[1]() ?? [],
  };
}

/**
 * @param {Screen} screen
 * @param {Settings} settings
 * @returns {Pane}
 */
const convertScreen = (screen, settings) => ({
  ...screen,
  historyCount: 0,
  marks: { found: settings.marks ? screen.marks : [] },
});

/**
 * @param {CellReader} reader
 * @param {number} shotIndex
 * @param {Evidence | undefined} evidence
 * @param {Settings} settings
 * @returns {Pane}
 */
function buildShotPane(reader, shotIndex, evidence, settings) {
  const shot = getItem(reader.detail.shots, shotIndex);
  const history = settings.history ? reader.detail.history.slice(...shot.history) : [];
  return {
    label: "",
    cols: shot.size[0],
    rows: history.concat(reader.collectRows(shotIndex, "rows")),
    historyCount: history.length,
    cursor: shot.cursor,
    shot: shotIndex,
    image: shot.capture,
    marks: {
      rewritten: settings.rewritten ? shot.rewritten : [],
      changed: settings.changed ? shot.changed : [],
      found: settings.marks && evidence ? evidence.cells : [],
    },
  };
}
