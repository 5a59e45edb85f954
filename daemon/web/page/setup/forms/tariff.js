// The tariff by name, with the questions that its file leaves to the owner.

import { spell, wallTime } from "../../format.js";
import { t } from "../../i18n.js";
import {
  ALL_YEAR,
  address,
  days,
  like,
  months,
  named,
  number,
  oneOf,
  secret,
  time,
  worded,
  yesOrNo,
} from "../answers.js";
import { askPeak } from "./peak.js";
import { countryOf } from "./place.js";

/** @typedef {import("../questions.js").Questions} Questions */
/** @typedef {{ ask: Questions, tariff: NationalTariff, optional: boolean, hasLinky: boolean }} Context */

/** Prices that the owner types in, for any country. */
const OWN = "own";
const NONE = "none";
/** Sources that only the file can name. */
const IN_FILE = "file";

/** Roughly, which is enough to tell an amount from its cents. @type {Record<string, number>} */
const UNITS_PER_EURO = { EUR: 1, GBP: 1, CHF: 1, USD: 1, DKK: 7, NOK: 10, SEK: 10 };
/** Beyond these euros a kWh, a whole price, a part of it or a supplier's margin was typed in cents. */
const [DEAREST, DEAREST_PART, DEAREST_MARGIN] = [2, 0.5, 0.1];

/** What a bill calls each key, by the start of the tariff's name. @type {Record<string, Record<string, string>>} */
const BILL_TERMS = {
  be: { tax_per_kwh: "accijns + energiebijdrage", grid_fee_per_kwh: "afnametarief" },
  de: {
    fee_per_kwh: "Aufschlag",
    tax_per_kwh: "Stromsteuer + Umlagen",
    grid_fee_per_kwh: "Netzentgelt + Konzessionsabgabe",
    grid_fees: "Hochtarif / Niedertarif + Konzessionsabgabe",
    export_per_kwh: "Einspeisevergütung",
  },
  nl: { fee_per_kwh: "inkoopvergoeding", tax_per_kwh: "energiebelasting", export_fee_per_kwh: "verkoopvergoeding" },
  no: {
    fee_per_kwh: "påslag",
    tax_per_kwh: "elavgift + Enova",
    grid_fee_per_kwh: "energiledd dag",
    off_peak_grid_fee_per_kwh: "energiledd natt",
  },
  se: {
    fee_per_kwh: "påslag",
    tax_per_kwh: "energiskatt",
    grid_fee_per_kwh: "överföringsavgift",
    grid_fees: "höglasttid",
  },
};
/** @type {Record<string, string[]>} */
const PRICE_AREAS = { no: ["NO1", "NO2", "NO3", "NO4", "NO5"], se: ["SE1", "SE2", "SE3", "SE4"] };

/** @param {NationalTariff} tariff */
const countryIn = ({ name }) => name.split("-")[0];

/** @param {NationalTariff} tariff @param {string} key */
const asksFor = ({ asks }, key) => asks.some((one) => one.key === key);

/** @param {NationalTariff} tariff */
const hasTwoPrices = ({ asks }) => asks.some(({ key, optional }) => key === "off_peak_per_kwh" && !optional);

/** @param {string} currency @param {number} dearest @param {number} [least] */
function perKwh(currency, dearest, least = 0) {
  const most = dearest * (UNITS_PER_EURO[currency] ?? Infinity);
  const outside = t("setup-not-in-cents", { currency });
  return number({ min: least && least * most, max: most, unit: `${currency}/kWh`, outside });
}

/** @param {Context} context @param {string} key */
function billTerm({ tariff }, key) {
  const term = BILL_TERMS[countryIn(tariff)]?.[key];
  return term && t("setup-on-bill", { term });
}

/** @param {number} dearest @param {number} [least] @returns {(context: Context, key: string) => void} */
const amount = (dearest, least) => (context, key) =>
  context.ask.set(key, perKwh(context.tariff.currency, dearest, least), {
    optional: context.optional,
    hint: billTerm(context, key),
  });

/** @param {string} example */
const productCode = (example) => like(/^[\w-]+$/, example, (text) => text.toUpperCase());

