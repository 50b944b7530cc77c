// HTTP requests whose errors carry a message fit to display.

export class RequestError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Send a request with an optional `json` body. Throws `RequestError` unless the response has a 2xx status. */
export async function sendRequest(url, { json, headers = {}, ...options } = {}) {
  if (json !== undefined) {
    options.body = JSON.stringify(json);
    headers = { ...headers, "Content-Type": "application/json" };
  }
  let response;
  try {
    response = await fetch(url, { headers, ...options });
  } catch {
    throw new RequestError("Cannot reach the deadpan server. Check that it is still running, then try again.", 0);
  }
  if (!response.ok) {
    const body = await response.json().catch(() => ({}));
    const message = typeof body.detail === "string" ? body.detail : `The server returned HTTP ${response.status}.`;
    throw new RequestError(message, response.status);
  }
  return response;
}

export async function fetchJson(url, options) {
  const response = await sendRequest(url, options);
  return response.json();
}

/**
 * Create a variant of `fetchJson` in which each call aborts the previous one.
 * A superseded call resolves to null, so a late response never replaces a newer one.
 */
export function createLatestFetcher() {
  let controller = new AbortController();

  async function fetchLatest(url, options) {
    controller.abort();
    controller = new AbortController();
    const { signal } = controller;
    try {
      const body = await fetchJson(url, { ...options, signal });
      return signal.aborted ? null : body;
    } catch (error) {
      if (signal.aborted) return null;
      throw error;
    }
  }

  return { fetch: fetchLatest, abort: () => controller.abort() };
}
