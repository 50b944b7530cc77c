// State shared by the views, and the events that announce its changes.

import { getElement } from "../shared/dom.js";
import { createLatestFetcher, fetchJson } from "../shared/http.js";

const POLL_INTERVAL_MS = 1000;

export const state = {
  status: null, // The last response of GET /api/status.
  threshold: null, // The threshold that the user chose. With null, the model's own verdicts apply.
  view: null,
};

const events = new EventTarget();
const statusFetcher = createLatestFetcher();

/**
 * Call `listener` on each of the named events:
 * "status" (any poll), "file" (another file or model), "scores", "labels", "threshold" and "view".
 */
export function subscribe(eventNames, listener) {
  for (const name of eventNames) {
    events.addEventListener(name, () => listener());
  }
}

export function publish(eventName) {
  events.dispatchEvent(new Event(eventName));
}

export function getThreshold() {
  return state.threshold ?? state.status.model.threshold;
}

export function setThreshold(threshold) {
  state.threshold = threshold;
  publish("threshold");
}

export function isFlagged(verdict) {
  return state.threshold === null ? verdict.sarcastic : verdict.probability >= state.threshold;
}

/** Build an API URL that carries `parameters` and the chosen threshold. Null values are left out. */
export function buildUrl(path, parameters = {}) {
  const entries = Object.entries({ threshold: state.threshold, ...parameters });
  return `api/${path}?${new URLSearchParams(entries.filter(([, value]) => value !== null))}`;
}

/** Fetch the server's status, and publish an event for each part of it that has changed. */
export async function refreshStatus() {
  const status = await statusFetcher.fetch("api/status");
  if (!status) return;
  const previousStatus = state.status;
  state.status = status;
  if (status.model?.version !== previousStatus?.model?.version) state.threshold = null;
  publish("status");
  if (!status.file) return;
  if (status.file.id !== previousStatus?.file?.id) {
    publish("file");
  } else if (JSON.stringify(status.file) !== JSON.stringify(previousStatus.file)) {
    publish("scores");
  }
}

/** POST to an API path that changes the server's state, and refresh the status. */
export async function postCommand(path, options = {}) {
  const body = await fetchJson(`api/${path}`, { method: "POST", ...options });
  await refreshStatus();
  return body;
}

export async function pollStatus() {
  const notice = getElement("connection-error");
  try {
    await refreshStatus();
    notice.hidden = true;
  } catch (error) {
    notice.textContent = error.message;
    notice.hidden = false;
  }
  setTimeout(pollStatus, POLL_INTERVAL_MS);
}
