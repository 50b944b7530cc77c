// Render one row's label, prediction and trace. Data reaches the page only as text nodes.
const formatLabel = (sarcastic) => (sarcastic ? "sarcastic" : "sincere");
const formatNumber = (number) => String(Number(number.toFixed(2)));
const formatSigned = (number) => (number < 0 ? "−" : "+") + Math.abs(number).toFixed(2);
const formatName = (name) => name.replaceAll("_", " ");

/** Create an element. Children that are null, undefined, false or empty are skipped. */
function createElement(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children.filter(Boolean));
  return element;
}

function getOutcome(row, method) {
  const prediction = row.predictions[method];
  if (!prediction) return "failed";
  if (prediction[0] === row.label) return "correct";
  return row.label ? "false negative" : "false positive";
}

function renderSection(title, ...children) {
  const content = children.filter(Boolean);
  return content.length ? createElement("section", "", createElement("h4", "", title), ...content) : null;
}

function renderPairs(pairs) {
  const items = pairs.flatMap(([term, value]) => [createElement("dt", "", term), createElement("dd", "", value)]);
  return items.length ? createElement("dl", "", ...items) : null;
}

/** Render any JSON value, for the fields whose shape a method chooses. */
function renderValue(value) {
  if (typeof value === "number") return formatNumber(value);
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (value === null || typeof value === "string") return value ?? "";
  if (!Array.isArray(value)) {
    const pairs = Object.entries(value).map(([name, item]) => [formatName(name), renderValue(item)]);
    return renderPairs(pairs.filter(([, rendered]) => rendered));
  }
  if (value.every((item) => typeof item !== "object")) return value.map(renderValue).join(", ");
  return createElement("ol", "", ...value.map((item) => createElement("li", "", renderValue(item))));
}

/** Render the text with its most sarcastic sentence marked. */
function renderText(text, sentence) {
  const start = sentence ? text.indexOf(sentence) : -1;
  if (start < 0) return createElement("bdi", "", text);
  const mark = createElement("mark", "", sentence);
  return createElement("bdi", "", text.slice(0, start), mark, text.slice(start + sentence.length));
}

function renderConversation(row, trace) {
  const renderTurn = (className, speaker, text) =>
    createElement("p", className, speaker && createElement("b", "", `${speaker}: `), text);
  const turns = (row.context ?? []).map((turn) => renderTurn("turn", turn.speaker, renderText(turn.text)));
  return createElement("div", "", ...turns, renderTurn("turn target", row.speaker, renderText(row.text, trace.sentence)));
}

function renderCards(row, method) {
  const renderCard = (className, title, value, detail) =>
    createElement("div", `card ${className}`, createElement("small", "", title), createElement("b", "", value), detail);
  const methods = [method, ...Object.keys(row.predictions).filter((name) => name !== method)];
  const predictionCards = methods.map((name) => {
    const prediction = row.predictions[name];
    const isCorrect = getOutcome(row, name) === "correct";
    const title = name === method ? `Prediction of ${name}` : name;
    const value = prediction ? `${isCorrect ? "✓" : "✗"} ${formatLabel(prediction[0])}` : "✗ failed";
    const detail = prediction && createElement("small", "", `P(sarcasm) ${prediction[1].toFixed(2)}`);
    return renderCard(`${isCorrect ? "correct" : "wrong"} ${name === method ? "selected" : "other"}`, title, value, detail);
  });
  const labelCard = renderCard("label", "Label in the dataset", formatLabel(row.label), createElement("small", "", `id ${row.id}`));
  return createElement("div", "cards", labelCard, ...predictionCards);
}

/** Render signed weights as bars on either side of zero. */
function renderBars(weights) {
  const maxWeight = Math.max(...weights.map(([, weight]) => Math.abs(weight)), 0.01);
  const cells = weights.flatMap(([name, weight]) => {
    const bar = createElement("i", weight < 0 ? "negative" : "positive");
    bar.style.width = `${(50 * Math.abs(weight)) / maxWeight}%`;
    const value = createElement("span", "", formatSigned(weight));
    return [createElement("bdi", "", name), createElement("span", "track", bar), value];
  });
  const legend = createElement("small", "", "Left is towards sincere, right is towards sarcastic.");
  return cells.length ? createElement("div", "bars", ...cells, legend) : null;
}