/** @param {Questions} row */
function askHours(row) {
  const mayBeWholeDays = ![undefined, "daily"].includes(row.table.days);
  const from = row.set("from", time, { optional: mayBeWholeDays });
  row.set("to", time, { optional: mayBeWholeDays && !from });
}

/**
 * How to ask for each key that a tariff's file may leave open.
 * @type {Record<string, (context: Context, key: string) => void>}
 */
const QUESTIONS = {
  per_kwh({ ask, tariff }, key) {
    ask.set(key, perKwh(tariff.currency, DEAREST), { label: hasTwoPrices(tariff) ? "peak-per-kwh" : "per-kwh" });
  },
  off_peak_per_kwh: amount(DEAREST),
  off_peak({ ask, tariff, hasLinky }, key) {
    if (!hasTwoPrices(tariff) && ask.table.off_peak_per_kwh === undefined) return void delete ask.table[key];
    const isTold = hasLinky && countryIn(tariff) === "fr";
    const isBritish = countryIn(tariff) === "gb";
    const askRow = (/** @type {Questions} */ row) => {
      row.set("days", days, { usual: "daily" });
      askHours(row);
      if (isBritish) row.set("utc", yesOrNo, { usual: false });
    };
    const hint = isTold ? t("setup-linky-tells") : isBritish ? t("setup-economy-7-night") : undefined;
    ask.setRows(key, askRow, { optional: isTold || isBritish, hint });
  },
  tempo({ ask, tariff }, key) {
    for (const colour of ["blue", "white", "red"]) {
      for (const [price, label] of [
        ["off_peak_per_kwh", "tempo-off-peak"],
        ["peak_per_kwh", "tempo-peak"],
      ]) {
        const asking = { label, args: { day: t(`setup-tempo-${colour}`) } };
        ask.under(key).under(colour).set(price, perKwh(tariff.currency, DEAREST), asking);
      }
    }
  },
  // The page writes no file of its own, so the token goes into the configuration.
  token_file({ ask, hasLinky }, key) {
    if (!ask.table[key]) (hasLinky ? ask.more : ask).set("token", secret(), { optional: hasLinky, label: "rte-token" });
  },
  zone: ({ ask, tariff }, key) => ask.set(key, named(PRICE_AREAS[countryIn(tariff)]), { label: "price-area" }),
  region: ({ ask }, key) =>
    ask.set(
      key,
      like(/^[A-P]$/, "C", (text) => text.toUpperCase()),
    ),
  product: ({ ask }, key) => ask.more.set(key, productCode("AGILE-24-10-01"), { optional: true }),
  export_product: ({ ask }, key) => ask.set(key, productCode("AGILE-OUTGOING-19-05-13"), { optional: true }),
  vat_percent: ({ ask }, key) => ask.set(key, number({ min: 0, max: 100, unit: "%" })),
  fee_per_kwh: amount(DEAREST_MARGIN, -1),
  export_fee_per_kwh: amount(DEAREST_MARGIN, -1),
  tax_per_kwh: amount(DEAREST_PART),
  grid_fee_per_kwh: amount(DEAREST_PART),
  off_peak_grid_fee_per_kwh: amount(DEAREST_PART),
  export_per_kwh: amount(DEAREST),
  fixed_per_kwh: amount(DEAREST),
  support_above_per_kwh: amount(DEAREST),
  export_unpaid_below_zero({ ask }, key) {
    if (ask.table.export_per_kwh !== undefined) ask.set(key, yesOrNo, { usual: false });
  },
  grid_fees(context, key) {
    const askRow = (/** @type {Questions} */ row) => {
      row.set("months", months(), { usual: ALL_YEAR });
      row.set("days", days, { usual: "daily" });
      askHours(row);
      row.set("per_kwh", perKwh(context.tariff.currency, DEAREST_PART), {
        label: "fee-then",
        hint: billTerm(context, key),
      });
    };
    context.ask.setRows(key, askRow, { optional: context.optional });
  },
};

/** The rates that a tariff's file brings, and that change by law. @param {NationalTariff} tariff */
function correctable(tariff) {
  const norwegian = { "no-spot": ["support_above_per_kwh", "fixed_per_kwh"], "no-norgespris": ["fixed_per_kwh"] }[
    tariff.name
  ];
  const keys = asksFor(tariff, "fee_per_kwh") ? ["tax_per_kwh", ...(norwegian ?? [])] : [];
  return keys.filter((key) => !asksFor(tariff, key));
}

