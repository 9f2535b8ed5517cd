// Draws a row as inline text, so that the browser can select and search it.

/** @import { CellReader } from "#cells" */
import { createElement, getItem } from "#dom";

/** The size of a cell in the shapes' path data, and in `style.css`. */
export const [CELL_WIDTH, CELL_HEIGHT] = [9, 18];
export const FONT = '15px "DejaVu Sans Mono", Menlo, Consolas, "Liberation Mono", monospace';

const context = /** @type {CanvasRenderingContext2D} */ (createElement("canvas").getContext("2d"));
context.textRendering = "geometricPrecision";
const sheet = new CSSStyleSheet();
document.adoptedStyleSheets.push(sheet);
/** @type {Map<string, string>} */
const classNames = new Map();

/**
 * The class that applies `declarations`. Spans with one class share their computed style.
 * @param {string} declarations
 */
function getClassName(declarations) {
  let name = classNames.get(declarations);
  if (!name) {
    name = `s${classNames.size}`;
    sheet.insertRule(`.${name}{${declarations}}`, sheet.cssRules.length);
    classNames.set(declarations, name);
  }
  return name;
}

/**
 * The style of most cells, if one has a majority (Boyer and Moore's vote).
 * @param {number[]} styles
 */
function findMajorityStyle(styles) {
  let [candidate, lead] = [0, 0];
  for (const style of styles) {
    if (lead === 0) candidate = style;
    lead += style === candidate ? 1 : -1;
  }
  return candidate;
}

export class RowPainter {
  /** @type {Map<string, string>} */
  #classNames = new Map();

  /** @param {CellReader} reader */
  constructor(reader) {
    this.reader = reader;
  }

  /** @param {number} id */
  createRow(id) {
    const { glyphs, styles } = this.reader.readRow(id);
    const row = document.createElement("div");
    // The printable ASCII characters have one advance, so any run of them shares a span.
    const getKind = (/** @type {string} */ glyph) =>
      glyph.length === 1 && glyph <= "~" ? "x" : glyph;
    let [className, text] = ["", ""];
    const appendSpan = () => {
      if (text)
        Object.assign(row.appendChild(document.createElement("span")), {
          className,
          textContent: text,
        });
    };
    let [lastStyle, lastKind] = [-1, ""];
    glyphs.forEach((glyph, col) => {
      if (glyph === "") return;
      const [style, kind] = [getItem(styles, col), getKind(glyph)];
      if (style !== lastStyle || kind !== lastKind) {
        [lastStyle, lastKind] = [style, kind];
        const next = this.#getGlyphClass(style, kind, glyphs[col + 1] === "" ? 2 : 1);
        if (next !== className) {
          appendSpan();
          [className, text] = [next, ""];
        }
      }
      text += glyph;
    });
    appendSpan();
    // Where a span ends inside a device pixel, the row's own background shows.
    row.style.background = this.reader.getPaint(findMajorityStyle(styles)).bg;
    return row;
  }

  /**
   * @param {number} style
   * @param {string} glyph
   * @param {number} cellCount
   */
  #getGlyphClass(style, glyph, cellCount) {
    const key = `${style} ${cellCount}${glyph}`;
    const cached = this.#classNames.get(key);
    if (cached) return cached;
    const { fg, bg, css, isHidden } = this.reader.getPaint(style);
    const shape = isHidden ? undefined : this.reader.detail.shapes[glyph];
    context.font = `${css.includes("italic") ? "italic " : ""}${css.includes("bold") ? "bold " : ""}${FONT}`;
    const spacing = cellCount * CELL_WIDTH - context.measureText(glyph).width;
    let declarations = `${css}letter-spacing:${spacing.toFixed(3)}px;background-color:${bg};`;
    declarations += `color:${shape || isHidden ? "transparent" : fg};`;
    if (shape) {
      const size = `width="${CELL_WIDTH}" height="${CELL_HEIGHT}"`;
      const path = `<path d="${shape[0]}" fill="${fg}" opacity="${shape[1]}"/>`;
      const svg = `<svg xmlns="http://www.w3.org/2000/svg" ${size}>${path}</svg>`;
      declarations += `background-image:url("data:image/svg+xml,${encodeURIComponent(svg)}")`;
    }
    const className = getClassName(declarations);
    this.#classNames.set(key, className);
    return className;
  }
}
