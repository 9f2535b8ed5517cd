/** A running app. */

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Connection, PROTOCOL_VERSION } from "./connection.ts";
import { AuditError, StepError } from "./errors.ts";
import { Locator, Scope } from "./locator.ts";
import { findTest, type Test } from "./runner.ts";
import { formatDuration, formatLiteral, formatOptions, formatPattern, type Text } from "./steps.ts";
import type {
  Audit,
  CaptureOptions,
  ClickOptions,
  Finding,
  LaunchOptions,
  Match,
  Screen,
  StepOptions,
} from "./types.ts";

const SESSION = "app";
// A step throws these itself. If the test expected that, they must not fail it again at the end.
const STEP_RULES = ["step-failed", "snapshot-mismatch", "snapshot-missing"];

/** The number of apps that each running test has launched. */
const launchCounts = new Map<string, number>();
const printedWarnings = new Set<string>();

interface Reply {
  findings: Finding[];
  failure?: string;
  path: string;
}

/**
 * Launches an app in a private terminal, and waits until it has started. `command` is the program
 * and its arguments; no shell is involved. In a test, the app is closed when the test ends.
 */
export async function launch(
  command: readonly (string | URL)[],
  options: LaunchOptions = {},
): Promise<App> {
  if (!Array.isArray(command)) {
    throw new TypeError("`command` must be an array of the program and its arguments");
  }
  const {
    size,
    env,
    cwd,
    timeout,
    terminal,
    isolate = true,
    allow = [],
    deny = [],
    settings = [],
    update,
    context,
    ...unknown
  } = options;
  if (Object.keys(unknown).length > 0) {
    throw new TypeError(`unknown options of \`launch\`: ${Object.keys(unknown).join(", ")}`);
  }
  const test = await findTest(context);
  const params = {
    session: SESSION,
    command: command.map(formatPath),
    size,
    env,
    cwd: cwd && formatPath(cwd),
    settings: [
      isolate ? "isolate" : "",
      timeout === undefined ? "" : `timeout ${formatDuration(timeout)}`,
      terminal ? `terminal ${terminal}` : "",
      ...allow.map((rule) => `allow ${rule}`),
      ...deny.map((rule) => `deny ${rule}`),
      ...settings,
    ],
    update: update ?? (test?.update || !["", "0"].includes(process.env.FRAMEAUDIT_UPDATE ?? "")),
    test: test && buildTestId(test),
  };
  const connection = new Connection();
  let app: App | undefined;
  // Registered first, since the test may time out while the app starts.
  test?.onFinished(async (error) => (app ? await app.finishTest(error) : connection.close()));
  try {
    await connection.call("initialize", { protocol: PROTOCOL_VERSION });
    app = new App(connection, await connection.call<Reply>("session.start", params), test);
    return app;
  } catch (error) {
    connection.close();
    throw error;
  }
}

function formatPath(path: string | URL): string {
  return typeof path === "string" ? path : fileURLToPath(path);
}

/** Each further app of a test has its own baselines too. */
function buildTestId(test: Test): { file: string; name: string } {
  const key = `${test.file}\n${test.name}`;
  const count = (launchCounts.get(key) ?? 0) + 1;
  launchCounts.set(key, count);
  test.onFinished(async () => void launchCounts.delete(key));
  return { file: test.file, name: count > 1 ? `${test.name} app ${count}` : test.name };
}

/**
 * An app that is recorded and checked until it is closed. Each input resolves when the app has
 * finished drawing. Columns and rows count from 1.
 */
export class App extends Scope implements AsyncDisposable {
  /** What `frameaudit show`, `replay` and `audit` open. */
  readonly runDirectory: string;
  readonly #connection: Connection;
  readonly #findings: Finding[];
  readonly #test: Test | undefined;
  #audit: Promise<Audit> | undefined;
  #isAuditReported = false;
  #hasLastStepFailed = false;

  /** @internal */
  constructor(connection: Connection, { path, findings }: Reply, test: Test | undefined) {
    super();
    this.#connection = connection;
    this.runDirectory = path;
    this.#findings = findings;
    this.#test = test;
  }

  /** Presses each key, such as "j", "enter" or "ctrl+c". */
  async press(...keys: string[]): Promise<void> {
    await this.runSteps(...keys.map((key) => ["key", key]));
  }

  /** Types `text` one key at a time. */
  async typeText(text: string): Promise<void> {
    await this.runSteps(["type", ...formatLiteral(text)]);
  }

  /** Sends `text` in one piece, bracketed if the app has asked for that. */
  async paste(text: string): Promise<void> {
    await this.runSteps(["paste", ...formatLiteral(text)]);
  }

  async click(column: number, row: number, options: ClickOptions = {}): Promise<void> {
    await this.runSteps(["click", `${column},${row}`, ...formatOptions(options)]);
  }

  /** Turns the mouse wheel in the middle of the screen. */
  async scroll(direction: "up" | "down" | "left" | "right", count = 1): Promise<void> {
    await this.runSteps(["scroll", direction, String(count)]);
  }

