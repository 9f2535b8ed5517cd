// Numbers and durations as text.

/** @param {number} value */
export const formatNumber = (value) => value.toLocaleString("en-US");

/**
 * @param {number} count
 * @param {string} noun
 */
export const formatCount = (count, noun) =>
  `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number | null} microseconds */
export function formatDuration(microseconds) {
  if (microseconds === null) return "";
  if (microseconds < 1000) return `${microseconds} µs`;
  const [value, unit] =
    microseconds < 999_500 ? [microseconds / 1e3, "ms"] : [microseconds / 1e6, "s"];
  return `${value < 100 ? Number(value.toFixed(1)) : Math.round(value)} ${unit}`;
}

/** @param {(string | false | null | undefined)[]} parts */
export const joinParts = (...parts) => parts.filter(Boolean).join(" · ");
