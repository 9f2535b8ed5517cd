/** The options and results of the API. */

export interface LaunchOptions {
  /** COLSxROWS. The default is "80x24". */
  size?: string;
  /** Variables to add to those of this process. */
  env?: Record<string, string | undefined>;
  cwd?: string | URL;
  /** The timeout of each step and assertion, in milliseconds. The default is 10,000. */
  timeout?: number;
  /** A terminal profile, such as "tmux". */
  terminal?: string;
  /** Whether the app gets an empty HOME, XDG directories and TMPDIR. The default is true. */
  isolate?: boolean;
  /** Rules whose findings are left out. */
  allow?: readonly string[];
  /** Rules that fail the test, or "warnings" or "inconclusive". */
  deny?: readonly string[];
  /** Other settings, each as a line of a scenario, such as "palette light". */
  settings?: readonly string[];
  /** Whether `snapshot` writes its baseline. The default follows the runner's update flag. */
  update?: boolean;
  /**
   * The context of the test that owns the app. It is found automatically, except in a concurrent
   * Vitest test and in a `beforeEach` of node:test. Null is for an app that outlives the running test.
   */
  context?: object | null;
}

export interface StepOptions {
  /** In milliseconds, in place of the app's. */
  timeout?: number;
}

export interface ClickOptions extends StepOptions {
  button?: "left" | "middle" | "right";
  /** 2 is a double click. */
  count?: number;
}

export interface CaptureOptions {
  /** COL,ROW-COL,ROW, counting from 1. */
  region?: string;
  /** Whether to include the rows that have scrolled off the screen. */
  history?: boolean;
}

/** A colour is "default", a name such as "bright-red", an index to 255, or "#RRGGBB". */
export interface Style {
  fg?: string | number;
  bg?: string | number;
  link?: string;
  bold?: true;
  dim?: true;
  italic?: true;
  underline?: true;
  inverse?: true;
  strike?: true;
  hidden?: true;
  blink?: true;
  overline?: true;
}

/** One fault and its location. */
export interface Finding {
  rule: string;
  severity: "error" | "warning";
  message: string;
  count: number;
  step?: number;
  frame?: number;
  region?: string;
  layer?: string;
  detail?: string;
  more?: string;
}

/** The result of the checks on a whole run. */
export interface Audit {
  passed: boolean;
  findings: Finding[];
  runDirectory: string;
  /** The findings, the last screen and the run directory, as text. */
  summary: string;
}

/** The text of a screen. Rows have no trailing spaces. */
export interface Screen {
  size: string;
  /** Counting from 1. Null if the cursor is hidden. */
  cursor: { column: number; row: number } | null;
  rows: string[];
  /** The rows that have scrolled off the screen, oldest first, if they were requested. */
  history: string[];
  /** The rows of `history` and `rows`, one on each line. */
  text: string;
}

/** What a locator found. */
export interface Match {
  text: string;
  /** COL,ROW-COL,ROW, counting from 1. */
  region: string;
}
