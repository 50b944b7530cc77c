// The Queue view: the unlabelled rows from which a model learns most.

import { getElement } from "../shared/dom.js";
import { createLatestFetcher } from "../shared/http.js";
import { getLabel } from "./labels.js";
import { RowList } from "./row-list.js";
import { buildUrl, state, subscribe } from "./state.js";

const rowList = new RowList(getElement("queue-list"), { view: "queue", showVerdicts: false, loadMore: appendRows });
const queueFetcher = createLatestFetcher();

function renderProgress() {
  const rowCount = rowList.entries.length;
  const labelledCount = rowList.entries.filter(({ row }) => getLabel(row) !== null).length;
  getElement("queue-progress").textContent =
    rowCount === 0 ? "No scored, unlabelled rows" : `${labelledCount} of ${rowCount} labelled`;
}

async function appendRows() {
  const excludedIndices = rowList.entries.map(({ row }) => row.index);
  const rows = await queueFetcher.fetch(buildUrl("queue"), { method: "POST", json: excludedIndices });
  if (!rows) return;
  rowList.appendRows(rows);
  getElement("more-queue").hidden = rows.length === 0;
  renderProgress();
}

function fillEmptyQueue() {
  if (state.view === "queue" && state.status?.file && rowList.entries.length === 0) appendRows();
}

subscribe(["file"], queueFetcher.abort);
subscribe(["view", "file", "scores"], fillEmptyQueue);
subscribe(["labels"], renderProgress);
subscribe(["threshold"], () => rowList.render());
getElement("more-queue").addEventListener("click", appendRows);
getElement("show-verdicts").addEventListener("change", (event) => rowList.setShowVerdicts(event.target.checked));
