// The Rows view: search, filters and sorting over all rows.

import { createElement, formatQuantity, getElement } from "../shared/dom.js";
import { createLatestFetcher } from "../shared/http.js";
import { isShortcut, RowList } from "./row-list.js";
import { buildUrl, state, subscribe } from "./state.js";

const PAGE_SIZE = 50;
const POINTER_IDLE_MS = 1500;

const filterForm = getElement("filters");
const container = getElement("row-list");
const rowList = new RowList(container, { view: "rows", showVerdicts: true, loadMore: appendPage });
const searchFetcher = createLatestFetcher();
let groupFilter = null;
let isListInUse = false;
let lastPointerMoveTime = -Infinity;
let isReloading = false;

/** Fetch the first `limit` matches, and return the next page of those not in `displayedIndices`. */
async function fetchPage(displayedIndices) {
  const parameters = {
    ...Object.fromEntries(new FormData(filterForm)),
    grouping: groupFilter?.grouping ?? null,
    group: groupFilter?.group ?? null,
    limit: displayedIndices.size + PAGE_SIZE + 1,
  };
  const matches = await searchFetcher.fetch(buildUrl("matches", parameters));
  if (!matches) return null;
  // An offset would skip rows, because labelling and scoring change the matches between pages.
  const newIndices = matches.indices.filter((index) => !displayedIndices.has(index));
  const query = new URLSearchParams(newIndices.slice(0, PAGE_SIZE).map((index) => ["index", index]));
  const rows = await searchFetcher.fetch(`api/rows?${query}`);
  if (!rows) return null;
  getElement("match-count").textContent = formatQuantity(matches.count, "row");
  getElement("more-rows").hidden = newIndices.length <= PAGE_SIZE;
  return rows;
}

async function reloadRows() {
  isReloading = true;
  const rows = await fetchPage(new Set()).finally(() => (isReloading = false));
  if (!rows) return;
  rowList.setRows(rows);
  isListInUse = false;
  getElement("refresh-rows").hidden = true;
  if (rows.length === 0) container.append(createElement("p", { className: "card empty muted" }, "No rows match."));
}

async function appendPage() {
  if (isReloading) return;
  const rows = await fetchPage(new Set(rowList.entries.map(({ row }) => row.index)));
  if (rows) rowList.appendRows(rows);
}

/** Apply new scores at once only to an untouched list. Reordering it later could put a label on the wrong row. */
function handleNewScores() {
  const isPointerActive = performance.now() - lastPointerMoveTime < POINTER_IDLE_MS;
  if (rowList.entries.length > 0 && (isListInUse || isPointerActive || scrollY > 0)) {
    getElement("refresh-rows").hidden = false;
  } else {
    reloadRows();
  }
}

function setGroupFilter(filter) {
  groupFilter = filter;
  getElement("clear-group").hidden = filter === null;
  getElement("clear-group").textContent = filter && `${filter.description} ✕`;
  reloadRows();
}

/** Open the Rows view on one group. `grouping` and `group` are indices into the status's groupings. */
export function showGroup(grouping, group, description) {
  filterForm.reset();
  setGroupFilter({ grouping, group, description });
  location.hash = "rows";
}

subscribe(["file"], () => {
  filterForm.reset();
  setGroupFilter(null);
});
subscribe(["scores"], handleNewScores);
subscribe(["threshold"], reloadRows);
subscribe(["view"], () => {
  if (state.view === "rows" && filterForm.elements.label.value !== "any") reloadRows();
});
filterForm.addEventListener("input", reloadRows);
filterForm.addEventListener("submit", (event) => {
  event.preventDefault();
  rowList.focusSelection();
});
container.addEventListener("focusin", () => (isListInUse = true));
container.addEventListener("pointermove", () => (lastPointerMoveTime = performance.now()));
getElement("clear-group").addEventListener("click", () => setGroupFilter(null));
getElement("refresh-rows").addEventListener("click", reloadRows);
getElement("more-rows").addEventListener("click", appendPage);
addEventListener("keydown", (event) => {
  if (event.key === "/" && state.view === "rows" && isShortcut(event)) {
    event.preventDefault();
    filterForm.elements.search.select();
  }
});
