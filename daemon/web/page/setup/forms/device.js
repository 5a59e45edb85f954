// Picks the device for one role from those found, or lets the owner describe one that cannot be found.

import { level, power, title } from "../../format.js";
import { t } from "../../i18n.js";
import { like, named, number, oneOf, worded, words, yesOrNo } from "../answers.js";

/** @typedef {import("../questions.js").Questions} Questions */

/**
 * @typedef {object} Wanted
 * @property {"mains" | "switch" | "setpoint" | "sensor" | "meter"} role
 * @property {string} [owner] The agent that it is for.
 * @property {"W" | "A" | "C" | "%" | "modes"} [unit] What it measures or takes, if it is described by hand.
 * @property {string} [field] The part of a Modbus profile that it is.
 * @property {(found: FoundDevice) => boolean} [suits]
 */

/** What the forms add to a device that was found. It is still that device. */
const ADDED_KEYS = ["invert", "quantity", "phases", "volts"];
const MQTT_DIALECTS = ["tasmota", "shelly", "shelly-gen1", "zigbee2mqtt", "esphome", "generic"];
const MQTT_METERS = ["ams", "linky", "dsmr-reader", "victron"];
const REGISTER_TYPES = ["u16", "i16", "u32", "i32", "f32"];
const MODES = ["normal", "hold", "charge"];

/** @param {Table} device */
const identity = (device) =>
  JSON.stringify(
    Object.entries(device)
      .filter(([key]) => !ADDED_KEYS.includes(key))
      .sort(),
  );

/** @param {FoundDevice} found */
export const nameOf = ({ name, area }) => (area ? `${title(name)} (${area})` : title(name));

/** What it last reported. @param {FoundDevice} found */
export function readingsOf({ state: { on, power_w, temperature_c, charge_percent } }) {
  const readings = [
    on !== undefined && t(on ? "setup-is-on" : "setup-is-off"),
    power_w !== undefined && power(power_w),
    temperature_c !== undefined && level(temperature_c, "°C"),
    charge_percent !== undefined && level(charge_percent, "%"),
  ];
  return readings.filter(Boolean).join(", ") || t("setup-no-reading");
}

/** @param {Table} device */
export const placeOf = ({ via, topic, entity, charger, profile, register, dialect }) =>
  [via && title(via), topic ?? entity ?? charger ?? profile ?? register ?? dialect].filter(Boolean).join(": ");

/**
 * Gives the device's table. `value` is such a table, and `usual` a device that was found.
 * @param {Questions} ask @param {Known} known @param {string} name @param {Wanted & Asking} wanted
 * @returns {Table | undefined}
 */
export function askDevice(ask, known, name, wanted) {
  const { role, owner, suits = () => true, value, usual, ...asking } = wanted;
  // One inverter has a set-point for its panels and another for its battery.
  const isFree = (/** @type {FoundDevice} */ { used_by, device }) =>
    role === "sensor" || device.dialect === "sunspec" || used_by === null || used_by === owner;
  const fitting = known.found.filter((one) => one.roles.includes(role) && isFree(one) && suits(one));
  const found = new Map([...fitting, ...(usual ? [usual] : [])].map((one) => [identity(one.device), one]));
  const present = value && identity(value);
  const connections = Object.entries(known.setup.config.connections ?? {}).filter(([, { kind }]) => kind in BY_HAND);
  const byHand = t("setup-by-hand");
  /** @type {Parameters<typeof oneOf>[0]} */
  const choices = [...found].map(([id, one]) => [id, nameOf(one)]);
  if (present && !found.has(present)) choices.unshift([present, placeOf(value)]);
  choices.push([{ via: null }, "MQTT", byHand]);
  for (const [via] of connections) choices.push([{ via }, title(via), byHand]);

  const check = (/** @type {unknown} */ id) =>
    !choices.some(([one]) => JSON.stringify(one) === JSON.stringify(id)) && t("setup-device-gone");
  const choice = ask.for(name, oneOf(choices), {
    ...asking,
    value: present,
    usual: usual && identity(usual.device),
    check,
  });
  if (choice === undefined) return undefined;
  if (typeof choice === "string") {
    const chosen = found.get(choice);
    if (chosen) ask.note(t("setup-reads", { readings: readingsOf(chosen) }));
    return structuredClone(choice === present ? value : chosen?.device);
  }
  const via = choice.via ?? undefined;
  const device = ask.about(
    value && value.via === via ? structuredClone(value) : { via },
    name,
    `${name}.${via ?? "mqtt"}`,
  );
  device.isDetail = true;
  const unit = wanted.unit ?? (role === "switch" ? undefined : role === "sensor" ? "C" : "W");
  BY_HAND[via ? known.setup.config.connections[via].kind : "mqtt"](device, { ...wanted, unit }, known);
  if (role === "mains" || role === "meter") askInverted(device, "meter-inverted", false);
  return device.table;
}

