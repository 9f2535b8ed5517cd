/** Assertions that retry on each frame until their timeout. */

import { App } from "./app.ts";
import { Locator } from "./locator.ts";
import type { Text } from "./steps.ts";
import type { StepOptions, Style } from "./types.ts";

export class LocatorAssertions {
  readonly #locator: Locator;

  constructor(locator: Locator) {
    this.#locator = locator;
  }

  /** There is at least one match. */
  async toBeVisible(options: StepOptions = {}): Promise<void> {
    await this.#locator.runStep("expect", options);
  }

  /** There is no match. */
  async toBeHidden(options: StepOptions = {}): Promise<void> {
    await this.#locator.runStep("expect", { gone: true, ...options });
  }

  /** There are exactly `count` matches. */
  async toHaveCount(count: number, options: StepOptions = {}): Promise<void> {
    await this.#locator.runStep("expect", { count, ...options });
  }

  /** A match contains `text`. */
  async toContainText(text: Text, options: StepOptions = {}): Promise<void> {
    await this.#locator.getByText(text).runStep("expect", options);
  }

  /** A match has `style`. */
  async toHaveStyle(style: Style, options: StepOptions = {}): Promise<void> {
    await this.#locator.runStep("expect", { ...style, ...options });
  }
}

export class AppAssertions {
  readonly #app: App;

  constructor(app: App) {
    this.#app = app;
  }

  /** The terminal's title contains `text`. */
  async toHaveTitle(text: Text, options: StepOptions = {}): Promise<void> {
    await this.#app.getByText(text).runStep("expect", { title: true, ...options });
  }

  /** What the app last copied with OSC 52 contains `text`. */
  async toHaveClipboard(text: Text, options: StepOptions = {}): Promise<void> {
    await this.#app.getByText(text).runStep("expect", { clipboard: true, ...options });
  }
}

/** Begins an assertion, which rejects with `StepError` if it does not hold within the timeout. */
export function expect(subject: Locator): LocatorAssertions;
export function expect(subject: App): AppAssertions;
export function expect(subject: Locator | App): LocatorAssertions | AppAssertions {
  if (subject instanceof Locator) return new LocatorAssertions(subject);
  if (subject instanceof App) return new AppAssertions(subject);
  throw new TypeError("`expect` takes a Locator or an App; use your runner's for other values");
}
