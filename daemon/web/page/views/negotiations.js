import { html, useState } from "../vendor/libraries.js";
import { power, sentence, spell } from "../format.js";
import { t } from "../i18n.js";
import { inOrder, nameOf } from "../kinds.js";
import { Avatar, Card, Choice, Nothing } from "../parts/basics.js";
import { say } from "../phrases.js";

/** @type {Record<string, string>} */
const NAMES = {
  emergency: t("negotiation-power"),
  anticipation: t("negotiation-plan"),
  dispatch: t("negotiation-order"),
};

/** @param {Negotiation} negotiation */
const time = ({ started }) => spell(started, { timeStyle: "medium" });

/** @param {Negotiation} negotiation */
function gist({ mechanism, routine, steps, changes }) {
  if (mechanism === "anticipation")
    return t("negotiation-planned", { count: steps.filter((step) => step.type === "accept").length });
  if (routine) return t("negotiation-routine");
  const changed = changes.map(
    ({ agent, power_w }) => `${nameOf(agent)} ${power_w ? power(power_w) : t("negotiation-off")}`,
  );
  return sentence(changed.join(", ") || say(steps.find((step) => step.type === "request") ?? steps[0], "text"));
}

/** @param {Live} live */
export function Negotiations({ house, negotiations }) {
  const [mechanism, setMechanism] = useState("");
  // A copy, so that it stays for as long as it is being read.
  const [pinned, setPinned] = useState(/** @type {Negotiation | null} */ (null));
  const listed = negotiations.filter((one) => !mechanism || one.mechanism === mechanism).reverse();
  const latest = listed.find((one) => !one.routine) ?? listed[0];
  const shown = pinned
    ? (listed.find((one) => one.id === pinned.id && one.started === pinned.started) ?? pinned)
    : latest;
  /** @param {string} chosen */
  function pick(chosen) {
    setMechanism(chosen);
    setPinned(null);
  }

  return html`<div class="columns aside">
    <${Card} heading=${t("negotiation-latest")} kind="negotiations">
      <${Choice}
        label=${t("negotiation-kind")}
        choices=${[["", t("negotiation-all")], ...Object.entries(NAMES)]}
        value=${mechanism}
        pick=${pick}
      />
      <ul>
        ${listed.map(
          (one) =>
            html`<li key=${one.routine ? "routine" : one.id}>
              <button aria-pressed=${one === shown} onClick=${() => setPinned(one)}>
                <b>${NAMES[one.mechanism]}</b><time>${time(one)}</time><span>${gist(one)}</span>
              </button>
            </li>`,
        )}
      </ul>
    <//>
    ${
      shown
        ? html`<${Card}
            heading=${t(`negotiation-${shown.mechanism}`, { number: String(shown.number) })}
            note=${t("negotiation-note", { time: time(shown) })}
            aside=${html`<button onClick=${() => setPinned(pinned ? null : shown)}>${pinned ? t("negotiation-follow") : t("negotiation-hold")}</button>`}
          >
            <${Diagram} house=${house} negotiation=${shown} />
          <//>`
        : html`<${Card} heading=${t("view-negotiations")}><${Nothing}>${t("negotiation-none")}<//><//>`
    }
  </div>`;
}

/** @param {{ house: Snapshot, negotiation: Negotiation }} props */
function Diagram({ house, negotiation: { mechanism, steps, changes, omitted } }) {
  const heard = new Set(steps.flatMap((step) => [step.from, step.to]).filter((id) => id !== "all"));
  const known = inOrder(house.agents).map((agent) => agent.id);
  const chair = mechanism === "dispatch" ? "dispatcher" : "grid";
  const lanes = [...new Set([chair, ...known.filter((id) => heard.has(id)), ...heard])];
  /** @param {string} id */
  const middle = (id) => (100 * ((id === "all" ? lanes.length - 1 : lanes.indexOf(id)) + 0.5)) / lanes.length;

  /** @param {Step} step */
  function row(step) {
    const { from, to, type } = step;
    const [start, end] = [middle(from), middle(to)];
    const arrow = { left: `${Math.min(start, end)}%`, width: `${Math.abs(end - start)}%` };
    const subject = from === chair && to !== "all" ? to : from;
    const changed = from === chair && changes.some((change) => change.agent === to);
    return html`<li class="${type} ${changed ? "changed" : ""}">
      <div class="lanes"><i class=${end < start ? "back" : "forth"} style=${arrow}></i></div>
      <p><b>${nameOf(subject)}</b> ${say(step, "text")}</p>
    </li>`;
  }
  return html`<div class="diagram" style=${{ "--lanes": lanes.length }} tabindex="0">
    <div class="heads">
      ${lanes.map((id) => html`<div><span>${nameOf(id)}</span><${Avatar} house=${house} id=${id} /></div>`)}
    </div>
    <ol>
      ${steps.map(row)}
    </ol>
    ${omitted > 0 && html`<p class="note">${t("negotiation-omitted", { count: omitted })}</p>`}
  </div>`;
}
