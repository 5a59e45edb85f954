// The form for a new order.

import { html, useState } from "../vendor/libraries.js";
import { change } from "../api.js";
import { dateAfter, instantOf, title, wallTime } from "../format.js";
import { t } from "../i18n.js";
import { inOrder } from "../kinds.js";
import { say } from "../phrases.js";
import { Card, Nothing } from "./basics.js";
import { Refusal, useSubmission } from "./forms.js";

const MORNING = "07:00";
/** Until then, "the next morning" is today's. */
const END_OF_NIGHT = "04:00";
const TIMINGS = ["once", "soon", "daily", "weekdays", "weekend"];

/** @param {string} text */
function isObject(text) {
  try {
    return JSON.parse(text).constructor === Object;
  } catch {
    return false;
  }
}

/** @param {FieldEvent} event */
function checkDetails({ currentTarget: field }) {
  field.setCustomValidity(
    !field.value.trim() || isObject(field.value) ? "" : t("order-bad-details", { example: field.placeholder }),
  );
}

/** @param {Record<string, string>} fields */
async function place({ service, timing, finish, energy_kwh, details }) {
  /** @type {Record<string, unknown>} */
  const terms = { service };
  if (timing === "once") terms.finish_by = instantOf(finish);
  else if (timing !== "soon") terms.repeat = { days: timing, finish_by: finish };
  if (energy_kwh) terms.energy_kwh = Number(energy_kwh);
  if (details.trim()) terms.details = JSON.parse(details);
  /** @type {Order} */
  const order = await change("POST", "orders", terms);
  if (order.status === "rejected") throw new Error(t("order-rejected", { why: say(order, "reason") ?? "" }));
  return t("order-placed", { number: String(order.number) });
}

/** @param {{ house: Snapshot, now: string }} props */
export function OrderForm({ house, now }) {
  const [timing, setTiming] = useState("once");
  const [chosen, setChosen] = useState("");
  const { submit, busy, refusal, forget } = useSubmission();
  const suggested = `${dateAfter(now, wallTime(now).slice(-5) < END_OF_NIGHT ? 0 : 1)}T${MORNING}`;
  const bidders = inOrder(house.agents).filter((agent) => agent.invites_orders);
  const services = [...new Set(bidders.flatMap((agent) => [agent.id, ...agent.services]))];
  const service = services.includes(chosen) ? chosen : services[0];
  const offering = bidders.filter((agent) => agent.id === service || agent.services.includes(service));
  const needsEnergy = offering.every((agent) => agent.kind === "ev-charger");
  if (services.length === 0)
    return html`<${Card} heading=${t("order-new")}><${Nothing}>${t("order-no-takers")}<//><//>`;
  return html`<${Card} heading=${t("order-new")} note=${t("order-new-note")}>
    <form class="fields" onSubmit=${submit(place)} onInput=${forget}>
      <label>
        ${t("order-service")}
        <select name="service" onChange=${(/** @type {FieldEvent} */ event) => setChosen(event.currentTarget.value)}>
          ${services.map((one) => html`<option key=${one} value=${one}>${title(one)}</option>`)}
        </select>
      </label>
      <label>
        ${t("order-when")}
        <select name="timing" onChange=${(/** @type {FieldEvent} */ event) => setTiming(event.currentTarget.value)}>
          ${TIMINGS.map((one) => html`<option value=${one}>${t(`order-timing-${one}`)}</option>`)}
        </select>
      </label>
      ${
        timing !== "soon" &&
        html`<label>
          ${t("order-ready-by")}
          ${
            timing === "once"
              ? html`<input
                  key="once"
                  name="finish"
                  type="datetime-local"
                  required
                  max="9999-12-31T00:00"
                  defaultValue=${suggested}
                />`
              : html`<input key="again" name="finish" type="time" required defaultValue=${MORNING} />`
          }
        </label>`
      }
      <label>
        ${t("order-energy")}
        <input
          name="energy_kwh"
          type="number"
          min="0.1"
          step="any"
          required=${needsEnergy}
          placeholder=${t("order-energy-hint")}
        />
      </label>
      <details>
        <summary>${t("order-details")} <span class="note">${t("order-details-note")}</span></summary>
        <input
          name="details"
          aria-label=${t("order-details-json")}
          placeholder='{"to": "kitchen"}'
          onInput=${checkDetails}
        />
      </details>
      <button class="primary" aria-busy=${busy}>${t("order-place")}</button>
      <${Refusal} of=${refusal} />
    </form>
  <//>`;
}
