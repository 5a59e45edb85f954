// What needs the owner's attention, above every view.

import { MessageCircleQuestionMark, TriangleAlert, Unplug, html } from "../vendor/libraries.js";
import { act } from "../api.js";
import { sentence, when } from "../format.js";
import { t } from "../i18n.js";
import { nameOf } from "../kinds.js";
import { say } from "../phrases.js";
import { Icon, once } from "./basics.js";

/** @param {{ live: Live | null, lost: boolean }} props */
export function Banners({ live, lost }) {
  const { alarms = [], questions = [] } = live?.house ?? {};
  const [fresh, known] = [alarms.filter((one) => !one.acknowledged), alarms.filter((one) => one.acknowledged)];
  return html`
    ${
      lost &&
      html`<div class="banner alarm" role="alert">
        <${Icon} of=${Unplug} />
        <p><b>${t("banner-lost")}</b> ${t("banner-lost-more")}</p>
      </div>`
    }
    ${
      fresh.length > 0 &&
      html`<div class="banner alarm" role="alert">
        <${Icon} of=${TriangleAlert} />
        <ul>
          ${fresh.map((alarm) => html`<${Raised} key=${`${alarm.agent}/${alarm.name}`} alarm=${alarm} />`)}
        </ul>
      </div>`
    }
    ${
      known.length > 0 &&
      html`<details class="banner known">
        <summary>${t("banner-acknowledged", { count: known.length })}</summary>
        <ul>
          ${known.map((alarm) => html`<${Raised} alarm=${alarm} />`)}
        </ul>
      </details>`
    }
    ${
      live?.house.dry_run &&
      html`<div class="banner question" role="status">
        <${Icon} of=${Unplug} />
        <p><b>${t("banner-watch-only")}</b> ${t("banner-watch-only-more")}</p>
      </div>`
    }
    ${live && questions.map((question) => html`<${Asking} question=${question} now=${live.now} />`)}
  `;
}

/** @param {{ alarm: Alarm }} props */
function Raised({ alarm }) {
  const acknowledge = () => act("POST", "alarms/acknowledge", { agent: alarm.agent, name: alarm.name });
  return html`<li>
    <p><b>${t("banner-about", { who: nameOf(alarm.agent) })}</b> ${sentence(say(alarm, "text"))}</p>
    ${!alarm.acknowledged && html`<button onClick=${once(acknowledge)}>${t("banner-acknowledge")}</button>`}
  </li>`;
}

/** @param {{ question: Question, now: string }} props */
function Asking({ question, now }) {
  const { from = now, agent } = question;
  const who = nameOf(agent);
  const lead =
    Date.parse(from) > Date.parse(now)
      ? t("banner-about-from", { who, time: when(from, now) })
      : t("banner-about", { who });
  /** @param {WayOut} way */
  function choose(way) {
    const { label, topic, payload } = way;
    return act("POST", "answers", { label, topic, payload }, t("banner-chosen", { way: say(way, "label") }));
  }
  return html`<section class="banner question" aria-label=${t("banner-question", { who })}>
    <${Icon} of=${MessageCircleQuestionMark} />
    <p><b>${lead}</b> ${sentence(say(question, "problem"))}</p>
    <div class="buttons">
      ${question.ways_out.map(
        (way) => html`<button onClick=${once(() => choose(way))}>${sentence(say(way, "label"))}</button>`,
      )}
    </div>
  </section>`;
}
