import { html } from "../vendor/libraries.js";
import { brief, energy, fixed, level, money, power, price, seconds, sentence, sum, title, when } from "../format.js";
import { t } from "../i18n.js";
import { REST, inOrder, look } from "../kinds.js";
import { Card, Figures, Nothing } from "../parts/basics.js";
import { Chart, stacked } from "../parts/chart.js";
import { say } from "../phrases.js";
import { ink } from "../theme.js";

/** @typedef {import("../parts/chart.js").Series} Series */

const [PRICE, SUN, AIR] = ["hsl(222 70% 60%)", "hsl(44 90% 52%)", "hsl(190 60% 44%)"];

/** A step needs a point at its end too. @template T @param {T[]} values */
const closed = (values) => [...values, ...values.slice(-1)];

/** Short slots repeat an hourly forecast, which would draw as stairs. @param {(number | null)[]} values */
const smoothed = (values) =>
  values.map((value, at) => (value && value === values[at - 1] && at < values.length - 1 ? undefined : value));

/** @param {Plan} plan */
const edges = ({ slots }) => [seconds(slots[0].start), ...slots.map((slot) => seconds(slot.end))];

/** @param {Live} live */
export function PlanView({ house, plan, now }) {
  if (!plan?.slots.length) {
    const planner = house.parts.find((part) => part.id === "planner")?.status;
    const reason = planner?.reason ? sentence(say(planner, "reason")) : t("plan-on-its-way");
    return html`<${Card} heading=${t("plan-none")}><${Nothing}>${reason}<//><//>`;
  }
  const known = inOrder(house.agents).map((agent) => agent.id);
  const parts = Object.entries(plan.agents).sort(([a], [b]) => known.indexOf(a) - known.indexOf(b));
  const stores = parts.filter(([, part]) => part.level?.length);
  return html`
    <${Power} house=${house} plan=${plan} parts=${parts} now=${now} />
    <div class="columns even"><${Prices} plan=${plan} now=${now} /><${Weather} plan=${plan} /></div>
    <div class="tiles">
      ${stores.map(([id, part]) => html`<${Store} key=${id} house=${house} plan=${plan} id=${id} part=${part} />`)}
    </div>
    <${Credits} house=${house} />
  `;
}

/** @param {{ house: Snapshot, plan: Plan, parts: [string, AgentPlan][], now: string }} props */
function Power({ house, plan, parts, now }) {
  const times = edges(plan);
  /** @param {number} sign */
  const kwh = (sign) =>
    sum(plan.grid_w.map((watts, slot) => (Math.max(sign * watts, 0) * (times[slot + 1] - times[slot])) / 3.6e6));
  /** @param {string} label @param {number[]} watts @param {string} color @returns {Series} */
  const steps = (label, watts, color) => ({ label, values: closed(watts), color, shape: "steps" });
  const layers = [
    steps(t("everything-else"), plan.base_w, REST),
    ...parts.map(([id, part]) => steps(title(id), part.power_w, look(house, id).color)),
  ];
  const hours = Math.round((times[times.length - 1] - times[0]) / 3600);
  return html`<${Card}
    heading=${t("plan-heading", { hours })}
    note=${t("plan-note", { time: when(plan.made, now) })}
    aside=${html`<${Figures}
      of=${[
        [t("plan-cost"), money(plan.cost)],
        [t("import"), energy(kwh(1))],
        [t("export"), kwh(-1) >= 0.05 && energy(kwh(-1))],
        [t("plan-peak"), power(Math.max(...plan.grid_w))],
      ]}
    />`}
  >
    <${Chart}
      label=${t("plan-power")}
      height=${320}
      fromZero
      times=${times}
      format=${power}
      series=${[
        ...stacked(layers.map((layer) => ({ ...layer, fill: "solid" }))),
        steps(t("part-grid"), plan.grid_w, ink("text")),
        { ...steps(t("limit"), plan.limit_w, ink("danger")), dashed: true },
      ]}
    />
  <//>`;
}

