// Numbers and times as people read them, in the home's time zone and currency whatever the browser's are.

import { locale, t } from "./i18n.js";

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

export const home = { timezone: "UTC", currency: "EUR" };

/** @type {Map<string, Intl.DateTimeFormat>} */
const formats = new Map();

/** @param {string} tag @param {Intl.DateTimeFormatOptions} options */
function timeFormat(tag, options) {
  const key = JSON.stringify([tag, home.timezone, options]);
  const format =
    formats.get(key) ?? new Intl.DateTimeFormat(tag, { timeZone: home.timezone, hourCycle: "h23", ...options });
  formats.set(key, format);
  return format;
}

/** @param {string | number} time @param {Intl.DateTimeFormatOptions} options */
export const spell = (time, options) => timeFormat(locale, options).format(new Date(time));

/** For people only: a program compares `wallTime`. @param {string | number} time */
export const clock = (time) => spell(time, { timeStyle: "short" });

/** `2026-01-09T07:30` in every language, as a date field holds it. @param {string | number} time */
export function wallTime(time) {
  const parts = timeFormat("en-GB", { dateStyle: "short", timeStyle: "short" }).formatToParts(new Date(time));
  const { year, month, day, hour, minute } = Object.fromEntries(parts.map(({ type, value }) => [type, value]));
  return `${year}-${month}-${day}T${hour}:${minute}`;
}

/** When the home's clocks show `wall`. @param {string} wall */
export function instantOf(wall) {
  const wanted = Date.parse(`${wall}Z`);
  /** @param {number} guess */
  const corrected = (guess) => guess + wanted - Date.parse(`${wallTime(guess)}Z`);
  // The second pass matters when the clocks change between the guess and the answer.
  return new Date(corrected(corrected(wanted))).toISOString();
}

/** The home's date, so many days after `time`. @param {string} time @param {number} days */
export function dateAfter(time, days) {
  return new Date(Date.parse(wallTime(time).slice(0, 10)) + days * DAY_MS).toISOString().slice(0, 10);
}

/** `07:30`, `tomorrow 07:30` or `Fri 9 Jan 07:30`. @param {string} time @param {string} now */
export function when(time, now) {
  const date = dateAfter(time, 0);
  if (date === dateAfter(now, 0)) return clock(time);
  if (date === dateAfter(now, 1)) return t("tomorrow-at", { time: clock(time) });
  if (Math.abs(Date.parse(time) - Date.parse(now)) > 180 * DAY_MS) return spell(time, { dateStyle: "medium" });
  return `${spell(time, { weekday: "short", day: "numeric", month: "short" })} ${clock(time)}`;
}

/** @param {string} time */
export const seconds = (time) => Date.parse(time) / 1000;

/** @type {Intl.NumberFormat[]} By the number of decimals. */
const decimals = [];

/** With the language's decimal sign. @param {number} value @param {number} digits */
export function fixed(value, digits) {
  const shape = { minimumFractionDigits: digits, maximumFractionDigits: digits, useGrouping: false };
  decimals[digits] ??= new Intl.NumberFormat(locale, shape);
  return decimals[digits].format(Number(value.toFixed(digits)) + 0).replace("-", "−");
}

/** With no more decimals than it has, for an axis. @param {number} value */
export const brief = (value) => value.toLocaleString(locale, { maximumFractionDigits: 2 }).replace("-", "−");

/** @param {number} watts */
export const power = (watts) => (Math.abs(watts) < 1000 ? `${fixed(watts, 0)} W` : `${fixed(watts / 1000, 1)} kW`);

/** @param {number} kwh */
export const energy = (kwh) => `${fixed(kwh, Math.abs(kwh) < 100 ? 1 : 0)} kWh`;

/** @param {number} value @param {string} [unit] */
export const level = (value, unit = "") => `${fixed(value, unit === "%" || Math.abs(value) >= 100 ? 0 : 1)} ${unit}`;

/** @param {number} amount @param {number} [digits] */
export function money(amount, digits, currency = home.currency) {
  const shape = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  const text = amount.toLocaleString(locale, {
    style: "currency",
    currency,
    currencyDisplay: "narrowSymbol",
    ...shape,
  });
  return /[1-9]/.test(text) ? text.replace("-", "−") : text.replace(/[-−]/, "");
}

/** @param {number} perKwh */
export const price = (perKwh) => money(perKwh, Math.abs(perKwh) < 1 ? 3 : 2);

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** `hot_water` as `Hot water`. @param {string} id */
export const title = (id) => sentence(id.replaceAll(/[-_]/g, " "));

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
