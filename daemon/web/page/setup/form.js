// Shows an interview, keeps what is typed until it is saved, and puts each fault beside its field.

import { Plus, X, html, useEffect, useRef, useState } from "../vendor/libraries.js";
import { t } from "../i18n.js";
import { Icon, IconButton } from "../parts/basics.js";
import { explain, save } from "./daemon.js";
import { Questions } from "./questions.js";

/** @typedef {{ type: (name: string, text: string) => void, problemOf: (item: Item) => string | undefined }} Editing */

/** Also those inside rows. @param {Item[]} items @returns {Item[]} */
const flat = (items) =>
  items.flatMap((item) => (item.is === "rows" ? [item, ...item.rows.flatMap((row) => flat(row.items))] : [item]));

/** The field that is nearest to a key of the configuration. @param {Item[]} items @param {string[]} key */
function fieldAt(items, key) {
  const around = items.filter((item) => item.key.every((part, index) => part === key[index]));
  return around.toSorted((a, b) => b.key.length - a.key.length)[0];
}

/** What is typed outlives a reload, except for secrets. @param {string} id */
function useDraft(id) {
  const place = `draft ${id}`;
  const stored = () => /** @type {Record<string, string>} */ (JSON.parse(sessionStorage.getItem(place) ?? "{}"));
  const [typed, setTyped] = useState(stored);
  const [isResumed, setResumed] = useState(Object.keys(typed).length > 0);
  const drop = () => sessionStorage.removeItem(place);
  return {
    typed,
    isResumed,
    drop,
    discard: () => (drop(), setTyped({}), setResumed(false)),
    /** @param {string} name @param {string} text @param {boolean} isSecret */
    write(name, text, isSecret) {
      setTyped((old) => ({ ...old, [name]: text }));
      if (!isSecret) sessionStorage.setItem(place, JSON.stringify({ ...stored(), [name]: text }));
    },
  };
}

/** Runs one action at a time, however often its button is tapped. */
export function useAction() {
  const isRunning = useRef(false);
  const [busy, setBusy] = useState(false);
  /** @param {() => Promise<unknown>} action */
  async function run(action) {
    if (isRunning.current) return;
    isRunning.current = true;
    setBusy(true);
    await action().finally(() => {
      isRunning.current = false;
      setBusy(false);
    });
  }
  return { busy, run };
}

/**
 * `done` is called with the configuration that was saved. Give the form its `id` as its key too.
 * @param {{ id: string, setup: Setup, interview: Interview, label: string, done: (saved: Table) => unknown,
 *   finish?: boolean, children?: Children }} props
 */
export function Form({ id, setup, interview, label, done, finish, children }) {
  const { typed, isResumed, write, drop, discard } = useDraft(id);
  const { busy, run } = useAction();
  const [attempts, setAttempts] = useState(0);
  const [refusal, setRefusal] = useState(/** @type {{ name?: string, text: string } | null} */ (null));
  const element = useRef(/** @type {HTMLFormElement | null} */ (null));
  const ask = new Questions(setup.config, typed);
  interview(ask);
  const all = flat(ask.items);

  useEffect(() => {
    const faulty = element.current?.querySelector("[aria-invalid=true]");
    faulty?.closest("details")?.setAttribute("open", "");
    /** @type {HTMLElement | undefined} */ (faulty)?.focus();
  }, [attempts]);

  async function submit() {
    try {
      setRefusal(null);
      if (all.some((item) => item.problem)) return setAttempts(attempts + 1);
      await save(setup, ask.table, { finish, then: () => (drop(), done(ask.table)) });
    } catch (error) {
      const key = /** @type {import("./daemon.js").Refused} */ (error).reply?.key ?? [];
      setRefusal({ name: fieldAt(all, key)?.name, text: explain(error) });
      setAttempts(attempts + 1);
    }
  }

  /** @type {Editing} */
  const editing = {
    type(name, text) {
      const isSecret = all.some((item) => item.name === name && item.is === "field" && item.answer.isSecret);
      write(name, text, Boolean(isSecret));
      setRefusal(null);
    },
    problemOf: (item) => (refusal?.name === item.name ? refusal.text : attempts > 0 ? item.problem : undefined),
  };
  const [usual, more] = [false, true].map((isMore) => ask.items.filter((item) => item.isMore === isMore));
  const onSubmit = (/** @type {Event} */ event) => (event.preventDefault(), run(submit));
  return html`<form class="fields interview" novalidate ref=${element} onSubmit=${onSubmit}>
    ${
      isResumed &&
      html`<p class="row note">
        ${t("setup-unsaved")}<button type="button" onClick=${discard}>${t("setup-discard")}</button>
      </p>`
    }
    <${Items} items=${usual} ...${editing} />
    ${
      more.length > 0 &&
      html`<details>
        <summary>${t("setup-more")}</summary>
        <div class="fields"><${Items} items=${more} ...${editing} /></div>
      </details>`
    }
    ${refusal && !refusal.name && html`<p class="problem" role="alert">${refusal.text}</p>`}
    <div class="buttons">
      <button class="primary" aria-disabled=${busy} disabled=${!setup.writable}>
        ${busy ? t("setup-saving") : label}
      </button>
      ${children}
    </div>
  </form>`;
}

