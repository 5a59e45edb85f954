// The questions that several kinds of agent share.

import { t } from "../../i18n.js";
import { degrees, watts, worded, yesOrNo } from "../answers.js";
import { askDevice } from "./device.js";

/** @typedef {import("../questions.js").Questions} Questions */
/** @typedef {Partial<import("./device.js").Wanted> & Asking} Wanted */

/** Less than this is standby, and says nothing of the rating. */
const LEAST_RATING_W = 50;
const ROOM_COMFORT = [18, 20, 22, 24];

/** @param {FoundDevice} found */
const takesDegrees = ({ device }) => /^(climate|water_heater)\./.test(device.entity) || /^°?[CF]$/.test(device.unit);
/** @param {FoundDevice} found */
export const takesPower = (found) =>
  !takesDegrees(found) && found.device.unit !== "%" && !/^light\./.test(found.device.entity);
/** One that has not reported yet may be a thermometer too. @param {FoundDevice} found */
const tellsDegrees = ({ device, state }) =>
  state.temperature_c !== undefined ||
  (!device.quantity &&
    Object.values(state).every((value) => typeof value !== "number") &&
    !/^binary/.test(device.entity));

/** The questions about one agent. */
export class AgentQuestions {
  /** @param {Questions} ask @param {Known} known @param {string | undefined} id @param {FoundDevice} [seed] */
  constructor(ask, known, id, seed) {
    this.ask = ask;
    this.table = ask.table;
    this.known = known;
    /** Missing while it is new. */
    this.id = id;
    /** The device that the owner began with. */
    this.seed = seed;
  }

  /** A proposal that is made only for a new agent, and does not creep into an old one. @template T @param {T} value */
  atFirst(value) {
    return this.id ? undefined : value;
  }

  /** @param {"sensor" | "meter"} role */
  proposed(role) {
    return this.known.found.find((one) => one.use === role && one.name === this.seed?.proposal?.[role]);
  }

  /** @param {"switch" | "setpoint" | "meter" | "boost"} key @param {Wanted} wanted */
  device(key, wanted = {}, ask = this.ask) {
    const role = key === "boost" ? "switch" : key;
    const isSeed = this.seed?.use === key && wanted.suits?.(this.seed) !== false;
    const usual = key === "meter" ? this.proposed(key) : isSeed ? this.seed : undefined;
    return (this.table[key] = askDevice(ask, this.known, key, {
      role,
      owner: this.id,
      value: this.table[key],
      usual,
      ...wanted,
    }));
  }

  /**
   * One of its sensors. Without a `quantity`, that of its own level.
   * @param {string} name @param {Wanted & { quantity?: string }} wanted
   */
  sensor(name, { quantity, ...wanted }, ask = this.ask) {
    const all = [this.table.sensor ?? []].flat();
    const at = all.findIndex(
      (one) => (["temperature", "charge"].includes(one.quantity) ? undefined : one.quantity) === quantity,
    );
    const chosen = askDevice(ask, this.known, name, { role: "sensor", value: all[at], ...wanted });
    if (chosen && quantity) chosen.quantity = quantity;
    const list = all.toSpliced(at < 0 ? all.length : at, 1, chosen).filter(Boolean);
    this.table.sensor = list.length > 1 ? list : list[0];
    return chosen;
  }

  /** @param {string} name @param {Wanted & { quantity?: string }} wanted */
  thermometer(name, wanted) {
    const usual = wanted.quantity ? undefined : this.proposed("sensor");
    return this.sensor(name, { suits: tellsDegrees, usual, ...wanted });
  }

  /** One that another agent has serves this one too. */
  outsideThermometer() {
    const quantity = "outside_temperature";
    const others = Object.values(this.known.setup.config.agents ?? {}).flatMap((agent) => agent.sensor ?? []);
    const shared = others.find((sensor) => sensor.quantity === quantity);
    const isShared = (/** @type {FoundDevice} */ { use, device }) =>
      use === "sensor" && Object.entries(device).every(([key, value]) => shared?.[key] === value);
    this.thermometer("outside", { quantity, optional: true, usual: this.atFirst(this.known.found.find(isShared)) });
  }

  /** @param {boolean} optional */
  thermostat(optional) {
    return this.device("setpoint", { label: "thermostat", unit: "C", suits: takesDegrees, optional });
  }

  /** A switch or a thermostat. The other is asked about only while neither is chosen, or if it has both. */
  control() {
    const hadBoth = this.table.switch && this.table.setpoint;

    const isSwitched = this.table.switch ?? this.seed?.use === "switch";
    const askSwitch = (/** @type {boolean} */ optional) => this.device("switch", { optional });
    const askThermostat = (/** @type {boolean} */ optional) => this.thermostat(optional);
    const [first, second] = isSwitched ? [askSwitch, askThermostat] : [askThermostat, askSwitch];
    const hasFirst = Boolean(first(true));
    if (!hasFirst || hadBoth) second(hasFirst);
  }

  /** What a plug measures is the rating only of a load that has one level. @param {number} [usual] For any other. */
  rating(usual) {
    const plug = this.seed?.use === "switch" ? this.seed : undefined;
    const drawn = (plug && (plug.state.power_w ?? this.proposed("meter")?.state.power_w)) ?? 0;
    this.ask.set("power_w", watts(), {
      usual: usual ?? (drawn >= LEAST_RATING_W ? Math.ceil(drawn / 10) * 10 : undefined),
    });
  }

  /** The outer two temperatures keep their distance. */
  comfort() {
    const [tooLow, low, high, tooHigh] = this.table.comfort ?? ROOM_COMFORT;
    const from = this.ask.for("comfort-from", degrees(10, 28), { value: low });
    const to = this.ask.for("comfort-to", degrees(10, 30), {
      value: high,
      check: (to) => to < from && t("setup-below-first"),
    });
    if (from !== low || to !== high) this.table.comfort = [from - (low - tooLow), from, to, to + (tooHigh - high)];
  }

  /**
   * A yes or no that stands for a key with a usual value.
   * @param {string} label @param {string} key @param {unknown} usual
   */
  flag(label, key, usual) {
    const isSet = this.ask.for(label, yesOrNo, { value: this.table[key] !== undefined });
    this.table[key] = isSet ? (this.table[key] ?? usual) : undefined;
  }

  /**
   * What it does once mahas has stopped. Without a safe answer to propose, the owner must choose.
   * @param {string} [usual]
   */
  fallback(usual) {
    const ask = usual || this.id ? this.ask.more : this.ask;
    ask.set("fallback", worded("fallback", ["on", "restore", "off"]), {
      usual: this.atFirst(usual),
      optional: Boolean(this.id),
    });
  }

  /** Its own meter, if its switch measures nothing. */
  spareMeter() {
    this.device("meter", { optional: true }, this.proposed("meter") ? this.ask : this.ask.more);
  }
}
