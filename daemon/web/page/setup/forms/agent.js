// What an appliance is, and the few things that its kind must be told.

import { title } from "../../format.js";
import { t } from "../../i18n.js";
import { days, degrees, kilowatts, newName, number, time, worded, yesOrNo } from "../answers.js";
import { askInverted } from "./device.js";
import { AgentQuestions, takesPower } from "./equipment.js";
import { phase, supplyOf } from "./supply.js";

/** @typedef {import("../questions.js").Questions} Questions */

/** No load on one phase is rated above this. */
const MOST_ON_ONE_PHASE_W = 7400;
/** With 230 V between the phases, each is at this against the middle. */
const DELTA_VOLTS = 133;
/** Heat for each watt of a small heat pump. The agent corrects it by what it measures. */
const USUAL_COP = 3;

const tankSize = number({ min: 10, max: 2000, unit: "L", whole: true });

/** In the order in which they are offered. @type {Record<string, (agent: AgentQuestions, ask: Questions) => void>} */
const KINDS = {
  room(agent, ask) {
    agent.control();
    const isSwitched = !agent.table.setpoint;
    const hasSensor = agent.thermometer("thermometer", { optional: true });
    if (isSwitched && (!hasSensor || "thermostat_c" in agent.table)) {
      ask.set("thermostat_c", degrees(7, 35), { optional: Boolean(hasSensor), label: "dial" });
    } else {
      delete agent.table.thermostat_c;
    }
    agent.rating();
    agent.comfort();
    agent.flag("is-heat-pump", "cop", USUAL_COP);
    agent.outsideThermometer();
    agent.fallback(isSwitched ? (hasSensor ? undefined : "on") : "restore");
    agent.spareMeter();
    const isContact = (/** @type {FoundDevice} */ { device }) =>
      device.quantity === "window_open" || /^binary/.test(device.entity);
    agent.sensor("window", { quantity: "window_open", suits: isContact, optional: true }, ask.more);
  },

  "water-heater"(agent, ask) {
    agent.control();
    agent.rating();
    ask.set("litres", tankSize);
    agent.thermometer("probe", { optional: true });
    agent.flag("is-heat-pump", "cop", USUAL_COP);
    ask.more.set("thermostat_c", degrees(35, 90), { optional: true, label: "tank-dial" });
    agent.fallback(agent.table.setpoint ? "restore" : "on");
    agent.spareMeter();
  },

  "heat-pump"(agent, ask) {
    const closedBlocks = !agent.table.switch || agent.table.switch.invert === true;
    const block = agent.device("switch", { label: "block", optional: true });
    if (block) askInverted(ask.about(block, "switch"), "closed-blocks", closedBlocks);
    agent.device("boost", { optional: true, field: "boost" });
    agent.thermostat(Boolean(block));
    agent.device("meter");
    ask.set("power_w", kilowatts(0.2, 50), { label: "compressor" });
    agent.thermometer("thermometer", { hint: t("setup-one-room") });
    agent.comfort();

    const litres = ask.for("tank", tankSize, { value: agent.table.tank?.litres, optional: true });
    agent.table.tank = litres && { ...agent.table.tank, litres };
    if (litres) agent.thermometer("probe", { quantity: "tank_temperature" });
    agent.outsideThermometer();
    agent.fallback(agent.table.setpoint ? "restore" : "on");
  },

  "ev-charger"(agent, ask) {
    const current = agent.device("setpoint", { label: "current", unit: "A", suits: takesPower, optional: true });
    const isOcpp = current?.charger !== undefined;
    if (current?.unit === "A" || current?.profile || isOcpp) {
      const { supply } = supplyOf(agent.known.setup.config);
      // Discovery takes every charger to have three.
      const asking = agent.id ? { usual: 3 } : { value: undefined, usual: { three: 3, single: 1 }[supply] };
      const phases = ask.about(current, "setpoint").set("phases", worded("phases", [1, 3]), asking);
      if (supply === "delta") current.volts = phases === 3 ? DELTA_VOLTS : undefined;
    }
    agent.device("switch", { label: "pause", optional: Boolean(current) }, isOcpp ? ask.more : ask);
    ask.set("power_w", kilowatts(1, 50), { label: "charging-power" });
    const askDeparture = (/** @type {Questions} */ row) => {
      row.set("days", days, { usual: "daily" });
      row.set("at", time);
      row.set("energy_kwh", number({ min: 1, max: 250, unit: "kWh" }), { optional: "percent" in row.table });
    };
    ask.setRows("departures", askDeparture, {
      optional: true,
      usual: agent.atFirst([{ at: "07:00", energy_kwh: 15 }]),
    });
    agent.fallback("restore");
    agent.spareMeter();
  },

  solar(agent, ask) {
    if (agent.table.planes === undefined) {
      ask.set("peak_w", kilowatts(0.1, 500, "kWp"));
      // Which way the roof faces means nothing without the home's position.
      if (agent.known.setup.config.home.latitude !== undefined) {
        const towards = worded("azimuth", [-90, -45, 0, 45, 90, 180]);
        ask.set("azimuth", towards, { usual: agent.atFirst(0), optional: Boolean(agent.id) });
        ask.set("tilt", number({ min: 0, max: 90, unit: "°" }), { usual: 30 });
      }
    }
    agent.device("meter", { label: "solar-meter", optional: true });
    agent.device("setpoint", { label: "curtailing", suits: takesPower, optional: true }, agent.seed ? ask : ask.more);
  },

  battery(agent, ask) {
    ask.set("capacity_kwh", number({ min: 0.1, max: 900, unit: "kWh" }));
    ask.set("power_w", kilowatts(0.1, 100), { label: "battery-power" });
    const takes = ask.for("takes", worded("takes", ["modes", "watts", "nothing"]), {
      value: agent.id && (agent.table.setpoint?.modes ? "modes" : agent.table.setpoint ? "watts" : "nothing"),
      usual: agent.seed && "watts",
    });
    if (takes === "modes") agent.device("setpoint", { label: "battery-control", unit: "modes", suits: () => false });
    else if (takes === "watts") agent.device("setpoint", { label: "battery-control", suits: takesPower });
    else delete agent.table.setpoint;
    agent.device("meter", { label: "battery-meter", optional: takes === "watts" });
    agent.sensor("charge", {
      unit: "%",
      usual: agent.proposed("sensor"),
      suits: ({ state }) => state.charge_percent !== undefined,
    });
    ask.more.set("reserve_percent", number({ min: 0, max: 95, unit: "%" }), { optional: true });
    if (agent.table.setpoint) agent.fallback("restore");
  },

  appliance(agent, ask) {
    agent.device("switch");
    agent.rating(2000);
    const mayWait = ask.for("may-wait", yesOrNo, { value: agent.table.max_delay_min !== 0 });
    agent.table.max_delay_min = mayWait ? agent.table.max_delay_min || undefined : 0;
    agent.spareMeter();
  },

  fridge(agent) {
    agent.device("switch");
    agent.rating(150);
    agent.spareMeter();
  },

  runtime: dailyHours,
  ventilation: dailyHours,

  light(agent) {
    agent.device("switch", { optional: Boolean(agent.table.setpoint) });
    agent.rating(20);
    agent.sensor("presence", { suits: (found) => found.state.temperature_c === undefined, optional: true });
  },
};

