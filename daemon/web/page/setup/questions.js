// A form is a function that asks questions and changes a copy of the configuration. It runs again at every keystroke,
// so a later question can depend on an earlier answer. Keys that it does not ask about stay as they are.

import { has, t } from "../i18n.js";

/** @param {unknown} value @returns {value is Table} */
const isTable = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/**
 * The fewest edits that make `before` into `after`, which keeps the file's comments.
 * @param {unknown} before @param {unknown} after @param {string[]} key @returns {Edit[]}
 */
export function edits(before, after, key = []) {
  if (!isTable(before) || !isTable(after)) {
    return JSON.stringify(before) === JSON.stringify(after) ? [] : [{ key, value: after ?? null }];
  }
  return Object.keys({ ...before, ...after }).flatMap((name) => edits(before[name], after[name], [...key, name]));
}

/** @param {string} name @param {Asking} asking */
function wording(name, { label = name.replaceAll("_", "-"), args, hint }) {
  const hints = [has(`setup-${label}-hint`) && t(`setup-${label}-hint`), hint];
  return { label: t(`setup-${label}`, args), hint: hints.filter(Boolean).join(" ") };
}

export class Questions {
  /** @type {Item[]} */
  items = [];
  /** Where `table` is in the configuration. @type {string[]} */
  key = [];
  /** Keeps the names of fields apart. */
  prefix = "";
  isMore = false;
  /** Its questions describe the answer before them. */
  isDetail = false;

  /** @param {Table} config @param {Record<string, string>} typed What the owner has entered, by the field's name. */
  constructor(config, typed) {
    this.table = structuredClone(config);
    this.typed = typed;
  }

  /** @param {Partial<Questions>} changes @returns {Questions} */
  #with(changes) {
    return Object.assign(new Questions({}, this.typed), this, changes);
  }

  /** The same, for questions that stay folded away until they are wanted. */
  get more() {
    return this.#with({ isMore: true });
  }

  /** Goes on in an inner table, which is made if it is missing. @param {string} name */
  under(name, prefix = name) {
    return this.about((this.table[name] ??= {}), name, prefix);
  }

  /** Goes on in a table that the caller puts under `name`. @param {Table} table @param {string} name */
  about(table, name, prefix = name) {
    return this.#with({ table, key: [...this.key, name], prefix: `${this.prefix}${prefix}.` });
  }

  /** @param {string} name */
  #item(name) {
    return { name: this.prefix + name, key: [...this.key, name], isMore: this.isMore, isDetail: this.isDetail };
  }

  /**
   * Gives the answer, or `undefined` while there is no good one.
   * @param {string} name @param {Answer} answer @param {Asking} asking
   */
  for(name, answer, asking = {}) {
    const { value, usual, optional = false, check } = asking;
    const typed = this.typed[this.prefix + name];
    const text = typed ?? ((value ?? usual) === undefined ? "" : answer.show(value ?? usual));
    // A value that the field cannot show in full survives as long as the field is left alone.
    const isKept = value !== undefined && (typed === undefined || (answer.isSecret && typed === ""));
    let [result, problem] = [isKept ? value : undefined, ""];
    try {
      if (!isKept && text.trim()) result = answer.read(text);
      problem = result === undefined ? (optional ? "" : t("setup-needed")) : check?.(result) || "";
    } catch (error) {
      problem = /** @type {Error} */ (error).message;
    }
    const shown = isKept && !text ? { ...answer, input: { ...answer.input, placeholder: t("setup-kept") } } : answer;
    this.items.push({
      is: "field",
      ...this.#item(name),
      ...wording(name, asking),
      answer: shown,
      text,
      optional,
      problem,
    });
    return problem ? undefined : result;
  }

  /** Asks for one key of the table. @param {string} name @param {Answer} answer @param {Asking} [asking] */
  set(name, answer, asking) {
    return (this.table[name] = this.for(name, answer, { value: this.table[name], ...asking }));
  }

  /**
   * Gives a list of tables, to which the owner can add rows. `value` and `usual` are such lists.
   * @param {string} name @param {(row: Questions) => void} askRow @param {Asking} asking
   */
  rows(name, askRow, asking) {
    const { value, usual, optional, check } = asking;
    /** @type {Table[]} */
    const given = value ?? usual ?? (optional ? [] : [{}]);
    const ids = this.typed[this.prefix + name]?.split(",").filter(Boolean).map(Number) ?? [...given.keys()];
    const rows = ids.map((id, index) => {
      const place = { key: [...this.key, name, String(index)], prefix: `${this.prefix}${name}.${id}.` };
      const row = this.#with({ ...place, table: structuredClone(given[id] ?? {}), items: [] });
      askRow(row);
      return { id, items: row.items, table: row.table };
    });
    const list = rows.map((row) => row.table);
    const isWhole = rows.every((row) => row.items.every((item) => !item.problem));
    const problem = (isWhole && check?.(list)) || "";
    this.items.push({
      is: "rows",
      ...this.#item(name),
      ...wording(name, asking),
      rows,
      least: optional ? 0 : 1,
      problem,
    });
    return list.length > 0 ? list : undefined;
  }

  /**
   * Asks for a key that is a list of tables.
   * @param {string} name @param {(row: Questions) => void} askRow @param {Asking} [asking]
   */
  setRows(name, askRow, asking) {
    return (this.table[name] = this.rows(name, askRow, { value: this.table[name], ...asking }));
  }

  /** @param {string} text */
  note(text) {
    this.items.push({ is: "note", ...this.#item(`note${this.items.length}`), label: text });
  }
}
