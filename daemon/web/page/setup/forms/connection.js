// The ways to the devices: logins at the embedded broker, the owner's own broker, and connections that are not MQTT.

import { t } from "../../i18n.js";
import { address, like, newName, password, secret, worded, words, yesOrNo } from "../answers.js";

/** @typedef {import("../questions.js").Questions} Questions */

export const USUAL_LISTEN = { mqtt: "0.0.0.0:1883", ocpp: "0.0.0.0:8887" };
/** The daemon makes it for its own commands. */
const COMMANDS_LOGIN = "owner";
const MODBUS_PORT = 502;
/** Thirty-two signs that are not mistaken for each other. */
const SIGNS = "abcdefghijkmnpqrstuvwxyz23456789";
/** OCPP asks for this many. */
const PASSWORD_LENGTH = 16;

const newPassword = () =>
  [...crypto.getRandomValues(new Uint8Array(PASSWORD_LENGTH))].map((byte) => SIGNS[byte % SIGNS.length]).join("");

/** The first of `stem`, `stem-2`… that `table` lacks. @param {string} stem @param {Table} table @returns {string} */
function freeName(stem, table, number = 1) {
  const name = number > 1 ? `${stem}-${number}` : stem;
  return Object.hasOwn(table, name) ? freeName(stem, table, number + 1) : name;
}

/** A name that goes into addresses and other makers' forms. @param {Table} table @returns {Answer} */
function plainName(table) {
  const name = newName(Object.keys(table));
  return {
    ...name,
    read: (text) => like(/^[a-z0-9-]+$/, "garage").read(name.read(text.normalize("NFD").replaceAll(/\p{M}/gu, ""))),
  };
}

/** @param {Questions} ask @param {string} usual */
const askListen = (ask, usual) => ask.more.set("listen", like(/^\S+:\d+$/, usual), { usual });

/** Those of devices. @param {Table | undefined} mqtt */
export const loginsOf = (mqtt) => Object.keys(mqtt?.users ?? {}).filter((name) => name !== COMMANDS_LOGIN);

/**
 * A login for a device, with a password that the page makes.
 * @param {Questions} logins @param {string | undefined} id @param {string} stem @param {string} label
 */
function askLogin(logins, id, stem, label) {
  const name =
    id ??
    logins.for("name", plainName({ ...logins.table, [COMMANDS_LOGIN]: {} }), {
      label,
      usual: freeName(stem, logins.table),
    });
  const isRenewed = !id || logins.for("renew", yesOrNo, { value: false });
  const login = (logins.table[name] ??= {});
  if (isRenewed) login.password = newPassword();
  return login;
}

/** @param {string} [id] @returns {Interview} */
export const brokerLogin = (id) => (ask) => {
  const mqtt = ask.under("mqtt");
  // A broker without logins is kept to this machine, where no plug could reach it.
  if (loginsOf(mqtt.table).length === 0) mqtt.table.listen = mqtt.table.listen?.replace(/^127\.0\.0\.1:/, "0.0.0.0:");
  const role = id ? undefined : ask.for("role", worded("role", ["device", "owner"]), { usual: "device" });
  const login = askLogin(
    mqtt.under("users", role ?? "users"),
    id,
    role === "owner" ? "home-assistant" : "devices",
    "username",
  );
  login.role ??= role;
  if (role === "owner") ask.table.home_assistant ??= {};
  askListen(mqtt, USUAL_LISTEN.mqtt);
};

/** @type {Interview} */
export const ownBroker = (ask) => {
  if (!ask.table.mqtt?.url) {
    if (loginsOf(ask.table.mqtt).length > 0) ask.note(t("setup-logins-end"));
    ask.table.mqtt = {};
  }
  const mqtt = ask.under("mqtt");
  mqtt.set("url", address("mqtt://192.168.1.5:1883"), { label: "address" });
  mqtt.set("username", words(), { optional: true });
  mqtt.set("password", password, { optional: true, label: "its-password" });
};

/**
 * Each with the name that is proposed for it.
 * @type {Record<string, [string, (ask: Questions, isNew: boolean) => void]>}
 */
export const CONNECTIONS = {
  "home-assistant": [
    "home-assistant",
    (ask, isNew) => {
      if (!isNew && !ask.table.url) return ask.note(t("setup-supervised"));
      ask.set("url", address("http://192.168.1.10:8123"), { label: "address", hint: t("setup-ip-and-port") });
      ask.set("token", secret(), { label: "access-token", optional: Boolean(ask.table.token_file) });
    },
  ],
  http: [
    "meter",
    (ask) => {
      ask.set("url", address("http://192.168.1.20"), { label: "device-address" });
      ask.more.set("password", password, { optional: true, label: "its-password" });
    },
  ],
  modbus: [
    "inverter",
    (ask) => {
      const withPort = (/** @type {string} */ text) => (text.includes(":") ? text : `${text}:${MODBUS_PORT}`);
      ask.set("address", like(/^[^\s/]+:\d+$/, "192.168.1.40", withPort), { label: "modbus-address" });
    },
  ],
  ocpp: [
    "wallboxes",
    (ask) => {
      const chargers = ask.under("chargers");
      const ids = Object.keys(chargers.table);
      for (const id of ids) {
        const isRenewed = chargers.for(id, yesOrNo, { value: false, label: "renew-for", args: { name: id } });
        if (isRenewed) chargers.table[id].password = newPassword();
      }
      if (ids.length === 0 || ask.for("another-charger", yesOrNo, { value: false })) {
        askLogin(chargers.about(chargers.table, "", "new"), undefined, "wallbox", "charger-id");
      }
      askListen(ask, USUAL_LISTEN.ocpp);
    },
  ],
};

/**
 * A new connection of a `kind`, perhaps to a device that was `heard` of, or the one with this `id`.
 * @param {{ kind: string, id?: string, heard?: { name: string, url: string } }} which @returns {Interview}
 */
export const connection =
  ({ kind, id, heard }) =>
  (ask) => {
    const [stem, askKeys] = CONNECTIONS[kind];
    const all = ask.under("connections");
    // A device over HTTP is listed under its connection's name. The others' names matter little.
    const naming = kind === "http" ? ask : ask.more;
    const name = id ?? naming.for("name", plainName(all.table), { usual: freeName(heard?.name ?? stem, all.table) });
    const own = all.under(name ?? "", kind);
    Object.assign(own.table, { kind }, heard && { url: heard.url });
    askKeys(own, !id);
  };

/** The agents, and `grid`, that have a device on a connection. @param {Table} config @param {string} name */
export function usersOf(config, name) {
  const uses = (/** @type {Table} */ table) =>
    Object.values(table)
      .flat()
      .some((device) => device?.via === name);
  return Object.entries({ ...config.agents, grid: config.grid }).flatMap(([id, table]) => (uses(table) ? [id] : []));
}
