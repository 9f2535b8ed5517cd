// A finding as a card.

/** @import { Finding } from "#schema" */
import { createBadge, createElement } from "#dom";
import { formatCount, joinParts } from "#format";

/**
 * @param {Finding} finding
 * @param {{ href?: string, isDetailOpen: boolean }} options
 */
export function createFindingCard(finding, { href, isDetailOpen }) {
  const { severity, rule, count, message, location, layer, detail, reproducer } = finding;
  const facts = joinParts(
    count > 1 && formatCount(count, "time"),
    layer && `layer: ${layer}`,
    location,
  );
  const createDetails = (
    /** @type {string} */ title,
    /** @type {string | null} */ text,
    /** @type {boolean} */ open,
  ) =>
    text
      ? createElement(
          "details",
          { open },
          createElement("summary", {}, title),
          createElement("pre", { tabindex: 0 }, text),
        )
      : null;
  return createElement(
    "article",
    { class: `finding ${severity}` },
    createElement(
      "h3",
      {},
      createBadge(severity),
      href ? createElement("a", { href }, rule) : rule,
      createElement("span", { class: "muted" }, facts),
    ),
    createElement("p", { class: "message" }, message),
    createDetails("Details", detail, isDetailOpen),
    createDetails("Reproducer", reproducer, true),
  );
}
