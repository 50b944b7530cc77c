// The Overview view: share of sarcasm and score distribution by date or category.

import { createElement, createNote, formatCount, formatPercent, getElement, setChildren } from "../shared/dom.js";
import { createLatestFetcher } from "../shared/http.js";
import { renderHistogram } from "./histogram.js";
import { showGroup } from "./rows-view.js";
import { buildUrl, state, subscribe } from "./state.js";

const groupingSelect = getElement("grouping");
const breakdownFetcher = createLatestFetcher();

function getShare({ distribution }) {
  return distribution.flagged_count / distribution.scored_count;
}

function getBarLength(group, maxShare) {
  return `${(100 * getShare(group)) / maxShare || 0}%`;
}

function renderTimeline(periods, maxShare) {
  const bars = periods.map((period) =>
    createElement("div", {
      title: `${period.name}: ${formatPercent(getShare(period), 1)}`,
      style: { height: getBarLength(period, maxShare) },
    }),
  );
  return createElement(
    "div",
    { ariaHidden: true }, // The table below has the same figures.
    createElement("p", { className: "axis muted" }, `${formatPercent(maxShare, 1)} sarcastic`),
    createElement("div", { className: "timeline" }, bars),
    createElement("p", { className: "axis muted" }, [periods[0], periods.at(-1)].map(({ name }) => createElement("span", {}, name))),
  );
}

function renderTable(title, groups, maxShare) {
  const headers = [title, "Scored", "Sarcastic", "Scores"].map((text, column) =>
    createElement("th", { className: column === 1 ? "numeric" : "" }, text),
  );
  const rows = groups.map((group) => {
    const onclick = () => showGroup(groupingSelect.value, group.index, `${title}: ${group.name}`);
    const share = createElement(
      "div",
      { className: "share" },
      createElement("span", {}, formatPercent(getShare(group), 1)),
      createElement("div", { className: "share-bar", style: { width: getBarLength(group, maxShare) } }),
    );
    return createElement(
      "tr",
      {},
      createElement("th", { scope: "row" }, createElement("button", { id: `group-${group.index}`, className: "link", onclick }, group.name)),
      createElement("td", { className: "numeric" }, formatCount(group.distribution.scored_count)),
      createElement("td", {}, share),
      createElement("td", {}, renderHistogram(group.distribution)),
    );
  });
  const head = createElement("thead", {}, createElement("tr", {}, headers));
  return createElement("table", { className: "breakdown" }, head, createElement("tbody", {}, rows));
}

function updateGroupingOptions(titles) {
  const displayedTitles = Array.from(groupingSelect.options, (option) => option.textContent);
  if (JSON.stringify(titles) !== JSON.stringify(displayedTitles)) {
    setChildren(groupingSelect, titles.map((title, index) => new Option(title, index)));
  }
  groupingSelect.hidden = titles.length === 0;
}

async function reloadBreakdown() {
  const file = state.status?.file;
  if (state.view !== "overview" || !file) return;
  updateGroupingOptions(file.groupings);
  if (file.groupings.length === 0) {
    const note = file.is_complete ? "This file has no date or category column." : "The overview needs the whole file.";
    setChildren(getElement("breakdown"), createNote(note));
    return;
  }
  const breakdown = await breakdownFetcher.fetch(buildUrl("breakdown", { grouping: groupingSelect.value }));
  if (!breakdown) return;
  const { title, groups, period_count: periodCount } = breakdown;
  const maxShare = Math.max(...groups.map((group) => getShare(group) || 0));
  const focusedId = document.activeElement.id;
  setChildren(
    getElement("breakdown"),
    periodCount > 1 && renderTimeline(groups.slice(0, periodCount), maxShare),
    renderTable(title, groups.filter((group) => group.row_count > 0), maxShare),
  );
  getElement(focusedId)?.focus({ preventScroll: true }); // New scores replace the focused button.
}

subscribe(["view", "file", "scores", "threshold"], reloadBreakdown);
groupingSelect.addEventListener("change", reloadBreakdown);