/** Render each agent's rationale with its signal, and then the signals that have no rationale. */
function renderAgents({ rationales = {}, signals = {}, definitions = [], reason }) {
  const isShownElsewhere = (name, text) =>
    (text === reason && !(name in signals)) || definitions.some(({ word }) => name === `definition of ${word}`);
  const entries = Object.entries(rationales).filter(([name, text]) => !isShownElsewhere(name, text));
  const renderSignal = (name) => createElement("span", "chip", `${formatName(name)} ${formatNumber(signals[name])}`);
  const otherSignals = Object.keys(signals).filter((name) => !(name in rationales) && name !== "probability");
  return [
    renderPairs(entries.map(([name, text]) => [name in signals ? renderSignal(name) : formatName(name), text])),
    otherSignals.length > 0 && createElement("p", "chips", ...otherSignals.map(renderSignal)),
  ];
}

/** Render a step. Its numbers and flags join its title, and its other fields follow its rationale. */
function renderStep({ step, analyst, rationale, ...fields }) {
  const isScalar = ([, value]) => typeof value === "number" || typeof value === "boolean";
  const scalars = Object.entries(fields).filter(isScalar);
  const otherFields = Object.fromEntries(Object.entries(fields).filter((entry) => !isScalar(entry)));
  const titleParts = [step, analyst, ...scalars.map(([name, value]) => `${name} ${renderValue(value)}`)];
  const title = titleParts.filter(Boolean).join(" · ");
  const prose = rationale && createElement("p", "", renderValue(rationale));
  return createElement("li", "", createElement("b", "", formatName(title)), prose, renderValue(otherFields));
}

/** Render the parts of a trace that a method and each member of a fusion can have. */
function renderAnalysis(trace) {
  const { keywords = [], definitions = [], steps = [] } = trace;
  const undefinedKeywords = keywords.filter((keyword) => !definitions.some(({ word }) => word === keyword));
  const definitionPairs = [
    ...definitions.map(({ word, text, source }) => [word, `${text} (source: ${source})`]),
    ...undefinedKeywords.map((keyword) => [keyword, "No definition was found."]),
  ];
  return [
    renderSection("Analysis", ...renderAgents(trace)),
    renderSection("Definitions", renderPairs(definitionPairs)),
    renderSection("Steps", steps.length > 0 && createElement("ol", "steps", ...steps.map(renderStep))),
  ];
}

function formatUsage({ calls, tokens, cost, seconds, models }) {
  const parts = [`${calls} call${calls === 1 ? "" : "s"}`, `${tokens} tokens`, `$${cost.toFixed(4)}`, `${seconds} s`];
  return [...parts, ...models].join(" · ");
}

function renderTrace(row, method, trace) {
  const { keywords, definitions, steps, rationales, signals, sentence, spans, language, ...explanation } = trace;
  const { error, warning, reason, shares = {}, words = [], members = {}, usage, ...otherFields } = explanation;
  const renderMember = ([name, member]) =>
    createElement("details", "", createElement("summary", "", `Trace of ${name}`), ...renderAnalysis(member));
  return createElement(
    "div",
    "trace",
    renderConversation(row, trace),
    renderCards(row, method),
    ...[error, warning].map((message) => message && createElement("p", "caveat", message)),
    renderSection("Reason", reason && createElement("p", "", reason), renderValue(otherFields)),
    renderSection("Contribution of each signal", renderBars(Object.entries(shares).map(([name, share]) => [formatName(name), share]))),
    renderSection("Words that moved the score", renderBars(words)),
    ...renderAnalysis(trace),
    ...Object.entries(members).map(renderMember),
    usage && createElement("p", "note", formatUsage(usage)),
  );
}
