// The text page: sends one text to POST /detect and renders the verdict.

import { createElement, createErrorNotice, formatPercent, getElement, setChildren } from "./dom.js";
import { renderConversation, renderText } from "./highlight.js";
import { createLatestFetcher } from "./http.js";
import { renderInterpretation, renderSignals } from "./signals.js";

const EXAMPLES = [
  { title: "Mock praise", text: "Great, another outage. Just what I needed on a Monday." },
  {
    title: "Support ticket",
    text:
      "Hello, I ordered a desk lamp on 3 May. It arrived today with a cracked base. " +
      "I just love paying extra for express delivery of broken glass. Please send a replacement.",
  },
  { title: "Reply in a conversation", text: "Well, that went perfectly.", context: "The demo crashed twice." },
  { title: "Real thanks", text: "Thank you for the quick refund. It arrived this morning." },
];

const detectFetcher = createLatestFetcher();
const form = getElement("form");
const resultSection = getElement("result");
let modelThreshold = 0.5;

/** Show the model's name and store its threshold. /health describes the model even when its status is 503. */
async function loadModelDescription() {
  const response = await fetch("health");
  const health = await response.json();
  modelThreshold = health.threshold;
  setChildren(getElement("model"), "Model ", createElement("b", {}, health.model), ` · ${health.model_version}`);
}

function renderGauge(probability, threshold) {
  return [
    createElement(
      "div",
      { className: "gauge", role: "meter", ariaLabel: "Chance of sarcasm", ariaValueNow: Math.round(probability * 100) },
      createElement("div", { className: "gauge-sincere", style: { width: `${threshold * 100}%` } }),
      createElement("div", { className: "gauge-marker", style: { left: `${probability * 100}%` } }),
    ),
    createElement(
      "div",
      { className: "gauge-scale muted" },
      createElement("span", {}, "Sincere"),
      createElement("span", {}, `Sarcastic from ${formatPercent(threshold)}`),
    ),
  ];
}

function renderVerdict(text, turns, verdict, threshold) {
  if (verdict.error) return createErrorNotice(verdict.error);
  const heading = verdict.sarcastic
    ? createElement("h2", { className: "sarcastic" }, "Sarcastic")
    : createElement("h2", {}, "Not sarcastic");
  const chance = createElement("p", { className: "align-end" }, `${formatPercent(verdict.probability)} chance of sarcasm`);
  return createElement(
    "div",
    { className: "card stack" },
    createElement("div", { className: "inline" }, heading, chance),
    renderGauge(verdict.probability, threshold),
    renderConversation(turns.map((turn) => ({ text: turn }))),
    renderText(text, verdict.sarcastic ? verdict : null, threshold),
    verdict.reason && createElement("p", { className: "reason" }, verdict.reason),
    renderInterpretation(verdict),
    verdict.warning && createElement("p", { className: "notice" }, `Warning: ${verdict.warning}`),
    renderSignals(verdict),
  );
}

async function detectText(event) {
  event.preventDefault();
  const text = getElement("text").value.toWellFormed();
  const turns = getElement("context").value.toWellFormed().split("\n").filter((turn) => turn.trim());
  const token = getElement("token").value.trim();
  setChildren(resultSection, createElement("p", { className: "card muted" }, "Detecting…"));
  try {
    const body = await detectFetcher.fetch("detect", {
      method: "POST",
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      json: { texts: [text], contexts: [turns] },
    });
    if (!body) return;
    setChildren(resultSection, renderVerdict(text, turns, body.verdicts[0], modelThreshold));
    resultSection.scrollIntoView({ block: "nearest" });
  } catch (error) {
    if (error.status === 401) {
      getElement("token-field").hidden = false;
      getElement("token").focus();
      setChildren(resultSection, createErrorNotice("Enter this server's access token, then choose Detect."));
    } else {
      setChildren(resultSection, createErrorNotice(error.message));
    }
  }
}

/** Remove the verdict and abort the pending request, since neither matches the edited input. */
function clearResult() {
  detectFetcher.abort();
  setChildren(resultSection);
}

function submitExample({ text, context = "" }) {
  getElement("text").value = text;
  getElement("context").value = context;
  getElement("context-section").open = context !== "";
  form.requestSubmit();
}

form.addEventListener("submit", detectText);
form.addEventListener("input", clearResult);
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
for (const example of EXAMPLES) {
  getElement("examples").append(createElement("button", { onclick: () => submitExample(example) }, example.title));
}
loadModelDescription();
