// How each kind of agent looks. One that is not listed is shown as a plug.

import * as icons from "./vendor/libraries.js";
import { power, title } from "./format.js";
import { has, t } from "./i18n.js";

/** In the order of display. @type {[kind: string, icon: IconNode, hue: number][]} */
const KINDS = [
  ["room", icons.Heater, 20],
  ["heat-pump", icons.Fan, 4],
  ["water-heater", icons.ShowerHead, 208],
  ["ev-charger", icons.CarFront, 252],
  ["appliance", icons.WashingMachine, 315],
  ["fridge", icons.Refrigerator, 188],
  ["ventilation", icons.Fan, 170],
  ["runtime", icons.Timer, 228],
  ["light", icons.Lightbulb, 70],
  ["battery", icons.BatteryMedium, 145],
  ["solar", icons.Sun, 46],
  ["wind", icons.Wind, 100],
];
/** @type {Map<string, IconNode>} */
const PARTS = new Map([
  ["grid", icons.UtilityPole],
  ["dispatcher", icons.ClipboardList],
  ["user", icons.User],
]);
const OTHER_HUE = 275;
/** The colour of what no agent controls. */
export const REST = "hsl(215 12% 66%)";

/** The gateway's own parts have a name in each language. @param {string} id */
export const nameOf = (id) => (has(`part-${id}`) ? t(`part-${id}`) : title(id));

/** @param {Agent} agent */
const rank = (agent) => (KINDS.findIndex(([kind]) => kind === agent.kind) + KINDS.length + 1) % (KINDS.length + 1);

/** @param {string} kind */
export const iconOf = (kind) => KINDS.find(([one]) => one === kind)?.[1] ?? icons.Plug;

/** @param {Agent[]} agents */
export const inOrder = (agents) => agents.toSorted((a, b) => rank(a) - rank(b));

/** @param {Agent} agent */
export const isSource = (agent) => agent.kind === "solar" || agent.kind === "wind";

/** What an agent last said, unless it has gone since. @param {Agent} agent */
export const statusOf = (agent) => (agent.online ? agent.status : null);

/** @param {Agent} agent */
export const powerOf = (agent) => statusOf(agent)?.power_w ?? 0;

/** Whether its power says anything: a device that is out of reach may be doing anything. @param {Agent} agent */
export const isHeard = (agent) => statusOf(agent) !== null && agent.device?.online !== false;

/** People expect production as a positive number. @param {Agent} agent */
export const shownPower = (agent) => (isHeard(agent) ? power(isSource(agent) ? -powerOf(agent) : powerOf(agent)) : "–");

/** Agents of one kind get neighbouring shades. @param {Snapshot} house @param {string} id */
export function look(house, id) {
  const agent = house.agents.find((one) => one.id === id);
  if (!agent) return { icon: PARTS.get(id) ?? icons.Plug, color: REST };
  const [, icon, hue] = KINDS[rank(agent)] ?? ["", agent.status?.position ? icons.Bot : icons.Plug, OTHER_HUE];
  const nth = house.agents.filter((one) => rank(one) === rank(agent)).indexOf(agent);
  const [turn, lightness] = [
    [0, 61],
    [-22, 72],
    [-8, 48],
    [12, 75],
    [10, 40],
  ][nth % 5];
  const glaring = hue > 60 && hue < 200;
  const saturation = glaring || hue > 240 || lightness < 50 ? 50 : 76;
  return { icon, color: `hsl(${hue + turn} ${saturation}% ${lightness - (glaring ? 12 : 0)}%)` };
}