/** @param {{ items: Item[] } & Editing} props @returns {Children} */
const Items = ({ items, ...editing }) =>
  items.map((item) => {
    if (item.is === "note") return html`<p class="note">${item.label}</p>`;
    return html`<${item.is === "rows" ? Rows : Field} key=${item.name} item=${item} ...${editing} />`;
  });

/** @param {{ item: Item & { is: "field" } } & Editing} props */
function Field({ item, type, problemOf }) {
  const { name, label, hint, answer, text, optional } = item;
  const [id, problem] = [`field-${name}`, problemOf(item)];
  const common = { id, name, "aria-invalid": Boolean(problem), "aria-describedby": `${id}-notes` };
  const onInput = (/** @type {FieldEvent} */ event) => type(name, event.currentTarget.value);
  const notes = html`<div id="${id}-notes" class="notes">
    ${problem && html`<p class="problem">${problem}</p>`}${hint && html`<p class="note">${hint}</p>`}
  </div>`;
  if (answer.input?.type === "checkbox") {
    const onChange = (/** @type {FieldEvent} */ event) => type(name, String(event.currentTarget.checked));
    return html`<div class="field tick ${item.isDetail ? "detail" : ""}">
      <input ...${common} type="checkbox" checked=${text === "true"} onChange=${onChange} />
      <label for=${id}>${label}</label>${notes}
    </div>`;
  }
  const control = answer.options
    ? html`<select ...${common} value=${text} onInput=${onInput}>
        <option value="">${optional ? t("setup-none") : t("setup-choose")}</option>
        <${Options} options=${answer.options} chosen=${text} />
      </select>`
    : html`<input ...${common} autocomplete="off" ...${answer.input} value=${text} onInput=${onInput} />`;
  return html`<div class="field ${item.isDetail ? "detail" : ""}">
    <label for=${id}>${optional && !answer.options ? t("setup-optional", { label }) : label}</label>
    <div class="control">${control}${answer.unit && html`<span>${answer.unit}</span>`}</div>
    ${notes}
  </div>`;
}

/** @param {{ options: NonNullable<Answer["options"]>, chosen: string }} props */
function Options({ options, chosen }) {
  const inGroup = (/** @type {string | undefined} */ group) =>
    options
      .filter((option) => option.group === group)
      .map(({ text, label }) => html`<option key=${text} value=${text} selected=${text === chosen}>${label}</option>`);
  const groups = [...new Set(options.flatMap((option) => option.group ?? []))];
  const isListed = !chosen || options.some((option) => option.text === chosen);
  return html`${!isListed && html`<option value=${chosen} selected>${t("setup-kept")}</option>`} ${inGroup(undefined)}
  ${groups.map((group) => html`<optgroup key=${group} label=${group}>${inGroup(group)}</optgroup>`)}`;
}

/** @param {{ item: Item & { is: "rows" } } & Editing} props */
function Rows({ item, ...editing }) {
  const { name, label, hint, rows, least } = item;
  const [ids, problem] = [rows.map((row) => row.id), editing.problemOf(item)];
  const keep = (/** @type {number[]} */ kept) => editing.type(name, kept.join(","));
  // A new row must not take the place, and so the answers, of one that was removed.
  const add = () => keep([...ids, Math.max(Date.now(), ...ids) + 1]);
  return html`<fieldset name=${name} tabindex="-1" aria-invalid=${Boolean(problem)}>
    <legend>${label}</legend>
    ${hint && html`<p class="note">${hint}</p>`}
    ${rows.map(
      (row, index) =>
        html`<div class="entry" key=${row.id} role="group" aria-label=${t("setup-row", { number: index + 1 })}>
          <div><${Items} items=${row.items} ...${editing} /></div>
          <${IconButton}
            of=${X}
            label=${t("setup-remove")}
            disabled=${rows.length <= least}
            onClick=${() => keep(ids.filter((id) => id !== row.id))}
          />
        </div>`,
    )}
    ${problem && html`<p class="problem">${problem}</p>`}
    <button type="button" onClick=${add}><${Icon} of=${Plus} />${t("setup-add-row")}</button>
  </fieldset>`;
}

/**
 * A button that asks before it saves `change`.
 * @param {{ setup: Setup, label: string, question: string, change: (config: Table) => void, done: () => void }} props
 */
export function Confirmed({ setup, label, question, change, done }) {
  const [isAsking, setAsking] = useState(false);
  const [problem, setProblem] = useState("");
  const { busy, run } = useAction();
  function confirm() {
    const next = structuredClone(setup.config);
    change(next);
    const then = () => (setAsking(false), done());
    return save(setup, next, { then }).catch((error) => setProblem(explain(error)));
  }
  const open = () => (setProblem(""), setAsking(true));
  if (!isAsking) return html`<button type="button" disabled=${!setup.writable} onClick=${open}>${label}</button>`;
  return html`<div class="confirm" role="group" aria-label=${label}>
    <p role="alert">${question}</p>
    ${problem && html`<p class="problem" role="alert">${problem}</p>`}
    <div class="buttons">
      <button type="button" class="primary" aria-disabled=${busy} onClick=${() => run(confirm)}>
        ${busy ? t("setup-saving") : t("setup-yes")}
      </button>
      <button type="button" onClick=${() => setAsking(false)}>${t("setup-cancel")}</button>
    </div>
  </div>`;
}
