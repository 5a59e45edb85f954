// The kinds of answer that a question can take.

import { locale, t } from "../i18n.js";

/** @param {number} value */
const spelled = (value) => value.toLocaleString(locale, { useGrouping: false, maximumFractionDigits: 6 });

/** Takes away what scaling adds to a binary fraction. @param {number} value */
const tidy = (value) => Number(value.toPrecision(12));

/**
 * With a decimal point or comma, and perhaps its unit. The configuration holds `scale` times what is typed.
 * @param {{ min: number, max: number, unit?: string, scale?: number, whole?: boolean, outside?: string }} shape
 * @returns {Answer}
 */
export function number({ min, max, unit = "", scale = 1, whole = false, outside }) {
  return {
    unit,
    // A phone's keypad for numbers may have no minus.
    input: { inputmode: min < 0 ? "text" : whole ? "numeric" : "decimal" },
    show: (value) => (typeof value === "number" ? spelled(tidy(value / scale)) : ""),
    read(text) {
      let digits = text.toLowerCase().replace(unit.toLowerCase(), "").replaceAll(/\s/g, "").replace("−", "-");
      if (whole && /^[1-9]\d{0,2}([.,]\d{3})+$/.test(digits)) digits = digits.replaceAll(/[.,]/g, "");
      if (!/^[-+]?(\d+[.,]?\d*|[.,]\d+)$/.test(digits)) throw new Error(t("setup-not-a-number"));
      const value = Number(digits.replace(",", "."));
      const range = { least: spelled(min), most: `${spelled(max)} ${unit}`.trim() };
      if (value < min || value > max) throw new Error(outside ?? t("setup-out-of-range", range));
      if (whole && !Number.isInteger(value)) throw new Error(t("setup-not-whole"));
      return tidy(value * scale);
    },
  };
}

/** @param {number} min @param {number} max */
export const watts = (min = 5, max = 50_000) => number({ min, max, unit: "W", whole: true });

/** Typed in kW and kept in whole watts. @param {number} min @param {number} max @returns {Answer} */
export function kilowatts(min = 0.2, max = 500, unit = "kW") {
  const typed = number({ min, max, unit, scale: 1000 });
  return { ...typed, read: (text) => Math.round(typed.read(text)) };
}

/** @param {number} min @param {number} max */
export const degrees = (min, max) => number({ min, max, unit: "°C" });

/** @param {(text: string) => string} [clean] Gives the value, or throws. @returns {Answer} */
export const words = (clean = (text) => text) => ({
  input: { autocapitalize: "none", spellcheck: false, maxlength: 1000 },
  show: (value) => (typeof value === "string" ? value : ""),
  read: (text) => clean(text.trim()),
});

/** @param {RegExp} pattern @param {string} example @param {(text: string) => string} [clean] */
export const like = (pattern, example, clean = (text) => text) =>
  words((text) => {
    if (!pattern.test(clean(text))) throw new Error(t("setup-unlike", { example }));
    return clean(text);
  });

/** An address such as `example`, whose scheme may be left out. @param {string} example */
export function address(example) {
  const scheme = example.split(":")[0];
  const typed = words((text) => {
    const whole = text.includes("://") ? text.replace(/^\w+/, (name) => name.toLowerCase()) : `${scheme}://${text}`;
    const fits = new RegExp(`^${scheme.replace(/s$/, "")}s?://[^\\s/]\\S*$`).test(whole);
    if (!fits) throw new Error(t("setup-unlike", { example }));
    return whole.replace(/\/$/, "");
  });
  return { ...typed, input: { ...typed.input, inputmode: "url" } };
}

/** It is never shown again, and the browser does not store it. @param {Answer} answer @returns {Answer} */
export const secret = (answer = words()) => ({ ...answer, isSecret: true });

/** Spaces count in it. @type {Answer} */
export const password = {
  ...secret(),
  input: { type: "password", autocomplete: "new-password" },
  read: (text) => text,
};

/** @type {Answer} */
export const time = { ...words(), input: { type: "time" } };

/** @type {Answer} */
export const yesOrNo = { input: { type: "checkbox" }, show: String, read: (text) => text === "true" };

/** @param {[value: unknown, label: string, group?: string][]} choices @returns {Answer} */
export function oneOf(choices) {
  const options = choices.map(([value, label, group]) => ({ text: JSON.stringify(value), label, group }));
  return { options, show: (value) => JSON.stringify(value), read: (text) => JSON.parse(text) };
}

/**
 * Each is worded by the text `setup-<family>-<value>`.
 * @param {string} family @param {(string | number | boolean)[]} values
 */
export const worded = (family, values) => oneOf(values.map((value) => [value, t(`setup-${family}-${value}`)]));

/** @param {string[]} values */
export const named = (values) => oneOf(values.map((value) => [value, value]));

export const days = worded("days", ["daily", "weekdays", "weekend"]);

export const ALL_YEAR = Array.from({ length: 12 }, (_, index) => index + 1);

/** The whole year, or a stretch of it that grid companies use. */
export function months() {
  const name = (/** @type {number} */ month) => new Date(2001, month - 1).toLocaleString(locale, { month: "short" });
  const span = (/** @type {number[]} */ [first, count]) => [...ALL_YEAR, ...ALL_YEAR].slice(first - 1).slice(0, count);
  const quarters = [1, 4, 7, 10].map((first) => [first, 3]);
  const spans = [[1, 12], [10, 6], [11, 5], [4, 7], ...quarters].map(span);
  return oneOf(spans.map((span) => [span, `${name(span[0])} – ${name(span[span.length - 1])}`]));
}

/** The daemon's own parts. */
const RESERVED = ["grid", "planner", "dispatcher", "forecast", "gateway", "user", "all"];
/** An id has 64 bytes, and most alphabets take two for a letter. */
const LONGEST_NAME = 32;

/** What the owner calls something, as an id that is not among `taken`. @param {string[]} taken @returns {Answer} */
export const newName = (taken) => ({
  input: { maxlength: LONGEST_NAME },
  show: (value) => value.slice(0, LONGEST_NAME),
  read(text) {
    const id = (
      text
        .normalize()
        .toLowerCase()
        .match(/[\p{L}\p{N}]+/gu) ?? []
    ).join("-");
    if (!id) throw new Error(t("setup-name-empty"));
    const isTaken = id in Object.prototype || [...taken, ...RESERVED].some((one) => one.toLowerCase() === id);
    if (isTaken) throw new Error(t("setup-name-taken"));
    return id;
  },
});
