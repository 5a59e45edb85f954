// Draws the report that the page carries. Preact keeps every name as text.
import { html, render, uPlot, useEffect, useRef } from "libraries";

/** @typedef {import("./types").Run} Run */
/** @typedef {import("./types").Line} Line */

/** @type {import("./types").Report} */
const report = JSON.parse(document.getElementById("report")?.textContent ?? "");
const { runs, timezone: timeZone } = report;
const [managed, thermostats, timers] = runs;
const times = report.outside_c.map((_, index) => Date.parse(report.from) / 1000 + index * report.series_step_s);

const COLOURS = ["#0f8b6d", "#d9730d", "#7a5cd6", "#2478d4", "#c93a76", "#8a7a12"];
const GREY = "#868e96";
/** More rooms than this make a plot of them all unreadable. */
const MOST_ROOMS_TOGETHER = 6;

/** @type {(value: number, decimals?: number) => string} */
const number = (value, decimals = 0) =>
  value.toLocaleString("en-GB", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
/** @type {(amount: number) => string} */
const money = (amount) => amount.toLocaleString("en-GB", { style: "currency", currency: report.currency });
/** @type {(time: string | number, options: Intl.DateTimeFormatOptions) => string} */
const local = (time, options) => new Date(time).toLocaleString("en-GB", { timeZone, ...options });
/** @type {(seconds: number) => string} */
const duration = (seconds) => (seconds < 600 ? `${number(seconds)} s` : `${number(seconds / 60)} min`);
/** @type {(values: (run: Run) => number[], shown?: Run[]) => Line[]} */
const byRun = (values, shown = runs) =>
  shown.map((run) => ({
    label: run.label,
    values: values(run),
    colour: COLOURS[runs.indexOf(run)],
    // Night timers leave rooms to the same thermostats, and would hide their line.
    width: run === timers && shown.length > 1 ? 0.7 : undefined,
  }));
/** @type {(label: string, values: number[]) => Line} */
const guide = (label, values) => ({ label, values, colour: GREY, guide: true });

/**
 * One scale for plots that are to be compared, in whole units.
 * @type {(lists: number[][], unit: number) => [number, number]}
 */
const spanning = (lists, unit) => [
  Math.floor(Math.min(...lists.map((list) => Math.min(...list))) / unit) * unit,
  Math.floor(Math.max(...lists.map((list) => Math.max(...list))) / unit + 1) * unit,
];

/** @type {(plot: uPlot, ticks: number[], axis: number, space: number, step: number) => string[]} */
const timeTicks = (_plot, ticks, _axis, _space, step) =>
  ticks.map((tick) => {
    const clock = local(tick * 1000, { timeStyle: "short" });
    return step >= 86400 || clock === "00:00" ? local(tick * 1000, { day: "numeric", month: "short" }) : clock;
  });

/** @param {{title: string, lines: Line[], height?: number, range?: [number, number]}} props */
function Plot({ title, lines, height = 220, range }) {
  const holder = useRef(/** @type {HTMLDivElement | null} */ (null));
  useEffect(() => {
    const element = holder.current;
    if (!element) return;
    const axis = { stroke: GREY, grid: { stroke: "#8882", width: 1 }, ticks: { show: false } };
    /** @type {uPlot.Series["value"]} */
    const moment = (_plot, time) => (time ? local(time * 1000, { dateStyle: "medium", timeStyle: "short" }) : "");
    const series = lines.map(({ label, colour, guide, width = 1.3 }) => ({
      label,
      stroke: colour,
      width: guide ? 1 : width,
      dash: guide ? [5, 4] : undefined,
      points: { show: false },
    }));
    /** @type {uPlot.Options} */
    const options = {
      width: element.clientWidth,
      height,
      tzDate: (time) => uPlot.tzDate(new Date(time * 1000), timeZone),
      scales: { y: range ? { range } : {} },
      cursor: { y: false, sync: { key: "time" } },
      axes: [{ ...axis, values: timeTicks, space: 70, size: 30 }, axis],
      series: [{ label: "Time", value: moment }, ...series],
    };
    const plot = new uPlot(options, [times, ...lines.map((line) => line.values)], element);
    new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height })).observe(element);
  }, []);
  return html`<figure>
    <figcaption>${title}</figcaption>
    <div ref=${holder} role="img" aria-label=${title} />
  </figure>`;
}

