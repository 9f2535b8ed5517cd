/** The jobs as tuistory does them, with the arguments and output of tmux.sh. */

import { setTimeout } from "node:timers/promises";
import { launchTerminal } from "tuistory";

const [job, cols, rows, argument, command, ...args] = process.argv.slice(2);
const screens = [];
let start = performance.now();
const session = await launchTerminal({
  command,
  args,
  cols: Number(cols),
  rows: Number(rows),
  idleDelayMs: 1,
});
if (job === "see") {
  // Faster than `waitForText`, which reads the whole history at each poll.
  const { promise, resolve } = Promise.withResolvers();
  let tail = "";
  const onData = (data) => {
    tail = tail.slice(-argument.length) + data;
    if (tail.includes(argument)) resolve();
  };
  onData(session.getRawOutput());
  session.subscribe(onData);
  await promise;
  session.close();
} else {
  await setTimeout(300);
  start = performance.now();
  for (let index = 0; index < Number(argument); index++) {
    await session.press(["ctrl", "f"]);
    screens.push(await session.text({ immediate: true }));
  }
}
const report = [(performance.now() - start) / 1000, ...screens].join("\f");
process.stdout.write(report, () => process.exit());
