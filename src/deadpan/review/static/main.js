// Entry point of the review app: navigation, the header and scoring progress.

import { createElement, formatCount, formatQuantity, getElement, setChildren } from "../shared/dom.js";
import { RequestError } from "../shared/http.js";
import "./export-view.js";
import "./file-picker.js";
import "./overview-view.js";
import "./queue-view.js";
import "./rows-view.js";
import { pollStatus, postCommand, publish, state, subscribe } from "./state.js";
import "./summary.js";
import { clearToast, showError } from "./toast.js";
import "./train-view.js";

function showCurrentView() {
  const links = Array.from(document.querySelectorAll("nav a"));
  const currentLink = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) {
    link.ariaCurrent = link === currentLink ? "page" : null;
    getElement(`${link.hash.slice(1)}-view`).hidden = link !== currentLink;
  }
  state.view = currentLink.hash.slice(1);
  getElement("review").dataset.view = state.view;
  publish("view");
}

function renderLayout() {
  const { file } = state.status;
  getElement("welcome").hidden = file !== null;
  getElement("review").hidden = file === null;
  getElement("edit-columns").hidden = file === null;
}

function renderFileState() {
  const { file, model } = state.status;
  document.title = `${file.name} · deadpan review`;
  const details = [
    `${file.is_complete ? "" : "first "}${formatQuantity(file.row_count, "row")}`,
    !file.is_complete && file.error === null && "reading the rest",
    file.failed_count > 0 && `${formatCount(file.failed_count)} with no verdict`,
    `column “${file.text_column}”`,
    `model ${model.name} (${model.version.slice(0, 7)})`,
  ];
  setChildren(getElement("file-description"), createElement("b", {}, file.name), ` · ${details.filter(Boolean).join(" · ")}`);

  const isScoring = file.state === "running";
  const counts = `${formatCount(file.processed_count)} of ${formatQuantity(file.row_count, "row")}`;
  getElement("progress").hidden = file.state === "finished";
  getElement("progress-text").textContent = isScoring ? `Scoring: ${counts}` : `Scoring stopped at ${counts}`;
  getElement("progress-bar").value = file.processed_count / (file.row_count || 1);
  getElement("toggle-scoring").textContent = isScoring ? "Cancel" : "Resume";
  getElement("file-error").textContent = file.error;
  getElement("file-error").hidden = file.error === null;
}

subscribe(["status"], renderLayout);
subscribe(["file", "scores"], renderFileState);
getElement("toggle-scoring").addEventListener("click", () => {
  postCommand(state.status.file.state === "running" ? "scoring/cancel" : "scoring/resume");
});
addEventListener("hashchange", showCurrentView);
addEventListener("keydown", (event) => {
  if (event.key === "Escape") clearToast();
});
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof RequestError)) return;
  event.preventDefault();
  showError(event.reason.message);
});

showCurrentView();
pollStatus();
