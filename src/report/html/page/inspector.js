// The text, style and origin of the selected cell.

/** @import { CellReader } from "#cells" */
/** @import { Child } from "#dom" */
/** @import { Scene } from "#scene" */
import { formatAddress } from "#address";
import { createElement, getItem, setChildren } from "#dom";

/** @param {string} character */
const formatCodePoint = (character) =>
  `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

/**
 * @param {Scene} scene
 * @param {CellReader} reader
 * @returns {[string, Child | Child[]][]}
 */
function listFacts({ address, panes }, reader) {
  const pane = panes[Math.min((address.side ?? 1) - 1, panes.length - 1)];
  if (!address.cell || !pane) return [];
  const [col, row] = [address.cell[0] - 1, address.cell[1] - 1];
  if (pane.image) return [["pixel", address.cell.join(",")]];
  const id = pane.rows[row + pane.historyCount];
  if (id === undefined || col < 0 || col >= pane.cols)
    return [["cell", `${address.cell.join(",")} is outside this screen`]];
  const { glyphs, styles } = reader.readRow(id);
  const firstCol = glyphs[col] === "" ? col - 1 : col;
  const [glyph, paint] = [getItem(glyphs, firstCol), reader.getPaint(getItem(styles, firstCol))];
  const sample = createElement(
    "span",
    { class: "sample", style: `color:${paint.fg};background:${paint.bg};${paint.css}` },
    glyph,
  );
  const position =
    row < 0
      ? `column ${col + 1} of history row ${row + pane.historyCount + 1}`
      : address.cell.join(",");
  /** @type {[string, Child | Child[]][]} */
  const facts = [
    ["cell", pane.label ? `${position} of ${pane.label}` : position],
    ["text", [sample, ` ${Array.from(glyph, formatCodePoint).join(" ")}`]],
    ["style", paint.description || "default"],
  ];
  if (pane.shot === null || row < 0) return facts;
  const write = reader.findWrite(pane.shot, col, row);
  if (!write) return [...facts, ["bytes", "The app never wrote this cell."]];
  const href = formatAddress({ run: address.run, frame: write.frame, cell: address.cell });
  const stepText = reader.detail.steps[write.step]?.text;
  return [
    ...facts,
    ["frame", createElement("a", { href }, `${write.frame}`)],
    ["step", stepText ? `${write.step} (${stepText})` : `${write.step}`],
    ["bytes", write.bytes],
  ];
}

export class Inspector {
  element = createElement("section", { id: "inspector", "aria-live": "polite" });

  /** @param {CellReader} reader */
  constructor(reader) {
    this.reader = reader;
  }

  /** @param {Scene} scene */
  update(scene) {
    const facts = listFacts(scene, this.reader).flatMap(([name, value]) => [
      createElement("dt", {}, name),
      createElement("dd", { "data-fact": name }, value),
    ]);
    const hint = createElement(
      "p",
      { class: "muted" },
      "Click a cell, or focus the screen and use the arrow keys.",
    );
    setChildren(
      this.element,
      createElement("h2", {}, "Inspector"),
      facts.length ? createElement("dl", {}, facts) : hint,
    );
    this.element.hidden = scene.panes.length === 0;
  }
}