/**
 * A column for each run, with bars on one scale in each row.
 * @param {{rows: [string, (run: Run) => number | undefined, (value: number, run: Run) => string][]}} props
 */
function Comparison({ rows }) {
  /** @param {(typeof rows)[number]} row */
  const cells = ([, value, words]) => {
    const largest = Math.max(...runs.map((run) => Math.abs(value(run) ?? 0)));
    return runs.map((run, index) => {
      const own = value(run);
      if (own === undefined) return html`<td data-run=${run.label}>–</td>`;
      const bar = { width: `${(100 * Math.abs(own)) / (largest || 1)}%`, background: COLOURS[index] };
      return html`<td data-run=${run.label}>${words(own, run)}<span class="bar" style=${bar} /></td>`;
    });
  };
  return html`<table class="comparison">
    <thead>
      <tr>
        <td />
        ${runs.map((run) => html`<th scope="col">${run.label}</th>`)}
      </tr>
    </thead>
    <tbody>
      ${rows.map(
        (row) =>
          html`<tr>
            <th scope="row">${row[0]}</th>
            ${cells(row)}
          </tr>`,
      )}
    </tbody>
  </table>`;
}

/** @type {(bill: number, other: number) => string} */
function difference(bill, other) {
  const share = other > 0 && bill > 0 ? ` (${number((100 * Math.abs(bill - other)) / other, 1)} %)` : "";
  return `${money(Math.abs(bill - other))}${share} ${bill <= other ? "less" : "more"}`;
}

/** @type {(run: Run, key: "due" | "missed") => number} */
const jobs = (run, key) => Object.values(run.agents).reduce((sum, agent) => sum + (agent?.jobs?.[key] ?? 0), 0);

/** A lower bill may be paid for with cold rooms or late jobs, so all three are told. @param {Run} run */
function whatIf(run) {
  const [missed, missedNow] = [jobs(run, "missed"), jobs(managed, "missed")];
  const late = missed + missedNow > 0 ? ` Jobs missed or late: ${missed}, against ${missedNow}.` : "";
  const together = difference(run.bill + run.discomfort_cost, managed.bill + managed.discomfort_cost);
  return (
    `${run.label}: the bill is ${difference(run.bill, managed.bill)} than with mahas as it is. ` +
    `Discomfort comes to ${money(run.discomfort_cost)}, against ${money(managed.discomfort_cost)}, ` +
    `which makes ${together} in all.${late}`
  );
}

