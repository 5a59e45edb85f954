// A capacity tariff's prices, and the peaks that this month's bill already holds.

import { locale, t } from "../../i18n.js";
import { ALL_YEAR, days, kilowatts, months, number, oneOf, time, yesOrNo } from "../answers.js";

/** @typedef {import("../questions.js").Questions} Questions */

/** The steps that most Norwegian grid companies begin with. Their prices differ. */
const NORWEGIAN_STEPS_W = [2000, 5000, 10_000, 15_000, 20_000];

/** @type {Record<string, (peak: Questions, currency: string) => void>} */
const SCHEMES = {
  norway(peak, currency) {
    const askStep = (/** @type {Questions} */ row) => {
      row.set("up_to_w", kilowatts());
      row.set("price", number({ min: 0, max: 50_000, unit: currency }), { label: "per-month" });
    };
    const falls = (/** @type {Table[]} */ steps) =>
      steps.slice(1).some((step, index) => step.up_to_w <= steps[index].up_to_w || step.price < steps[index].price);
    const usual = NORWEGIAN_STEPS_W.map((up_to_w) => ({ up_to_w }));
    peak.setRows("steps", askStep, { usual, check: (steps) => falls(steps) && t("setup-steps-fall") });
  },
  flanders(peak, currency) {
    peak.set("price_per_kw", number({ min: 0, max: 20, unit: currency }), { hint: t("setup-a-twelfth") });
  },
  sweden(peak, currency) {
    peak.set("price_per_kw", number({ min: 0, max: 1000, unit: currency }));
    peak.set("days", number({ min: 1, max: 10, whole: true }), { usual: 3, label: "peak-days" });
    const askShare = (/** @type {Questions} */ row) => {
      row.set("months", months(), { usual: ALL_YEAR });
      row.set("days", days, { usual: "daily" });
      for (const end of ["from", "to"]) row.set(end, time, { optional: true });
      row.set("share", number({ min: 0, max: 100, unit: "%", scale: 0.01 }));
    };
    peak.setRows("shares", askShare, { optional: true });
  },
};

/** @param {Questions} ask @param {NationalTariff | undefined} tariff @param {boolean} isNewTariff */
export function askPeak(ask, tariff, isNewTariff) {
  const { grid, home } = ask.table;
  // Only some Swedish grid companies charge for peaks.
  const ofTariff = tariff?.peak_scheme ?? (tariff?.name.startsWith("se-") ? "sweden" : undefined);
  const scheme = ofTariff ?? grid.peak?.scheme;
  if (!scheme) return;
  if (!grid.meter) return ask.note(t("setup-peak-needs-meter"));
  // Another country's charge does not come along to a new tariff.
  const staysCharged = grid.peak?.scheme === (isNewTariff && tariff ? ofTariff : scheme) && "peak" in grid;
  const isCharged = staysCharged || (isNewTariff && Boolean(tariff?.peak_scheme));
  if (!ask.for(`peak-${scheme}`, yesOrNo, { value: isCharged, label: "peak" })) return void delete grid.peak;
  if (grid.peak?.scheme !== scheme) grid.peak = { scheme };
  const peak = ask.under("grid").under("peak", scheme);
  SCHEMES[scheme](peak, home.currency);
  askReached(peak, new Date().toLocaleDateString("sv", { timeZone: home.timezone }));
}

/** @param {Questions} peak @param {string} today */
function askReached(peak, today) {
  const dateOf = (/** @type {number} */ index) => today.slice(0, 8) + String(index + 1).padStart(2, "0");
  const month = Array.from({ length: Number(today.slice(8)) }, (_, index) => dateOf(index));
  const spelling = new Intl.DateTimeFormat(locale, { day: "numeric", month: "short", timeZone: "UTC" });
  const known = Object.entries(peak.table.reached_w ?? {}).filter(([day]) => month.includes(day));
  const askDay = (/** @type {Questions} */ row) => {
    row.set("day", oneOf(month.map((day) => [day, spelling.format(new Date(day))])));
    row.set("watts", kilowatts(), { label: "peak-then" });
  };
  const reached = peak.rows("reached_w", askDay, {
    value: known.map(([day, watts]) => ({ day, watts })),
    optional: true,
    check: (/** @type {Table[]} */ rows) =>
      new Set(rows.map(({ day }) => day)).size < rows.length && t("setup-day-twice"),
  });
  peak.table.reached_w = reached && Object.fromEntries(reached.map(({ day, watts }) => [day, watts]));
}