/** @param {Questions} device @param {string} label @param {boolean} usual */
export function askInverted(device, label, usual) {
  device.table.invert = device.set("invert", yesOrNo, { label, usual }) || undefined;
}

/** @param {Questions} device @param {Wanted} wanted @param {Answer} mode How the device spells a mode. */
function askUnit(device, { unit }, mode) {
  if (unit === "modes") {
    const modes = device.under("modes");
    for (const name of MODES) modes.set(name, mode, { label: `mode-${name}` });
    delete device.table.unit;
  } else if (unit === "W") {
    device.set("unit", named(["W", "kW"]), { usual: unit });
  } else {
    device.table.unit ??= unit;
  }
}

/** Takes out what belongs to another way of describing it. @param {Questions} device @param {string[]} keys */
const forget = (device, keys) => keys.forEach((key) => delete device.table[key]);

/** By the kind of connection. @type {Record<string, (device: Questions, wanted: Wanted, known: Known) => void>} */
const BY_HAND = {
  mqtt(device, wanted) {
    const { role } = wanted;
    const dialects = role === "setpoint" ? ["generic"] : [...MQTT_DIALECTS, ...(role === "mains" ? MQTT_METERS : [])];
    const isGeneric = device.set("dialect", named(dialects), { usual: "generic" }) === "generic";
    const topic = like(/^[^+#]+$/, "home/heater");
    device.set("topic", topic);
    if (!isGeneric) return forget(device, ["command_topic"]);
    device.set("field", words(), { optional: true });
    if (role === "switch" || role === "setpoint") device.set("command_topic", topic, { optional: role === "setpoint" });
    askUnit(device, wanted, words());
  },

  "home-assistant"(device, wanted) {
    const entity = device.set(
      "entity",
      like(/^\w+\.\w+$/, "sensor.grid_power", (text) => text.toLowerCase()),
    );
    // An entity that is only read names its own unit.
    const isMode = /^(input_)?select\./.test(entity);
    if (wanted.role === "setpoint")
      askUnit(device, wanted.unit === "modes" && !isMode ? { ...wanted, unit: "W" } : wanted, words());
  },

  modbus(device, wanted, { catalogue }) {
    const { dialect, profile, register } = device.table;
    const maps = oneOf([
      ["sunspec", "SunSpec"],
      ["register", t("setup-map-register")],
      ...catalogue.profiles.map((name) => /** @type {[string, string]} */ ([name, title(name)])),
    ]);
    const map = device.for("map", maps, {
      value: dialect ?? profile ?? (register === undefined ? undefined : "register"),
    });
    device.set("unit_id", number({ min: 0, max: 255, whole: true }), { optional: true });
    forget(device, ["dialect", "profile"]);
    if (map !== "register") {
      forget(device, ["register", "table", "type", "scale", "unit", "modes"]);
      Object.assign(
        device.table,
        map === "sunspec" ? { dialect: map } : { profile: map, field: wanted.field ?? device.table.field },
      );
      return;
    }
    const word = number({ min: 0, max: 65_535, whole: true });
    device.set("register", word);
    const isRead = wanted.role !== "switch" && wanted.role !== "setpoint";
    if (isRead) device.set("table", worded("table", ["holding", "input"]), { usual: "holding" });
    if (wanted.role !== "switch" && wanted.unit !== "modes") {
      device.set("type", named(REGISTER_TYPES), { usual: "u16" });
      device.set("scale", number({ min: 0.000001, max: 1_000_000 }), { optional: true });
    }
    askUnit(device, wanted, word);
  },

  ocpp(device, _, { setup }) {
    const chargers = Object.keys(setup.config.connections[device.table.via].chargers ?? {});
    device.set("charger", named(chargers), { usual: chargers[0] });
  },
};
