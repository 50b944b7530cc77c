// Filter and list the rows. The URL fragment holds the filters, so Back, Forward and links restore the same list.
const PAGE_SIZE = 50;
const FRAGMENT_PREFIX = "#rows?";
const filterForm = document.getElementById("filters");
const rowList = document.getElementById("row-list");
const statusLine = document.getElementById("status");
const showMoreButton = document.getElementById("show-more");
let listing = { rows: [], indices: [], filters: {} };
let updateCount = 0;

function renderRow(index) {
  const { dataset, method } = listing.filters;
  const row = listing.rows[index];
  const outcome = getOutcome(row, method);
  const summary = createElement(
    "summary",
    "",
    createElement("span", outcome === "correct" ? "outcome correct" : "outcome wrong", outcome),
    createElement("span", "probability", row.predictions[method]?.[1].toFixed(2)),
    createElement("bdi", "row-text", row.text),
  );
  const details = createElement("details", "row", summary);
  const showTrace = async () => {
    const trace = await loadChunk(`${dataset}/${method}`).then(
      (traces) => traces[index],
      (error) => ({ warning: error.message }),
    );
    details.append(renderTrace(row, method, trace));
  };
  details.addEventListener("toggle", showTrace, { once: true });
  return details;
}

function showNextPage() {
  const start = rowList.children.length;
  rowList.append(...listing.indices.slice(start, start + PAGE_SIZE).map(renderRow));
  showMoreButton.hidden = rowList.children.length === listing.indices.length;
}

function matchesOutcome(row, { method, outcome }) {
  if (outcome !== "methods disagree") return !outcome || getOutcome(row, method) === outcome;
  return new Set(Object.values(row.predictions).map((prediction) => prediction?.[0])).size > 1;
}

/** Return a key that sorts confident errors first, then failed rows, then correct rows. */
function getSortKey(row, method) {
  const prediction = row.predictions[method];
  if (!prediction) return 2;
  return (prediction[0] === row.label ? 4 : 1) - Math.abs(prediction[1] - row.label);
}

async function findRows(filters) {
  const rows = await loadChunk(filters.dataset);
  const terms = parseQuery(filters.query);
  const searchesRationales = terms.length > 0 && filters.scope === "rationales";
  const rationales = searchesRationales ? indexRationales(await loadChunk(`${filters.dataset}/${filters.method}`)) : [];
  const matchesQuery = (index) =>
    terms.every((term) => getSearchableText(rows[index]).includes(term) || rationales[index]?.includes(term));
  const sortKeys = rows.map((row) => getSortKey(row, filters.method));
  const indices = [...rows.keys()].filter((index) => matchesOutcome(rows[index], filters) && matchesQuery(index));
  return { rows, filters, indices: indices.sort((first, second) => sortKeys[first] - sortKeys[second]) };
}

async function updateList() {
  const updateNumber = ++updateCount;
  rowList.ariaBusy = "true";
  const filters = Object.fromEntries(new FormData(filterForm));
  const result = await findRows(filters).catch((error) => ({ rows: [], indices: [], filters, error }));
  if (updateNumber !== updateCount) return; // a later update has replaced this one
  listing = result;
  const [matchCount, rowCount] = [result.indices, result.rows].map(({ length }) => length.toLocaleString("en"));
  statusLine.textContent =
    result.error?.message ??
    `${matchCount} of ${rowCount} rows of ${filters.dataset} for ${filters.method}, confident errors first.`;
  rowList.replaceChildren();
  showNextPage();
  rowList.ariaBusy = "false";
}

function restoreFilters() {
  const hasFilters = location.hash.startsWith(FRAGMENT_PREFIX);
  if (hasFilters || !location.hash) filterForm.reset(); // a link to a section keeps the filters
  if (hasFilters) {
    for (const [name, value] of new URLSearchParams(location.hash.slice(FRAGMENT_PREFIX.length))) {
      const control = filterForm.elements.namedItem(name);
      if (control) control.value = value;
      if (control?.selectedIndex === -1) control.selectedIndex = 0;
    }
    document.getElementById("rows").scrollIntoView();
  }
  updateList();
}

function saveFilters(event) {
  const entries = [...new FormData(filterForm)].filter(([, value]) => value);
  const fragment = FRAGMENT_PREFIX + new URLSearchParams(entries);
  const isTyping = event.target.name === "query" && location.hash.startsWith(FRAGMENT_PREFIX);
  history[isTyping ? "replaceState" : "pushState"](null, "", fragment);
  updateList();
}

function moveFocus(step) {
  const current = document.activeElement.closest(".row");
  if (step > 0 && current && !current.nextElementSibling) showNextPage();
  const next = current ? current[step > 0 ? "nextElementSibling" : "previousElementSibling"] : rowList.firstElementChild;
  next?.firstElementChild.focus();
}

function handleKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  if (event.key === "j" || event.key === "k") moveFocus(event.key === "j" ? 1 : -1);
  if (event.key === "/") {
    event.preventDefault();
    filterForm.elements.query.focus();
  }
}

filterForm.addEventListener("input", saveFilters);
filterForm.addEventListener("submit", (event) => {
  event.preventDefault();
  moveFocus(1);
});
showMoreButton.addEventListener("click", showNextPage);
document.addEventListener("keydown", handleKey);
addEventListener("hashchange", restoreFilters);
addEventListener("pageshow", restoreFilters);
