import { ChevronLeft, ChevronRight, Download, html, useState } from "../vendor/libraries.js";
import { usePolled } from "../api.js";
import { basisOf, costNote, markedCost } from "../costs.js";
import {
  DAY_MS,
  brief,
  dateAfter,
  energy,
  fixed,
  instantOf,
  level,
  money,
  power,
  seconds,
  spell,
  sum,
  title,
  when,
} from "../format.js";
import { t } from "../i18n.js";
import { REST, inOrder, look, nameOf } from "../kinds.js";
import { Avatar, Card, Choice, Figures, Icon, IconButton, Nothing } from "../parts/basics.js";
import { Chart, stacked } from "../parts/chart.js";
import { Refusal } from "../parts/forms.js";
import { ink } from "../theme.js";

const LISTED_OVERLOADS = 8;
/** A level is recorded each quarter hour, so a longer step has nothing in it. */
const LONGEST_STEP_S = 20 * 60;
/** Less would be shown as 0.0. */
const LEAST_KWH = 0.05;

/** @param {number} time */
const date = (time) => new Date(time).toISOString().slice(0, 10);

/** @param {string} day @param {Intl.DateTimeFormatOptions} options */
const spellDate = (day, options) => spell(day, { ...options, timeZone: "UTC" });

/** A month of days or a year of months, `back` of them before today's. @param {string} period @param {number} back @param {string} now */
function span(period, back, now) {
  const [year, month] = dateAfter(now, 0).split("-").map(Number);
  const daily = period === "day";
  /** @param {number} ahead */
  const edge = (ahead) => (daily ? Date.UTC(year, month - 1 - back + ahead) : Date.UTC(year - back + ahead));
  const [first, last] = [date(edge(0)), date(edge(1) - DAY_MS)];
  const starts = Array.from({ length: daily ? Number(last.slice(8)) : 12 }, (_, index) =>
    date(daily ? edge(0) + index * DAY_MS : Date.UTC(year - back, index)),
  );
  const names = starts.map((start) => ({
    short: spellDate(start, daily ? { day: "numeric" } : { month: "short" }),
    long: spellDate(start, daily ? { dateStyle: "full" } : { month: "long", year: "numeric" }),
  }));
  const name = spellDate(first, daily ? { month: "long", year: "numeric" } : { year: "numeric" });
  return { first, last, after: date(edge(1)), starts, names, name };
}

/** @param {Energy[]} rows @param {"drawn_kwh" | "supplied_kwh" | "cost"} field */
const total = (rows, field) => sum(rows.map((row) => row[field]));

/** Stands in for what is not there yet, or cannot be read. @param {{ error?: string }} props */
const Pending = ({ error }) =>
  error
    ? html`<${Refusal} of=${t("history-unreadable", { why: error })} />`
    : html`<${Nothing}>${t("history-loading")}<//>`;

