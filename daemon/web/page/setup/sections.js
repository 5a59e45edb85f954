// The parts of the configuration that the guide goes through, and that the settings list.

import * as icons from "../vendor/libraries.js";
import { html } from "../vendor/libraries.js";
import { power, title } from "../format.js";
import { t } from "../i18n.js";
import { Card } from "../parts/basics.js";
import { toast } from "../parts/toast.js";
import { Appliances } from "./appliances.js";
import { Connections } from "./connections.js";
import { useFindings } from "./daemon.js";
import { Form } from "./form.js";
import { placeOf } from "./forms/device.js";
import { hasPlace, place } from "./forms/place.js";
import { hasSupply, meter, supply } from "./forms/supply.js";
import { choiceOf, tariff, titleOf } from "./forms/tariff.js";

/**
 * @typedef {object} Section Its heading is the text `setup-<id>`.
 * @property {string} id
 * @property {IconNode} icon
 * @property {(props: SectionProps) => Children} View
 * @property {(config: Table) => string} summary
 * @property {(config: Table) => boolean} [isAnswered] The guide goes no further until it is.
 */

/** @typedef {{ found?: FoundDevice[], saved?: (config: Table) => unknown, children?: Children }} FormExtras */

/** A section that is one form. @param {string} id @param {(known: Known) => Interview} interview */
export const formOf = (id, interview) => (/** @type {SectionProps & FormExtras} */ props) => {
  const { setup, catalogue, base, onward, found = [], saved, children } = props;
  async function done(/** @type {Table} */ config) {
    await saved?.(config);
    if (!setup.first_run) toast(t("setup-saved"));
    onward.go();
  }
  return html`<${Card} heading=${t(`setup-${id}`)} note=${t(`setup-${id}-note`)}>
    <${Form}
      id=${base}
      setup=${setup}
      interview=${interview({ setup, catalogue, found })}
      label=${setup.first_run ? onward.label : t("setup-save")}
      done=${done}
    />
    ${children}
  <//>`;
};

const MeterForm = formOf("mains", meter);

/** @param {SectionProps} props */
function Meter(props) {
  const found = useFindings()?.devices;
  return found && html`<${MeterForm} ...${props} found=${found} />`;
}

/** @param {string[]} ids */
const listed = (ids) => ids.map(title).join(", ") || t("setup-none");

/** The meter comes before the tariff, which may read it. @type {Section[]} */
export const SECTIONS = [
  {
    id: "place",
    icon: icons.House,
    View: formOf("place", place),
    summary: ({ home }) => home.timezone,
    isAnswered: hasPlace,
  },
  {
    id: "connection",
    icon: icons.UtilityPole,
    View: formOf("connection", supply),
    summary: ({ grid }) => power(grid.limit_w),
    isAnswered: hasSupply,
  },
  {
    id: "connections",
    icon: icons.Plug,
    View: Connections,
    summary: ({ mqtt, connections = {} }) =>
      listed([...(mqtt?.url || mqtt?.users ? ["MQTT"] : []), ...Object.keys(connections)]),
  },
  {
    id: "mains",
    icon: icons.Gauge,
    View: Meter,
    summary: ({ grid }) => (grid.meter ? placeOf(grid.meter) : t("setup-none")),
    isAnswered: ({ grid }) => "meter" in grid || "base_w" in grid,
  },
  {
    id: "tariff",
    icon: icons.ChartColumn,
    View: formOf("tariff", tariff),
    summary: (config) => titleOf(choiceOf(config)),
  },
  { id: "appliances", icon: icons.Heater, View: Appliances, summary: ({ agents = {} }) => listed(Object.keys(agents)) },
];
