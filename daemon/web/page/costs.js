// A cost is shown with what is known of the prices behind it.

import { money } from "./format.js";
import { t } from "./i18n.js";

/** @typedef {{ cost_basis: CostBasis }[]} Costed */

/** @param {Costed} rows @param {CostBasis} basis */
const has = (rows, basis) => rows.some((row) => row.cost_basis === basis);

/** Of a sum of costs. @param {Costed} rows @returns {CostBasis} */
export function basisOf(rows) {
  if (rows.every((row) => row.cost_basis === "unknown")) return "unknown";
  if (has(rows, "unknown") || has(rows, "partial")) return "partial";
  return has(rows, "estimated") ? "estimated" : "known";
}

/** @param {number | null} cost @param {CostBasis} basis */
export function markedCost(cost, basis) {
  if (cost === null || basis === "unknown") return "–";
  return `${basis === "estimated" ? "≈ " : ""}${money(cost)}${basis === "partial" ? "*" : ""}`;
}

/** Explains the marks on these costs and on their sums. @param {Costed} rows */
export const costNote = (rows) =>
  [has(rows, "estimated") && t("cost-estimated"), basisOf(rows) === "partial" && t("cost-partial")]
    .filter(Boolean)
    .join(" ");
