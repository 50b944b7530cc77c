// The Train view: runs the pipeline on the labels, and compares the new model with the current one.

import { createElement, createErrorNotice, createNote, formatQuantity, getElement, setChildren } from "../shared/dom.js";
import { postCommand, state, subscribe } from "./state.js";

const METRIC_TITLES = {
  macro_f1: "Macro-F1",
  sarcastic_precision: "Precision",
  sarcastic_recall: "Recall",
  roc_auc: "ROC AUC",
  pr_auc: "PR AUC",
};

let renderedTraining;

function formatScore(score) {
  return score === null ? "–" : score.toFixed(2);
}

function describeOutcome([low, high]) {
  if (low > 0) return "The new model is better";
  if (high < 0) return "The new model is worse";
  return "No clear difference between the models";
}

function renderScoreTable({ current_scores: currentScores, new_scores: newScores }) {
  const createCells = (tag, texts) => texts.map((text) => createElement(tag, { className: "numeric" }, text));
  const head = createElement("tr", {}, createElement("th", {}, "Higher is better"), createCells("th", ["Old", "New"]));
  const rows = Object.entries(METRIC_TITLES).map(([metric, title]) =>
    createElement(
      "tr",
      {},
      createElement("th", { scope: "row" }, title),
      createCells("td", [formatScore(currentScores[metric]), formatScore(newScores[metric])]),
    ),
  );
  return createElement("table", {}, createElement("thead", {}, head), createElement("tbody", {}, rows));
}

function renderComparison(comparison) {
  if (comparison === null) {
    return [
      createElement("h2", {}, "The models cannot be compared yet"),
      createNote("No held-out row is new to the old model and scored by it. Label more rows, then train again."),
    ];
  }
  const [low, high] = comparison.gain_interval.map(formatScore);
  return [
    createElement("h2", {}, describeOutcome(comparison.gain_interval)),
    createNote(
      `Tested on ${formatQuantity(comparison.row_count, "held-out row")}, ${comparison.sarcastic_count} of them sarcastic, ` +
        `with each model's own threshold. Macro-F1 changes by ${formatScore(comparison.gain)} (95% interval ${low} to ${high}).`,
    ),
    renderScoreTable(comparison),
  ];
}

function renderResult(training) {
  if (training?.state === "failed") return createErrorNotice(training.error);
  if (training?.state !== "finished") return null;
  const action = training.is_model_active
    ? createElement("span", { className: "badge sincere" }, "The new model is in use")
    : createElement("button", { id: "switch-model", className: "primary", onclick: switchModel }, "Switch to the new model");
  return createElement(
    "div",
    { className: "card stack" },
    renderComparison(training.comparison),
    createElement("p", {}, action),
    createNote("To use it in a later session, or with deadpan detect or deadpan serve, add:"),
    createElement("pre", {}, training.model_option),
  );
}

async function switchModel(event) {
  const button = event.target;
  button.disabled = true;
  await postCommand("training/switch").finally(() => (button.disabled = false));
}

function describeState(training) {
  if (training?.state === "running") return `Running the ${training.stage} stage…`;
  return training?.state === "cancelled" ? "Training was cancelled." : "";
}

function renderTraining() {
  const { training } = state.status;
  if (JSON.stringify(training) === renderedTraining) return;
  renderedTraining = JSON.stringify(training);
  getElement("start-training").disabled = training?.state === "running";
  getElement("cancel-training").hidden = training?.state !== "running";
  getElement("training-state").textContent = describeState(training);
  setChildren(getElement("training-result"), renderResult(training));
}

subscribe(["status"], renderTraining);
getElement("start-training").addEventListener("click", () => postCommand("training"));
getElement("cancel-training").addEventListener("click", () => postCommand("training/cancel"));
