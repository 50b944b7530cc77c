// The sidebar: share of sarcasm, score distribution, threshold, precision and recall.

import { createElement, createNote, formatCount, formatPercent, formatQuantity, getElement, setChildren } from "../shared/dom.js";
import { createLatestFetcher } from "../shared/http.js";
import { renderHistogram } from "./histogram.js";
import { buildUrl, getThreshold, setThreshold, state, subscribe } from "./state.js";

const slider = getElement("threshold");
const summaryFetcher = createLatestFetcher();

function renderStatistic(name, count, total, definition) {
  return createElement(
    "p",
    { id: name.toLowerCase(), title: definition },
    createElement("b", {}, formatPercent(count / total)),
    name,
    createElement("span", { className: "muted" }, createElement("br"), `${formatCount(count)} of ${formatCount(total)}`),
  );
}

function renderLabelSummary({ label_count: labelCount, confusion }) {
  if (labelCount === 0) {
    return [createElement("h3", {}, "No labels yet"), createNote("Label some rows to see precision and recall.")];
  }
  const { true_positives: truePositives, false_positives: falsePositives, false_negatives: falseNegatives } = confusion;
  const testedCount = truePositives + falsePositives + falseNegatives + confusion.true_negatives;
  return [
    createElement("h3", {}, formatQuantity(labelCount, "label")),
    createElement(
      "div",
      { className: "statistics" },
      renderStatistic("Precision", truePositives, truePositives + falsePositives, "Flagged rows that you labelled sarcastic"),
      renderStatistic("Recall", truePositives, truePositives + falseNegatives, "Your sarcastic rows that are flagged"),
    ),
    createNote(
      testedCount < labelCount
        ? `Measured on ${formatCount(testedCount)} of them: those scored, and not used to train this model.`
        : "Measured on the rows you labelled, which may not be typical of the file.",
    ),
  ];
}

async function reloadSummary() {
  if (!state.status?.file) return;
  slider.value = getThreshold();
  slider.ariaValueText = formatPercent(getThreshold());
  getElement("threshold-value").textContent = formatPercent(getThreshold());
  getElement("reset-threshold").hidden = state.threshold === null;

  const summary = await summaryFetcher.fetch(buildUrl("summary"));
  if (!summary) return;
  const { flagged_count: flaggedCount, scored_count: scoredCount } = summary.distribution;
  getElement("flagged-share").textContent = formatPercent(flaggedCount / scoredCount, 1);
  getElement("flagged-count").textContent = `${formatCount(flaggedCount)} of ${formatQuantity(scoredCount, "scored row")}`;
  setChildren(getElement("histogram"), renderHistogram(summary.distribution));
  setChildren(getElement("label-summary"), renderLabelSummary(summary));
}

subscribe(["file", "scores", "labels", "threshold"], reloadSummary);
slider.addEventListener("input", () => setThreshold(slider.valueAsNumber));
getElement("reset-threshold").addEventListener("click", () => {
  setThreshold(null);
  slider.focus();
});
