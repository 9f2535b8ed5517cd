/** Locators. They only collect words; the server searches, each time that one is used. */

import { formatOptions, formatSearch, type Text } from "./steps.ts";
import type { ClickOptions, Match, StepOptions, Style } from "./types.ts";

/** What a locator needs of its app. */
export interface Driver {
  runStep(words: string[]): Promise<void>;
  locate(words: string[]): Promise<Match[]>;
}

/** Something to search in: the screen of an app, or each match of a locator. */
export abstract class Scope {
  /** Each occurrence of `text` with the given style. `history` also searches above the screen. */
  getByText(text: Text, options: Style & { history?: boolean } = {}): Locator {
    return this.extend([...formatSearch(text), ...formatOptions(options)]);
  }

  /** Each run of adjacent cells in a row that has `style`. */
  getByStyle(style: Style): Locator {
    const options = formatOptions(style);
    if (options.length === 0) throw new TypeError("`style` is empty");
    return this.extend(["--find", "", ...options]);
  }

  /** The cells COL,ROW-COL,ROW, counting from 1. */
  getByRegion(region: string): Locator {
    return this.extend(["--find", "", "--region", region]);
  }

  /** @internal */
  abstract extend(words: string[]): Locator;
}

/** A description of cells on the screen. */
export class Locator extends Scope {
  readonly #driver: Driver;
  readonly #words: string[];

  /** @internal */
  constructor(driver: Driver, words: string[]) {
    super();
    this.#driver = driver;
    this.#words = words;
  }

  /** One match, indexed as by `Array.prototype.at`: 0 is the first, and -1 the last. */
  nth(index: number): Locator {
    return this.extend(formatOptions({ nth: index >= 0 ? index + 1 : index }));
  }

  first(): Locator {
    return this.nth(0);
  }

  last(): Locator {
    return this.nth(-1);
  }

  /** The row that holds each match. */
  getRow(): Locator {
    return this.extend(["--row"]);
  }

  /** The innermost box, drawn with border characters, that holds each match. */
  getBox(): Locator {
    return this.extend(["--box"]);
  }

  /** The matches once the app has settled, in reading order. It does not wait for one. */
  async getMatches(): Promise<Match[]> {
    return await this.#driver.locate(this.#words);
  }

  /** The number of matches now. `expect(...).toHaveCount` waits for a number. */
  async count(): Promise<number> {
    return (await this.getMatches()).length;
  }

  /** Waits for a match, and returns the text of the first. */
  async getText(options: StepOptions = {}): Promise<string> {
    await this.runStep("expect", options);
    // The app may have drawn again between the two requests.
    return (await this.getMatches())[0]?.text ?? (await this.getText(options));
  }

  /** Waits for a match, and clicks the middle of the first. */
  async click(options: ClickOptions = {}): Promise<void> {
    await this.runStep("click", options);
  }

  /** Waits for a match, and moves the mouse to the middle of the first. */
  async hover(options: StepOptions = {}): Promise<void> {
    await this.runStep("hover", options);
  }

  /** @internal */
  extend(words: string[]): Locator {
    return new Locator(this.#driver, [...this.#words, ...words]);
  }

  /** @internal */
  async runStep(verb: string, options: object): Promise<void> {
    await this.#driver.runStep([verb, ...this.#words, ...formatOptions(options)]);
  }
}
