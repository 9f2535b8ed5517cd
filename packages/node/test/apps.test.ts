/** The Ink and Rezi apps of fixtures/apps, under node:test. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { expect, launch } from "frameaudit";

for (const script of ["ink.mjs", "rezi.mjs"]) {
  test(`${script} counts and quits`, async () => {
    await using app = await launch(["node", script], { size: "100x30", timeout: 60_000 });
    await expect(app.getByText("Welcome to the orchard")).toBeVisible();
    await app.press("n", "n");
    await expect(app.getByText("Home").getBox()).toContainText("count: 2.");
    assert.match((await app.getScreen()).text, /q quit/);
    await app.press("q");
    await app.waitForExit();
  });
}
