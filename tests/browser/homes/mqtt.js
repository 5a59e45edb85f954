// Simulated devices that connect to the broker with the login that the page showed.

import mqtt from "mqtt";

const REPORT_MS = 500;

/** @typedef {{ port: number, username: string, password: string }} Login */

/** A client that publishes what `report` gives twice a second, and starts afresh whenever the broker does. */
function reporter(test, { port, ...login }, report, greet = () => {}) {
  const client = mqtt.connect(`mqtt://127.0.0.1:${port}`, { ...login, reconnectPeriod: 200, queueQoSZero: false });
  // Refused connections are expected while the daemon changes over.
  client.on("error", () => {});
  const send = (topic, payload, retain = false) => client.publish(topic, JSON.stringify(payload), { retain });
  client.on("connect", () => (greet(send), report(send)));
  const timer = setInterval(() => report(send), REPORT_MS);
  test.after(() => (clearInterval(timer), client.endAsync(true)));
  return { client, send };
}

const relay = { type: "switch", features: [{ name: "state", property: "state" }] };
const power = { property: "power", unit: "W", access: 1 };
const target = { name: "occupied_heating_setpoint", property: "occupied_heating_setpoint" };

/** What each model exposes, and its first state. */
export const ZIGBEE = {
  contactor: () => ({ exposes: [relay], state: { state: "ON" } }),
  plug: () => ({ exposes: [relay, power], state: { state: "OFF", power: 0 } }),
  pilotWire: () => ({ exposes: [relay, { property: "pilot_wire_mode" }], state: { pilot_wire_mode: "comfort" } }),
  thermometer: (temperature) => ({ exposes: [{ property: "temperature", unit: "°C" }], state: { temperature } }),
  thermostat: (local_temperature) => ({
    exposes: [{ type: "climate", features: [{ ...target, value_min: 5, value_max: 35, value_step: 0.5 }] }],
    state: { local_temperature, occupied_heating_setpoint: 22, system_mode: "heat" },
  }),
  zlinky: (state) => ({
    exposes: [{ property: "apparent_power" }, { property: "current_summ_delivered" }],
    state: {
      // A power that never moves is taken for a frozen meter.
      get apparent_power() {
        return 640 + (Date.now() % 10);
      },
      current_summ_delivered: 8120,
      ...state,
    },
  }),
};

/** Zigbee2MQTT with `devices` by their names. Gives the commands that they get, as `[name, command]`. */
export function zigbeeBridge(test, login, devices) {
  const commands = [];
  const state = (name) => [`zigbee2mqtt/${name}`, { ...devices[name].state, last_seen: new Date().toISOString() }];
  const inventory = Object.entries(devices).map(([name, { exposes }]) => ({
    friendly_name: name,
    definition: { exposes },
  }));
  const { client, send } = reporter(
    test,
    login,
    (send) => Object.keys(devices).forEach((name) => send(...state(name))),
    (send) => {
      client.subscribe(["zigbee2mqtt/+/set", "zigbee2mqtt/+/get"]);
      send("zigbee2mqtt/bridge/devices", inventory, true);
    },
  );
  client.on("message", (topic, payload) => {
    const [, name, verb] = topic.split("/");
    if (verb === "set") {
      commands.push([name, JSON.parse(payload)]);
      Object.assign(devices[name].state, JSON.parse(payload));
    }
    send(...state(name));
  });
  return commands;
}

export function amsReader(test, login, watts) {
  let up = 0;
  reporter(test, login, (send) => send("ams/list1", { up: ++up, P: watts + (up % 7) }));
}
