// Stand-ins for the price and weather services, with answers for whatever day is asked.

import { jsonServer } from "./network.js";

export const HOUR_MS = 3_600_000;
export const QUARTER_MS = HOUR_MS / 4;

/** The four quarters of each hour from `first`. */
const quarters = (first, hours) => Array.from({ length: 4 * hours }, (_, index) => first + index * QUARTER_MS);

/** A market price in euros a kWh, from 0.02 to 0.265, that differs in every quarter of a day. */
export const euroSpot = (time) =>
  0.02 + (Math.floor(time / HOUR_MS) % 24) / 100 + Math.floor((time % HOUR_MS) / QUARTER_MS) * 0.005;

/** The same in kroner, on both sides of the threshold of strømstøtte. */
export const kroneSpot = (time) => 8 * euroSpot(time);

/** The hours of `date` in Central Europe, whichever its offset is. */
function marketDay(date) {
  const there = new Intl.DateTimeFormat("sv", { timeZone: "Europe/Oslo" });
  return quarters(Date.parse(date) - 2 * HOUR_MS, 26).filter((time) => there.format(time) === date);
}

function energyCharts(query) {
  if (query.get("bzn") !== "NL") return undefined;
  const [start, end] = [Date.parse(query.get("start")) - 2 * HOUR_MS, Date.parse(query.get("end")) + 22 * HOUR_MS];
  const times = quarters(start, (end - start) / HOUR_MS);
  const price = times.map((time) => 1000 * euroSpot(time));
  return { unix_seconds: times.map((time) => time / 1000), price, unit: "EUR / MWh" };
}

function nordPool(query) {
  const entry = (time) => ({
    deliveryStart: new Date(time).toISOString(),
    deliveryEnd: new Date(time + QUARTER_MS).toISOString(),
    entryPerArea: { NO1: 1000 * kroneSpot(time) },
  });
  return { currency: "NOK", multiAreaEntries: marketDay(query.get("date")).map(entry) };
}

function openMeteo() {
  const first = Math.floor(Date.now() / HOUR_MS) - 24;
  const time = Array.from({ length: 120 }, (_, hour) => (first + hour) * 3600);
  return { hourly: { time, temperature_2m: time.map(() => 3), shortwave_radiation: time.map(() => 0) } };
}

const ROUTES = { "/price": energyCharts, "/api/DayAheadPrices": nordPool, "/v1/forecast": openMeteo };

/** Gives their common URL, and the requests that they get. */
export async function services(test) {
  const requests = [];
  const address = await jsonServer(test, (url) => (requests.push(url), ROUTES[url.pathname]?.(url.searchParams)));
  return { url: `http://${address}`, requests };
}
