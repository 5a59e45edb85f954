// What a kWh costs in each home, worked out from the contract's rules and nothing of the daemon's.

import assert from "node:assert/strict";
import { until } from "../harness.js";
import { HOUR_MS, QUARTER_MS, euroSpot, kroneSpot } from "./services.js";

const DAY_MS = 24 * HOUR_MS;
/** The plan gives prices to five decimals. */
const ROUNDING = 0.00002;

const mean = (numbers) => numbers.reduce((sum, number) => sum + number) / numbers.length;

const CENTRAL_EUROPE = new Intl.DateTimeFormat("sv", {
  timeZone: "Europe/Oslo",
  dateStyle: "short",
  timeStyle: "short",
});

/** The date and time of day on the clocks of all three homes. */
export function wallClock(time) {
  const [date, clock] = CENTRAL_EUROPE.format(time).split(" ");
  return { date, clock };
}

const isBetween = (time, from, to) => wallClock(time).clock >= from || wallClock(time).clock < to;

/** Both Tempo and the Norwegian grid fee have this night. */
export const isNight = (time) => isBetween(time, "22:00", "06:00");

export const heuresCreuses = (time) => ({ import: isBetween(time, "22:30", "06:30") ? 0.1635 : 0.2081 });

export const tempoRed = (time) => ({ import: isNight(time) ? 0.1575 : 0.706 });

/** Net metering gives tax and VAT back on exports until the end of 2026. */
export function dutchDynamic(time) {
  const [spot, tax] = [euroSpot(time), 0.0916];
  const earned = spot - 0.011;
  return {
    import: (spot + 0.0165 + tax) * 1.21,
    export: wallClock(time).date < "2027" ? (earned + tax) * 1.21 : earned,
  };
}

/** By Gauss's rule, which holds from 1900 to 2099. */
function easterSunday(year) {
  const moon = (19 * (year % 19) + 24) % 30;
  const toSunday = (2 * (year % 4) + 4 * (year % 7) + 6 * moon + 5) % 7;
  const isWeekEarlier = toSunday === 6 && (moon === 29 || (moon === 28 && year % 19 > 10));
  return Date.UTC(year, 2, 22 + moon + toSunday - (isWeekEarlier ? 7 : 0));
}

function isNorwegianDayOff(date) {
  const day = new Date(date);
  const afterEaster = (day - easterSunday(day.getUTCFullYear())) / DAY_MS;
  const isFixed = ["01-01", "05-01", "05-17", "12-25", "12-26"].includes(date.slice(5));
  return [0, 6].includes(day.getUTCDay()) || isFixed || [-3, -2, 1, 39, 50].includes(afterEaster);
}

export function norwegianSpot(time) {
  const hour = time - (time % HOUR_MS);
  const spot = mean([0, 1, 2, 3].map((quarter) => kroneSpot(hour + quarter * QUARTER_MS)));
  const support = 0.9 * Math.max(spot - 0.77, 0);
  const gridFee = isNight(time) || isNorwegianDayOff(wallClock(time).date) ? 0.17 : 0.29;
  return { import: (spot - support + 0.04 + 0.0813 + gridFee) * 1.25 };
}

/** The mean of one `side` of `rule` over a slot. No price changes within a quarter of an hour. */
function meanOver(slot, rule, side) {
  const [start, end] = [Date.parse(slot.start), Date.parse(slot.end)];
  let sum = 0;
  for (let time = start - (start % QUARTER_MS); time < end; time += QUARTER_MS) {
    sum += rule(time)[side] * (Math.min(time + QUARTER_MS, end) - Math.max(time, start));
  }
  return sum / (end - start);
}

/** The slots whose prices are known, and what differs from `rule` in them. */
function compare({ slots }, rule) {
  const known = slots.filter((slot) => !slot.estimated);
  const wrong = known.flatMap((slot) =>
    Object.keys(rule(Date.now())).flatMap((side) => {
      const right = meanOver(slot, rule, side);
      return Math.abs(slot[side] - right) < ROUNDING ? [] : [`${side} at ${slot.start} is ${slot[side]}, not ${right}`];
    }),
  );
  return { known, wrong };
}

/**
 * Waits for a plan with `agents` whose prices are known for `hours` and all follow `rule`, and gives its known slots.
 */
export async function planFollows(owner, agents, rule, hours) {
  let faults = ["there is no plan"];
  const isRight = async () => {
    const plan = await owner.api("plan");
    if (!plan?.slots) return false;
    const { known, wrong } = compare(plan, rule);
    const isShort = known.length === 0 || Date.parse(known.at(-1).end) - Date.now() < hours * HOUR_MS;
    const absent = agents.filter((id) => !(id in plan.agents));
    faults = [
      ...wrong,
      ...absent.map((id) => `${id} is not planned`),
      ...(isShort ? ["too few prices are known"] : []),
    ];
    return faults.length === 0 && known;
  };
  return until("the plan", isRight).catch(() => assert.fail(faults.slice(0, 5).join("\n")));
}
