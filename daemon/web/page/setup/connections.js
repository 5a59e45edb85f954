// How mahas reaches the devices, and what the owner must type into those that connect by themselves.

import { CarFront, Gauge, House, Plug, Plus, Sun, html, useState } from "../vendor/libraries.js";
import { request } from "../api.js";
import { title } from "../format.js";
import { t } from "../i18n.js";
import { Card, Icon } from "../parts/basics.js";
import { explain, useFindings } from "./daemon.js";
import { useAction } from "./form.js";
import {
  CONNECTIONS,
  USUAL_LISTEN,
  brokerLogin,
  connection,
  loginsOf,
  ownBroker,
  usersOf,
} from "./forms/connection.js";
import { ChangeLink, Entry, EntryForm, Onward } from "./parts.js";
import { linkTo } from "../route.js";

/** @type {Record<string, IconNode>} */
const ICONS = { "home-assistant": House, http: Gauge, modbus: Sun, ocpp: CarFront };

/** @param {string} holder @param {string} name */
const passwordPlace = (holder, name) => `password ${holder} ${name}`;

/**
 * The daemon never gives a password back, so those that the page made are kept until its tab is closed.
 * @param {Table} config
 */
function keepPasswords({ mqtt, connections = {} }) {
  const chargers = Object.entries(connections).map(([name, { chargers }]) => [name, chargers]);
  for (const [holder, logins] of [["", mqtt?.users], ...chargers]) {
    for (const [name, { password }] of Object.entries(logins ?? {})) {
      if (typeof password === "string") sessionStorage.setItem(passwordPlace(holder, name), password);
    }
  }
}

/** Where a device finds one of the daemon's listeners. @param {Setup} setup @param {string} listen */
function reachedAt({ address }, listen) {
  const [, host, port] = listen.match(/^(.*):(\d+)$/) ?? [];
  return { host: ["0.0.0.0", "[::]"].includes(host) ? (address ?? location.hostname) : host, port };
}

/** @param {SectionProps} props */
export function Connections(props) {
  const { config } = props.setup;
  const [what, id, name, url] = props.rest;
  /**
   * @param {string} heading @param {Interview} interview @param {(config: Table) => void} [remove]
   * @param {Children} [below]
   */
  const form = (heading, interview, remove, below) =>
    html`<${EntryForm} ...${props} heading=${heading} interview=${interview} remove=${remove} saved=${keepPasswords}
      >${below}<//
    >`;
  if (what === "login" && !id) return form(t("setup-connection-mqtt"), brokerLogin());
  if (what === "login" && config.mqtt?.users?.[id]) {
    return form(id, brokerLogin(id), (config) => delete config.mqtt.users[id]);
  }
  if (what === "broker") {
    return form(t("setup-connection-broker"), ownBroker, config.mqtt?.url && ((config) => delete config.mqtt));
  }
  if (what === "new" && Object.hasOwn(CONNECTIONS, id)) {
    const search = id === "http" && !url && html`<${Search} base=${props.base} />`;
    return form(
      t(`setup-connection-${id}`),
      connection({ kind: id, heard: url ? { name, url } : undefined }),
      undefined,
      search,
    );
  }
  if (what === "connection" && config.connections?.[id]) {
    const users = usersOf(config, id).map((user) => (user === "grid" ? t("setup-mains") : title(user)));
    const interview = connection({ kind: config.connections[id].kind, id });
    const why = html`<p class="note">${t("setup-used-by", { names: users.join(", ") })}</p>`;
    if (users.length > 0) return form(title(id), interview, undefined, why);
    return form(title(id), interview, (config) => removeConnection(config, id));
  }
  return html`<${Overview} ...${props} />`;
}

/** @param {Table} config @param {string} id */
function removeConnection(config, id) {
  delete config.connections[id];
  if (config.notify?.home_assistant?.connection === id) delete config.notify.home_assistant;
}

