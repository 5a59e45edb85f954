// What mahas saved, against the same house without it.

import { ChevronLeft, ChevronRight, Download, html, useState } from "../vendor/libraries.js";
import { usePolled } from "../api.js";
import { costNote, markedCost } from "../costs.js";
import { DAY_MS, dateAfter, energy, fixed, money, spell, title } from "../format.js";
import { t } from "../i18n.js";
import { inOrder } from "../kinds.js";
import { Avatar, Card, Choice, Figures, Icon, IconButton, Nothing } from "../parts/basics.js";
import { Chart } from "../parts/chart.js";
import { ink } from "../theme.js";

/**
 * @typedef {{ money: number, margin: number, kwh: number, outside_band_k_h: number }} Saving
 * @typedef {{ drawn_kwh: number, supplied_kwh: number, estimated: boolean, cost: number | null, cost_basis: CostBasis, saving: Saving | null }} Use
 * @typedef {{ start: string, hours: number, watch_only_hours: number, house: Use, agents: Record<string, Use>, everything_else: Use | null }} Period
 * @typedef {"day" | "week" | "month"} Grouping
 */

const CHARTED = { day: 14, week: 8, month: 12 };
/** Less is a thermostat's ripple. */
const NOTABLE_KELVIN_HOURS = 0.5;
/** Less is shown as zero. */
const HALF_A_CENT = 0.005;
const UNKNOWN = "–";

/** The first day of the period that is `back` of them before today's. @param {Grouping} grouping @param {number} back @param {string} now */
function startOf(grouping, back, now) {
  const today = new Date(dateAfter(now, 0));
  const sinceMonday = (today.getUTCDay() + 6) % 7;
  const starts = {
    day: today.getTime() - back * DAY_MS,
    week: today.getTime() - (sinceMonday + 7 * back) * DAY_MS,
    month: Date.UTC(today.getUTCFullYear(), today.getUTCMonth() - back),
  };
  return new Date(starts[grouping]).toISOString().slice(0, 10);
}

/** @param {Grouping} grouping @param {string} start */
function nameOf(grouping, start) {
  const date = (/** @type {Intl.DateTimeFormatOptions} */ options) => spell(start, { ...options, timeZone: "UTC" });
  return {
    day: { short: date({ day: "numeric" }), long: date({ weekday: "long", day: "numeric", month: "long" }) },
    week: {
      short: date({ day: "numeric", month: "numeric" }),
      long: t("savings-week-of", { date: date({ dateStyle: "long" }) }),
    },
    month: { short: date({ month: "short" }), long: date({ month: "long", year: "numeric" }) },
  }[grouping];
}

/** @param {Live} live */
export function Savings({ house, now }) {
  const [{ grouping, back }, show] = useState({ grouping: /** @type {Grouping} */ ("week"), back: 0 });
  const count = CHARTED[grouping];
  const newest = back - (back % count);
  const starts = Array.from({ length: count }, (_, index) => startOf(grouping, newest + count - 1 - index, now));
  const last = new Date(Date.parse(startOf(grouping, newest - 1, now)) - DAY_MS).toISOString().slice(0, 10);
  const query = `period=${grouping}&from=${starts[0]}&to=${last}`;
  /** @type {{ rows?: Period[], error?: string }} */
  const { rows, error } = usePolled(`savings?${query}`);
  const start = startOf(grouping, back, now);
  const chosen = rows?.find((row) => row.start === start);

  return html`
    <div class="toolbar">
      <${Choice}
        label=${t("savings-period")}
        choices=${Object.entries({ day: t("savings-day"), week: t("savings-week"), month: t("savings-month") })}
        value=${grouping}
        pick=${(/** @type {Grouping} */ picked) => show({ grouping: picked, back: 0 })}
      />
      <div class="pager">
        <${IconButton}
          of=${ChevronLeft}
          label=${t("savings-earlier")}
          onClick=${() => show({ grouping, back: back + 1 })}
        />
        <b>${nameOf(grouping, start).long}</b>
        <${IconButton}
          of=${ChevronRight}
          label=${t("savings-later")}
          disabled=${back === 0}
          onClick=${() => show({ grouping, back: back - 1 })}
        />
      </div>
      <a class="button" href="api/savings.csv?${query}" download><${Icon} of=${Download} />CSV</a>
    </div>
    <div class="columns savings">
      <${Card} heading=${t("savings-heading")} note=${t("savings-against")}>
        ${
          chosen
            ? html`<${Verdict} period=${chosen} />`
            : html`<${Nothing}>${error ?? (rows ? t("savings-nothing") : t("savings-loading"))}<//>`
        }
        ${rows?.some((row) => row.house.saving) && html`<${Bars} rows=${rows} starts=${starts} grouping=${grouping} />`}
      <//>
      ${chosen && html`<${ByAgent} house=${house} period=${chosen} />`}
      <${Card} heading=${t("savings-method")}>
        ${[t("savings-baseline"), t("savings-counted"), t("savings-not-counted"), t("savings-margin")].map(
          (text) => html`<p class="note">${text}</p>`,
        )}
      <//>
    </div>
  `;
}

/** @param {Use} used @param {number} kwh */
const markedEnergy = (used, kwh) => `${used.estimated ? "≈ " : ""}${energy(kwh)}`;

/** @param {{ period: Period }} props */
function Verdict({ period: { house, hours, watch_only_hours } }) {
  const { saving, cost, cost_basis } = house;
  const figures = html`<${Figures}
    of=${[
      [t("savings-bill"), cost !== null && markedCost(cost, cost_basis)],
      // The saving covers only the time with known prices.
      [t("savings-without"), cost !== null && cost_basis === "known" && saving && `≈ ${money(cost + saving.money)}`],
      [t("savings-import"), markedEnergy(house, house.drawn_kwh)],
      [
        saving && saving.kwh < 0 ? t("savings-more-energy") : t("savings-less-energy"),
        saving && `≈ ${energy(Math.abs(saving.kwh))}`,
      ],
    ]}
  />`;
  if (!saving) return html`<${Nothing}>${t("savings-no-estimate")}<//>${figures}`;
  const isLoss = saving.money <= -HALF_A_CENT;
  const remarks = [
    Math.abs(saving.money) < saving.margin && t("savings-within-margin"),
    saving.outside_band_k_h >= NOTABLE_KELVIN_HOURS &&
      t("savings-less-comfort", { amount: fixed(saving.outside_band_k_h, 1) }),
    watch_only_hours > 0 && t("savings-watch-only", { hours: fixed(watch_only_hours, 1) }),
    t("savings-hours", { hours: fixed(hours, 1) }),
  ];
  return html`
    <p class="headline ${isLoss ? "over" : ""}">
      <b>≈ ${money(saving.money)}</b>${" "}<span
        >± ${money(saving.margin)} ${isLoss ? t("savings-lost") : t("savings-saved")}</span
      >
    </p>
    <p class="note">${remarks.filter(Boolean).join(" ")}</p>
    ${figures}
  `;
}

