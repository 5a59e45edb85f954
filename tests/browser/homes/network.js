// Simulated devices that are not on MQTT, each on a loopback port of its own.

import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:net";
import { WebSocket, WebSocketServer } from "ws";

/** Serves until the test ends, and gives `127.0.0.1:port`. */
async function listen(test, server) {
  const sockets = [];
  server.on("connection", (socket) => sockets.push(socket.on("error", () => {})));
  test.after(() => (sockets.forEach((socket) => socket.destroy()), server.close()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `127.0.0.1:${server.address().port}`;
}

/** Answers in JSON with what `answer` makes of the URL and the body, or with 404 for `undefined`. */
export function jsonServer(test, answer) {
  const server = createHttpServer(async (request, reply) => {
    const body = Buffer.concat(await request.toArray()).toString();
    const content = answer(new URL(request.url, "http://localhost"), body);
    reply.writeHead(content === undefined ? 404 : 200, { "Content-Type": "application/json" });
    reply.end(JSON.stringify(content));
  });
  return listen(test, server);
}

/** A proxy that lets nothing through, and notes in `asked` where it was asked to go. */
export function closedProxy(test, asked) {
  const refuse = (request) => (asked.push(request.url), request.socket.destroy());
  return listen(test, createHttpServer(refuse).on("connect", refuse));
}

export function homeWizardP1(test, wattsOnEachPhase) {
  let telegrams = 0;
  return jsonServer(test, ({ pathname }) => {
    if (pathname === "/api") return { product_type: "HWE-P1", api_version: "v1" };
    if (pathname !== "/api/v1/data") return undefined;
    const watts = wattsOnEachPhase + (++telegrams % 5);
    const phases = Object.fromEntries([1, 2, 3].map((phase) => [`active_power_l${phase}_w`, watts]));
    return { active_power_w: 3 * watts, total_power_import_kwh: 5000 + telegrams / 1000, ...phases };
  });
}

/** What `homeAssistant` takes for each entity. */
export const ENTITY = {
  switch: (state = "off") => ({ state, attributes: {} }),
  power: (watts) => ({ state: String(watts), attributes: { unit_of_measurement: "W", device_class: "power" } }),
  temperature: (degrees) => ({
    state: String(degrees),
    attributes: { unit_of_measurement: "°C", device_class: "temperature" },
  }),
  current: (amperes) => ({
    state: String(amperes),
    attributes: { unit_of_measurement: "A", min: 6, max: 32, step: 1 },
  }),
  climate: (current_temperature) => ({
    state: "heat",
    attributes: { current_temperature, temperature: 21, min_temp: 7, max_temp: 30, hvac_modes: ["off", "heat"] },
  }),
};

/**
 * Home Assistant's WebSocket API. `entities` are by id, each with its `area` and `device` if it has them.
 * Gives its address, and the actions that were called, as `[action, entity]`.
 */
export async function homeAssistant(test, token, entities) {
  const [server, calls, listed] = [
    createHttpServer((_, reply) => reply.writeHead(404).end()),
    [],
    Object.entries(entities),
  ];
  const sockets = new WebSocketServer({ server, path: "/api/websocket" });
  const compressed = (id) => ({ s: entities[id].state, a: entities[id].attributes, lu: Date.now() / 1000 });
  const results = {
    get_config: () => ({ unit_system: { temperature: "°C" } }),
    get_states: () => listed.map(([entity_id, { state, attributes }]) => ({ entity_id, state, attributes })),
    "config/area_registry/list": () => listed.map(([, { area }]) => ({ area_id: area, name: area })),
    "config/device_registry/list": () => listed.map(([, { device }]) => ({ id: device })),
    "config/entity_registry/list_for_display": () => ({
      entities: listed.map(([ei, { area, device }]) => ({ ei, ai: area, di: device })),
    }),
    subscribe_entities: () => null,
    call_service({ domain, service, service_data: { entity_id, value, temperature } }) {
      const entity = entities[entity_id];
      calls.push([`${domain}.${service}`, entity_id]);
      entity.state = { turn_on: "on", turn_off: "off", set_value: String(value) }[service] ?? entity.state;
      if (temperature) entity.attributes.temperature = temperature;
      sockets.clients.forEach((socket) => socket.emit("changed", entity_id));
      return null;
    },
  };
  sockets.on("connection", (socket) => {
    const send = (message) => socket.send(JSON.stringify(message));
    send({ type: "auth_required" });
    socket.on("message", (text) => {
      const message = JSON.parse(text);
      const { id, type, entity_ids: [watched] = [] } = message;
      if (type === "auth") return send({ type: message.access_token === token ? "auth_ok" : "auth_invalid" });
      if (type === "ping") return send({ id, type: "pong" });
      send({ id, type: "result", success: type in results, result: results[type]?.(message) });
      if (!watched) return;
      const event = (event) => send({ id, type: "event", event });
      event({ a: { [watched]: compressed(watched) } });
      socket.on(
        "changed",
        (changed) => changed === watched && event({ c: { [watched]: { "+": compressed(watched) } } }),
      );
    });
  });
  return { address: await listen(test, server), calls };
}

const [READ_HOLDING, READ_INPUT, WRITE_ONE] = [3, 4, 6];
const [EXCEPTION, NO_SUCH_ADDRESS] = [0x80, 2];

/** A Modbus unit with `holding` and `input` registers by their addresses. It gets one short frame at a time. */
export function modbusUnit(test, { holding, input }) {
  function answer(frame) {
    const [code, address, value] = [frame[7], frame.readUInt16BE(8), frame.readUInt16BE(10)];
    const table = { [READ_HOLDING]: holding, [READ_INPUT]: input, [WRITE_ONE]: holding }[code] ?? {};
    if (!(address in table)) return [code | EXCEPTION, NO_SUCH_ADDRESS];
    if (code === WRITE_ONE) return ((table[address] = value), [...frame.subarray(7)]);
    const words = Array.from({ length: value }, (_, offset) => table[address + offset] ?? 0);
    return [code, 2 * value, ...words.flatMap((word) => [(word >> 8) & 0xff, word & 0xff])];
  }
  const server = createServer((socket) =>
    socket.on("data", (frame) => {
      const body = answer(frame);
      socket.write(Buffer.from([...frame.subarray(0, 4), 0, body.length + 1, frame[6], ...body]));
    }),
  );
  return listen(test, server);
}

/**
 * The holding registers of a SunSpec inverter with a battery: each model's id, its length, and its values by offset.
 */
export function sunspecHybrid() {
  const models = [
    [103, 50, { 12: 1500, 36: 4 }],
    [120, 26, { 1: 8000 }],
    [123, 24, { 3: 100 }],
    [124, 24, { 0: 5000, 6: 64 }],
  ];
  const laidOut = models.flatMap(([id, length, values]) => [
    id,
    length,
    ...Object.assign(Array(length).fill(0), values),
  ]);
  const marker = [0x5375, 0x6e53];
  return Object.fromEntries([...marker, ...laidOut, 0xffff, 0].map((word, offset) => [40_000 + offset, word]));
}

const [CALL, RESULT] = [2, 3];
const RECONNECT_MS = 200;

/** An OCPP 1.6 wallbox with a car plugged in that waits for power. Gives the names of the calls that it gets. */
export function wallbox(test, { url, id, password }) {
  const calls = [];
  let [socket, timer, sent] = [null, null, 0];
  const call = (action, payload) => socket.send(JSON.stringify([CALL, String(++sent), action, payload]));
  function report() {
    const [connectorId, timestamp] = [1, new Date().toISOString()];
    call("StatusNotification", { connectorId, status: "SuspendedEVSE", errorCode: "NoError" });
    const sampledValue = [{ measurand: "Power.Active.Import", value: "0" }];
    call("MeterValues", { connectorId, meterValue: [{ timestamp, sampledValue }] });
  }
  function connect() {
    socket = new WebSocket(`${url}${id}`, "ocpp1.6", { auth: `${id}:${password}` });
    socket.on("error", () => {}).on("close", () => (timer = setTimeout(connect, RECONNECT_MS)));
    socket.on("open", () => {
      call("BootNotification", { chargePointVendor: "test", chargePointModel: "test" });
      report();
    });
    socket.on("message", (text) => {
      const [kind, number, action] = JSON.parse(text);
      if (kind !== CALL) return;
      calls.push(action);
      const result = action === "GetConfiguration" ? { configurationKey: [] } : { status: "Accepted" };
      socket.send(JSON.stringify([RESULT, number, result]));
      if (action === "TriggerMessage") report();
    });
  }
  connect();
  test.after(() => (clearTimeout(timer), socket.removeAllListeners("close").terminate()));
  return calls;
}
