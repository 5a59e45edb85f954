import { html, useEffect, useState } from "../vendor/libraries.js";
import { act } from "../api.js";
import { energy, fixed, sentence, title, when } from "../format.js";
import { t } from "../i18n.js";
import { Avatar, Card, once } from "../parts/basics.js";
import { OrderForm } from "../parts/orderform.js";
import { DAYS, dayName } from "../parts/week.js";
import { say } from "../phrases.js";

const LISTS = ["progress", "queued", "standing", "closed"];
const OPEN = ["queued", "awarded", "running"];
const MOST_CLOSED = 30;
/** After a cancellation the rows keep their places this long, or a second click would hit the next order's button. */
const STILL_MS = 3000;

/** @param {Order} order */
function listOf({ status, repeat }) {
  if (!OPEN.includes(status)) return "closed";
  return repeat ? "standing" : status === "queued" ? "queued" : "progress";
}

/** @param {Order[]} orders @param {string} list */
function members(orders, list) {
  const matching = orders.filter((order) => listOf(order) === list);
  if (list !== "closed") return matching;
  return matching.sort((a, b) => Date.parse(b.updated) - Date.parse(a.updated)).slice(0, MOST_CLOSED);
}

/** @param {Live} live */
export function Orders({ house, orders, now }) {
  const [still, setStill] = useState(/** @type {Order[] | null} */ (null));
  useEffect(() => {
    const timer = setTimeout(() => setStill(null), STILL_MS);
    return () => clearTimeout(timer);
  }, [still]);
  /** @param {number} number */
  function cancel(number) {
    setStill([...(still ?? orders)]);
    act("DELETE", `orders/${number}`, undefined, t("order-cancelled", { number: String(number) }));
  }
  /** @param {Order} placed */
  function row(placed) {
    const order = orders.find(({ number }) => number === placed.number) ?? placed;
    return html`<${Row}
      key=${order.number}
      house=${house}
      order=${order}
      orders=${orders}
      now=${now}
      cancel=${cancel}
    />`;
  }
  return html`<div class="columns aside">
    <${OrderForm} house=${house} now=${now} />
    <div class="stack">
      ${LISTS.map((list) => {
        const listed = members(still ?? orders, list);
        if (list === "standing" && listed.length === 0) return null;
        return html`<${Card} heading=${t(`orders-${list}`)}>
          ${listed.length === 0 && html`<p class="note">${t(`orders-${list}-empty`)}</p>`}
          <ul class="agents">
            ${listed.map(row)}
          </ul>
        <//>`;
      })}
    </div>
  </div>`;
}

/** @param {Order} order @param {string} now */
function timing({ repeat, finish_by }, now) {
  if (!repeat) return finish_by ? t("order-by", { time: when(finish_by, now) }) : t("order-timing-soon");
  const named = repeat.days.map((day) => dayName(day, "short")).join(", ");
  const days = repeat.days.length === DAYS.length ? t("order-timing-daily") : named;
  return t("order-days-by", { days, time: repeat.finish_by });
}

/** @param {Order} order @param {string} now */
function terms(order, now) {
  const { energy_kwh, details = {} } = order;
  const more = Object.entries(details).map(([key, value]) => `${key}: ${JSON.stringify(value).replaceAll('"', "")}`);
  return [energy_kwh && energy(energy_kwh), timing(order, now), ...more].filter(Boolean).join(" · ");
}

/** Leads from an occurrence to its standing order, and back. @param {{ order: Order, orders: Order[] }} props */
function Relative({ order, orders }) {
  const next = orders.find((other) => other.occurrence_of === order.number && OPEN.includes(other.status));
  const number = String(order.occurrence_of ?? next?.number ?? "");
  const show = () => document.getElementById(`order-${number}`)?.focus();
  return (
    number &&
    html`<button class="link" onClick=${show}>
      ${next ? t("order-next", { number }) : t("order-occurrence-of", { number })}
    </button>`
  );
}

/** @param {{ house: Snapshot, order: Order, orders: Order[], now: string, cancel: (number: number) => void }} props */
function Row({ house, order, orders, now, cancel }) {
  const { service, status, agent, bids = [] } = order;
  const [number, list] = [String(order.number), listOf(order)];
  return html`<li id="order-${number}" tabindex="-1" aria-label=${t("order-name", { number })}>
    <${Avatar} house=${house} id=${agent ?? service} />
    <div>
      <h3>
        ${title(service)} <span class="action">${t("order-number", { number })}</span>
        <span class="tag ${status}">${t(`order-status-${list === "standing" ? list : status}`)}</span>
        ${list === "closed" && html`<time class="action" datetime=${order.updated}>${when(order.updated, now)}</time>`}
      </h3>
      <p>${sentence(terms(order, now))}</p>
      <p class="reason">${sentence(say(order, "reason") ?? "")}</p>
      <${Relative} order=${order} orders=${orders} />
      <ul class="bids">
        ${bids.map((bid) => {
          const facts = { who: title(bid.agent), cost: fixed(bid.cost, 2) };
          const won = bid.agent === agent;
          return html`<li class=${won ? "won" : ""}>${won ? t("order-bid-won", facts) : t("order-bid", facts)}</li>`;
        })}
      </ul>
    </div>
    ${
      list !== "closed" &&
      html`<button onClick=${once(() => cancel(order.number))} aria-label=${t("order-cancel-number", { number })}>
        ${t("order-cancel")}
      </button>`
    }
  </li>`;
}
