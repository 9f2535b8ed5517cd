// Generated from ../schema.rs by its test.

export type Overview = { version: string, title: string, status: string, errorCount: number, warningCount: number, inconclusiveCount: number, notes: Array<string>, 
/**
 * The report's findings in its order, then those that it folded into them.
 */
findings: Array<Finding>, runs: Array<Run>, 
/**
 * The slowest first.
 */
logs: Array<LogSummary>, };

export type Finding = { 
/**
 * `error`, `warning` or `inconclusive`.
 */
severity: string, rule: string, message: string, count: number, location: string, layer: string | null, detail: string | null, 
/**
 * The text of a scenario that reproduces it.
 */
reproducer: string | null, 
/**
 * Whether the report lists it, or has folded it into another.
 */
isListed: boolean, run: number, };

export type Run = { name: string, scenario: string, variant: string, size: string, 
/**
 * Null for a log or for two compared files, which are no run.
 */
status: string | null, durationUs: number | null, stepCount: number, 
/**
 * Indices into `Overview.findings`.
 */
findings: Array<number>, };

export type LogSummary = { name: string, description: string, fates: Array<[string, number]>, latencies: Array<Latency>, };

export type Latency = { route: string, frameCount: number, stage: string, medianUs: number, p95Us: number, worstUs: number, };

export type RunDetail = { path: string, command: string, environment: string, scenario: string, notes: Array<string>, steps: Array<Step>, frameCount: number, 
/**
 * The frames that the page has.
 */
shots: Array<Shot>, 
/**
 * The index of the shot with the app's last screen.
 */
lastShot: number, 
/**
 * One for each of `Run.findings`.
 */
evidence: Array<Evidence>, 
/**
 * This run beside another variant, at the moments that `compare` pairs.
 */
pairs: Array<Comparison>, loggedFrames: Array<LoggedFrame>, writes: Array<Write>, 
/**
 * For a row, the end column and the index in `writes` of each span.
 */
writeRows: Array<Array<[number, number]>>, 
/**
 * Indices into `rows`, of which each shot has a range.
 */
history: Array<number>, 
/**
 * The row that it patches, and its pieces: column, style, text, glyph width, glyph count.
 */
rows: Array<[number | null, Array<[number, number, string, number, number]>]>, styles: Array<Paint>, 
/**
 * SVG path data and opacity, for the characters that fonts do not join without gaps.
 */
shapes: { [key in string]: [string, number] }, };

export type Step = { text: string, isOk: boolean, durationUs: number | null, frameCount: number, byteCount: number, 
/**
 * The last shot up to its end.
 */
shot: number | null, };

export type Shot = { frame: number, timeUs: number, step: number, byteCount: number, size: [number, number], cursor: [number, number, string] | null, 
/**
 * The rows that differ from the shot before, each with its index in `RunDetail.rows`.
 */
rows: Array<[number, number]>, 
/**
 * Likewise, with indices into `RunDetail.writeRows`.
 */
writeRows: Array<[number, number]>, history: [number, number], changed: Array<[number, number, number, number]>, rewritten: Array<[number, number, number, number]>, 
/**
 * A window's PNG, as a data URL.
 */
capture: string | null, loggedFrame: number | null, };

export type Write = { frame: number, step: number, bytes: string, };

export type Evidence = { step: number | null, shot: number | null, cells: Array<[number, number, number, number]>, comparison: Comparison | null, 
/**
 * A PNG of a pixel difference, as a data URL.
 */
picture: string | null, loggedFrame: number | null, };

export type Comparison = { title: string, sides: [Screen, Screen], };

export type Screen = { label: string, cols: number, 
/**
 * Indices into `RunDetail.rows`.
 */
rows: Array<number>, cursor: [number, number, string] | null, marks: Array<[number, number, number, number]>, 
/**
 * The shot that shows the same cells, if the run has one.
 */
shot: number | null, };

export type LoggedFrame = { frameSeq: number, description: string, records: Array<LogRecord>, intended: Screen | null, };

export type LogRecord = { line: number, 
/**
 * Since the frame's first record.
 */
offsetUs: number | null, scope: string, stage: string, hash: string | null, };

export type Paint = { fg: string, bg: string, 
/**
 * CSS declarations for the font and the lines.
 */
css: string, isHidden: boolean, 
/**
 * As `show --cell` prints it.
 */
description: string, 
/**
 * The index of the style that a space in this one has.
 */
onBlank: number, };
