import { html } from "../vendor/libraries.js";
import { act } from "../api.js";
import { fixed, level, power, price, seconds, sentence, sum, title } from "../format.js";
import { has, t } from "../i18n.js";
import { REST, inOrder, isHeard, isSource, look, powerOf, shownPower, statusOf } from "../kinds.js";
import { Avatar, Card, Figures, Nothing } from "../parts/basics.js";
import { CapacityTariff } from "../parts/capacity.js";
import { Chart } from "../parts/chart.js";
import { HouseMap } from "../parts/map.js";
import { Overloads } from "../parts/overloads.js";
import { Wishes } from "../parts/wishes.js";
import { say } from "../phrases.js";
import { ink } from "../theme.js";
import { Welcome } from "./welcome.js";

/** What the resource agent does while it goes by assumptions, and not by its meter. */
const UNMEASURED = ["starting", "cautious"];

/** @param {Live} live */
export function Now({ house, trail, now }) {
  const row = (/** @type {Agent} */ agent) => html`<${Row} key=${agent.id} house=${house} agent=${agent} now=${now} />`;
  const peak = statusOf(house.grid)?.supply?.peak;
  return html`
    ${house.buttons.length > 0 && html`<${DemoButtons} labels=${house.buttons} />`}
    ${house.agents.length === 0 && html`<${Welcome} house=${house} />`}
    <section class="card supply" aria-label=${t("now-power")}>
      <${Supply} house=${house} now=${now} />
      <${Trail} trail=${trail} />
    </section>
    <div class="tiles fitted">
      ${peak && html`<${CapacityTariff} peak=${peak} />`}<${Overloads} house=${house} trail=${trail} now=${now} />
    </div>
    ${
      house.agents.length > 0 &&
      html`<div class="columns">
        <${HouseMap} house=${house} />
        <${Card} heading=${t("now-agents")} note=${t("now-agents-note")}>
          <ul class="agents">
            ${inOrder(house.agents).map(row)}
          </ul>
        <//>
      </div>`
    }
  `;
}

/** @param {{ labels: string[] }} props */
function DemoButtons({ labels }) {
  /** @param {string} english @param {number} index */
  function button(english, index) {
    const id = `demo-${english.toLowerCase().replaceAll(" ", "-")}`;
    const label = has(id) ? t(id) : english;
    return html`<button onClick=${() => act("POST", `buttons/${index}`, {}, label)}>${label}</button>`;
  }
  return html`<div class="buttons demo"><span class="note">${t("demo-try")}</span>${labels.map(button)}</div>`;
}

/** @param {{ house: Snapshot, now: string }} props */
function Supply({ house, now }) {
  const status = statusOf(house.grid);
  if (!status?.supply) return html`<${Nothing}>${t("now-waiting")}<//>`;
  const { power_w: imported, supply } = status;
  const { tariff, weather } = house;
  const circuits = Object.entries(supply.circuits ?? {});
  const isEstimate = UNMEASURED.includes(status.action) || house.grid.device?.power_w === undefined;
  const [direction, limit] = [imported < 0 ? t("now-exporting") : t("now-importing"), power(supply.limit_w)];
  return html`<div>
    <h2 class="note">${isEstimate ? t("now-unmeasured", { direction }) : direction}</h2>
    <p class="headline ${imported > supply.limit_w ? "over" : ""}">
      <b>${power(Math.abs(imported))}</b> ${imported < 0 ? t("now-with-limit", { limit }) : t("now-of", { limit })}
    </p>
    <${Gauge} house=${house} load=${{ power_w: imported, limit_w: supply.limit_w }} />
    <p class="reason">${sentence(say(status, "reason"))}</p>
    <${Wishes} agent=${house.grid} now=${now} />
    ${circuits.map(
      ([name, { power_w, limit_w }]) =>
        html`<label class="circuit">
          <span>${name}</span><meter value=${power_w} max=${limit_w} high=${0.9 * limit_w} optimum="0"></meter>
          ${power(power_w)} ${t("now-of", { limit: power(limit_w) })}
        </label>`,
    )}
    <${PowerBalance} house=${house} imported=${imported} />
    <${Figures}
      of=${[
        [tariff?.estimated ? t("now-price-estimated") : t("now-price"), tariff && price(tariff.import)],
        [t("weather-outside"), weather && level(weather.temperature_c, "°C")],
        [t("overloads-averted"), !house.dry_run && fixed(supply.overloads, 0)],
      ]}
    />
  </div>`;
}