function Summary() {
  /** @type {Parameters<typeof Comparison>[0]["rows"]} */
  const rows = [
    ["Bill", (run) => run.bill, money],
    ["Of that, for capacity", (run) => run.capacity_charge || undefined, money],
    ["Discomfort, priced", (run) => run.discomfort_cost, money],
    ["Imported", (run) => run.imported_kwh, (kwh) => `${number(kwh)} kWh`],
    ["Exported", (run) => run.exported_kwh || undefined, (kwh) => `${number(kwh)} kWh`],
    ["Highest quarter hour", (run) => run.peak_w, (watts) => `${number(watts)} W`],
    ["Over the limit, in all", (run) => run.over_limit_s, duration],
    ["Over the limit, longest", (run) => run.longest_over_limit_s, duration],
    [
      "Jobs missed or late",
      (run) => (jobs(run, "due") ? jobs(run, "missed") : undefined),
      (missed, run) => `${missed} of ${jobs(run, "due")}`,
    ],
  ];
  for (const [index, { limit }] of managed.overloads.entries()) {
    rows.push([`Over the limit (${limit})`, (run) => run.overloads[index].over_s, duration]);
  }
  for (const [id, agent] of Object.entries(managed.agents)) {
    if (!agent?.heat_pump) continue;
    rows.push([`Starts a day (${id})`, (run) => run.agents[id]?.heat_pump?.starts_per_day, (n) => number(n)]);
    rows.push([`Backup heater (${id})`, (run) => run.agents[id]?.heat_pump?.backup_kwh, (kwh) => `${number(kwh)} kWh`]);
    rows.push([`Tap too cool (${id})`, (run) => run.agents[id]?.heat_pump?.cool_tap_hours, (h) => `${number(h)} h`]);
  }
  const [bill, discomfort] = [money(managed.bill), runs.map((run) => money(run.discomfort_cost))];
  const verdict =
    `: ${difference(managed.bill, thermostats.bill)} than with thermostats behind a priority shedder, and ` +
    `${difference(managed.bill, timers.bill)} than with night timers. ` +
    `Discomfort comes to ${discomfort[0]}, against ${discomfort[1]} and ${discomfort[2]}.`;
  return html`<p class="lead">With mahas the bill is <strong>${bill}</strong>${verdict}</p>
    ${runs.slice(3).map((run) => html`<p>${whatIf(run)}</p>`)}
    <${Comparison} rows=${rows.filter(([, value]) => runs.some((run) => value(run) !== undefined))} />
    <p class="note">
      Standing charges and the price of equipment are left out. Discomfort is priced at each agent's worth, as the
      planner prices it. A job is a programme, a night's charge or a day's pumping.
    </p>`;
}

function Bill() {
  const priced = runs.filter((run) => run === managed || run.name === "what_if_tariff");
  return html`<h2>Bill</h2>
    <${Plot} title="Energy bill so far, ${report.currency}" lines=${byRun((run) => run.series.bill)} />
    <${Plot}
      title="Import price, ${report.currency}/kWh"
      height=${140}
      lines=${byRun((run) => run.series.import_price, priced)}
    />`;
}

function Comfort() {
  const ids = Object.keys(report.comfort_c);
  const rooms = report.equipment.filter(({ kind }) => kind === "room").map(({ id }) => id);
  /** @param {Run} run */
  const together = (run) => {
    const lines = rooms.map((id, index) => ({
      label: id,
      values: run.series.temperature_c[id],
      colour: COLOURS[index],
    }));
    const range = spanning(
      [managed, thermostats].flatMap(({ series }) => rooms.map((id) => series.temperature_c[id])),
      1,
    );
    return html`<${Plot} title="${run.label}: all rooms, °C" lines=${lines} range=${range} />`;
  };
  /** @type {(id: string) => Parameters<typeof Comparison>[0]["rows"][number]} */
  const row = (id) => [
    id,
    (run) => run.agents[id]?.comfort?.hours_outside,
    (hours, run) => {
      const { lowest_c = 0, highest_c = 0 } = run.agents[id]?.comfort ?? {};
      return `${number(hours, 1)} h; ${number(lowest_c, 1)} to ${number(highest_c, 1)} °C`;
    },
  ];
  /** @param {string} id */
  const alone = (id) => {
    const [low, high] = report.comfort_c[id];
    const lines = byRun((run) => run.series.temperature_c[id]);
    return html`<${Plot} title="${id}, °C" lines=${[...lines, guide("Band, from", low), guide("to", high)]} />`;
  };
  return html`<h2>Comfort</h2>
    <p class="note">Hours more than 0.5 K too cold (too warm, for what cools), and the range of temperatures.</p>
    <${Comparison} rows=${ids.map(row)} />
    ${rooms.length > 1 && rooms.length <= MOST_ROOMS_TOGETHER && [managed, thermostats].map(together)} ${ids.map(alone)}
    <${Plot}
      title="Outside, °C"
      height=${140}
      lines=${[{ label: "Outside", values: report.outside_c, colour: GREY }]}
    />`;
}

