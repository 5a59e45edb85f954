// The days of the week, and the stretches of it that a schedule covers.

import { DAY_MS, spell } from "../format.js";

export const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const A_MONDAY = Date.UTC(2024, 0, 1);
const DAY_MINUTES = 24 * 60;
const WEEK_MINUTES = 7 * DAY_MINUTES;

/** @param {string} day @param {"short" | "long"} weekday */
export const dayName = (day, weekday) => spell(A_MONDAY + DAYS.indexOf(day) * DAY_MS, { weekday, timeZone: "UTC" });

/** @param {string} time */
const minutes = (time) => Number(time.slice(0, 2)) * 60 + Number(time.slice(3, 5));

/** In minutes from Monday's start. As for the agents, a night belongs to the day on which it begins. @param {Period} period */
function stretches({ days, from, to }) {
  const length = (minutes(to) - minutes(from) + DAY_MINUTES) % DAY_MINUTES || DAY_MINUTES;
  return days.map((day) => ({ start: DAYS.indexOf(day) * DAY_MINUTES + minutes(from), length }));
}

/** @param {Period} one @param {Period} other */
export function overlap(one, other) {
  /** @param {Period} outer @param {Period} inner */
  const startsIn = (outer, inner) =>
    stretches(outer).some(({ start, length }) =>
      stretches(inner).some((later) => (later.start - start + WEEK_MINUTES) % WEEK_MINUTES < length),
    );
  return startsIn(one, other) || startsIn(other, one);
}
