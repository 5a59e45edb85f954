import { Leaf, Plane, Sofa, Zap, html, useEffect, useState } from "../vendor/libraries.js";
import { change, control, controlPath } from "../api.js";
import { DAY_MS, dateAfter, instantOf, level, title, wallTime, when } from "../format.js";
import { t } from "../i18n.js";
import { inOrder, shownPower, statusOf } from "../kinds.js";
import { Avatar, Card, Icon, Nothing, once } from "../parts/basics.js";
import { ComfortForm } from "../parts/comfort.js";
import { Refusal, useSubmission } from "../parts/forms.js";
import { Wishes, takes, wishOf } from "../parts/wishes.js";
import { say } from "../phrases.js";

const LEANINGS = [
  t("balance-saving-most"),
  t("balance-saving"),
  t("balance-even"),
  t("balance-comfort"),
  t("balance-comfort-most"),
];
/** No wish lasts longer. */
const LONGEST_WISH_MS = 366 * DAY_MS;
const OWN_CONTROLS = ["boost", "manual", "comfort", "surplus_only"];

/** @param {Live} live */
export function Controls({ house, now }) {
  const steered = inOrder(house.agents).filter((agent) => OWN_CONTROLS.some((type) => takes(agent, type)));
  // The tall cards share rows.
  steered.sort((a, b) => Number(takes(b, "comfort")) - Number(takes(a, "comfort")));
  if (steered.length === 0)
    return html`<${Card} heading=${t("view-controls")}><${Nothing}>${t("controls-none")}<//><//>`;
  return html`
    <div class="columns even"><${Balance} house=${house} /><${Away} house=${house} now=${now} /></div>
    <div class="tiles">
      ${steered.map((agent) => html`<${Panel} key=${agent.id} house=${house} agent=${agent} now=${now} />`)}
    </div>
  `;
}

/** @param {{ house: Snapshot }} props */
function Balance({ house }) {
  const held = house.agents.map((agent) => wishOf(agent, "balance")).find(Boolean)?.value ?? 0;
  const [slid, setSlid] = useState(/** @type {number | null} */ (null));
  useEffect(() => setSlid(null), [held]);
  const value = slid ?? held;
  const leaning = LEANINGS[2 + Math.sign(value) * (Math.abs(value) > 0.7 ? 2 : 1)];
  /** @param {FieldEvent} event */
  async function send(event) {
    if (!(await control("all", { type: "balance", value: event.currentTarget.valueAsNumber }))) setSlid(null);
  }
  return html`<${Card} heading=${t("balance-heading")} note=${t("balance-note")}>
    <div class="slider">
      <${Icon} of=${Leaf} />
      <input
        type="range"
        min="-1"
        max="1"
        step="0.25"
        value=${value}
        aria-label=${t("balance-heading")}
        aria-valuetext=${leaning}
        onInput=${(/** @type {FieldEvent} */ event) => setSlid(event.currentTarget.valueAsNumber)}
        onChange=${send}
      />
      <${Icon} of=${Sofa} />
    </div>
    <p class="leaning">${leaning}</p>
  <//>`;
}

/** @param {{ house: Snapshot, now: string }} props */
function Away({ house, now }) {
  const { submit, busy, refusal, forget } = useSubmission();
  const takers = inOrder(house.agents).filter((agent) => takes(agent, "away"));
  const ends = new Set(takers.flatMap((agent) => wishOf(agent, "away")?.until ?? []).map((end) => when(end, now)));
  const staying = takers.filter((agent) => !wishOf(agent, "away")).map((agent) => title(agent.id));
  /** @param {Record<string, string>} fields */
  async function leave({ back }) {
    const until = instantOf(back);
    const [time, ahead] = [when(until, now), Date.parse(until) - Date.parse(now)];
    if (ahead <= 0) throw new Error(t("away-past", { time, now: when(now, now) }));
    if (ahead > LONGEST_WISH_MS) throw new Error(t("away-too-far", { time }));
    await change("POST", controlPath("all"), { type: "away", until });
    return t("away-on");
  }
  const comeBack = () => control("all", { type: "resume", what: "away" }, t("away-over"));
  return html`<${Card} heading=${t("away-heading")} note=${t("away-note")}>
    ${
      ends.size > 0 &&
      html`<div class="row">
        <b>${t("away-until", { time: [...ends].join(" / ") })}</b>
        <button class="primary" onClick=${once(comeBack)}>${t("away-back")}</button>
      </div>`
    }
    ${ends.size > 0 && staying.length > 0 && html`<p class="caution">${t("away-except", { who: staying.join(", ") })}</p>`}
    ${
      (ends.size === 0 || staying.length > 0) &&
      html`<form class="fields inline" onSubmit=${submit(leave)} onInput=${forget}>
        <label>
          ${t("away-back-on")}
          <input
            name="back"
            type="datetime-local"
            required
            min="${wallTime(now).slice(0, 10)}T00:00"
            max="9999-12-31T00:00"
            defaultValue="${dateAfter(now, 2)}T17:00"
          />
        </label>
        <button aria-busy=${busy}><${Icon} of=${Plane} />${t("away-go")}</button>
      </form>`
    }
    <${Refusal}
      of=${refusal && (ends.size === 0 ? `${refusal} ${t("away-not-on")}` : staying.length > 0 ? refusal : "")}
    />
  <//>`;
}

/** @param {{ house: Snapshot, agent: Agent, now: string }} props */
function Panel({ house, agent, now }) {
  const status = statusOf(agent);
  const name = title(agent.id);
  /** A second press ends the wish. @param {{ type: string, on?: boolean }} wish @param {Children} text */
  function toggle(wish, text) {
    const held = wishOf(agent, wish.type);
    const pressed = held !== undefined && held.on === wish.on;
    const press = () => control(agent.id, pressed ? { type: "resume", what: wish.type } : wish);
    return takes(agent, wish.type) && html`<button aria-pressed=${pressed} onClick=${once(press)}>${text}</button>`;
  }
  const surplusOnly = (/** @type {boolean} */ on) =>
    toggle({ type: "surplus_only", on }, on ? t("control-surplus-only") : t("control-grid-too"));
  const facts = status && [
    say(status, "action"),
    status.level !== undefined && level(status.level, status.unit),
    shownPower(agent),
  ];
  return html`<section class="card panel" aria-label=${name}>
    <div class="panel-head">
      <${Avatar} house=${house} id=${agent.id} />
      <div>
        <h2>${name}</h2>
        <p class="note">${facts?.filter(Boolean).join(" · ")}</p>
      </div>
    </div>
    <div class="buttons">
      ${toggle({ type: "boost" }, html`<${Icon} of=${Zap} />${agent.kind === "appliance" ? t("control-start") : t("wish-boost")}`)}
      ${toggle({ type: "manual", on: true }, t("control-on"))}
      ${toggle({ type: "manual", on: false }, t("control-off"))}
    </div>
    ${takes(agent, "surplus_only") && html`<div class="buttons">${surplusOnly(true)}${surplusOnly(false)}</div>`}
    <${Wishes} agent=${agent} now=${now} />
    ${takes(agent, "comfort") && status?.week && html`<${ComfortForm} agent=${agent} week=${status.week} />`}
  </section>`;
}
