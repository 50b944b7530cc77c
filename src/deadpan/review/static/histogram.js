// A histogram of scores, with the flagged part of each bar in the sarcastic colour.

import { createElement, formatPercent, formatQuantity } from "../shared/dom.js";

export function renderHistogram({ counts, flagged_counts: flaggedCounts }) {
  const maxCount = Math.max(...counts);
  const bars = counts.map((count, bin) => {
    const range = `${formatPercent(bin / counts.length)} to ${formatPercent((bin + 1) / counts.length)}`;
    const height = count === 0 ? "0" : `max(2px, ${(100 * count) / maxCount}%)`;
    const flaggedPart = createElement("div", { style: { height: `${(100 * flaggedCounts[bin]) / (count || 1)}%` } });
    return createElement("div", { title: `${range}: ${formatQuantity(count, "row")}`, style: { height } }, flaggedPart);
  });
  const ariaLabel = `Row counts by chance of sarcasm, from 0% to 100%: ${counts.join(", ")}`;
  return createElement("div", { className: "histogram", role: "img", ariaLabel }, bars);
}
