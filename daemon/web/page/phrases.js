// What agents and the daemon say, in the viewer's language. They send English, and beside it an id with arguments.

import { clock, fixed, power, spell } from "./format.js";
import { has, language, t } from "./i18n.js";

/** @param {any} value @returns {string | number} */
function argument(value) {
  if (typeof value !== "object") return value;
  if ("id" in value) return translate(value);
  if ("watts" in value) return power(value.watts);
  if ("clock" in value) return clock(value.clock);
  if ("time" in value) return spell(value.time, { dateStyle: "medium", timeStyle: "short" });
  return fixed(value.number, value.decimals);
}

/** @param {{ id: string, args?: object }} phrase */
function translate({ id, args = {} }) {
  if (!has(id)) throw new RangeError(`no text for ${id}`);
  return t(id, Object.fromEntries(Object.entries(args).map(([name, value]) => [name, argument(value)])));
}

/** `holder[field]` in the viewer's language. @param {Record<string, any>} holder @param {string} field @returns {string} */
export function say(holder, field) {
  const phrase = holder[`${field}_phrase`];
  try {
    return phrase && language !== "en" ? translate(phrase) : holder[field];
  } catch {
    // An outside agent may send any phrase, or that of a later version.
    return holder[field];
  }
}
