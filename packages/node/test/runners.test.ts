/** The integration with each runner, on suites that run in a child process. */

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { globSync, mkdtempDisposableSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";

const RUNNERS = [
  { module: "node:test", command: ["--test"], updateFlag: "--test-update-snapshots" },
  {
    module: "vitest",
    command: [resolve("node_modules/vitest/vitest.mjs"), "run"],
    updateFlag: "-u",
  },
];

for (const { module, command, updateFlag } of RUNNERS) {
  function runSuite(cwd: string, source: string, ...flags: string[]) {
    const imports = `import { test } from "${module}"; import { launch } from "frameaudit";`;
    writeFileSync(`${cwd}/ui.test.js`, `${imports}\n${source}`);
    // With the first variable, a child would report to this runner.
    const env = { ...process.env, NODE_TEST_CONTEXT: undefined, NO_COLOR: "1" };
    const result = spawnSync("node", [...command, ...flags], { cwd, env, encoding: "utf8" });
    return { status: result.status, output: result.stdout + result.stderr };
  }

  test(`${module}: each test has its own baselines`, () => {
    using directory = mkdtempDisposableSync("suite-");
    const source = `for (const word of ["one", "two"]) test(word, { timeout: 60000 }, async () => {
      const app = await launch(["cat"]);
      await app.typeText(word);
      await app.snapshot("typed", { timeout: 100 });
    });`;
    assert.equal(runSuite(directory.path, source).status, 1);
    const { status, output } = runSuite(directory.path, source, updateFlag);
    assert.equal(status, 0, output);
    assert.deepEqual(globSync("snapshots/*/*/*", { cwd: directory.path }).sort(), [
      "snapshots/ui.test/one/typed.80x24.txt",
      "snapshots/ui.test/two/typed.80x24.txt",
    ]);
    assert.equal(runSuite(directory.path, source).status, 0);
  });

  test(`${module}: a finding fails the test, and each failure has the screen`, () => {
    using directory = mkdtempDisposableSync("suite-");
    const source = `const launchApp = (word) => launch(["sh", "-c", "echo $0; read x; kill -SEGV $$", word]);
      test("finding", { timeout: 60000 }, async () => {
        await (await launchApp("first")).runSteps("key enter", "sleep 1h");
      });
      test("plain", { timeout: 60000 }, async () => {
        await launchApp("second");
        throw new Error("expected");
      });
      test("timeout", { timeout: 3000 }, async () => {
        await (await launchApp("third")).runSteps("wait absent --timeout 1h");
      });`;
    const { status, output } = runSuite(directory.path, source);
    assert.equal(status, 1);
    const expected = ["error app-crashed", "| first", "| second", "| third"];
    for (const text of [...expected, "/finding\n", "/plain\n", "/timeout\n"]) {
      assert.ok(output.includes(text), `no ${JSON.stringify(text)} in ${output}`);
    }
  });
}
