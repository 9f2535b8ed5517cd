/** The Ink and Rezi apps of fixtures/apps, under Vitest. */

import { expect, launch } from "frameaudit";
import { assert, test } from "vitest";

const timeout = 60_000;

test("Ink moves its selection", { timeout }, async () => {
  const app = await launch(["node", "ink.mjs"], { timeout });
  await expect(app.getByText("Welcome")).toBeVisible();
  await app.press("2", "j", "j");
  await expect(app.getByStyle({ inverse: true })).toContainText("cherry");
  await expect(app.getByText("Stock")).toHaveStyle({ bold: true, fg: "green" });
});

test("Rezi shows the stock in both themes", { timeout }, async () => {
  await using app = await launch(["node", "rezi.mjs"], { env: { APP_MODE: "worker" }, timeout });
  await expect(app.getByText("Welcome")).toBeVisible();
  await app.press("2");
  await expect(app.getByText("Welcome")).toBeHidden();
  await app.switchTheme("t");
  assert.equal(await app.getByText("cherry").getRow().getByText(/\d+/).getText(), "36");
});
