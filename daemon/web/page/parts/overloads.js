// The latest overloads: when, how much, for how long, and who yielded.

import { html } from "../vendor/libraries.js";
import { power, title, when } from "../format.js";
import { t } from "../i18n.js";
import { statusOf } from "../kinds.js";
import { Card } from "./basics.js";

const LISTED = 3;
/** From here on, a length is told in minutes. */
const LONG_S = 120;

/** @param {OverloadReport} overload */
function length({ at, until }) {
  if (!until) return t("overload-going-on");
  const seconds = Math.max(Math.ceil((Date.parse(until) - Date.parse(at)) / 1000), 1);
  return t("overload-lasted", {
    length: seconds < LONG_S ? `${seconds}\u00a0s` : `${Math.round(seconds / 60)}\u00a0min`,
  });
}

/** @param {OverloadReport} overload */
function extent({ power_w, limit_w, estimated, circuit }) {
  const sizes = { excess: power(power_w - limit_w), limit: power(limit_w) };
  return [circuit, estimated ? t("overload-by-estimate", sizes) : t("overload-by", sizes)].filter(Boolean).join(" · ");
}

/** @param {OverloadReport} overload @param {boolean} isWatching */
function relief({ yielded_w }, isWatching) {
  const who = Object.entries(yielded_w)
    .map(([id, watts]) => `${title(id)} ${power(watts)}`)
    .join(", ");
  if (!who) return t("overload-nobody");
  return isWatching ? t("overload-would-yield", { who }) : t("overload-yielded", { who });
}

/** @param {{ house: Snapshot, trail: Live["trail"], now: string }} props */
export function Overloads({ house, trail, now }) {
  const last = statusOf(house.grid)?.supply?.last_overload;
  const earlier = trail.flatMap(({ overload }) => (overload?.until && overload.at !== last?.at ? [overload] : []));
  const listed = [...earlier, ...(last ? [last] : [])].slice(-LISTED).reverse();
  return (
    listed.length > 0 &&
    html`<${Card} heading=${t("overload-heading")}>
      <ul class="overloads">
        ${listed.map(
          (overload) =>
            html`<li class=${overload.until ? "" : "poor"}>
              <time datetime=${overload.at}>${when(overload.at, now)}</time>
              <p>${extent(overload)}, ${length(overload)}</p>
              <p class="note">${relief(overload, house.dry_run)}</p>
            </li>`,
        )}
      </ul>
    <//>`
  );
}
