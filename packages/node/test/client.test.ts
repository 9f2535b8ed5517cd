/** The client, on shell scripts. */

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createReadStream, mkdtempDisposableSync } from "node:fs";
import { test } from "node:test";
import { AuditError, expect, launch, StepError } from "frameaudit";

test("text needs no quoting, and calls keep their order", async () => {
  for (const text of ['it\'s "a" \\d #1 $HOME', "--gone", "--", "日本 é"]) {
    await using app = await launch(["cat"]);
    await Promise.all([...text].map((character) => app.typeText(character)));
    await expect(app.getByText(text)).toHaveCount(1);
    assert.equal((await app.getScreen()).rows[0], text);
  }
});

test("locators select by pattern, region and index, also in the history", async () => {
  const script = String.raw`printf '\033]2;Stock\007a/1 a/22\n'; seq 23; exec cat`;
  const app = await launch(["sh", "-c", script]);
  const items = app.getByText(/A\/\d+/i, { history: true });
  await expect(items).toHaveCount(2);
  assert.deepEqual(await items.last().getMatches(), [{ text: "a/22", region: "5,1-8,1" }]);
  assert.equal(await app.getByRegion("1,1-5,2").getText(), "1\n2");
  await expect(app).toHaveTitle("Stock");
  const { history, cursor } = await app.getScreen({ history: true });
  assert.deepEqual([history, cursor], [["a/1 a/22"], { column: 1, row: 24 }]);
});

test("a failed assertion shows the screen, and the app stays usable", async () => {
  await using app = await launch(["sh", "-c", "echo ready; exec cat"]);
  await assert.rejects(expect(app.getByText("absent")).toBeVisible({ timeout: 10 }), (error) => {
    assert.ok(error instanceof StepError && error.message.includes(app.runDirectory));
    assert.match(error.message, /\| ready/);
    return true;
  });
  await app.press("a");
});

test("closing rejects on an error finding", async () => {
  const app = await launch(["sh", "-c", "read x; kill -SEGV $$"]);
  await app.runSteps("key enter", "sleep 1h");
  await assert.rejects(app.close(), AuditError);
  assert.deepEqual(
    (await app.getFindings()).map(({ rule }) => rule),
    ["app-crashed"],
  );
});

test("HOME is isolated by default", async () => {
  const app = await launch(["sh", "-c", "echo $HOME; exec cat"], { size: "300x5" });
  assert.notEqual((await app.getScreen()).rows[0], process.env.HOME);
});

test("a refused request has a kind", async () => {
  await assert.rejects(launch(["no-such-app"]), { name: "ProtocolError", kind: "launch-failed" });
});

test("a wrong binary is an error", async (context) => {
  context.after(() => delete process.env.FRAMEAUDIT_BINARY);
  for (const binary of ["/no/such/binary", "false", "echo"]) {
    process.env.FRAMEAUDIT_BINARY = binary;
    await assert.rejects(launch(["cat"]), { name: "ServerError", message: new RegExp(binary) });
  }
});

test("an unsupported platform is an error", () => {
  const preload = 'data:text/javascript,Object.defineProperty(process, "arch", { value: "mips" })';
  const { status, stderr } = spawnSync("node", [
    "--import",
    preload,
    "node_modules/.bin/frameaudit",
  ]);
  assert.deepEqual([status, stderr.includes("-mips")], [2, true]);
});

test("a killed test process leaves no app", async () => {
  using directory = mkdtempDisposableSync("killed-");
  execFileSync("mkfifo", ["alive"], { cwd: directory.path });
  const script = "trap '' HUP TERM; exec 9> alive; sleep 1000 & read x; echo >&9; wait";
  const source = `const app = await require("frameaudit").launch(["sh", "-c", process.argv[1]]);
    await app.runSteps("key enter", "sleep 1h");`;
  const child = spawn("node", ["--eval", `(async () => { ${source} })()`, script], {
    cwd: directory.path,
  });
  const alive = createReadStream(`${directory.path}/alive`);
  await once(alive, "data");
  child.kill("SIGKILL");
  await once(alive, "end");
});
