// The contents of one row's card.

import { createElement, createNote, formatPercent } from "../shared/dom.js";
import { renderConversation, renderText } from "../shared/highlight.js";
import { renderInterpretation, renderSignals } from "../shared/signals.js";
import { getThreshold, isFlagged } from "./state.js";

export function hasScore(row) {
  return row.verdict !== null && row.verdict.probability !== null;
}

function renderBadge(row) {
  if (row.verdict === null) return createElement("span", { className: "badge" }, "Not scored yet");
  if (!hasScore(row)) return createElement("span", { className: "badge error" }, "No verdict");
  const chance = formatPercent(row.verdict.probability);
  return isFlagged(row.verdict)
    ? createElement("span", { className: "badge sarcastic" }, `Sarcastic · ${chance} chance`)
    : createElement("span", { className: "badge sincere" }, `Not sarcastic · ${chance} chance of sarcasm`);
}

function renderMetadata(index, metadata) {
  const cells = Object.entries(metadata).map(([column, value]) => `${column}: ${value}`);
  const description = [`Row ${index + 1}`, ...cells].join(" · ");
  return createElement("span", { className: "row-metadata muted", title: description }, description);
}

function renderLabelButtons() {
  return createElement(
    "div",
    { className: "label-buttons inline align-end", role: "group", ariaLabel: "Your label" },
    createElement("button", { value: "true" }, "Sarcastic"),
    createElement("button", { value: "false" }, "Not sarcastic"),
  );
}

/** Return the children of a row's card. Without `showVerdict`, they show only the text and its turns. */
export function renderRow(row, showVerdict) {
  const verdict = showVerdict ? row.verdict : null;
  const isHighlighted = verdict !== null && hasScore(row) && isFlagged(verdict);
  const metadata = renderMetadata(row.index, showVerdict ? row.metadata : {});
  return [
    createElement("header", { className: "inline" }, showVerdict && renderBadge(row), metadata),
    renderConversation(row.context),
    renderText(row.text, isHighlighted ? verdict : null, getThreshold()),
    verdict && createNote(verdict.error ?? verdict.reason),
    verdict?.meaning && renderInterpretation(verdict),
    verdict?.warning && createNote(`Warning: ${verdict.warning}`),
    createElement("footer", { className: "inline" }, verdict && renderSignals(verdict), renderLabelButtons()),
  ];
}
