/** Times a page down in vim at 300x68, until the test has the new screen as text. */

import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { launchTerminal } from "tuistory";
import { spawn } from "zigpty";
import { launch } from "../src/index.ts";

const [COLS, ROWS] = [300, 68];
const VIM_ARGUMENTS = ["-u", "NONE", "-i", "NONE", "-N", "-n", "text"];
// vim keeps one row for its command line, and two rows of the previous page.
const [TEXT_ROW_COUNT, PAGE_ROW_COUNT] = [ROWS - 1, ROWS - 3];
const [ROUND_COUNT, KEYS_PER_ROUND] = [20, 25];
// Far above a redraw. It separates the rounds, and ends each key of the floor.
const QUIET_MS = 30;

interface Sample {
  pressMs: number;
  totalMs: number;
  /** Undefined for the floor, which has no screen. */
  rows?: string[];
}

function formatLine(index: number): string {
  return `${index + 1}${` line ${index + 1}`.repeat((index + 1) % 20)}`;
}

async function timeKey(press: () => Promise<void>, read: () => Promise<string[]>): Promise<Sample> {
  const start = performance.now();
  await press();
  const pressMs = performance.now() - start;
  const rows = await read();
  return { pressMs, totalMs: performance.now() - start, rows };
}

function isWrongRead({ rows }: Sample, keyIndex: number): boolean {
  const isWrongRow = (row: string, index: number) =>
    row.trimEnd() !== formatLine((keyIndex + 1) * PAGE_ROW_COUNT + index);
  return rows?.slice(0, TEXT_ROW_COUNT).some(isWrongRow) ?? false;
}

function getMedian(values: number[]): number {
  return Number(values.toSorted((a, b) => a - b)[values.length >> 1]?.toFixed(2));
}

using directory = mkdtempDisposableSync(join(tmpdir(), "frameaudit-bench-"));
process.chdir(directory.path);
writeFileSync("text", Array.from({ length: 50_000 }, (_, index) => formatLine(index)).join("\n"));

const env = { TERM: "xterm-256color" };
const app = await launch(["vim", ...VIM_ARGUMENTS], { size: `${COLS}x${ROWS}` });
const peer = await launchTerminal({
  command: "vim",
  args: VIM_ARGUMENTS,
  cols: COLS,
  rows: ROWS,
  env,
  idleDelayMs: 1,
});
const pty = spawn("vim", VIM_ARGUMENTS, {
  cols: COLS,
  rows: ROWS,
  env: { ...process.env, ...env },
});
let lastOutputTime = 0;
pty.onData(() => {
  lastOutputTime = performance.now();
});

const contestants: Record<string, () => Promise<Sample>> = {
  frameaudit: () =>
    timeKey(
      () => app.press("ctrl+f"),
      async () => (await app.getScreen()).rows,
    ),
  "tuistory, idleDelayMs: 1": () =>
    timeKey(
      () => peer.press(["ctrl", "f"]),
      async () => (await peer.text({ immediate: true })).split("\n").slice(1),
    ),
  "floor: vim's last byte on a bare PTY": async () => {
    const start = performance.now();
    pty.write("\x06");
    while (lastOutputTime < start || performance.now() - lastOutputTime < QUIET_MS) {
      await setTimeout(QUIET_MS);
    }
    return { pressMs: lastOutputTime - start, totalMs: lastOutputTime - start };
  },
};

await setTimeout(1000);
const samples = new Map(Object.keys(contestants).map((name) => [name, [] as Sample[]]));
for (let round = 0; round < ROUND_COUNT; round++) {
  for (const [name, takeSample] of Object.entries(contestants)) {
    for (let key = 0; key < KEYS_PER_ROUND; key++) samples.get(name)?.push(await takeSample());
    await setTimeout(QUIET_MS);
  }
}
await app.close();
peer.close();
pty.kill();

const results = [...samples].map(([name, taken]) => ({
  name,
  "key, median ms": getMedian(taken.map(({ pressMs }) => pressMs)),
  "key and read, median ms": getMedian(taken.map(({ totalMs }) => totalMs)),
  "wrong reads": `${taken.filter(isWrongRead).length} of ${taken.length}`,
}));
console.table(results);
if (samples.get("frameaudit")?.some(isWrongRead)) process.exitCode = 1;
