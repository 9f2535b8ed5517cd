// The timeline below the screen: a scrubber over all frames, and a tile for each step and finding.

/** @import { Address } from "#address" */
/** @import { CellReader } from "#cells" */
/** @import { Scene } from "#scene" */
/** @import { Overview, Run } from "#schema" */
import { formatAddress } from "#address";
import { createButton, createElement, getItem, setCurrent } from "#dom";
import { formatCount, formatDuration, formatNumber, joinParts } from "#format";

/** A recording with fewer steps gets tiles for evenly spaced frames too. */
const MIN_STEP_COUNT = 2;
const SAMPLE_COUNT = 8;
const THUMBNAIL_SIZE = { width: 112, height: 56 };

/** @typedef {{ address: Address, shot: number | null, step: number, label: string, kind: string }} Tile */

/**
 * @param {Overview} overview
 * @param {Run} run
 * @param {CellReader} reader
 */
function listTiles(overview, run, { detail }) {
  /** @type {Tile[]} */
  const tiles = detail.steps.map(({ shot, text, isOk }, step) => ({
    address: { step },
    shot,
    step,
    label: step ? `${step} ${text}` : text,
    kind: isOk ? "" : "fail",
  }));
  if (tiles.length < MIN_STEP_COUNT) {
    const stride = Math.ceil(detail.shots.length / SAMPLE_COUNT);
    tiles.length = 0;
    detail.shots.forEach(({ frame }, shot) => {
      if ((detail.shots.length - 1 - shot) % stride === 0)
        tiles.push({ address: { frame }, shot, step: 0, label: `frame ${frame}`, kind: "" });
    });
  }
  detail.evidence.forEach(({ shot, step }, index) => {
    const finding = getItem(run.findings, index);
    const { rule, severity } = getItem(overview.findings, finding);
    const ownStep = step ?? detail.shots[shot ?? -1]?.step;
    if (ownStep !== undefined)
      tiles.push({
        address: { finding: finding + 1 },
        shot,
        step: ownStep,
        label: rule,
        kind: severity,
      });
  });
  return tiles.sort((a, b) => a.step - b.step || (a.shot ?? -1) - (b.shot ?? -1));
}

/**
 * Paints each cell as its background, with a bar in the text's colour unless it is blank.
 * @param {CellReader} reader
 * @param {number} shotIndex
 */
function createThumbnail(reader, shotIndex) {
  const { capture, size } = getItem(reader.detail.shots, shotIndex);
  if (capture) return createElement("img", { src: capture, alt: "" });
  const canvas = createElement("canvas", { width: size[0], height: size[1] * 2 });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const image = context.createImageData(canvas.width, canvas.height);
  const pixels = new DataView(image.data.buffer);
  reader.collectRows(shotIndex, "rows").forEach((id, row) => {
    const { glyphs, styles } = reader.readRow(id);
    styles.forEach((style, col) => {
      const { fg, bg } = reader.getPaint(style);
      [bg, glyphs[col] === " " ? bg : fg].forEach((color, half) => {
        pixels.setUint32(
          ((row * 2 + half) * canvas.width + col) * 4,
          Number.parseInt(`${color.slice(1)}ff`, 16),
        );
      });
    });
  });
  context.putImageData(image, 0, 0);
  return canvas;
}

export class Filmstrip {
  #position = createElement("span", { id: "position" });
  #strip = createElement("nav", { id: "filmstrip", "aria-label": "Steps and findings in order" });

  /**
   * @param {Overview} overview
   * @param {number} runIndex
   * @param {CellReader} reader
   * @param {{ showShot: (index: number) => void, togglePlayback: () => void }} actions
   */
  constructor(overview, runIndex, reader, actions) {
    this.detail = reader.detail;
    const { shots } = this.detail;
    this.scrubber = createElement("input", {
      id: "scrubber",
      type: "range",
      min: 0,
      max: shots.length - 1,
      "aria-label": "Screen frame",
    });
    this.scrubber.addEventListener("input", () => actions.showShot(this.scrubber.valueAsNumber));
    this.playButton = createButton(
      "Play",
      { id: "play", title: "Play or pause (Space)" },
      actions.togglePlayback,
    );
    this.tiles = listTiles(overview, getItem(overview.runs, runIndex), reader);
    const observer = new IntersectionObserver((entries) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        observer.unobserve(target);
        target.append(createThumbnail(reader, Number(target.getAttribute("data-shot"))));
      }
    });
    for (const { address, shot, label, kind } of this.tiles) {
      const style = `width:${THUMBNAIL_SIZE.width}px;height:${THUMBNAIL_SIZE.height}px`;
      const thumbnail = createElement("span", { class: "thumbnail", style, "data-shot": shot });
      if (shot !== null) observer.observe(thumbnail);
      const href = formatAddress({ run: runIndex + 1, ...address });
      this.#strip.append(
        createElement(
          "a",
          { class: `tile ${kind}`, href, title: label },
          thumbnail,
          createElement("span", {}, label),
        ),
      );
    }
    const transport = createElement(
      "div",
      { id: "transport" },
      this.playButton,
      this.scrubber,
      this.#position,
    );
    this.element = createElement(
      "div",
      { id: "timeline", hidden: !shots.length },
      transport,
      this.#strip,
    );
  }

  /**
   * @param {Scene} scene
   * @param {boolean} isPlaying
   */
  update({ address, shot, shotIndex, step }, isPlaying) {
    this.playButton.textContent = isPlaying ? "Pause" : "Play";
    this.scrubber.valueAsNumber = shotIndex ?? 0;
    const frame = shot
      ? `Frame ${formatNumber(shot.frame)} of ${formatNumber(this.detail.frameCount)}`
      : "Before the first frame";
    this.scrubber.ariaValueText = frame;
    this.#position.textContent = joinParts(
      frame,
      shot && formatDuration(shot.timeUs),
      shot && !shot.capture && formatCount(shot.byteCount, "byte"),
    );
    const index = this.tiles.findIndex(({ address: own }) =>
      address.finding
        ? own.finding === address.finding
        : own.step === step || (own.frame ?? -1) >= (shot?.frame ?? 0),
    );
    setCurrent(this.#strip, this.#strip.children[index]);
  }
}
