// Match a query against rows and rationales, ignoring case, accents, the style of quotation marks and word order.
const BOILERPLATE_SHARE = 0.2;
const MIN_BOILERPLATE_ROWS = 10;
const rationaleIndexes = new WeakMap();

function normalizeText(text) {
  return text
    .replace(/[‘’‛ʼ´`′]/g, "'")
    .replace(/[“”„‟«»]/g, '"')
    .replace(/[‐-―−]/g, "-")
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();
}

/** Split a query into its words and its quoted phrases. */
function parseQuery(query) {
  const matches = normalizeText(query).matchAll(/"([^"]+)"|[^\s"]+/g);
  return Array.from(matches, ([word, phrase]) => phrase?.replace(/\s+/g, " ") ?? word);
}

function getSearchableText(row) {
  const turns = (row.context ?? []).map((turn) => turn.text);
  return (row.searchableText ??= normalizeText([row.id, row.text, ...turns].join("\n")));
}

/** Return the strings nested in a value, without the keys of its objects. */
function collectStrings(value) {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(collectStrings) : [];
}

/** Return the searchable text of each trace, without the sentences that recur in many rows apart from numbers. */
function indexRationales(traces) {
  if (rationaleIndexes.has(traces)) return rationaleIndexes.get(traces);
  const getTemplate = (sentence) => sentence.replace(/[-+]?\d[\d.,]*|"[^"]*"/g, "");
  const sentencesByRow = traces.map(({ usage, ...trace }) =>
    normalizeText([...new Set(collectStrings(trace))].join("\n")).split(/(?<=[.!?]) |\n/),
  );
  const templatesByRow = sentencesByRow.map((sentences) => sentences.map(getTemplate));
  const rowCounts = new Map();
  for (const templates of templatesByRow) {
    for (const template of new Set(templates)) rowCounts.set(template, (rowCounts.get(template) ?? 0) + 1);
  }
  const maxRowCount = Math.max(MIN_BOILERPLATE_ROWS, BOILERPLATE_SHARE * traces.length);
  const index = sentencesByRow.map((sentences, rowIndex) =>
    sentences.filter((_, position) => rowCounts.get(templatesByRow[rowIndex][position]) <= maxRowCount).join(" "),
  );
  rationaleIndexes.set(traces, index);
  return index;
}
