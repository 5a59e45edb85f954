// The house with its wiring. Agents can be dragged, or moved with the arrow keys.
// A finger drags them only after "Arrange", since it is mostly scrolling the page.

import { html, useEffect, useRef, useState } from "../vendor/libraries.js";
import { act } from "../api.js";
import { t } from "../i18n.js";
import { inOrder, isSource, look, nameOf, powerOf, shownPower, statusOf } from "../kinds.js";
import { say } from "../phrases.js";
import { Card, Icon, once } from "./basics.js";

const ROOF_PX = 132;
const FLOOR_PX = 116;
const GROUND_PX = 112;
/** From a floor's wire down to the middle of the agents on it. */
const DROP_PX = 36;
const KEY_STEP = 2;
/** Below this, a wire is shown as idle. */
const TRICKLE_W = 10;

/** @param {number} value @param {number} margin */
const within = (value, margin) => Math.round(Math.min(Math.max(value, margin), 100 - margin) * 10) / 10;

/** @param {string} id */
const placePath = (id) => `agents/${encodeURIComponent(id)}/place`;

/** Sources on the roof, the rest floor by floor, and the grid below. @param {Snapshot} house */
function layOut(house) {
  const fixed = inOrder(house.agents).filter((agent) => !agent.status?.position);
  const roof = fixed.filter(isSource).slice(0, 3);
  const indoors = fixed.filter((agent) => !roof.includes(agent));
  const floors = Math.max(Math.ceil(indoors.length / 4), 2);
  const height = ROOF_PX + floors * FLOOR_PX + GROUND_PX;
  const share = (/** @type {number} */ pixels) => (100 * pixels) / height;
  /** @type {Map<Agent, Place>} */
  const places = new Map([[house.grid, { x: 50, y: share(height - GROUND_PX + 44) }]]);
  roof.forEach((agent, index) => places.set(agent, { x: 50 + 22 * (index - (roof.length - 1) / 2), y: share(64) }));
  const columns = indoors.length <= 4 ? [28, 72] : [16, 38, 62, 84];
  indoors.forEach((agent, index) => {
    const floor = Math.floor(index / columns.length);
    places.set(agent, { x: columns[index % columns.length], y: share(ROOF_PX + floor * FLOOR_PX + DROP_PX + 14) });
  });
  return { places, height, share };
}

