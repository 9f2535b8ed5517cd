// The view of one run: it owns the state, and maps keys to changes of it.

/** @import { Address } from "#address" */
/** @import { Scene, Settings } from "#scene" */
/** @import { Overview, RunDetail } from "#schema" */
/** @import { Toggle } from "#toolbar" */
import { replaceAddress } from "#address";
import { CellReader } from "#cells";
import { createBadge, createElement, getItem, setChildren } from "#dom";
import { Filmstrip } from "#filmstrip";
import { createFindingCard } from "#finding";
import { Inspector } from "#inspector";
import { RowPainter } from "#rows";
import { resolveScene } from "#scene";
import { createRecordTable, Sidebar } from "#sidebar";
import { Stage } from "#stage";
import { TOGGLES, Toolbar, ZOOM_STEP } from "#toolbar";

/** Playback cuts longer pauses to this. */
const MAX_PAUSE_MS = 1000;
const [MIN_ZOOM, MAX_ZOOM] = [0.1, 4];
const KEY_HELP = "← → frame · [ ] step · p n finding · Space play · Esc overview";

export class RunView {
  /** @type {Settings} */
  #settings = { marks: true, changed: false, rewritten: false, history: false, zoom: "auto" };
  #banner = createElement("div", { id: "banner" });
  #bannerKey = "";
  #playbackTimer = 0;