/** @param {Live} live */
export function History({ house, now }) {
  const [period, setPeriod] = useState("day");
  const [back, setBack] = useState(0);
  const shown = span(period, back, now);
  const query = `period=${period}&from=${shown.first}&to=${shown.last}`;
  /** @type {{ rows?: Energy[], error?: string }} */
  const { rows, error } = usePolled(`history/energy?${query}`);
  const [from, to] = [shown.first, shown.after].map((day) => instantOf(`${day}T00:00`));
  /** @param {string} chosen */
  function pick(chosen) {
    setPeriod(chosen);
    setBack(0);
  }

  return html`
    <div class="toolbar">
      <${Choice}
        label=${t("history-period")}
        choices=${Object.entries({ day: t("history-by-day"), month: t("history-by-month") })}
        value=${period}
        pick=${pick}
      />
      <div class="pager">
        <${IconButton} of=${ChevronLeft} label=${t("history-earlier")} onClick=${() => setBack(back + 1)} />
        <b>${shown.name}</b>
        <${IconButton}
          of=${ChevronRight}
          label=${t("history-later")}
          disabled=${back === 0}
          onClick=${() => setBack(back - 1)}
        />
      </div>
      <a class="button" href="api/history/energy.csv?${query}" download><${Icon} of=${Download} />CSV</a>
    </div>
    ${
      rows?.length
        ? html`<${Bars} house=${house} rows=${rows} shown=${shown} />`
        : html`<${Card} heading=${t("history-heading")}>
            ${rows ? html`<${Nothing}>${t("history-nothing", { period: shown.name })}<//>` : html`<${Pending} error=${error} />`}
          <//>`
    }
    <div class="columns even">
      ${rows?.length ? html`<${Totals} house=${house} rows=${rows} />` : null}
      <div class="stack">
        <${Levels} house=${house} /><${Overloads} from=${from} to=${to} isRecorded=${rows?.length !== 0} now=${now} />
      </div>
    </div>
  `;
}

/** Known agents in their usual order, then those that have left. @param {Snapshot} house @param {Energy[]} rows */
function agentsIn(house, rows) {
  const recorded = new Set(rows.map((row) => row.agent).filter((id) => id !== "grid"));
  return [...new Set([...inOrder(house.agents).map((agent) => agent.id), ...recorded])].filter((id) =>
    recorded.has(id),
  );
}

/** @param {{ house: Snapshot, rows: Energy[], shown: ReturnType<typeof span> }} props */
function Bars({ house, rows, shown }) {
  const [measure, setMeasure] = useState("energy");
  const of = (/** @type {string} */ id) => rows.filter((row) => row.agent === id);
  /** @param {Energy} row */
  function amount(row) {
    if (measure !== "cost") return row.drawn_kwh - row.supplied_kwh;
    return row.cost_basis === "unknown" ? null : row.cost;
  }
  /** @param {number} cost @param {number} [index] */
  const costAt = (cost, index = 0) =>
    markedCost(cost, basisOf(rows.filter((row) => row.start === shown.starts[index])));
  /** @param {string} id */
  function amounts(id) {
    const byStart = new Map(of(id).map((row) => [row.start, amount(row)]));
    return shown.starts.map((start) => byStart.get(start) ?? null);
  }
  const agents = agentsIn(house, rows).map((id) => ({
    label: title(id),
    values: amounts(id),
    color: look(house, id).color,
  }));
  const bill = amounts("grid");
  const rest = bill.map((all, index) => (all === null ? null : all - sum(agents.map((one) => one.values[index] ?? 0))));
  const layers = [{ label: t("everything-else"), values: rest, color: REST }, ...agents];
  const grid = of("grid");
  return html`<${Card}
    heading=${t("history-heading")}
    note=${`${t("history-note")} ${costNote(rows)}`}
    aside=${html`<${Figures}
      of=${[
        [t("history-bill"), markedCost(total(grid, "cost"), basisOf(grid))],
        [t("import"), energy(total(grid, "drawn_kwh"))],
        [t("export"), total(grid, "supplied_kwh") >= LEAST_KWH && energy(total(grid, "supplied_kwh"))],
      ]}
    />`}
  >
    <${Choice}
      label=${t("history-measure")}
      choices=${Object.entries({ energy: t("history-energy"), cost: t("history-cost") })}
      value=${measure}
      pick=${setMeasure}
    />
    <${Chart}
      label=${measure === "cost" ? t("history-cost-chart") : t("history-energy-chart")}
      height=${260}
      fromZero
      times=${shown.starts.map((_, index) => index)}
      names=${shown.names}
      total=${{ label: measure === "cost" ? t("history-bill") : t("history-net"), values: bill }}
      format=${measure === "cost" ? costAt : energy}
      tick=${(/** @type {number} */ value) => (measure === "cost" ? money(value) : `${brief(value)} kWh`)}
      series=${stacked(layers.map((layer) => ({ ...layer, shape: "bars", fill: "solid" })))}
    />
  <//>`;
}

