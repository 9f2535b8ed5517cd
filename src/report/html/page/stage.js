// Lays out one screen or two, with a shared zoom and scroll position.

/** @import { RowPainter } from "#rows" */
/** @import { Scene, Settings } from "#scene" */
import { createElement, getItem } from "#dom";
import { CELL_HEIGHT } from "#rows";
import { ScreenView } from "#screen";

/** Below this, text cannot be read, so the automatic zoom scrolls instead. */
const MIN_AUTO_SCALE = 0.61;
const MAX_AUTO_SCALE = 1.5;
/** Room for a caption, the gap between two screens and a scrollbar. */
const [MARGIN_WIDTH, MARGIN_HEIGHT] = [20, 36];
/** @type {Record<string, [number, number]>} */
const CELL_MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Stage {
  #slider = createElement("input", {
    type: "range",
    class: "wipe",
    min: 0,
    max: 100,
    value: 50,
    "aria-label": "Border between the two screens",
  });
  #placeholder = createElement("p", { class: "placeholder" });
  #size = { width: 0, height: 0 };
  /** @type {[Scene, Settings] | undefined} */
  #shown;
  #revealedKey = "";
  element = createElement("div", { id: "stage" });
  scale = 1;

  /**
   * @param {RowPainter} painter
   * @param {(cell: [number, number], side: number) => void} onSelect
   * @param {() => void} onResize
   */
  constructor(painter, onSelect, onResize) {
    this.views = [new ScreenView(painter, onResize), new ScreenView(painter, onResize)];
    this.element.append(this.#slider, ...this.views.map((view) => view.element), this.#placeholder);
    this.views.forEach((view, side) => {
      const other = getItem(this.views, 1 - side).scroller;
      view.scroller.addEventListener("scroll", () => {
        // The smaller of two screens must not pull the larger one back to its own end.
        const [left, top] = [other.scrollLeft, other.scrollTop];
        const { scrollLeft, scrollTop, scrollWidth, scrollHeight, clientWidth, clientHeight } =
          view.scroller;
        if (Math.abs(Math.min(left, scrollWidth - clientWidth) - scrollLeft) >= 1)
          other.scrollLeft = scrollLeft;
        if (Math.abs(Math.min(top, scrollHeight - clientHeight) - scrollTop) >= 1)
          other.scrollTop = scrollTop;
      });
      view.sizer.addEventListener("click", (event) => {
        if (getSelection()?.isCollapsed) onSelect(view.getCellAt(event), side);
      });
      view.scroller.addEventListener("keydown", (event) => {
        const [move, cell] = [CELL_MOVES[event.key], this.#shown?.[0].address.cell];
        if (!move || event.altKey) return;
        const distance = event.shiftKey ? 10 : 1;
        onSelect(
          view.clampCell(
            cell ? [cell[0] + move[0] * distance, cell[1] + move[1] * distance] : [1, 1],
          ),
          side,
        );
        event.preventDefault();
      });
    });
    this.#slider.addEventListener("input", () =>
      this.element.style.setProperty("--wipe", `${this.#slider.value}%`),
    );
    new ResizeObserver(([entry]) => {
      this.#size = entry?.contentRect ?? this.#size;
      this.#revealedKey = "";
      onResize();
    }).observe(this.element);
  }

  /**
   * @param {Scene} scene
   * @param {Settings} settings
   */
  update(scene, settings) {
    this.#shown = [scene, settings];
    const { panes, view, address } = scene;
    this.#placeholder.textContent =
      panes.length || scene.evidence ? "" : "There is no screen frame to show here.";
    this.#slider.hidden = view !== "slider";
    this.views.forEach((screenView, side) => {
      const pane = panes[side];
      screenView.element.hidden = !pane;
      if (pane) screenView.show(pane, address.cell);
    });
    const views = this.views.slice(0, panes.length);
    if (!views.length) return;
    this.#arrangeViews(views, scene, settings);

    const key = JSON.stringify([
      address.finding,
      address.pair,
      address.cell,
      view,
      settings.history,
      this.scale,
      views[0]?.gridSize,
    ]);
    if (key === this.#revealedKey) return;
    this.#revealedKey = key;
    const mark = panes.flatMap((pane) => pane.marks.found?.slice(0, 1) ?? [])[0];
    const [col, row] = address.cell?.map((number) => number - 1) ?? mark ?? [0, 0];
    for (const screenView of views) screenView.revealCell(col ?? 0, row ?? 0);
  }

  /**
   * @param {ScreenView[]} views
   * @param {Scene} scene
   * @param {Settings} settings
   */
  #arrangeViews(views, { view, panes }, { zoom }) {
    const width = Math.max(...views.map((each) => each.naturalSize[0]));
    const historyHeight = Math.max(...panes.map((pane) => pane.historyCount)) * CELL_HEIGHT;
    const height = Math.max(...views.map((each) => each.naturalSize[1])) - historyHeight;
    const getFit = (/** @type {number} */ columnCount, /** @type {number} */ rowCount) =>
      Math.min(
        (this.#size.width / columnCount - MARGIN_WIDTH) / width,
        (this.#size.height / rowCount - MARGIN_HEIGHT) / height,
      );
    const count = view === "slider" ? 1 : views.length;
    const isStacked = getFit(1, count) > getFit(count, 1);
    this.element.className = view === "slider" ? "slider" : isStacked ? "stacked" : "";
    const fit = Math.min(MAX_AUTO_SCALE, isStacked ? getFit(1, count) : getFit(count, 1));
    const minScale = zoom === "auto" && !panes[0]?.image ? MIN_AUTO_SCALE : 0;
    const scale = typeof zoom === "number" ? zoom : Math.max(minScale, fit);
    // Rows of whole device pixels have no seams between them.
    const rowPixels = CELL_HEIGHT * devicePixelRatio;
    this.scale = Math.max(1, Math.floor(scale * rowPixels + 0.05)) / rowPixels || 1;
    for (const each of views) each.setScale(this.scale);
    this.element.style.setProperty("--width", `${width * this.scale}px`);
  }
}