/** @param {SectionProps} props */
function Overview({ setup, base, onward }) {
  const findings = useFindings();
  const { mqtt = {}, connections = {} } = setup.config;
  const logins = loginsOf(mqtt);
  const ways = [
    ...(mqtt.url ? [] : [["mqtt", linkTo(base, "login")]]),
    ...Object.keys(CONNECTIONS).map((kind) => [kind, linkTo(base, "new", kind)]),
    ...(mqtt.url ? [] : [["broker", linkTo(base, "broker")]]),
  ];
  const change = (/** @type {string[]} */ ...parts) => html`<${ChangeLink} to=${linkTo(base, ...parts)} />`;
  return html`<${Card} heading=${t("setup-connections")} note=${t("setup-connections-note")}>
      <ul class="entries">
        ${
          mqtt.url &&
          html`<${Entry} icon=${Plug} name=${t("setup-connection-broker")} note=${mqtt.url} actions=${change("broker")}>
            <p class="note">${t("setup-at-own-broker")}</p>
          <//>`
        }
        ${logins.map((name) => {
          const { host, port } = reachedAt(setup, mqtt.listen ?? USUAL_LISTEN.mqtt);
          const note = t(
            mqtt.users[name].role === "owner" ? "setup-type-into-home-assistant" : "setup-type-into-plugs",
          );
          const details = {
            host,
            port,
            username: name,
            "its-password": sessionStorage.getItem(passwordPlace("", name)),
          };
          return html`<${Entry}
            key=${name}
            icon=${Plug}
            name=${`MQTT: ${name}`}
            note=${note}
            actions=${change("login", name)}
          >
            <${ToType} details=${details} />
          <//>`;
        })}
        ${(mqtt.url || logins.length > 0) && html`<li><${Seen} findings=${findings} on=${null} /></li>`}
        ${Object.entries(connections).map(
          ([name, { kind, url, address, listen, chargers = {} }]) =>
            html`<${Entry}
              key=${name}
              icon=${ICONS[kind]}
              name=${title(name)}
              note=${kind === "ocpp" ? t("setup-type-into-wallbox") : (url ?? address)}
              actions=${change("connection", name)}
            >
              ${Object.keys(chargers).map((id) => {
                const { host, port } = reachedAt(setup, listen);
                const password = sessionStorage.getItem(passwordPlace(name, id));
                return html`<${ToType}
                  details=${{ address: `ws://${host}:${port}/`, "charger-id": id, "its-password": password }}
                />`;
              })}
              <${Seen} findings=${findings} on=${name} kind=${kind} />
            <//>`,
        )}
      </ul>
      <ul class="ways">
        ${ways.map(
          ([kind, link]) =>
            html`<li>
              <a href=${link}>
                <${Icon} of=${Plus} />
                <span
                  ><b>${t(`setup-connection-${kind}`)}</b
                  ><span class="note">${t(`setup-connection-${kind}-note`)}</span></span
                >
              </a>
            </li>`,
        )}
      </ul>
    <//>
    <${Onward} onward=${onward} />`;
}

/**
 * By the ids of their labels. A password is null once it cannot be shown.
 * @param {{ details: Record<string, string | null> }} props
 */
const ToType = ({ details }) =>
  html`<dl class="to-type">
    ${Object.entries(details).map(
      ([label, value]) =>
        html`<dt>${t(`setup-${label}`)}</dt>
          <dd>${value ? html`<code>${value}</code>` : t("setup-password-gone")}</dd>`,
    )}
  </dl>`;

/**
 * What has been found on a connection, or on the broker.
 * @param {{ findings?: Findings, on: string | null, kind?: string }} props
 */
function Seen({ findings, on, kind = "mqtt" }) {
  // A wallbox is listed as soon as it has a login, and has connected only once it says something.
  const isThere = (/** @type {FoundDevice} */ { connection, state }) =>
    connection === on &&
    (kind !== "ocpp" || (state.online !== false && (state.plugged_in ?? state.power_w) !== undefined));
  const names = new Set(findings?.devices.filter(isThere).map((one) => one.name));
  const cause = findings?.fruitless.find((one) => one.connection === on)?.error;
  if (names.size > 0) return html`<p class="seen" role="status">${t("setup-seen", { count: names.size })}</p>`;
  return html`<p class="note" role="status">
    ${t(`setup-unseen-${kind}`)} ${cause && html`<span lang="en">(${cause})</span>`}
  </p>`;
}

/** @param {{ base: string }} props */
function Search({ base }) {
  const { busy, run } = useAction();
  const [{ heard, problem }, setOutcome] = useState(
    /** @type {{ heard?: { name: string, url: string }[], problem?: string }} */ ({}),
  );
  /** @param {string} name @param {string} url */
  const formFor = (name, url) => linkTo(base, "new", "http", name, url);
  const search = () =>
    request("POST", "setup/mdns", {}).then(
      (heard) => setOutcome({ heard, problem: heard.length === 0 ? t("setup-none-answered") : undefined }),
      (error) => setOutcome({ problem: explain(error) }),
    );
  return html`<div class="buttons">
      <button aria-disabled=${busy} onClick=${() => run(search)}>
        ${t(busy ? "setup-searching" : "setup-search")}
      </button>
      ${heard?.map(({ name, url }) => html`<a class="button" href=${formFor(name, url)}>${name}</a>`)}
    </div>
    <p class="note" role="status">${problem}</p>`;
}
