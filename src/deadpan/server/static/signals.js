// Shows the signals behind a verdict, each with a plain title and a definition.

import { createElement, createNote } from "./dom.js";

// Titles and definitions by signal name. Other signals are shown under their own name.
const SIGNAL_DESCRIPTIONS = new Map([
  ["literal", ["Literal wording", "How positive the words are at face value, from −1 to 1"]],
  ["norm", ["Usual feeling", "How people usually feel about such a situation, from −1 to 1"]],
  ["context", ["Surroundings", "What the earlier turns and the setting imply"]],
  ["intention", ["Mocking intent", "How strongly the writer seems to mock, from 0 to 1"]],
  ["sentiment", ["Intended tone", "How positive the writer seems to be, from −1 to 1"]],
  ["discrepancy", ["Size of the mismatch", "The distance between the literal wording and the usual feeling"]],
  ["sign_disagreement", ["Opposite directions", "1 if the literal wording and the usual feeling differ in sign"]],
  ["baseline", ["Starting point", "The model's score before it reads the text"]],
]);

function renderEffect(share) {
  const size = Math.abs(share).toFixed(2);
  if (Number(size) === 0) return createElement("span", { className: "muted" }, "no effect");
  return share > 0
    ? createElement("span", { className: "effect sarcastic" }, `+${size} towards sarcastic`)
    : createElement("span", { className: "effect" }, `−${size} towards sincere`);
}

function renderSignal(name, { signals, shares, rationales }) {
  const [title, definition] = SIGNAL_DESCRIPTIONS.get(name) ?? [name.replaceAll("_", " ")];
  const value = name in signals ? signals[name].toFixed(2).replace("-", "−") : null;
  return createElement(
    "div",
    { className: "signal" },
    createElement("span", {}, createElement("b", {}, title), value && ` ${value}`),
    name in shares && renderEffect(shares[name]),
    definition && createNote(`${definition}.`),
    name in rationales && createElement("p", {}, rationales[name]),
  );
}

/** Render what the writer meant, as far as the model reports it. Returns null if it reports nothing. */
export function renderInterpretation({ meaning, target, kind, sentiment }) {
  const fields = Object.entries({ Meaning: meaning, Target: target, Kind: kind, "Intended sentiment": sentiment });
  const parts = fields.filter(([, value]) => value).map(([title, value]) => `${title}: ${value}`);
  return parts.length > 0 ? createNote(parts.join(" · ")) : null;
}

/** Render a collapsed list of the verdict's signals. Returns null if it has none beyond its reason. */
export function renderSignals(verdict) {
  const names = Object.keys({ ...verdict.rationales, ...verdict.signals, ...verdict.shares }).filter(
    (name) => name !== "probability" && verdict.rationales[name] !== verdict.reason,
  );
  if (names.length === 0) return null;
  const hasShares = Object.keys(verdict.shares).length > 0;
  return createElement(
    "details",
    {},
    createElement("summary", {}, "Signals"),
    createElement(
      "div",
      { className: "signals stack" },
      names.map((name) => renderSignal(name, verdict)),
      hasShares && createNote("The effects add up to the score. A total of 0 is a 50% chance of sarcasm, and +2 is 88%."),
    ),
  );
}