/** @param {{ house: Snapshot, rows: Energy[] }} props */
function Totals({ house, rows }) {
  const kwh = (/** @type {number} */ amount) => (amount >= LEAST_KWH ? energy(amount) : "–");
  /** @param {string} id @param {string} name @param {number[]} figures @param {CostBasis} basis */
  const line = (id, name, [drawn, supplied, cost], basis) =>
    html`<tr>
      <th scope="row">
        <div><${Avatar} house=${house} id=${id} />${name}</div>
      </th>
      <td>${kwh(drawn)}</td>
      <td>${kwh(supplied)}</td>
      <td>${markedCost(cost, basis)}</td>
    </tr>`;
  /** @param {Energy[]} some */
  const figures = (some) => [total(some, "drawn_kwh"), total(some, "supplied_kwh"), total(some, "cost")];
  const of = (/** @type {string} */ id) => rows.filter((row) => row.agent === id);
  const own = (/** @type {string} */ id) => line(id, nameOf(id), figures(of(id)), basisOf(of(id)));
  // Only a period in which the grid was recorded tells what was left over.
  const metered = new Set(of("grid").map((row) => row.start));
  const [grid, agents] = [true, false].map((isGrid) =>
    figures(rows.filter((row) => metered.has(row.start) && (row.agent === "grid") === isGrid)),
  );
  const rest = grid[0] - grid[1] - (agents[0] - agents[1]);
  return html`<${Card} heading=${t("history-by-agent")} note=${costNote(rows)}>
    <table>
      <thead>
        <tr>
          ${[t("history-agent"), t("history-drawn"), t("history-supplied"), t("history-cost")].map((name) => html`<th scope="col">${name}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${agentsIn(house, rows).map(own)}
        ${metered.size > 0 && [line("", t("everything-else"), [rest, -rest, grid[2] - agents[2]], basisOf(of("grid"))), own("grid")]}
      </tbody>
    </table>
  <//>`;
}

/** @param {{ house: Snapshot }} props */
function Levels({ house }) {
  const [chosen, setChosen] = useState("");
  const agents = inOrder(house.agents).filter((agent) => agent.status?.level !== undefined);
  const agent = agents.find((one) => one.id === chosen) ?? agents[0];
  if (!agent) return null;
  return html`<${Card}
    heading=${t("history-levels")}
    note=${t("history-levels-note")}
    aside=${html`<select
      aria-label=${t("history-agent")}
      onChange=${(/** @type {FieldEvent} */ event) => setChosen(event.currentTarget.value)}
    >
      ${agents.map(({ id }) => html`<option key=${id} value=${id}>${title(id)}</option>`)}
    </select>`}
  >
    <${LevelChart} agent=${agent} color=${look(house, agent.id).color} />
  <//>`;
}

/** @param {{ agent: Agent, color: string }} props */
function LevelChart({ agent, color }) {
  /** @type {{ rows?: Level[], error?: string }} */
  const { rows, error } = usePolled(`history/levels/${encodeURIComponent(agent.id)}`);
  if (!rows) return html`<${Pending} error=${error} />`;
  if (rows.length < 2) return html`<${Nothing}>${t("history-levels-empty")}<//>`;
  const points = rows.flatMap(({ at, measured, predicted }, index) => {
    const [time, before] = [seconds(at), seconds(rows[Math.max(index - 1, 0)].at)];
    const gap = time - before > LONGEST_STEP_S ? [{ time: (before + time) / 2, measured: null, predicted: null }] : [];
    return [...gap, { time, measured, predicted }];
  });
  return html`<${Chart}
    label=${t("history-levels-of", { who: title(agent.id) })}
    height=${190}
    times=${points.map((point) => point.time)}
    format=${(/** @type {number} */ value) => level(value, agent.status?.unit)}
    series=${[
      {
        label: t("predicted"),
        values: points.map((point) => point.predicted),
        color: ink("muted"),
        shape: "line",
        dashed: true,
      },
      { label: t("measured"), values: points.map((point) => point.measured), color, shape: "line" },
    ]}
  />`;
}

/** @param {{ from: string, to: string, isRecorded: boolean, now: string }} props */
function Overloads({ from, to, isRecorded, now }) {
  /** @type {{ rows?: Overload[], error?: string }} */
  const { rows, error } = usePolled(`history/overloads?from=${from}&to=${to}`);
  const count = rows && (isRecorded || rows.length > 0) ? fixed(sum(rows.map((one) => one.count)), 0) : "–";
  /** @param {Overload} overload */
  const line = ({ at, count, limit_w }) =>
    html`<li>${when(at, now)}<span class="note">${t("history-overload", { count, limit: power(limit_w) })}</span></li>`;
  return html`<${Card}
    heading=${t("overloads-averted")}
    note=${t("history-overloads-note")}
    aside=${html`<b class="count">${count}</b>`}
  >
    ${!rows && html`<${Pending} error=${error} />`}
    <ul class="events">
      ${rows?.slice(-LISTED_OVERLOADS).reverse().map(line)}
    </ul>
  <//>`;
}
