// Marks the sarcastic sentences and the most influential words inside the original text.

import { createElement } from "./dom.js";

const EXCERPT_LENGTH = 700;
const EXCERPT_MARGIN = 200;
const VISIBLE_TURN_COUNT = 3;
const wordSegmenter = new Intl.Segmenter(undefined, { granularity: "word" });

/** Return the sarcastic sentences as `[start, end]` ranges of code points, in text order. */
function findSentenceRanges(text, verdict, threshold) {
  const spans = verdict.spans ?? [];
  if (spans.length > 0) {
    const maxProbability = spans.reduce((maximum, span) => Math.max(maximum, span.probability), 0);
    const minProbability = Math.min(threshold, maxProbability);
    return spans.filter((span) => span.probability >= minProbability).map((span) => [span.start, span.end]);
  }
  const offset = verdict.sentence ? text.indexOf(verdict.sentence) : -1;
  if (offset < 0) return [];
  const start = Array.from(text.slice(0, offset)).length;
  return [[start, start + Array.from(verdict.sentence).length]];
}

function normaliseWord(word) {
  return word.toLowerCase().replaceAll("’", "'").replace(/^[#@](?=.)/, "");
}

function markWords(text, words) {
  const nodes = [""];
  for (const { segment } of wordSegmenter.segment(text)) {
    if (words.has(normaliseWord(segment))) {
      nodes.push(createElement("mark", { className: "word" }, segment), "");
    } else {
      nodes[nodes.length - 1] += segment;
    }
  }
  return nodes;
}

/** Return the nodes for the code points from `start` to `end`. Without sentence ranges, words are marked anywhere. */
function createNodes(codePoints, ranges, words, start, end) {
  const sliceText = (from, to) => codePoints.slice(from, to).join("");
  if (ranges.length === 0) return markWords(sliceText(start, end), words);

  const nodes = [];
  let position = start;
  for (const range of ranges) {
    const rangeStart = Math.max(range[0], position);
    const rangeEnd = Math.min(range[1], end);
    if (rangeStart >= rangeEnd) continue;
    const sentence = createElement("mark", { className: "sentence" }, markWords(sliceText(rangeStart, rangeEnd), words));
    nodes.push(sliceText(position, rangeStart), sentence);
    position = rangeEnd;
  }
  return [...nodes, sliceText(position, end)];
}

/**
 * Render `text`, highlighted according to `verdict` unless that is null.
 * A long text starts as an excerpt around its first highlighted sentence, with a button that expands it.
 */
export function renderText(text, verdict, threshold) {
  const codePoints = Array.from(text); // Span offsets count code points, and JavaScript strings count UTF-16 units.
  const ranges = verdict ? findSentenceRanges(text, verdict, threshold) : [];
  const words = new Set(verdict?.words.filter(([, weight]) => weight > 0).map(([word]) => normaliseWord(word)));

  function createParagraph(start, end, ...suffix) {
    const nodes = createNodes(codePoints, ranges, words, start, end);
    return createElement("p", { className: "user-text" }, start > 0 && "…", nodes, suffix);
  }

  if (codePoints.length <= EXCERPT_LENGTH + EXCERPT_MARGIN) return createParagraph(0, codePoints.length);

  const start = Math.max(0, (ranges[0]?.[0] ?? 0) - EXCERPT_MARGIN);
  const end = Math.min(codePoints.length, start + EXCERPT_LENGTH);
  const expandButton = createElement("button", { className: "link", type: "button" }, "Show the whole text");
  const excerpt = createParagraph(start, end, end < codePoints.length ? "… " : " ", expandButton);
  expandButton.addEventListener("click", () => excerpt.replaceWith(createParagraph(0, codePoints.length)));
  return excerpt;
}

/** Render the earlier turns of a conversation, oldest first. Returns null if there are none. */
export function renderConversation(turns) {
  if (turns.length === 0) return null;
  const items = turns.map(({ speaker, text }) =>
    createElement("li", {}, speaker && createElement("b", {}, `${speaker}: `), text),
  );
  const list = createElement("ol", { className: "conversation", ariaLabel: "Earlier turns" }, items.slice(-VISIBLE_TURN_COUNT));
  if (items.length > VISIBLE_TURN_COUNT) {
    const onclick = () => list.replaceChildren(...items);
    list.prepend(createElement("li", {}, createElement("button", { className: "link", onclick }, `Show all ${items.length} turns`)));
  }
  return list;
}
