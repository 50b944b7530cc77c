// A list of row cards with one selected row, which the keyboard moves and labels.

import { createElement, setChildren } from "../shared/dom.js";
import { fetchJson } from "../shared/http.js";
import { getLabel, saveLabel, undoLabel } from "./labels.js";
import { hasScore, renderRow } from "./row-card.js";
import { isFlagged, state, subscribe } from "./state.js";

const MAX_ROWS_PER_REQUEST = 100;

export class RowList {
  /** Entries of the form `{ row, card }`, in display order. */
  entries = [];
  #selectedEntry = null;
  #container;
  #showVerdicts;
  #loadMore;

  /** `loadMore` is called when the selection tries to move past the last row. */
  constructor(container, { view, showVerdicts, loadMore }) {
    this.#container = container;
    this.#showVerdicts = showVerdicts;
    this.#loadMore = loadMore;
    subscribe(["labels"], () => this.entries.forEach(updateLabelButtons));
    subscribe(["scores"], () => this.#reloadUnscoredRows());
    subscribe(["file"], () => this.setRows([]));
    addEventListener("keydown", (event) => {
      if (state.view === view && isShortcut(event)) this.#handleKey(event);
    });
  }

  setRows(rows) {
    const hadFocus = this.#container.contains(document.activeElement);
    this.entries = [];
    this.#selectedEntry = null;
    setChildren(this.#container);
    this.appendRows(rows);
    if (hadFocus) this.focusSelection();
  }

  appendRows(rows) {
    const displayedIndices = new Set(this.entries.map(({ row }) => row.index));
    for (const row of rows.filter(({ index }) => !displayedIndices.has(index))) {
      const card = createElement("article", { className: "row card stack", tabIndex: -1, ariaLabel: `Row ${row.index + 1}` });
      const entry = { row, card };
      card.addEventListener("focusin", () => this.#select(entry));
      card.addEventListener("click", (event) => this.#handleClick(entry, event));
      this.#renderEntry(entry);
      this.entries.push(entry);
      this.#container.append(card);
    }
    if (!this.#selectedEntry && this.entries.length > 0) this.#select(this.entries[0]);
  }

  setShowVerdicts(showVerdicts) {
    this.#showVerdicts = showVerdicts;
    this.render();
  }

  render() {
    this.entries.forEach((entry) => this.#renderEntry(entry));
  }

  focusSelection() {
    this.#selectedEntry?.card.focus({ preventScroll: true });
    this.#selectedEntry?.card.scrollIntoView({ block: "nearest" });
  }

  #renderEntry(entry) {
    setChildren(entry.card, ...renderRow(entry.row, this.#showVerdicts));
    updateLabelButtons(entry);
  }

  async #reloadUnscoredRows() {
    const entries = this.entries.filter(({ row }) => row.verdict === null).slice(0, MAX_ROWS_PER_REQUEST);
    if (entries.length === 0) return;
    const query = new URLSearchParams(entries.map(({ row }) => ["index", row.index]));
    const rows = await fetchJson(`api/rows?${query}`);
    entries.forEach((entry, position) => {
      if (rows[position]?.key !== entry.row.key || rows[position].verdict === null) return;
      entry.row = rows[position];
      this.#renderEntry(entry);
    });
  }

  #select(entry) {
    this.#selectedEntry?.card.classList.remove("selected");
    this.#selectedEntry = entry;
    entry.card.classList.add("selected");
  }

  async #moveSelection(step) {
    const position = this.entries.indexOf(this.#selectedEntry) + step;
    if (position === this.entries.length) await this.#loadMore();
    if (this.entries[position]) this.#select(this.entries[position]);
    this.focusSelection();
  }

  #saveLabel(entry, label) {
    saveLabel(entry.row, label, () => {
      if (!entry.card.isConnected) return;
      this.#select(entry);
      this.focusSelection();
    });
  }

  #handleClick(entry, event) {
    const button = event.target.closest(".label-buttons button");
    if (!button) return;
    const label = button.value === "true";
    this.#saveLabel(entry, label === getLabel(entry.row) ? null : label);
  }

  #handleKey(event) {
    const key = event.key.toLowerCase();
    const entry = this.#selectedEntry;
    const hasFocus = this.#container.contains(event.target);
    if (key === "u") {
      if (!event.repeat) undoLabel();
    } else if (!entry) {
      return;
    } else if (key === "j" || (hasFocus && key === "arrowdown")) {
      this.#moveSelection(1);
    } else if (key === "k" || (hasFocus && key === "arrowup")) {
      this.#moveSelection(-1);
    } else {
      const label = this.#getLabelForKey(key, entry.row);
      if (label === null || event.repeat) return;
      if (isInViewport(entry.card)) {
        this.#saveLabel(entry, label);
        this.#moveSelection(1);
      } else {
        // The user has scrolled away, and must see which row is selected before a key labels it.
        this.#select(this.entries.find(({ card }) => isInViewport(card)) ?? entry);
        this.focusSelection();
      }
    }
    event.preventDefault();
  }

  /** Return the label that `key` assigns to `row`, or null if it assigns none. */
  #getLabelForKey(key, row) {
    if (key === "s" || key === "n") return key === "s";
    if (!this.#showVerdicts || !hasScore(row)) return null;
    if (key === "c") return isFlagged(row.verdict);
    if (key === "x") return !isFlagged(row.verdict);
    return null;
  }
}

function isInViewport(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

function updateLabelButtons({ row, card }) {
  for (const button of card.querySelectorAll(".label-buttons button")) {
    button.ariaPressed = button.value === String(getLabel(row));
  }
}

/** Return whether a key press is meant for the page, and not for a form control or the browser. */
export function isShortcut(event) {
  const isTyping = event.target.closest("input:not([type=range], [type=checkbox]), select, dialog") !== null;
  return !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey;
}
