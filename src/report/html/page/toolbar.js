// The controls above the screen: views, the legend of marks, history and zoom.

/** @import { Scene, Settings } from "#scene" */
import { createButton, createElement, setChildren } from "#dom";
import { formatNumber } from "#format";

/** @typedef {"marks" | "changed" | "rewritten" | "history"} Toggle */
/**
 * @typedef {object} ToolbarActions
 * @property {(view: string) => void} setView
 * @property {(toggle: Toggle) => void} toggleSetting
 * @property {(factor: number | "fit") => void} changeZoom
 */

/** @type {[Toggle, string, string, string][]} Its name, its label, its key and its meaning. */
export const TOGGLES = [
  ["marks", "Finding", "m", "The cells that the finding is about"],
  ["changed", "Changed", "c", "The cells that this frame changed"],
  ["rewritten", "Rewritten", "r", "The cells that this frame wrote without changing them"],
  ["history", "History", "s", "The rows that have scrolled off the screen"],
];
export const ZOOM_STEP = 1.34;

/** @param {number[][]} rectangles */
const countCells = (rectangles) =>
  rectangles.reduce((sum, [, , width = 0, height = 0]) => sum + width * height, 0);

export class Toolbar {
  #views = createElement("div", {
    id: "views",
    class: "group",
    role: "group",
    "aria-label": "View",
  });
  #zoom = createElement("span", { id: "zoom" });
  #viewsKey = "";

  /** @param {ToolbarActions} actions */
  constructor(actions) {
    this.actions = actions;
    this.toggles = TOGGLES.map(([name, label, key, meaning]) => {
      const count = createElement("span", { class: "muted" });
      const content = [
        name !== "history" && createElement("i", { class: `swatch ${name}` }),
        label,
        count,
      ];
      const button = createButton(
        content,
        { id: `toggle-${name}`, title: `${meaning} (${key})` },
        () => actions.toggleSetting(name),
      );
      return { name, button, count };
    });
    this.element = createElement(
      "div",
      { id: "toolbar" },
      this.#views,
      createElement(
        "div",
        { class: "group", role: "group", "aria-label": "Marks" },
        this.toggles.map(({ button }) => button),
      ),
      createElement(
        "div",
        { class: "group end", role: "group", "aria-label": "Zoom" },
        createButton("−", { "aria-label": "Zoom out", title: "Zoom out (-)" }, () =>
          actions.changeZoom(1 / ZOOM_STEP),
        ),
        this.#zoom,
        createButton("+", { "aria-label": "Zoom in", title: "Zoom in (+)" }, () =>
          actions.changeZoom(ZOOM_STEP),
        ),
        createButton("Fit", { title: "Show the whole screen (z)" }, () =>
          actions.changeZoom("fit"),
        ),
      ),
    );
  }

  /**
   * @param {Scene} scene
   * @param {Settings} settings
   * @param {number} scale
   */
  update({ views, view, shot, evidence, comparison, panes }, settings, scale) {
    const viewsKey = JSON.stringify(views);
    if (viewsKey !== this.#viewsKey) {
      this.#viewsKey = viewsKey;
      const buttons = views.map(([name, label]) =>
        createButton(label, { value: name, title: label }, () => this.actions.setView(name)),
      );
      setChildren(this.#views, views.length > 1 && buttons);
    }
    for (const button of this.#views.querySelectorAll("button"))
      button.ariaPressed = `${button.value === view}`;
    const frame = (view === "frame" || view === "intended") && !shot?.capture ? shot : undefined;
    const marks =
      view === "frame" || !comparison
        ? [evidence?.cells ?? []]
        : comparison.sides.map((side) => side.marks);
    const counts = {
      marks: Math.max(...marks.map(countCells)) || undefined,
      changed: frame && countCells(frame.changed),
      rewritten: frame && countCells(frame.rewritten),
      history: (frame && frame.history[1] - frame.history[0]) || undefined,
    };
    for (const { name, button, count } of this.toggles) {
      button.hidden = counts[name] === undefined;
      button.ariaPressed = `${settings[name]}`;
      count.textContent = formatNumber(counts[name] ?? 0);
    }
    this.element.hidden = panes.length === 0;
    this.#zoom.textContent = `${Math.round(scale * 100)}%`;
  }
}
