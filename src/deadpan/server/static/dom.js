// DOM construction and number formatting.

/**
 * Create an element. Strings become text nodes, so user text and model output are never parsed as HTML.
 * Children that are null, undefined, false or empty are skipped.
 */
export function createElement(tag, { style = {}, attributes = {}, ...properties } = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  Object.assign(element.style, style);
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, value);
  }
  setChildren(element, ...children);
  return element;
}

/** Replace the children of `element`, with the same rules as `createElement`. */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
}

export function getElement(id) {
  return document.getElementById(id);
}

export function createNote(...children) {
  return createElement("p", { className: "muted" }, ...children);
}

export function createErrorNotice(message) {
  return createElement("p", { className: "notice error", role: "alert" }, message);
}

export function formatCount(count) {
  return count.toLocaleString("en");
}

export function formatQuantity(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Format a fraction as a percentage. An undefined fraction (null or NaN) becomes a dash. */
export function formatPercent(fraction, decimalCount = 0) {
  return Number.isFinite(fraction) ? `${(fraction * 100).toFixed(decimalCount)}%` : "–";
}