/** @param {{ rows: Period[], starts: string[], grouping: Grouping }} props */
function Bars({ rows, starts, grouping }) {
  const amounts = starts.map((start) => rows.find((row) => row.start === start)?.house.saving?.money ?? null);
  /** @param {string} label @param {string} color @param {(amount: number) => boolean} isOwn */
  const bars = (label, color, isOwn) => {
    const values = amounts.map((amount) => (amount !== null && isOwn(amount) ? amount : null));
    return { label, color, values, shape: "bars", fill: "solid" };
  };
  return html`<${Chart}
    label=${t("savings-heading")}
    height=${180}
    fromZero
    bare
    times=${starts.map((_, index) => index)}
    names=${starts.map((start) => nameOf(grouping, start))}
    format=${(/** @type {number} */ amount) => money(amount)}
    series=${[
      bars(t("savings-saving"), ink("accent"), (amount) => amount >= 0),
      bars(t("savings-loss"), ink("danger"), (amount) => amount < 0),
    ]}
  />`;
}

/** @param {{ house: Snapshot, period: Period }} props */
function ByAgent({ house, period }) {
  const recorded = Object.keys(period.agents);
  const ids = new Set([
    ...inOrder(house.agents)
      .map(({ id }) => id)
      .filter((id) => recorded.includes(id)),
    ...recorded,
  ]);
  /** @param {Children} name @param {Use} used */
  const line = (name, used) =>
    html`<tr>
      <th scope="row"><div>${name}</div></th>
      <td>${markedEnergy(used, used.drawn_kwh - used.supplied_kwh)}</td>
      <td>${markedCost(used.cost, used.cost_basis)}</td>
      <td class=${used.saving && used.saving.money <= -HALF_A_CENT ? "loss" : ""}>
        ${used.saving ? money(used.saving.money) : UNKNOWN}
        ${used.saving && used.saving.margin >= HALF_A_CENT && html`<small>± ${money(used.saving.margin)}</small>`}
      </td>
    </tr>`;
  const headings = [t("savings-agent"), t("savings-energy"), t("savings-cost"), t("savings-saving")];
  const note = `${t("savings-marks")} ${costNote([period.house, ...Object.values(period.agents)])}`;
  return html`<${Card} heading=${t("savings-by-agent")} note=${note} kind="by-agent">
    <table>
      <thead>
        <tr>
          ${headings.map((name) => html`<th scope="col">${name}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${[...ids].map((id) => line(html`<${Avatar} house=${house} id=${id} />${title(id)}`, period.agents[id]))}
        ${period.everything_else && line(t("savings-everything-else"), period.everything_else)}
      </tbody>
      <tfoot>
        ${line(t("savings-house"), period.house)}
      </tfoot>
    </table>
  <//>`;
}
