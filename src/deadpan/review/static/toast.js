// Transient messages at the bottom of the window.

import { createElement, getElement, setChildren } from "../shared/dom.js";

const TOAST_DURATION_MS = 5000;

/** Show `message` for a few seconds, with an optional `{ title, onclick }` action. */
export function showMessage(message, action) {
  if (getElement("toast").querySelector(".error")) return;
  const button = action && createElement("button", { className: "link", onclick: action.onclick }, action.title);
  const toast = createElement("p", { className: "notice" }, message, button);
  setChildren(getElement("toast"), toast);
  setTimeout(() => toast.remove(), TOAST_DURATION_MS);
}

/** Show `message` until it is dismissed. Later messages do not replace it, so a failed save is never missed. */
export function showError(message) {
  const button = createElement("button", { className: "link", onclick: clearToast }, "Dismiss");
  setChildren(getElement("toast"), createElement("p", { className: "notice error", role: "alert" }, message, button));
}

export function clearToast() {
  setChildren(getElement("toast"));
}
