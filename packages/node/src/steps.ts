/** From JavaScript values to the words of a step. */

export type Text = string | RegExp;

/** `--NAME` for true, nothing for false and undefined, and `--NAME VALUE` for any other value. */
export function formatOptions(options: object): string[] {
  return Object.entries(options).flatMap(([name, value]) => {
    if (value === true) return [`--${name}`];
    if (value === false || value === undefined) return [];
    const text = name === "timeout" ? formatDuration(value) : String(value);
    return text.startsWith("-") ? [`--${name}=${text}`] : [`--${name}`, text];
  });
}

export function formatDuration(milliseconds: number): string {
  return `${Math.ceil(milliseconds)}ms`;
}

/** The last words of a step, for text that must not be read as an option. */
export function formatLiteral(text: string): string[] {
  return text.startsWith("-") ? ["--", text] : [text];
}

export function formatPattern({ flags, source }: RegExp): string {
  const inlineFlags = flags.replace(/[^is]/g, "");
  return inlineFlags ? `(?${inlineFlags})${source}` : source;
}

export function formatSearch(text: Text): string[] {
  if (text === "") throw new TypeError("`text` is empty");
  const isPattern = typeof text !== "string";
  return formatOptions({ find: isPattern ? formatPattern(text) : text, regex: isPattern });
}