/** @param {{ plan: Plan, now: string }} props */
function Prices({ plan, now }) {
  const slots = closed(plan.slots);
  /** A stretch takes the next slot's start as its own end. @param {boolean} estimated */
  function imports(estimated) {
    const is = (/** @type {Slot | undefined} */ slot) => slot && Boolean(slot.estimated) === estimated;
    const values = slots.map((slot) => (is(slot) ? slot.import : null));
    return { values, drawn: values.map((value, index) => value ?? values[index - 1] ?? null) };
  }
  const series = [
    { label: t("import"), ...imports(false), color: PRICE, fill: "soft" },
    { label: t("plan-import-estimated"), ...imports(true), color: PRICE, fill: "hatched", dashed: true },
    { label: t("export"), values: slots.map((slot) => slot.export), color: ink("accent") },
  ];
  const guess = plan.slots.find((slot) => slot.estimated);
  return html`<${Card}
    heading=${t("plan-price")}
    note=${guess ? t("plan-estimated-from", { time: when(guess.start, now) }) : t("plan-published")}
  >
    <${Chart}
      label=${t("plan-prices")}
      height=${180}
      fromZero
      times=${edges(plan)}
      format=${price}
      tick=${(/** @type {number} */ value) => money(value)}
      series=${series.filter((one) => one.values.some(Boolean)).map((one) => ({ ...one, shape: "steps" }))}
    />
  <//>`;
}

/** @param {{ plan: Plan }} props */
function Weather({ plan }) {
  const slots = closed(plan.slots);
  const temperatures = slots.map((slot) => slot.temperature_c ?? null);
  const known = temperatures.filter((value) => value !== null);
  if (known.length === 0) return html`<${Card} heading=${t("weather")}><${Nothing}>${t("weather-none")}<//><//>`;
  const sun = slots.map((slot) => slot.irradiance_w_m2 ?? null);
  const sunshine = (/** @type {number} */ value) => `${fixed(value, 0)} W/m²`;
  const range = t("range", { from: fixed(Math.min(...known), 0), to: `${fixed(Math.max(...known), 0)} °C` });
  return html`<${Card} heading=${t("weather")} note=${range}>
    <${Chart}
      label=${t("weather")}
      height=${180}
      times=${edges(plan)}
      format=${(/** @type {number} */ value) => level(value, "°C")}
      series=${[
        {
          label: t("weather-sunshine"),
          values: sun,
          drawn: smoothed(sun),
          color: SUN,
          shape: "line",
          fill: "soft",
          format: sunshine,
        },
        { label: t("weather-outside"), values: temperatures, drawn: smoothed(temperatures), color: AIR, shape: "line" },
      ]}
    />
  <//>`;
}

/** @param {{ house: Snapshot, plan: Plan, id: string, part: AgentPlan }} props */
function Store({ house, plan, id, part: { level: levels = [], unit, comfort } }) {
  const side = (/** @type {number} */ index) => comfort?.map((band) => band[index]) ?? [];
  const range = t("range", {
    from: fixed(Math.min(...levels), unit === "%" ? 0 : 1),
    to: level(Math.max(...levels), unit),
  });
  return html`<${Card}
    heading=${title(id)}
    note=${comfort?.length ? t("plan-level-banded", { range }) : t("plan-level", { range })}
  >
    <${Chart}
      label=${t("plan-level-of", { who: title(id) })}
      height=${150}
      bare
      times=${edges(plan).slice(1)}
      band=${comfort?.length ? { low: side(1), high: side(2) } : undefined}
      format=${(/** @type {number} */ value) => level(value, unit)}
      tick=${(/** @type {number} */ value) => `${brief(value)} ${unit ?? ""}`}
      series=${[{ label: t("predicted"), values: levels, color: look(house, id).color, shape: "line" }]}
    />
  <//>`;
}

/** @param {{ house: Snapshot }} props */
function Credits({ house }) {
  const credits = [...new Map(house.credits.map((credit) => [credit.text, credit])).values()];
  return html`<ul class="credits note">
    ${credits.map(
      ({ text, url = "" }) =>
        html`<li>${/^https?:\/\//.test(url) ? html`<a href=${url} rel="noreferrer">${text}</a>` : text}</li>`,
    )}
  </ul>`;
}