/** @param {string} name */
export const titleOf = (name) => t(`setup-tariff-${name}`);

/** @param {Table} config */
export function choiceOf({ tariff }) {
  return tariff ? (tariff.name?.toLowerCase() ?? (tariff.source === "schedule" ? OWN : IN_FILE)) : NONE;
}

/** @param {Questions} ask @returns {NationalTariff} */
function ownTariff(ask) {
  const currencies = named(Intl.supportedValuesOf("currency"));
  const currency = ask.under("home").set("currency", currencies, { usual: "EUR" }) ?? "EUR";
  const keys = ["per_kwh", "off_peak_per_kwh", "off_peak", "export_per_kwh"];
  const asks = keys.map((key) => ({ key, optional: key !== "per_kwh", zone: null }));
  return { name: OWN, currency, checked: "", until: {}, peak_scheme: null, asks };
}

/** @param {Known} known @returns {Interview} */
export const tariff =
  ({ setup, catalogue }) =>
  (ask) => {
    const config = ask.table;
    const before = choiceOf(config);
    const isHere = (/** @type {NationalTariff} */ one) => countryIn(one) === countryOf(config);
    /** @param {NationalTariff} one @returns {[string, string, string?]} */
    const option = (one) => [one.name, titleOf(one.name), isHere(one) ? undefined : t("setup-other-countries")];
    const others = [OWN, NONE, ...(before === IN_FILE ? [IN_FILE] : [])];
    const choices = oneOf([
      ...catalogue.tariffs.filter(isHere).map(option),
      ...others.map((name) => /** @type {[string, string]} */ ([name, titleOf(name)])),
      ...catalogue.tariffs.filter((one) => !isHere(one)).map(option),
    ]);
    const name = ask.for("tariff", choices, {
      value: setup.first_run && before === NONE ? undefined : before,
      label: "contract",
    });
    if (name === NONE) delete config.tariff;
    const national = catalogue.tariffs.find((one) => one.name === name);
    const chosen = name === OWN ? ownTariff(ask) : national;
    if (chosen) {
      if (name !== before) config.tariff = national ? { name } : { source: "schedule" };
      config.home.currency = chosen.currency;
      askKeys(ask.under("tariff", name), chosen, config.grid.meter?.dialect === "linky");
    }
    if (name && name !== IN_FILE) askPeak(ask, national, name !== before);
  };

/** @param {string} day */
const longDate = (day) => spell(day, { dateStyle: "long", timeZone: "UTC" });

/** A rate that has run out is asked for openly, and the others stay folded away. @param {Context} context */
function askRates(context) {
  const { ask, tariff } = context;
  const [rates, today] = [correctable(tariff), wallTime(Date.now()).slice(0, 10)];
  const outdated = rates.filter((key) => (tariff.until[key] ?? today) < today);
  if (outdated.length > 0) ask.note(t("setup-rates-outdated", { day: longDate(tariff.until[outdated[0]]) }));
  else if (rates.length > 0) ask.note(t("setup-rates-known", { day: longDate(tariff.checked) }));
  for (const key of rates) QUESTIONS[key]({ ...context, ask: outdated.includes(key) ? ask : ask.more }, key);
}

/** @param {Questions} ask @param {NationalTariff} tariff @param {boolean} hasLinky */
function askKeys(ask, tariff, hasLinky) {
  const zoneBefore = ask.table.zone?.toUpperCase();
  for (const { key, optional, zone } of tariff.asks) {
    if (!zone || zone === ask.table.zone?.toUpperCase()) QUESTIONS[key]({ ask, tariff, optional, hasLinky }, key);
    // One zone's own answer would be wrong in another.
    else if (zone === zoneBefore) delete ask.table[key];
  }
  askRates({ ask, tariff, optional: true, hasLinky });
  if (asksFor(tariff, "fee_per_kwh"))
    ask.more.set("hourly_average", worded("hourly-average", [true, false]), { optional: true });
  if (["fee_per_kwh", "region", "token_file"].some((key) => asksFor(tariff, key))) {
    ask.more.set("url", address("https://prices.example"), { optional: true, label: "prices-url" });
  }
}