/** @param {{ house: Snapshot }} props */
export function HouseMap({ house }) {
  const area = useRef(/** @type {HTMLDivElement | null} */ (null));
  // Shown in place of the daemon's word until that agrees.
  const [moved, setMoved] = useState(/** @type {{ id: string, place: Place } | null} */ (null));
  const grabbed = useRef(/** @type {Place | null} */ (null));
  const [arranging, setArranging] = useState(false);
  // Those who had a place before "Tidy up".
  const [tidied, setTidied] = useState(/** @type {Agent[]} */ ([]));
  const { places, height, share } = layOut(house);
  const everyone = [house.grid, ...inOrder(house.agents)];

  const confirmed = everyone.find((agent) => agent.id === moved?.id)?.place;
  useEffect(() => {
    if (!grabbed.current && confirmed?.x === moved?.place.x && confirmed?.y === moved?.place.y) setMoved(null);
  });

  /** @param {Agent} agent @returns {Place} */
  function placeOf(agent) {
    const reported = agent.status?.position;
    if (reported) return { x: within(reported.x, 4), y: within(reported.y, 4) };
    return moved?.id === agent.id ? moved.place : (agent.place ?? places.get(agent) ?? { x: 50, y: 50 });
  }
  /** @param {Agent} agent @param {number} x @param {number} y */
  function move(agent, x, y) {
    const place = { x: within(x, 7), y: within(y, share(32)) };
    setMoved({ id: agent.id, place });
    return place;
  }
  /** @param {Agent} agent @param {Place} place */
  async function keep(agent, place) {
    setTidied([]);
    if (!(await act("PUT", placePath(agent.id), place))) setMoved(null);
  }
  /** @param {PointerEvent} event */
  function pointed(event) {
    const box = /** @type {HTMLDivElement} */ (area.current).getBoundingClientRect();
    return { x: (100 * (event.clientX - box.left)) / box.width, y: (100 * (event.clientY - box.top)) / box.height };
  }

  /** @param {Agent} agent */
  function handlers(agent) {
    const at = placeOf(agent);
    const release = () => {
      if (grabbed.current && moved?.id === agent.id) keep(agent, moved.place);
      grabbed.current = null;
    };
    return {
      onPointerDown(/** @type {PointerEvent & { currentTarget: Element }} */ event) {
        if (event.pointerType === "touch" && !arranging) return;
        event.currentTarget.setPointerCapture(event.pointerId);
        grabbed.current = { x: pointed(event).x - at.x, y: pointed(event).y - at.y };
      },
      onPointerMove(/** @type {PointerEvent} */ event) {
        if (grabbed.current) move(agent, pointed(event).x - grabbed.current.x, pointed(event).y - grabbed.current.y);
      },
      onPointerUp: release,
      onPointerCancel: release,
      onKeyDown(/** @type {KeyboardEvent} */ event) {
        const by = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
        if (!by) return;
        event.preventDefault();
        keep(agent, move(agent, at.x + by[0] * KEY_STEP, at.y + by[1] * KEY_STEP));
      },
    };
  }

  const [eaves, ground] = [share(ROOF_PX), share(height - GROUND_PX)];
  /** All meet at one point, so that their dashes coincide where they share a stretch. @param {Agent} agent */
  function wire(agent) {
    const { x, y } = placeOf(agent);
    const watts = powerOf(agent);
    const flow = Math.abs(watts) < TRICKLE_W ? "" : watts > 0 ? "drawing" : "supplying";
    const turn = y < eaves ? y : y - share(DROP_PX);
    const path = agent === house.grid ? `M${x} ${y}H50V${ground}` : `M50 ${ground}V${turn}H${x}V${y}`;
    return html`<path key=${agent.id} class="wire ${flow}" d=${path} />`;
  }
  const wired = everyone.filter((agent) => !agent.status?.position);
  const placed = everyone.filter((agent) => agent.place);
  function tidy() {
    setTidied(placed);
    placed.forEach((agent) => act("DELETE", placePath(agent.id)));
  }
  async function undo() {
    const outcomes = await Promise.all(tidied.map((agent) => act("PUT", placePath(agent.id), agent.place)));
    if (outcomes.every(Boolean)) setTidied([]);
  }

  return html`<${Card}
    heading=${t("map-heading")}
    kind="house"
    note=${t("map-note")}
    aside=${html`<div class="buttons">
      <button class="for-fingers" aria-pressed=${arranging} onClick=${() => setArranging(!arranging)}>
        ${t("map-arrange")}
      </button>
      ${
        tidied.length > 0
          ? html`<button onClick=${once(undo)}>${t("map-undo")}</button>`
          : placed.length > 0 && html`<button onClick=${once(tidy)}>${t("map-tidy")}</button>`
      }
    </div>`}
  >
    <div class="map ${arranging ? "arranging" : ""}" ref=${area} style=${{ height: `${height}px` }}>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
        <path class="walls" d="M3 ${ground}V${eaves - share(16)}L50 0.5L97 ${eaves - share(16)}V${ground}Z" />
        ${wired.toSorted((a, b) => Math.abs(powerOf(a)) - Math.abs(powerOf(b))).map(wire)}
      </svg>
      ${everyone.map(
        (agent) =>
          html`<${Token}
            key=${agent.id}
            house=${house}
            agent=${agent}
            at=${placeOf(agent)}
            handlers=${agent.status?.position ? null : handlers(agent)}
          />`,
      )}
    </div>
  <//>`;
}

/** @param {{ house: Snapshot, agent: Agent, at: Place, handlers: object | null }} props */
function Token({ house, agent, at, handlers }) {
  const { icon, color } = look(house, agent.id);
  const status = statusOf(agent);
  const troubled = house.alarms.some((alarm) => alarm.agent === agent.id);
  const active = Math.abs(powerOf(agent)) >= TRICKLE_W;
  const classes = ["token", !handlers && "roaming", active && "active", troubled && "troubled", !status && "offline"];
  const style = { left: `${at.x}%`, top: `${at.y}%`, "--tint": color, "--share": status?.satisfaction ?? 0 };
  const caption = !status ? t("agent-offline") : handlers ? shownPower(agent) : say(status, "action");
  return html`<div class=${classes.filter(Boolean).join(" ")} style=${style} title=${status && say(status, "reason")}>
    <button aria-label=${t("map-move", { who: nameOf(agent.id) })} disabled=${!handlers} ...${handlers}>
      <${Icon} of=${icon} />
    </button>
    <p><b>${nameOf(agent.id)}</b>${caption}</p>
  </div>`;
}
