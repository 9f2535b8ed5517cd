// Reads rows, screens and writes out of a run's data.

/** @import { RunDetail } from "#schema" */
import { getItem } from "#dom";

/**
 * The right half of a wide character has the glyph "".
 * @typedef {{ glyphs: string[], styles: number[] }} Row
 */

const MAX_CACHED_ROWS = 8192;

export class CellReader {
  /** @type {Map<number, Row>} */
  #rows = new Map();

  /** @param {RunDetail} detail */
  constructor(detail) {
    this.detail = detail;
  }

  /**
   * @param {number} id
   * @returns {Row}
   */
  readRow(id) {
    const cached = this.#rows.get(id);
    if (cached) return cached;
    const [baseId, pieces] = getItem(this.detail.rows, id);
    const base = baseId === null ? { glyphs: [], styles: [] } : this.readRow(baseId);
    /** @type {Row} */
    const row = { glyphs: base.glyphs.slice(), styles: base.styles.slice() };
    for (let [col, style, text, width, glyphCount] of pieces) {
      for (const glyph of glyphCount === 1 ? [text] : text) {
        for (let half = 0; half < width; half++, col++) {
          row.glyphs[col] = half ? "" : glyph;
          row.styles[col] = glyph === " " ? this.getPaint(style).onBlank : style;
        }
      }
    }
    if (this.#rows.size >= MAX_CACHED_ROWS) this.#rows.clear();
    this.#rows.set(id, row);
    return row;
  }

  /** @param {number} style */
  getPaint(style) {
    return getItem(this.detail.styles, style);
  }

  /**
   * A shot lists only its new rows, so the others come from the shots before it.
   * @param {number} shotIndex
   * @param {"rows" | "writeRows"} key
   */
  collectRows(shotIndex, key) {
    const { size, capture } = getItem(this.detail.shots, shotIndex);
    /** @type {number[]} */
    const ids = new Array(capture ? 0 : size[1]).fill(-1);
    for (
      let index = shotIndex, missingCount = ids.length;
      missingCount > 0 && index >= 0;
      index--
    ) {
      for (const [row, id] of getItem(this.detail.shots, index)[key]) {
        if (ids[row] !== -1) continue;
        ids[row] = id;
        missingCount--;
      }
    }
    return ids;
  }

  /**
   * The write that last touched a cell, if the app ever wrote it. `col` and `row` count from 0.
   * @param {number} shotIndex
   * @param {number} col
   * @param {number} row
   */
  findWrite(shotIndex, col, row) {
    const spans = this.detail.writeRows[this.collectRows(shotIndex, "writeRows")[row] ?? -1];
    const write = this.detail.writes[spans?.find(([end]) => col < end)?.[1] ?? -1];
    return write?.frame ? write : undefined;
  }
}