  /**
   * @param {Overview} overview
   * @param {number} runIndex
   * @param {RunDetail} detail
   */
  constructor(overview, runIndex, detail) {
    this.overview = overview;
    this.runIndex = runIndex;
    this.run = getItem(overview.runs, runIndex);
    this.reader = new CellReader(detail);
    /** @type {Scene} */
    this.scene = resolveScene({}, this.run, this.reader, this.#settings);
    this.stage = new Stage(
      new RowPainter(this.reader),
      (cell, side) =>
        this.#navigate({
          ...this.scene.address,
          frame: this.scene.shot?.frame,
          cell,
          side: side ? side + 1 : undefined,
        }),
      () => this.#render(),
    );
    this.toolbar = new Toolbar({
      setView: (view) => this.#navigate({ ...this.scene.address, view }),
      toggleSetting: (toggle) => this.#toggleSetting(toggle),
      changeZoom: (factor) => this.#changeZoom(factor),
    });
    this.filmstrip = new Filmstrip(overview, runIndex, this.reader, {
      showShot: (index) => this.#showShot(index),
      togglePlayback: () => this.#togglePlayback(),
    });
    this.sidebar = new Sidebar(overview, runIndex, detail);
    this.inspector = new Inspector(this.reader);
    const header = createElement(
      "header",
      {},
      createElement("a", { href: "#" }, "← Overview"),
      this.run.status && createBadge(this.run.status),
      createElement("h1", { tabindex: -1, title: detail.path }, this.run.name),
      detail.shots.length > 0 && createElement("span", { class: "muted end" }, KEY_HELP),
    );
    this.element = createElement(
      "div",
      { id: "run" },
      header,
      createElement("aside", {}, this.sidebar.element, this.inspector.element),
      createElement(
        "main",
        {},
        this.#banner,
        this.toolbar.element,
        this.stage.element,
        this.filmstrip.element,
      ),
    );
  }

  /** @param {Address} address Without a position in the run, it opens at the first finding. */
  show(address) {
    this.stopPlayback();
    const hasPosition =
      (address.finding ?? address.pair ?? address.step ?? address.frame) !== undefined;
    const first = this.run.findings[0];
    const finding = hasPosition || first === undefined ? address.finding : first + 1;
    this.#render({ ...address, run: this.runIndex + 1, finding });
  }

  stopPlayback() {
    clearTimeout(this.#playbackTimer);
    this.#playbackTimer = 0;
  }

  /** @param {Address} address */
  #render(address = this.scene.address) {
    const scene = resolveScene(address, this.run, this.reader, this.#settings);
    this.scene = scene;
    this.#updateBanner();
    this.stage.update(scene, this.#settings);
    this.toolbar.update(scene, this.#settings, this.stage.scale);
    this.inspector.update(scene);
    this.sidebar.update(scene);
    this.filmstrip.update(scene, this.#playbackTimer !== 0);
  }

  #updateBanner() {
    const { address, evidence, comparison, loggedFrame, panes } = this.scene;
    const key = `${address.finding} ${address.pair}`;
    if (key === this.#bannerKey) return;
    this.#bannerKey = key;
    const finding = evidence && this.overview.findings[(address.finding ?? 0) - 1];
    // A failed step's detail is the screen, which is shown anyway.
    const isDetailOpen = !panes.length || !(comparison || finding?.rule === "step-failed");
    this.#banner.className = panes.length ? "" : "alone";
    setChildren(
      this.#banner,
      finding && createFindingCard(finding, { isDetailOpen }),
      !finding &&
        comparison &&
        createElement(
          "p",
          {},
          `The screens that compare pairs ${comparison.title}. Only a finding marks cells.`,
        ),
      loggedFrame && !panes.length && createRecordTable(loggedFrame),
    );
  }

  /** @param {Address} address */
  #navigate(address) {
    this.stopPlayback();
    const fullAddress = { run: this.runIndex + 1, ...address };
    this.#render(fullAddress);
    replaceAddress(fullAddress);
  }

  /** @param {number} index */
  #showShot(index) {
    const { shots } = this.reader.detail;
    const { address, view } = this.scene;
    const frame = shots[Math.max(0, Math.min(shots.length - 1, index))]?.frame;
    if (frame !== undefined)
      this.#navigate({ frame, cell: address.cell, view: view === "intended" ? view : undefined });
  }

  #togglePlayback() {
    if (this.#playbackTimer) return this.#navigate(this.scene.address);
    const index = this.scene.shotIndex ?? 0;
    this.#playFrom(index + 1 < this.reader.detail.shots.length ? index : 0);
  }

  /** @param {number} index */
  #playFrom(index) {
    this.#showShot(index);
    const [shot, next] = this.reader.detail.shots.slice(index, index + 2);
    if (!shot || !next) return;
    this.#playbackTimer = setTimeout(
      () => this.#playFrom(index + 1),
      Math.min(MAX_PAUSE_MS, (next.timeUs - shot.timeUs) / 1000),
    );
    this.filmstrip.update(this.scene, true);
  }

  /** @param {Toggle} toggle */
  #toggleSetting(toggle) {
    this.#settings[toggle] = !this.#settings[toggle];
    this.#render();
  }

  /** @param {number | "fit"} factor */
  #changeZoom(factor) {
    if (factor === "fit") this.#settings.zoom = this.#settings.zoom === "fit" ? "auto" : "fit";
    else this.#settings.zoom = Math.max(MIN_ZOOM, Math.min(MAX_ZOOM, this.stage.scale * factor));
    this.#render();
  }

  /** @param {number} offset */
  #moveStep(offset) {
    const step = this.scene.step + offset;
    if (this.reader.detail.steps[step]) this.#navigate({ step, cell: this.scene.address.cell });
  }

  /** @param {number} offset */
  #moveFinding(offset) {
    const { findings } = this.run;
    const index = findings.indexOf((this.scene.address.finding ?? 0) - 1);
    const next = findings.at((index < 0 ? Math.min(0, offset) : index + offset) % findings.length);
    if (next !== undefined) this.#navigate({ finding: next + 1 });
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    const { key, target, shiftKey } = event;
    const isOwnKey = (/** @type {string} */ selector) =>
      target instanceof Element && target.matches(selector);
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    if (
      key === " "
        ? isOwnKey("button, summary")
        : key.length > 1 && key !== "Escape" && isOwnKey(".wipe, pre")
    )
      return;
    const [index, distance] = [this.scene.shotIndex ?? -1, shiftKey ? 10 : 1];
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowLeft: () => this.#showShot(index - distance),
      ArrowRight: () => this.#showShot(index + distance),
      Home: () => this.#showShot(0),
      End: () => this.#showShot(Number.POSITIVE_INFINITY),
      " ": () => this.#togglePlayback(),
      "[": () => this.#moveStep(-1),
      "]": () => this.#moveStep(1),
      p: () => this.#moveFinding(-1),
      n: () => this.#moveFinding(1),
      "+": () => this.#changeZoom(ZOOM_STEP),
      "-": () => this.#changeZoom(1 / ZOOM_STEP),
      z: () => this.#changeZoom("fit"),
      Escape: () =>
        isOwnKey(".scroller") ? this.filmstrip.scrubber.focus() : location.assign("#"),
    };
    for (const [toggle, , toggleKey] of TOGGLES)
      actions[toggleKey] = () => this.#toggleSetting(toggle);
    if (!Object.hasOwn(actions, key)) return;
    actions[key]?.();
    event.preventDefault();
  }
}
