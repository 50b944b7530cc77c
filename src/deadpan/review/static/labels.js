// Saves labels, undoes them, and mirrors the labels that other tabs save.

import { fetchJson } from "../shared/http.js";
import { publish, state, subscribe } from "./state.js";
import { showError, showMessage } from "./toast.js";

let labels = new Map();
let loadedVersion = null;
let pendingRequests = Promise.resolve();
let pendingSaveCount = 0;
const undoStack = [];

/** Run `operation` after all earlier ones, so that fast key presses reach the server in order. */
function enqueue(operation) {
  const result = pendingRequests.then(operation);
  pendingRequests = result.catch(() => {});
  return result;
}

/** Return true (sarcastic), false (not sarcastic) or null (unlabelled). */
export function getLabel(row) {
  return labels.get(row.key) ?? null;
}

/** Store `label` if the row's stored label is still `expected`. Returns whether it was stored. */
async function putLabel(row, label, expected) {
  try {
    await fetchJson(`api/labels/${row.key}`, { method: "PUT", json: { label, expected } });
  } catch (error) {
    showError(`Row ${row.index + 1} was not saved. ${error.message}`);
    return false;
  }
  labels.set(row.key, label);
  publish("labels");
  return true;
}

/** Save a row's label. `onUndo` is called if the change is undone later. */
export function saveLabel(row, label, onUndo) {
  pendingSaveCount += 1;
  enqueue(async () => {
    const previousLabel = getLabel(row);
    if (label !== previousLabel && (await putLabel(row, label, previousLabel))) {
      undoStack.push({ row, label, previousLabel, onUndo });
      const description = label === null ? "unlabelled" : `saved as ${label ? "sarcastic" : "not sarcastic"}`;
      showMessage(`Row ${row.index + 1} ${description}`, { title: "Undo", onclick: undoLabel });
    }
    pendingSaveCount -= 1;
  });
}

export function undoLabel() {
  enqueue(async () => {
    const change = undoStack.pop();
    if (!change) {
      showMessage("Nothing to undo");
    } else if (await putLabel(change.row, change.previousLabel, change.label)) {
      change.onUndo();
      showMessage(`Undid the label of row ${change.row.index + 1}`);
    }
  });
}

function reloadLabelsIfChanged() {
  const { file, label_revision: revision } = state.status;
  const version = `${file?.id} ${file?.row_count} ${revision}`;
  if (!file || version === loadedVersion) return;
  enqueue(async () => {
    labels = new Map(Object.entries(await fetchJson("api/labels")));
    loadedVersion = version;
    publish("labels");
  });
}

subscribe(["status"], reloadLabelsIfChanged);
subscribe(["file"], () => undoStack.splice(0));
addEventListener("beforeunload", (event) => {
  if (pendingSaveCount > 0) event.preventDefault();
});