/** @param {AgentQuestions} agent @param {Questions} ask */
function dailyHours(agent, ask) {
  agent.device("switch", { optional: Boolean(agent.table.setpoint) });
  agent.rating();
  const isSensing = Boolean(agent.table.co2_ppm ?? agent.table.humidity_percent);
  ask.set("hours_per_day", number({ min: 0.25, max: 24, unit: "h" }), { optional: isSensing });
}

/**
 * A new agent, perhaps around the device `seed`, or the one with this `id`.
 * @param {Known} known @param {{ id?: string, seed?: FoundDevice }} which @returns {Interview}
 */
export const agent =
  (known, { id, seed }) =>
  (ask) => {
    const agents = ask.under("agents");
    const kind = id
      ? agents.table[id].kind
      : ask.for("kind", worded("kind", Object.keys(KINDS)), { usual: seed?.proposal?.kind });
    if (!kind) return;
    const name = id ?? ask.for("name", newName(Object.keys(agents.table)), { usual: seed && title(seed.name) });
    const own = agents.under(name ?? "", kind);
    own.table.kind = kind;
    if (Object.hasOwn(KINDS, kind)) KINDS[kind](new AgentQuestions(own, known, id, seed), own);
    else ask.note(t("setup-kind-in-file"));
    const { phase_limit_a, phase_limit_w } = ask.table.grid;
    if ((phase_limit_a ?? phase_limit_w) === undefined) return;
    const isLarge = (own.table.power_w ?? own.table.peak_w) > MOST_ON_ONE_PHASE_W;
    own.set("phase", phase, { usual: isLarge ? "all" : undefined });
  };

/** @param {Table} config @param {string} id */
export function removeAgent(config, id) {
  delete config.agents[id];
  for (const circuit of Object.values(config.grid.circuits ?? {})) {
    circuit.agents = circuit.agents.filter((/** @type {string} */ member) => member !== id);
  }
}
