// What a house without agents shows: the devices that were found, and the next step.

import { Gauge, Plug, SlidersHorizontal, Thermometer, UtilityPole, html } from "../vendor/libraries.js";
import { usePolled } from "../api.js";
import { t } from "../i18n.js";
import { Card, Figures, Icon, Nothing } from "../parts/basics.js";

/** @type {Record<string, IconNode>} */
const PURPOSES = { mains: UtilityPole, switch: Plug, setpoint: SlidersHorizontal, sensor: Thermometer, meter: Gauge };
const USUAL_LISTEN = "127.0.0.1:1883";
const LOOPBACK = /^(localhost|127\..*|\[::1\])$/;
const EVERY_ADDRESS = ["0.0.0.0", "[::]"];

/** What to type into a plug. */
function BrokerAddress() {
  const { rows: setup } = /** @type {{ rows?: any }} */ (usePolled("setup"));
  if (!setup) return null;
  const { url, listen = USUAL_LISTEN, users = {} } = setup.config.mqtt ?? {};
  const [, scheme, named, port] = /^(?:(\w+):\/\/)?(.*?)(?::(\d+))?\/?$/.exec(url ?? listen) ?? [];
  // The owner's own broker on this machine may well listen beyond loopback.
  const isThisMachine = EVERY_ADDRESS.includes(named) || (url && LOOPBACK.test(named));
  const host = isThisMachine ? (setup.address ?? location.hostname) : named;
  const logins = Object.keys(users).filter((name) => users[name].role === "device");
  return html`<${Figures}
      of=${[
        [t("welcome-host"), host],
        [t("welcome-port"), port ?? (scheme === "mqtts" ? "8883" : "1883")],
        [t("welcome-user"), logins.join(", ")],
      ]}
    />
    ${!url && LOOPBACK.test(named) && html`<p class="caution">${t("welcome-loopback")}</p>`}`;
}

/** @param {{ house: Snapshot }} props */
export function Welcome({ house: { discovered } }) {
  return html`<div class="columns">
    <${Card} heading=${t("welcome-heading")} note=${t("welcome-note")}>
      <ol class="steps">
        <li class=${discovered.length > 0 ? "done" : ""}>
          <b>${t("welcome-connect")}</b>
          <p>${t("welcome-connect-more")}</p>
          <${BrokerAddress} />
        </li>
        <li>
          <b>${t("welcome-assign")}</b>
          <p>${t("welcome-assign-more")} <code>mahas init</code></p>
          <p><a class="button" href="#settings/appliances">${t("setup-new-appliance")}</a></p>
        </li>
        <li>
          <b>${t("welcome-check")}</b>
          <p>${t("welcome-check-more")} <code>mahas doctor</code></p>
        </li>
      </ol>
    <//>
    <${Card} heading=${t("welcome-found")} note=${t("welcome-found-note")}>
      ${discovered.length === 0 && html`<${Nothing}>${t("welcome-listening")}<//>`}
      <ul class="agents">
        ${discovered.map(
          ({ name, purpose, dialect, topic, readings }) =>
            html`<li>
              <span class="avatar"><${Icon} of=${PURPOSES[purpose]} /></span>
              <div>
                <h3>${name} <span class="action">${t(`welcome-${purpose}`)}</span></h3>
                <p class="reason">${t("welcome-on-topic", { dialect, topic })}</p>
              </div>
              <p>${readings}</p>
            </li>`,
        )}
      </ul>
    <//>
  </div>`;
}
