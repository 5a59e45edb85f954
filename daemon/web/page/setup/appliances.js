// The agents that there are, and the devices that could become one.

import { Plug, Plus, SlidersHorizontal, html, useState } from "../vendor/libraries.js";
import { request } from "../api.js";
import { title } from "../format.js";
import { has, t } from "../i18n.js";
import { iconOf } from "../kinds.js";
import { Card, Icon } from "../parts/basics.js";
import { watts } from "./answers.js";
import { explain, useFindings } from "./daemon.js";
import { useAction } from "./form.js";
import { agent, removeAgent } from "./forms/agent.js";
import { nameOf, readingsOf } from "./forms/device.js";
import { ChangeLink, Entry, EntryForm, Onward } from "./parts.js";
import { linkTo } from "../route.js";

/** Home Assistant may know hundreds of switches. Beyond this many, the owner narrows the list. */
const MOST_LISTED = 20;

/** @param {SectionProps} props */
export function Appliances(props) {
  const { setup, catalogue, base, rest, onward } = props;
  const found = useFindings()?.devices;
  const agents = setup.config.agents ?? {};
  const known = { setup, catalogue, found: found ?? [] };
  const [what, id, name] = rest;
  if (what === "agent" && agents[id]) {
    const remove = (/** @type {Table} */ config) => removeAgent(config, id);
    return html`<${EntryForm} ...${props} heading=${title(id)} interview=${agent(known, { id })} remove=${remove} />`;
  }
  if (what === "new") {
    const seed = found?.find((one) => one.use === id && one.name === name);
    const heading = seed ? nameOf(seed) : t("setup-new-appliance");
    return found && html`<${EntryForm} ...${props} heading=${heading} interview=${agent(known, { seed })} />`;
  }
  return html`<${Card} heading=${t("setup-appliances")} note=${t("setup-appliances-note")}>
      <ul class="entries">
        ${Object.entries(agents).map(
          ([id, { kind }]) =>
            html`<${Entry}
              key=${id}
              icon=${iconOf(kind)}
              name=${title(id)}
              note=${has(`setup-kind-${kind}`) ? t(`setup-kind-${kind}`) : kind}
              actions=${html`<${ChangeLink} to=${linkTo(base, "agent", id)} />`}
            />`,
        )}
      </ul>
      <div class="buttons">
        <a class="button" href=${linkTo(base, "new")}><${Icon} of=${Plus} />${t("setup-new-appliance")}</a>
      </div>
    <//>
    <${Unused} found=${found ?? []} base=${base} />
    <${Onward} onward=${onward} />`;
}

/** @param {{ found: FoundDevice[], base: string }} props */
function Unused({ found, base }) {
  const [wanted, setWanted] = useState("");
  const unused = found.filter(({ use, used_by }) => ["switch", "setpoint"].includes(use) && used_by === null);
  const matching = unused.filter((one) => nameOf(one).toLowerCase().includes(wanted.trim().toLowerCase()));
  const listed = matching.slice(0, MOST_LISTED);
  const onInput = (/** @type {FieldEvent} */ event) => setWanted(event.currentTarget.value);
  return html`<${Card}
    heading=${t("setup-found")}
    note=${t(unused.length > 0 ? "setup-found-note" : "setup-found-none")}
  >
    ${
      (unused.length > MOST_LISTED || wanted) &&
      html`<div class="fields">
        <label
          >${t("setup-narrow", { count: unused.length })}<input type="search" value=${wanted} onInput=${onInput}
        /></label>
      </div>`
    }
    <ul class="entries">
      ${listed.map((one) => html`<${Device} key=${`${one.use} ${one.name}`} found=${one} base=${base} />`)}
    </ul>
  <//>`;
}

/** @param {{ found: FoundDevice, base: string }} props */
function Device({ found, base }) {
  const { busy, run } = useAction();
  const [outcome, setOutcome] = useState({ text: "", failed: false });
  const isSwitch = found.use === "switch";
  // Asked for only once all that a socket gives has been found not to fit.
  const [typedPower, setTypedPower] = useState(/** @type {string | undefined} */ (undefined));
  const onInput = (/** @type {FieldEvent} */ event) => setTypedPower(event.currentTarget.value);
  async function click() {
    let power_w;
    try {
      power_w = typedPower?.trim() ? watts().read(typedPower) : undefined;
    } catch (error) {
      return setOutcome({ text: /** @type {Error} */ (error).message, failed: true });
    }
    setOutcome({ text: t("setup-clicking"), failed: false });
    return request("POST", "setup/click", { device: found.device, power_w }).then(
      ({ was_on }) => setOutcome({ text: t(was_on ? "setup-clicked-off" : "setup-clicked-on"), failed: false }),
      (error) => {
        if (error.reply?.cause === "near_limit") setTypedPower((typed) => typed ?? "");
        setOutcome({ text: explain(error), failed: true });
      },
    );
  }
  const actions = html`
    ${isSwitch && html`<button aria-disabled=${busy} onClick=${() => run(click)}>${t("setup-click")}</button>`}
    <a class="button" href=${linkTo(base, "new", found.use, found.name)}>${t("setup-use")}</a>
  `;
  return html`<${Entry}
    icon=${isSwitch ? Plug : SlidersHorizontal}
    name=${nameOf(found)}
    note=${readingsOf(found)}
    actions=${actions}
  >
    <p class=${outcome.failed ? "problem" : "note"} role="status">${outcome.text}</p>
    ${
      typedPower !== undefined &&
      html`<div class="fields">
        <label>${t("setup-power-w")} (W)<input inputmode="numeric" value=${typedPower} onInput=${onInput} /></label>
      </div>`
    }
  <//>`;
}
