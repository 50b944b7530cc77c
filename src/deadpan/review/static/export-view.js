// The Export view: downloads the scored file and the labels.

import { createElement, formatQuantity, getElement } from "../shared/dom.js";
import { sendRequest } from "../shared/http.js";
import { buildUrl, state, subscribe } from "./state.js";

const OBJECT_URL_LIFETIME_MS = 60_000;

/** Fetch the file before saving it, so that a failed export shows its error and saves nothing. */
async function downloadFile(button, url, fileName) {
  button.disabled = true;
  try {
    const response = await sendRequest(url);
    const href = URL.createObjectURL(await response.blob());
    createElement("a", { href, download: fileName }).click();
    setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
  } finally {
    button.disabled = false;
  }
}

function renderExportDetails() {
  const { file, label_source: labelSource, directory } = state.status;
  const unscoredCount = file.row_count - file.processed_count;
  getElement("export-state").textContent =
    unscoredCount > 0 ? `${formatQuantity(unscoredCount, "row")} will be marked as not scored.` : "";
  getElement("source-snippet").textContent = labelSource.snippet;
  getElement("label-location").textContent = `Labels are saved as you make them, in ${directory}.`;
}

subscribe(["file", "scores"], renderExportDetails);
getElement("export-scored").addEventListener("click", (event) => {
  const format = getElement("export-format").value;
  const stem = state.status.file.name.replace(/(.)\..*/, "$1");
  downloadFile(event.target, buildUrl("export/scored", { format }), `${stem}-scored.${format}`);
});
getElement("export-labels").addEventListener("click", (event) => {
  downloadFile(event.target, "api/export/labels", state.status.label_source.file_name);
});
