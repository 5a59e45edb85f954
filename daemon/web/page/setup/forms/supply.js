// The connection to the grid as the contract or the main fuse gives it, and the mains meter.

import { title } from "../../format.js";
import { t } from "../../i18n.js";
import { kilowatts, number, watts, worded, yesOrNo } from "../answers.js";
import { askDevice } from "./device.js";
import { countryOf } from "./place.js";

const USUAL_VOLTS = 230;
/** A supply carries this times its volts times its fuse. With 230 V between the phases, each is at 1/√3 of that. */
const PHASES = { three: 3, single: 1, delta: Math.sqrt(3) };
const FUSES_A = [10, 13, 15, 16, 20, 25, 30, 32, 35, 36, 40, 45, 50, 60, 63, 80, 100, 125];
/** Belgium and Norway have several kinds, so nothing is proposed there. @type {Record<string, string>} */
const USUAL_SUPPLY = { fr: "power", gb: "single", nl: "three", de: "three", se: "three" };

/** @param {Table} grid @param {keyof PHASES} supply @param {number} amperes */
const limitOf = (grid, supply, amperes) => Math.floor(PHASES[supply] * (grid.volts ?? USUAL_VOLTS) * amperes);

/**
 * The file holds only watts, so this is the usual fuse that gives them, if any does.
 * @param {Table} config @returns {{ supply: string, amperes?: number }}
 */
export function supplyOf(config) {
  const { grid } = config;
  const kinds = /** @type {(keyof PHASES)[]} */ (Object.keys(PHASES));
  const fuses = kinds.flatMap((supply) =>
    (grid.phase_limit_a ? [grid.phase_limit_a] : FUSES_A).map((amperes) => ({ supply, amperes })),
  );
  const fitting = fuses.filter(({ supply, amperes }) => limitOf(grid, supply, amperes) === grid.limit_w);
  const usual = fitting.find(({ supply }) => supply === USUAL_SUPPLY[countryOf(config) ?? ""]);
  return usual ?? fitting[0] ?? { supply: "power" };
}

/**
 * A first run starts with a stand-in for the limit, and the voltage is written with the owner's own.
 * @param {Table} config
 */
export const hasSupply = (config) => config.grid.volts !== undefined;

export const phase = worded("phase", [1, 2, 3, "all"]);

/** @param {Known} known @returns {Interview} */
export const supply =
  ({ setup }) =>
  (ask) => {
    const grid = ask.under("grid");
    const before = setup.first_run && !hasSupply(ask.table) ? undefined : supplyOf(ask.table);
    const usual = USUAL_SUPPLY[countryOf(ask.table) ?? ""];
    const kind = ask.for("supply", worded("supply", ["power", "single", "three", "delta"]), {
      value: before?.supply,
      usual,
    });
    if (kind === "power") {
      grid.set("limit_w", kilowatts(1, 500, "kVA"), { value: before && grid.table.limit_w, label: "subscribed" });
    } else if (kind) {
      const fuse = number({ min: 6, max: 725, unit: "A", whole: true });
      const amperes = ask.for("fuse", fuse, { value: before?.amperes });
      grid.table.limit_w = limitOf(grid.table, kind, amperes);
      const isNew = kind !== before?.supply;
      const isByPhase =
        kind === "three" && ask.for("by-phase", yesOrNo, { value: isNew || "phase_limit_a" in grid.table });
      grid.table.phase_limit_a = isByPhase ? amperes : undefined;
      if (isByPhase) askMissingPhases(ask);
      if (kind === "delta") ask.note(t("setup-total-only"));
    }
    if (kind === "power" && before?.supply !== "power") delete grid.table.phase_limit_a;
    if (setup.first_run) grid.table.volts ??= USUAL_VOLTS;
    grid.more.set("margin_w", watts(0), { optional: true });
    grid.more.set("export_limit_w", kilowatts(0), { optional: true });
  };

/** @param {import("../questions.js").Questions} ask */
function askMissingPhases(ask) {
  for (const [id, agent] of Object.entries(ask.table.agents ?? {})) {
    if (agent.phase !== undefined) continue;
    ask
      .under("agents")
      .under(id)
      .set("phase", phase, { label: "phase-of", args: { name: title(id) } });
  }
}

/** Without a meter, this share of the limit is proposed for whatever has no agent. */
const REST_SHARE = 1 / 3;

/** @param {Known} known @returns {Interview} */
export const meter = (known) => (ask) => {
  const grid = ask.under("grid");
  const found = known.found.filter((one) => one.use === "mains");
  const usual = known.setup.first_run && found.length === 1 && !("base_w" in grid.table) ? found[0] : undefined;
  const asking = { label: "mains", value: grid.table.meter, usual, optional: !grid.table.peak };
  grid.table.meter = askDevice(grid, known, "meter", { role: "mains", owner: "grid", ...asking });
  if (grid.table.meter) return void delete grid.table.base_w;
  if (found.length === 0) ask.note(t("setup-mains-unseen"));
  // Nothing tells on which phase the rest is, so all of it counts on each.
  const { limit_w, phase_limit_w, phase_limit_a } = grid.table;
  const limit = phase_limit_a ? limitOf(grid.table, "single", phase_limit_a) : (phase_limit_w ?? limit_w);
  grid.set("base_w", watts(0, limit), { usual: Math.round(limit * REST_SHARE) });
};