/** What the house uses, as the sum of where it comes from. @param {{ house: Snapshot, imported: number }} props */
function PowerBalance({ house, imported }) {
  const own = [
    { label: t("now-production"), agents: house.agents.filter(isSource) },
    { label: t("now-battery"), agents: house.agents.filter((agent) => agent.kind === "battery") },
  ].filter(({ agents }) => agents.length > 0);
  if (own.length === 0) return null;
  const supplied = (/** @type {Agent[]} */ agents) => (agents.every(isHeard) ? -sum(agents.map(powerOf)) : NaN);
  const terms = [
    { label: t("part-grid"), watts: imported },
    ...own.map(({ label, agents }) => ({ label, watts: supplied(agents) })),
  ];
  // The rounded terms are added, so that the sum holds as it is shown.
  const tenths = terms.map(({ watts }) => Math.round(watts / 100));
  const shown = (/** @type {number} */ amount) => (Number.isNaN(amount) ? "?" : `${fixed(amount / 10, 1)} kW`);
  return html`<div class="balance">
    <${Figures}
      of=${[...terms.map(({ label }, index) => [label, shown(tenths[index])]), [t("now-house"), shown(sum(tenths))]]}
    />
  </div>`;
}

/** The import against the limit, coloured by who uses it. @param {{ house: Snapshot, load: Load }} props */
function Gauge({ house, load: { power_w, limit_w } }) {
  const users = inOrder(house.agents).map((agent) => ({
    name: title(agent.id),
    watts: powerOf(agent),
    color: look(house, agent.id).color,
  }));
  const rest = { name: t("everything-else"), watts: power_w - sum(users.map((user) => user.watts)), color: REST };
  const full = Math.max(power_w, limit_w, 1);
  return html`<div
    class="gauge"
    role="meter"
    aria-label=${t("now-gauge")}
    aria-valuenow=${Math.max(power_w, 0)}
    aria-valuemax=${full}
  >
    <div style=${{ width: `${(100 * Math.max(power_w, 0)) / full}%` }}>
      ${[rest, ...users].map(
        ({ name, watts, color }) =>
          html`<i title="${name}: ${power(watts)}" style=${{ flexGrow: Math.max(watts, 0), background: color }}></i>`,
      )}
    </div>
    <span style=${{ left: `${(100 * limit_w) / full}%` }}></span>
  </div>`;
}

/** @param {{ trail: Live["trail"] }} props */
function Trail({ trail }) {
  if (trail.length < 2) return html`<${Nothing}>${t("now-trail-empty")}<//>`;
  const peaks = trail.map((point) => (point.overload ? point.power_w : null));
  return html`<${Chart}
    label=${t("now-trail")}
    height=${190}
    fromZero
    times=${trail.map((point) => seconds(point.at))}
    format=${power}
    series=${[
      {
        label: t("import"),
        values: trail.map((one) => one.power_w),
        color: ink("accent"),
        shape: "steps",
        fill: "soft",
      },
      {
        label: t("limit"),
        values: trail.map((one) => one.limit_w),
        color: ink("danger"),
        shape: "steps",
        dashed: true,
      },
      ...(peaks.some(Boolean)
        ? [{ label: t("overload"), values: peaks, color: ink("danger"), shape: "dots", fill: "solid" }]
        : []),
    ]}
  />`;
}

/** @param {{ house: Snapshot, agent: Agent, now: string }} props */
function Row({ house, agent, now }) {
  const status = statusOf(agent);
  const mood = status && (status.satisfaction >= 70 ? "good" : status.satisfaction >= 30 ? "fair" : "poor");
  return html`<li aria-label=${title(agent.id)} class=${status ? "" : "offline"}>
    <${Avatar} house=${house} id=${agent.id} />
    <div>
      <h3>
        ${title(agent.id)}
        <span class="action">${agent.online ? status && say(status, "action") : t("agent-offline")}</span>
        ${status?.level !== undefined && html`<span class="action">${level(status.level, status.unit)}</span>`}
      </h3>
      <p class="reason">${status && sentence(say(status, "reason"))}</p>
      <${Wishes} agent=${agent} now=${now} />
    </div>
    ${
      status &&
      html`<p class="numbers">
        <b>${shownPower(agent)}</b>
        <span class=${mood} title=${t("agent-satisfaction")}
          ><span class="unseen">${t("agent-satisfaction")} </span>${status.satisfaction} %</span
        >
      </p>`
    }
  </li>`;
}