function Peak() {
  const range = spanning(
    runs.flatMap((run) => [run.series.grid_w, [0, run.limit_w]]),
    500,
  );
  /** @param {Run} run */
  const plot = (run) => {
    const limit = guide(
      "Limit",
      times.map(() => run.limit_w),
    );
    const title = `${run.label}: mean import over ${report.series_step_s / 60} minutes, W`;
    return html`<${Plot}
      title=${title}
      height=${160}
      range=${range}
      lines=${[...byRun((one) => one.series.grid_w, [run]), limit]}
    />`;
  };
  return html`<h2>Peak</h2>
    ${runs.map(plot)}`;
}

/** @param {{title: string, note: string, of: "switch_ons_per_day" | "energy_kwh"}} props */
function ByAgent({ title, note, of }) {
  const ids = [...new Set(runs.flatMap((run) => Object.keys(run.agents)))];
  /** @type {Parameters<typeof Comparison>[0]["rows"]} */
  const rows = ids.map((id) => [id, (run) => run.agents[id]?.[of], (value) => number(value, 1)]);
  return html`<h2>${title}</h2>
    <p class="note">${note}</p>
    <${Comparison} rows=${rows.filter(([, value]) => runs.some((run) => value(run) !== undefined))} />`;
}

function Transcript() {
  /** @type {(negotiation: (typeof report.transcript)[number], index: number) => unknown} */
  const told = ({ number, started, steps }, index) =>
    html`<details open=${index < 3 && steps.length < 12}>
      <summary>Negotiation ${number}, ${local(started, { dateStyle: "medium", timeStyle: "medium" })}</summary>
      <table class="steps">
        ${steps.map(
          ({ from, to, type, text }) =>
            html`<tr>
              <td><code>${type}</code></td>
              <td>${["accept", "refuse", "renegotiate"].includes(type) ? to : from} ${text}</td>
            </tr>`,
        )}
      </table>
    </details>`;
  return html`<h2>Negotiations</h2>
    <p class="note">The last ones that changed someone's power. The percentages are satisfactions.</p>
    ${report.transcript.map(told)}`;
}

const Assumptions = () =>
  html`<h2>What was assumed</h2>
    <ul>
      ${report.notes.map((note) => html`<li>${note}</li>`)}
      <li>
        Thermostats follow the same comfort schedules, starting an hour early. Their shedder serves rooms first, by
        name, then the tank, the car and pumps. Night timers hold the tank, appliances, the car and pumps for 23:00 to
        07:00.
      </li>
      ${report.equipment.map(
        ({ id, kind, rating_w, guess }) =>
          html`<li><strong>${id}</strong> (${kind}, ${number(rating_w)} W). ${guess}</li>`,
      )}
    </ul>`;

document.title = `${report.title}: a simulation by mahas`;
render(
  html`<h1>${report.title}</h1>
    <p class="note">
      ${report.days} ${report.days === 1 ? "day" : "days"} from ${local(report.from, { dateStyle: "long" })}, on a limit
      of ${number(managed.limit_w)} W. Drag across a plot to zoom in, and double-click to zoom out.
    </p>
    <p class="warning">${report.warning}</p>
    <${Summary} />
    <${Bill} />
    ${Object.keys(report.comfort_c).length > 0 && html`<${Comfort} />`}
    <${Peak} />
    <${ByAgent} title="Relay wear" note="Times switched on in a day." of="switch_ons_per_day" />
    <${ByAgent} title="Energy" note="kWh drawn, less kWh supplied." of="energy_kwh" />
    ${report.transcript.length > 0 && html`<${Transcript} />`}
    <${Assumptions} />`,
  document.querySelector("main") ?? document.body,
);