  /** `size` is COLSxROWS. */
  async resize(size: string): Promise<void> {
    await this.runSteps(["resize", size]);
  }

  /** Presses the key that changes the theme, and checks that the whole screen follows. */
  async switchTheme(key: string): Promise<void> {
    await this.runSteps(["theme", key]);
  }

  async waitForExit(code = 0, options: StepOptions = {}): Promise<void> {
    await this.runSteps(["exit", String(code), ...formatOptions(options)]);
  }

  /** Makes later snapshots ignore a region COL,ROW-COL,ROW, or the matches of a pattern. */
  async mask(cells: Text): Promise<void> {
    const words =
      typeof cells === "string" ? [cells] : ["--regex", ...formatLiteral(formatPattern(cells))];
    await this.runSteps(["mask", ...words]);
  }

  /** Compares text, styles and cursor with this test's baseline `name`, until the timeout. */
  async snapshot(name: string, options: CaptureOptions & StepOptions = {}): Promise<void> {
    await this.runSteps(["snapshot", ...formatOptions(options), ...formatLiteral(name)]);
  }

  /** Writes the screen as .txt, .ansi, .json, .png or .svg. */
  async screenshot(path: string | URL, options: CaptureOptions = {}): Promise<void> {
    await this.runSteps(["screenshot", ...formatOptions(options), resolve(formatPath(path))]);
  }

  /** Does any steps. Each is a line of a scenario, or an array of its words. */
  async runSteps(...steps: (string | readonly string[])[]): Promise<void> {
    const params = { steps, screen: "none", findings: false };
    const { findings, failure } = await this.#call<Reply>("session.do", params);
    this.#findings.push(...findings);
    this.#hasLastStepFailed = failure !== undefined;
    if (failure) throw new StepError(failure, findings);
  }

  /** The screen once the app has settled, or the last screen of an app that has ended. */
  async getScreen(options: { history?: boolean } = {}): Promise<Screen> {
    type Rows = { size: string; cursor: string | null; rows: string[]; history?: string[] };
    const { size, cursor, rows, history = [] } = await this.#call<Rows>("session.screen", options);
    const [column, row] = cursor?.split(",").map(Number) ?? [];
    const text = [...history, ...rows].join("\n");
    return { size, cursor: column && row ? { column, row } : null, rows, history, text };
  }

  /** What the checks have found so far. Some faults show only when the app is closed. */
  async getFindings(): Promise<Finding[]> {
    if (this.#audit) return (await this.#audit).findings;
    const { findings } = await this.#call<Reply>("session.do", { steps: [], screen: "none" });
    this.#findings.push(...findings);
    return [...this.#findings];
  }

  /** Ends the app and audits its run. Unless `check` is false, an error finding rejects. */
  async close({ check = true }: { check?: boolean } = {}): Promise<Audit> {
    const isFirstReport = !this.#isAuditReported;
    this.#isAuditReported = true;
    const audit = await this.#stop(false);
    if (check && isFirstReport && !audit.passed) throw new AuditError(audit);
    return audit;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    // An error from here would hide the step's behind a SuppressedError. If the test has caught
    // that one, `finishTest` reports the audit.
    if (this.#hasLastStepFailed && this.#test) await this.#stop(true);
    else await this.close();
  }

  /** @internal */
  async finishTest(error: { message?: string } | undefined): Promise<void> {
    if (!error) {
      if (!this.#isAuditReported) await this.close();
      return;
    }
    // They are those of a test that has timed out.
    if (!this.#audit) this.#connection.abandonRequests();
    const directoryLine = `run directory: ${this.runDirectory}\n`;
    const summary = await this.#stop(true).then(
      (audit) => audit.summary,
      () => directoryLine,
    );
    if (!error.message?.includes(directoryLine)) this.#test?.annotateFailure(summary);
  }

  /** @internal */
  extend(words: string[]): Locator {
    const driver = {
      runStep: (step: string[]) => this.runSteps(step),
      locate: (locator: string[]) => this.#call<Match[]>("session.locate", { locator }),
    };
    return new Locator(driver, words);
  }

  #stop(hasFailed: boolean): Promise<Audit> {
    const allow = STEP_RULES.filter((rule) => this.#findings.some((found) => found.rule === rule));
    this.#audit ??= this.#call<Audit>("session.stop", { allow, discard_baselines: hasFailed })
      .then(({ passed, findings, summary }) => {
        findings.forEach(printWarningOnce);
        return { passed, findings, summary, runDirectory: this.runDirectory };
      })
      .finally(() => this.#connection.close());
    return this.#audit;
  }

  #call<Result>(method: string, params: object): Promise<Result> {
    return this.#connection.call(method, { session: SESSION, ...params });
  }
}

function printWarningOnce({ severity, rule, message }: Finding): void {
  const line = `frameaudit: warning ${rule}: ${message}`;
  if (severity === "warning" && !printedWarnings.has(line)) {
    printedWarnings.add(line);
    console.warn(line);
  }
}
