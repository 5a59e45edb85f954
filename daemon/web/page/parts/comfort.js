// Edits an agent's comfort band and weekly schedule.

import { Plus, X, html, useEffect, useRef, useState } from "../vendor/libraries.js";
import { change, control, controlPath } from "../api.js";
import { sentence, title } from "../format.js";
import { t } from "../i18n.js";
import { Icon, IconButton, once } from "./basics.js";
import { Refusal, useSubmission } from "./forms.js";
import { DAYS, dayName, overlap } from "./week.js";
import { wishOf } from "./wishes.js";

/** The levels at which satisfaction is 0 keep their distance. @param {Comfort} band @param {1 | 2} side @param {number} to */
function withSide(band, side, to) {
  const moves = (/** @type {number} */ index) => (side === 1 ? index < 2 : index >= 2);
  const moved = band.map((point, index) => (moves(index) ? Number((point + to - band[side]).toFixed(2)) : point));
  return /** @type {Comfort} */ (moved);
}

/** @param {{ band: Comfort, unit: string, name: string, edit: (band: Comfort) => void }} props */
function Band({ band, unit, name, edit }) {
  /** @param {1 | 2} side @param {string} label */
  const field = (side, label) =>
    html`<input
      type="number"
      step="any"
      required
      aria-label=${label}
      max=${side === 1 ? band[2] : null}
      defaultValue=${band[side]}
      onInput=${(/** @type {FieldEvent} */ { currentTarget: { valueAsNumber } }) =>
        Number.isFinite(valueAsNumber) && edit(withSide(band, side, valueAsNumber))}
    />`;
  return html`<span class="band"
    >${field(1, t("comfort-from", { name }))} ${t("range-to")} ${field(2, t("comfort-to", { name }))} ${unit}</span
  >`;
}

/** @param {{ period: Period, earlier: Period[], unit: string, edit: (period: Period | null) => void }} props */
function PeriodRow({ period, earlier, unit, edit }) {
  const rival = earlier.find((other) => overlap(period, other));
  /** @param {"from" | "to"} edge @param {string} label */
  const time = (edge, label) =>
    html`<input
      type="time"
      required
      aria-label=${label}
      defaultValue=${period[edge]}
      onInput=${(/** @type {FieldEvent} */ event) => edit({ ...period, [edge]: event.currentTarget.value })}
    />`;
  /** @param {string} day */
  function toggle(day) {
    const days = DAYS.filter((one) => period.days.includes(one) !== (one === day));
    if (days.length > 0) edit({ ...period, days });
  }
  return html`<li>
    <div class="days" role="group" aria-label=${t("comfort-days")}>
      ${DAYS.map(
        (day) =>
          html`<button
            type="button"
            aria-label=${dayName(day, "long")}
            aria-pressed=${period.days.includes(day)}
            onClick=${() => toggle(day)}
          >
            ${sentence(dayName(day, "short").slice(0, 2))}
          </button>`,
      )}
      <${IconButton} of=${X} label=${t("comfort-remove")} onClick=${once(() => edit(null))} />
    </div>
    <span class="band">${time("from", t("comfort-starts"))} ${t("range-to")} ${time("to", t("comfort-ends"))}</span>
    <${Band}
      band=${period.comfort}
      unit=${unit}
      name=${t("comfort-in-period")}
      edit=${(/** @type {Comfort} */ comfort) => edit({ ...period, comfort })}
    />
    ${rival && html`<p class="caution" role="status">${t("comfort-overlap", { from: rival.from, to: rival.to })}</p>`}
  </li>`;
}

/** @param {{ agent: Agent, week: Week }} props */
export function ComfortForm({ agent, week }) {
  const [draft, setDraft] = useState(/** @type {Week | null} */ (null));
  // Fields keep what is typed into them while the house changes; a new key fills them afresh.
  const [edition, setEdition] = useState(0);
  const { submit, busy, refusal, forget } = useSubmission();
  const discard = () => {
    forget();
    setDraft(null);
    setEdition((old) => old + 1);
  };
  useEffect(discard, [JSON.stringify(week)]);

  const { comfort, schedule } = draft ?? week;
  const unit = agent.status?.unit ?? "";
  const edited = draft && JSON.stringify(draft) !== JSON.stringify(week);
  /** @param {Period[]} periods */
  function reshape(periods) {
    setDraft({ comfort, schedule: periods });
    if (periods.length !== schedule.length) setEdition(edition + 1);
  }
  async function save() {
    await change("POST", controlPath(agent.id), { type: "comfort", comfort, schedule });
    return t("comfort-saved", { who: title(agent.id) });
  }
  const mayBlameSchedule = Boolean(refusal) && JSON.stringify(schedule) !== JSON.stringify(week.schedule);
  const fold = useRef(/** @type {HTMLDetailsElement | null} */ (null));
  useEffect(() => {
    if (mayBlameSchedule && fold.current) fold.current.open = true;
  }, [mayBlameSchedule]);

  return html`<form class="comfort" onSubmit=${submit(save)} onInput=${forget}>
    <div class="row">
      <span>${t("comfort-band")}</span>
      <${Band}
        key=${edition}
        band=${comfort}
        unit=${unit}
        name=${t("comfort-band")}
        edit=${(/** @type {Comfort} */ band) => setDraft({ comfort: band, schedule })}
      />
    </div>
    <${Refusal} of=${refusal} />
    <details ref=${fold}>
      <summary>
        ${t("comfort-schedule")}
        <span class="note"
          >${schedule.map(({ from, to }) => `${from}–${to}`).join(", ") || t("comfort-no-schedule")}</span
        >
      </summary>
      <ul key=${edition}>
        ${schedule.map(
          (period, index) =>
            html`<${PeriodRow}
              period=${period}
              earlier=${schedule.slice(0, index)}
              unit=${unit}
              edit=${(/** @type {Period | null} */ changed) =>
                reshape(changed ? schedule.with(index, changed) : schedule.toSpliced(index, 1))}
            />`,
        )}
      </ul>
      <button
        type="button"
        onClick=${once(() => reshape([...schedule, { days: DAYS, from: "23:00", to: "06:30", comfort }]))}
      >
        <${Icon} of=${Plus} />${t("comfort-add")}
      </button>
    </details>
    <div class="buttons">
      ${edited && html`<button class="primary" aria-busy=${busy}>${t("comfort-save")}</button><button type="button" onClick=${discard}>${t("comfort-discard")}</button>`}
      ${
        !edited &&
        wishOf(agent, "comfort") &&
        html`<button type="button" onClick=${once(() => control(agent.id, { type: "resume", what: "comfort" }))}>
          ${t("comfort-restore")}
        </button>`
      }
    </div>
  </form>`;
}
