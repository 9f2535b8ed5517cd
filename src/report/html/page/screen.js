// One screen or picture in a scrolling box, with marks over it.

/** @import { RowPainter } from "#rows" */
/** @import { Pane, Rectangle } from "#scene" */
import { createElement } from "#dom";
import { CELL_HEIGHT, CELL_WIDTH, FONT } from "#rows";

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

/**
 * @param {Pane} pane
 * @returns {Rectangle[]}
 */
function getCursorRectangles({ cursor }) {
  if (!cursor) return [];
  const [col, row, shape] = cursor;
  if (shape === "bar") return [[col, row, 0.2, 1]];
  return [shape === "underline" ? [col, row + 0.88, 1, 0.12] : [col, row, 1, 1]];
}

export class ScreenView {
  #rows = createElement("div", { class: "rows", style: `font:${FONT}` });
  #image = createElement("img", { alt: "The window" });
  #overlay = document.createElementNS(SVG_NAMESPACE, "svg");
  #content = createElement("div", { class: "content" }, this.#rows, this.#image, this.#overlay);
  #caption = createElement("figcaption");
  /** @type {number[]} */
  #shownIds = [];
  /** @type {Pane | undefined} */
  #pane;
  #scale = 1;
  /** Has the scaled size, which a transform alone does not give the layout. */
  sizer = createElement("div", { class: "sizer" }, this.#content);
  scroller = createElement(
    "div",
    {
      class: "scroller",
      tabindex: 0,
      role: "group",
      "aria-label": "Screen. The arrow keys select a cell",
    },
    this.sizer,
  );
  element = createElement("figure", { class: "screen" }, this.#caption, this.scroller);

  /**
   * @param {RowPainter} painter
   * @param {() => void} onImageLoad
   */
  constructor(painter, onImageLoad) {
    this.painter = painter;
    this.#image.addEventListener("load", onImageLoad);
    this.#overlay.setAttribute("preserveAspectRatio", "none");
  }

  /** @returns {[number, number]} In cells, or for a picture in pixels. */
  get gridSize() {
    const pane = this.#pane;
    return pane && !pane.image
      ? [pane.cols, pane.rows.length]
      : [this.#image.naturalWidth, this.#image.naturalHeight];
  }

  /** @returns {[number, number]} In CSS pixels, before zoom. */
  get naturalSize() {
    const [cols, rows] = this.gridSize;
    return this.#pane?.image ? [cols, rows] : [cols * CELL_WIDTH, rows * CELL_HEIGHT];
  }

  /**
   * Replaces only the rows that differ from those shown.
   * @param {Pane} pane
   * @param {[number, number] | undefined} cell The selected one, counting from 1.
   */
  show(pane, cell) {
    this.#pane = pane;
    this.#caption.textContent = pane.label;
    this.#image.hidden = !pane.image;
    if (pane.image && this.#image.src !== pane.image) this.#image.src = pane.image;
    const shown = Array.from(this.#rows.children);
    pane.rows.forEach((id, row) => {
      if (id === this.#shownIds[row]) return;
      const [old, created] = [shown[row], this.painter.createRow(id)];
      if (old) old.replaceWith(created);
      else this.#rows.append(created);
    });
    for (const extra of shown.slice(pane.rows.length)) extra.remove();
    this.#shownIds = pane.rows;
    this.#rows.classList.toggle("long", pane.historyCount > 0);

    /** @type {Record<string, Rectangle[]>} */
    const layers = {
      ...pane.marks,
      cursor: getCursorRectangles(pane),
      edge: pane.historyCount ? [[0, 0, pane.cols, 0]] : [],
      selected: cell ? [[cell[0] - 1, cell[1] - 1, 1, 1]] : [],
    };
    const paths = Object.entries(layers)
      .filter(([, rectangles]) => rectangles.length > 0)
      .map(([kind, rectangles]) => {
        const path = document.createElementNS(SVG_NAMESPACE, "path");
        path.setAttribute("class", kind);
        path.setAttribute(
          "d",
          rectangles
            .map(([x, y, width, height]) => `M${x} ${y}h${width}v${height}h${-width}z`)
            .join(""),
        );
        return path;
      });
    this.#overlay.replaceChildren(...paths);
    this.#overlay.setAttribute("viewBox", `0 ${-pane.historyCount} ${this.gridSize.join(" ")}`);
  }

  /** @param {number} scale */
  setScale(scale) {
    const [width, height] = this.naturalSize;
    this.#scale = scale;
    Object.assign(this.#content.style, { width: `${width}px`, height: `${height}px`, scale });
    Object.assign(this.sizer.style, { width: `${width * scale}px`, height: `${height * scale}px` });
  }

  /**
   * @param {MouseEvent} event
   * @returns {[number, number]} The cell under the pointer, counting from 1.
   */
  getCellAt({ clientX, clientY }) {
    const { left, top, width, height } = this.sizer.getBoundingClientRect();
    const [cols, rows] = this.gridSize;
    const row = Math.floor(((clientY - top) / height) * rows) - (this.#pane?.historyCount ?? 0);
    return this.clampCell([Math.floor(((clientX - left) / width) * cols) + 1, row + 1]);
  }

  /**
   * @param {[number, number]} cell
   * @returns {[number, number]}
   */
  clampCell([col, row]) {
    const [[cols, rows], historyCount] = [this.gridSize, this.#pane?.historyCount ?? 0];
    return [
      Math.max(1, Math.min(cols, col)),
      Math.max(1 - historyCount, Math.min(rows - historyCount, row)),
    ];
  }

  /**
   * Scrolls to a cell that is out of view. `col` and `row` count from 0.
   * @param {number} col
   * @param {number} row
   */
  revealCell(col, row) {
    const [width, height] = this.#pane?.image ? [1, 1] : [CELL_WIDTH, CELL_HEIGHT];
    const [x, y] = [
      col * width * this.#scale,
      (row + (this.#pane?.historyCount ?? 0)) * height * this.#scale,
    ];
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.scroller;
    if (x < scrollLeft || x + width * this.#scale > scrollLeft + clientWidth)
      this.scroller.scrollLeft = x - clientWidth / 4;
    if (y < scrollTop || y + height * this.#scale > scrollTop + clientHeight)
      this.scroller.scrollTop = y - clientHeight / 2;
  }
}
