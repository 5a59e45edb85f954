// What agents and the daemon say, in the viewer's language. They send English, and beside it `phrases`, which gives
// each text's id and arguments.

import { fixed, money, spell } from "./format.js";
import { format, language } from "./i18n.js";

/** A symbol, since what the page has read is sometimes sent back. */
const PHRASES = Symbol("phrases");

/** Lets each object know the phrases of the reply that it is part of. @param {any} node @param {object} [phrases] */
function mark(node, phrases) {
  if (typeof node !== "object" || node === null) return;
  // The outermost hold, as an order's details may have any field.
  node[PHRASES] = phrases ?? node.phrases;
  for (const [key, part] of Object.entries(node)) if (key !== "phrases") mark(part, node[PHRASES]);
}

/** Reads a reply of the daemon, so that `say` can translate its texts. @param {string} json */
export function parse(json) {
  const reply = JSON.parse(json);
  if (language !== "en") mark(reply);
  return reply;
}

/** @param {any} value @returns {string | number} */
function argument(value) {
  if (typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(argument).join(language === "fr" ? "\u00a0; " : "; ");
  if ("id" in value) return translate(value);
  if ("date" in value) return spell(value.date, { dateStyle: "long", timeZone: "UTC" });
  if ("amount" in value) return money(value.amount, 2, value.currency);
  return [fixed(value.value, value.decimals), value.unit].filter(Boolean).join("\u00a0");
}

/** @param {{ id: string, args?: object }} phrase */
function translate({ id, args = {} }) {
  return format(id, Object.fromEntries(Object.entries(args).map(([name, value]) => [name, argument(value)])));
}

/** `holder[field]` in the viewer's language. @param {any} holder @param {string} field @returns {string} */
export function say(holder, field) {
  const [english, phrases] = [holder[field], holder[PHRASES] ?? {}];
  try {
    return Object.hasOwn(phrases, english) ? translate(phrases[english]) : english;
  } catch {
    // An outside agent may send any phrase, or that of a later version.
    return english;
  }
}
