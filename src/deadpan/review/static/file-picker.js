// Opens a dropped or chosen file, and asks for its columns when the server cannot infer them.

import { getElement, setChildren } from "../shared/dom.js";
import { fetchJson } from "../shared/http.js";
import { postCommand } from "./state.js";
import { clearToast, showMessage } from "./toast.js";

const dialog = getElement("columns-dialog");
const form = getElement("columns-form");
const fileInput = getElement("file-input");
let dialogSourceId = null;

/** Show the column form for `source`: an object with `source_id`, `name`, `columns`, `options` and `error`. */
function showColumnsDialog(source) {
  dialogSourceId = source.source_id;
  getElement("columns-title").textContent = `Columns of ${source.name}`;
  getElement("columns-error").textContent = source.error;
  getElement("columns-error").hidden = !source.error;
  for (const select of form.querySelectorAll("select")) {
    const emptyOption = new Option(select.name === "text" ? "Find automatically" : "None", "");
    setChildren(select, emptyOption, source.columns.map((column) => new Option(column, column)));
    select.value = source.options[select.name] ?? "";
  }
  form.elements.encoding.value = source.options.encoding;
  dialog.showModal();
}

async function openSource(path, options) {
  const source = await postCommand(path, options);
  if (source.error) {
    showColumnsDialog(source);
  } else {
    dialog.close();
  }
}

async function uploadFile(file) {
  if (!file) return;
  clearToast();
  showMessage(`Opening ${file.name}…`);
  await openSource(`sources?${new URLSearchParams({ name: file.name })}`, { body: file });
  clearToast();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const options = Object.fromEntries(Array.from(new FormData(form), ([name, value]) => [name, value || null]));
  openSource(`sources/${dialogSourceId}`, { json: options });
});
getElement("close-columns").addEventListener("click", () => dialog.close());
getElement("edit-columns").addEventListener("click", async () => showColumnsDialog(await fetchJson("api/sources/current")));
getElement("open-file").addEventListener("click", () => fileInput.click());
getElement("choose-file").addEventListener("click", () => fileInput.click());
fileInput.addEventListener("change", () => uploadFile(fileInput.files[0]).finally(() => (fileInput.value = "")));

addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  uploadFile(event.dataTransfer.files[0]);
});
